//! `acpscope export`

use crate::dialogue::{DRAIN, TOOL, TURN, WHOLE_TURN, play, scripted};
use crate::support::{Sink, acpscope, attribute, run};
use crate::{V1, export, files};
use serde_json::Value;

#[test]
fn a_tape_gives_the_very_spans_that_its_live_run_sent() {
    let parent = "00-11111111111111111111111111111111-2222222222222222-01";
    // What only the live run is told, what both are told, and the inherited context.
    let cases: [(&[&str], &[&str], &str); 3] = [
        (&[], &[], ""),
        (&["--trace-per", "connection"], &["--record-content"], parent),
        (&[], &["--hide-titles"], parent),
    ];
    for (recorded, shared, parent) in cases {
        let (folder, live) = (tempfile::tempdir().unwrap(), Sink::start());
        let options =
            [&live.options()[..], &["--tape-dir", folder.path().to_str().unwrap()], recorded, shared].concat();
        play(scripted(&options, WHOLE_TURN, "exit 3").env("TRACEPARENT", parent), WHOLE_TURN).finish();
        let (done, later) = export(&files(folder.path())[0], shared);
        assert_eq!(done.code, Some(0), "{done:?}");
        assert!([TURN, TOOL, "acp_session"].iter().all(|name| live.spans().iter().any(|span| span["name"] == *name)));
        assert_eq!(later.spans(), live.spans());
        assert_eq!(resource(&later), resource(&live));
        assert!(!live.metrics().is_empty());
        assert_eq!(untimed(later.metrics()), untimed(live.metrics()));
    }
}

#[test]
fn content_stays_on_the_tape_unless_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let mut proxy = crate::dialogue::talk(&crate::recording(folder.path()), WHOLE_TURN, DRAIN);
    proxy.close_stdin();
    proxy.finish();
    for (options, expected) in [(&[][..], false), (&["--record-content"], true)] {
        let spans = Value::from(export(&files(folder.path())[0], options).1.spans());
        assert_eq!(spans.to_string().contains("private words"), expected);
    }
}

#[test]
fn metrics_cover_the_time_of_the_tape() {
    let metric = export(V1, &[]).1.wait_for_metric("gen_ai.client.operation.duration");
    let point = &metric["histogram"]["dataPoints"][0];
    assert_eq!([&point["startTimeUnixNano"], &point["timeUnixNano"]], ["1767607200000000000", "1767607205000000000"]);
}

#[test]
fn a_flag_beats_the_header() {
    let turn = export(V1, &["--trace-per", "turn"]).1.wait_for_span(TURN);
    assert_ne!(turn["traceId"], "1".repeat(32));
    assert_eq!(attribute(&turn, "acp.outcome").unwrap(), "ok");
}

#[test]
fn the_status_is_1_unless_all_was_accepted() {
    fn partly(_: usize) -> String {
        let body = r#"{"partialSuccess":{"rejectedSpans":"1"}}"#;
        format!("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}", body.len())
    }
    let refusing = Sink::answering(|_| "HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n".into());
    for (sink, disabled, said) in [
        (refusing, "false", "1 more tape(s) not sent"),
        (Sink::answering(partly), "false", "of 4 spans"),
        (Sink::start(), "true", "nothing was sent"),
    ] {
        let done =
            run(acpscope().args(["export", V1, V1]).args(sink.options()).env("OTEL_SDK_DISABLED", disabled), b"");
        assert!(done.code == Some(1) && done.stderr.contains(said), "{done:?}");
    }
}

#[test]
fn a_tape_that_cannot_be_read_does_not_hold_back_the_others() {
    let (done, sink) = export("missing.jsonl", &[V1]);
    assert!(done.code == Some(2) && done.stderr.contains("missing.jsonl: No such file"), "{done:?}");
    assert_eq!(sink.spans().len(), 4);
}

#[test]
fn there_is_no_progress_bar_in_a_pipe() {
    let (done, _) = export(V1, &[]);
    assert!(done.stdout.is_empty() && !done.stderr.contains(['\r', '\x1b']), "{done:?}");
}

#[test]
fn the_output_may_not_be_a_tape() {
    let tape = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy(V1, &tape).unwrap();
    let done = run(acpscope().arg("export").arg(tape.path()).arg("--otlp-file").arg(tape.path()), b"");
    assert!(done.code == Some(2) && done.stderr.contains("one of the tapes"), "{done:?}");
    assert_eq!(std::fs::read(tape).unwrap(), std::fs::read(V1).unwrap());
}

fn resource(sink: &Sink) -> Value {
    let request = sink.requests().into_iter().find(|request| request.path == "/v1/traces").unwrap();
    serde_json::from_slice::<Value>(&request.body).unwrap()["resourceSpans"][0]["resource"].take()
}

/// A live run stamps its metrics with the time of sending.
fn untimed(mut metrics: Vec<Value>) -> Vec<Value> {
    let data = metrics.iter_mut().flat_map(|metric| metric.as_object_mut().unwrap().values_mut());
    let points = data.filter_map(|data| data.get_mut("dataPoints")?.as_array_mut()).flatten();
    points.for_each(|point| point["timeUnixNano"] = Value::Null);
    metrics
}
