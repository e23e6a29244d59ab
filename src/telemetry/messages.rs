//! Content in the GenAI conventions' form: JSON strings, which is the one form that all viewers read.

use super::{Attributes, CONTENT_LIMIT};
use crate::acp::{self, Block, Blocks, CUT_MARK};
use crate::conversation::{Message, Outcome, Role, Step, StepId, Tool, Turn};
use crate::wire::{Json, quote};

/// Room for the JSON around the parts.
const FRAME: usize = 512;
/// Each call has its own span with the whole of these, so the transcript has only their start.
const TOOL_SHARE: usize = 2048;

/// What the agent said and did in a turn, as JSON parts in the order in which they began.
#[derive(Default)]
pub struct Transcript {
    parts: Vec<(StepId, String)>,
    size: usize,
    cut: bool,
    last_reply: String,
}

impl Transcript {
    pub fn add_message(&mut self, step: &Step, message: &Message) {
        let kind = match message.role {
            Role::User => return,
            Role::Thought => "reasoning",
            Role::Agent => "text",
        };
        if let Some(restated) =
            self.parts.iter().rposition(|(id, _)| *id <= step.id).filter(|&at| self.parts[at].0 == step.id)
        {
            self.size -= self.parts.remove(restated).1.len() + 1;
        }
        let room = (CONTENT_LIMIT - FRAME).saturating_sub(self.size);
        self.add(step.id, parts(&message.blocks, kind, room));
        if message.role == Role::Agent {
            self.last_reply = cut(&message.blocks.text());
        }
    }

    pub fn add_tool(&mut self, step: &Step, tool: &Tool, arguments: Option<&str>, result: Option<&str>) {
        let brief = |json: Option<&str>| {
            json.and_then(Json::parse).map_or("null".into(), |json| acp::json_within(json, TOOL_SHARE))
        };
        let (id, name) = (quote(&tool.call_id), quote(tool.name()));
        let call = format!(r#"{{"type":"tool_call","id":{id},"name":{name},"arguments":{}}}"#, brief(arguments));
        let response = format!(r#"{{"type":"tool_call_response","id":{id},"response":{}}}"#, brief(result));
        // Calls leave room for the reply that follows them.
        if self.size < CONTENT_LIMIT / 2 { self.add(step.id, format!("{call},{response}")) } else { self.cut = true }
    }

    fn add(&mut self, id: StepId, json: String) {
        if json.is_empty() || self.size + json.len() > CONTENT_LIMIT - FRAME / 2 {
            self.cut = true;
        } else {
            self.size += json.len() + 1;
            self.parts.insert(self.parts.partition_point(|(earlier, _)| *earlier < id), (id, json));
        }
    }
}

pub fn add_to_turn(attributes: &mut Attributes, step: &Step, turn: &Turn, transcript: &Transcript) {
    if let Some(prompt) = turn.prompt.as_ref().filter(|prompt| !prompt.list.is_empty()) {
        let parts = parts(prompt, "text", CONTENT_LIMIT - FRAME);
        attributes.set("gen_ai.input.messages", format!(r#"[{{"role":"user","parts":[{parts}]}}]"#));
        attributes.set("input.value", cut(&prompt.text()));
    }
    if !transcript.parts.is_empty() {
        let parts = transcript.parts.iter().map(|(_, json)| json.as_str()).collect::<Vec<_>>().join(",");
        // Phoenix drops a message that has no finish reason.
        let reason = quote(acp::first_chars(finish_reason(step.outcome, turn.stop_reason.as_deref()), 24));
        attributes.set(
            "gen_ai.output.messages",
            format!(r#"[{{"role":"assistant","parts":[{parts}],"finish_reason":{reason}}}]"#),
        );
        attributes.maybe("output.value", Some(transcript.last_reply.clone()).filter(|reply| !reply.is_empty()));
    }
    if transcript.cut { _ = attributes.set("acp.content.truncated", true) } else { mark_if_cut(attributes) }
}

pub fn mark_if_cut(attributes: &mut Attributes) {
    let cut = attributes.0.iter().any(|(_, value)| value.text().is_some_and(|text| text.contains(CUT_MARK)));
    attributes.maybe("acp.content.truncated", cut.then_some(true));
}

/// `rawInput`, or for an agent that sends none, the files that the call names.
pub fn arguments(tool: &Tool) -> Option<String> {
    let paths = || tool.locations.iter().map(|path| quote(path)).collect::<Vec<_>>().join(",");
    tool.input.clone().or_else(|| (!tool.locations.is_empty()).then(|| format!(r#"{{"locations":[{}]}}"#, paths())))
}

/// `rawOutput` if it says more than an exit code, or else what the call showed the user.
pub fn result(tool: &Tool, limit: usize) -> Option<String> {
    let shown = || {
        let diffs = tool.content.diffs.iter().filter_map(|diff| diff.patch.as_deref().or(diff.new.as_deref()));
        let text = Some(tool.result_text())
            .filter(|text| !text.is_empty())
            .unwrap_or_else(|| diffs.collect::<Vec<_>>().join("\n"));
        (!text.is_empty()).then(|| quote_within(&text, limit))
    };
    let raw = tool.output.clone().filter(|output| output != "\"\"");
    if tool.terminal_output.is_empty() { raw.or_else(shown) } else { shown() }
}

/// Plain text within the limit.
pub fn cut(text: &str) -> String {
    let mut kept = String::new();
    acp::append_within(&mut kept, text, CONTENT_LIMIT - CUT_MARK.len());
    kept
}

/// The blocks as comma-separated parts that take no more than `room` bytes.
fn parts(blocks: &Blocks, text_kind: &str, mut room: usize) -> String {
    const AROUND_TEXT: usize = 48;
    let mut parts = Vec::new();
    for block in &blocks.list {
        let field =
            |key: &str, value: Option<String>| value.map(|value| format!(r#","{key}":{value}"#)).unwrap_or_default();
        let mime_field = |mime: &Option<String>| field("mime_type", mime.as_deref().map(quote));
        let (head, text) = match block {
            Block::Text(text) => (format!(r#""type":"{text_kind}""#), Some(text)),
            Block::Media { kind, mime, bytes } => {
                let modality = quote(if kind == "resource" { "document" } else { kind });
                let size = field("size", bytes.map(|bytes| bytes.to_string()));
                (format!(r#""type":"blob","modality":{modality}{}{size},"content":"""#, mime_field(mime)), None)
            }
            Block::Resource { uri, mime, text } => {
                let kind = if text.is_some() { "text" } else { "uri" };
                (
                    format!(r#""type":"{kind}","modality":"document","uri":{}{}"#, quote(uri), mime_field(mime)),
                    text.as_ref(),
                )
            }
        };
        let Some(left) = room.checked_sub(head.len() + AROUND_TEXT) else { break };
        let part =
            format!("{{{head}{}}}", field("content", text.map(|text| quote_within(text, left + CUT_MARK.len() + 2))));
        room = room.saturating_sub(part.len() + 1);
        parts.push(part);
    }
    parts.join(",")
}

fn quote_within(text: &str, limit: usize) -> String {
    let kept = acp::prefix_within_quotes(text, limit - CUT_MARK.len() - 2);
    if kept.len() == text.len() { quote(text) } else { quote(&[kept, CUT_MARK].concat()) }
}

fn finish_reason(outcome: Outcome, stop_reason: Option<&str>) -> &str {
    match stop_reason {
        _ if outcome == Outcome::Error => "error",
        Some("end_turn") => "stop",
        Some("max_tokens" | "max_turn_requests") => "length",
        Some("refusal") => "content_filter",
        other => other.unwrap_or("error"),
    }
}
