//! What the OTLP receiver answers, in both encodings.

use crate::debugger::{DEBUGGER, Debugger, each};
use crate::support::bare;
use acpscope::otlp::proto::collector::trace::v1::ExportTraceServiceResponse;
use prost::Message;
use serde_json::{Value, json};

const JSON: (&str, &str) = ("content-type", "application/json");
const PROTOBUF: (&str, &str) = ("content-type", "application/x-protobuf");

/// `google.rpc.Status`
#[derive(Message)]
struct Status {
    #[prost(int32, tag = "1")]
    code: i32,
    #[prost(string, tag = "2")]
    message: String,
}

/// Protobuf: `content` in the field of the last number, that in the field of the one before, and so on.
pub fn nested(numbers: &[u32], content: &[u8]) -> Vec<u8> {
    numbers.iter().rev().fold(content.to_vec(), |inner, number| {
        let mut outer = Vec::new();
        prost::encoding::bytes::encode(*number, &inner, &mut outer);
        outer
    })
}

pub fn protobuf_span(id: &[u8]) -> Vec<u8> {
    [nested(&[1], &[0xaa; 16]), nested(&[2], id), nested(&[5], b"work")].concat()
}

fn json_span(id: u8) -> Value {
    json!({"traceId": "a".repeat(32), "spanId": id.to_string().repeat(16), "name": "work", "startTimeUnixNano": "1000"})
}

fn with(mut span: Value, key: &str, value: Value) -> Value {
    span[key] = value;
    span
}

fn request(spans: &[Value]) -> Value {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
}

fn stored(it: &Debugger) -> Value {
    it.get(&format!("/api/sessions/{}/traces", "a".repeat(32)))["traces"].take()
}

/// The count and the message of a partial success.
fn rejected_in_protobuf(it: &Debugger, path: &str, body: &[u8]) -> Option<(i64, String)> {
    let reply = it.exchange("POST", path, &[PROTOBUF], body);
    assert_eq!(reply.status(), 200);
    let partial = ExportTraceServiceResponse::decode(&reply.body()[..]).unwrap().partial_success?;
    Some((partial.rejected_spans, partial.error_message))
}

