//! The events after a point, as far as a breakpoint. Nothing is run again.

use super::index::EventIndex;
use super::state::write_some_checkpoints;
use super::{JsonOut, OpenSession, derived_checkpoints, state_after};
use crate::debugger::events::{Checkpoint, EventMembers};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::EventQuery;
use crate::session::is_same_file;
use crate::wire::{Json, list, object, quote};
use serde::Serialize;
use serde_json::json;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReplayMode {
    Full,
    Failure,
    Highlights,
}

pub struct ReplayRequest {
    pub mode: ReplayMode,
    pub checkpoint_id: Option<String>,
    /// Goes on after this event, such as the last stop.
    pub after_event_id: Option<String>,
    pub min_importance: f64,
    pub breakpoints: Breakpoints,
}

pub struct Breakpoints {
    pub event_types: Vec<String>,
    pub tool_names: Vec<String>,
    pub files: Vec<String>,
    pub failures: bool,
    pub confidence_below: Option<f64>,
}

impl Breakpoints {
    fn stop_at(&self, event: &EventMembers) -> bool {
        let paths = || event.summary.get("paths").items().into_iter().filter_map(Json::str);
        let names_file = |file: &String| paths().any(|path| path.len() >= file.len() && is_same_file(&path, file));
        let confidence = event.get("confidence").float();
        self.event_types.iter().any(|event_type| event.get("event_type").is(event_type))
            || self.tool_names.iter().any(|name| event.get("tool_name").is(name))
            || self.files.iter().any(names_file)
            || self.failures && event.has_failed()
            || confidence.is_some_and(|confidence| Some(confidence) < self.confidence_below)
    }
}

/// Which events a replay is about, by their places.
#[derive(Default)]
struct Replayed {
    /// Every breakpoint from the start on. The replay ends with the first.
    stops: Vec<usize>,
    shown: Vec<usize>,
    /// Places in `shown`.
    highlights: Vec<usize>,
    failures: Vec<usize>,
}

impl ReplayRequest {
    /// Refuses an id that the session does not have.
    pub fn check(&self, open: OpenSession) -> Result<()> {
        if let Some(id) = &self.checkpoint_id {
            find_checkpoint(open, id)?;
        }
        self.after_event_id.as_ref().map_or(Ok(()), |id| open.tx.event(open.record, id).map(drop))
    }
}

pub fn write_replay(open: OpenSession, asked: &ReplayRequest, out: &mut JsonOut) -> Result<()> {
    let index = EventIndex::load(open)?;
    let checkpoint = asked.checkpoint_id.as_ref().map(|id| find_checkpoint(open, id)).transpose()?;
    let start = match (&asked.after_event_id, &checkpoint) {
        (Some(id), _) => index.place(id)? + 1,
        (None, Some(checkpoint)) => index.events_before(open.session, checkpoint),
        (None, None) => 0,
    };
    let replayed = select(open, asked, start)?;
    let end = replayed.stops.first().map_or(index.events.len(), |stop| stop + 1);
    let id = |place: usize| quote(&index.events[place].id);

    // A checkpoint that was sent has a state of its own, which is the agent's.
    let sent = checkpoint.as_ref().filter(|checkpoint| !checkpoint.derived && asked.after_event_id.is_none());
    let last_before = start.checked_sub(1).map(|place| &*index.events[place].id);
    let gap_starts = [start].into_iter().chain(replayed.shown.iter().map(|place| place + 1));
    let gaps = gap_starts.zip(replayed.shown.iter().copied().chain([end])).filter(|(from, to)| from < to);
    let collapsed = gaps.map(|(from, to)| {
        object(&[("first_event_id", &id(from)), ("last_event_id", &id(to - 1)), ("event_count", &(to - from))])
    });
    let opening = object(&[
        ("session_id", &quote(&open.record.id)),
        ("mode", &json!(asked.mode)),
        ("checkpoint", &checkpoint.as_ref().map_or("null".into(), |checkpoint| checkpoint.json(&open.record.id))),
        ("state", &sent.map_or_else(|| state_after(open.session, last_before).to_string(), |sent| sent.state.clone())),
        ("memory", &sent.map_or("{}", |sent| &sent.memory)),
        ("stopped_at", &replayed.stops.first().map_or("null".into(), |stop| id(*stop))),
        ("failure_event_ids", &list(replayed.failures.iter().map(|place| id(*place)))),
        ("collapsed_segments", &list(collapsed)),
        ("highlight_indices", &list(&replayed.highlights)),
    ]);
    out.write(opening.trim_end_matches('}'))?;
    for (name, places) in [("events", &replayed.shown), ("breakpoints", &replayed.stops)] {
        out.write(&format!(r#","{name}":"#))?;
        let keys = places.iter().map(|place| index.events[*place].key);
        out.list(|item| open.tx.each_head(keys, &mut |event| item(&event.json(&open.record.id))))?;
    }
    out.write(r#","checkpoints":"#)?;
    write_some_checkpoints(open, &index, &|before| (start..=end).contains(&before), out)?;
    out.write("}")
}

fn select(open: OpenSession, asked: &ReplayRequest, start: usize) -> Result<Replayed> {
    let mut replayed = Replayed::default();
    let mut places = start..;
    open.tx.each_event(open.record, EventQuery { offset: start as i64, ..EventQuery::HEADS }, &mut |stored| {
        let (place, event) = (places.next().unwrap_or(start), EventMembers::parse(&stored.text));
        let (is_past_the_end, is_stop) = (!replayed.stops.is_empty(), asked.breakpoints.stop_at(&event));
        replayed.stops.extend(is_stop.then_some(place));
        if is_past_the_end {
            return Ok(());
        }
        let is_important = event.get("importance").float() >= Some(asked.min_importance);
        let fits_mode = match asked.mode {
            ReplayMode::Full => true,
            ReplayMode::Failure => event.has_failed(),
            ReplayMode::Highlights => is_important,
        };
        if is_stop || fits_mode {
            replayed.highlights.extend(is_important.then_some(replayed.shown.len()));
            replayed.shown.push(place);
        }
        replayed.failures.extend(event.has_failed().then_some(place));
        Ok(())
    })?;
    Ok(replayed)
}

/// One that was sent, or one that is worked out.
pub fn find_checkpoint(open: OpenSession, id: &str) -> Result<Checkpoint> {
    let mut found = open.tx.checkpoints(open.record, 0)?.into_iter().map(|(_, it)| it).find(|it| it.id == id);
    if found.is_none() {
        derived_checkpoints(open.session, &|own| own == id, &mut |checkpoint| {
            found = Some(checkpoint);
            Ok(())
        })?;
    }
    found.ok_or_else(|| Problem::missing("checkpoint", id))
}
