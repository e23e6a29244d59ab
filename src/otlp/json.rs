//! OTLP's JSON encoding: ids in hex, enums as numbers, 64-bit integers as strings.

use super::settings::{Limits, within};
use super::{Encoder, SCOPE, Signal, VERSION, Window, labels, span_flags};
use crate::telemetry::{Attributes, Data, Series, Span, Value};
use crate::wire::{quote, to_hex};

pub struct JsonEncoder;

impl Encoder for JsonEncoder {
    fn span(&self, span: &Span, limits: &Limits) -> Vec<u8> {
        let (events, dropped_events) = within(&span.events, limits.events);
        let (links, dropped_links) = within(&span.links, limits.links);
        let events = list(&mut events.iter().map(|event| {
            let attributes = attributes(&event.attributes, limits.event_attributes, limits);
            format!(r#"{{"timeUnixNano":"{}","name":"{}",{attributes}}}"#, event.time, event.name)
        }));
        let ids = |trace_id: &[u8], span_id: &[u8]| {
            format!(r#""traceId":"{}","spanId":"{}""#, to_hex(trace_id), to_hex(span_id))
        };
        let links = list(&mut links.iter().map(|link| format!("{{{}}}", ids(&link.trace_id, &link.span_id))));
        let mut json = format!(
            r#"{{{},"flags":{},"name":{},"kind":{},"startTimeUnixNano":"{}","endTimeUnixNano":"{}",{},"events":{events},"links":{links}"#,
            ids(&span.trace_id, &span.span_id),
            span_flags(span),
            quote(&span.name),
            span.kind as i32,
            span.start,
            span.end,
            attributes(&span.attributes, limits.attributes, limits),
        );
        json.extend(span.parent_id.map(|id| format!(r#","parentSpanId":"{}""#, to_hex(&id))));
        json.extend((!span.trace_state.is_empty()).then(|| format!(r#","traceState":{}"#, quote(&span.trace_state))));
        json += &dropped("Events", span.dropped_events.saturating_add(dropped_events));
        json += &dropped("Links", dropped_links);
        json.extend(
            span.error.as_ref().map(|message| format!(r#","status":{{"code":2,"message":{}}}"#, quote(message))),
        );
        (json + "}").into_bytes()
    }

    fn metric(&self, series: &[Series], window: Window) -> Vec<u8> {
        let instrument = series[0].instrument;
        let points = list(&mut series.iter().map(|series| {
            let value = match instrument.data {
                Data::Count => format!(r#""asInt":"{}""#, series.sum as i64),
                Data::Amount => format!(r#""asDouble":{}"#, float(series.sum)),
                Data::Histogram(bounds) => format!(
                    r#""count":"{}","sum":{}{}{},"bucketCounts":{},"explicitBounds":{}"#,
                    series.count,
                    float(series.sum),
                    optional_float("min", series.min),
                    optional_float("max", series.max),
                    list(&mut series.buckets.iter().map(|count| format!(r#""{count}""#))),
                    list(&mut bounds.iter().copied().map(float)),
                ),
            };
            let attributes = attributes(&labels(series), usize::MAX, &Limits::NONE);
            format!(
                r#"{{{attributes},"startTimeUnixNano":"{}","timeUnixNano":"{}",{value}}}"#,
                window.start, window.end
            )
        }));
        let data = if matches!(instrument.data, Data::Histogram(_)) {
            r#""histogram":{"#
        } else {
            r#""sum":{"isMonotonic":true,"#
        };
        let head = format!(
            r#""name":"{}","description":"{}","unit":"{}""#,
            instrument.name, instrument.description, instrument.unit
        );
        format!(r#"{{{head},{data}"aggregationTemporality":{},"dataPoints":{points}}}}}"#, window.temporality)
            .into_bytes()
    }

    fn request(&self, signal: Signal, resource: &Attributes, items: &[&[u8]]) -> Vec<u8> {
        let (group, key) = if signal == Signal::Traces { ("Spans", "spans") } else { ("Metrics", "metrics") };
        let resource = attributes(resource, usize::MAX, &Limits::NONE);
        let scope = format!(r#""scope":{{"name":"{SCOPE}","version":"{VERSION}"}}"#);
        let head = format!(r#"{{"resource{group}":[{{"resource":{{{resource}}},"scope{group}":[{{{scope},"{key}":["#);
        [head.as_bytes(), &items.join(&b','), b"]}]}]}"].concat()
    }
}

fn attributes(attributes: &Attributes, limit: usize, limits: &Limits) -> String {
    let (kept, left_out) = within(&attributes.0, limit);
    let text = |text: &str| format!(r#"{{"stringValue":{}}}"#, quote(limits.text(text)));
    let list = list(&mut kept.iter().map(|(key, value)| {
        let value = match value {
            Value::Text(it) => text(it),
            Value::Int(it) => format!(r#"{{"intValue":"{it}"}}"#),
            Value::Float(it) => format!(r#"{{"doubleValue":{}}}"#, float(*it)),
            Value::Bool(it) => format!(r#"{{"boolValue":{it}}}"#),
            Value::List(it) => format!(r#"{{"arrayValue":{{"values":[{}]}}}}"#, text(it)),
        };
        format!(r#"{{"key":{},"value":{value}}}"#, quote(key))
    }));
    format!(r#""attributes":{list}{}"#, dropped("Attributes", left_out))
}

fn dropped(what: &str, count: u32) -> String {
    if count == 0 { String::new() } else { format!(r#","dropped{what}Count":{count}"#) }
}

fn optional_float(key: &str, number: Option<f64>) -> String {
    number.map(|number| format!(r#","{key}":{}"#, float(number))).unwrap_or_default()
}

fn list(items: &mut dyn Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}

/// JSON has no number for a sum that has overflowed.
fn float(number: f64) -> String {
    match number {
        f64::INFINITY => quote("Infinity"),
        f64::NEG_INFINITY => quote("-Infinity"),
        _ if number.is_nan() => quote("NaN"),
        _ => serde_json::to_string(&number).unwrap_or_default(),
    }
}

#[test]
fn numbers_that_json_lacks_are_spelt_out() {
    let spelt = [0.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN].map(float);
    assert_eq!(spelt, ["0.5", r#""Infinity""#, r#""-Infinity""#, r#""NaN""#]);
}
