//! Nested spans say the same thing twice: an agent sums its calls' tokens, two instrumentations wrap one call, and an
//! exception fails every span that it passes through. The copies are marked here, whichever span came first.

use crate::debugger::intake::steps::merge;
use crate::debugger::model::{Event, Session, Stored, Time};
use crate::debugger::problem::Result;
use crate::debugger::store::{Repeat, Tx};
use crate::wire::Json;
use serde_json::{Value, json};
use std::collections::HashSet;

/// Ends the walk up a cycle.
const MAX_DEPTH: usize = 64;

struct Marking<'a> {
    tx: &'a Tx<'a>,
    session: &'a mut Session,
    trace: &'a str,
}

/// Looks at what a trace has within the time that its new spans cover, since all that is under them lies there.
pub fn mark_repeats(tx: &Tx, session: &mut Session, trace: &str, during: (Time, Time)) -> Result<()> {
    let events = tx.events_during(session, trace, during)?;
    let (mut marking, mut passed) = (Marking { tx, session, trace }, HashSet::new());
    for event in events.iter().map(Stored::fields) {
        let (id, kind) = (event.get("id").str().unwrap_or_default(), event.get("event_type"));
        let span = id.split('.').next().unwrap_or_default();
        let (is_bill, problem) =
            (is_bill(event.get("usage"), event.get("cost_usd")), event.at(&["summary", "problem"]));
        if kind.is("tool_call") {
            marking.inner_call(span, event.get("parent_id"), event.get("tool_name"))?;
        }
        let mut below = span.to_owned();
        for _ in (0..MAX_DEPTH).filter(|_| is_bill || problem.given().is_some()) {
            // From here up, another span has already done the same.
            let is_new = passed.insert((below.clone(), is_bill, problem.raw()));
            let Some(above) = marking.parent(&below)?.filter(|_| is_new) else { break };
            marking.outer_span(&above, is_bill, problem)?;
            below = above;
        }
    }
    Ok(())
}

fn is_bill(usage: Json, cost: Json) -> bool {
    usage.or(cost).given().is_some()
}

impl Marking<'_> {
    fn parent(&self, id: &str) -> Result<Option<String>> {
        let head = self.tx.find_head(self.session, id)?;
        Ok(head.and_then(|head| head.fields().get("parent_id").str().map(String::from)))
    }

    /// Of two calls of one tool, one directly in the other, the outer has the arguments.
    fn inner_call(&mut self, id: &str, parent: Json, tool: Json) -> Result<()> {
        let outer = self.tx.find_head(self.session, &parent.str().unwrap_or_default())?;
        if outer.is_none_or(|outer| outer.fields().get("tool_name").raw() != tool.raw()) {
            return Ok(());
        }
        ["", ".end"]
            .into_iter()
            .try_for_each(|suffix| self.mark(&format!("{id}{suffix}"), &[], json!({"otel": {"repeats": true}})))
    }

    fn outer_span(&mut self, id: &str, has_bill_below: bool, problem_below: Json) -> Result<()> {
        for suffix in ["", ".end", ".bill"] {
            let id = format!("{id}{suffix}");
            let Some(head) = self.tx.find_head(self.session, &id)? else { continue };
            let event = head.fields();
            if event.get("otel").is_absent() {
                continue;
            }
            if has_bill_below
                && (event.get("event_type").is("llm_request") || event.get("event_type").is("llm_response"))
            {
                self.mark(&id, &["usage", "cost_usd"], json!({"otel": {"repeats": true}}))?;
            }
            if problem_below.given().is_some_and(|below| below.raw() == event.at(&["summary", "problem"]).raw()) {
                self.mark(&id, &["error"], json!({"outcome": "error"}))?;
            }
        }
        Ok(())
    }

    /// Keeps those fields, but in `metadata`, where nothing counts them.
    fn mark(&mut self, id: &str, repeated: &[&str], fields: Value) -> Result<()> {
        let Ok(mut event) = serde_json::from_str::<Value>(&self.tx.event(self.session, id)?.text) else {
            return Ok(());
        };
        for key in repeated {
            if let Some(value) = event.as_object_mut().and_then(|event| event.remove(*key)) {
                event["metadata"][format!("repeated_{key}")] = value;
            }
        }
        merge(&mut event, fields);
        self.tx.put_event(self.session, &Event::of_text(&event.to_string())?, self.trace, Repeat::Replace)
    }
}
