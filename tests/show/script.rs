//! Small tapes, written step by step. Each record comes a tenth of a second after the last.

use serde_json::{Value, json};
use std::io::Write;
use tempfile::NamedTempFile;

pub struct Script {
    text: String,
    tenths: u64,
    turns: u64,
    calls: u64,
}

impl Script {
    /// Begins with a session in `/app`.
    pub fn new() -> Script {
        Script::empty()
            .client(json!({"id": "init", "method": "initialize", "params": {"protocolVersion": 1}}))
            .agent(json!({"id": "init", "result": {"protocolVersion": 1, "agentInfo": {"name": "toy"}}}))
            .client(json!({"id": "new", "method": "session/new", "params": {"cwd": "/app"}}))
            .agent(json!({"id": "new", "result": {"sessionId": "s"}}))
    }

    pub fn empty() -> Script {
        Script { text: String::new(), tenths: 0, turns: 0, calls: 0 }
    }

    pub fn record(mut self, mut record: Value) -> Script {
        self.tenths += 1;
        record["t"] = json!(self.tenths as f64 / 10.0);
        self.text += &format!("{record}\n");
        self
    }

    /// The number of the last record. A snapshot takes none.
    pub fn last_record(&self) -> u64 {
        self.text.lines().filter(|line| !line.contains(r#""snapshot":"#)).count() as u64
    }

    pub fn wait(mut self, seconds: u64) -> Script {
        self.tenths += seconds * 10;
        self
    }

    pub fn stderr(self, line: &str) -> Script {
        self.record(json!({"from": "stderr", "line": line}))
    }

    /// Asks about the last call, and has the answer of that kind.
    pub fn ask(self, kind: &str) -> Script {
        let options = json!([{"optionId": "it", "name": kind, "kind": kind}]);
        let params = json!({"sessionId": "s", "toolCall": {"toolCallId": self.calls.to_string()}, "options": options});
        self.agent(json!({"id": "ask", "method": "session/request_permission", "params": params}))
            .wait(60)
            .client(json!({"id": "ask", "result": {"outcome": {"outcome": "selected", "optionId": "it"}}}))
    }

    pub fn client(self, message: Value) -> Script {
        self.record(json!({"from": "client", "line": message.to_string()}))
    }

    pub fn agent(self, message: Value) -> Script {
        self.record(json!({"from": "agent", "line": message.to_string()}))
    }

    pub fn update(self, update: Value) -> Script {
        self.agent(json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}))
    }

    pub fn prompt(mut self, text: &str) -> Script {
        self.turns += 1;
        let params = json!({"sessionId": "s", "prompt": [{"type": "text", "text": text}]});
        let id = self.turns;
        self.client(json!({"id": id, "method": "session/prompt", "params": params}))
    }

    pub fn say(self, text: &str) -> Script {
        self.update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}))
    }

    /// Names the session's model, as an agent does when the user picks one.
    pub fn model(self, name: &str) -> Script {
        let option = json!({"id": "model", "category": "model", "type": "select", "currentValue": name});
        self.update(json!({"sessionUpdate": "config_option_update", "configOptions": [option]}))
    }

    /// Reports how full the context is after a model call.
    pub fn context(self, used: u64) -> Script {
        self.update(json!({"sessionUpdate": "usage_update", "used": used, "size": 1_000_000}))
    }

    pub fn read(self, path: &str) -> Script {
        self.begin(json!({"kind": "read", "title": path, "locations": [{"path": path}], "rawInput": {"path": path}}))
            .patch(json!({"status": "completed"}))
    }

    /// Ends the turn with its usage. `new` leaves out the cached input.
    pub fn end_using(self, new: u64, cached: u64, output: u64) -> Script {
        let usage = json!({"inputTokens": new, "cachedReadTokens": cached, "outputTokens": output});
        self.answer(json!({"stopReason": "end_turn", "usage": usage}))
    }

    /// What `show --json` says of it.
    pub fn shown(&self, flags: &[&str]) -> Value {
        crate::shown(self.save().path(), flags)
    }

    /// Announces a call with these fields.
    pub fn begin(mut self, mut call: Value) -> Script {
        self.calls += 1;
        (call["sessionUpdate"], call["toolCallId"]) = (json!("tool_call"), json!(self.calls.to_string()));
        self.update(call)
    }

    /// Updates the last call.
    pub fn patch(self, mut call: Value) -> Script {
        (call["sessionUpdate"], call["toolCallId"]) = (json!("tool_call_update"), json!(self.calls.to_string()));
        self.update(call)
    }

    pub fn run(self, command: &str, exit_code: i32, output: &str) -> Script {
        let content = json!([{"type": "content", "content": {"type": "text", "text": output}}]);
        self.begin(json!({"kind": "execute", "title": command, "rawInput": {"command": command}}))
            .patch(json!({"status": "completed", "rawOutput": {"exit_code": exit_code}, "content": content}))
    }

    pub fn edit(self, path: &str, old: &str, new: &str) -> Script {
        let content = json!([{"type": "diff", "path": path, "oldText": old, "newText": new}]);
        self.begin(json!({"kind": "edit", "title": "Edit", "content": content})).patch(json!({"status": "completed"}))
    }

    pub fn end(self) -> Script {
        self.answer(json!({"stopReason": "end_turn"}))
    }

    pub fn answer(self, result: Value) -> Script {
        let id = self.turns;
        self.agent(json!({"id": id, "result": result}))
    }

    pub fn save(&self) -> Saved {
        save(self.text.as_bytes())
    }
}

pub struct Saved(NamedTempFile);

impl Saved {
    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }
}

pub fn save(bytes: &[u8]) -> Saved {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    Saved(file)
}
