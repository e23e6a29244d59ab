//! What comes to the OTLP routes.

use super::arrivals::Arrivals;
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
    store.write(|tx| {
        for batch in &batches {
            for spans in batch.parts() {
                match batch.label("acp.connection.id").filter(|id| !id.is_empty()) {
                    Some(connection) => file_own(tx, connection, batch, spans, &mut scrubber, &mut rejected)?,
                    None => foreign::file(tx, batch, spans, &mut scrubber, &mut rejected)?,
                }
            }
        }
        Ok(())
    })?;
    Ok(rejected)
}

fn file_own(
    tx: &Tx,
    id: String,
    batch: &ResourceBatch,
    spans: &[ReceivedSpan],
    scrubber: &mut Scrubber,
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
    let origin = Origin::of(&connection, Source::Spans, batch.label("host.name"));
    let mut arrivals = Arrivals::default();
    spans.iter().for_each(|span| own_spans::read(span, &mut arrivals));
    let has_steps = !arrivals.is_empty();
    let mut writer = SessionWriter::new(tx, &origin)?;
    writer.put(&arrivals.in_order_of_time(), Some(scrubber))?;
    if has_steps && !writer.has_stored() {
        rejected.add(spans.len() as u64, DELETED);
    }
    writer.finish()
}
