//! What each answer of a collector leads to.

use crate::session::{Session, collector, dropped, nth_request, reply, turns};
use crate::support::{Answer, Sink, wait_for};
use std::time::{Duration, SystemTime};

#[test]
fn passing_failures_are_tried_again_and_said_once() {
    let raw = |bytes: &[u8]| Answer::Last(bytes.into());
    let cases = [
        (reply("429 Slow", ""), "429"),
        (reply("502 Gateway", "<html>"), "502"),
        (reply("503 Busy\r\nRetry-After: soon", ""), "503"),
        (reply("504 Late\r\nRetry-After: Thu, 01 Jan 2015 00:00:00 GMT", ""), "504"),
        (raw(b""), "closed the connection"),
        (raw(b"HTTP/1.1 20"), "closed the connection"),
        (Answer::Reset, "closed the connection"),
        (raw(b"\0\0\0\x04\0\0\0\0\0\xff garbage\r\n\r\n"), "not HTTP/1"),
    ];
    each(&cases, |(answer, words)| {
        let (waits, log) = retries(&[answer.clone(), answer.clone()], &[]);
        assert!(waits[0] >= 0.25 && waits[1] >= 0.5, "{words}: {waits:?}");
        assert!(log.contains(words) && log.lines().count() == 1, "{words}: {log}");
    });
}

#[test]
fn a_hang_is_tried_again_after_the_timeout() {
    let (_, log) = retries(&[Answer::Bytes(Vec::new())], &[("OTEL_EXPORTER_OTLP_TIMEOUT", "1500")]);
    assert!(log.contains("did not answer in time"), "{log}");
}

#[test]
fn retry_after_is_obeyed_in_seconds() {
    assert!(retries(&[reply("429 Slow\r\nRetry-After: 2", "")], &[]).0[0] >= 2.0);
}

#[test]
fn retry_after_is_obeyed_as_a_date() {
    let due = SystemTime::now() + Duration::from_secs(4);
    retries(&[reply(&format!("503 Busy\r\nRetry-After: {}", httpdate::fmt_http_date(due)), "")], &[]);
    // The date has whole seconds.
    assert!(SystemTime::now() + Duration::from_secs(1) >= due);
}

