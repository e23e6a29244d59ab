//! What comes to the OTLP routes.

use super::arrivals::{Arrivals, PreparedArrivals};
use super::span::{ReceivedSpan, Rejected, ResourceBatch, TraceRequest, Unkept, json, protobuf};
use super::writer::{Origin, SessionWriter};
use super::{foreign, own_spans};
use crate::debugger::allowance::ItemAllowance;
use crate::debugger::events::{Source, checked};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Connection, Store, Tx};
use crate::privacy::Scrubber;
use crate::wire;

pub(super) const DELETED: &str = "the session was deleted";

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Protobuf,
    Json,
}

impl Encoding {
    /// Returns the data points that the sender loses, since none is kept.
    pub fn discard_metrics(self, body: &[u8]) -> Result<Rejected> {
        self.discard(body, Unkept::Metrics)
    }

    /// Returns the log records that the sender loses, since none is kept.
    pub fn discard_logs(self, body: &[u8]) -> Result<Rejected> {
        self.discard(body, Unkept::Logs)
    }

    fn discard(self, body: &[u8], signal: Unkept) -> Result<Rejected> {
        let count = match self {
            Encoding::Protobuf => protobuf::count_unkept(body, signal)?,
            Encoding::Json => json::count_unkept(checked(&wire::decode(body))?, signal)?,
        };
        let mut rejected = Rejected::default();
        rejected.add(count, "the debugger keeps only traces");
        Ok(rejected)
    }
}

/// Returns the spans that were not stored. A request that has only invalid spans is refused as a whole.
pub fn receive_spans(store: &Store, body: &[u8], encoding: Encoding) -> Result<Rejected> {
    let mut allowance = ItemAllowance::default();
    let TraceRequest { mut batches, mut rejected } = match encoding {
        Encoding::Protobuf => protobuf::read_spans(body, &mut allowance)?,
        Encoding::Json => json::read_spans(checked(&wire::decode(body))?, &mut allowance)?,
    };
    batches.retain(|batch| !batch.spans.is_empty());
    if batches.is_empty() && rejected.count() > 0 {
        return Err(Problem::new(400, format!("body: it has no valid span; {}", rejected.message())));
    }
    batches.retain(|batch| !batch.is_from_doctor());
    for batch in &mut batches {
        batch.spans.sort_by_key(|span| (span.start, -span.end));
    }
    let mut scrubber = Scrubber::default();
    // A proxy's request is one part, which is read before the writer's turn. Many parts might not fit in memory.
    let first_own = batches.first().filter(|batch| connection_id(batch).is_some());
    let mut read_ahead = first_own.map(|batch| read_own(batch.parts()[0], &mut scrubber)).transpose()?;
    store.write(|tx| {
        for batch in &batches {
            for spans in batch.parts() {
                match connection_id(batch) {
                    Some(connection) => {
                        let arrivals = read_ahead.take().map_or_else(|| read_own(spans, &mut scrubber), Ok)?;
                        file_own(tx, connection, batch, spans, arrivals, &mut rejected)?
                    }
                    None => foreign::file(tx, batch, spans, &mut scrubber, &mut rejected)?,
                }
            }
        }
        Ok(())
    })?;
    Ok(rejected)
}

/// Only acpscope's own spans have one.
fn connection_id(batch: &ResourceBatch) -> Option<String> {
    batch.label("acp.connection.id").filter(|id| !id.is_empty())
}

fn read_own(spans: &[ReceivedSpan], scrubber: &mut Scrubber) -> Result<PreparedArrivals> {
    let mut arrivals = Arrivals::default();
    spans.iter().for_each(|span| own_spans::read(span, &mut arrivals));
    arrivals.in_order_of_time().prepare(Some(scrubber))
}

fn file_own(
    tx: &Tx,
    id: String,
    batch: &ResourceBatch,
    spans: &[ReceivedSpan],
    arrivals: PreparedArrivals,
    rejected: &mut Rejected,
) -> Result<()> {
    let mut connection = tx.connection(&id)?.unwrap_or(Connection { id, ..Connection::default() });
    if !connection.tape.is_empty() {
        // Its tape has all that the spans have.
        return Ok(());
    }
    let named = spans.iter().filter_map(|span| span.text("gen_ai.agent.name")).find(|name| *name != "subagent");
    // Whoever may send a span may not rename an agent.
    if connection.agent.is_empty() {
        connection.agent = crate::acp::clip(named.unwrap_or_default()).into();
    }
    tx.save_connection(&connection)?;
    let origin =
        Origin::of(&connection, Source::Spans, batch.label("host.name"), batch.label(super::writer::USER_ATTRIBUTE));
    let has_steps = !arrivals.is_empty();
    let mut writer = SessionWriter::new(tx, &origin)?;
    writer.put(arrivals)?;
    if has_steps && !writer.has_stored() {
        rejected.add(spans.len() as u64, DELETED);
    }
    writer.finish()
}
