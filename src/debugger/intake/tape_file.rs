//! A tape's file, open only during each read, so that any number of tapes can be followed at once.

use crate::platform;
use crate::tape::{ListedTape, Reader, TapeError};
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

/// Each tape that is being followed has one.
const BUFFER_BYTES: usize = 16 << 10;

pub fn reader_of(tape: &ListedTape) -> Result<Reader, TapeError> {
    let file = GrowingFile { path: tape.path.clone(), position: 0 };
    Reader::new(Box::new(BufReader::with_capacity(BUFFER_BYTES, file)), platform::unix_micros(tape.modified))
}

struct GrowingFile {
    path: PathBuf,
    position: u64,
}

impl Read for GrowingFile {
    /// A tape that has been removed has ended.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
            opened => opened?,
        };
        file.seek(SeekFrom::Start(self.position))?;
        let count = file.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}
