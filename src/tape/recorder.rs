//! Appends records to a new tape. All that touches the disk, even creating the file, happens on the spool's thread.

use super::format::{Header, write_record};
use super::limit::SizeLimit;
use crate::spool::Spool;
use crate::wire::{Entry, Loss, Micros, Record, to_hex};
use crate::{log, platform};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

const BACKLOG: usize = 8 << 20;

pub struct Recorder {
    pub path: PathBuf,
    spool: Spool,
    limit: SizeLimit,
    pending: Vec<u8>,
    pending_weight: u64,
    /// Records that the spool refused, which the next that it takes will own up to.
    missing: u64,
    last: Micros,
}

impl Recorder {
    pub fn start(folder: &Path, header: &Header, max_size: u64) -> Recorder {
        let started = humantime::format_rfc3339_seconds(header.started()).to_string().replace(':', "-");
        let path = folder.join(format!("{started}-{}.jsonl", to_hex(&header.identity.id.0[..6])));
        log::verbose(1, format_args!("recording to {}", path.display()));
        let spool = Spool::start("tape", BACKLOG, Box::new(TapeFile { path: path.clone(), file: None }));
        let first_line = header.line().into_bytes();
        let limit = SizeLimit::new(max_size, first_line.len());
        spool.push(first_line);
        Recorder { path, spool, limit, pending: Vec::new(), pending_weight: 0, missing: 0, last: 0 }
    }

    /// Whether this is a line of stderr that comes after stderr has used up its share of the tape.
    pub fn is_stderr_flood(&self, entry: &Entry) -> bool {
        self.limit.excludes(entry) == Some(Loss::StderrFlood)
    }

    pub fn write(&mut self, record: Record) {
        if let Some(why) = self.limit.excludes(&record.entry) {
            return log::count_lost(why, record.entry.weight());
        }
        self.own_up();
        if let Err(why) = self.limit.write(&mut self.pending, record) {
            log::lost(why, record.entry.weight());
        }
        self.pending_weight += record.entry.weight();
        self.last = record.t;
    }

    /// Hands what was written to the disk's thread.
    pub fn flush(&mut self) {
        if self.pending.is_empty() {
            return;
        }
        let weight = std::mem::take(&mut self.pending_weight);
        self.pending.shrink_to_fit();
        if self.spool.push(std::mem::take(&mut self.pending)) {
            self.missing = 0;
        } else {
            self.missing += weight;
            log::lost(Loss::TapeUnwritable, weight);
        }
    }

    /// Returns whether all that the spool took has been written.
    pub fn finish(&mut self, deadline: Instant) -> bool {
        self.own_up();
        self.flush();
        let unwritten = self.spool.drain(deadline);
        log::lost(Loss::TapeUnwritable, unwritten as u64);
        unwritten == 0
    }

    fn own_up(&mut self) {
        if self.missing > 0 && self.pending.is_empty() {
            let entry = Entry::Lost { why: Loss::TapeUnwritable, count: self.missing };
            write_record(&mut self.pending, Record { t: self.last, entry });
        }
    }
}

struct TapeFile {
    path: PathBuf,
    file: Option<File>,
}

impl TapeFile {
    fn append(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = match &mut self.file {
            Some(file) => file,
            unopened => {
                self.path.parent().map(platform::create_private_folder).transpose()?;
                let file = platform::private_file().append(true).create_new(true).open(&self.path)?;
                platform::mark_in_use(&file);
                unopened.insert(file)
            }
        };
        file.write(bytes)
    }
}

impl Write for TapeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes)
            .inspect_err(|error| log::once("tape", &format!("cannot write {}: {error}", self.path.display())))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