#[test]
fn a_time_is_read_exactly_in_every_notation() {
    for (written, expected) in [
        ("1.7676072e18", "2026-01-05T10:00:00.000000+00:00"),
        (r#""1.7676072E+18""#, "2026-01-05T10:00:00.000000+00:00"),
        ("1767607200000001000.0", "2026-01-05T10:00:00.000001+00:00"),
        ("1.767607200123456e18", "2026-01-05T10:00:00.123456+00:00"),
        ("17676072001234579990e-1", "2026-01-05T10:00:00.123457+00:00"),
    ] {
        let it = Debugger::start();
        let span = with(json_span(1), "startTimeUnixNano", json!("TIME"));
        let body = request(&[span]).to_string().replace(r#""TIME""#, written);
        assert_eq!(it.send("POST", "/v1/traces", &[JSON], body.as_bytes()), (200, json!({})));
        assert_eq!(stored(&it)[0]["timestamp"], expected, "{written}");
    }
}

#[test]
fn a_bad_span_is_refused_alone() {
    let it = Debugger::start();
    let sprawling = json!([{"key": "input.value", "value": {"stringValue": format!("[{}]", "{},".repeat(100_000))}}]);
    for (key, value, cause) in [
        ("spanId", json!(""), "spanId"),
        ("spanId", json!("0".repeat(16)), "spanId"),
        ("traceId", json!("qqqqqqqqqqqqqqqqqqqqqg=="), "traceId"),
        ("startTimeUnixNano", json!("noon"), "nanoseconds"),
        ("startTimeUnixNano", json!(1767607200.5), "nanoseconds"),
        ("endTimeUnixNano", json!(-1), "nanoseconds"),
        ("endTimeUnixNano", json!(1e30), "nanoseconds"),
        ("attributes", sprawling, "1,000,000 items"),
    ] {
        let reply = it.call("POST", "/v1/traces", &request(&[with(json_span(2), key, value), json_span(1)]));
        let partial = &reply["partialSuccess"];
        assert!(partial["rejectedSpans"] == "1" && partial["errorMessage"].to_string().contains(cause), "{reply}");
        assert_eq!(each(&stored(&it), "event_type"), "agent_start agent_end");
    }
    let body = [&[][..], &[3; 8]].map(|id| nested(&[1, 2, 2], &protobuf_span(id))).concat();
    let (count, message) = rejected_in_protobuf(&it, "/v1/traces", &body).unwrap();
    assert!(count == 1 && message.contains("spanId"), "{message}");
    assert_eq!(stored(&it).as_array().unwrap().len(), 4);
}

#[test]
fn what_is_not_kept_is_a_partial_success() {
    let it = Debugger::start();
    let metrics = |scope| {
        let metrics = json!([{"sum": {"dataPoints": [{}, {}]}}, {"histogram": {"dataPoints": [{}]}}]);
        json!({"resourceMetrics": [{"scopeMetrics": [{"scope": {"name": scope}, "metrics": metrics}]}]})
    };
    assert_eq!(it.call("POST", "/v1/metrics", &metrics("theirs"))["partialSuccess"]["rejectedDataPoints"], "3");
    assert_eq!(it.call("POST", "/v1/metrics", &metrics("acpscope")), json!({}));
    let logs = json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [{}, {}]}]}]});
    assert_eq!(it.call("POST", "/v1/logs", &logs)["partialSuccess"]["rejectedLogRecords"], "2");

    let count = |path, body: &[u8]| rejected_in_protobuf(&it, path, body).map(|(count, _)| count);
    let metrics = |scope| nested(&[1, 2], &[nested(&[1, 1], scope), nested(&[2, 7, 1], b"").repeat(3)].concat());
    assert_eq!(count("/v1/metrics", &metrics(b"theirs")), Some(3));
    assert_eq!(count("/v1/metrics", &metrics(b"acpscope")), None);
    assert_eq!(count("/v1/logs", &nested(&[1, 2, 2], b"").repeat(2)), Some(2));

    assert_eq!(it.call("POST", "/v1/traces", &request(&[json_span(1)])), json!({}));
    it.call("DELETE", &format!("/api/sessions/{}", "a".repeat(32)), &Value::Null);
    assert_eq!(
        it.call("POST", "/v1/traces", &request(&[json_span(2)]))["partialSuccess"],
        json!({"rejectedSpans": "1", "errorMessage": "1 not stored: the session was deleted"})
    );
}

#[test]
fn a_body_in_another_shape_is_refused_and_an_empty_one_is_not() {
    let it = Debugger::start();
    let spans = json!([{"spans": [json_span(1)]}]);
    for (body, cause) in [
        (json!({"batches": [{"scopeSpans": spans}]}), "Tempo"),
        (json!({"trace": request(&[json_span(1)])}), "Tempo"),
        (json!({"data": [{"traceID": "a", "spans": [{"spanID": "b"}]}], "errors": null}), "Jaeger"),
        (json!([{"traceId": "a", "id": "b"}]), "resourceSpans: it must be a list in an object"),
        (json!({"resource_spans": [{"scope_spans": spans}]}), "'resource_spans' in place of 'resourceSpans'"),
        (json!({"resourceSpans": [{"instrumentationLibrarySpans": spans}]}), "in place of 'scopeSpans'"),
        (json!({"resourceSpans": [{"scopeSpans": [json_span(1)]}]}), "in place of 'spans'"),
        (json!({"resourceSpans": [{"scopeSpans": [{"spans": json_span(1)}]}]}), "spans: it must be a list"),
        (request(&[json!({"traceId": "AAAA"})]), "no valid span; 1 not stored: a traceId"),
    ] {
        let (status, reply) = it.send("POST", "/v1/traces", &[JSON], body.to_string().as_bytes());
        assert!(status == 400 && reply["code"] == 3 && reply["message"].to_string().contains(cause), "{body}: {reply}");
    }
    for empty in [json!({}), request(&[]), json!({"resourceSpans": [{"resource": {}}], "later": 1})] {
        assert_eq!(it.call("POST", "/v1/traces", &empty), json!({}));
    }
    assert_eq!(rejected_in_protobuf(&it, "/v1/traces", b""), None);
    assert!(it.sessions().is_empty());
}

