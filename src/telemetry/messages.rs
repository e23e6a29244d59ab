//! Content in the GenAI conventions' form: JSON strings, which is the one form that all viewers read.

use super::{Attributes, CONTENT_LIMIT};
use crate::acp::{self, Block, Blocks, CUT_MARK};
use crate::conversation::{Outcome, Role, StepHeader, StepId, StreamedMessage, Tool, TurnTracker};
use crate::wire::{Json, quote};
use std::collections::BTreeMap;

/// Room for the JSON around the parts.
const FRAME: usize = 512;
/// Each call has its own span with the whole of these, so the transcript has only their start.
const TOOL_SHARE: usize = 2048;
/// Thoughts and calls stop here, to leave room for the reply that follows them.
const BEFORE_REPLY: usize = CONTENT_LIMIT / 2;
const REPLIES_KEPT: usize = 4;

/// What the agent said and did in a turn, as JSON parts in the order in which they began.
#[derive(Default)]
pub struct Transcript {
    entries: Vec<MessageEntry>,
    size: usize,
    cut: bool,
    /// The last few replies as plain text, since the very last may be retracted.
    replies: BTreeMap<StepId, String>,
}

struct MessageEntry {
    id: StepId,
    parts: String,
    /// The part that answers a tool call.
    response: Option<String>,
}

impl MessageEntry {
    fn size(&self) -> usize {
        self.parts.len() + 1 + self.response.as_ref().map_or(0, |response| response.len() + 1)
    }
}

impl Transcript {
    pub fn add_message(&mut self, step: &StepHeader, message: &StreamedMessage) {
        let (kind, limit) = match message.role {
            Role::User => return,
            Role::Thought => ("reasoning", BEFORE_REPLY),
            Role::Agent => ("text", CONTENT_LIMIT - FRAME),
        };
        if let Ok(restated) = self.entries.binary_search_by_key(&step.id, |entry| entry.id) {
            self.size -= self.entries.remove(restated).size();
        }
        let (parts, whole) = parts(&message.blocks, kind, limit.saturating_sub(self.size));
        self.cut |= !whole;
        if !parts.is_empty() {
            self.add(MessageEntry { id: step.id, parts, response: None });
        }
        if message.retracted {
            self.replies.remove(&step.id);
        } else if message.role == Role::Agent {
            self.replies.insert(step.id, cut(&message.blocks.text()));
            if self.replies.len() > REPLIES_KEPT {
                self.replies.pop_first();
            }
        }
    }

