//! Who and what is refused.

use crate::debugger::{DEBUGGER, Debugger};
use crate::support::{DEADLINE, bare, run, wait_for};
use flate2::{Compression, write::GzEncoder};
use serde_json::json;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

fn connect(it: &Debugger) -> TcpStream {
    let stream = TcpStream::connect(&it.url["http://".len()..]).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    stream
}

/// Sends bytes, and returns the status of each response.
fn statuses(it: &Debugger, request: &[u8], hang_up: bool) -> String {
    let (mut stream, mut reply) = (connect(it), String::new());
    stream.write_all(request).unwrap();
    hang_up.then(|| stream.shutdown(Shutdown::Write));
    let _ = stream.read_to_string(&mut reply);
    assert!(!reply.to_lowercase().contains("access-control-allow"));
    Vec::from_iter(
        reply
            .split("HTTP/1.1 ")
            .skip(1)
            .filter_map(|response| response[..3].parse::<u16>().ok())
            .map(|it| it.to_string()),
    )
    .join(" ")
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn http_is_read_by_its_rules() {
    let it = Debugger::start();
    let post = "POST /api/sessions HTTP/1.1\r\nHost: localhost\r\n";
    for (request, expected) in [
        (
            format!("{post}Transfer-Encoding: chunked\r\n\r\n1\r\n{{\r\n1;x=y\r\n}}\r\n0\r\nA: b\r\n\r\n{post}\r\n"),
            "201 201",
        ),
        (format!("{post}Expect: 100-continue\r\nContent-Length: 2\r\n\r\n{{}}"), "100 201"),
        (format!("{post}Content-Length: 99999999999\r\n\r\n"), "413"),
        (format!("{post}Transfer-Encoding: chunked\r\n\r\nfffffffff\r\n"), "413"),
        (format!("{post}Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n"), "400"),
        (format!("{post}Content-Length: 9\r\n\r\n{{}}"), "400"),
        (format!("{post}X: {}\r\n\r\n", "a".repeat(40_000)), "431"),
        (format!("{post}Origin: http://other.test\r\n\r\n"), "403"),
        (format!("{post}Origin: null\r\n\r\n"), "403"),
        (format!("{post}Origin: http://localhost\r\n\r\n"), "201"),
        ("GET /health HTTP/1.1\r\nHost: localhost.other.test\r\n\r\n".into(), "403"),
        ("PATCH /api/sessions HTTP/1.1\r\nHost: [::1]:1\r\n\r\n".into(), "405"),
        ("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".into(), "400"),
    ] {
        assert_eq!(statuses(&it, request.as_bytes(), true), expected, "{request:.200}");
    }
    assert_eq!(statuses(&it, format!("{post}Content-Length: 9\r\n\r\n{{").as_bytes(), false), "408");
    let gzipped = |body: &[u8]| it.send("POST", "/api/sessions", &[("content-encoding", "gzip")], body).0;
    assert_eq!([gzipped(&gzip(b"{}")), gzipped(b"{}"), gzipped(&gzip(&[b' '; 1 << 20]).repeat(1000))], [201, 400, 413]);
}

#[test]
fn a_bad_body_is_refused_by_its_field_and_nothing_of_it_is_stored() {
    let it = Debugger::start();
    it.session("s", json!([]));
    let good = r#"{"session_id":"s","event_type":"x"}"#;
    for (path, body, status, cause) in [
        ("/api/traces", "{", 400, "not JSON"),
        ("/api/traces", &"[".repeat(100_000), 422, "nested"),
        ("/api/traces", r#"{"session_id":"s"}"#, 422, "event_type: it is required"),
        (
            "/api/traces",
            &format!(r#"[{good},{{"session_id":"s","event_type":"x","timestamp":"noon"}}]"#),
            422,
            "events[1].timestamp",
        ),
        (
            "/api/traces",
            &format!(r#"{{"events":[{good},{{"session_id":"t","event_type":"x"}}]}}"#),
            404,
            "no session 't'",
        ),
        ("/api/sessions", r#"{"tags":"a"}"#, 422, "tags"),
        ("/api/sessions/s/replay", r#"{"checkpoint_id":"k"}"#, 404, "no checkpoint 'k'"),
        ("/v1/traces", r#"{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"AAAA"}]}]}]}"#, 400, "traceId"),
    ] {
        let (got, reply) = it.send("POST", path, &[("content-type", "application/json")], body.as_bytes());
        assert!(got == status && reply["detail"].as_str().unwrap().contains(cause), "{body:.80}: {got} {reply}");
    }
    assert_eq!(it.get("/api/sessions/s")["session"]["event_count"], 0);
}

#[test]
fn secrets_are_replaced_on_the_way_in() {
    let it = Debugger::start();
    it.call("POST", "/api/sessions", &json!({"id": "s", "config": {"api_key": "CANARY01"}}));
    it.add(
        "s",
        json!([{"event_type": "tool_call", "arguments": {"headers": {"X-Token": "CANARY02"}}, "name": "uses CANARY02"}]),
    );
    it.call("POST", "/api/checkpoints", &json!({"session_id": "s", "state": {"env": {"API_KEY": "CANARY03"}}}));
    let export = it.get("/api/sessions/s/export").to_string();
    assert!(export.contains("uses [redacted]") && !export.contains("CANARY"), "{export}");
}

#[test]
fn a_port_that_was_named_and_is_taken_is_an_error() {
    let (taken, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let address = taken.local_addr().unwrap().to_string();
    let done =
        run(bare(DEBUGGER).args(["--listen", &address, "--db", "db", "--tape-dir", "."]).current_dir(&folder), b"");
    assert!(done.code == Some(2) && done.stderr.contains("in use"), "{done:?}");
}

#[test]
fn the_257th_connection_is_turned_away() {
    let it = Debugger::start();
    let held = Vec::from_iter((0..256).map(|_| connect(&it)));
    assert_eq!(statuses(&it, b"", false), "503");
    drop(held);
    wait_for("room", || {
        (statuses(&it, b"GET /health HTTP/1.0\r\nHost: localhost\r\n\r\n", false) == "200").then_some(())
    });
}

#[test]
fn senders_that_keep_their_connections_do_not_shut_others_out() {
    let (it, mut held) = (Debugger::start(), Vec::new());
    for nth in 0..300 {
        let (mut stream, mut status) = (connect(&it), [0; 12]);
        stream.write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 200", "sender {nth}");
        held.push(stream);
    }
}
