//! `/steps`: a whole session as rows that name their events.

use super::index::{EventIndex, step_of_event};
use super::state::plan_json;
use super::{JsonOut, OpenSession, sent_checkpoints_by_step};
use crate::conversation::Role;
use crate::debugger::events::{ACP, Time, spend_fields};
use crate::debugger::problem::Result;
use crate::session::{Decision, Effect, Step, StepKind, StepSource, Turn};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Default, Serialize)]
struct StepWithEvents<'a> {
    events: Vec<&'a str>,
    depth: usize,
    kind: &'static str,
    name: &'a str,
    title: &'a str,
    /// The place, among the session's events, of the moment that it stands for.
    at: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<f64>,
    outcome: &'static str,
    importance: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    paths: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    acp_kind: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end_record: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    split: Option<[u64; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Value::is_null")]
    usage: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    cost_usd: Value,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    traced: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    sources: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    checkpoint: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'a Decision>,
}

/// Writes the members `steps` and `changes`.
pub fn write_steps(open: OpenSession, out: &mut JsonOut) -> Result<()> {
    let index = EventIndex::load(open)?;
    let checkpoints = sent_checkpoints_by_step(open)?;
    // For each step, the places of its events.
    let mut places = vec![Vec::new(); open.session.len()];
    for (place, event) in index.events.iter().enumerate() {
        step_of_event(open.session, &event.id).into_iter().for_each(|step| places[step].push(place));
    }
    out.write(r#""steps":"#)?;
    out.list(|item| {
        for (first_index, turn) in open.session.turns() {
            let rows = TurnRows { open, index: &index, turn, places: &places[first_index..] };
            for (place, step) in turn.steps.iter().enumerate().filter(|(_, step)| !step.is_copy_of_tool_call()) {
                let error = rows.error_before(step);
                let mut row = rows.row(place);
                if let Some(id) = checkpoints.get(&(first_index + place)) {
                    row.checkpoint = Some(id);
                }
                for row in error.into_iter().chain([row]).filter(|row| !row.events.is_empty()) {
                    item(&serde_json::to_string(&row).expect("its keys are strings"))?;
                }
            }
        }
        Ok(())
    })?;
    out.write(r#","changes":"#)?;
    write_changes(open, &index, &places, out)
}

struct TurnRows<'a> {
    open: OpenSession<'a>,
    index: &'a EventIndex,
    turn: &'a Turn,
    /// The places of the events of each of the turn's steps.
    places: &'a [Vec<usize>],
}

impl<'a> TurnRows<'a> {
    fn row(&self, place: usize) -> StepWithEvents<'a> {
        let step = &self.turn.steps[place];
        let mut places = self.places[place].clone();
        // A turn's error has a row of its own, and an agent's own span of a step is left out.
        places.retain(|&at| {
            let id = &self.index.events[at].id;
            step.source != StepSource::Wire || id.starts_with(&step.id) && !(step.is_turn() && id.ends_with(".error"))
        });
        places.sort_by_key(|&at| self.index.events[at].id != step.id);
        let events = || places.iter().map(|&at| &self.index.events[at]);
        let holds_others = matches!(step.kind, StepKind::Turn(_) | StepKind::Agent);
        let failure = events().find(|event| event.has_failed && step.is_failure()).map(|event| &*event.id);
        let has_records = step.source != StepSource::Event && step.source != StepSource::Span;
        let mut row = StepWithEvents {
            events: events().map(|event| &*event.id).collect(),
            depth: step.depth,
            kind: step.kind_name(),
            name: &step.name,
            title: &step.title,
            at: if holds_others { places.first() } else { places.iter().max() }.copied().unwrap_or(0),
            start: self.millis(step.start.t),
            end: step.end.filter(|_| step.has_duration()).and_then(|end| self.millis(end.at.t)),
            outcome: if step.end.is_none() && self.open.record.status != "running" {
                "unfinished"
            } else {
                step.status()
            },
            importance: step.importance,
            failure,
            problem: failure.map(|_| if step.error.is_empty() { "failed" } else { &step.error }),
            paths: &step.paths,
            record: Some(step.start.record).filter(|record| has_records && *record > 0),
            end_record: step.end.map(|end| end.at.record).filter(|record| has_records && *record > 0),
            model: step.model(),
            traced: step.source == StepSource::Span && self.open.record.framework == ACP,
            sources: &step.based_on,
            checkpoint: (step.is_checkpoint() || matches!(step.kind, StepKind::Checkpoint(_))).then_some(""),
            ..StepWithEvents::default()
        };
        self.add_details(step, &mut row);
        row
    }

    fn add_details(&self, step: &'a Step, row: &mut StepWithEvents<'a>) {
        let prompt = &self.turn.steps[0];
        // The event of an ACP turn's last reply carries the turn's tokens and cost, unless another was made for them.
        let has_event_for_spend = || self.places[0].iter().any(|&at| self.index.events[at].id.ends_with(".reply"));
        let spender = match step.kind {
            StepKind::Turn(_) => has_event_for_spend().then_some(step),
            StepKind::Message(Role::Agent) if step.spend.is_none() && prompt.is_turn() && prompt.end.is_some() => {
                let is_last = self.turn.last_reply().is_some_and(|last| last.id == step.id);
                (is_last && !has_event_for_spend()).then_some(prompt)
            }
            _ => Some(step),
        };
        if let Some(spender) = spender.filter(|spender| spender.spend.is_some()) {
            let mut fields = spend_fields(spender);
            (row.model, row.usage, row.cost_usd) = (spender.model(), fields["usage"].take(), fields["cost_usd"].take());
        }
        match &step.kind {
            StepKind::Turn(_) | StepKind::TurnEnd => {
                let details = self.turn.details().filter(|_| self.turn.has_ended());
                row.name = if step.is_turn() { "prompt" } else { row.name };
                (row.title, row.model) = (&prompt.title, prompt.model());
                row.acp_kind = details.and_then(|details| details.stop_reason.as_deref());
                row.split = details
                    .filter(|_| self.turn.has_duration())
                    .map(|details| details.split.millis())
                    .map(|[user, tools, agent]| [agent, tools, user]);
            }
            StepKind::ToolCall(call) => {
                (row.acp_kind, row.exit_code) = (Some(&*call.kind).filter(|kind| !kind.is_empty()), call.exit_code);
                row.files = step.changes().iter().map(file_json).collect();
            }
            StepKind::Permission(asked) => {
                (row.acp_kind, row.decision) = (asked.answer.map(|answer| answer.name()), Some(&asked.options))
            }
            StepKind::Decision(decision) => row.decision = Some(decision),
            StepKind::ConnectionEnd(end) => row.exit_code = end.ending.exit_code.map(i64::from),
            _ => {}
        }
    }

    /// The row of a turn's `error` event, which comes before that of its end.
    fn error_before(&self, end: &'a Step) -> Option<StepWithEvents<'a>> {
        let places = self.places.first().filter(|_| end.kind == StepKind::TurnEnd)?;
        let &at = places.iter().find(|&&at| self.index.events[at].id.ends_with(".error"))?;
        let id = &*self.index.events[at].id;
        let problem = match &*end.error {
            "" if end.status() == "unfinished" => "the turn was never answered",
            "" => "failed",
            error => error,
        };
        let time = self.millis(end.start.t);
        Some(StepWithEvents {
            events: vec![id],
            depth: end.depth,
            kind: "error",
            name: "turn",
            title: problem,
            at,
            start: time,
            end: time,
            outcome: end.status(),
            importance: 0.9,
            failure: Some(id),
            problem: Some(problem),
            ..StepWithEvents::default()
        })
    }

    fn millis(&self, t: u64) -> Option<f64> {
        (!self.open.record.is_untimed()).then(|| (t as Time - self.open.record.started_at) as f64 / 1e3)
    }
}

fn file_json(file: &crate::session::FileChange) -> Value {
    let (added, removed) = file.lines.map(|lines| (lines.added, lines.removed)).unzip();
    json!({"path": file.path, "added": added, "removed": removed})
}

#[derive(Default, Serialize)]
struct StateChangeView<'a> {
    at: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<crate::conversation::Context>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    input_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_calls: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<u64>,
}

