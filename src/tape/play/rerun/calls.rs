//! What the agent has said of its tool calls: how far a turn has come, and what a request really asks for.

use crate::acp;
use crate::tape::play::open_requests::session_of;
use crate::tape::play::{PERMISSION, value};
use crate::wire::{Json, Message};
use serde_json::{Map, Value, json};
use std::collections::HashMap;

/// Parts of a call's input that differ from run to run, and change nothing that the call does.
const INCIDENTAL: [&str; 6] = ["call_id", "turn_id", "started_at_ms", "description", "reason", "justification"];

/// How much the agent has done since the last prompt.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Progress {
    /// Requests, new calls and changes of status.
    acts: u64,
    /// Chunks of text before the first act. Later ones say little, as no two runs cut their text alike.
    chunks: u64,
}

impl Progress {
    pub fn has_reached(self, other: Progress) -> bool {
        (self.acts, self.chunks) >= (other.acts, other.chunks)
    }
}

#[derive(Default)]
pub struct Calls {
    pub progress: Progress,
    /// By session and id.
    known: HashMap<(Option<String>, String), Map<String, Value>>,
}

impl Calls {
    pub fn agent_said(&mut self, message: &Message) {
        let kind = message.update.get("sessionUpdate").str().unwrap_or_default();
        match &*kind {
            "tool_call" | "tool_call_update" => {
                let update = message.json().at(&["params", "update"]);
                let call = self.known.entry(key(message, update)).or_default();
                let before = (call.is_empty(), call.get("status").cloned());
                // An id may come round again for another call, which must not pass for the last.
                if kind == "tool_call" && is_over(call) {
                    call.clear();
                }
                patch(call, update);
                self.progress.acts += u64::from(before != (false, call.get("status").cloned()));
            }
            "agent_message_chunk" | "agent_thought_chunk" if self.progress.acts == 0 => self.progress.chunks += 1,
            _ => self.progress.acts += u64::from(message.method.is_some() && !message.id.is_absent()),
        }
    }

    /// What a request asks for, without what only names this run of it.
    pub fn meaning(&self, request: &Message) -> Value {
        let mut params = value(request.json().get("params"));
        if request.method.as_deref() != Some(PERMISSION) {
            without(&mut params, &["sessionId", "toolCallId", "elicitationId", "requestId", "env", "_meta"]);
            return json!([request.method, params]);
        }
        // The request may hold only the call's id, or a part of what was announced.
        let subject = acp::subject(&request.params);
        let mut call = self.known.get(&key(request, subject)).cloned().unwrap_or_default();
        patch(&mut call, subject);
        let mut call = Value::from(call);
        without(&mut call["rawInput"], &INCIDENTAL);
        let list = |name: &str| call[name].as_array().into_iter().flatten();
        let paths: Vec<_> = list("locations").map(|location| &location["path"]).collect();
        let changes =
            |diff: &Value| json!([diff["path"], diff["oldText"], diff["newText"], diff["changes"], diff["patch"]]);
        let diffs: Vec<_> = list("content").filter(|item| item["type"] == "diff").map(changes).collect();
        let input =
            [&call["rawInput"], &call["command"]].into_iter().find(|input| !input.is_null() && **input != json!({}));
        // A title is often the model's own words, so it counts only where there is nothing better.
        let what =
            input.or([&call["title"], &params["title"], &call["toolCallId"]].into_iter().find(|name| !name.is_null()));
        json!([PERMISSION, call["name"], call["kind"], what, call["cwd"], paths, diffs])
    }

    /// A few words on a request, for the user.
    pub fn title(&self, request: &Message) -> String {
        let subject = acp::subject(&request.params);
        let announced =
            || self.known.get(&key(request, subject))?.get("title")?.as_str().map(|title| acp::clip(title).into());
        let stated = ["path", "command", "title"]
            .iter()
            .fold(subject.get("title"), |found, key| found.or(request.params.get(key)));
        let method = request.method.as_deref().unwrap_or_default();
        acp::label(stated).or_else(announced).map_or(method.into(), |title| format!("{method} ({title})"))
    }
}

fn key(message: &Message, call: Json) -> (Option<String>, String) {
    (session_of(message), call.get("toolCallId").raw().to_owned())
}

fn is_over(call: &Map<String, Value>) -> bool {
    call.get("status").is_some_and(|status| status == "completed" || status == "failed")
}

fn patch(call: &mut Map<String, Value>, update: Json) {
    update.for_each(&mut |name, field| {
        if !field.is_null() && name != "rawOutput" {
            call.insert(name.into(), value(field));
        }
    });
}

fn without(object: &mut Value, keys: &[&str]) {
    if let Some(object) = object.as_object_mut() {
        object.retain(|key, _| !keys.contains(&key.as_str()));
    }
}
