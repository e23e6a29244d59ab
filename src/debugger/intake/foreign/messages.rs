//! Messages, in any of the shapes that frameworks give them, as `{role, content, reasoning, tool_calls}`.

use crate::debugger::intake::span::parsed;
use serde::Serialize;
use serde_json::{Value, json};

/// What stands around a message or a list of them.
const WRAPPERS: [&str; 7] =
    ["messages", "generations", "message", "kwargs", "data", "gen_ai.prompt", "gen_ai.completion"];
const ROLES: [(&str, &str); 3] = [("human", "user"), ("ai", "assistant"), ("model", "assistant")];
const MAX_DEPTH: usize = 12;

#[derive(Default, Serialize)]
pub struct ChatMessage {
    pub role: String,
    pub content: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<Value>,
}

/// What has no shape that we know is one message of `role`, with all of it as its text.
pub fn messages(given: &Value, role: &str) -> Vec<ChatMessage> {
    let all = known_messages(given, role);
    if all.is_empty() {
        vec![ChatMessage { role: role.into(), content: text(given), ..ChatMessage::default() }]
    } else {
        all
    }
}

pub fn known_messages(given: &Value, role: &str) -> Vec<ChatMessage> {
    let mut all = Vec::new();
    collect(&parsed(given), role, MAX_DEPTH, &mut all);
    all
}

/// A reply that was streamed may come as a message for each chunk.
pub fn joined(messages: Vec<ChatMessage>) -> ChatMessage {
    messages.into_iter().fold(ChatMessage::default(), |mut whole, part| {
        whole.content += &part.content;
        whole.reasoning += &part.reasoning;
        whole.tool_calls.extend(part.tool_calls);
        whole
    })
}

/// What a tool returned, without the message that LangChain puts around it.
pub fn tool_output(given: &Value) -> Value {
    let output = parsed(given);
    let message = [&output, &output["kwargs"], &output["data"]].into_iter().find(|it| it["tool_call_id"].is_string());
    message.map_or(output.clone(), |message| parsed(&message["content"]))
}

fn collect(given: &Value, role: &str, depth: usize, all: &mut Vec<ChatMessage>) {
    let Some(depth) = depth.checked_sub(1) else { return };
    let is_message = ["role", "parts", "content", "contents", "tool_calls"].iter().any(|key| !given[key].is_null());
    match given.as_array().map(Vec::as_slice) {
        Some([Value::String(role), content]) if matches!(&**role, "system" | "user" | "human" | "assistant" | "ai") => {
            all.push(read(&json!({"content": content}), role))
        }
        Some(items) => items.iter().for_each(|item| collect(item, role, depth, all)),
        None if is_message => all.push(read(given, role)),
        None => {
            let inner = WRAPPERS.iter().find_map(|key| given.get(key));
            inner.into_iter().for_each(|inner| collect(&parsed(inner), role, depth, all));
        }
    }
}

fn read(given: &Value, otherwise: &str) -> ChatMessage {
    let typed = given["type"].as_str().filter(|kind| matches!(*kind, "system" | "human" | "ai" | "tool"));
    let role = given["role"].as_str().or(typed).unwrap_or(otherwise);
    let role = ROLES.iter().find(|(theirs, _)| *theirs == role).map_or(role, |(_, ours)| ours);
    let mut message = ChatMessage { role: role.into(), ..ChatMessage::default() };
    for body in ["parts", "content", "contents"].iter().filter_map(|key| given.get(key)) {
        match body.as_array() {
            Some(parts) => parts.iter().for_each(|part| message.add(part.get("message_content").unwrap_or(part))),
            None => message.content += &text(body),
        }
    }
    message.tool_calls.extend(parsed(&given["tool_calls"]).as_array().into_iter().flatten().map(call));
    message
}

impl ChatMessage {
    fn add(&mut self, part: &Value) {
        let first = |keys: &[&str]| keys.iter().find_map(|key| part.get(key)).map(text);
        let (kind, words) = (part["type"].as_str().unwrap_or_default(), first(&["content", "text", "thinking"]));
        let is_call = matches!(kind, "tool_call" | "tool_use") || part.get("arguments").is_some();
        if is_call || part.get("functionCall").is_some() {
            return self.tool_calls.push(call(part));
        }
        let is_result = matches!(kind, "tool_call_response" | "tool_result") || part.get("functionResponse").is_some();
        if is_result && self.content.is_empty() {
            self.role = "tool".into();
        }
        let words = match kind {
            _ if is_result => first(&["response", "result", "content", "functionResponse"]),
            "" | "text" | "reasoning" | "thinking" => words,
            // An image or a file, whose bytes would drown the text.
            _ => Some(format!("[{kind}]")),
        };
        let is_thought = matches!(kind, "reasoning" | "thinking") || part["thought"] == true;
        let whole = if is_thought { &mut self.reasoning } else { &mut self.content };
        whole.extend([if whole.is_empty() { "" } else { "\n\n" }, &words.unwrap_or_else(|| text(part))]);
    }
}

fn call(given: &Value) -> Value {
    let call = ["tool_call", "function", "functionCall"].iter().fold(given, |call, key| call.get(key).unwrap_or(call));
    let arguments = ["arguments", "args", "input"].iter().find_map(|key| call.get(key));
    json!({"name": call["name"], "arguments": arguments.map(parsed)})
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}
