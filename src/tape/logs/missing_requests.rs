//! Stands in for what the client sent and a log lacks, because it begins late or has one side only. Without that, a
//! turn's work would belong to no turn and its answer would look like a fault of the agent's.

use super::methods::{INITIALIZE, LOAD, NEW_SESSION, PROMPT};
use super::{LogEntry, LogRecord};
use crate::acp::NOT_IN_LOG;
use crate::wire::{Members, Message, Micros, Side, quote};

/// The method of a request of which nothing is known.
pub const UNKNOWN_METHOD: &str = "(a request that is not in the log)";
/// The id, as JSON, of a request whose answer the log lacks too.
pub const UNKNOWN_ID: &str = r#""not-in-log""#;
/// It differs, since such a request may be open meanwhile.
const INTRODUCTION_ID: &str = r#""initialize-not-in-log""#;
const UNKNOWN_PROMPT: &str = r#"[{"type":"text","text":"(this prompt is not in the log)"}]"#;
/// Past this, the work is passed on as being outside any turn.
const MAX_HELD_BYTES: usize = 16 << 20;
/// The updates that only a turn, or the replay of one, sends.
const WORK: [&str; 7] = [
    "user_message_chunk",
    "agent_message_chunk",
    "agent_thought_chunk",
    "tool_call",
    "tool_call_update",
    "subagent_update",
    "subagent_spawned",
];

/// Work with no request. It waits for the answer that says which request that was.
pub struct HeldWork {
    session: String,
    /// It began with a message of the user's, as the history of a loaded session does.
    looks_replayed: bool,
    records: Vec<LogRecord>,
    bytes: usize,
    /// The place in `records` after the last work that was not a call's failure.
    end_of_progress: usize,
}

/// Whether the agent sends this only when it was asked to work.
pub fn is_work(message: &Message) -> bool {
    let is_request = message.id.given().is_some();
    let update = message.update.get("sessionUpdate").str().unwrap_or_default();
    is_request || WORK.contains(&&*update) || is_codex_active(message)
}

/// Codex says so when a turn begins. It may then flag a failure before it has done any work.
fn is_codex_active(message: &Message) -> bool {
    message.update.at(&["_meta", "codex", "threadStatus", "type"]).is("active")
}

impl HeldWork {
    pub fn new(session: &str, first: &Message) -> HeldWork {
        let looks_replayed = first.update.get("sessionUpdate").is("user_message_chunk");
        HeldWork { session: session.into(), looks_replayed, records: Vec::new(), bytes: 0, end_of_progress: 0 }
    }

    /// Comes before `add` is given the message's record.
    pub fn note_work(&mut self, message: &Message) {
        if !message.update.get("status").is("failed") && !is_codex_active(message) {
            self.end_of_progress = self.records.len() + 1;
        }
    }

    pub fn add(&mut self, record: LogRecord) {
        self.bytes += size_of::<LogRecord>();
        if let LogEntry::Line(_, text) | LogEntry::Stderr(text) = &record.entry {
            self.bytes += text.len();
        }
        self.records.push(record);
    }

    pub fn began(&self) -> Option<Micros> {
        self.records.first().map(|first| first.time)
    }

    pub fn is_full(&self) -> bool {
        self.bytes > MAX_HELD_BYTES
    }

    /// The method of the request that this was the work of, if `answer` is to that request. `method` is what the log,
    /// or the result's shape, says that it answers.
    pub fn method_answered(&self, answer: &Message, method: Option<&str>) -> Option<&'static str> {
        match method {
            Some(PROMPT) => Some(PROMPT),
            Some(LOAD) => Some(LOAD),
            // Claude names the session that it loaded, as if it were new.
            Some(NEW_SESSION) if self.looks_replayed && answer.result.get("sessionId").is(&self.session) => Some(LOAD),
            Some(_) => None,
            None if answer.error.given().is_some() => Some(PROMPT),
            None => self.looks_replayed.then_some(LOAD),
        }
    }

    /// For a turn that ended as cancelled. Agents report a call that the cancel stopped as failed, so the cancel goes
    /// before the failures that end the turn.
    pub fn add_cancel(&mut self) {
        let Some(last) = self.records.get(self.end_of_progress.saturating_sub(1)) else { return };
        let params = marked_params().put("sessionId", Some(quote(&self.session)));
        let text = format!(r#"{{"jsonrpc":"2.0","method":"session/cancel","params":{params}}}"#);
        let cancel = LogRecord { time: last.time, entry: LogEntry::Line(Side::Client, text) };
        self.records.insert(self.end_of_progress, cancel);
    }

    pub fn into_records(self) -> Vec<LogRecord> {
        self.records
    }

    /// The records, after a request that stands in for the one that asked for them. `id` is JSON.
    pub fn after_request(mut self, id: &str, method: &str) -> Vec<LogRecord> {
        let time = self.began().unwrap_or_default();
        let entry = stand_in(id, method, Some(&self.session));
        self.records.insert(0, LogRecord { time, entry });
        self.records
    }
}

/// A request of the client's. `id` is JSON.
pub fn stand_in(id: &str, method: &str, session: Option<&str>) -> LogEntry {
    let params = marked_params()
        .put("sessionId", session.filter(|_| [PROMPT, LOAD].contains(&method)).map(quote))
        .put("prompt", (method == PROMPT).then_some(UNKNOWN_PROMPT));
    let text = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{params}}}"#, quote(method));
    LogEntry::Line(Side::Client, text)
}

/// An `initialize` and its answer, which name the agent and say no more.
pub fn introduction(agent: &str) -> [LogEntry; 2] {
    let info = Members::default().put("name", Some(quote(&format!("{agent} (inferred)"))));
    let result = marked_params().put("agentInfo", Some(info));
    let answer = format!(r#"{{"jsonrpc":"2.0","id":{INTRODUCTION_ID},"result":{result}}}"#);
    [stand_in(INTRODUCTION_ID, INITIALIZE, None), LogEntry::Line(Side::Agent, answer)]
}

fn marked_params() -> Members {
    Members::default().put("_meta", Some(Members::default().put(NOT_IN_LOG, Some(true))))
}
