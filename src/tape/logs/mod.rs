//! Other tools' logs of ACP traffic, read as the records of a tape. `docs/other-logs.md` has the formats.
//!
//! Each format's reader gives `TimedItem`s, and `LogTraffic` works out what those leave unsaid.

mod agent_marks;
mod bare_lines;
mod devtools;
mod jetbrains;
mod methods;
mod missing_requests;
mod open_requests;
mod source;
mod traffic;
mod zed;

pub use source::{LogClock, LogSource};

use super::TapeError;
use super::text_lines::TextLines;
use crate::telemetry::ConnectionId;
use crate::wire::{self, Entry, Json, Loss, Micros, Record, Side};
use jetbrains::JetBrainsLog;
use std::collections::VecDeque;
use std::io;
use traffic::LogTraffic;

/// A log that is one JSON value is held in memory whole.
pub const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
/// A log's format and its id are told from no more of its start than this.
const MAX_LINES_AHEAD: usize = 1000;
const MAX_BYTES_AHEAD: u64 = 1 << 20;
/// Two runs often begin alike, so the id takes in the first prompt and so many records after it.
const RECORDS_AFTER_PROMPT: usize = 3;

/// One thing that a log says.
struct TimedItem {
    /// Microseconds since the Unix epoch, or 0 in a log with no times.
    time: Micros,
    kind: ItemKind,
}

enum ItemKind {
    Line(LoggedLine),
    Stderr(String),
    /// The client stopped waiting for the agent, with this JSON-RPC error.
    GaveUp(String),
    Restart,
    /// With the number of its line, in a format that has lines.
    Damaged(Option<u64>),
}

/// What crossed the wire.
struct LoggedLine {
    text: String,
    /// Nothing where the log does not say.
    from: Option<Side>,
    /// The method of the request that it answers, where the log says.
    answers: Option<String>,
}

/// A record that owns its line.
pub struct LogRecord {
    time: Micros,
    entry: LogEntry,
}

enum LogEntry {
    Line(Side, String),
    Stderr(String),
    Restart,
    Damaged(Option<u64>),
}

enum Format {
    BareLines,
    JetBrains(JetBrainsLog),
    /// The items that are left of a log that was read whole.
    Document(VecDeque<TimedItem>),
}

/// A log that is one JSON value.
#[derive(Clone, Copy)]
pub enum DocumentFormat {
    Zed,
    Devtools,
}

impl DocumentFormat {
    /// Text before the JSON does not hide the format, so that the error can point to that text.
    pub fn of(start: &str) -> Option<DocumentFormat> {
        if zed::recognizes(start) {
            Some(DocumentFormat::Zed)
        } else {
            devtools::recognizes(start).then_some(DocumentFormat::Devtools)
        }
    }
}

pub struct LogReader {
    /// The agent's command, if the log has it.
    pub command: Vec<String>,
    /// The time of its first record.
    pub started: Option<Micros>,
    pub id: ConnectionId,
    format: Format,
    traffic: LogTraffic,
    records_given: u64,
}

impl LogReader {
    /// The format is told by the content alone, unless it is already known to be `document`.
    pub fn open(lines: &mut TextLines, document: Option<DocumentFormat>) -> Result<LogReader, TapeError> {
        let mut log = match document {
            Some(format) => LogReader::of_document(lines, format)?,
            None => LogReader::recognize(lines)?,
        };
        log.read_start(lines)?;
        Ok(log)
    }

    pub fn source(&self) -> &LogSource {
        &self.traffic.source
    }

    /// `None` is the end of what has been written so far.
    pub fn next(&mut self, lines: &mut TextLines) -> io::Result<Option<LogRecord>> {
        while self.traffic.ready.is_empty() && self.read_more(lines)? {}
        let Some(record) = self.traffic.ready.pop_front() else { return Ok(None) };
        self.records_given += 1;
        // With no times, a microsecond for each record keeps them in order. `Step::is_untimed` says that it is no time.
        let time = self.started.map_or(self.records_given, |started| record.time.saturating_sub(started));
        Ok(Some(LogRecord { time, ..record }))
    }

    fn new(name: &str, clock: LogClock, format: Format) -> LogReader {
        let source = LogSource { format: name.into(), clock, ..LogSource::default() };
        let traffic = LogTraffic::new(source, matches!(format, Format::JetBrains(_)));
        LogReader { command: Vec::new(), started: None, id: ConnectionId::default(), format, traffic, records_given: 0 }
    }

