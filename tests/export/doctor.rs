//! `acpscope doctor`

use crate::support::{Finished, Sink, Vacant, acpscope, run};

fn doctor(options: &[&str]) -> Finished {
    run(acpscope().arg("doctor").args(options).env("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer CANARY"), b"")
}

#[test]
fn it_names_each_source_and_sends_one_span() {
    let sink = Sink::start();
    let done = doctor(&sink.options());
    let rows = Vec::from_iter(done.text().lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")));
    let [span] = &sink.spans()[..] else { panic!("{:?}", sink.spans()) };
    for row in [
        format!("traces endpoint {}/v1/traces --otlp-endpoint", sink.url),
        "traces headers authorization=… OTEL_EXPORTER_OTLP_HEADERS".into(),
        "service name acp-agent default".into(),
        format!("ok: {} accepted the test span. Its trace id is {}.", sink.url, span["traceId"].as_str().unwrap()),
    ] {
        assert!(rows.contains(&row), "{row:?} is not in {rows:#?}");
    }
    assert_eq!(done.code, Some(0));
}

#[test]
fn the_test_span_is_marked_so_that_the_debugger_can_discard_it() {
    let sink = Sink::start();
    doctor(&sink.options());
    let body: serde_json::Value = serde_json::from_slice(&sink.requests()[0].body).unwrap();
    let mark = serde_json::json!({"key": "acpscope.doctor", "value": {"boolValue": true}});
    assert!(body["resourceSpans"][0]["resource"]["attributes"].as_array().unwrap().contains(&mark), "{body}");
}

#[test]
fn a_failure_is_explained_and_exits_1() {
    let vacant = Vacant::hold();
    let refusing = Sink::answering(|_| "HTTP/1.1 401 No\r\nContent-Length: 10\r\n\r\nbad CANARY".into());
    let lost = Sink::answering(|_| "HTTP/1.1 404 No\r\nContent-Length: 0\r\n\r\n".into());
    for (options, advice) in [
        (&["--otlp-endpoint", &vacant.url][..], "Start a collector"),
        (&refusing.options(), "OTEL_EXPORTER_OTLP_HEADERS"),
        (&lost.options(), "404"),
        (&["--no-export"], "is off"),
    ] {
        let done = doctor(options);
        let verdict = done.text().lines().last().unwrap();
        assert!(done.code == Some(1) && verdict.starts_with("failed: ") && verdict.contains(advice), "{verdict}");
        assert!(!done.text().contains("CANARY") && !done.stderr.contains("CANARY"), "{verdict}");
    }
}
