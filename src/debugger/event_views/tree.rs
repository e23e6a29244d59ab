//! The events, nested by their parent links.

use super::index::step_of_event;
use super::{JsonOut, OpenSession};
use crate::debugger::problem::Result;
use crate::debugger::store::{EventQuery, ListedEvent};
use crate::session::{Nested, Session, StepSource, depth_first};
use std::collections::HashMap;

/// Writes a list of `{"event", "children"}`.
pub fn write_tree(open: OpenSession, out: &mut JsonOut) -> Result<()> {
    let events = open.tx.list_events(open.record)?;
    let parents = parent_places(open, &events)?;
    let nested = depth_first(events.len(), |place| parents[place]);

    out.write("[")?;
    let mut open_nodes = 0;
    let mut depths = nested.iter().map(|nested| nested.depth);
    open.tx.each_head(nested.iter().map(|Nested { place, .. }| events[*place].key), &mut |event| {
        let depth = depths.next().unwrap_or(0);
        out.write(&"]}".repeat(open_nodes - depth))?;
        out.write(if open_nodes > depth { r#",{"event":"# } else { r#"{"event":"# })?;
        out.write(&event.json(&open.record.id))?;
        open_nodes = depth + 1;
        out.write(r#","children":["#)
    })?;
    out.write(&"]}".repeat(open_nodes))?;
    out.write("]")
}

/// For each event, the place of its parent among the events.
fn parent_places(open: OpenSession, events: &[ListedEvent]) -> Result<Vec<Option<usize>>> {
    let places: HashMap<&str, usize> = events.iter().enumerate().map(|(place, event)| (&*event.id, place)).collect();
    let mut parents = Vec::with_capacity(events.len());
    open.tx.each_event(open.record, EventQuery::HEADS, &mut |event| {
        let fields = event.fields();
        let stated = fields.get("parent_id").str();
        let parent = parent_of(open.session, &fields.get("id").str().unwrap_or_default()).or(stated.as_deref());
        parents.push(parent.and_then(|id| places.get(id)).copied());
        Ok(())
    })?;
    Ok(parents)
}

/// An agent's own span goes where the model put it: inside a turn, or under the step that it tells of again.
fn parent_of<'a>(session: &'a Session, id: &str) -> Option<&'a str> {
    let step = session.step(step_of_event(session, id)?);
    match step.source {
        StepSource::Span if step.id == id => step.parent.as_deref(),
        StepSource::Wire if !id.starts_with(&step.id) => Some(&step.id),
        _ => None,
    }
}
