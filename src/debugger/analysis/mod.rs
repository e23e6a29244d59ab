//! What is worked out from a session's events. It reads only their heads, and is the same for every source.

mod findings;
mod joining;
mod memory;
mod replay;
mod state;
mod steps;
mod tree;

pub use findings::findings;
pub use memory::similar_failures;
pub use replay::{Breakpoints, Mode, Replay, replay};
pub use state::{changes, checkpoints, state_at};
pub use steps::steps;
pub use tree::tree;

use super::model::{Session, Stored, Time, parse_time};
use super::problem::{Problem, Result};
use super::store::{Selection, Tx};
use crate::wire::{Json, Object};
use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

/// A session's events in order, each known by its place.
pub struct Timeline<'a> {
    pub tx: &'a Tx<'a>,
    pub session: &'a Session,
    pub events: Vec<Seen<'a>>,
    places: HashMap<Cow<'a, str>, usize>,
    joins: joining::Joins,
}

pub struct Seen<'a> {
    stored: &'a Stored,
    fields: Object<'a>,
    /// `data`, `summary` and `acp`, each parsed when first asked for.
    inner: [OnceCell<Object<'a>>; 3],
}

impl<'a> Timeline<'a> {
    pub fn with<T>(tx: &Tx, session: &Session, then: impl FnOnce(&Timeline) -> Result<T>) -> Result<T> {
        let stored = tx.events(session, Selection::HEADS)?;
        let events = Vec::from_iter(stored.iter().map(Seen::of));
        let places = events.iter().enumerate().map(|(place, event)| (event.text("id"), place)).collect();
        let mut timeline = Timeline { tx, session, events, places, joins: Default::default() };
        timeline.joins = joining::join(&timeline);
        then(&timeline)
    }

    pub fn place(&self, id: &str) -> Result<usize> {
        self.places.get(id).copied().ok_or_else(|| Problem::missing("event", id))
    }

    pub fn json(&self, place: usize) -> String {
        self.events[place].stored.json(&self.session.id)
    }

    fn parent(&self, place: usize) -> Option<usize> {
        let stated = || self.places.get(&self.events[place].get("parent_id").str()?);
        self.joins.parents.get(&place).or_else(stated).copied()
    }

    /// For each result, its call.
    fn calls(&self) -> HashMap<usize, usize> {
        self.pairs("tool_call", "tool_result")
    }

    /// For each closing event, the one that opened its step: its parent, or else the oldest open one of that tool.
    fn pairs(&self, opening: &str, closing: &str) -> HashMap<usize, usize> {
        let mut unanswered: HashMap<&str, BTreeSet<usize>> = HashMap::new();
        let mut pairs = HashMap::new();
        for (place, event) in self.events.iter().enumerate() {
            if event.is(opening) {
                unanswered.entry(event.get("tool_name").raw()).or_default().insert(place);
            } else if event.is(closing) {
                let open = unanswered.entry(event.get("tool_name").raw()).or_default();
                let first =
                    self.parent(place).filter(|parent| self.events[*parent].is(opening)).or(open.first().copied());
                pairs.extend(first.inspect(|first| _ = open.remove(first)).map(|first| (place, first)));
            }
        }
        pairs
    }

    /// Reads a field that a list may have left out.
    fn in_full<T>(&self, event: &Seen, key: &str, read: impl FnOnce(Json) -> T) -> Result<T> {
        if !event.fields.get("omitted").items().iter().any(|name| name.is(key) || name.is("data")) {
            return Ok(read(event.get(key)));
        }
        Ok(read(Seen::of(&self.tx.event(self.session, &event.text("id"))?).get(key)))
    }
}

impl<'a> Seen<'a> {
    fn of(stored: &'a Stored) -> Seen<'a> {
        Seen { stored, fields: stored.fields(), inner: Default::default() }
    }

    fn get(&self, key: &str) -> Json<'a> {
        self.fields
            .get(key)
            .given()
            .unwrap_or_else(|| self.inner[0].get_or_init(|| self.fields.get("data").object()).get(key))
    }

    fn text(&self, key: &str) -> Cow<'a, str> {
        self.get(key).str().unwrap_or_default()
    }

    fn is(&self, kind: &str) -> bool {
        self.fields.get("event_type").is(kind)
    }

    fn summary(&self, key: &str) -> Json<'a> {
        self.inner[1].get_or_init(|| self.fields.get("summary").object()).get(key)
    }

    /// It came as another program's span.
    fn is_traced(&self) -> bool {
        self.fields.get("otel").is_object()
    }

    fn is_repeat(&self) -> bool {
        self.fields.at(&["otel", "repeats"]).raw() == "true"
    }

    fn failed(&self) -> bool {
        self.summary("failed").raw() == "true"
    }

    fn acp(&self, key: &str) -> Json<'a> {
        self.inner[2].get_or_init(|| self.fields.get("acp").object()).get(key)
    }

    /// Empty for an event that is not ACP's.
    fn acp_step(&self) -> Cow<'a, str> {
        self.acp("step").str().unwrap_or_default()
    }

    fn time(&self) -> Time {
        parse_time(&self.text("timestamp")).unwrap_or(0)
    }
}
