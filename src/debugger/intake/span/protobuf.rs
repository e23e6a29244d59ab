//! OTLP's protobuf encoding.

use super::{ResourceBatch, TraceRequest, UncheckedSpan, Unkept, is_own_scope, unknown_shape};
use crate::debugger::allowance::{ItemAllowance, OBJECT};
use crate::debugger::problem::{Problem, Result};
use crate::otlp::proto::collector::trace::v1::ExportTraceServiceRequest;
use crate::otlp::proto::common::v1::{AnyValue, KeyValue, any_value};
use crate::otlp::proto::trace::v1 as trace;
use crate::wire::to_hex;
use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, skip_field};
use serde_json::{Value, json};

/// `prost` decodes no deeper.
const MAX_DEPTH: usize = 100;
const STATUS_CODE_ERROR: i32 = 2;

pub fn read_spans(body: &[u8], allowance: &mut ItemAllowance) -> Result<TraceRequest> {
    count_items(ProtoMessage::Request, body, 0, allowance)?;
    let request = ExportTraceServiceRequest::decode(body).map_err(undecodable)?;
    let mut export = TraceRequest::default();
    for of_resource in request.resource_spans {
        let mut batch = ResourceBatch::new(attributes(of_resource.resource.unwrap_or_default().attributes));
        for of_scope in of_resource.scope_spans {
            let scope = of_scope.scope.unwrap_or_default().name;
            for span in of_scope.spans {
                match draft(span).check(&scope) {
                    Ok(span) => batch.spans.push(span),
                    Err(reason) => export.rejected.add(1, reason),
                }
            }
        }
        export.batches.push(batch);
    }
    Ok(export)
}

fn draft(span: trace::Span) -> UncheckedSpan {
    let event = |event: trace::span::Event| (event.name, event.time_unix_nano, attributes(event.attributes));
    UncheckedSpan {
        trace_id: to_hex(&span.trace_id),
        id: to_hex(&span.span_id),
        parent: to_hex(&span.parent_span_id),
        name: span.name,
        start_nanos: span.start_time_unix_nano,
        end_nanos: span.end_time_unix_nano,
        attributes: attributes(span.attributes),
        events: span.events.into_iter().map(event).collect(),
        error: span.status.filter(|status| status.code == STATUS_CODE_ERROR).map(|status| status.message),
    }
}

fn attributes(pairs: Vec<KeyValue>) -> Value {
    pairs.into_iter().map(|pair| (pair.key, value(pair.value.unwrap_or_default()))).collect()
}

fn value(any: AnyValue) -> Value {
    match any.value {
        Some(any_value::Value::StringValue(text)) => Value::String(text),
        Some(any_value::Value::BoolValue(flag)) => json!(flag),
        Some(any_value::Value::IntValue(number)) => json!(number),
        Some(any_value::Value::DoubleValue(number)) => json!(number),
        Some(any_value::Value::ArrayValue(array)) => array.values.into_iter().map(value).collect(),
        Some(any_value::Value::KvlistValue(list)) => attributes(list.values),
        Some(any_value::Value::BytesValue(bytes)) => json!(BASE64_STANDARD.encode(bytes)),
        Some(any_value::Value::StringValueStrindex(_)) | None => Value::Null,
    }
}

/// The messages of a trace request, as far as they take memory once decoded.
#[derive(Clone, Copy)]
enum ProtoMessage {
    Request,
    ResourceSpans,
    Resource,
    EntityRef,
    ScopeSpans,
    Scope,
    Span,
    Event,
    Link,
    KeyValue,
    AnyValue,
    Array,
    Map,
    Text,
}

