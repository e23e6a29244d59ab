//! The state after an event, and checkpoints.

use super::index::{EventIndex, moment_of_event};
use super::similar::result_event_id;
use super::{JsonOut, OpenSession};
use crate::acp::PlanEntry;
use crate::conversation::Moment;
use crate::debugger::events::{Checkpoint, Time};
use crate::debugger::problem::Result;
use crate::session::{Change, Session, State, StepKind};
use serde_json::{Value, json};
use std::collections::HashMap;

/// A checkpoint lists this many of the files changed last, so that a list of them does not grow as a square.
const FILES_IN_A_CHECKPOINT: usize = 100;
/// What the events API's formula gives a checkpoint.
const IMPORTANCE: f64 = 0.6;

/// With no event, the state before the first.
pub fn state_after(session: &Session, event: Option<&str>) -> Value {
    let mut state = State::default();
    if let Some(moment) = event.and_then(|id| moment_of_event(session, id)) {
        session.changes().filter(|change| change.at <= moment).for_each(|change| state.apply(change));
    }
    state_json(session, &state, usize::MAX)
}

fn state_json(session: &Session, state: &State, most_files: usize) -> Value {
    let mut files = Vec::new();
    for file in state.files().take(most_files) {
        let (lines, step) = (file.change.lines.unwrap_or_default(), session.step(file.step));
        let event_id = result_event_id(step);
        files.push(
            json!({"path": file.change.path, "added": lines.added, "removed": lines.removed, "event_id": event_id}),
        );
    }
    json!({
        "plan": state.plan.as_deref().map(plan_json), "mode": state.mode, "model": state.model, "context": state.context,
        "files": files, "file_count": state.files().len(),
        "input_tokens": state.tokens.input.unwrap_or(0), "output_tokens": state.tokens.output.unwrap_or(0),
        "total_tokens": state.tokens.total(), "cost_usd": state.costs.dollars().unwrap_or(0.0),
        "tool_calls": state.tool_calls, "errors": state.failures,
    })
}

pub(super) fn plan_json(entries: &[PlanEntry]) -> Value {
    entries.iter().map(|entry| json!({"content": entry.text, "status": entry.status})).collect()
}

struct CheckpointPlace {
    id: String,
    at: Moment,
}

fn checkpoint_places(session: &Session) -> Vec<CheckpointPlace> {
    let mut places = Vec::new();
    for step in session.steps().filter(|step| step.is_checkpoint()) {
        let id = if step.kind == StepKind::TurnEnd { step.id.clone() } else { format!("{}.edit", step.id) };
        places.push(CheckpointPlace { id, at: step.last_moment() });
    }
    places.sort_by_key(|place| place.at);
    places
}

/// Gives `each` those that are `wanted`, in order, with the state worked out.
pub fn derived_checkpoints(
    session: &Session,
    wanted: &dyn Fn(&str) -> bool,
    each: &mut dyn FnMut(Checkpoint) -> Result<()>,
) -> Result<()> {
    let mut changes: Vec<&Change> = session.changes().collect();
    changes.sort_by_key(|change| change.at);
    let mut changes = changes.into_iter().peekable();
    let mut state = State::default();
    for (sequence, place) in (1..).zip(checkpoint_places(session)).filter(|(_, place)| wanted(&place.id)) {
        while let Some(change) = changes.next_if(|change| change.at <= place.at) {
            state.apply(change);
        }
        each(Checkpoint {
            event_id: Some(place.id.clone()),
            id: place.id,
            sequence,
            time: place.at.t as Time,
            importance: IMPORTANCE,
            state: state_json(session, &state, FILES_IN_A_CHECKPOINT).to_string(),
            memory: "{}".into(),
            derived: true,
        })?;
    }
    Ok(())
}

/// Writes the checkpoints in order. `wanted` is given how many events come before each.
pub(super) fn write_some_checkpoints(
    open: OpenSession,
    index: &EventIndex,
    wanted: &dyn Fn(usize) -> bool,
    out: &mut JsonOut,
) -> Result<()> {
    let mut sent = Vec::new();
    for (_, checkpoint) in open.tx.checkpoints(open.record, 0)? {
        sent.push((index.events_before(open.session, &checkpoint), checkpoint));
    }
    sent.retain(|(before, _)| wanted(*before));
    sent.sort_by_key(|(before, _)| *before);
    let mut sent = sent.into_iter().peekable();
    let checkpoint_events = index.events.iter().zip(1..).filter(|(event, _)| event.is_checkpoint);
    let events_before: HashMap<&str, usize> = checkpoint_events.map(|(event, before)| (&*event.id, before)).collect();
    out.list(|item| {
        let is_wanted = |id: &str| events_before.get(id).is_some_and(|before| wanted(*before));
        derived_checkpoints(open.session, &is_wanted, &mut |derived| {
            while let Some((_, earlier)) = sent.next_if(|(before, _)| *before < events_before[&*derived.id]) {
                item(&earlier.json(&open.record.id))?;
            }
            item(&derived.json(&open.record.id))
        })?;
        sent.try_for_each(|(_, checkpoint)| item(&checkpoint.json(&open.record.id)))
    })
}

pub fn write_checkpoints(open: OpenSession, out: &mut JsonOut) -> Result<()> {
    write_some_checkpoints(open, &EventIndex::load(open)?, &|_| true, out)
}

/// Attaches the id of each checkpoint that was sent to the index of a step: the one that announces it, or the one
/// whose event it names, or else the last step before it.
pub fn sent_checkpoints_by_step(open: OpenSession) -> Result<HashMap<usize, String>> {
    let checkpoints = open.tx.checkpoints(open.record, 0)?;
    if checkpoints.is_empty() {
        return Ok(HashMap::new());
    }
    let (mut announced, mut starts) = (HashMap::new(), Vec::new());
    for (index, step) in open.session.steps().enumerate() {
        starts.push((step.start.t as Time, index));
        if let StepKind::Checkpoint(Some(id)) = &step.kind {
            announced.insert(id, index);
        }
    }
    starts.sort_unstable();
    let mut by_step = HashMap::new();
    for (_, checkpoint) in checkpoints {
        let named = checkpoint.event_id.as_ref().and_then(|id| open.session.index_of(id));
        let named = named.filter(|&index| open.session.step(index).kind != StepKind::Agent);
        let earlier = starts.partition_point(|(start, _)| *start <= checkpoint.time);
        let last_before = starts.get(earlier.saturating_sub(1)).map(|(_, index)| *index);
        if let Some(index) = announced.get(&checkpoint.id).copied().or(named).or(last_before) {
            by_step.insert(index, checkpoint.id);
        }
    }
    Ok(by_step)
}
