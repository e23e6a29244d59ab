//! Whole sessions from Claude's and Codex's logs. Each turn is retold as the ACP traffic that would have carried it, so
//! its steps and findings come from the rules that read a tape.

mod claude;
mod codex;
mod listing;
mod traffic;
mod transcript;

pub use listing::{ListedLog, list_logs};
pub use traffic::TrafficLine;
pub use transcript::{LoggedConversation, LoggedTurn};

use super::join::steps_of_calls;
use super::log_file::LogFile;
use super::places::LogKeeper;
use super::records::{LogRecords, LoggedCall};
use crate::session::Step;
use crate::wire::Micros;
use std::path::PathBuf;

pub struct LoggedSession {
    pub keeper: LogKeeper,
    pub id: String,
    pub turns: Vec<LoggedTurn>,
    /// The files that have a line which could not be read.
    pub damaged_files: Vec<PathBuf>,
    records: LogRecords,
}

pub struct UnreadableLog {
    pub path: PathBuf,
    pub error: std::io::Error,
}

impl LoggedSession {
    /// `logs` are the session's own and those of its subagents.
    pub fn read(keeper: LogKeeper, id: &str, logs: &[ListedLog]) -> Result<LoggedSession, UnreadableLog> {
        let (mut records, mut damaged_files) = (LogRecords::default(), Vec::new());
        for log in logs {
            let mut file = match keeper {
                LogKeeper::Claude => LogFile::new(log.path.clone(), claude::ClaudeHistory::new(id, log, &mut records)),
                _ => LogFile::new(log.path.clone(), codex::CodexHistory::new(log)),
            };
            file.read_on(&mut records).map_err(|error| UnreadableLog { path: log.path.clone(), error })?;
            if file.has_damaged_line() || file.is_torn() && !log.is_recent {
                damaged_files.push(log.path.clone());
            }
        }
        let mut turns = std::mem::take(&mut records.transcript.turns);
        turns.sort_by_key(|turn| turn.start);
        for entry in std::mem::take(&mut records.transcript.subagent_entries) {
            if let Some(turn) = turn_at(&mut turns, entry.at) {
                turn.entries.push(entry);
            }
        }
        for call in std::mem::take(&mut records.calls) {
            if let Some(turn) = turn_at(&mut turns, call.middle()) {
                turn.calls.push(call);
            }
        }
        turns.retain(|turn| !turn.is_local_command());
        for turn in &mut turns {
            turn.entries.sort_by_key(|entry| entry.at);
            turn.calls.sort_by_key(LoggedCall::middle);
        }
        Ok(LoggedSession { keeper, id: id.into(), turns, damaged_files, records })
    }

    /// The agent answered, in a format whose token counts we do not know.
    pub fn lacks_tokens(&self) -> bool {
        self.turns.iter().all(|turn| turn.calls.is_empty())
            && self.turns.iter().any(|turn| turn.end.is_some() && !turn.entries.is_empty())
    }

    /// A log does not say which client or adapter ran the agent.
    pub fn agent_name(&self) -> &'static str {
        if self.keeper == LogKeeper::Claude { "claude-code" } else { "codex" }
    }

    /// The steps of a turn's model calls. `steps` are those of its traffic, with the turn's own first.
    pub fn model_calls(&self, turn: &LoggedTurn, steps: &[Step]) -> Vec<Step> {
        steps_of_calls(steps, &turn.calls, &self.records)
    }
}

/// The last to begin by then, so that what a subagent does in the background between two turns is counted.
fn turn_at(turns: &mut [LoggedTurn], at: Micros) -> Option<&mut LoggedTurn> {
    let place = turns.partition_point(|turn| turn.start <= at).saturating_sub(1);
    turns.get_mut(place)
}
