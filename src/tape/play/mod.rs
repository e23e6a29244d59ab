//! Plays one side of a tape against a live peer. Only the decisions are here: lines and the time go in, lines come out.

mod memory_tape;
mod open_requests;
mod renames;
mod replay;
mod rerun;
mod script;

pub use memory_tape::MemoryTape;
pub use replay::Replay;
pub use rerun::{Branch, Rerun, RerunOptions};
pub use script::Script;

use crate::wire::{Json, Micros, quote};

const PROMPT: &str = "session/prompt";
const CANCEL: &str = "session/cancel";
const NEW_SESSION: &str = "session/new";
const PERMISSION: &str = "session/request_permission";
const QUESTION: &str = "elicitation/create";

const INTERNAL_ERROR: i64 = -32603;
const SECOND: Micros = 1_000_000;

/// What a player wants of its caller, once the caller has emptied its `Output`.
#[derive(Debug, PartialEq)]
pub enum Next<End> {
    /// Ask again after the peer's next line, or at this time if there is one.
    Wait(Option<Micros>),
    End(End),
}

#[derive(Default)]
pub struct Output {
    /// For the peer.
    pub bytes: Vec<u8>,
    /// For the user: where this run parted from the tape.
    pub notes: Vec<String>,
}

impl Output {
    fn send(&mut self, message: &str) {
        self.bytes.extend_from_slice(message.as_bytes());
        self.bytes.push(b'\n');
    }

    fn note(&mut self, note: String) {
        self.notes.push(note);
    }
}

/// `id` and `result` are JSON.
fn success(id: &str, result: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
}

fn failure(id: &str, code: i64, message: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{code},"message":{}}}}}"#, quote(message))
}

fn opens_session(method: &str) -> bool {
    matches!(method, NEW_SESSION | "session/load" | "session/resume" | "session/fork")
}

/// A copy that can be edited, and compared whatever its spelling. What is absent becomes null.
fn value(json: Json) -> serde_json::Value {
    serde_json::from_str(json.raw()).unwrap_or_default()
}
