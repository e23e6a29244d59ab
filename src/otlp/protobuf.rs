//! OTLP's binary encoding, through the generated types.

use super::proto::common::v1::{AnyValue, ArrayValue, InstrumentationScope, KeyValue, any_value};
use super::proto::metrics::v1 as metrics;
use super::proto::resource::v1::Resource;
use super::proto::trace::v1 as trace;
use super::settings::{Limits, within};
use super::{Encoder, SCOPE, Signal, VERSION, Window, labels, span_flags};
use crate::telemetry::{Attributes, Data, Series, Span, Value};
use prost::Message;
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint, message};

pub struct Protobuf;

impl Encoder for Protobuf {
    fn span(&self, span: &Span, limits: &Limits) -> Vec<u8> {
        let (attributes, dropped_attributes_count) = within(&span.attributes.0, limits.attributes);
        let (events, dropped_events) = within(&span.events, limits.events);
        let (links, dropped_links_count) = within(&span.links, limits.links);
        let events = events.iter().map(|event| {
            let (attributes, dropped_attributes_count) = within(&event.attributes.0, limits.event_attributes);
            let attributes = key_values(attributes, limits);
            trace::span::Event {
                time_unix_nano: event.time,
                name: event.name.into(),
                attributes,
                dropped_attributes_count,
            }
        });
        let links = links.iter().map(|link| trace::span::Link {
            trace_id: link.trace_id.into(),
            span_id: link.span_id.into(),
            ..Default::default()
        });
        let encoded = trace::Span {
            trace_id: span.trace_id.into(),
            span_id: span.span_id.into(),
            trace_state: span.trace_state.clone(),
            parent_span_id: span.parent_id.map(Vec::from).unwrap_or_default(),
            flags: span_flags(span),
            name: span.name.clone(),
            kind: span.kind as i32,
            start_time_unix_nano: span.start,
            end_time_unix_nano: span.end,
            attributes: Vec::new(),
            dropped_attributes_count,
            events: events.collect(),
            dropped_events_count: span.dropped_events.saturating_add(dropped_events),
            links: links.collect(),
            dropped_links_count,
            status: span
                .error
                .clone()
                .map(|message| trace::Status { message, code: trace::status::StatusCode::Error as i32 }),
        };
        let mut bytes = Vec::with_capacity(1024);
        encoded.encode_raw(&mut bytes);
        attributes.iter().for_each(|attribute| add_to_span(&mut bytes, attribute, limits));
        bytes.shrink_to_fit();
        bytes
    }

    fn metric(&self, series: &[Series], window: Window) -> Vec<u8> {
        let instrument = series[0].instrument;
        let attributes = |series| key_values(&labels(series).0, &Limits::NONE);
        let data = if let Data::Histogram(bounds) = instrument.data {
            let point = |series| metrics::HistogramDataPoint {
                attributes: attributes(series),
                start_time_unix_nano: window.start,
                time_unix_nano: window.end,
                count: series.count,
                sum: Some(series.sum),
                bucket_counts: series.buckets.clone(),
                explicit_bounds: bounds.into(),
                min: series.min,
                max: series.max,
                ..Default::default()
            };
            let data_points = series.iter().map(point).collect();
            metrics::metric::Data::Histogram(metrics::Histogram {
                data_points,
                aggregation_temporality: window.temporality,
            })
        } else {
            use metrics::number_data_point::Value::{AsDouble, AsInt};
            let point = |series| metrics::NumberDataPoint {
                attributes: attributes(series),
                start_time_unix_nano: window.start,
                time_unix_nano: window.end,
                value: Some(if matches!(instrument.data, Data::Count) {
                    AsInt(series.sum as i64)
                } else {
                    AsDouble(series.sum)
                }),
                ..Default::default()
            };
            let data_points = series.iter().map(point).collect();
            metrics::metric::Data::Sum(metrics::Sum {
                data_points,
                aggregation_temporality: window.temporality,
                is_monotonic: true,
            })
        };
        let (name, description, unit) = (instrument.name.into(), instrument.description.into(), instrument.unit.into());
        metrics::Metric { name, description, unit, data: Some(data), metadata: Vec::new() }.encode_to_vec()
    }

    /// Both signals nest alike: field 1 of the request holds the resource (1) and a group (2) of the scope (1)
    /// and the items (2). Writing those by hand spares decoding the items again.
    fn request(&self, _signal: Signal, resource: &Attributes, items: &[&[u8]]) -> Vec<u8> {
        let scope =
            InstrumentationScope { name: SCOPE.into(), version: VERSION.into(), ..Default::default() }.encode_to_vec();
        let resource =
            Resource { attributes: key_values(&resource.0, &Limits::NONE), ..Default::default() }.encode_to_vec();
        let framed = |length: usize| 1 + prost::length_delimiter_len(length) + length;
        let group = framed(scope.len()) + items.iter().map(|item| framed(item.len())).sum::<usize>();
        let whole = framed(resource.len()) + framed(group);
        let mut out = Vec::with_capacity(framed(whole));
        let mut field = |number, length: usize, bytes: &[u8]| {
            encode_key(number, WireType::LengthDelimited, &mut out);
            encode_varint(length as u64, &mut out);
            out.extend_from_slice(bytes);
        };
        field(1, whole, &[]);
        field(1, resource.len(), &resource);
        field(2, group, &[]);
        field(1, scope.len(), &scope);
        items.iter().for_each(|item| field(2, item.len(), item));
        out
    }
}

/// Text is written in place: the generated types would copy each key and value first, a tenth of a span's cost.
fn add_to_span(span: &mut Vec<u8>, attribute: &(&str, Value), limits: &Limits) {
    const ATTRIBUTES: u32 = 9;
    let (key, Value::Text(text)) = attribute else {
        return message::encode_repeated(ATTRIBUTES, &key_values(std::slice::from_ref(attribute), limits), span);
    };
    let text = limits.text(text);
    let field = |length: usize| 1 + encoded_len_varint(length as u64) + length;
    // KeyValue { 1: key, 2: AnyValue { 1: text } }
    let value = field(text.len());
    for (tag, length, bytes) in
        [(ATTRIBUTES, field(key.len()) + field(value), ""), (1, key.len(), key), (2, value, ""), (1, text.len(), text)]
    {
        encode_key(tag, WireType::LengthDelimited, span);
        encode_varint(length as u64, span);
        span.extend_from_slice(bytes.as_bytes());
    }
}

fn key_values(attributes: &[(&str, Value)], limits: &Limits) -> Vec<KeyValue> {
    let text = |text: &str| any_value::Value::StringValue(limits.text(text).to_owned());
    let key_value = |(key, value): &(&str, Value)| {
        let value = match value {
            Value::Text(it) => text(it),
            Value::Int(it) => any_value::Value::IntValue(*it),
            Value::Float(it) => any_value::Value::DoubleValue(*it),
            Value::Bool(it) => any_value::Value::BoolValue(*it),
            Value::List(it) => {
                any_value::Value::ArrayValue(ArrayValue { values: vec![AnyValue { value: Some(text(it)) }] })
            }
        };
        KeyValue { key: (*key).to_owned(), value: Some(AnyValue { value: Some(value) }), key_strindex: 0 }
    };
    attributes.iter().map(key_value).collect()
}
