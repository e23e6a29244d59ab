//! Lists every log of Claude and Codex without opening one, and says whose a log is.

use crate::agent_log::codex::{all_logs, is_log_of};
use crate::agent_log::log_file::first_line;
use crate::agent_log::places::{LogKeeper, LogPlaces, entries, file_name, logs_in};
use crate::agent_log::records::text;
use crate::wire::Json;
use std::path::PathBuf;
use std::time::Duration;

/// A turn with no end is taken to be running until its log has been left alone this long.
const RECENT: Duration = Duration::from_secs(30 * 60);
const DEEPEST_SUBAGENT: usize = 16;

#[derive(Clone)]
pub struct ListedLog {
    pub keeper: LogKeeper,
    pub path: PathBuf,
    pub is_recent: bool,
    /// Changes when reading the log again might give something else.
    pub stamp: String,
}

pub fn list_logs(places: &LogPlaces) -> Vec<ListedLog> {
    let mut logs = Vec::new();
    // The database keeps the paths.
    let folder_of = |keeper| std::path::absolute(places.folder_of(keeper)?).ok();
    for project in folder_of(LogKeeper::Claude).iter().flat_map(|folder| entries(folder)) {
        for path in entries(&project) {
            if file_name(&path).ends_with(".jsonl") {
                logs.push(ListedLog::new(LogKeeper::Claude, path));
            } else {
                logs.extend(logs_in(&path.join("subagents")).map(|path| ListedLog::new(LogKeeper::Claude, path)));
            }
        }
    }
    for path in folder_of(LogKeeper::Codex).iter().flat_map(|folder| all_logs(folder)) {
        logs.push(ListedLog::new(LogKeeper::Codex, path));
    }
    logs
}

impl ListedLog {
    fn new(keeper: LogKeeper, path: PathBuf) -> ListedLog {
        let file = path.metadata().ok();
        let modified = file.as_ref().and_then(|file| file.modified().ok());
        let is_recent = modified.is_some_and(|modified| modified.elapsed().unwrap_or_default() < RECENT);
        let (bytes, time) = (file.map_or(0, |file| file.len()), modified.map_or(0, crate::platform::unix_micros));
        ListedLog { keeper, path, is_recent, stamp: format!("{bytes} {time} {is_recent}") }
    }

    pub(super) fn is_of_claude_subagent(&self) -> bool {
        file_name(&self.path).starts_with("agent-")
    }

    /// The id of the user's session that it belongs to, which for a subagent's log is that of one among `all`.
    pub fn session(&self, all: &[ListedLog]) -> Option<String> {
        if self.keeper == LogKeeper::Codex {
            return self.codex_session(all);
        }
        if !self.is_of_claude_subagent() {
            return file_name(&self.path).strip_suffix(".jsonl").map(String::from);
        }
        let folder = self.path.parent()?;
        if file_name(folder) == "subagents" {
            return Some(file_name(folder.parent()?).into());
        }
        text(Json::parse(&first_line(&self.path)?)?.get("sessionId"))
    }

    fn codex_session(&self, all: &[ListedLog]) -> Option<String> {
        let mut log = self;
        for _ in 0..DEEPEST_SUBAGENT {
            let line = first_line(&log.path)?;
            let about = Json::parse(&line)?.get("payload").object();
            let Some(parent) = text(about.get("parent_thread_id")) else { return text(about.get("id")) };
            match all.iter().find(|other| is_log_of(&other.path, &parent)) {
                Some(parents) => log = parents,
                None => return Some(parent),
            }
        }
        None
    }
}
