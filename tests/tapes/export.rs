//! `acpscope export`

use crate::dialogue::{DRAIN, TOOL, TURN, WHOLE_TURN, play, scripted};
use crate::support::{Running, Sink, acpscope, attribute, run, wrap};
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
fn the_live_runs_resource_is_kept_without_its_secrets_unless_another_is_given() {
    let (folder, live) = (tempfile::tempdir().unwrap(), Sink::start());
    let options = [&live.options()[..], &["--tape-dir", folder.path().to_str().unwrap(), "--service-name", "mine"]];
    let attributes = "team=a%22b,region=north,api_token=planted-0123456789";
    run(wrap(&options.concat(), "exit 0").env("OTEL_RESOURCE_ATTRIBUTES", attributes), b"");
    let tape = &files(folder.path())[0];
    assert!(!std::fs::read_to_string(tape).unwrap().contains("planted"));
    let values = |sink: &Sink| ["service.name", "team", "region"].map(|key| attribute(&resource(sink), key).unwrap());
    assert_eq!(values(&export(tape, &[]).1), ["mine", "a\"b", "north"]);
    let (later, mut command) = (Sink::start(), acpscope());
    command.arg("export").arg(tape).args(later.options()).args(["--service-name", "other"]);
    run(command.env("OTEL_RESOURCE_ATTRIBUTES", "region=south"), b"");
    assert_eq!(values(&later), ["other", "a\"b", "south"]);
}

#[test]
fn a_flood_of_stderr_leaves_the_spans_their_live_ids() {
    let (folder, live) = (tempfile::tempdir().unwrap(), Sink::start());
    let options = [&live.options()[..], &["--tape-dir", folder.path().to_str().unwrap(), "--max-tape-size", "50KB"]];
    let flood = "yes | head -n 5000 >&2; echo '{}'; read -r line; echo '{\"id\":2,\"result\":{}}'";
    let mut proxy = Running::start(&mut wrap(&options.concat(), flood));
    proxy.line();
    proxy.send(format!("{}\n", WHOLE_TURN[2].0));
    proxy.finish();
    assert_eq!(live.spans().len(), 2);
    assert_eq!(export(&files(folder.path())[0], &[]).1.spans(), live.spans());
}

#[test]
fn a_folder_stands_for_its_tapes() {
    let folder = tempfile::tempdir().unwrap();
    let (done, _) = export(&folder, &[]);
    assert!(done.code == Some(2) && done.stderr.contains("no tapes here"), "{done:?}");
    for name in ["a.jsonl", "b.jsonl", "notes.txt"] {
        std::fs::copy(V1, folder.path().join(name)).unwrap();
    }
    let (done, sink) = export(&folder, &[]);
    assert_eq!((done.code, sink.spans().len()), (Some(0), 8), "{done:?}");
}

#[test]
fn a_cumulative_series_begins_with_a_zero() {
    let tape = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/real/claude-tools.jsonl");
    let points = |temporality: &str, name: &str, kind: &str| {
        let (sink, mut command) = (Sink::start(), acpscope());
        command.args(["export", tape]).args(sink.options());
        run(command.env("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", temporality), b"");
        let exports = sink.metrics().into_iter().filter(|metric| metric["name"] == name);
        Vec::from_iter(exports.map(|metric| metric[kind]["dataPoints"][0].clone()))
    };
    let counter = "gen_ai.client.inference.usage.output_tokens";
    let [zero, first] = &points("cumulative", counter, "sum")[..] else { panic!("not two points") };
    assert_eq!([&zero["asInt"], &first["asInt"]], ["0", "265"]);
    assert!(["attributes", "startTimeUnixNano"].iter().all(|key| zero[key] == first[key]));
    let time = |point: &Value| point["timeUnixNano"].as_str().unwrap().parse::<u64>().unwrap();
    assert_eq!(time(first) - time(zero), 1_000_000_000);
    let histogram = points("cumulative", "gen_ai.client.operation.duration", "histogram");
    assert!(histogram[0]["count"] == "0" && histogram[0]["min"].is_null() && histogram[1]["count"] == "1");
    assert_eq!(points("delta", counter, "sum").len(), 1);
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

#[test]
fn a_log_with_no_times_is_marked_and_gives_no_duration() {
    for (log, is_timed) in [("zed-copy-all.json", false), ("acp-devtools-export.json", true)] {
        let path = format!("fixtures/other-logs/{log}");
        let (done, sink) = export(&path, &[]);
        assert_eq!((done.code, sink.spans()), (Some(0), export(&path, &[]).1.spans()));
        assert!(sink.spans().iter().all(|span| attribute(span, "acp.untimed").is_none() == is_timed));
        let turn = sink.wait_for_span("invoke_agent sample-agent");
        assert_eq!(turn.to_string().contains("_ms"), is_timed);
        assert_eq!(sink.metrics().iter().any(|metric| metric["unit"] == "s"), is_timed);
    }
}