#[test]
fn other_answers_are_final_and_their_losses_counted() {
    let partial = r#"{"partialSuccess":{"rejectedSpans":"1","errorMessage":"too old"}}"#;
    let cases = [
        (reply("400 Bad\r\nContent-Type: application/x-protobuf", b"\x08\x03\x12\x04oops"), "400. It said: oops", 2),
        (reply("401 Who", r#"{"message":"no key"}"#), "OTEL_EXPORTER_OTLP_HEADERS. It said: no key", 2),
        (reply("404 Gone", ""), "Check the path", 2),
        (reply("408 Late", ""), "408", 2),
        (reply("413 Large", ""), "413", 2),
        (reply("500 Oops\r\nRetry-After: 1", "\x1b[2Jbroken\nline"), "It said: ␛[2Jbroken line", 2),
        (reply("200 OK\r\nContent-Type: text/html", "<html>"), "web page", 2),
        (reply("200 OK", vec![b' '; 5 << 20]), "over 4 MiB", 2),
        (reply("503 Busy", vec![b' '; 5 << 20]), "over 4 MiB", 2),
        (reply("200 OK", partial), "rejected 1 item(s). It said: too old", 2),
        (reply("200 OK", b"\x0a\x07\x08\x01\x12\x03old"), "rejected 1 item(s). It said: old", 2),
        (reply("200 OK", r#"{"partialSuccess":{"errorMessage":"mind"}}"#), "with a warning. It said: mind", 0),
        (reply("200 OK", r#"{"partialSuccess":{}}"#), "", 0),
        (reply("200 OK", b"\x0a\x00"), "", 0),
        (reply("202 Accepted", b"\xff\xfe"), "", 0),
        (Answer::Last(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut".into()), "", 0),
    ];
    each(&cases, |(answer, words, lost)| {
        let (sink, metrics) = (collector(&[answer.clone(), answer.clone()]), Sink::start());
        let mut session = with_metrics(&sink, &metrics, "60000");
        for turn in 0..3 {
            session.turn();
            assert_eq!(turns(&nth_request(&sink, turn).body), [turn], "{words}");
        }
        let log = session.finish();
        assert!(log.contains(words) && log.lines().count() == usize::from(!words.is_empty()), "{words}: {log}");
        assert_eq!(dropped(&metrics, "export_refused").unwrap_or(0), *lost, "{words}");
    });
}

#[test]
fn a_warning_does_not_hide_a_later_loss() {
    let answers = [r#"{"partialSuccess":{"errorMessage":"mind"}}"#, r#"{"partialSuccess":{"rejectedSpans":1}}"#];
    let sink = collector(&answers.map(|body| reply("200 OK", body)));
    let mut session = Session::to(&sink.url, &[]);
    for words in ["mind", "rejected 1"] {
        session.turn();
        session.wait_for_log(words);
    }
}

#[test]
fn one_connection_carries_every_request_even_after_a_refusal() {
    let sink = collector(&[reply("200 OK", "{}"), reply("400 Bad", "no")]);
    let mut session = Session::to(&sink.url, &[]);
    for turn in 0..4 {
        session.turn();
        let request = nth_request(&sink, turn);
        assert_eq!((request.connection, &*request.headers["content-type"]), (0, "application/json"));
        assert!(request.headers["user-agent"].starts_with("acpscope-otlp-rust/"));
    }
}

#[test]
fn metrics_that_are_out_of_date_are_not_tried_again() {
    let (sink, metrics) = (Sink::start(), collector(&[Answer::Bytes(Vec::new())]));
    let mut session = with_metrics(&sink, &metrics, "50");
    session.turn();
    nth_request(&metrics, 0);
    session.turn();
    let retry = wait_for("a retry", || metrics.requests().into_iter().nth(1));
    let body: serde_json::Value = serde_json::from_slice(&retry.body).unwrap();
    let sent = body["resourceMetrics"][0]["scopeMetrics"][0]["metrics"].as_array().unwrap().iter();
    let durations = sent.filter(|metric| metric["name"] == "gen_ai.client.operation.duration");
    // The zero that a series begins with is never out of date.
    assert_eq!(Vec::from_iter(durations.map(|metric| &metric["histogram"]["dataPoints"][0]["count"])), ["0", "2"]);
}

fn with_metrics(traces: &Sink, metrics: &Sink, interval: &str) -> Session {
    let urls = [format!("{}/v1/traces", traces.url), format!("{}/v1/metrics", metrics.url)];
    let variables = [
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*urls[0]),
        ("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", &urls[1]),
        ("OTEL_EXPORTER_OTLP_METRICS_TIMEOUT", "2000"),
        ("OTEL_METRIC_EXPORT_INTERVAL", interval),
    ];
    Session::start(&["--otlp-protocol", "http-json"], &variables)
}

/// Checks that one span is sent until it is taken. Returns the seconds between the tries, and the log.
fn retries(answers: &[Answer], variables: &[(&str, &str)]) -> (Vec<f64>, String) {
    let sink = collector(answers);
    let mut session = Session::to(&sink.url, variables);
    session.turn();
    let tries = Vec::from_iter((0..=answers.len()).map(|nth| nth_request(&sink, nth)));
    assert!(tries.iter().all(|request| turns(&request.body) == [0]));
    (tries.windows(2).map(|pair| (pair[1].arrived - pair[0].arrived).as_secs_f64()).collect(), session.finish())
}

/// The cases mostly wait, so a few run at a time.
fn each<T: Sync>(cases: &[T], check: impl Fn(&T) + Sync) {
    for cases in cases.chunks(4) {
        std::thread::scope(|scope| cases.iter().for_each(|case| _ = scope.spawn(|| check(case))));
    }
}
