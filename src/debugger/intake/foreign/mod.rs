//! Other programs' spans: those of frameworks, and an ACP agent's own.

mod dialects;
mod events;
mod lookup;
mod messages;
mod repeats;

use super::filing::{Filing, Origin};
use super::otlp::DELETED;
use super::span::{Batch, Rejected, Span};
use crate::acp::clip;
use crate::debugger::model::Source;
use crate::debugger::problem::Result;
use crate::debugger::store::Tx;
use crate::privacy::Scrubber;
use dialects::{FRAMEWORKS, Field, Role};
use std::collections::{BTreeMap, HashMap};

pub fn file(tx: &Tx, batch: &Batch, spans: &[Span], scrubber: &mut Scrubber, rejected: &mut Rejected) -> Result<()> {
    let mut traces: BTreeMap<&str, Vec<&Span>> = BTreeMap::new();
    spans.iter().for_each(|span| traces.entry(&span.trace_id).or_default().push(span));
    traces.into_values().try_for_each(|spans| file_trace(tx, batch, &spans, scrubber, rejected))
}

/// The spans are in order of their starts, so a parent comes before its children.
fn file_trace(tx: &Tx, batch: &Batch, spans: &[&Span], scrubber: &mut Scrubber, rejected: &mut Rejected) -> Result<()> {
    let mut filed = 0;
    let (mut sessions, mut events, mut agent) = (HashMap::<&str, Option<String>>::new(), Vec::new(), None);
    for span in spans {
        let (role, inherited) = (span.role(), || sessions.get(span.parent.as_deref()?)?.clone());
        let named = span.label(Field::Session).map(|name| clip(&name).to_owned());
        let session = named.or_else(inherited).or_else(|| batch.label("session.id"));
        if role == Role::Agent {
            agent.get_or_insert_with(|| span.label(Field::AgentName).unwrap_or(span.name.clone()));
        }
        if role == Role::Plumbing {
            rejected.add(1, "the debugger does not keep the spans of a framework's inner workings");
        } else {
            filed += 1;
            events.extend(events::events(span, role).into_iter().map(|event| (session.clone(), event)));
        }
        sessions.insert(&span.id, session);
    }
    let framework = FRAMEWORKS.into_iter().find(|(part, _)| spans[0].scope.contains(part));
    let origin = Origin {
        id: spans[0].trace_id.clone(),
        source: Source::Spans,
        framework: framework.map_or("otel", |(_, name)| name),
        agent: clip(&agent.unwrap_or_default()).into(),
        service: batch.label("service.name").unwrap_or_default(),
        host: batch.label("host.name").unwrap_or_default(),
    };
    let during = (spans[0].start, spans.iter().map(|span| span.end).max().unwrap_or_default());
    let mut filing = Filing::new(tx, &origin)?;
    filing.put_all(events, scrubber)?;
    if filing.touched().next().is_none() {
        rejected.add(filed, DELETED);
    }
    filing.touched().try_for_each(|session| repeats::mark_repeats(tx, session, &origin.id, during))?;
    filing.finish()
}
