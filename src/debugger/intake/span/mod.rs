//! Spans as they arrive, in either of OTLP's encodings.

pub mod json;
pub mod protobuf;

use crate::acp::clip;
use crate::debugger::allowance::{MAX_ITEMS, OBJECT, items_in_json};
use crate::debugger::events::{Time, now};
use crate::debugger::problem::Problem;
use serde_json::Value;
use std::collections::BTreeMap;

/// An event may be nested 128 deep, and what an attribute holds goes some way into one.
const MAX_NESTING: usize = 100;
/// What a span's events take beside its attributes, in items.
const ITEMS_OF_EVENTS: usize = 5 * OBJECT;
/// Spans are turned into events this many items at a time.
const ITEMS_AT_ONCE: usize = MAX_ITEMS / 4;

/// What one request held.
#[derive(Default)]
pub struct TraceRequest {
    pub batches: Vec<ResourceBatch>,
    pub rejected: Rejected,
}

/// Why something was not stored, in words for its sender.
pub type Reason = &'static str;

/// How many spans, data points or log records of a request were not stored, for each reason.
#[derive(Default)]
pub struct Rejected(BTreeMap<Reason, u64>);

impl Rejected {
    pub fn add(&mut self, count: u64, reason: Reason) {
        if count > 0 {
            *self.0.entry(reason).or_default() += count;
        }
    }

    pub fn count(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn message(&self) -> String {
        Vec::from_iter(self.0.iter().map(|(reason, count)| format!("{count} not stored: {reason}"))).join("; ")
    }
}

/// A signal that is acknowledged and not kept.
#[derive(Clone, Copy)]
pub enum Unkept {
    Metrics,
    Logs,
}

/// acpscope's own metrics only sum up its spans, so nothing is lost with them.
fn is_own_scope(name: &str) -> bool {
    name == env!("CARGO_PKG_NAME")
}

fn unknown_shape(expected: &str, found: &str) -> Problem {
    let hint = match found {
        "batches" | "trace" => ", as in an export from Tempo",
        "data" => ", as in an export from Jaeger",
        _ => "",
    };
    Problem::new(400, format!("body: it is not OTLP; it has '{}' in place of '{expected}'{hint}", clip(found)))
}

/// The spans of one resource.
pub struct ResourceBatch {
    resource: Value,
    pub spans: Vec<ReceivedSpan>,
}

impl ResourceBatch {
    fn new(resource: Value) -> ResourceBatch {
        ResourceBatch { resource, spans: Vec::new() }
    }

    /// An attribute of the resource.
    pub fn label(&self, key: &str) -> Option<String> {
        self.resource[key].as_str().map(|text| clip(text).into())
    }

    /// Whether it is only the test that `acpscope doctor` sends.
    pub fn is_from_doctor(&self) -> bool {
        let mark = &self.resource["acpscope.doctor"];
        *mark == true || *mark == "true"
    }

    /// The spans in order, in parts whose events fit in memory together. An ordinary batch is one part.
    pub fn parts(&self) -> Vec<&[ReceivedSpan]> {
        let mut parts = Vec::new();
        let (mut first, mut items) = (0, 0);
        for (nth, span) in self.spans.iter().enumerate() {
            items += span.items;
            if items >= ITEMS_AT_ONCE || nth + 1 == self.spans.len() {
                parts.push(&self.spans[first..=nth]);
                (first, items) = (nth + 1, 0);
            }
        }
        parts
    }
}

pub struct ReceivedSpan {
    pub trace_id: String,
    pub id: String,
    pub parent: Option<String>,
    /// The name of its instrumentation.
    pub scope: String,
    pub name: String,
    pub start: Time,
    pub end: Time,
    /// An object.
    pub attributes: Value,
    pub events: Vec<(String, Time, Value)>,
    /// The message of an error status.
    pub error: Option<String>,
    /// The most that it can grow into, once the JSON in its attributes is parsed.
    items: usize,
}

impl ReceivedSpan {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.attributes[key].as_str()
    }

    pub fn parsed(&self, key: &str) -> Value {
        parsed(&self.attributes[key])
    }
}

/// A span as either encoding gives it, before it is checked. Ids are in hex, and a time of 0 is absent.
struct UncheckedSpan {
    trace_id: String,
    id: String,
    parent: String,
    name: String,
    start_nanos: u64,
    end_nanos: u64,
    attributes: Value,
    events: Vec<(String, u64, Value)>,
    error: Option<String>,
}

impl UncheckedSpan {
    fn check(self, scope: &str) -> Result<ReceivedSpan, Reason> {
        let trace_id = hex_id(&self.trace_id, 16).ok_or("a traceId must be 16 bytes, not all zero, as hex in JSON")?;
        let id = hex_id(&self.id, 8).ok_or("a spanId must be 8 bytes, not all zero, as hex in JSON")?;
        let in_events: usize = self.events.iter().map(|(.., fields)| OBJECT + items_in(fields)).sum();
        let items = ITEMS_OF_EVENTS + items_in(&self.attributes) + in_events;
        if items > MAX_ITEMS {
            return Err("a span may hold 1,000,000 items, with those of the JSON in its attributes");
        }
        // As for an event that is posted with no time, the time of arrival is the last resort.
        let start = time(self.start_nanos).or(time(self.end_nanos)).unwrap_or_else(now);
        let event = |(name, nanos, fields)| (name, time(nanos).unwrap_or(start), fields);
        Ok(ReceivedSpan {
            trace_id,
            id,
            parent: hex_id(&self.parent, 8),
            // Each span has a copy, so a long name would be multiplied.
            scope: clip(scope).into(),
            name: self.name,
            start,
            end: time(self.end_nanos).unwrap_or(start).max(start),
            attributes: self.attributes,
            events: self.events.into_iter().map(event).collect(),
            error: self.error,
            items,
        })
    }
}

fn time(nanos: u64) -> Option<Time> {
    (nanos > 0).then_some((nanos / 1000) as Time)
}

fn hex_id(hex: &str, bytes: usize) -> Option<String> {
    let is_hex = hex.len() == 2 * bytes && hex.bytes().all(|digit| digit.is_ascii_hexdigit());
    (is_hex && hex.bytes().any(|digit| digit != b'0')).then(|| hex.to_ascii_lowercase())
}

/// The most items that an attribute can be read into.
fn items_in(value: &Value) -> usize {
    match value {
        Value::String(text) if text.trim_start().starts_with(['{', '[', '"']) => 1 + items_in_json(text),
        Value::Array(items) => 1 + items.iter().map(items_in).sum::<usize>(),
        Value::Object(members) => {
            OBJECT + members.iter().map(|(key, member)| items_in_key(key) + items_in(member)).sum::<usize>()
        }
        _ => 1,
    }
}

/// A key such as `llm.input_messages.0.message.role` is read into an object for each part from its number on.
fn items_in_key(key: &str) -> usize {
    OBJECT * key.split('.').skip_while(|part| !part.starts_with(|c: char| c.is_ascii_digit())).count()
}

/// Nested content comes as JSON in a string.
pub fn parsed(attribute: &Value) -> Value {
    fn nesting(value: &Value) -> usize {
        let inner =
            value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
        inner.map(|inner| nesting(inner) + 1).max().unwrap_or(0)
    }
    let inner = attribute.as_str().and_then(|text| serde_json::from_str(text).ok());
    inner.filter(|inner| nesting(inner) <= MAX_NESTING).unwrap_or_else(|| attribute.clone())
}
