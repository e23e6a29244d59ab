//! The lines of a tape, written and read.

#[cfg(feature = "commands")]
use super::{LogClock, LogSource};
use crate::acp::{Basis, TraceParent};
use crate::privacy::{PLACEHOLDER, Scrubber};
use crate::telemetry::{Identity, TracePer};
use crate::wire::{Entry, Micros, Record, Snapshot, escape, quote, text_start, to_hex};
#[cfg(feature = "commands")]
use crate::wire::{Json, Loss, Object, Side, from_hex, unescape};
#[cfg(feature = "commands")]
use crate::{acp, conversation, telemetry::ConnectionId};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::io::Write;
use std::time::{Duration, SystemTime};

#[derive(Clone, Debug, Default)]
pub struct Header {
    pub identity: Identity,
    pub command: Vec<String>,
    pub host: Option<String>,
    /// What `--usage` said.
    pub basis: Option<Basis>,
    /// The resource attributes that the user gave the live run.
    pub resource: Vec<(String, String)>,
    /// Where this run branched off, if `rerun --from-turn` made it.
    pub parent: Option<ParentTape>,
    /// Set if the records are from another tool's log.
    #[cfg(feature = "commands")]
    pub log: Option<LogSource>,
}

/// The first turn of a branch stands in for this turn of that tape.
#[derive(Clone, Debug, PartialEq)]
pub struct ParentTape {
    /// The `id` in its header.
    pub tape: String,
    pub turn: u64,
}

impl Header {
    pub const VERSION: i64 = 1;

    pub fn started(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_micros(self.identity.started)
    }

    /// How the records are to be followed.
    #[cfg(feature = "commands")]
    pub fn reading(&self, with_content: bool) -> conversation::Options {
        conversation::Options { is_log: self.log.is_some(), ..conversation::Options::new(with_content, self.basis) }
    }

    #[cfg(feature = "commands")]
    pub(super) fn set_log(&mut self, log: Option<LogSource>) {
        self.identity.is_untimed = log.as_ref().is_some_and(|log| log.clock == LogClock::None);
        self.log = log;
    }

    /// Readies the header of a run that begins here. Returns a scrubber that knows the credentials in the run's
    /// environment and command.
    pub fn prepare_to_record(&mut self) -> Scrubber {
        let mut scrubber = Scrubber::default();
        for (name, value) in std::env::vars_os() {
            scrubber.learn_variable(&name.to_string_lossy(), &value.to_string_lossy());
        }
        self.host = crate::platform::host_name();
        self.scrub(&mut scrubber);
        scrubber
    }

    /// Replaces the secrets in the command and the resource attributes.
    pub(super) fn scrub(&mut self, scrubber: &mut Scrubber) {
        self.command = scrubber.command(&self.command);
        for (key, value) in &mut self.resource {
            // Read as an assignment, since a key such as `api_token` is what gives its value away.
            scrubber.learn_variable(key, value);
            let assignment = format!("{key}={value}");
            let scrubbed = scrubber.text(&assignment);
            *key = scrubber.text(key).into_owned();
            *value = scrubbed.strip_prefix(&format!("{key}=")).unwrap_or(PLACEHOLDER).to_owned();
        }
    }

