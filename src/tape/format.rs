//! The lines of a tape, written and read.

use crate::acp::{Basis, TraceParent};
use crate::privacy::{PLACEHOLDER, Scrubber};
use crate::telemetry::{Identity, TracePer};
use crate::wire::{Entry, Record, Snapshot, quote, to_hex};
#[cfg(feature = "commands")]
use crate::wire::{Json, Loss, Object, Side, from_hex};
#[cfg(feature = "commands")]
use crate::{acp, telemetry::ConnectionId};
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

pub fn write_record(out: &mut Vec<u8>, Record { t, entry }: Record) {
    // Writing to a `Vec` cannot fail.
    let _ = write!(out, r#"{{"t":{}.{:06},"#, t / 1_000_000, t % 1_000_000);
    let _ = match entry {
        Entry::Line { from, bytes, eol } => write_line(out, from.name(), bytes, eol),
        Entry::Stderr { bytes, eol } => write_line(out, "stderr", bytes, eol),
        Entry::Eof(side) => write!(out, r#""eof":"{}""#, side.name()),
        Entry::Signal(number) => write!(out, r#""signal":{number}"#),
        Entry::Exit(status) => write!(out, r#""exit":{status}"#),
        Entry::Lost { why, count } => write!(out, r#""lost":"{}","count":{count}"#, why.name()),
        Entry::Snapshot(snapshot) => write_snapshot(out, snapshot),
    };
    out.extend_from_slice(b"}\n");
}

fn write_snapshot(out: &mut Vec<u8>, snapshot: &Snapshot) -> std::io::Result<()> {
    out.extend_from_slice(br#""snapshot":"#);
    Ok(serde_json::to_writer(out, snapshot)?)
}

fn write_line(out: &mut Vec<u8>, from: &str, bytes: &[u8], eol: bool) -> std::io::Result<()> {
    for piece in [r#""from":""#, from, if eol { r#"","# } else { r#"","eol":false,"# }] {
        out.extend_from_slice(piece.as_bytes());
    }
    let Ok(text) = std::str::from_utf8(bytes) else {
        return write!(out, r#""base64":"{}""#, BASE64_STANDARD.encode(bytes));
    };
    out.extend_from_slice(br#""line":"#);
    Ok(serde_json::to_writer(out, text)?)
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
pub fn read_record<'a>(fields: &Object, buffer: &'a mut RecordBuffer) -> Parsed<'a> {
    let Some(seconds) = fields.get("t").float().filter(|seconds| (0.0..1e10).contains(seconds)) else {
        return Parsed::Damaged;
    };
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
    };
    entry.map_or(Parsed::Unknown, |entry| Parsed::Record(Record { t: (seconds * 1e6).round() as u64, entry }))
}
