//! `POST /v1/traces`, in either encoding.

use super::filing::{Filing, Origin};
use super::{foreign_spans, own_spans};
use crate::acp::to_hex;
use crate::debugger::model::{Source, Time, checked};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Connection, Store, Tx};
use crate::otlp::proto::collector::trace::v1::ExportTraceServiceRequest;
use crate::otlp::proto::common::v1::{AnyValue, KeyValue, any_value};
use crate::privacy::Scrubber;
use crate::wire::{self, Json};
use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Protobuf,
    Json,
}

pub struct Span {
    pub trace_id: String,
    pub id: String,
    pub parent: Option<String>,
    pub name: String,
    pub start: Time,
    pub end: Time,
    /// An object.
    pub attributes: Value,
    pub events: Vec<(String, Time, Value)>,
    /// The message of an error status.
    pub error: Option<String>,
}

impl Span {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.attributes[key].as_str()
    }

    /// An attribute that holds JSON as a string.
    pub fn parsed(&self, key: &str) -> Value {
        self.text(key).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_else(|| self.attributes[key].clone())
    }

    pub fn session(&self) -> Option<&str> {
        self.text("session.id").or(self.text("gen_ai.conversation.id"))
    }
}

/// A resource's attributes, and its spans.
type Batch = (Value, Vec<Span>);

pub fn receive_spans(store: &Store, body: &[u8], encoding: Encoding) -> Result<()> {
    let batches =
        if encoding == Encoding::Json { from_json(checked(&wire::decode(body))?)? } else { from_protobuf(body)? };
    let mut scrubber = Scrubber::default();
    store.write(|tx| batches.into_iter().try_for_each(|batch| file(tx, batch, &mut scrubber)))
}

fn file(tx: &Tx, (resource, mut spans): Batch, scrubber: &mut Scrubber) -> Result<()> {
    let text = |key| crate::acp::clip(resource[key].as_str().unwrap_or_default()).to_owned();
    let mut origin = Origin {
        id: text("acp.connection.id"),
        source: Source::Spans,
        is_acp: true,
        agent: String::new(),
        host: text("host.name"),
    };
    spans.sort_by_key(|span| span.start);
    if origin.id.is_empty() {
        let mut traces: BTreeMap<&str, Vec<&Span>> = BTreeMap::new();
        spans.iter().for_each(|span| traces.entry(&span.trace_id).or_default().push(span));
        return traces.into_iter().try_for_each(|(trace, spans)| {
            let origin = Origin { id: trace.into(), is_acp: false, agent: text("service.name"), ..origin.clone() };
            let events = spans
                .iter()
                .flat_map(|span| foreign_spans::events(span).into_iter().map(|event| (span.session(), event)));
            file_events(tx, &origin, events.collect(), scrubber)
        });
    }
    let mut connection =
        tx.connection(&origin.id)?.unwrap_or(Connection { id: origin.id.clone(), ..Connection::default() });
    if !connection.tape.is_empty() {
        // Its tape has all that the spans have.
        return Ok(());
    }
    let named = spans.iter().filter_map(|span| span.text("gen_ai.agent.name")).find(|name| *name != "subagent");
    connection.agent = named.map_or(connection.agent, |name| crate::acp::clip(name).into());
    origin.agent = connection.agent.clone();
    tx.save_connection(&connection)?;
    let events = spans.iter().flat_map(|span| own_spans::events(span).into_iter().map(|event| (span.session(), event)));
    file_events(tx, &origin, events.collect(), scrubber)
}

fn file_events(
    tx: &Tx,
    origin: &Origin,
    mut events: Vec<(Option<&str>, Value)>,
    scrubber: &mut Scrubber,
) -> Result<()> {
    events.sort_by(|(_, a), (_, b)| a["timestamp"].as_str().cmp(&b["timestamp"].as_str()));
    let mut filing = Filing::new(tx, origin)?;
    events.iter().try_for_each(|(session, event)| filing.put(*session, event, Some(scrubber)))?;
    filing.finish()
}

fn micros(nanos: u64) -> Time {
    (nanos / 1000) as Time
}

fn hex_id(field: &str, hex: String, bytes: usize) -> Result<String> {
    let valid = hex.len() == 2 * bytes && hex.bytes().all(|digit| digit.is_ascii_hexdigit());
    valid
        .then(|| hex.to_ascii_lowercase())
        .ok_or_else(|| Problem::new(400, format!("{field}: it must be {bytes} bytes, as hex in JSON")))
}

