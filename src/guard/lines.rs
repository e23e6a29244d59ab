//! The lines that a guard adds to the traffic. Each carries the mark.

use super::limits::GuardReport;
use crate::acp::GUARD_MARK;
use crate::wire::quote;

/// What a guard asks of one direction of the traffic. A request's id is its text, however it was spelled.
pub enum Interjection {
    Line(String),
    /// Answers a request of the agent's unless the client has, and then keeps the client's own answer back.
    Answer {
        id: String,
        line: String,
    },
    /// The guard has seen this request answered, so that need not be remembered.
    Answered {
        id: String,
    },
    /// The agent has used the id of a request that we answered again, so the client's next answer is wanted.
    Reused {
        id: String,
    },
}

pub fn cancel(session: &str, GuardReport { guard, message }: &GuardReport) -> String {
    let mark = format!(r#""_meta":{{"{GUARD_MARK}":{{"guard":"{guard}","message":{}}}}}"#, quote(message));
    notification("session/cancel", &format!(r#""sessionId":{},{mark}"#, quote(session)))
}

/// Version 2 of the protocol requires a `message_id`.
pub fn chunk(session: &str, text: &str, message_id: Option<String>) -> String {
    let id = message_id.map(|id| format!(r#""messageId":{},"#, quote(&id))).unwrap_or_default();
    let content = format!(r#"{{"type":"text","text":{}}}"#, quote(&format!("\n\nacpscope: {text}\n\n")));
    let update = format!(r#"{{"sessionUpdate":"agent_message_chunk",{id}"content":{content}}}"#);
    notification("session/update", &format!(r#""sessionId":{},"update":{update},{}"#, quote(session), mark()))
}

/// `id` is JSON.
pub fn permission_cancelled(id: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"outcome":{{"outcome":"cancelled"}},{}}}}}"#, mark())
}

/// Tells the client that it may take its dialog down. `id` is JSON.
pub fn withdrawal(id: &str) -> String {
    notification("$/cancel_request", &format!(r#""requestId":{id},{}"#, mark()))
}

fn mark() -> String {
    format!(r#""_meta":{{"{GUARD_MARK}":{{}}}}"#)
}

fn notification(method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{{{params}}}}}"#)
}
