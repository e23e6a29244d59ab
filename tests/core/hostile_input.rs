//! Seeded junk, long and deep, goes through the wire, the scrubber and the tape reader on a small stack.

use crate::harness::Tape;
use acpscope::privacy::Scrubber;
use acpscope::tape::{Header, Reader, write_record};
use acpscope::wire::{self, Entry, Json, Lines, Object, Reading, Record, Side};
use fastrand::Rng;
use serde_json::Value;
use std::io::Cursor;

/// A quarter of what a thread gets, and this build's frames are the unoptimised ones.
const STACK: usize = 512 << 10;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\"", "\\", "\\\"", "'", "`", " ", "\t", "\r", "\n", ":", ",", ";", "=", "&", "@", "/", "-", ".", "<", ">", "</", "$",
    "{", "}", "[", "]", "é", "語", "\u{feff}", "\x1b[32m", "\\u", "\\ud83d", "\\n", "1e999", "q8Zk31LmPw", "value",
    "password", "DB_PASS=", "token: ", "key", "Cookie: ", "Bearer ", "--secret ", "://", "@tcp(", "curl ", "-u", "mysql ",
    "-p", "sk-", "eyJ", "AKIA", "-----BEGIN PRIVATE KEY-----", "-----END", "[redacted]", "_chunk\"", "\"text\":",
    "{\"env\":", "{\"jsonrpc\":\"2.0\",\"method\":\"initialize\",\"params\":",
];

/// Each has a hole at `§`.
const FRAMES: &[&str] = &[
    r#"{"env":§}"#,
    r#"{"method":"initialize","params":{"_meta":§}}"#,
    r#"{"method":"session/new","params":{"mcpServers":[{"env":§}]}}"#,
    r#"{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call","toolCallId":"t","rawInput":§}}}"#,
    r#"{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"text":§}}}}"#,
    r#"{"t":1,"tape":1,"command":§}"#,
    r#"[{"id":1,"result":§}]"#,
];

fn on_a_small_stack(test: fn()) {
    std::thread::Builder::new().stack_size(STACK).spawn(test).unwrap().join().unwrap();
}

fn junk(random: &mut Rng) -> String {
    let junk = String::from_iter((0..random.usize(..16)).map(|_| *random.choice(PIECES).unwrap()));
    junk.repeat(if random.u8(..40) == 0 { 300 } else { 1 })
}

fn nested(random: &mut Rng) -> String {
    let depth = random.choice([0, 0, 0, 0, 0, 0, 1, 3, 3, 120, 129, 155, 6000]).unwrap();
    let (open, close) = random.choice([("[", "]"), ("{\"env\":", "}")]).unwrap();
    [open.repeat(depth), wire::quote(&junk(random)), close.repeat(depth)].concat()
}

fn any_line(random: &mut Rng) -> String {
    let message = random.choice(FRAMES).unwrap().replace('§', &nested(random));
    match random.u8(..6) {
        0 => junk(random),
        1 => format!("\" {message}"),
        2 => [junk(random), message, junk(random)].concat(),
        3 => message.chars().take(random.usize(..message.len())).collect(),
        _ => message,
    }
}

/// Recurses as any reader of a `Json` may.
fn depth(json: Json) -> usize {
    let mut deepest = 0;
    json.for_each(&mut |_, child| deepest = deepest.max(1 + depth(child)));
    deepest
}

fn without_text(value: Value) -> Value {
    match value {
        Value::String(_) => Value::String(String::new()),
        Value::Array(items) => items.into_iter().map(without_text).collect(),
        Value::Object(members) => members.into_iter().map(|(key, value)| (key, without_text(value))).collect(),
        other => other,
    }
}

#[test]
fn deep_json_after_a_stray_quote_is_noise() {
    on_a_small_stack(|| {
        for frame in FRAMES {
            let line = format!("\" {}", frame.replace('§', &["[".repeat(6000), "]".repeat(6000)].concat()));
            assert_eq!(wire::read_line(&line, &mut |_| panic!("a message was read")), Reading::Noise);
            assert_eq!(Tape::inline(&format!("0 agent {line}")).with_content().run().spans.len(), 1);
        }
    });
}

#[test]
fn the_wire_hands_on_no_value_too_deep_to_walk() {
    on_a_small_stack(|| {
        for seed in 0..200 {
            let mut random = Rng::with_seed(seed);
            let (input, mut lines) = (any_line(&mut random) + "\n", Lines::new(random.bool()));
            let mut check = |line: Option<&[u8]>| {
                let text = wire::decode(line.unwrap());
                let mut values = Vec::from_iter(Json::parse(&text));
                values.extend(Object::parse(&text).map(|object| object.get("env")));
                wire::read_line(&text, &mut |message| values.extend([message.result, message.update.get("rawInput")]));
                assert!(values.into_iter().all(|value| depth(value) <= 160), "seed {seed}");
            };
            input.as_bytes().chunks(random.usize(1..5000)).for_each(|chunk| lines.feed(chunk, &mut check));
        }
    });
}

#[test]
fn scrubbing_keeps_the_structure_of_any_json() {
    on_a_small_stack(|| {
        for seed in 0..60 {
            let (mut random, mut scrubber) = (Rng::with_seed(seed), Scrubber::default());
            for _ in 0..100 {
                scrubber.line(&junk(&mut random));
            }
            for _ in 0..10 {
                let line = any_line(&mut random);
                let scrubbed = scrubber.line(&line);
                if let Ok(before) = serde_json::from_str(&line) {
                    let after = serde_json::from_str(&scrubbed).unwrap_or_else(|_| panic!("seed {seed}: {scrubbed}"));
                    assert_eq!(without_text(before), without_text(after), "seed {seed}");
                }
            }
        }
    });
}

#[test]
fn a_tape_of_any_lines_is_read_to_its_end() {
    on_a_small_stack(|| {
        for seed in 0..30 {
            let (mut random, mut tape) = (Rng::with_seed(seed), Header::default().line().into_bytes());
            for t in 0..5 {
                let line = any_line(&mut random);
                let entry = Entry::Line { from: Side::Agent, bytes: line.as_bytes(), eol: true };
                write_record(&mut tape, Record { t, entry });
                tape.extend(any_line(&mut random).bytes().chain(*b"\n"));
            }
            let mut reader = Reader::new(Box::new(Cursor::new(tape.clone())), 0).unwrap();
            let mut lines = 0;
            while let Some(is_line) = reader.next(|record, _| matches!(record.entry, Entry::Line { .. })).unwrap() {
                lines += usize::from(is_line);
            }
            assert_eq!((lines, reader.position), (5, tape.len() as u64), "seed {seed}");
        }
    });
}
