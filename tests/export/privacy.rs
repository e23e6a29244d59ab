//! Credentials go to the collector and nowhere else.

use crate::session::{Session, collector, nth_request, reply};
use crate::support::Sink;

#[test]
fn a_credential_that_is_echoed_stays_out_of_the_log() {
    let sink = collector(&[reply("401 Who", "bad: key, key-CANARY1, CANARY2, CANARY3 b, CANARY4==, CANARY5.")]);
    let url = sink.url.replace("://", "://me:CANARY5@") + "/?token=CANARY4==";
    let headers = "a=key,b=key-CANARY1,authorization=Bearer%20CANARY2,c=CANARY3%20b";
    let options = ["-vv", "--otlp-endpoint", &url];
    let mut session = Session::start(&options, &[("OTEL_EXPORTER_OTLP_HEADERS", headers)]);
    session.turn();
    assert_eq!(nth_request(&sink, 0).headers["authorization"], "Bearer CANARY2");
    session.wait_for_log("401");
    let log = session.finish();
    assert!(log.contains(&format!("bad: {}.", ["[redacted]"; 6].join(", "))) && !log.contains("CANARY"), "{log}");
}

#[test]
fn no_redirect_is_followed() {
    for status in [301, 302, 303, 307, 308] {
        let elsewhere = Sink::start();
        let sink = collector(&[reply(&format!("{status} Moved\r\nLocation: {}/v1/traces", elsewhere.url), "")]);
        let mut session = Session::to(&sink.url, &[("OTEL_EXPORTER_OTLP_HEADERS", "x-key=CANARY")]);
        session.turn();
        session.wait_for_log("a redirect, which is never followed");
        session.finish();
        assert_eq!(elsewhere.requests().len(), 0);
    }
}

#[test]
fn a_proxy_variable_does_not_capture_a_loopback_endpoint() {
    for host in ["127.0.0.1", "localhost"] {
        let (sink, proxy) = (Sink::start(), Sink::start());
        let names = ["http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"];
        let mut session = Session::to(&sink.url.replace("127.0.0.1", host), &names.map(|name| (name, &*proxy.url)));
        session.turn();
        nth_request(&sink, 0);
        assert_eq!((&*session.finish(), proxy.requests().len()), ("", 0));
    }
}
