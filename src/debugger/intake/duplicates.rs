//! Marks the stored events that `mark_duplicates` finds to repeat others, so that a session's counters leave them out.
//! It gives the same marks whichever span came first.

use crate::debugger::events::{Event, EventMembers, SessionRecord, StoredEvent, Time, merge, parse_time};
use crate::debugger::problem::Result;
use crate::debugger::store::{EventOrigin, Repeat, Tx};
use crate::session::{Joiner, Step, StepKind, StepSource, mark_duplicates};
use serde_json::{Value, json};
use std::collections::HashSet;
use std::ops::RangeInclusive;

/// Two instrumentations' spans of one call begin and end within this of each other.
const TWIN_MARGIN: Time = 1_000_000;
const SUFFIXES_OF_A_SPAN: [&str; 3] = ["", ".end", ".bill"];

pub struct StoredDuplicates<'a> {
    pub tx: &'a Tx<'a>,
    pub session: &'a mut SessionRecord,
    pub origin: EventOrigin<'a>,
}

impl StoredDuplicates<'_> {
    /// All that lies under new spans lies within their time. What is above them is found by its id.
    pub fn mark_spans(&mut self, during: &RangeInclusive<Time>) -> Result<()> {
        let during = during.start().saturating_sub(TWIN_MARGIN)..=during.end().saturating_add(TWIN_MARGIN);
        let mut parts = parts_of(&self.tx.events_during(self.session, self.origin.id, &during, false)?);
        let mut known: HashSet<String> = parts.iter().map(|part| part.id.clone()).collect();
        let mut parents_seen = HashSet::new();
        let mut next = 0;
        while next < parts.len() {
            if let Some(parent) = parts[next].parent.clone().filter(|parent| parents_seen.insert(parent.clone())) {
                for id in SUFFIXES_OF_A_SPAN.map(|suffix| format!("{parent}{suffix}")) {
                    if known.insert(id.clone()) {
                        parts.extend(parts_of(self.tx.find_head(self.session, &id)?.as_slice()));
                    }
                }
            }
            next += 1;
        }
        parts.sort_by_key(|part| part.id.len());
        self.mark(parts)
    }

    /// `during` covers calls on the wire that have just failed.
    pub fn mark_client_requests(&mut self, during: &RangeInclusive<Time>) -> Result<()> {
        self.mark(parts_of(&self.tx.events_during(self.session, self.origin.id, during, true)?))
    }

    fn mark(&mut self, parts: Vec<Step>) -> Result<()> {
        let mut joiner = Joiner::default();
        parts.into_iter().for_each(|part| joiner.push(part));
        let mut steps = joiner.into_steps();
        let before = Vec::from_iter(steps.iter().map(|step| step.duplicate));
        mark_duplicates(&mut steps);
        for (step, before) in steps.iter().zip(before) {
            let has_spend = step.spend.as_ref().is_some_and(|spend| spend.usage.is_some() || spend.cost.is_some());
            let is_new_repeat =
                step.duplicate.call && !before.call || step.duplicate.spend && !before.spend && has_spend;
            if is_new_repeat || step.duplicate.failure && !before.failure {
                for id in std::iter::once(&step.id).chain(&step.aliases) {
                    self.rewrite(id, step)?;
                }
            }
        }
        Ok(())
    }

    fn rewrite(&mut self, id: &str, step: &Step) -> Result<()> {
        let Ok(mut event) = serde_json::from_str::<Value>(&self.tx.event(self.session, id)?.text) else {
            return Ok(());
        };
        if step.source == StepSource::Wire {
            merge(&mut event, json!({"acp": {"duplicate": true}}));
        } else {
            let is_of_model = event["event_type"] == "llm_request" || event["event_type"] == "llm_response";
            let is_repeated_tool = matches!(step.kind, StepKind::ToolCall(_)) && step.duplicate.call && !is_of_model;
            if is_repeated_tool || is_of_model && step.duplicate.spend {
                set_aside(&mut event, &["usage", "cost_usd"]);
                event["otel"]["repeats"] = json!(true);
            }
            if step.duplicate.failure && set_aside(&mut event, &["error"]) {
                event["outcome"] = json!("error");
            }
        }
        self.tx.put_event(self.session, &Event::of_text(&event.to_string())?, self.origin, Repeat::Replace).map(drop)
    }
}

fn parts_of(events: &[StoredEvent]) -> Vec<Step> {
    let part = |event: &StoredEvent| {
        let time = parse_time(&event.fields().get("timestamp").str()?)?;
        EventMembers::parse(&event.text).to_step(time, event.sequence)
    };
    events.iter().filter_map(part).collect()
}

/// Keeps those fields, but in `metadata`, where nothing counts them. Returns whether the event had any.
fn set_aside(event: &mut Value, keys: &[&str]) -> bool {
    let mut had_any = false;
    for key in keys {
        if let Some(value) = event.as_object_mut().and_then(|event| event.remove(*key)) {
            event["metadata"][format!("repeated_{key}")] = value;
            had_any = true;
        }
    }
    had_any
}