fn from_protobuf(body: &[u8]) -> Result<Vec<Batch>> {
    fn value(any: Option<AnyValue>) -> Value {
        match any.and_then(|any| any.value) {
            Some(any_value::Value::StringValue(text)) => json!(text),
            Some(any_value::Value::BoolValue(flag)) => json!(flag),
            Some(any_value::Value::IntValue(number)) => json!(number),
            Some(any_value::Value::DoubleValue(number)) => json!(number),
            Some(any_value::Value::ArrayValue(array)) => array.values.into_iter().map(Some).map(value).collect(),
            Some(any_value::Value::KvlistValue(list)) => pairs(list.values),
            Some(any_value::Value::BytesValue(bytes)) => json!(BASE64_STANDARD.encode(bytes)),
            Some(any_value::Value::StringValueStrindex(_)) | None => Value::Null,
        }
    }
    fn pairs(pairs: Vec<KeyValue>) -> Value {
        pairs.into_iter().map(|pair| (pair.key, value(pair.value))).collect()
    }
    let request =
        ExportTraceServiceRequest::decode(body).map_err(|error| Problem::new(400, format!("body: {error}")))?;
    let batches = request.resource_spans.into_iter().map(|batch| {
        let spans = batch.scope_spans.into_iter().flat_map(|scope| scope.spans).map(|span| {
            Ok(Span {
                trace_id: hex_id("trace_id", to_hex(&span.trace_id), 16)?,
                id: hex_id("span_id", to_hex(&span.span_id), 8)?,
                parent: hex_id("", to_hex(&span.parent_span_id), 8).ok(),
                name: span.name,
                start: micros(span.start_time_unix_nano),
                end: micros(span.end_time_unix_nano.max(span.start_time_unix_nano)),
                attributes: pairs(span.attributes),
                events: span
                    .events
                    .into_iter()
                    .map(|it| (it.name, micros(it.time_unix_nano), pairs(it.attributes)))
                    .collect(),
                error: span.status.filter(|status| status.code == 2).map(|status| status.message),
            })
        });
        Ok((pairs(batch.resource.unwrap_or_default().attributes), spans.collect::<Result<_>>()?))
    });
    batches.collect()
}

fn from_json(request: Json) -> Result<Vec<Batch>> {
    fn items(list: Json) -> Vec<Json> {
        let mut items = Vec::new();
        list.for_each(&mut |_, item| items.push(item));
        items
    }
    // A 64-bit number may come as a string.
    fn number<T: std::str::FromStr>(json: Json) -> Option<T> {
        json.raw().trim_matches('"').parse().ok()
    }
    fn value(any: Json) -> Value {
        let mut found = Value::Null;
        any.for_each(&mut |kind, inner| {
            found = match &*kind {
                "arrayValue" => items(inner.get("values")).into_iter().map(value).collect(),
                "kvlistValue" => pairs(inner.get("values")),
                "intValue" => json!(number::<i64>(inner)),
                "doubleValue" => json!(number::<f64>(inner)),
                _ => serde_json::from_str(inner.raw()).unwrap_or_default(),
            }
        });
        found
    }
    fn pairs(list: Json) -> Value {
        items(list).into_iter().map(|pair| (text(pair.get("key")), value(pair.get("value")))).collect()
    }
    fn text(json: Json) -> String {
        json.str().unwrap_or_default().into()
    }
    fn time(json: Json) -> Time {
        micros(number(json).unwrap_or(0))
    }
    let span = |span: Json| {
        let span = span.object();
        let (start, status) = (time(span.get("startTimeUnixNano")), span.get("status"));
        let event = |it: Json| (text(it.get("name")), time(it.get("timeUnixNano")), pairs(it.get("attributes")));
        Ok(Span {
            trace_id: hex_id("traceId", text(span.get("traceId")), 16)?,
            id: hex_id("spanId", text(span.get("spanId")), 8)?,
            parent: hex_id("", text(span.get("parentSpanId")), 8).ok(),
            name: text(span.get("name")),
            start,
            end: time(span.get("endTimeUnixNano")).max(start),
            attributes: pairs(span.get("attributes")),
            events: items(span.get("events")).into_iter().map(event).collect(),
            error: (status.get("code").raw() == "2" || status.get("code").is("STATUS_CODE_ERROR"))
                .then(|| text(status.get("message"))),
        })
    };
    let batches = request.get("resourceSpans");
    if !request.is_object() || batches.given().is_some_and(|batches| !batches.is_array()) {
        return Err(Problem::new(400, "resourceSpans: it must be a list in an object"));
    }
    let batches = items(batches).into_iter().map(|batch| {
        let spans = items(batch.get("scopeSpans")).into_iter().flat_map(|scope| items(scope.get("spans")));
        Ok((pairs(batch.at(&["resource", "attributes"])), spans.map(span).collect::<Result<_>>()?))
    });
    batches.collect()
}