    pub fn add_tool(&mut self, step: &StepHeader, tool: &Tool, arguments: Option<&str>, result: Option<&str>) {
        let brief = |json: Option<&str>| {
            json.and_then(Json::parse).map_or("null".into(), |json| acp::json_within(json, TOOL_SHARE))
        };
        let (id, name) = (quote(&tool.call_id), quote(tool.name()));
        let parts = format!(r#"{{"type":"tool_call","id":{id},"name":{name},"arguments":{}}}"#, brief(arguments));
        let response = Some(format!(r#"{{"type":"tool_call_response","id":{id},"response":{}}}"#, brief(result)));
        if self.size < BEFORE_REPLY { self.add(MessageEntry { id: step.id, parts, response }) } else { self.cut = true }
    }

    fn add(&mut self, entry: MessageEntry) {
        self.size += entry.size();
        self.entries.insert(self.entries.partition_point(|earlier| earlier.id < entry.id), entry);
    }

    /// The prompt, and all that the agent said and did as one message.
    pub fn add_to_turn(&self, attributes: &mut Attributes, step: &StepHeader, turn: &TurnTracker) {
        let whole = self.add_messages(attributes, step, turn, None);
        attributes.maybe("input.value", prompt(turn).map(|prompt| cut(&prompt.text())));
        attributes.maybe("output.value", self.replies.values().next_back().cloned().filter(|reply| !reply.is_empty()));
        mark_if_cut(attributes, !whole);
    }

    /// The turn as its last model call saw it: the prompt, calls and results go in, and the answer comes out.
    pub fn add_to_chat(&self, attributes: &mut Attributes, step: &StepHeader, turn: &TurnTracker) {
        let answer = self.entries.iter().rposition(|entry| entry.response.is_some()).map_or(0, |last| last + 1);
        let whole = self.add_messages(attributes, step, turn, Some(answer));
        mark_if_cut(attributes, !whole);
    }

    /// The entries before `answer` join the input, if they fit there; with no `answer`, results stay in the output.
    /// Returns whether nothing was left out.
    fn add_messages(
        &self,
        attributes: &mut Attributes,
        step: &StepHeader,
        turn: &TurnTracker,
        answer: Option<usize>,
    ) -> bool {
        let (history, output) = self.entries.split_at(answer.unwrap_or(0));
        let prompt = prompt(turn).map(|prompt| parts(prompt, "text", CONTENT_LIMIT - FRAME));
        let mut input = Vec::from_iter(prompt.iter().map(|(parts, _)| message("user", parts)));
        for round in history.split_inclusive(|entry| entry.response.is_some()) {
            input.push(message("assistant", &joined(round, false)));
            // Phoenix shows nothing else of a message that holds a response.
            input.extend(round.iter().filter_map(|entry| Some(message("tool", entry.response.as_ref()?))));
        }
        let json = format!("[{}]", input.join(","));
        if !history.is_empty() && json.len() > CONTENT_LIMIT {
            return self.add_messages(attributes, step, turn, Some(0));
        }
        attributes.maybe("gen_ai.input.messages", (!input.is_empty()).then_some(json));
        if !output.is_empty() {
            let parts = joined(output, answer.is_none());
            // Phoenix drops a message that has no finish reason.
            let reason = quote(acp::first_chars(finish_reason(step.outcome, turn.stop_reason.as_deref()), 24));
            let json = format!(r#"[{{"role":"assistant","parts":[{parts}],"finish_reason":{reason}}}]"#);
            attributes.set("gen_ai.output.messages", json);
        }
        !self.cut && prompt.is_none_or(|(_, whole)| whole)
    }
}

fn prompt(turn: &TurnTracker) -> Option<&Blocks> {
    turn.prompt.as_ref().filter(|prompt| !prompt.list.is_empty())
}

fn message(role: &str, parts: &str) -> String {
    format!(r#"{{"role":"{role}","parts":[{parts}]}}"#)
}

fn joined(entries: &[MessageEntry], with_responses: bool) -> String {
    let parts = entries.iter().flat_map(|it| [Some(&*it.parts), it.response.as_deref().filter(|_| with_responses)]);
    parts.flatten().collect::<Vec<_>>().join(",")
}

/// `left_out` tells of a loss that left no mark in the text.
pub fn mark_if_cut(attributes: &mut Attributes, left_out: bool) {
    let cut = attributes.0.iter().any(|(_, value)| value.text().is_some_and(|text| text.contains(CUT_MARK)));
    attributes.maybe("acp.content.truncated", (cut || left_out).then_some(true));
}

/// `rawInput`, or for an agent that sends none, the files that the call names.
pub fn arguments(tool: &Tool) -> Option<String> {
    let paths = || tool.locations.iter().map(|path| quote(path)).collect::<Vec<_>>().join(",");
    let named = || Some(acp::json_within(Json::parse(&format!(r#"{{"locations":[{}]}}"#, paths()))?, CONTENT_LIMIT));
    tool.input.clone().or_else(|| if tool.locations.is_empty() { None } else { named() })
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
fn cut(text: &str) -> String {
    let mut kept = String::new();
    acp::append_within(&mut kept, text, CONTENT_LIMIT - CUT_MARK.len());
    kept
}

/// The blocks as comma-separated parts that take no more than `room` bytes, and whether each block has one.
fn parts(blocks: &Blocks, text_kind: &str, mut room: usize) -> (String, bool) {
    const AROUND_TEXT: usize = 48;
    let field = |key: &str, value: Option<String>| value.map(|json| format!(r#","{key}":{json}"#)).unwrap_or_default();
    let mime_field = |mime: &Option<String>| field("mime_type", mime.as_deref().map(quote));
    let mut parts = Vec::new();
    for block in &blocks.list {
        let note;
        let (head, text) = match block {
            Block::Text(text) => (format!(r#""type":"{text_kind}""#), Some(text)),
            // A `blob` part without its bytes would be drawn as a broken picture.
            Block::Media { kind, mime, bytes } => {
                let modality = quote(if kind == "resource" { "document" } else { kind });
                let size = field("size", bytes.map(|bytes| bytes.to_string()));
                note = format!("[{}]", mime.as_ref().unwrap_or(kind));
                (format!(r#""type":"text","modality":{modality}{}{size}"#, mime_field(mime)), Some(&note))
            }
            Block::Resource { uri, mime, text } => {
                let (kind, uri) = (if text.is_some() { "text" } else { "uri" }, quote(uri));
                (format!(r#""type":"{kind}","modality":"document","uri":{uri}{}"#, mime_field(mime)), text.as_ref())
            }
        };
        let Some(left) = room.checked_sub(head.len() + AROUND_TEXT) else { break };
        let part =
            format!("{{{head}{}}}", field("content", text.map(|text| quote_within(text, left + CUT_MARK.len() + 2))));
        room = room.saturating_sub(part.len() + 1);
        parts.push(part);
    }
    (parts.join(","), parts.len() == blocks.list.len())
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