    pub fn line(&self) -> String {
        let Identity { id, parent, trace_per, .. } = &self.identity;
        let (id, started) = (to_hex(&id.0), humantime::format_rfc3339_micros(self.started()));
        let command = self.command.iter().map(|word| quote(word)).collect::<Vec<_>>().join(",");
        let mut line =
            format!(r#"{{"tape":{},"id":"{id}","started":"{started}","command":[{command}]"#, Header::VERSION);
        let settings = [
            ("host", self.host.clone()),
            ("traceparent", parent.as_ref().map(TraceParent::header)),
            ("tracestate", parent.as_ref().map(|parent| parent.state.clone()).filter(|state| !state.is_empty())),
            ("trace_per", (*trace_per == TracePer::Connection).then(|| "connection".into())),
            ("usage", self.basis.map(|basis| if basis == Basis::Turn { "turn" } else { "session" }.into())),
        ];
        for (key, value) in settings {
            line.extend(value.map(|value| format!(r#","{key}":{}"#, quote(&value))));
        }
        if !self.resource.is_empty() {
            let members = self.resource.iter().map(|(key, value)| format!("{}:{}", quote(key), quote(value)));
            line += &format!(r#","resource":{{{}}}"#, members.collect::<Vec<_>>().join(","));
        }
        if let Some(ParentTape { tape, turn }) = &self.parent {
            line += &format!(r#","parent":{{"tape":{},"turn":{turn}}}"#, quote(tape));
        }
        #[cfg(feature = "commands")]
        if let Some(log) = &self.log {
            line += &format!(r#","log":{}"#, serde_json::json!(log));
        }
        line + "}\n"
    }

    /// Overlays what a header line says; whatever it leaves out stays as it is.
    /// Returns the key and the expected form of an id or start that is given but unreadable.
    #[cfg(feature = "commands")]
    pub fn read(&mut self, fields: &Object) -> Option<(&'static str, &'static str)> {
        let text = |key| fields.get(key).str();
        let identity = &mut self.identity;
        let id = text("id").and_then(|id| from_hex(&id));
        identity.id = id.map_or(identity.id, ConnectionId);
        let started = text("started").and_then(|started| read_time(&started));
        identity.started = started.unwrap_or(identity.started);
        identity.parent =
            text("traceparent").and_then(|parent| TraceParent::parse(&parent, &text("tracestate").unwrap_or_default()));
        identity.trace_per = text("trace_per").and_then(|name| TracePer::named(&name)).unwrap_or_default();
        self.command = fields.get("command").items().into_iter().filter_map(Json::str).map(String::from).collect();
        self.host = acp::label(fields.get("host"));
        self.basis = text("usage").and_then(|name| Basis::named(&name));
        self.resource = read_resource(fields.get("resource"));
        self.parent = read_parent(fields.get("parent"));
        self.set_log(serde_json::from_str(fields.get("log").raw()).ok());
        let given = |key| fields.get(key).given().is_some();
        if id.is_none() && given("id") {
            return Some(("id", "32 hex digits"));
        }
        (started.is_none() && given("started"))
            .then_some(("started", "a time with its offset, such as 2026-01-05T10:00:00Z"))
    }
}

/// Microseconds since the Unix epoch, of a time with any offset from 1970 to 9999, the years that a header can hold.
#[cfg(feature = "commands")]
fn read_time(text: &str) -> Option<u64> {
    const YEAR_10000: u64 = 253_402_300_800_000_000;
    let time: chrono::DateTime<chrono::FixedOffset> = text.parse().ok()?;
    u64::try_from(time.timestamp_micros()).ok().filter(|&micros| micros < YEAR_10000)
}

#[cfg(feature = "commands")]
fn read_parent(object: Json) -> Option<ParentTape> {
    Some(ParentTape { tape: acp::label(object.get("tape"))?, turn: object.get("turn").count()? })
}

#[cfg(feature = "commands")]
fn read_resource(object: Json) -> Vec<(String, String)> {
    const MAX_ATTRIBUTES: usize = 1000;
    let mut resource = Vec::new();
    object.for_each(&mut |key, value| {
        if let Some(value) = value.str().filter(|_| !key.is_empty() && resource.len() < MAX_ATTRIBUTES) {
            resource.push((key.to_string(), value.into_owned()));
        }
    });
    resource
}

pub fn write_record(out: &mut Vec<u8>, record: Record) {
    RecordWriter::default().write(out, record);
}

/// Writes records, and keeps what the next one is likely to repeat.
#[derive(Default)]
pub struct RecordWriter {
    /// All the lines of one read have one time. This is the last, and the start of a record that has it.
    time: Option<Micros>,
    time_text: String,
    chunk_start: ChunkStart,
}

impl RecordWriter {
    pub fn write(&mut self, out: &mut Vec<u8>, Record { t, entry }: Record) {
        if self.time != Some(t) {
            self.time = Some(t);
            self.time_text = format!(r#"{{"t":{}.{:06},"#, t / 1_000_000, t % 1_000_000);
        }
        out.extend_from_slice(self.time_text.as_bytes());
        // Writing to a `Vec` cannot fail.
        let _ = match entry {
            Entry::Line { from, bytes, eol } => self.write_line(out, from.name(), bytes, eol),
            Entry::Stderr { bytes, eol } => self.write_line(out, "stderr", bytes, eol),
            Entry::Eof(side) => write!(out, r#""eof":"{}""#, side.name()),
            Entry::Signal(number) => write!(out, r#""signal":{number}"#),
            Entry::Exit(status) => write!(out, r#""exit":{status}"#),
            Entry::Lost { why, count } => write!(out, r#""lost":"{}","count":{count}"#, why.name()),
            Entry::Snapshot(snapshot) => write_snapshot(out, snapshot),
            Entry::Restart => write!(out, r#""restart":true"#),
        };
        out.extend_from_slice(b"}\n");
    }

    fn write_line(&mut self, out: &mut Vec<u8>, from: &str, bytes: &[u8], eol: bool) -> std::io::Result<()> {
        out.extend_from_slice(br#""from":""#);
        out.extend_from_slice(from.as_bytes());
        out.extend_from_slice(br#"","#);
        if !eol {
            out.extend_from_slice(br#""eol":false,"#);
        }
        if !bytes.is_ascii() && std::str::from_utf8(bytes).is_err() {
            return write!(out, r#""base64":"{}""#, BASE64_STANDARD.encode(bytes));
        }
        out.extend_from_slice(br#""line":""#);
        self.chunk_start.escape(bytes, out);
        out.push(b'"');
        Ok(())
    }
}

/// The last streamed chunk up to its text. The next chunk begins the same, and most of its quotes are there.
#[derive(Default)]
struct ChunkStart {
    plain: Vec<u8>,
    escaped: Vec<u8>,
}

impl ChunkStart {
    /// Appends the escaped line to `out`.
    fn escape(&mut self, line: &[u8], out: &mut Vec<u8>) {
        if self.plain.is_empty() || !line.starts_with(&self.plain) {
            let Some(length) = text_start(line) else { return escape(line, out) };
            line[..length].clone_into(&mut self.plain);
            self.escaped.clear();
            escape(&self.plain, &mut self.escaped);
        }
        out.extend_from_slice(&self.escaped);
        escape(&line[self.plain.len()..], out);
    }
}

fn write_snapshot(out: &mut Vec<u8>, snapshot: &Snapshot) -> std::io::Result<()> {
    out.extend_from_slice(br#""snapshot":"#);
    Ok(serde_json::to_writer(out, snapshot)?)
}

/// What one line of a tape turned out to be.
#[cfg(feature = "commands")]
pub enum Parsed<'a> {
    Record(Record<'a>),
    /// A kind of record that a later release added.
    Unknown,
    Damaged,
}

/// Holds what a record borrows.
#[cfg(feature = "commands")]
#[derive(Default)]
pub struct RecordBuffer {
    bytes: Vec<u8>,
    snapshot: Option<Snapshot>,
}

#[cfg(feature = "commands")]
pub fn read_record<'a>(line: &[u8], buffer: &'a mut RecordBuffer) -> Parsed<'a> {
    buffer.bytes.clear();
    if let Some((t, from)) = read_usual_line(line, &mut buffer.bytes) {
        return Parsed::Record(Record { t, entry: Entry::Line { from, bytes: &buffer.bytes, eol: true } });
    }
    Object::parse(&crate::wire::decode(line)).map_or(Parsed::Damaged, |fields| read_fields(&fields, buffer))
}

/// Reads `{"t":1.5,"from":"agent","line":"..."}` in one pass, and gives up on any other form.
#[cfg(feature = "commands")]
fn read_usual_line(line: &[u8], bytes: &mut Vec<u8>) -> Option<(Micros, Side)> {
    fn after<'a>(text: &'a [u8], mark: &str) -> Option<&'a [u8]> {
        text.trim_ascii_start().strip_prefix(mark.as_bytes())
    }
    let rest = after(line, r#"{"t":"#)?;
    let (seconds, rest) = rest.split_at(rest.iter().position(|&byte| byte == b',')?);
    let t = to_micros(serde_json::from_slice(seconds).ok()?)?;
    let rest = after(&rest[1..], r#""from":"#)?;
    let (from, rest) = match after(rest, r#""agent","#) {
        Some(rest) => (Side::Agent, rest),
        None => (Side::Client, after(rest, r#""client","#)?),
    };
    let inside = after(after(rest, r#""line":"#)?, "\"")?.strip_suffix(br#""}"#)?;
    unescape(inside, bytes)?;
    (bytes.is_ascii() || std::str::from_utf8(bytes).is_ok()).then_some((t, from))
}

#[cfg(feature = "commands")]
fn to_micros(seconds: f64) -> Option<Micros> {
    (0.0..1e10).contains(&seconds).then(|| (seconds * 1e6).round() as Micros)
}

#[cfg(feature = "commands")]
fn read_fields<'a>(fields: &Object, buffer: &'a mut RecordBuffer) -> Parsed<'a> {
    let Some(t) = fields.get("t").float().and_then(to_micros) else { return Parsed::Damaged };
    let side = |name: Json| [Side::Client, Side::Agent].into_iter().find(|side| name.is(side.name()));
    let number = |key| fields.get(key).int().and_then(|number| i32::try_from(number).ok());
    let from = fields.get("from");
    let entry = if side(from).is_some() || from.is("stderr") {
        let encoded = || BASE64_STANDARD.decode(&*fields.get("base64").str()?).ok();
        let Some(bytes) = fields.get("line").str().map(|line| line.into_owned().into_bytes()).or_else(encoded) else {
            return Parsed::Damaged;
        };
        buffer.bytes = bytes;
        let (bytes, eol) = (&buffer.bytes[..], fields.get("eol").raw() != "false");
        Some(side(from).map_or(Entry::Stderr { bytes, eol }, |from| Entry::Line { from, bytes, eol }))
    } else if let Some(reason) = fields.get("lost").str() {
        let why = Loss::ALL.into_iter().find(|why| why.name() == reason).unwrap_or(Loss::TapeUnwritable);
        Some(Entry::Lost { why, count: fields.get("count").count().unwrap_or(1).min(u32::MAX.into()) })
    } else if let Some(snapshot) = fields.get("snapshot").given() {
        // One that cannot be read is skipped: as damage it would take a record number.
        buffer.snapshot = serde_json::from_str(snapshot.raw()).ok();
        buffer.snapshot.as_ref().map(Entry::Snapshot)
    } else if !fields.get("line").is_absent() || !fields.get("base64").is_absent() {
        return Parsed::Damaged;
    } else {
        side(fields.get("eof"))
            .map(Entry::Eof)
            .or(number("signal").map(Entry::Signal))
            .or(number("exit").map(Entry::Exit))
            .or(fields.get("restart").given().map(|_| Entry::Restart))
    };
    entry.map_or(Parsed::Unknown, |entry| Parsed::Record(Record { t, entry }))
}