    fn recognize(lines: &mut TextLines) -> Result<LogReader, TapeError> {
        while lines.ahead.len() < MAX_LINES_AHEAD && lines.position < MAX_BYTES_AHEAD && lines.look_ahead()? {}
        let mut start = String::new();
        for line in &lines.ahead {
            let line = wire::decode(&line.bytes);
            if jetbrains::recognizes(&line) {
                return Ok(LogReader::new("JetBrains", LogClock::Local, Format::JetBrains(JetBrainsLog::default())));
            }
            if let Some(name) = bare_lines::recognize(&line) {
                return Ok(LogReader::new(name, LogClock::None, Format::BareLines));
            }
            start += &line;
        }
        start += &wire::decode(&lines.partial);
        LogReader::of_document(lines, DocumentFormat::of(&start).ok_or(TapeError::NotATape)?)
    }

    fn of_document(lines: &mut TextLines, format: DocumentFormat) -> Result<LogReader, TapeError> {
        match format {
            DocumentFormat::Zed => {
                let items = read_document(lines, "Zed", zed::read)?;
                Ok(LogReader::new("Zed", LogClock::None, Format::Document(items)))
            }
            DocumentFormat::Devtools => {
                let export = read_document(lines, "acp-devtools", devtools::read)?;
                let log = LogReader::new("acp-devtools", LogClock::Utc, Format::Document(export.items));
                Ok(LogReader { command: export.command, ..log })
            }
        }
    }

    /// Finds the log's start and its id. The id comes from the messages, so it is the same however the file was saved.
    fn read_start(&mut self, lines: &mut TextLines) -> io::Result<()> {
        let mut opening = Vec::from(self.source().format.as_bytes());
        let (mut place, mut end) = (0, MAX_LINES_AHEAD);
        while place < end && (opening.len() as u64) < MAX_BYTES_AHEAD {
            while place >= self.traffic.ready.len() && self.read_more(lines)? {}
            let Some(record) = self.traffic.ready.get(place) else { break };
            place += 1;
            let LogEntry::Line(_, text) = &record.entry else { continue };
            if self.traffic.source.clock != LogClock::None {
                let started = *self.started.get_or_insert(record.time);
                opening.extend(record.time.saturating_sub(started).to_be_bytes());
            }
            opening.extend(text.as_bytes());
            if text.contains("session/prompt") {
                end = end.min(place + RECORDS_AFTER_PROMPT);
            }
        }
        self.id = ConnectionId::of_bytes(&opening);
        Ok(())
    }

    /// Returns false at the end.
    fn read_more(&mut self, lines: &mut TextLines) -> io::Result<bool> {
        let items = match &mut self.format {
            Format::Document(items) => items.pop_front().map(|item| vec![item]),
            Format::BareLines => lines.next()?.map(|line| Vec::from_iter(bare_lines::read(&line))),
            Format::JetBrains(log) => lines.next()?.map(|line| log.read(&line)),
        };
        let Some(items) = items else {
            self.traffic.finish();
            return Ok(false);
        };
        items.into_iter().for_each(|item| self.traffic.take(item));
        Ok(true)
    }
}

fn read_document<T>(
    lines: &mut TextLines,
    format: &'static str,
    read: fn(Json) -> Result<T, String>,
) -> Result<T, TapeError> {
    let bad = |problem| TapeError::BadLog { format, problem };
    let too_large = || bad(format!("it is over the {} MiB that such a log may be", MAX_DOCUMENT_BYTES >> 20));
    let bytes = lines.whole_text(MAX_DOCUMENT_BYTES)?.ok_or_else(too_large)?;
    let text = wire::decode(&bytes);
    let damaged = |error| bad(format!("its JSON is damaged or cut short, or has other text around it: {error}"));
    let json = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(damaged)?;
    read(json).map_err(bad)
}

/// JSON on one line, as it crossed the wire.
fn compact(json: Json) -> String {
    let mut text = String::with_capacity(json.raw().len());
    let (mut in_string, mut is_escaped) = (false, false);
    for character in json.raw().chars() {
        if in_string || !character.is_ascii_whitespace() {
            text.push(character);
        }
        in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
    }
    text
}

impl LoggedLine {
    fn new(from: Option<Side>, text: String) -> LoggedLine {
        LoggedLine { text, from, answers: None }
    }
}

impl LogRecord {
    pub fn record(&self) -> Record<'_> {
        let entry = match &self.entry {
            LogEntry::Line(from, text) => Entry::Line { from: *from, bytes: text.as_bytes(), eol: true },
            LogEntry::Stderr(text) => Entry::Stderr { bytes: text.as_bytes(), eol: true },
            LogEntry::Restart => Entry::Restart,
            LogEntry::Damaged(_) => Entry::Lost { why: Loss::TapeDamaged, count: 1 },
        };
        Record { t: self.time, entry }
    }

    pub fn damaged_line(&self) -> Option<u64> {
        if let LogEntry::Damaged(number) = self.entry { number } else { None }
    }
}
