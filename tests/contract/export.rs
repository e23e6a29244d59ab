//! When spans leave, and what a collector's failure may cost.

use crate::IDLE;
use crate::dialogue::{DRAIN, OPEN_TURN, TOOL, TURN, WHOLE_TURN, play, scripted, talk};
use crate::support::{Running, Sink, Vacant, attribute, wait_for};

#[test]
fn a_span_leaves_while_the_connection_is_open() {
    let sink = Sink::start();
    let _proxy = talk(&sink.options(), WHOLE_TURN, DRAIN);
    check_outcomes(&sink, "ok");
    assert!(sink.spans().iter().all(|span| span["name"] != "acp_session"));
}

#[test]
fn end_of_input_or_a_signal_sends_spans_without_the_batch_delay() {
    for stop in [Running::close_stdin, |proxy: &mut Running| proxy.signal(libc::SIGTERM)] {
        let sink = Sink::start();
        let mut command = scripted(&sink.options(), WHOLE_TURN, &format!("trap '' TERM; echo ready; {IDLE}"));
        let mut proxy = play(command.env("OTEL_BSP_SCHEDULE_DELAY", "600000"), WHOLE_TURN);
        assert_eq!(proxy.line(), "ready");
        stop(&mut proxy);
        check_outcomes(&sink, "ok");
        assert_eq!(attribute(&sink.wait_for_span("acp_session"), "process.exit.code"), None);
    }
}

#[test]
fn metrics_leave_while_the_connection_is_open() {
    let sink = Sink::start();
    let mut command = scripted(&sink.options(), WHOLE_TURN, DRAIN);
    let _proxy = play(command.env("OTEL_METRIC_EXPORT_INTERVAL", "100"), WHOLE_TURN);
    sink.wait_for_metric("gen_ai.client.operation.duration");
}

#[test]
fn open_spans_and_the_exit_code_survive_a_crash() {
    let sink = Sink::start();
    assert_eq!(talk(&sink.options(), OPEN_TURN, "exit 3").finish().code, Some(3));
    check_outcomes(&sink, "unfinished");
    assert_eq!(attribute(&sink.wait_for_span("acp_session"), "process.exit.code").unwrap(), "3");
}

#[test]
fn open_spans_survive_sigterm() {
    let sink = Sink::start();
    let proxy = talk(&sink.options(), OPEN_TURN, "exec sleep 600");
    proxy.signal(libc::SIGTERM);
    assert_eq!(proxy.finish().code, Some(128 + libc::SIGTERM));
    check_outcomes(&sink, "unfinished");
    check_each_span_left_once(&sink);
}

#[test]
fn open_spans_survive_a_signal_to_the_whole_group() {
    let sink = Sink::start();
    let proxy = talk(&sink.options(), OPEN_TURN, "exec sleep 600");
    // SAFETY: no memory is involved, and the group is the one that this test started.
    assert_eq!(unsafe { libc::killpg(proxy.pid(), libc::SIGTERM) }, 0);
    assert_eq!(proxy.finish().code, Some(128 + libc::SIGTERM));
    check_outcomes(&sink, "unfinished");
    check_each_span_left_once(&sink);
}

#[test]
fn open_spans_leave_when_the_agent_outlasts_a_signal() {
    let sink = Sink::start();
    let mut proxy = talk(&sink.options(), OPEN_TURN, &format!("trap '' TERM; echo ready; {DRAIN}"));
    assert_eq!(proxy.line(), "ready");
    proxy.signal(libc::SIGTERM);
    check_outcomes(&sink, "unfinished");
    sink.wait_for_span("acp_session");
    proxy.close_stdin();
    assert_eq!(proxy.finish().code, Some(0));
    check_each_span_left_once(&sink);
}

#[test]
fn the_connection_and_metrics_leave_when_the_agent_outlasts_its_input() {
    let sink = Sink::start();
    let mut proxy = talk(&sink.options(), WHOLE_TURN, IDLE);
    proxy.close_stdin();
    assert_eq!(attribute(&sink.wait_for_span("acp_session"), "process.exit.code"), None);
    sink.wait_for_metric("gen_ai.client.operation.duration");
    proxy.signal(libc::SIGTERM);
    proxy.finish();
    check_each_span_left_once(&sink);
}

#[test]
fn with_no_collector_the_agent_runs_and_one_line_says_what_to_do() {
    let vacant = Vacant::hold();
    let mut proxy = talk(&["--otlp-endpoint", &vacant.url], WHOLE_TURN, DRAIN);
    proxy.close_stdin();
    let done = proxy.finish();
    assert_eq!((done.code, done.stderr.lines().count()), (Some(0), 1), "{done:?}");
    assert!(done.stderr.contains(&vacant.url) && done.stderr.contains("--no-export"), "{done:?}");
}

#[test]
fn a_hanging_collector_stalls_neither_the_traffic_nor_our_exit() {
    let sink = Sink::hanging();
    let mut command = scripted(&sink.options(), WHOLE_TURN, "cat");
    // Longer than the test's deadline, so that the request's own timeout cannot be what lets us go.
    let mut proxy = play(command.env("OTEL_EXPORTER_OTLP_TIMEOUT", "600000"), WHOLE_TURN);
    wait_for("a request", || sink.requests().pop());
    proxy.send("still here\n");
    assert_eq!(proxy.line(), "still here");
    proxy.close_stdin();
    assert_eq!(proxy.finish().code, Some(0));
}

#[test]
fn a_collector_that_asks_us_to_wait_does_not_hold_our_exit() {
    let sink = Sink::answering(|_| "HTTP/1.1 503 Busy\r\nRetry-After: 600\r\nContent-Length: 0\r\n\r\n".into());
    let mut proxy = talk(&sink.options(), WHOLE_TURN, DRAIN);
    wait_for("a request", || sink.requests().pop());
    proxy.close_stdin();
    assert_eq!(proxy.finish().code, Some(0));
}

#[test]
fn no_export_sends_nothing() {
    let sink = Sink::start();
    let mut command = scripted(&["--no-export"], WHOLE_TURN, ":");
    let done = play(command.env("OTEL_EXPORTER_OTLP_ENDPOINT", &sink.url), WHOLE_TURN).finish();
    assert_eq!((done.code, &*done.stderr, sink.requests().len()), (Some(0), "", 0));
}

#[test]
fn content_leaves_only_when_asked_for_and_secrets_never() {
    for (flags, expected) in [
        (&[][..], [true, false, false]),
        (&["--hide-titles"], [false, false, false]),
        (&["--record-content"], [true, true, false]),
    ] {
        let sink = Sink::start();
        talk(&[&sink.options(), flags].concat(), WHOLE_TURN, ":").finish();
        sink.wait_for_span(TURN);
        let sent = String::from_utf8(sink.requests().into_iter().flat_map(|request| request.body).collect()).unwrap();
        let found = ["Look around", "private words", "planted-secret"].map(|text| sent.contains(text));
        assert_eq!(found, expected, "{flags:?}");
    }
}

#[track_caller]
fn check_outcomes(sink: &Sink, expected: &str) {
    for name in [TURN, TOOL] {
        assert_eq!(attribute(&sink.wait_for_span(name), "acp.outcome").unwrap(), expected, "{name}");
    }
}

#[track_caller]
fn check_each_span_left_once(sink: &Sink) {
    let mut names = Vec::from_iter(sink.spans().iter().map(|span| span["name"].as_str().unwrap().to_owned()));
    names.sort();
    assert_eq!(names, ["acp_session", TOOL, "initialize", TURN, "session/new"]);
}
