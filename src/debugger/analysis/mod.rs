//! What is worked out from a session's events. It reads only their heads, and is the same for every source.

mod findings;
mod memory;
mod replay;
mod state;
mod tree;

pub use findings::findings;
pub use memory::similar_failures;
pub use replay::{Breakpoints, Mode, Replay, replay};
pub use state::{checkpoints, state_at};
pub use tree::tree;

use super::model::{Session, Stored, Time, parse_time};
use super::problem::{Problem, Result};
use super::store::{Selection, Tx};
use crate::wire::{Json, Object};
use std::borrow::Cow;
use std::collections::HashMap;

/// A session's events in order, each known by its place.
pub struct Timeline<'a> {
    pub tx: &'a Tx<'a>,
    pub session: &'a Session,
    pub events: Vec<Seen<'a>>,
    places: HashMap<Cow<'a, str>, usize>,
}

pub struct Seen<'a> {
    pub stored: &'a Stored,
    fields: Object<'a>,
}

impl<'a> Timeline<'a> {
    pub fn with<T>(tx: &Tx, session: &Session, then: impl FnOnce(&Timeline) -> Result<T>) -> Result<T> {
        let stored = tx.events(session, Selection::HEADS)?;
        let events = Vec::from_iter(stored.iter().map(|stored| Seen { stored, fields: stored.fields() }));
        let places = events.iter().enumerate().map(|(place, event)| (event.text("id"), place)).collect();
        then(&Timeline { tx, session, events, places })
    }

    pub fn place(&self, id: &str) -> Result<usize> {
        self.places.get(id).copied().ok_or_else(|| Problem::missing("event", id))
    }

    pub fn json(&self, place: usize) -> String {
        self.events[place].stored.json(&self.session.id)
    }

    fn parent(&self, place: usize) -> Option<usize> {
        self.places.get(&self.events[place].get("parent_id").str()?).copied()
    }

    /// For each result, its call: its parent, or else the oldest unanswered call of that tool.
    fn calls(&self) -> HashMap<usize, usize> {
        let mut unanswered: HashMap<&str, std::collections::BTreeSet<usize>> = HashMap::new();
        let mut calls = HashMap::new();
        for (place, event) in self.events.iter().enumerate() {
            if event.is("tool_call") {
                unanswered.entry(event.get("tool_name").raw()).or_default().insert(place);
            } else if event.is("tool_result") {
                let open = unanswered.entry(event.get("tool_name").raw()).or_default();
                let call =
                    self.parent(place).filter(|parent| self.events[*parent].is("tool_call")).or(open.first().copied());
                calls.extend(call.inspect(|call| _ = open.remove(call)).map(|call| (place, call)));
            }
        }
        calls
    }
}

impl<'a> Seen<'a> {
    fn get(&self, key: &str) -> Json<'a> {
        self.fields.get(key).given().unwrap_or_else(|| self.fields.get("data").get(key))
    }

    fn text(&self, key: &str) -> Cow<'a, str> {
        self.get(key).str().unwrap_or_default()
    }

    fn is(&self, kind: &str) -> bool {
        self.fields.get("event_type").is(kind)
    }

    fn summary(&self, key: &str) -> Json<'a> {
        self.fields.get("summary").get(key)
    }

    fn failed(&self) -> bool {
        self.summary("failed").raw() == "true"
    }

    fn acp(&self, key: &str) -> Json<'a> {
        self.fields.get("acp").get(key)
    }

    fn time(&self) -> Time {
        parse_time(&self.text("timestamp")).unwrap_or(0)
    }
}
