//! Failure memory: earlier sessions that failed in the same way, and what worked next in them.

use super::Timeline;
use crate::debugger::model::{Event, Session};
use crate::debugger::problem::Result;
use crate::debugger::store::Tx;
use crate::wire::{list, object};
use std::collections::BTreeSet;

const SESSIONS: usize = 5;
const SUCCESSES: usize = 5;

/// A list with the latest first. It is empty for an event that is no failure.
pub fn similar_failures(tx: &Tx, session: &Session, event_id: &str) -> Result<String> {
    let event = Event::of_text(&tx.event(session, event_id)?.text)?;
    let mut failures =
        event.signature.map_or(Ok(Vec::new()), |signature| tx.failures(signature, session, event.time))?;
    let mut seen = BTreeSet::new();
    failures.retain(|(key, _)| seen.insert(*key));
    let mut matches = Vec::new();
    for (key, failure) in failures.into_iter().take(SESSIONS) {
        let Some(earlier) = tx.session_by_key(key)? else { continue };
        let id = failure.fields().get("id").str().unwrap_or_default();
        matches.push(Timeline::with(tx, &earlier, |timeline| Ok(what_followed(timeline, timeline.place(&id)?)))?);
    }
    Ok(list(matches))
}

/// The calls that worked after the failure, up to the one that had failed, if that worked in the end.
fn what_followed(timeline: &Timeline, failure: usize) -> String {
    let (events, calls) = (&timeline.events, timeline.calls());
    let identity = |result: usize| calls.get(&result).map(|call| events[*call].summary("call").raw());
    let worked = |place: &usize| {
        let (event, outcome) = (&events[*place], events[*place].acp("outcome"));
        event.is("tool_result")
            && !event.failed()
            && (outcome.is_absent() || outcome.is("ok"))
            && !event.acp("step").is("client_tool")
    };
    let successes = Vec::from_iter((failure + 1..events.len()).filter(worked));
    let cure = successes.iter().position(|place| identity(*place).is_some() && identity(*place) == identity(failure));
    let shown = cure.map_or(&successes[..successes.len().min(SUCCESSES)], |cure| {
        &successes[(cure + 1).saturating_sub(SUCCESSES)..=cure]
    });
    let next = shown.iter().map(|result| {
        object(&[
            ("call", &calls.get(result).map_or("null".into(), |call| timeline.json(*call))),
            ("result", &timeline.json(*result)),
        ])
    });
    object(&[
        ("session", &timeline.session.json()),
        ("failure", &timeline.json(failure)),
        ("succeeded_next", &list(next)),
        ("resolved", &cure.is_some()),
    ])
}
