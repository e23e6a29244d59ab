//! The events, nested by their parent links.

use super::index::step_of_event;
use super::{JsonOut, OpenSession};
use crate::debugger::problem::Result;
use crate::debugger::store::EventQuery;
use crate::session::{Nested, StepSource, depth_first};
use std::collections::HashMap;

/// Writes a list of `{"event", "children"}`.
pub fn write_tree(open: OpenSession, out: &mut JsonOut) -> Result<()> {
    let (mut places, mut parent_ids) = (HashMap::new(), Vec::new());
    open.tx.each_event(open.record, EventQuery::HEADS, &mut |event| {
        let fields = event.fields();
        let id = fields.get("id").str().unwrap_or_default().into_owned();
        parent_ids.push(parent_of(open, &id).or(fields.get("parent_id").str().map(String::from)));
        places.insert(id, parent_ids.len() - 1);
        Ok(())
    })?;
    let nested = depth_first(parent_ids.len(), |place| places.get(parent_ids[place].as_ref()?).copied());
    drop((places, parent_ids));
    let keys = Vec::from_iter(open.tx.list_events(open.record)?.into_iter().map(|event| event.key));

    out.write("[")?;
    let mut open_nodes = 0;
    let mut depths = nested.iter().map(|nested| nested.depth);
    open.tx.each_head(nested.iter().map(|Nested { place, .. }| keys[*place]), &mut |event| {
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

/// An agent's own span goes where the model put it: inside a turn, or under the step that it tells of again.
fn parent_of(open: OpenSession, id: &str) -> Option<String> {
    let step = open.session.step(step_of_event(open.session, id)?);
    match step.source {
        StepSource::Span if step.id == id => step.parent.clone(),
        StepSource::Wire if !id.starts_with(&step.id) => Some(step.id.clone()),
        _ => None,
    }
}
