//! A copy of a tape that has been scrubbed with all of it at hand, and that says nothing of the machine it was made on.

use super::limits::SizeCheck;
use crate::debugger::problem::{Problem, Result};
use crate::privacy::PLACEHOLDER;
use crate::tape::{Header, Reader, write_record};
use crate::wire::{Entry, Micros, Record, Side, Snapshot};
use std::io::Cursor;

pub struct ScrubbedTape {
    pub text: Vec<u8>,
    pub is_untimed: bool,
    pub wire_lines: u64,
    pub stderr_lines: u64,
    /// With those that were replaced when it was recorded.
    pub replaced_secrets: u64,
}

/// A record apart from its line.
struct KeptRecord {
    t: Micros,
    entry: KeptEntry,
}

enum KeptEntry {
    Line { from: Side, eol: bool },
    Stderr { eol: bool },
    Snapshot(Snapshot),
    Plain(Entry<'static>),
}

impl ScrubbedTape {
    pub fn read(reader: &mut Reader) -> Result<ScrubbedTape> {
        let (mut records, mut lines, mut size) = (Vec::new(), Vec::new(), SizeCheck::new(&reader.header));
        loop {
            let read = reader.next(|record, line| {
                size.add(record, line);
                records.push(KeptRecord::of(record));
                lines.push(line.to_owned());
            });
            if read.map_err(unreadable)?.is_none() {
                break;
            }
            size.check(reader.position)?;
        }
        let header =
            Header { command: Vec::new(), host: None, resource: Vec::new(), parent: None, ..reader.header.clone() };
        let mut tape = ScrubbedTape {
            text: header.line().into(),
            is_untimed: header.identity.is_untimed,
            wire_lines: 0,
            stderr_lines: 0,
            replaced_secrets: 0,
        };
        // By now it knows the secrets that only a later line gave away.
        let scrubber = reader.scrubber();
        scrubber.whole_messages(&mut lines);
        for (kept, line) in records.iter().zip(&lines) {
            scrubber.record(kept.with(line), |record, line| tape.add(record, line));
        }
        Ok(tape)
    }

    fn add(&mut self, record: Record, line: &str) {
        write_record(&mut self.text, record);
        self.wire_lines += u64::from(matches!(record.entry, Entry::Line { .. }));
        self.stderr_lines += u64::from(matches!(record.entry, Entry::Stderr { .. }));
        self.replaced_secrets += line.matches(PLACEHOLDER).count() as u64;
    }

    pub fn each_record(&self, mut visit: impl FnMut(Record, &str)) -> Result<()> {
        let mut reader = Reader::new(Box::new(Cursor::new(self.text.clone())), 0).map_err(unreadable)?;
        while reader.next(&mut visit).map_err(unreadable)?.is_some() {}
        Ok(())
    }
}

impl KeptRecord {
    fn of(record: Record) -> KeptRecord {
        let entry = match record.entry {
            Entry::Line { from, eol, .. } => KeptEntry::Line { from, eol },
            Entry::Stderr { eol, .. } => KeptEntry::Stderr { eol },
            Entry::Snapshot(snapshot) => KeptEntry::Snapshot(snapshot.clone()),
            Entry::Eof(side) => KeptEntry::Plain(Entry::Eof(side)),
            Entry::Signal(signal) => KeptEntry::Plain(Entry::Signal(signal)),
            Entry::Restart => KeptEntry::Plain(Entry::Restart),
            Entry::Exit(status) => KeptEntry::Plain(Entry::Exit(status)),
            Entry::Lost { why, count } => KeptEntry::Plain(Entry::Lost { why, count }),
        };
        KeptRecord { t: record.t, entry }
    }

    fn with<'a>(&'a self, line: &'a str) -> Record<'a> {
        let entry = match self.entry {
            KeptEntry::Line { from, eol } => Entry::Line { from, bytes: line.as_bytes(), eol },
            KeptEntry::Stderr { eol } => Entry::Stderr { bytes: line.as_bytes(), eol },
            KeptEntry::Snapshot(ref snapshot) => Entry::Snapshot(snapshot),
            KeptEntry::Plain(entry) => entry,
        };
        Record { t: self.t, entry }
    }
}

fn unreadable(error: impl ToString) -> Problem {
    Problem::new(422, error.to_string())
}
