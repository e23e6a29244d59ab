//! Retells one turn as a connection of its own: a handshake, a prompt, its updates and its answer.

use super::LoggedSession;
use super::transcript::{LogItem, LogItemKind, LoggedTurn, ToolResult, ToolUse};
use crate::acp::{Answer, Tokens};
use crate::wire::{Micros, Side, quote};
use serde_json::{Value, json};
use std::collections::HashMap;

const PROMPT_ID: u64 = 3;

/// Its secrets are not yet replaced.
pub struct TrafficLine {
    /// Since the turn's start.
    pub t: Micros,
    pub from: Side,
    pub text: String,
}

impl LoggedSession {
    pub fn retell(&self, turn: &LoggedTurn, hear: &mut dyn FnMut(TrafficLine)) {
        let end = turn.end.as_ref().map_or(Micros::MAX, |end| end.at);
        let mut send = |at: Micros, from: Side, members: String| {
            let t = at.min(end).saturating_sub(turn.start);
            hear(TrafficLine { t, from, text: format!(r#"{{"jsonrpc":"2.0",{members}}}"#) })
        };
        let session = format!(r#""sessionId":{}"#, quote(&self.id));
        let agent = json!({"protocolVersion": 1, "agentInfo": {"name": self.agent_name()}});
        let prompt = format!(r#"{{{session},"prompt":[{}]}}"#, text_block(&turn.prompt));
        send(turn.start, Side::Client, request(1, "initialize", r#"{"protocolVersion":1}"#));
        send(turn.start, Side::Agent, response(1, &agent.to_string()));
        send(turn.start, Side::Client, request(2, "session/new", &json!({"cwd": turn.folder}).to_string()));
        send(turn.start, Side::Agent, response(2, &format!("{{{session}}}")));
        send(turn.start, Side::Client, request(PROMPT_ID, "session/prompt", &prompt));
        let (answers, mut open_questions) = (permissions(turn), HashMap::new());
        for (id, entry) in (PROMPT_ID + 1..).zip(&turn.entries) {
            if let LogItemKind::Result(result) = &entry.kind
                && let Some(question) = open_questions.remove(result.id.as_str())
            {
                let outcome = r#"{"outcome":{"outcome":"selected","optionId":"chosen"}}"#;
                send(entry.at, Side::Client, response(question, outcome));
            }
            let params = format!(r#"{{{session},"update":{}}}"#, self.update(id, entry));
            send(entry.at, Side::Agent, format!(r#""method":"session/update","params":{params}"#));
            if let LogItemKind::Call(call) = &entry.kind
                && let Some(answer) = answers.get(call.id.as_str())
            {
                let kind = if *answer == Answer::Rejected { "reject_once" } else { "allow_once" };
                let options = json!([{"optionId": "chosen", "name": answer.name(), "kind": kind}]);
                let about = json!({"toolCallId": call.id, "title": call.title});
                let params = json!({"sessionId": self.id, "toolCall": about, "options": options});
                send(entry.at, Side::Agent, request(id, "session/request_permission", &params.to_string()));
                open_questions.insert(call.id.as_str(), id);
            }
        }
        match turn.end.as_ref().map(|end| &end.answer) {
            Some(Ok(reason)) => send(end, Side::Agent, response(PROMPT_ID, &answer(turn, reason).to_string())),
            Some(Err(message)) => {
                send(end, Side::Agent, format!(r#""id":{PROMPT_ID},"error":{}"#, json!({"message": message})))
            }
            None => {}
        }
    }

    fn update(&self, id: u64, entry: &LogItem) -> String {
        let chunk = |kind: &str, text: &str| {
            format!(r#"{{"sessionUpdate":"{kind}","messageId":"{id}","content":{}}}"#, text_block(text))
        };
        match &entry.kind {
            LogItemKind::Reply(text) => chunk("agent_message_chunk", text),
            LogItemKind::Thought(text) => chunk("agent_thought_chunk", text),
            LogItemKind::Call(call) => {
                tool_call(call, entry.subagent.as_ref().and_then(|it| self.records.launchers.get(it)))
            }
            LogItemKind::Result(result) => tool_result(result).to_string(),
        }
    }
}

/// By the id of the call that each is about.
fn permissions(turn: &LoggedTurn) -> HashMap<&str, Answer> {
    let mut answers = HashMap::new();
    for entry in &turn.entries {
        if let LogItemKind::Result(ToolResult { id, permission: Some(answer), .. }) = &entry.kind {
            answers.insert(id.as_str(), *answer);
        }
    }
    answers
}

fn request(id: u64, method: &str, params: &str) -> String {
    format!(r#""id":{id},"method":"{method}","params":{params}"#)
}

fn response(id: u64, result: &str) -> String {
    format!(r#""id":{id},"result":{result}"#)
}

fn text_block(text: &str) -> String {
    format!(r#"{{"type":"text","text":{}}}"#, quote(text))
}

fn tool_call(call: &ToolUse, launcher: Option<&String>) -> String {
    let fields = json!({
        "sessionUpdate": "tool_call", "status": "in_progress", "content": call.diffs,
        "toolCallId": call.id, "name": call.name, "kind": call.kind, "title": call.title,
        "locations": call.path.as_ref().map(|path| [json!({"path": path})]),
        "_meta": {"parentToolCallId": launcher},
    });
    // The input stays as it was spelled, as it does on the wire.
    format!(r#"{{"rawInput":{},{}"#, call.input, &fields.to_string()[1..])
}

fn tool_result(result: &ToolResult) -> Value {
    let mut content = result.diffs.clone();
    content.push(json!({"type": "content", "content": {"type": "text", "text": result.text}}));
    json!({
        "sessionUpdate": "tool_call_update", "toolCallId": result.id, "content": content,
        "status": if result.has_failed { "failed" } else { "completed" },
        "_meta": {"terminal_exit": {"exit_code": result.exit_code}},
    })
}

/// ACP's `inputTokens` leaves the cache out.
fn answer(turn: &LoggedTurn, stop_reason: &str) -> Value {
    let usage = turn.calls.iter().filter_map(|call| call.tokens).reduce(Tokens::plus).map(|tokens| {
        json!({
            "inputTokens": tokens.input.map(|input| input.saturating_sub(tokens.cache_read + tokens.cache_write)),
            "outputTokens": tokens.output, "thoughtTokens": tokens.reasoning,
            "cachedReadTokens": tokens.cache_read, "cachedWriteTokens": tokens.cache_write,
        })
    });
    let model = turn.calls.iter().rev().filter(|call| call.subagent.is_none()).find_map(|call| call.model.as_ref());
    json!({"stopReason": stop_reason, "usage": usage, "_meta": {"quota": {"model_usage": [{"model": model}]}}})
}
