//! Hears a tape's conversation, and gathers its steps, and their events with their content.

use super::arrivals::Arrivals;
use crate::acp::{Block, Blocks, Diff};
use crate::conversation::{Ask, Context, Detail, Listener, Note, Phase, Role, StepUpdate};
use crate::debugger::events::{StepBody, events_of, merge, spend_fields};
use crate::session::{AcpReader, Step, StepKind};
use crate::telemetry::Identity;
use serde_json::{Value, json};
use std::collections::HashMap;

pub struct TapeListener {
    pub agent: String,
    /// By session, the agent that it began with. Another tool's log may hold several agents.
    pub agents: HashMap<String, String>,
    /// Whether to store a message at each chunk, which only the end of a live tape is worth.
    pub near_end: bool,
    /// Whether to make events too, or only steps.
    pub makes_events: bool,
    reader: AcpReader,
    arrivals: Arrivals,
    has_session: bool,
    /// A streamed message's step stays the same from chunk to chunk, once its first line is there.
    last_step: Step,
    /// By the id of each open turn, the event of its last reply, which will carry the turn's tokens and cost.
    last_replies: HashMap<String, Option<Value>>,
    /// By session, the context's fill as last reported, until the event of a call's end takes it along.
    contexts: HashMap<Option<String>, Context>,
}

impl TapeListener {
    pub fn new(identity: Identity) -> TapeListener {
        TapeListener {
            agent: String::new(),
            agents: HashMap::new(),
            near_end: false,
            makes_events: true,
            reader: AcpReader::new(identity),
            arrivals: Arrivals::default(),
            has_session: false,
            last_step: Step::default(),
            last_replies: HashMap::new(),
            contexts: HashMap::new(),
        }
    }

    pub fn take(&mut self) -> Arrivals {
        std::mem::take(&mut self.arrivals)
    }

    /// Moves what a step's events cannot say alone to the events that the API has it on.
    fn complete_events(&mut self, step: &Step, events: &mut [Value]) {
        match &step.kind {
            StepKind::UsageReport(report) => self.contexts.extend(report.context.map(|it| (step.session.clone(), it))),
            StepKind::ToolCall(_) if step.end.is_some() => {
                if let Some(Context { used, size }) = self.contexts.remove(&step.session) {
                    merge(&mut events[1], json!({"acp": {"context_used": used, "context_size": size}}));
                }
            }
            StepKind::Message(Role::Agent) => {
                if let Some(last) = step.parent.as_ref().and_then(|turn| self.last_replies.get_mut(turn)) {
                    *last = events.first().cloned();
                }
            }
            StepKind::Turn(_) if step.end.is_none() => _ = self.last_replies.entry(step.id.clone()).or_default(),
            StepKind::Turn(_) => {
                self.contexts.remove(&step.session);
                let for_spend = events.iter_mut().find(|event| event["event_type"] == "llm_response");
                if let (Some(mut reply), Some(for_spend)) = (self.last_replies.remove(&step.id).flatten(), for_spend) {
                    merge(&mut reply, spend_fields(step));
                    *for_spend = reply;
                }
            }
            _ => {}
        }
    }
}

impl Listener for TapeListener {
    fn hear(&mut self, event: &StepUpdate) {
        match event.detail {
            Detail::Message(_) if event.phase == Phase::Changed && !self.near_end => return,
            Detail::Request(request) if request.method == "initialize" => {
                self.agent = event.peers.agent.name.clone().unwrap_or_default()
            }
            // Until it is answered, it has no session to go to but another's.
            Detail::Request(request)
                if request.creates_session() && event.phase != Phase::Closed && self.has_session =>
            {
                return;
            }
            _ => {}
        }
        let Some(step) = self.reader.read(event) else { return };
        self.has_session |= step.session.is_some();
        if let Some(session) = step.session.as_ref().filter(|session| !self.agents.contains_key(*session)) {
            self.agents.insert(session.clone(), self.agent.clone());
        }
        for line in self.reader.stderr_before(&step) {
            self.arrivals.add(line, StepBody::default());
        }
        if let StepKind::ConnectionEnd(_) = step.kind {
            return self.arrivals.add(step, StepBody::default());
        }
        if !self.makes_events {
            return self.arrivals.add_step(step);
        }
        let mut events = events_of(&step, body(event.detail, step.end.is_some()));
        self.complete_events(&step, &mut events);
        self.arrivals.add_events(step.session.as_deref(), events);
        if step != self.last_step {
            self.last_step = step.clone();
            self.arrivals.add_step(step);
        }
    }
}

