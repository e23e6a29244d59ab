//! Spans as they arrive, in either of OTLP's encodings.

use crate::acp::clip;
use crate::debugger::model::Time;
use crate::debugger::problem::{Problem, Result};
use crate::otlp::proto::collector::trace::v1::ExportTraceServiceRequest;
use crate::otlp::proto::common::v1::{AnyValue, KeyValue, any_value};
use crate::wire::{Json, to_hex};
use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use serde_json::{Value, json};

/// An event may be nested 128 deep, and what an attribute holds goes some way into one.
const MAX_NESTING: usize = 100;

/// The spans of one resource.
pub struct Batch {
    resource: Value,
    pub spans: Vec<Span>,
}

pub struct Span {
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
}

impl Batch {
    /// An attribute of the resource.
    pub fn label(&self, key: &str) -> Option<String> {
        self.resource[key].as_str().map(|text| clip(text).into())
    }
}

impl Span {
    pub fn text(&self, key: &str) -> Option<&str> {
        self.attributes[key].as_str()
    }

    pub fn parsed(&self, key: &str) -> Value {
        parsed(&self.attributes[key])
    }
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

fn micros(nanos: u64) -> Time {
    (nanos / 1000) as Time
}

fn hex_id(field: &str, hex: String, bytes: usize) -> Result<String> {
    let valid = hex.len() == 2 * bytes && hex.bytes().all(|digit| digit.is_ascii_hexdigit());
    valid
        .then(|| hex.to_ascii_lowercase())
        .ok_or_else(|| Problem::new(400, format!("{field}: it must be {bytes} bytes, as hex in JSON")))
}

pub fn from_protobuf(body: &[u8]) -> Result<Vec<Batch>> {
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
        let scoped = batch.scope_spans.into_iter().flat_map(|group| {
            let scope = group.scope.unwrap_or_default().name;
            group.spans.into_iter().map(move |span| (scope.clone(), span))
        });
        let spans = scoped.map(|(scope, span)| {
            Ok(Span {
                scope,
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
        Ok(Batch {
            resource: pairs(batch.resource.unwrap_or_default().attributes),
            spans: spans.collect::<Result<_>>()?,
        })
    });
    batches.collect()
}

pub fn from_json(request: Json) -> Result<Vec<Batch>> {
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
    let span = |(scope, span): (Json, Json)| {
        let span = span.object();
        let (start, status) = (time(span.get("startTimeUnixNano")), span.get("status"));
        let event = |it: Json| (text(it.get("name")), time(it.get("timeUnixNano")), pairs(it.get("attributes")));
        Ok(Span {
            trace_id: hex_id("traceId", text(span.get("traceId")), 16)?,
            id: hex_id("spanId", text(span.get("spanId")), 8)?,
            parent: hex_id("", text(span.get("parentSpanId")), 8).ok(),
            scope: text(scope),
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
        let spans = items(batch.get("scopeSpans")).into_iter().flat_map(|group| {
            let scope = group.at(&["scope", "name"]);
            items(group.get("spans")).into_iter().map(move |span| (scope, span))
        });
        Ok(Batch {
            resource: pairs(batch.at(&["resource", "attributes"])),
            spans: spans.map(span).collect::<Result<_>>()?,
        })
    });
    batches.collect()
}
