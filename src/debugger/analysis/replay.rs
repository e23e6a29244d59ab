//! The events after a point, as far as a breakpoint. Nothing is run again.

use super::{Seen, Timeline, checkpoints, state_at};
use crate::debugger::problem::{Problem, Result};
use crate::wire::{Json, list, object, quote};
use serde_json::json;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Full,
    Failure,
    Highlights,
}

pub struct Replay {
    pub mode: (&'static str, Mode),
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
    fn stop_at(&self, event: &Seen) -> bool {
        let is_file = |path: &str, file: &String| {
            path.strip_suffix(file.as_str()).is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '\\']))
        };
        let paths = || event.summary("paths").items().into_iter().filter_map(Json::str);
        self.event_types.iter().any(|kind| event.is(kind))
            || self.tool_names.iter().any(|name| event.get("tool_name").is(name))
            || self.files.iter().any(|file| paths().any(|path| is_file(&path, file)))
            || self.failures && event.failed()
            || self
                .confidence_below
                .zip(event.get("confidence").float())
                .is_some_and(|(limit, confidence)| confidence < limit)
    }
}

pub fn replay(timeline: &Timeline, asked: &Replay) -> Result<String> {
    let Timeline { events, session, .. } = timeline;
    let all = checkpoints(timeline, &|_| true)?;
    let from = asked
        .checkpoint_id
        .as_ref()
        .map(|id| all.iter().find(|(_, it)| it.id == *id).ok_or_else(|| Problem::missing("checkpoint", id)));
    let from = from.transpose()?;
    let after = asked.after_event_id.as_ref().map(|id| timeline.place(id)).transpose()?;
    let start = after.map(|place| place + 1).or(from.map(|(before, _)| *before)).unwrap_or(0);
    let stops = Vec::from_iter((start..events.len()).filter(|place| asked.breakpoints.stop_at(&events[*place])));
    let end = stops.first().map_or(events.len(), |stop| stop + 1);

    let important = |place: usize| events[place].get("importance").float() >= Some(asked.min_importance);
    let shown = Vec::from_iter((start..end).filter(|&place| match asked.mode.1 {
        _ if stops.first() == Some(&place) => true,
        Mode::Full => true,
        Mode::Failure => events[place].failed(),
        Mode::Highlights => important(place),
    }));
    let id = |place: usize| quote(&events[place].text("id"));
    let gaps = [start].into_iter().chain(shown.iter().map(|place| place + 1)).zip(shown.iter().copied().chain([end]));
    let collapsed = gaps.filter(|(from, to)| from < to).map(|(from, to)| {
        object(&[("first_event_id", &id(from)), ("last_event_id", &id(to - 1)), ("event_count", &(to - from))])
    });
    // A checkpoint that was sent has a state of its own, which is the agent's.
    let own = from.filter(|(_, checkpoint)| !checkpoint.derived && after.is_none()).map(|(_, checkpoint)| checkpoint);
    let within = all.iter().filter(|(before, _)| (start..=end).contains(before));
    Ok(object(&[
        ("session_id", &quote(&session.id)),
        ("mode", &json!(asked.mode.0)),
        ("checkpoint", &from.map_or("null".into(), |(_, checkpoint)| checkpoint.json(&session.id))),
        ("state", &own.map_or_else(|| state_at(timeline, start), |own| Ok(own.state.clone()))?),
        ("memory", &own.map_or("{}", |own| &own.memory)),
        ("events", &list(shown.iter().map(|place| timeline.json(*place)))),
        ("checkpoints", &list(within.map(|(_, checkpoint)| checkpoint.json(&session.id)))),
        ("stopped_at", &stops.first().map_or("null".into(), |stop| id(*stop))),
        ("breakpoints", &list(stops.iter().map(|stop| timeline.json(*stop)))),
        ("failure_event_ids", &list((start..end).filter(|place| events[*place].failed()).map(id))),
        ("collapsed_segments", &list(collapsed)),
        ("highlight_indices", &list((0..shown.len()).filter(|nth| important(shown[*nth])))),
    ]))
}