fn body(detail: Detail, ended: bool) -> StepBody {
    let parsed =
        |json: &Option<String>| json.as_deref().map(|json| serde_json::from_str(json).unwrap_or_else(|_| json!(json)));
    let prompt = |blocks: &Blocks| json!({"messages": [{"role": "user", "content": text(blocks)}]});
    let given = match detail {
        Detail::Turn(turn) => turn.prompt.as_ref().map(prompt).unwrap_or_default(),
        Detail::Tool(tool) => {
            let arguments: Value = parsed(&tool.input).unwrap_or(json!({}));
            let diffs = Some(Vec::from_iter(tool.content.diffs.iter().map(diff))).filter(|diffs| !diffs.is_empty());
            let given = json!({"arguments": arguments, "diffs": diffs, "locations": Some(&tool.locations).filter(|it| !it.is_empty())});
            let shown = ended.then(|| tool.result_text()).filter(|text| !text.is_empty());
            return StepBody {
                given,
                result: json!({"result": shown.map(Value::from).or_else(|| parsed(&tool.output).filter(|_| ended))}),
            };
        }
        Detail::Request(request) => match &request.ask {
            Some(ask) => options(ask),
            None => {
                let given = json!({"arguments": parsed(&request.params)});
                return StepBody { given, result: json!({"result": parsed(&request.result)}) };
            }
        },
        Detail::Message(message) => match message.role {
            Role::User => prompt(&message.blocks),
            Role::Agent => json!({"content": text(&message.blocks)}),
            Role::Thought => json!({"reasoning": text(&message.blocks), "alternatives": [], "evidence": []}),
        },
        Detail::Note(Note::Plan(entries)) => {
            let reasoning =
                String::from_iter(entries.iter().map(|entry| format!("[{}] {}\n", entry.status, entry.text)));
            let plan =
                Vec::from_iter(entries.iter().map(|entry| json!({"content": entry.text, "status": entry.status})));
            json!({"plan": plan, "reasoning": reasoning, "alternatives": [], "evidence": []})
        }
        _ => Value::Null,
    };
    StepBody { given, result: Value::Null }
}

/// With the text of attached files, so that search finds it.
fn text(blocks: &Blocks) -> String {
    let attached = blocks.list.iter().filter_map(|block| match block {
        Block::Resource { uri, text: Some(text), .. } => Some(format!("\n\n[{uri}]\n{text}")),
        _ => None,
    });
    blocks.text() + &String::from_iter(attached)
}

fn diff(diff: &Diff) -> Value {
    let mut fields = json!({});
    merge(
        &mut fields,
        json!({"path": diff.path, "old": diff.old, "new": diff.new, "operation": diff.operation, "patch": diff.patch}),
    );
    fields
}

fn options(ask: &Ask) -> Value {
    let others = ask.choices.iter().enumerate().filter(|(nth, _)| Some(*nth) != ask.taken);
    let alternatives = Vec::from_iter(others.map(|(_, choice)| json!({"action": choice.name, "kind": choice.kind})));
    let chosen = ask.taken.map(|taken| ask.choices[taken].name.as_str()).or(ask.answer.map(|answer| answer.name()));
    json!({"chosen_action": chosen, "alternatives": alternatives, "evidence": []})
}
