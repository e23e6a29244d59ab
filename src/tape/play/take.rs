//! The tape of a live run, kept in memory so that it can be held against the recorded one.

use crate::tape::format::write_record;
use crate::tape::{Header, Reader, TapeError};
use crate::wire::Record;
use std::io::Cursor;

pub struct Take(Vec<u8>);

impl Take {
    pub fn new(header: &Header) -> Take {
        Take(header.line().into_bytes())
    }

    pub fn write(&mut self, record: Record) {
        write_record(&mut self.0, record);
    }

    pub fn into_reader(self) -> Result<Reader, TapeError> {
        Reader::new(Box::new(Cursor::new(self.0)), 0)
    }
}
