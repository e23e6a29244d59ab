//! Codex's log: `YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`. A subagent has a file of its own, which names its parent.

use super::log_file::{COMPRESSED, LogFile, LogFormat, first_line};
use super::places::{entries, file_name};
use super::records::{LogRecords, LoggedCall, call_key, text, timestamp, token_count};
use super::session_log::LogSearch;
use crate::acp::Tokens;
use crate::wire::{Json, Micros, Object};
use std::path::{Path, PathBuf};

pub fn find(search: &mut LogSearch) {
    let logs = all_logs(&search.folder);
    let Some(own) = logs.iter().position(|path| is_log_of(path, &search.session)) else { return };
    if search.files.is_empty() {
        search.files.push(LogFile::new(logs[own].clone(), CodexLog::default()));
    }
    let last_written = logs[own].metadata().and_then(|file| file.modified()).map(crate::platform::unix_micros);
    let last_written = last_written.unwrap_or(Micros::MAX);
    // The names sort by their second and then by their id, which begins with the time, so a parent comes first.
    for path in &logs[own + 1..] {
        if search.seen.contains(path) {
            continue;
        }
        let line = first_line(path).unwrap_or_default();
        let Some(line) = Object::parse(&line) else { continue };
        let about = line.get("payload").object();
        let parent = text(about.get("parent_thread_id"));
        if parent.is_some_and(|parent| search.files.iter().any(|file| is_log_of(&file.path, &parent))) {
            search.files.push(LogFile::new(path.clone(), CodexLog::of_subagent(&about)));
        } else if timestamp(line.get("timestamp")).is_some_and(|began| began > last_written) {
            return;
        }
        search.seen.insert(path.clone());
    }
}

pub fn is_log_of(path: &Path, thread: &str) -> bool {
    let stem = file_name(path).trim_end_matches(COMPRESSED).strip_suffix(".jsonl");
    stem.and_then(|stem| stem.strip_suffix(thread)).is_some_and(|start| start.ends_with('-'))
}

/// The oldest first.
pub fn all_logs(folder: &Path) -> Vec<PathBuf> {
    let months = entries(folder).into_iter().flat_map(|year| entries(&year));
    let files = months.flat_map(|month| entries(&month)).flat_map(|day| entries(&day));
    let mut logs =
        Vec::from_iter(files.filter(|path| file_name(path).trim_end_matches(COMPRESSED).ends_with(".jsonl")));
    // A log is there twice while it is being compressed.
    logs.dedup_by(|compressed, plain| compressed.with_extension("") == *plain);
    logs
}

#[derive(Default)]
pub struct CodexLog {
    pub subagent: Option<String>,
    /// The lines before this ordinal are a copy of the parent's.
    first_own_line: u64,
    model: Option<String>,
    /// Codex records no request, so a call starts with the last prompt or tool output before its answer began.
    last_input: Option<Micros>,
    start_of_answered_call: Option<Micros>,
}

impl LogFormat for CodexLog {
    fn marks_of_unused_lines(&self) -> &'static [&'static str] {
        &[r#""token_count""#, r#""world_state""#, r#""compacted""#, r#""CommandExecution""#]
    }

    fn read(&mut self, line: &Object, records: &mut LogRecords) {
        let Some(at) = timestamp(line.get("timestamp")) else { return };
        let payload = line.get("payload").object();
        match line.get("type").str().as_deref() {
            Some("turn_context") => self.model = text(payload.get("model")).or(self.model.take()),
            _ if !self.is_own(line) => {}
            Some("response_item") => self.read_item(&payload, at, records),
            Some("token_usage_record") => self.read_usage(&payload, at, records),
            Some("event_msg") if payload.get("type").is("task_started") => {
                (self.last_input, self.start_of_answered_call) = (Some(at), None);
            }
            Some("event_msg") => note_launches(payload.get("item"), records),
            _ => {}
        }
    }
}

impl CodexLog {
    /// `about` is the payload of its first line.
    pub fn of_subagent(about: &Object) -> CodexLog {
        let first_own_line = about.get("subagent_history_start_ordinal").count().unwrap_or(0);
        CodexLog { subagent: text(about.get("id")), first_own_line, ..CodexLog::default() }
    }

    pub fn is_own(&self, line: &Object) -> bool {
        line.get("ordinal").count().is_none_or(|ordinal| ordinal >= self.first_own_line)
    }

    fn read_item(&mut self, item: &Object, at: Micros, records: &mut LogRecords) {
        let is_tool_output = item.get("type").str().is_some_and(|kind| kind.ends_with("_output"));
        if is_tool_output || item.get("role").str().is_some_and(|role| role != "assistant") {
            self.last_input = Some(at);
            records.tool_ended(item.get("call_id"), at);
        } else {
            self.start_of_answered_call = self.start_of_answered_call.or(self.last_input);
            records.tool_called(item.get("call_id"), at, &self.subagent);
        }
    }

    fn read_usage(&mut self, record: &Object, at: Micros, records: &mut LogRecords) {
        let usage = record.get("usage").object();
        let count = |key| token_count(usage.get(key));
        let start = self.start_of_answered_call.take().or(self.last_input).unwrap_or(at);
        self.last_input = Some(at);
        let Some(input) = count("input_tokens") else { return };
        let response_id = text(record.get("response_id"));
        records.put_call(LoggedCall {
            key: call_key(response_id.as_deref().unwrap_or(&at.to_string())),
            response_id,
            start,
            end: at,
            model: self.model.clone(),
            tokens: Some(Tokens {
                input: Some(input),
                output: count("output_tokens"),
                cache_read: count("cached_input_tokens").unwrap_or(0),
                cache_write: count("cache_write_input_tokens").unwrap_or(0),
                reasoning: count("reasoning_output_tokens").unwrap_or(0),
            }),
            subagent: self.subagent.clone(),
            ..LoggedCall::default()
        });
    }
}

fn note_launches(item: Json, records: &mut LogRecords) {
    let item = item.object();
    let Some(launcher) = text(item.get("id")).filter(|_| item.get("tool").is("spawn_agent")) else { return };
    for subagent in item.get("receiver_thread_ids").items().into_iter().filter_map(text) {
        records.launchers.insert(subagent, launcher.clone());
    }
}
