//! A collector that is down, and then returns.

use crate::session::{Session, collector, dropped, nth_request, reply, turns};
use crate::support::{Closed, Sink};

#[test]
fn it_gets_every_span_once_and_in_order() {
    let port = Closed::hold();
    let mut session = Session::to(&port.url, &[]);
    // More than the 2048 that an SDK's queue holds.
    (0..2500).for_each(|_| session.turn());
    session.wait_for_log("cannot export");
    let sink = Sink::on(port.open(), |_| reply("200 OK", ""));
    assert_eq!(received(&sink, 2499), Vec::from_iter(0..2500));
    assert_eq!(session.finish().lines().count(), 1);
}

#[test]
fn no_number_of_failures_drops_a_span() {
    let sink = collector(&vec![reply("503 Busy\r\nRetry-After: 1", ""); 7]);
    let mut session = Session::to(&sink.url, &[]);
    session.turn();
    assert_eq!(turns(&nth_request(&sink, 7).body), [0]);
}

#[test]
fn a_full_backlog_loses_its_oldest_and_leaves_in_batches_under_4_mib() {
    let port = Closed::hold();
    let metrics = Sink::start();
    let metrics_url = format!("{}/v1/metrics", metrics.url);
    let variables = [
        ("WORDS", "10000"),
        ("OTEL_EXPORTER_OTLP_COMPRESSION", "none"),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &port.url),
        ("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", &metrics_url),
        ("OTEL_METRIC_EXPORT_INTERVAL", "1"),
    ];
    let mut session = Session::start(&["--otlp-protocol", "http-json"], &variables);
    // Each span has the reply twice, or 100 kB. The backlog and a batch on its way hold about 120 of them.
    for _ in 0..130 {
        let seen = metrics.requests().len();
        session.turn();
        // Metrics leave when the observer has caught up, so it never falls behind.
        nth_request(&metrics, seen);
    }
    session.wait_for_log("acp.proxy.dropped");
    let sink = Sink::on(port.open(), |_| reply("200 OK", ""));
    let received = received(&sink, 129);
    assert!(received.len() < 130 && received.ends_with(&Vec::from_iter(55..130)), "{received:?}");
    assert!(sink.requests().iter().all(|request| request.body.len() < 4 << 20));
    let log = session.finish();
    assert_eq!((log.lines().count(), dropped(&metrics, "export_backlog")), (2, Some(130 - received.len())), "{log}");
}

fn received(sink: &Sink, last: usize) -> Vec<usize> {
    let (mut received, mut nth) = (Vec::new(), 0);
    while !received.contains(&last) {
        received.extend(turns(&nth_request(sink, nth).body));
        nth += 1;
    }
    received
}
