//! Keeps a tape within its size limit. Stderr has a share of its own, so that a flood there costs no conversation.

use super::format::RecordWriter;
use crate::wire::{Entry, Loss, Record};

pub const DEFAULT_MAX_SIZE: u64 = 1 << 30;
/// Stderr may take one part in this many.
const STDERR_PARTS: u64 = 10;
/// Room that lines leave for the records that say what was lost and how the connection ended.
const ENDING_SIZE: u64 = 1024;

pub struct SizeLimit {
    tape: SpaceLeft,
    stderr: SpaceLeft,
    writer: RecordWriter,
}

struct SpaceLeft {
    bytes_left: u64,
    /// A line did not fit. No later one is taken, however short, so the gap has one beginning and one `lost` record.
    exhausted: bool,
}

impl SpaceLeft {
    fn of(bytes: u64) -> SpaceLeft {
        SpaceLeft { bytes_left: bytes, exhausted: false }
    }

    fn take(&mut self, bytes: u64) -> bool {
        self.exhausted |= bytes > self.bytes_left;
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        !self.exhausted
    }
}

impl SizeLimit {
    pub fn new(max_size: u64, header_size: usize) -> SizeLimit {
        let for_lines = max_size.saturating_sub(header_size as u64 + ENDING_SIZE);
        SizeLimit {
            tape: SpaceLeft::of(for_lines),
            stderr: SpaceLeft::of(max_size / STDERR_PARTS),
            writer: RecordWriter::default(),
        }
    }

    /// Why this entry would be left out with no trace, if it would.
    pub fn excludes(&self, entry: &Entry) -> Option<Loss> {
        match entry {
            Entry::Eof(_) | Entry::Signal(_) | Entry::Exit(_) => None,
            Entry::Stderr { .. } if self.stderr.exhausted => Some(Loss::StderrFlood),
            _ => self.tape.exhausted.then_some(Loss::TapeFull),
        }
    }

    /// Appends the record to `out` if it fits, and else returns why not. The first that does not fit becomes a `lost`
    /// record at once: waiting for the full count would leave none on the tape of a proxy that is killed.
    pub fn write(&mut self, out: &mut Vec<u8>, record: Record) -> Result<(), Loss> {
        if let Some(why) = self.excludes(&record.entry) {
            return Err(why);
        }
        let start = out.len();
        self.writer.write(out, record);
        let size = (out.len() - start) as u64;
        let why = match record.entry {
            Entry::Eof(_) | Entry::Signal(_) | Entry::Exit(_) => return Ok(()),
            Entry::Stderr { .. } if !self.stderr.take(size) => Loss::StderrFlood,
            _ if !self.tape.take(size) => Loss::TapeFull,
            _ => return Ok(()),
        };
        out.truncate(start);
        self.writer.write(out, Record { t: record.t, entry: Entry::Lost { why, count: record.entry.weight() } });
        Err(why)
    }
}
