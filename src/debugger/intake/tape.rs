//! Hears a tape's conversation, and drafts its events with their content.

use super::steps::{Step, merge};
use crate::acp::{Block, Blocks, Diff};
use crate::conversation::{Ask, Context, Detail, Event, Listener, Note, Phase, Role, StepId};
use crate::story::{About, Row};
use crate::telemetry::Identity;
use crate::wire::to_hex;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap, VecDeque};

/// Kept in case the agent crashes.
const STDERR_LINES: usize = 50;

#[derive(Default)]
pub struct Drafts {
    pub identity: Identity,
    pub agent: String,
    /// Whether to draft a message at each chunk, which only the end of a live tape is worth.
    pub near_end: bool,
    /// Each with its ACP session, in the order in which they first appeared.
    events: Vec<(Option<String>, Value)>,
    places: HashMap<String, usize>,
    folder: Option<String>,
    /// The last reply of each open turn, which will carry the turn's bill.
    replies: BTreeMap<StepId, Value>,
    stderr: VecDeque<Value>,
    /// The context's fill as last reported, until a step of that session ends and takes it along.
    context: Option<(Option<String>, Context)>,
}

impl Drafts {
    pub fn new(identity: Identity) -> Drafts {
        Drafts { identity, ..Drafts::default() }
    }

    pub fn take(&mut self) -> Vec<(Option<String>, Value)> {
        self.places.clear();
        std::mem::take(&mut self.events)
    }

    fn draft(&mut self, session: Option<String>, event: Value) {
        let place = *self.places.entry(event["id"].to_string()).or_insert(self.events.len());
        match self.events.get_mut(place) {
            Some((_, earlier)) => *earlier = event,
            None => self.events.push((session, event)),
        }
    }

    /// Moves a turn's bill to the last thing that the agent said in it.
    fn bill(&mut self, turn: StepId, events: &mut [Value]) {
        let (reply, bill) =
            (self.replies.remove(&turn), events.iter_mut().find(|event| event["event_type"] == "llm_response"));
        if let (Some(mut reply), Some(bill)) = (reply, bill) {
            let figures = ["model", "usage", "cost_usd", "cost"].map(|key| (key.into(), bill[key].take()));
            merge(&mut reply, Value::Object(figures.into_iter().collect()));
            *bill = reply;
        }
    }
}

impl Listener for Drafts {
    fn hear(&mut self, event: &Event) {
        match event.detail {
            Detail::Note(Note::Folder(folder)) => self.folder = Some(folder.clone()),
            Detail::Note(Note::Usage { context: Some(context), .. }) => {
                self.context = Some((event.step.session.as_deref().map(String::from), *context))
            }
            Detail::Message(_) if event.phase == Phase::Changed && !self.near_end => return,
            Detail::Request(request) if request.method == "initialize" => {
                self.agent = event.peers.agent.name.clone().unwrap_or_default()
            }
            _ => {}
        }
        let Some(row) = Row::of(event, self.folder.as_deref()) else { return };
        let id = |step| to_hex(&self.identity.id.span_id(step));
        let (given, outcome) = content(event.detail, row.end.is_some());
        let epoch = self.identity.started as i64;
        let mut events = Step { row: &row, id: id(row.id), parent: row.parent.map(id), epoch, given, outcome }.events();
        let turn = event.step.turn.as_ref().filter(|turn| turn.ended().is_none()).map(|turn| turn.id);
        match &row.about {
            About::Stderr => {
                self.stderr.drain(..self.stderr.len().saturating_sub(STDERR_LINES - 1));
                return self.stderr.extend(events);
            }
            About::Connection(_) if events[0]["status"] == "error" => _ = events.splice(..0, self.stderr.drain(..)),
            About::Message(Role::Agent) if turn.is_some() && row.parent == turn => {
                self.replies.extend(turn.zip(events.first().cloned()))
            }
            About::Turn(_) if row.end.is_some() => self.bill(row.id, &mut events),
            _ => {}
        }
        let has_ended = row.call().is_some() && row.end.is_some();
        if let Some((_, context)) =
            self.context.take_if(|(session, _)| *session == row.session && (has_ended || row.is_turn()))
            && has_ended
        {
            merge(&mut events[1], json!({"acp": {"context_used": context.used, "context_size": context.size}}));
        }
        let session = event.step.root_session.as_deref();
        events.into_iter().for_each(|event| self.draft(session.map(String::from), event));
    }
}

/// What a step was given, and what came of it.
fn content(detail: Detail, ended: bool) -> (Value, Value) {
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
            return (
                given,
                json!({"result": shown.map(Value::from).or_else(|| parsed(&tool.output).filter(|_| ended))}),
            );
        }
        Detail::Request(request) => match &request.ask {
            Some(ask) => options(ask),
            None => return (json!({"arguments": parsed(&request.params)}), json!({"result": parsed(&request.result)})),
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
    (given, Value::Null)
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
