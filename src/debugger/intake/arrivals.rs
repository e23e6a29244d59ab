//! What a connection or a trace has sent, on its way to the store.

use crate::debugger::events::{StepBody, events_of};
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

    /// Spans come as they end, so their events are put in order first.
    pub fn in_order_of_time(mut self) -> Arrivals {
        self.events.sort_by(|a, b| a.fields["timestamp"].as_str().cmp(&b.fields["timestamp"].as_str()));
        Arrivals { steps: self.steps, events: self.events, ..Arrivals::default() }
    }
}

fn put<T>(items: &mut Vec<T>, places: &mut HashMap<String, usize>, id: String, item: T) {
    let place = *places.entry(id).or_insert(items.len());
    match items.get_mut(place) {
        Some(earlier) => *earlier = item,
        None => items.push(item),
    }
}