impl ProtoMessage {
    /// What the field with this number holds, and how many items it counts as.
    fn field(self, number: u32) -> Option<(ProtoMessage, usize)> {
        use ProtoMessage::*;
        Some(match (self, number) {
            (Request, 1) => (ResourceSpans, OBJECT),
            (ResourceSpans, 1) => (Resource, 0),
            (ResourceSpans, 2) => (ScopeSpans, OBJECT),
            (Resource, 3) => (EntityRef, OBJECT),
            (EntityRef, 3 | 4) => (Text, 1),
            (ScopeSpans, 1) => (Scope, 0),
            (ScopeSpans, 2) => (Span, OBJECT),
            (Span, 11) => (Event, OBJECT),
            (Span, 13) => (Link, OBJECT),
            (Resource, 1) | (Scope, 3) | (Span, 9) | (Event, 3) | (Link, 4) | (Map, 1) => (KeyValue, 1),
            (KeyValue, 2) => (AnyValue, 0),
            (AnyValue, 5) => (Array, 0),
            (AnyValue, 6) => (Map, OBJECT),
            (Array, 1) => (AnyValue, 1),
            _ => return None,
        })
    }
}

/// Goes through a message without building anything.
fn count_items(kind: ProtoMessage, message: &[u8], depth: usize, allowance: &mut ItemAllowance) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(Problem::new(400, "body: it is nested more than 100 deep"));
    }
    if matches!(kind, ProtoMessage::Text) {
        return Ok(());
    }
    for field in ProtoFields(message) {
        let ProtoField { number, bytes } = field?;
        match (kind.field(number), kind, number) {
            (Some((inner, items)), ..) => {
                allowance.take(items)?;
                count_items(inner, bytes, depth + 1, allowance)?;
            }
            // Before OTLP 0.19, the spans could stand here.
            (None, ProtoMessage::ResourceSpans, 1000) => {
                return Err(unknown_shape("scope_spans", "instrumentation_library_spans"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// Counts the data points or log records of a request, apart from acpscope's own.
pub fn count_unkept(body: &[u8], signal: Unkept) -> Result<u64> {
    const METRIC_DATA: &[u32] = &[5, 7, 9, 10, 11];
    let path: &[&[u32]] = match signal {
        Unkept::Metrics => &[&[2], METRIC_DATA, &[1]],
        Unkept::Logs => &[&[2]],
    };
    let mut count = 0;
    visit(body, &[&[1], &[2]], &mut |of_scope| {
        let mut is_own = false;
        visit(of_scope, &[&[1]], &mut |scope| {
            is_own = is_own_scope(&ScopeName::decode(scope).map_err(undecodable)?.name);
            Ok(())
        })?;
        visit(of_scope, path, &mut |_| {
            count += u64::from(!is_own);
            Ok(())
        })
    })?;
    Ok(count)
}

/// An `InstrumentationScope`, without the attributes that would have to be counted first.
#[derive(Message)]
struct ScopeName {
    #[prost(string, tag = "1")]
    name: String,
}

/// Visits the messages at the end of `path`, which lists the field numbers to follow at each level.
fn visit(message: &[u8], path: &[&[u32]], each: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let Some((numbers, rest)) = path.split_first() else { return each(message) };
    for field in ProtoFields(message) {
        let field = field?;
        if numbers.contains(&field.number) {
            visit(field.bytes, rest, each)?;
        }
    }
    Ok(())
}

/// The rest of a message, as its fields.
struct ProtoFields<'a>(&'a [u8]);

struct ProtoField<'a> {
    number: u32,
    /// Empty unless it is a message, a string or bytes.
    bytes: &'a [u8],
}

impl<'a> ProtoFields<'a> {
    fn read(&mut self) -> std::result::Result<ProtoField<'a>, prost::DecodeError> {
        let (number, wire_type) = decode_key(&mut self.0)?;
        let start = self.0;
        skip_field(wire_type, number, &mut self.0, DecodeContext::default())?;
        if wire_type != WireType::LengthDelimited {
            return Ok(ProtoField { number, bytes: &[] });
        }
        let mut bytes = &start[..start.len() - self.0.len()];
        prost::decode_length_delimiter(&mut bytes)?;
        Ok(ProtoField { number, bytes })
    }
}

impl<'a> Iterator for ProtoFields<'a> {
    type Item = Result<ProtoField<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| self.read().map_err(undecodable))
    }
}

fn undecodable(error: prost::DecodeError) -> Problem {
    Problem::new(400, format!("body: {error}"))
}
