//! Damaged, long and deep requests, from a fixed seed. The server's threads have a quarter of their usual stack.

use super::otlp::{nested, protobuf_span};
use crate::debugger::{DEBUGGER, Debugger};
use crate::support::{DEADLINE, bare};
use fastrand::Rng;
use serde_json::json;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};

const ROUNDS: usize = 300;
/// Around each limit on nesting, and far beyond.
const DEPTHS: [usize; 12] = [1, 28, 30, 31, 32, 46, 47, 99, 100, 127, 129, 3000];
const KEYS: [&str; 10] = [
    "acp.method.name",
    "gen_ai.input.messages",
    "gen_ai.output.messages",
    "gen_ai.tool.call.arguments",
    "gen_ai.tool.call.result",
    "gen_ai.usage.input_tokens",
    "input.value",
    "llm.input_messages.0.message.content",
    "llm.input_messages.0.message.tool_calls.0",
    "session.id",
];
const OPERATIONS: [&str; 3] = ["chat", "execute_tool", "invoke_agent"];
const PIECES: [&[u8]; 12] =
    [b"[", b"{\"a\":", b"\"", b"\\", b"\\ud800", b"\r\n", b"\0", b"\xff", b"\x0b", b"9", b"e9", b"%"];

fn start() -> Debugger {
    Debugger::start_with(bare(DEBUGGER).env("RUST_MIN_STACK", (512 << 10).to_string()))
}

fn damage(rng: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..rng.usize(0..3) {
        let at = rng.usize(0..=bytes.len());
        let end = bytes.len().min(at + rng.usize(0..20));
        let replacement = match rng.u8(0..4) {
            0 => Vec::new(),
            1 => vec![rng.u8(..); end - at],
            2 => bytes[at..end].repeat(rng.usize(2..2000)),
            _ => rng.choice(PIECES).unwrap().repeat(rng.choice([1, 200, 40_000]).unwrap()),
        };
        bytes.splice(at..end, replacement);
    }
    bytes
}

fn deep(open: &str, core: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), core.into(), close.repeat(depth)].concat()
}

/// JSON, as attributes hold it in their strings.
fn content(rng: &mut Rng) -> String {
    let depth = rng.choice(DEPTHS).unwrap();
    match rng.u8(0..5) {
        0 => deep("[", "", "]", depth),
        1 => deep(r#"{"messages":"#, r#"{"role":"user","content":"hi"}"#, "}", depth),
        2 => format!(r#"[{{"role":"assistant","parts":[{{"arguments":{}}}]}}]"#, json!(deep("[", "1", "]", depth))),
        3 => "é ".repeat(depth * 10),
        _ => rng.choice(["session", "session/prompt", "session/update", "1e308", "-1", ""]).unwrap().into(),
    }
}

fn json_request(rng: &mut Rng) -> Vec<u8> {
    let text = |key: &str, text: &str| json!({"key": key, "value": {"stringValue": text}});
    let mut attributes = vec![text("gen_ai.operation.name", rng.choice(OPERATIONS).unwrap())];
    attributes.extend((0..3).map(|_| text(rng.choice(KEYS).unwrap(), &content(rng))));
    attributes.push(json!({"key": rng.choice(KEYS), "value": "DEEP"}));
    let span = json!({
        "traceId": format!("{:032x}", rng.u128(1..)), "spanId": "1".repeat(16), "attributes": attributes,
        "startTimeUnixNano": rng.u64(..), "endTimeUnixNano": rng.u64(..),
        "events": [{"name": "gen_ai.user.message", "attributes": [text("content", &content(rng))]}],
    });
    let resource = Vec::from_iter(rng.bool().then(|| text("acp.connection.id", &rng.u32(..).to_string())));
    let request = json!({"resourceSpans": [{"resource": {"attributes": resource}, "scopeSpans": [{"spans": [span]}]}]});
    let value = deep(r#"{"arrayValue":{"values":["#, r#"{"intValue":1e3}"#, "]}}", rng.choice(DEPTHS).unwrap());
    request.to_string().replace(r#""DEEP""#, &value).into_bytes()
}

fn protobuf_request(rng: &mut Rng) -> Vec<u8> {
    let attribute =
        |key: &str, value: &[u8]| nested(&[9], &[nested(&[1], key.as_bytes()), nested(&[2], value)].concat());
    let level: &[u32] = if rng.bool() { &[5, 1] } else { &[6, 1, 2] };
    let value = nested(&level.repeat(rng.choice(DEPTHS).unwrap()), &nested(&[1], content(rng).as_bytes()));
    let operation = nested(&[1], rng.choice(OPERATIONS).unwrap().as_bytes());
    let attributes = [attribute("gen_ai.operation.name", &operation), attribute(rng.choice(KEYS).unwrap(), &value)];
    nested(&[1, 2, 2], &[protobuf_span(&rng.u64(..).to_be_bytes()), attributes.concat()].concat())
}

#[test]
fn otlp_is_stored_or_refused() {
    let (it, mut rng) = (start(), Rng::with_seed(1));
    let mut accepted = 0;
    for round in 0..ROUNDS {
        let (content_type, body) = match round % 2 {
            0 => ("application/json", json_request(&mut rng)),
            _ => ("application/x-protobuf", protobuf_request(&mut rng)),
        };
        let body = if rng.bool() { damage(&mut rng, body) } else { body };
        for path in ["/v1/metrics", "/v1/traces"] {
            let (status, reply) = it.send("POST", path, &[("content-type", content_type)], &body);
            assert!([200, 400, 413].contains(&status), "round {round}, {path}: {status} {reply}");
            accepted += usize::from(status == 200 && path == "/v1/traces");
        }
    }
    assert!(accepted > ROUNDS / 5, "only {accepted} got past the parser");
    assert!(it.sessions().iter().any(|session| session["event_count"] != 0));
}

#[test]
fn http_is_answered_or_refused() {
    let (it, mut rng) = (start(), Rng::with_seed(1));
    let post = "POST /api/sessions HTTP/1.1\r\nHost: localhost\r\n";
    let requests = [
        "GET /api/sessions?limit=5&since=2026-01-05T10:00:00Z&tag=%C3%A9 HTTP/1.1\r\nHost: localhost\r\n\r\n".into(),
        "HEAD /api/sessions/%41/traces HTTP/1.1\r\nHost: [::1]:1\r\nOrigin: http://[::1]:1\r\n\r\n".into(),
        format!("{post}Expect: 100-continue\r\nContent-Length: 14\r\n\r\n{{\"tags\":[\"a\"]}}"),
        format!("{post}Transfer-Encoding: chunked\r\n\r\n1\r\n{{\r\n1;x=y\r\n}}\r\n0\r\nA: b\r\n\r\n{post}\r\n"),
        format!("{post}Content-Encoding: gzip\r\nContent-Length: 2\r\n\r\n{{}}"),
    ];
    for round in 0..ROUNDS {
        let request = damage(&mut rng, requests[round % requests.len()].clone().into_bytes());
        let mut stream = TcpStream::connect(&it.url["http://".len()..]).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        // The server may refuse before it has read all.
        let _ = stream.write_all(&request).and_then(|()| stream.shutdown(Shutdown::Write));
        let mut reply = Vec::new();
        let _ = stream.read_to_end(&mut reply);
        let reply = String::from_utf8_lossy(&reply);
        assert!(reply.starts_with("HTTP/1.1 ") && !reply.contains("HTTP/1.1 5"), "round {round}: {reply}");
    }
    assert_eq!(it.get("/health")["status"], "ok");
}
