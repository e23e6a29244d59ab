//! Which connection a tape with no header is. The answer is the same whether it lies in the folder or is sent to us.

use super::tape_import::{LAST_BYTES, has_only_grown};
use crate::debugger::events::digest;
use crate::debugger::problem::Result;
use crate::debugger::store::{Connection, Tx};
use crate::tape::{Header, Reader, write_record};
use crate::telemetry::ConnectionId;
use crate::wire::{Micros, Record, to_hex};
use std::io;
use std::path::Path;

/// A tape's records as we would write them, so the same however the file was spaced or saved.
#[derive(Default)]
pub struct TapeRecords {
    pub text: Vec<u8>,
    /// The time of the latest.
    pub end: Micros,
}

impl TapeRecords {
    pub fn read(reader: &mut Reader) -> io::Result<TapeRecords> {
        let mut records = TapeRecords::default();
        let mut write = |record: Record, _: &str| {
            records.end = records.end.max(record.t);
            write_record(&mut records.text, record)
        };
        while reader.next(&mut write)?.is_some() {}
        Ok(records)
    }

    /// Nothing if the connection's tape is gone, or another has taken its place.
    pub fn of_connection(connection: &Connection) -> Option<TapeRecords> {
        let path = Some(Path::new(&connection.tape)).filter(|path| has_only_grown(path, connection))?;
        TapeRecords::read(&mut Reader::open(path).ok()?).ok()
    }

    pub fn with_header(&self, header: &Header) -> Vec<u8> {
        [header.line().as_bytes(), &self.text].concat()
    }
}

pub struct HeaderlessTape<'a> {
    /// The id that every command gives it, which comes from its first lines. Another tape may begin alike.
    pub id_by_start: ConnectionId,
    pub bytes: &'a [u8],
    pub records: &'a TapeRecords,
}

impl HeaderlessTape<'_> {
    /// The id of its first lines, unless another tape has that. Then it is that of all its records.
    pub fn connection_id(&self, tx: &Tx) -> Result<ConnectionId> {
        let id_by_records = ConnectionId::of_bytes(&self.records.text);
        if tx.connection(&to_hex(&id_by_records.0))?.is_some() {
            return Ok(id_by_records);
        }
        let known = tx.connection(&to_hex(&self.id_by_start.0))?;
        let is_taken = known.is_some_and(|known| !known.tape.is_empty() && !self.is_tape_of(&known));
        Ok(if is_taken { id_by_records } else { self.id_by_start })
    }

    /// Either may be the longer, since a tape grows.
    fn is_tape_of(&self, known: &Connection) -> bool {
        if let Some(stored) = TapeRecords::of_connection(known) {
            return stored.text.starts_with(&self.records.text) || self.records.text.starts_with(&stored.text);
        }
        // Only a digest is left, of the file as it lay in the folder or as we saved it.
        let mut header = Header::default();
        (header.identity.id, header.identity.started) = (self.id_by_start, known.started as u64);
        let end = known.bytes_read as usize;
        let has_digest =
            |file: &[u8]| file.get(end.saturating_sub(LAST_BYTES)..end).map(digest) == Some(known.last_bytes);
        has_digest(self.bytes) || has_digest(&self.records.with_header(&header))
    }
}