#[test]
fn a_refusal_is_a_status_in_the_requests_encoding() {
    let it = Debugger::start_with(bare(DEBUGGER).env("ACPSCOPE_API_KEY", "sesame"));
    let key = ("authorization", "Bearer sesame");
    let old_shape = nested(&[1, 1000, 2], &protobuf_span(&[1; 8]));
    for (path, headers, body, status, code, cause) in [
        ("/v1/traces", &[PROTOBUF][..], &b""[..], 401, 16, "Authorization"),
        ("/v1/traces", &[PROTOBUF, key], b"\x0a\x05", 400, 3, "decode"),
        ("/v1/traces", &[PROTOBUF, key], &old_shape, 400, 3, "instrumentation_library_spans"),
        ("/v1/metrics", &[PROTOBUF, key, ("content-encoding", "br")], b"", 415, 3, "Content-Encoding"),
        ("/v1/profiles", &[PROTOBUF, key], b"", 404, 12, "no route"),
    ] {
        let reply = it.exchange("POST", path, headers, body);
        assert_eq!(reply.headers()["content-type"], PROTOBUF.1);
        let said = Status::decode(&reply.body()[..]).unwrap();
        assert!(reply.status() == status && said.code == code && said.message.contains(cause), "{said:?}");
    }
    assert_eq!(it.send("POST", "/v1/traces", &[JSON], b"{}").1["code"], 16);
}

#[test]
fn the_doctors_span_is_accepted_and_not_stored() {
    let it = Debugger::start();
    for (is_doctor, sessions) in [(true, 0), (false, 1)] {
        let mut body = request(&[json_span(1)]);
        let mark = json!({"key": "acpscope.doctor", "value": {"boolValue": is_doctor}});
        body["resourceSpans"][0]["resource"] = json!({"attributes": [mark]});
        assert_eq!(it.call("POST", "/v1/traces", &body), json!({}));
        assert_eq!(it.sessions().len(), sessions);
    }
}

#[test]
fn very_many_empty_items_are_refused() {
    let it = Debugger::start();
    let in_protobuf: [(&[u32], u32, usize); 9] = [
        (&[], 1, 100_001),
        (&[1], 2, 100_000),
        (&[1, 1], 3, 100_000),
        (&[1, 1, 3], 3, 1_000_000),
        (&[1, 2], 2, 100_000),
        (&[1, 2, 2], 9, 1_000_000),
        (&[1, 2, 2], 11, 100_000),
        (&[1, 2, 2], 13, 100_000),
        (&[1, 2, 2, 9, 2, 5], 1, 1_000_000),
    ];
    for (around, item, count) in in_protobuf {
        let body = nested(around, &nested(&[item], b"").repeat(count));
        assert_eq!(it.exchange("POST", "/v1/traces", &[PROTOBUF], &body).status(), 413, "{around:?} {item}");
    }
    for (path, around, count) in [
        ("/v1/traces", r#"{"resourceSpans":[@]}"#, 100_001),
        ("/v1/traces", r#"{"resourceSpans":[{"scopeSpans":[{"spans":[@]}]}]}"#, 100_000),
        ("/v1/traces", r#"{"resourceSpans":[{"scopeSpans":[{"spans":[{"events":[@]}]}]}]}"#, 100_000),
        ("/api/traces", "[@]", 333_334),
        ("/api/traces", r#"{"events":[],"sessions":[{"config":{"a":[@]}}]}"#, 100_000),
        ("/api/import", r#"{"session":{},"checkpoints":[@]}"#, 333_334),
    ] {
        let body = around.replace('@', &vec!["{}"; count].join(","));
        assert_eq!(it.send("POST", path, &[JSON], body.as_bytes()).0, 413, "{around}");
    }
    // Just within the limit. The refused requests hold nothing any more.
    let body = nested(&[1, 2], &[nested(&[2], b"").repeat(99_997), nested(&[2], &protobuf_span(&[1; 8]))].concat());
    assert_eq!(rejected_in_protobuf(&it, "/v1/traces", &body).unwrap().0, 99_997);
}

#[test]
fn a_batch_that_is_filed_in_parts_is_whole() {
    let it = Debugger::start();
    let large = json!([{"key": "note", "value": {"stringValue": format!("[{}", "{".repeat(15_000))}}]);
    let spans = [1, 2, 3, 4, 5].map(|id| with(json_span(id), "attributes", large.clone()));
    assert_eq!(it.call("POST", "/v1/traces", &request(&spans)), json!({}));
    assert_eq!(stored(&it).as_array().unwrap().len(), 10);
}
