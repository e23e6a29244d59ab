//! `POST /v1/traces`

use super::filing::{Filing, Origin};
use super::span::{Batch, from_json, from_protobuf};
use super::{foreign, own_spans};
use crate::debugger::model::{Source, checked};
use crate::debugger::problem::Result;
use crate::debugger::store::{Connection, Store, Tx};
use crate::privacy::Scrubber;
use crate::wire;

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Protobuf,
    Json,
}

pub fn receive_spans(store: &Store, body: &[u8], encoding: Encoding) -> Result<()> {
    let mut batches =
        if encoding == Encoding::Json { from_json(checked(&wire::decode(body))?)? } else { from_protobuf(body)? };
    batches.iter_mut().for_each(|batch| batch.spans.sort_by_key(|span| (span.start, -span.end)));
    let mut scrubber = Scrubber::default();
    store.write(|tx| {
        batches.iter().try_for_each(|batch| match batch.label("acp.connection.id").filter(|id| !id.is_empty()) {
            Some(connection) => file_own(tx, connection, batch, &mut scrubber),
            None => foreign::file(tx, batch, &mut scrubber),
        })
    })
}

fn file_own(tx: &Tx, id: String, batch: &Batch, scrubber: &mut Scrubber) -> Result<()> {
    let mut connection = tx.connection(&id)?.unwrap_or(Connection { id, ..Connection::default() });
    if !connection.tape.is_empty() {
        // Its tape has all that the spans have.
        return Ok(());
    }
    let named = batch.spans.iter().filter_map(|span| span.text("gen_ai.agent.name")).find(|name| *name != "subagent");
    connection.agent = named.map_or(connection.agent, |name| crate::acp::clip(name).into());
    tx.save_connection(&connection)?;
    let origin = Origin::of(&connection, Source::Spans, batch.label("host.name"));
    let events = batch.spans.iter().flat_map(|span| {
        own_spans::events(span).into_iter().map(|event| (span.text("session.id").map(String::from), event))
    });
    let mut filing = Filing::new(tx, &origin)?;
    filing.put_all(events.collect(), scrubber)?;
    filing.finish()
}
