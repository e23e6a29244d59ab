//! What a connection or a trace has sent, on its way to the store.

use crate::debugger::events::{Event, StepBody, events_of, within_depth};
use crate::debugger::problem::Result;
use crate::debugger::store::PreparedEvent;
use crate::privacy::Scrubber;
use crate::session::{Step, StepKind};
use serde_json::Value;
use std::collections::HashMap;

/// A later copy of a step or an event takes the place of the earlier one.
#[derive(Default)]
pub struct Arrivals {
    /// In the order in which they first appeared, as are the events.
    pub steps: Vec<Step>,
    pub events: Vec<ArrivedEvent>,
    step_places: HashMap<String, usize>,
    event_places: HashMap<String, usize>,
}

pub struct ArrivedEvent {
    /// What its source calls its session.
    pub session: Option<String>,
    pub fields: Value,
}

/// Arrivals on which all has been done that needs no database, so that a writer's turn is short.
pub struct PreparedArrivals {
    pub runs: Vec<EventRun>,
    pub steps: Vec<Step>,
}

/// One or more events in a row that go to the same session.
pub struct EventRun {
    pub session: Option<String>,
    pub events: Vec<PreparedEvent>,
}

impl PreparedArrivals {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.runs.is_empty()
    }
}

impl Arrivals {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.events.is_empty()
    }

    pub fn add(&mut self, step: Step, body: StepBody) {
        // A connection's end differs for each of its sessions, so the writer makes those events.
        if !matches!(step.kind, StepKind::ConnectionEnd(_)) {
            self.add_events(step.session.as_deref(), events_of(&step, body));
        }
        self.add_step(step);
    }

    pub fn add_step(&mut self, step: Step) {
        put(&mut self.steps, &mut self.step_places, step.id.clone(), step);
    }

    pub fn add_events(&mut self, session: Option<&str>, events: Vec<Value>) {
        for fields in events {
            let id = fields["id"].as_str().unwrap_or_default().to_owned();
            put(
                &mut self.events,
                &mut self.event_places,
                id,
                ArrivedEvent { session: session.map(String::from), fields },
            );
        }
    }

    /// What comes from a tape has had its secrets replaced, and needs no `scrubber`.
    pub fn prepare(self, mut scrubber: Option<&mut Scrubber>) -> Result<PreparedArrivals> {
        let mut runs: Vec<EventRun> = Vec::new();
        for ArrivedEvent { session, fields } in self.events {
            let event = PreparedEvent::new(read_event(&fields, scrubber.as_deref_mut())?);
            // Each event that names no session may go to another.
            let is_named = session.as_ref().is_some_and(|name| !name.is_empty());
            match runs.last_mut().filter(|run| is_named && run.session == session) {
                Some(run) => run.events.push(event),
                None => runs.push(EventRun { session, events: vec![event] }),
            }
        }
        let steps = match scrubber {
            Some(scrubber) => self.steps.into_iter().map(|step| without_secrets(step, scrubber)).collect(),
            None => self.steps,
        };
        Ok(PreparedArrivals { runs, steps })
    }

    /// Spans come as they end, so their events are put in order first.
    pub fn in_order_of_time(mut self) -> Arrivals {
        self.events.sort_by(|a, b| a.fields["timestamp"].as_str().cmp(&b.fields["timestamp"].as_str()));
        Arrivals { steps: self.steps, events: self.events, ..Arrivals::default() }
    }
}

pub fn read_event(fields: &Value, scrubber: Option<&mut Scrubber>) -> Result<Event> {
    let text = fields.to_string();
    let text = within_depth(&text);
    Event::of_text(&scrubber.map_or((&*text).into(), |scrubber| scrubber.line(&text)))
}

fn without_secrets(step: Step, scrubber: &mut Scrubber) -> Step {
    let text = serde_json::to_string(&step).expect("its keys are strings");
    let mut scrubbed = match scrubber.line(&text) {
        std::borrow::Cow::Borrowed(_) => return step,
        // If a secret was taken for one of the step's own words, none of its texts is kept.
        scrubbed => serde_json::from_str(&scrubbed).unwrap_or_else(|_| Step {
            id: step.id.clone(),
            start: step.start,
            end: step.end,
            ..Step::default()
        }),
    };
    scrubbed.session = step.session;
    scrubbed
}

fn put<T>(items: &mut Vec<T>, places: &mut HashMap<String, usize>, id: String, item: T) {
    let place = *places.entry(id).or_insert(items.len());
    match items.get_mut(place) {
        Some(earlier) => *earlier = item,
        None => items.push(item),
    }
}
