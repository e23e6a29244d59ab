//! The tape of a live run, kept in memory so that it can be held against the recorded one.

use crate::tape::limit::SizeLimit;
use crate::tape::{DEFAULT_MAX_SIZE, Header, Reader, TapeError};
use crate::wire::Record;
use std::io::Cursor;

pub struct MemoryTape {
    bytes: Vec<u8>,
    limit: SizeLimit,
}

impl MemoryTape {
    pub fn new(header: &Header) -> MemoryTape {
        let bytes = header.line().into_bytes();
        MemoryTape { limit: SizeLimit::new(DEFAULT_MAX_SIZE, bytes.len()), bytes }
    }

    pub fn write(&mut self, record: Record) {
        // A loss is on the tape itself, as a record.
        let _ = self.limit.write(&mut self.bytes, record);
    }

    pub fn into_reader(self) -> Result<Reader, TapeError> {
        Reader::new(Box::new(Cursor::new(self.bytes)), 0)
    }
}
