//! Reads a tape one record at a time, with its secrets replaced. It can go on when the file has grown.

use super::format::{Header, Parsed, RecordBuffer, read_record};
use crate::platform;
use crate::privacy::Scrubber;
use crate::telemetry::ConnectionId;
use crate::wire::{self, Entry, Json, Loss, MAX_LINE, Micros, Record};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

/// The longest wire line, with every byte escaped.
const MAX_TAPE_LINE: usize = 6 * MAX_LINE + 1024;
/// A file is a tape if one of this many first lines says so. With no header, they give the id.
const FIRST_LINES: usize = 4;
const MAX_NAMED_DAMAGE: usize = 20;

#[derive(Debug)]
pub enum TapeError {
    Io(io::Error),
    Empty,
    NotATape,
    Newer(i64),
    BadHeader { key: &'static str, form: &'static str },
}

impl std::fmt::Display for TapeError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            TapeError::Io(error) => error.fmt(f),
            TapeError::Empty => f.write_str("the file is empty, so it is not a tape yet"),
            TapeError::NotATape => {
                f.write_str(r#"not a tape: a tape is UTF-8 JSON Lines such as {"t":0.5,"from":"client","line":"..."}"#)
            }
            TapeError::BadHeader { key, form } => write!(f, "the header's `{key}` must be {form}, or left out"),
            TapeError::Newer(version) => {
                write!(
                    f,
                    "a version {version} tape, and this acpscope reads up to version {}: upgrade it",
                    Header::VERSION
                )
            }
        }
    }
}

impl From<io::Error> for TapeError {
    fn from(error: io::Error) -> Self {
        TapeError::Io(error)
    }
}

pub struct Reader {
    pub header: Header,
    pub has_header: bool,
    /// The numbers of the first few lines that could not be read.
    pub damaged: Vec<u64>,
    /// Bytes taken from the file so far.
    pub position: u64,
    input: Box<dyn BufRead + Send>,
    /// Lines that were read to find out what the file is.
    ahead: VecDeque<(u64, Vec<u8>)>,
    partial: Vec<u8>,
    line_number: u64,
    scrubber: Scrubber,
    last: Micros,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Reader, TapeError> {
        let file = File::open(path)?;
        let modified = platform::unix_micros(file.metadata()?.modified()?);
        Reader::new(Box::new(BufReader::with_capacity(64 << 10, file)), modified)
    }

    /// `started` serves a tape that does not say when it began.
    pub fn new(mut input: Box<dyn BufRead + Send>, started: u64) -> Result<Reader, TapeError> {
        let start = input.fill_buf()?;
        let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
        if start.first().is_some_and(|&byte| byte != b'{') && !start.contains(&b'\n') {
            return Err(TapeError::NotATape);
        }
        let mut reader = Reader {
            header: Header::default(),
            has_header: false,
            damaged: Vec::new(),
            position: 0,
            input,
            ahead: VecDeque::new(),
            partial: Vec::new(),
            line_number: 0,
            scrubber: Scrubber::default(),
            last: 0,
        };
        while reader.ahead.len() < FIRST_LINES
            && let Some(line) = reader.read_line()?
        {
            reader.ahead.push_back(line);
        }
        reader.identify(started)?;
        Ok(reader)
    }

    fn identify(&mut self, started: u64) -> Result<(), TapeError> {
        let first_lines = self.ahead.iter().map(|(_, line)| &line[..]).collect::<Vec<_>>();
        self.header.identity.id = ConnectionId::of_bytes(&first_lines.concat());
        self.header.identity.started = started;
        if first_lines.is_empty() {
            return Err(if self.partial.trim_ascii().is_empty() { TapeError::Empty } else { TapeError::NotATape });
        }
        for (nth, line) in first_lines.iter().enumerate() {
            let text = wire::decode(line);
            let fields = Json::parse(&text).unwrap_or_default().object();
            match fields.get("tape").int() {
                Some(version) if version > Header::VERSION => return Err(TapeError::Newer(version)),
                Some(_) => {
                    if let Some((key, form)) = self.header.read(&fields) {
                        return Err(TapeError::BadHeader { key, form });
                    }
                    self.header.scrub(&mut self.scrubber);
                    self.has_header = true;
                    // What stands above the header was never a record, so it must not shift their numbers.
                    self.damaged.extend(self.ahead.drain(..=nth).take(nth).map(|(number, _)| number));
                    return Ok(());
                }
                None if matches!(read_record(line, &mut RecordBuffer::default()), Parsed::Record(_)) => return Ok(()),
                None => {}
            }
        }
        Err(TapeError::NotATape)
    }

    /// Gives `then` the next record, and its line as text. `None` is the end of what has been written so far.
    pub fn next<R>(&mut self, then: impl FnOnce(Record, &str) -> R) -> io::Result<Option<R>> {
        let mut buffer = RecordBuffer::default();
        loop {
            let Some((number, line)) =
                self.ahead.pop_front().map_or_else(|| self.read_line(), |line| Ok(Some(line)))?
            else {
                return Ok(None);
            };
            let record = match read_record(&line, &mut buffer) {
                Parsed::Record(record) => record,
                Parsed::Unknown => continue,
                Parsed::Damaged => {
                    self.damaged.extend((self.damaged.len() < MAX_NAMED_DAMAGE).then_some(number));
                    Record { t: self.last, entry: Entry::Lost { why: Loss::TapeDamaged, count: 1 } }
                }
            };
            drop(line);
            self.last = self.last.max(record.t);
            return Ok(Some(self.scrubber.record(Record { t: self.last, ..record }, then)));
        }
    }

    /// It knows the secrets of all that has been read.
    pub fn scrubber(&mut self) -> &mut Scrubber {
        &mut self.scrubber
    }

    /// The next line that is not blank, with its number. A last line with no LF counts only if it is whole.
    fn read_line(&mut self) -> io::Result<Option<(u64, Vec<u8>)>> {
        loop {
            let room = (MAX_TAPE_LINE - self.partial.len()) as u64;
            self.position += self.input.by_ref().take(room).read_until(b'\n', &mut self.partial)? as u64;
            let number = self.line_number + 1;
            if self.partial.ends_with(b"\n") {
                self.line_number += 1;
            } else if self.partial.len() == MAX_TAPE_LINE {
                self.position += self.input.skip_until(b'\n')? as u64;
                self.line_number += 1;
            } else if !(self.partial.trim_ascii_end().ends_with(b"}")
                && Json::parse(clean(&wire::decode(&self.partial))).is_some())
            {
                return Ok(None);
            }
            let mut line = std::mem::take(&mut self.partial);
            line.truncate(line.trim_ascii_end().len());
            if line.starts_with("\u{feff}".as_bytes()) {
                line.drain(..3);
            }
            if !line.is_empty() {
                return Ok(Some((number, line)));
            }
        }
    }
}

fn clean(line: &str) -> &str {
    line.trim_start_matches('\u{feff}')
}
