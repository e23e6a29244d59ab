//! Reads a tape, or another tool's log, one record at a time, with its secrets replaced. It can go on when the file
//! has grown.

use super::format::{Header, Parsed, RecordBuffer, read_record};
use super::logs::{DocumentFormat, LogReader};
use super::text_lines::{BOM, TextLine, TextLines};
use crate::platform;
use crate::privacy::Scrubber;
use crate::telemetry::ConnectionId;
use crate::wire::{self, Entry, Json, Loss, Micros, Record};
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

/// A file is a tape if one of this many first lines says so. With no header, they give the id.
const FIRST_LINES: usize = 4;
const BUFFER_BYTES: usize = 64 << 10;
const MAX_NAMED_DAMAGE: usize = 20;

#[derive(Debug)]
pub enum TapeError {
    Io(io::Error),
    Empty,
    NotATape,
    Newer(i64),
    BadHeader { key: &'static str, form: &'static str },
    BadLog { format: &'static str, problem: String },
}

impl std::fmt::Display for TapeError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            TapeError::Io(error) => error.fmt(f),
            TapeError::Empty => f.write_str("the file is empty, so it is not a tape yet"),
            TapeError::NotATape => f.write_str(
                "not a tape, or a log that acpscope reads: Zed's copied messages, JetBrains' acp-transport.log, \
                 acpx's JSON output or session stream, an acp-devtools export, or JSON-RPC lines. Each must be UTF-8",
            ),
            TapeError::BadLog { format, problem } => write!(f, "this {format} log cannot be read: {problem}"),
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
    lines: TextLines,
    /// Set if the file is not a tape.
    log: Option<LogReader>,
    scrubber: Scrubber,
    last: Micros,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Reader, TapeError> {
        let file = File::open(path)?;
        let modified = platform::unix_micros(file.metadata()?.modified()?);
        Reader::new(Box::new(BufReader::with_capacity(BUFFER_BYTES, file)), modified)
    }

    /// `started` serves a tape that does not say when it began.
    pub fn new(mut input: Box<dyn BufRead + Send>, started: u64) -> Result<Reader, TapeError> {
        let start = input.fill_buf()?;
        let start = start.strip_prefix(BOM).unwrap_or(start).trim_ascii_start();
        // A log's line may begin with its time.
        if start.first().is_some_and(|byte| !matches!(byte, b'{' | b'[' | b'0'..=b'9')) && !start.contains(&b'\n') {
            return Err(TapeError::NotATape);
        }
        let document = document_in_long_line(start);
        let mut reader = Reader {
            header: Header::default(),
            has_header: false,
            damaged: Vec::new(),
            position: 0,
            lines: TextLines::new(input),
            log: None,
            scrubber: Scrubber::default(),
            last: 0,
        };
        reader.header.identity.started = started;
        let identified = if document.is_some() { Err(TapeError::NotATape) } else { reader.identify() };
        match identified {
            Err(TapeError::NotATape) => reader.open_log(document)?,
            identified => identified?,
        }
        reader.position = reader.lines.position;
        Ok(reader)
    }

    /// Whether the start in its header is the true one, and not the file's time.
    pub fn knows_start(&self) -> bool {
        (self.has_header || self.log.is_some()) && !self.header.identity.is_untimed
    }

    fn open_log(&mut self, document: Option<DocumentFormat>) -> Result<(), TapeError> {
        let log = LogReader::open(&mut self.lines, document)?;
        let identity = &mut self.header.identity;
        (identity.id, identity.started) = (log.id, log.started.unwrap_or(identity.started));
        self.header.command = log.command.clone();
        self.header.scrub(&mut self.scrubber);
        self.header.set_log(Some(log.source().clone()));
        self.log = Some(log);
        Ok(())
    }

    fn identify(&mut self) -> Result<(), TapeError> {
        while self.lines.ahead.len() < FIRST_LINES && self.lines.look_ahead()? {}
        let first_lines = self.lines.ahead.iter().map(|line| &line.bytes[..]).collect::<Vec<_>>();
        self.header.identity.id = ConnectionId::of_bytes(&first_lines.concat());
        if first_lines.is_empty() && self.lines.partial.trim_ascii().is_empty() {
            return Err(TapeError::Empty);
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
                    self.damaged.extend(self.lines.ahead.drain(..=nth).take(nth).map(|line| line.number));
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
        if self.log.is_some() {
            return self.next_of_log(then);
        }
        let mut buffer = RecordBuffer::default();
        loop {
            let line = self.lines.next()?;
            self.position = self.lines.position;
            let Some(TextLine { number, bytes: line }) = line else { return Ok(None) };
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

    fn next_of_log<R>(&mut self, then: impl FnOnce(Record, &str) -> R) -> io::Result<Option<R>> {
        let Some(log) = &mut self.log else { return Ok(None) };
        let record = log.next(&mut self.lines)?;
        self.position = self.lines.position;
        if self.header.log.as_ref() != Some(log.source()) {
            self.header.log = Some(log.source().clone());
        }
        let Some(record) = record else { return Ok(None) };
        self.damaged.extend(record.damaged_line().filter(|_| self.damaged.len() < MAX_NAMED_DAMAGE));
        Ok(Some(self.scrubber.record(record.record(), then)))
    }
}

/// A log that is one JSON value may be one line. It is told by its start, so that it is not read past its limit.
fn document_in_long_line(start: &[u8]) -> Option<DocumentFormat> {
    let start = &start[..start.len().min(BUFFER_BYTES)];
    if start.contains(&b'\n') { None } else { DocumentFormat::of(&wire::decode(start)) }
}
