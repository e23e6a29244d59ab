//! JSON and protobuf say the same. Protobuf is read with the types generated from the official definitions.

use crate::support::Sink;
use acpscope::conversation::{Conversation, Options};
use acpscope::otlp::proto::collector::metrics::v1::ExportMetricsServiceRequest;
use acpscope::otlp::proto::collector::trace::v1::ExportTraceServiceRequest;
use acpscope::otlp::proto::common::v1::{AnyValue, KeyValue, any_value};
use acpscope::otlp::proto::metrics::v1::{Metric, metric::Data, number_data_point};
use acpscope::otlp::proto::trace::v1::Span;
use acpscope::otlp::{Exporter, Flags, Patience, Settings};
use acpscope::privacy::PrivacyLevel;
use acpscope::tape::Reader;
use acpscope::telemetry::Telemetry;
use acpscope::wire::to_hex;
use prost::Message;
use serde_json::{Value, json};

#[test]
fn both_encodings_of_a_tape_agree() {
    for (tape, limit) in
        [("failed-turns", "128"), ("traceparent", "128"), ("subagent-meta", "128"), ("permission-first", "2")]
    {
        let [text, binary] = ["http/json", "http/protobuf"].map(|protocol| export(tape, protocol, limit));
        let (mut spans, mut metrics) = (Vec::new(), Vec::new());
        for request in binary.requests() {
            if request.path == "/v1/traces" {
                let request = ExportTraceServiceRequest::decode(&*request.body).unwrap();
                spans.extend(request.resource_spans[0].scope_spans[0].spans.iter().map(span));
            } else {
                let request = ExportMetricsServiceRequest::decode(&*request.body).unwrap();
                metrics.extend(request.resource_metrics[0].scope_metrics[0].metrics.iter().map(metric));
            }
        }
        assert!(!spans.is_empty() && !metrics.is_empty());
        assert_eq!(without_defaults(json!([spans, metrics])), without_defaults(json!([text.spans(), text.metrics()])));
    }
}

/// A tape gives the same ids and times on every run.
fn export(tape: &str, protocol: &str, attribute_limit: &str) -> Sink {
    let sink = Sink::start();
    let settings = Settings::resolve(&Flags::default(), &|name| match name {
        "OTEL_EXPORTER_OTLP_ENDPOINT" => Some(sink.url.clone()),
        "OTEL_EXPORTER_OTLP_PROTOCOL" => Some(protocol.into()),
        "OTEL_ATTRIBUTE_COUNT_LIMIT" => Some(attribute_limit.into()),
        _ => None,
    });
    let bytes = std::fs::read(format!("{}/fixtures/cases/{tape}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut reader = Reader::new(Box::new(std::io::Cursor::new(bytes)), 0).unwrap();
    let identity = reader.header.identity.clone();
    let (exporter, end) = (Exporter::new(settings, &identity, None, Patience::Tape), identity.nanos(60_000_000));
    let options = Options::new(true, reader.header.basis);
    let mut core =
        Conversation::new(options, Telemetry::new(identity, PrivacyLevel { content: true, titles: true }, exporter));
    while reader.next(|record, text| core.feed(record, text)).unwrap().is_some() {}
    core.close(60_000_000);
    let telemetry = core.listener();
    telemetry.sink.metrics_until(&mut telemetry.metrics, end);
    assert_eq!(telemetry.sink.finish(None).map(|tally| tally.failed), [0, 0]);
    sink
}

fn span(it: &Span) -> Value {
    let events = it.events.iter().map(|it| {
        json!({"timeUnixNano": it.time_unix_nano.to_string(), "name": it.name, "attributes": pairs(&it.attributes),
            "droppedAttributesCount": it.dropped_attributes_count})
    });
    let links = it.links.iter().map(|it| json!({"traceId": to_hex(&it.trace_id), "spanId": to_hex(&it.span_id)}));
    json!({
        "traceId": to_hex(&it.trace_id), "spanId": to_hex(&it.span_id), "parentSpanId": to_hex(&it.parent_span_id),
        "traceState": it.trace_state, "flags": it.flags, "name": it.name, "kind": it.kind,
        "startTimeUnixNano": it.start_time_unix_nano.to_string(), "endTimeUnixNano": it.end_time_unix_nano.to_string(),
        "attributes": pairs(&it.attributes), "droppedAttributesCount": it.dropped_attributes_count,
        "events": Value::from_iter(events), "droppedEventsCount": it.dropped_events_count,
        "links": Value::from_iter(links), "droppedLinksCount": it.dropped_links_count,
        "status": it.status.as_ref().map(|it| json!({"code": it.code, "message": it.message})),
    })
}

fn metric(it: &Metric) -> Value {
    let mut metric = json!({"name": it.name, "description": it.description, "unit": it.unit});
    match it.data.as_ref().unwrap() {
        Data::Sum(sum) => {
            let points = sum.data_points.iter().map(|it| {
                let (key, value) = match it.value.unwrap() {
                    number_data_point::Value::AsInt(it) => ("asInt", json!(it.to_string())),
                    number_data_point::Value::AsDouble(it) => ("asDouble", json!(it)),
                };
                json!({key: value, "attributes": pairs(&it.attributes),
                    "startTimeUnixNano": it.start_time_unix_nano.to_string(), "timeUnixNano": it.time_unix_nano.to_string()})
            });
            metric["sum"] = json!({"dataPoints": Value::from_iter(points), "isMonotonic": sum.is_monotonic,
                "aggregationTemporality": sum.aggregation_temporality});
        }
        Data::Histogram(histogram) => {
            let points = histogram.data_points.iter().map(|it| {
                json!({"count": it.count.to_string(), "sum": it.sum, "min": it.min, "max": it.max,
                    "bucketCounts": Value::from_iter(it.bucket_counts.iter().map(u64::to_string)),
                    "explicitBounds": it.explicit_bounds, "attributes": pairs(&it.attributes),
                    "startTimeUnixNano": it.start_time_unix_nano.to_string(), "timeUnixNano": it.time_unix_nano.to_string()})
            });
            metric["histogram"] = json!({"dataPoints": Value::from_iter(points),
                "aggregationTemporality": histogram.aggregation_temporality});
        }
        other => panic!("{other:?}"),
    }
    metric
}

fn pairs(pairs: &[KeyValue]) -> Value {
    pairs.iter().map(|it| json!({"key": it.key, "value": it.value.as_ref().map(any)})).collect()
}

fn any(value: &AnyValue) -> Value {
    match value.value.as_ref().unwrap() {
        any_value::Value::StringValue(it) => json!({"stringValue": it}),
        any_value::Value::IntValue(it) => json!({"intValue": it.to_string()}),
        any_value::Value::DoubleValue(it) => json!({"doubleValue": it}),
        any_value::Value::BoolValue(it) => json!({"boolValue": it}),
        any_value::Value::ArrayValue(it) => {
            json!({"arrayValue": {"values": Value::from_iter(it.values.iter().map(any))}})
        }
        other => panic!("{other:?}"),
    }
}

/// A field at its default may be left out. Doubles are narrowed, since `serde_json` may misread their last bit.
fn without_defaults(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_defaults).collect(),
        Value::Object(fields) => {
            let set = fields.into_iter().filter(|(_, it)| ![json!(null), json!(""), json!(0)].contains(it));
            set.map(|(key, it)| (key, without_defaults(it))).collect()
        }
        Value::Number(it) if it.is_f64() => json!(it.as_f64().unwrap() as f32),
        other => other,
    }
}
