//! Earlier sessions that failed in the same way, and what worked next in them.

use super::OpenSession;
use super::index::step_of_event;
use crate::debugger::cache::SessionCache;
use crate::debugger::events::{Event, SessionRecord, StoredEvent};
use crate::debugger::problem::Result;
use crate::debugger::store::Tx;
use crate::session::{Part, Step, StepSource};
use crate::wire::{list, object};
use std::collections::BTreeSet;

const SESSIONS: usize = 5;
const SUCCESSES: usize = 5;

/// A list with the latest first. It is empty for an event that is no failure.
pub fn similar_failures(tx: &Tx, cache: &SessionCache, record: &SessionRecord, event_id: &str) -> Result<String> {
    let event = Event::of_text(&tx.event(record, event_id)?.text)?;
    let Some(signature) = event.signature else { return Ok("[]".into()) };
    let mut failures = tx.failures(signature, record, event.time)?;
    let mut seen = BTreeSet::new();
    failures.retain(|(key, _)| seen.insert(*key));
    let mut matches = Vec::new();
    for (key, failure) in failures.into_iter().take(SESSIONS) {
        let Some(record) = &tx.session_by_key(key)? else { continue };
        matches
            .push(cache.consult(tx, record, |session| what_followed(OpenSession { tx, record, session }, &failure))?);
    }
    Ok(list(matches))
}

/// The calls that worked after the failure, up to the one that had failed, if that worked in the end.
fn what_followed(open: OpenSession, failure: &StoredEvent) -> Result<String> {
    let failed = failure.fields().get("id").str().and_then(|id| step_of_event(open.session, &id));
    let failed = failed.map(|index| open.session.step(index));
    let worked_later = |step: &&Step| {
        step.succeeded() && step.agent_tool_call().is_some() && Some(step.last_moment()) > failed.map(Step::last_moment)
    };
    let mut successes = Vec::from_iter(open.session.steps().filter(worked_later));
    successes.sort_by_key(|step| step.last_moment());
    let fingerprint =
        failed.filter(|step| step.tool_call().is_some() && step.fingerprint != 0).map(|it| it.fingerprint);
    let cure = successes.iter().position(|step| Some(step.fingerprint) == fingerprint);
    let shown = match cure {
        Some(cure) => &successes[(cure + 1).saturating_sub(SUCCESSES)..=cure],
        None => &successes[..successes.len().min(SUCCESSES)],
    };
    let event_json = |id: &str| -> Result<String> {
        Ok(open.tx.find_head(open.record, id)?.map_or("null".into(), |event| event.json(&open.record.id)))
    };
    let mut next = Vec::new();
    for step in shown {
        let call = if step.part == Part::End { "null".into() } else { event_json(&step.id)? };
        next.push(object(&[("call", &call), ("result", &event_json(&result_event_id(step))?)]));
    }
    Ok(object(&[
        ("session", &open.record.json()),
        ("failure", &failure.json(&open.record.id)),
        ("succeeded_next", &list(next)),
        ("resolved", &cure.is_some()),
    ]))
}

/// The id of the event that ended a tool call.
pub(super) fn result_event_id(call: &Step) -> String {
    match call.source {
        StepSource::Wire => format!("{}.result", call.id),
        _ => call.aliases.first().unwrap_or(&call.id).clone(),
    }
}
