//! What the server is given: events for its API, and tapes.

use crate::server::Server;
use fastrand::Rng;
use serde_json::{Value, json};
use std::path::Path;

pub const BATCH: usize = 500;
const TOOLS: usize = 5;
/// A prompt, each call and its result, a reply and a checkpoint.
pub const EVENTS_IN_A_TURN: usize = 2 * TOOLS + 3;
/// A prompt, the calls, a reply and the turn's end.
pub const STEPS_IN_A_TURN: usize = TOOLS + 3;

/// Of which the common ones are very common.
fn words(count: usize, random: &mut Rng) -> String {
    (0..count).map(|_| format!("word{} ", 20_000f64.powf(random.f64()) as u32)).collect()
}

/// About 400 bytes. Each four make three steps.
pub fn event(session: &str, nth: usize, random: &mut Rng) -> Value {
    let text = words(12, random);
    let path = format!("src/module/part_{}.rs", random.u32(..500));
    let usage = json!({"input_tokens": 900, "output_tokens": 40});
    let mut event = match nth % 4 {
        0 => json!({"event_type": "llm_response", "content": text, "usage": usage, "cost_usd": 0.002}),
        1 => json!({"event_type": "decision", "reasoning": text, "confidence": 0.8, "chosen_action": "read"}),
        2 => json!({"event_type": "tool_call", "tool_name": "read", "arguments": {"path": path, "why": text}}),
        _ => json!({"event_type": "tool_result", "tool_name": "read", "result": text, "duration_ms": 12}),
    };
    event["id"] = json!(format!("{:032x}", random.u128(..)));
    (event["session_id"], event["name"], event["metadata"]) = (json!(session), json!("step"), json!({"sequence": nth}));
    event
}

/// Makes the session, and posts its events in batches.
pub fn post_session(server: &Server, session: &str, events: usize, random: &mut Rng) {
    server.post("/api/sessions", &json!({"id": session}).to_string());
    for first in (0..events).step_by(BATCH) {
        let batch = Value::from_iter((first..events.min(first + BATCH)).map(|nth| event(session, nth, random)));
        server.post("/api/traces", &batch.to_string());
    }
}

pub struct Tape<'a> {
    pub agent: &'a str,
    pub session: &'a str,
    pub turns: usize,
    pub turn_seconds: f64,
}

impl Tape<'_> {
    /// It appears whole, and too old to be taken for one that is still being written.
    pub fn save(&self, path: &Path) {
        let unfinished = path.with_extension("part");
        std::fs::write(&unfinished, self.text()).unwrap();
        let an_hour_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(3600);
        std::fs::File::open(&unfinished).unwrap().set_modified(an_hour_ago).unwrap();
        std::fs::rename(unfinished, path).unwrap();
    }

    /// Each turn has five tool calls, each with 1 KB of output, and a reply.
    fn text(&self) -> String {
        let Tape { agent, session, turns, turn_seconds } = *self;
        let (mut lines, mut t, mut random) = (String::new(), 0.0, Rng::with_seed(3));
        let mut say = |pause: f64, from: &str, mut message: Value| {
            (t, message["jsonrpc"]) = (t + pause, json!("2.0"));
            lines += &format!("{}\n", json!({"t": t, "from": from, "line": message.to_string()}));
        };
        let update = |update| json!({"method": "session/update", "params": {"sessionId": session, "update": update}});
        let text = |text: &str| json!({"type": "text", "text": text});
        // A tape with no header is told from others by its first lines.
        let hello = json!({"protocolVersion": 1, "clientInfo": {"name": session}});
        let folder = json!({"cwd": "/project", "mcpServers": []});
        say(0.0, "client", json!({"id": "a", "method": "initialize", "params": hello}));
        say(0.0, "agent", json!({"id": "a", "result": {"protocolVersion": 1, "agentInfo": {"name": agent}}}));
        say(0.0, "client", json!({"id": "b", "method": "session/new", "params": folder}));
        say(0.0, "agent", json!({"id": "b", "result": {"sessionId": session}}));
        for turn in 0..turns {
            let prompt = json!({"sessionId": session, "prompt": [text("Find the fault")]});
            say(0.0, "client", json!({"id": turn, "method": "session/prompt", "params": prompt}));
            for id in (0..TOOLS).map(|nth| format!("{turn}-{nth}")) {
                let (title, output) = (format!("Read {id}"), words(125, &mut random));
                let call = json!({"sessionUpdate": "tool_call", "toolCallId": id, "kind": "read", "title": title});
                let end = json!({
                    "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed", "rawOutput": output,
                });
                say(0.0, "agent", update(call));
                say(turn_seconds / TOOLS as f64, "agent", update(end));
            }
            say(0.0, "agent", update(json!({"sessionUpdate": "agent_message_chunk", "content": text("Found it.")})));
            say(0.0, "agent", json!({"id": turn, "result": {"stopReason": "end_turn"}}));
        }
        lines
    }
}

/// Saves one tape for each of `count` sessions of the agent `bench`, whose ids count from 0.
pub fn save_tapes(folder: &Path, count: usize, turns: usize) {
    for session in (0..count).map(|nth| nth.to_string()) {
        Tape { agent: "bench", session: &session, turns, turn_seconds: 1.0 }
            .save(&folder.join(session.clone() + ".jsonl"));
    }
}
