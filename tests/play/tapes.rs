//! Small tapes, written as messages.

use serde_json::{Value, json};
use std::path::Path;
use tempfile::NamedTempFile;

pub const CLIENT: &str = "client";
pub const AGENT: &str = "agent";

pub type Line = (&'static str, Value);

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn result(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

pub fn update(session: &str, update: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": session, "update": update}})
}

pub fn chunk(session: &str, text: &str) -> Value {
    update(session, json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}))
}

pub fn prompt(id: impl Into<Value>, session: &str, text: &str) -> Value {
    request(id, "session/prompt", json!({"sessionId": session, "prompt": [{"type": "text", "text": text}]}))
}

pub fn cancel(session: &str) -> Value {
    json!({"jsonrpc": "2.0", "method": "session/cancel", "params": {"sessionId": session}})
}

pub fn stop(id: impl Into<Value>, reason: &str) -> Value {
    result(id, json!({"stopReason": reason}))
}

pub fn permission(id: i32, session: &str, call: Value) -> Value {
    let options = [("always", "allow_always"), ("yes", "allow_once"), ("no", "reject_once")]
        .map(|(id, kind)| json!({"optionId": id, "name": id, "kind": kind}));
    request(id, "session/request_permission", json!({"sessionId": session, "toolCall": call, "options": options}))
}

pub fn chosen(id: i32, option: &str) -> Value {
    result(id, json!({"outcome": {"outcome": "selected", "optionId": option}}))
}

/// A client with every capability opens the session `old` in `/old/project`. Then come `lines`.
pub fn opening_and(lines: impl IntoIterator<Item = Line>) -> Vec<Line> {
    let offers = json!({"fs": {"readTextFile": true, "writeTextFile": true}, "terminal": true});
    let opening = [
        (CLIENT, request(0, "initialize", json!({"protocolVersion": 1, "clientCapabilities": offers}))),
        (AGENT, result(0, json!({"protocolVersion": 1}))),
        (CLIENT, request(1, "session/new", json!({"cwd": "/old/project", "mcpServers": []}))),
        (AGENT, result(1, json!({"sessionId": "old"}))),
    ];
    opening.into_iter().chain(lines).collect()
}

/// The lines are 0.1 s apart. A line from `exit` is the agent's status.
pub fn write(lines: &[Line]) -> NamedTempFile {
    let record = |(index, (from, message)): (usize, &Line)| match (index as f64 / 10.0, *from) {
        (t, "exit") => format!("{}\n", json!({"t": t, "exit": message})),
        (t, _) => format!("{}\n", json!({"t": t, "from": from, "line": message.to_string()})),
    };
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.iter().enumerate().map(record).collect::<String>()).unwrap();
    file
}

/// The messages of one side of a tape.
pub fn said_by(side: &str, tape: &Path) -> Vec<Value> {
    let parse = |text: &str| serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok();
    let records = std::fs::read_to_string(tape).unwrap();
    let records = records.lines().filter_map(parse).filter(|record| record["from"] == side);
    records.filter_map(|record| parse(record["line"].as_str()?)).collect()
}

pub fn only_file(folder: &Path) -> std::path::PathBuf {
    let [file] = Vec::from_iter(folder.read_dir().unwrap()).try_into().unwrap();
    file.unwrap().path()
}
