//! Other programs' spans: those of frameworks, and an ACP agent's own.

mod dialects;
mod events;
mod lookup;
mod messages;

use super::arrivals::Arrivals;
use super::otlp::DELETED;
use super::span::{ReceivedSpan, Rejected, ResourceBatch};
use super::writer::{Origin, SessionWriter};
use crate::acp::clip;
use crate::debugger::events::Source;
use crate::debugger::problem::Result;
use crate::debugger::store::Tx;
use crate::privacy::Scrubber;
use dialects::{FRAMEWORKS, Field, SpanRole};
use std::collections::{BTreeMap, HashMap};

pub fn file(
    tx: &Tx,
    batch: &ResourceBatch,
    spans: &[ReceivedSpan],
    scrubber: &mut Scrubber,
    rejected: &mut Rejected,
) -> Result<()> {
    let mut traces: BTreeMap<&str, Vec<&ReceivedSpan>> = BTreeMap::new();
    spans.iter().for_each(|span| traces.entry(&span.trace_id).or_default().push(span));
    traces.into_values().try_for_each(|spans| file_trace(tx, batch, &spans, scrubber, rejected))
}

/// The spans are in order of their starts, so a parent comes before its children.
fn file_trace(
    tx: &Tx,
    batch: &ResourceBatch,
    spans: &[&ReceivedSpan],
    scrubber: &mut Scrubber,
    rejected: &mut Rejected,
) -> Result<()> {
    let mut filed = 0;
    let (mut sessions, mut arrivals, mut agent) = (HashMap::<&str, Option<String>>::new(), Arrivals::default(), None);
    for span in spans {
        let (role, inherited) = (span.role(), || sessions.get(span.parent.as_deref()?)?.clone());
        let named = span.label(Field::Session).map(|name| clip(&name).to_owned());
        let session = named.or_else(inherited).or_else(|| batch.label("session.id"));
        if role == SpanRole::Agent {
            agent.get_or_insert_with(|| span.label(Field::AgentName).unwrap_or(span.name.clone()));
        }
        if role == SpanRole::Plumbing {
            rejected.add(1, "the debugger does not keep the spans of a framework's inner workings");
        } else {
            filed += 1;
            arrivals.add_events(session.as_deref(), events::events(span, role));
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
        user: batch.label(super::writer::USER_ATTRIBUTE).unwrap_or_default(),
    };
    let during = spans[0].start..=spans.iter().map(|span| span.end).max().unwrap_or_default();
    let mut writer = SessionWriter::new(tx, &origin)?;
    writer.put(arrivals.in_order_of_time().prepare(Some(scrubber))?)?;
    if !writer.has_stored() {
        rejected.add(filed, DELETED);
    }
    writer.for_duplicates(|stored| stored.mark_spans(&during))?;
    writer.finish()
}