/// What each event does to the state, for those that do anything.
fn write_changes(open: OpenSession, index: &EventIndex, places: &[Vec<usize>], out: &mut JsonOut) -> Result<()> {
    let mut placed = Vec::new();
    for change in open.session.changes().filter(|change| !matches!(change.effect, Effect::Estimate(_))) {
        let own = places[change.step].iter().copied().find(|&at| index.events[at].time == change.at.t as Time);
        let own = if matches!(change.effect, Effect::ToolCall) { places[change.step].first().copied() } else { own };
        // A usage report has no event, so it counts from the next one.
        let next = index.until(change.at.t as Time - 1).min(index.events.len().saturating_sub(1));
        placed.push((own.unwrap_or(next), &change.effect));
    }
    placed.sort_by_key(|(at, _)| *at);
    out.list(|item| {
        for effects in placed.chunk_by(|a, b| a.0 == b.0) {
            let mut change = StateChangeView { at: effects[0].0, ..StateChangeView::default() };
            effects.iter().for_each(|(_, effect)| change.add(effect));
            item(&serde_json::to_string(&change).expect("its keys are strings"))?;
        }
        Ok(())
    })
}

impl<'a> StateChangeView<'a> {
    fn add(&mut self, effect: &'a Effect) {
        let add = |sum: &mut Option<u64>, more: u64| *sum = Some(sum.unwrap_or(0) + more).filter(|sum| *sum > 0);
        match effect {
            Effect::Plan(entries) => self.plan = Some(plan_json(entries)),
            Effect::Mode(mode) => self.mode = Some(mode),
            Effect::Model(model) => self.model = Some(model),
            Effect::Context(context) => self.context = Some(*context),
            Effect::File(file) => self.files.push(file_json(file)),
            Effect::Tokens(tokens) => {
                add(&mut self.input_tokens, tokens.input.unwrap_or(0));
                add(&mut self.output_tokens, tokens.output.unwrap_or(0));
            }
            Effect::Cost(cost) if cost.currency.as_deref() == Some(crate::acp::USD) => {
                *self.cost_usd.get_or_insert(0.0) += cost.amount
            }
            Effect::Cost(_) | Effect::Estimate(_) => {}
            Effect::ToolCall => add(&mut self.tool_calls, 1),
            Effect::Failure => add(&mut self.errors, 1),
        }
    }
}
