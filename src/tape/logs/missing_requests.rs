//! Stands in for the requests that a log lacks, because it begins late or has one side only. Without them, a turn's
//! work would belong to no turn and its answer would look like a fault of the agent's.

use super::methods::{LOAD, PROMPT};
use super::{LogEntry, LogRecord};
use crate::acp::NOT_IN_LOG;
use crate::wire::{Members, Micros, Side, quote};

/// The method of a request of which nothing is known.
pub const UNKNOWN_METHOD: &str = "(a request that is not in the log)";
const UNKNOWN_PROMPT: &str = r#"[{"type":"text","text":"(this prompt is not in the log)"}]"#;
/// Past this, the work is passed on as being outside any turn.
const MAX_HELD_BYTES: usize = 16 << 20;

/// Work with no request. It waits for the answer that says which request that was.
pub struct HeldWork {
    pub session: String,
    /// It began with a message of the user's, as the history of a loaded session does.
    pub looks_replayed: bool,
    pub records: Vec<LogRecord>,
    pub bytes: usize,
}

impl HeldWork {
    pub fn is_full(&self) -> bool {
        self.bytes > MAX_HELD_BYTES
    }

    /// The method of the request that this was the work of, if the agent's answer is to that request.
    pub fn method_answered<'a>(&self, answered: Option<&'a str>, is_error: bool) -> Option<&'a str> {
        match answered {
            Some(method) => [PROMPT, LOAD].contains(&method).then_some(method),
            None if is_error => Some(PROMPT),
            None => self.looks_replayed.then_some(LOAD),
        }
    }
}

/// `id` is JSON.
pub fn stand_in(time: Micros, from: Side, id: &str, method: &str, session: Option<&str>) -> LogRecord {
    let params = Members::default()
        .put("sessionId", session.filter(|_| [PROMPT, LOAD].contains(&method)).map(quote))
        .put("prompt", (method == PROMPT).then_some(UNKNOWN_PROMPT))
        .put("_meta", Some(Members::default().put(NOT_IN_LOG, Some(true))));
    let text = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{params}}}"#, quote(method));
    LogRecord { time, entry: LogEntry::Line(from, text) }
}
