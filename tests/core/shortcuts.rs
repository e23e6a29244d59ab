//! The fast paths give what the plain ones give.

use crate::harness::Tape;
use acpscope::privacy::Scrubber;
use acpscope::tape::{Reader, RecordWriter, write_record};
use acpscope::wire::{Entry, Json, KEPT_OF_A_STRING, Lines, Record, Side, escape, unescape};
use fastrand::Rng;
use serde_json::Value;
use std::io::Cursor;

/// A growing run of spaces makes each line unlike the last, so that it is parsed whole.
#[test]
fn repeated_chunks_give_the_spans_that_whole_parsing_gives() {
    let contents = [
        r#"{"type":"text","text":""}"#,
        r#"{"type":"text","text":"a \"word\"\n"}"#,
        r#"{"type":"image","data":"AAAA"}"#,
        r#"[{"type":"text","text":"restated"}]"#,
        r#"{"type":"text","text":"b"},"sessionUpdate":"plan""#,
        r#"{"type":"text","text":"torn"#,
        r#"{"type":"text","text":"a","text":"twice"}"#,
        r#"{"type":"text","text":"no \escape"}"#,
        "null",
    ];
    for seed in 0..40 {
        let (mut random, mut frame) = (Rng::with_seed(seed), ("agent_message_chunk", "s", "null"));
        let line = |t: usize| match random.u8(..12) {
            0 => format!(r#"{t} client {{"id":1,"method":"session/prompt","params":{{"sessionId":"s"}}}}"#),
            1 => format!(r#"{t} agent {{"id":1,"result":{{"stopReason":"end_turn"}}}}"#),
            2 if seed % 4 == 0 => {
                format!(r#"{t} client {{"id":1,"method":"session/load","params":{{"sessionId":"s"}}}}"#)
            }
            roll => {
                if roll == 3 {
                    let mut pick = |choices: [&'static str; 2]| choices[random.usize(..2)];
                    frame =
                        (pick(["agent_message_chunk", "agent_thought_chunk"]), pick(["s", "t"]), pick(["null", "7"]));
                }
                let ((variant, session, id), content) = (frame, random.choice(contents).unwrap());
                let update = format!(r#"{{"sessionUpdate":"{variant}","content":{content},"messageId":{id}}}"#);
                format!(
                    r#"{t} agent {{"method":"session/update","params":{{"sessionId":"{session}","update":{update}}}}}"#
                )
            }
        };
        let lines = Vec::from_iter((0..80).map(line));
        let unlike = lines.iter().enumerate().map(|(nth, line)| line.replacen('{', &format!("{{{:nth$}", ""), 1));
        let [fast, plain] = [lines.clone(), unlike.collect()].map(|lines| {
            Tape::inline(&lines.join("\n")).with_content().with_header(|header| header.identity.id.0 = [1; 16]).run()
        });
        assert_eq!(fast, plain, "seed {seed}");
    }
}

#[test]
fn a_long_string_ends_where_the_parser_says() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let pieces = ["a", "words ", "¢", "\u{71c}", r#"\""#, r"\\", r"\n"];
        let tail = String::from_iter((0..random.usize(..40)).map(|_| random.choice(pieces).unwrap()));
        let line = format!("{{\"long\":\"{}{tail}\",\"next\":\"{tail}\"}}\n", "x".repeat(KEPT_OF_A_STRING));
        let (mut lines, mut next) = (Lines::new(true), None);
        for piece in <[_; 2]>::from(line.as_bytes().split_at(random.usize(KEPT_OF_A_STRING..line.len()))) {
            lines.feed(piece, &mut |line| {
                next = Json::parse(str::from_utf8(line.unwrap()).unwrap()).map(|json| json.get("next").raw().to_owned())
            });
        }
        assert_eq!(next, Some(format!("\"{tail}\"")), "seed {seed}");
    }
}

/// Pieces of the inside of a JSON string, some of which cannot stand there.
fn random_inside(random: &mut Rng) -> String {
    let valid = ["a", "some words ", "#]!", "¢", "\u{7f}", r#"\""#, r"\\", r"\n", r"\/", r"\b\f\r\t", r"\u001f", "u"];
    let odd = [r"\ud83d\ude00", r"\ud83d", r"\uDE00", r"\u12", r"\u+123", r"\x", "\\", "\"", "\t", "\0"];
    let piece =
        |_| if random.u8(..8) == 0 { odd[random.usize(..odd.len())] } else { valid[random.usize(..valid.len())] };
    (0..12).map(piece).collect()
}

#[test]
fn strings_are_read_and_written_as_serde_json_does() {
    for seed in 0..2000 {
        let inside = random_inside(&mut Rng::with_seed(seed));
        let expected = serde_json::from_str::<String>(&format!("\"{inside}\"")).ok();
        let mut read = Vec::new();
        let read = unescape(inside.as_bytes(), &mut read).map(|()| String::from_utf8(read).unwrap());
        assert_eq!(read, expected, "{inside}");

        let text = expected.unwrap_or(inside);
        let mut written = Vec::new();
        escape(text.as_bytes(), &mut written);
        assert_eq!(format!("\"{}\"", String::from_utf8(written).unwrap()), serde_json::to_string(&text).unwrap());
    }
}

fn random_value(random: &mut Rng, depth: usize) -> Value {
    let children = 0..random.usize(..4);
    match random.u8(..if depth == 0 { 3 } else { 5 }) {
        0 => random_inside(random).into(),
        1 => (-random.f32()).to_string().parse().unwrap(),
        2 => random.choice([Value::Null, true.into(), 7.into(), "".into()]).unwrap(),
        3 => Value::Array(children.map(|_| random_value(random, depth - 1)).collect()),
        _ => Value::Object(children.map(|_| (random_inside(random), random_value(random, depth - 1))).collect()),
    }
}

#[test]
fn valid_json_is_split_as_serde_json_does() {
    fn rebuild(json: Json) -> Value {
        if json.is_object() {
            Value::Object(json.object().members().map(|(key, value)| (key.to_owned(), rebuild(value))).collect())
        } else if json.is_array() {
            json.items().into_iter().map(rebuild).collect()
        } else {
            json.raw().parse().unwrap()
        }
    }
    for seed in 0..500 {
        let value = random_value(&mut Rng::with_seed(seed), 4);
        for text in [format!("{value}"), format!(" {value:#} ")] {
            assert_eq!(rebuild(Json::parse(&text).unwrap()), text.parse::<Value>().unwrap(), "{text}");
        }
    }
}

/// A space after the opening brace sends a tape's line down the plain path.
#[test]
fn usual_tape_lines_are_read_as_any_others() {
    let mut random = Rng::with_seed(1);
    let read = |brace: &str, lines: &[String]| {
        let tape = String::from_iter(lines.iter().map(|line| format!("{brace}{line}\n")));
        let mut reader = Reader::new(Box::new(Cursor::new(format!("{{\"tape\":1}}\n{tape}"))), 0).unwrap();
        Vec::from_iter(std::iter::from_fn(|| reader.next(|record, _| format!("{record:?}")).unwrap()))
    };
    let line = |nth| {
        let t = random.choice([format!("{nth}.5"), format!(" {nth}"), format!("0{nth}"), "-1".into()]).unwrap();
        let from = random.choice(["agent", "client", "stderr", "nobody"]).unwrap();
        let end = random.choice(["", "", r#","eol":false"#, r#","from":"client""#]).unwrap();
        format!(r#""t":{t},"from":"{from}","line":"{}"{end}}}"#, random_inside(&mut random))
    };
    let lines = Vec::from_iter((0..1000).map(line));
    assert_eq!(read("{", &lines), read("{ ", &lines));
}

#[test]
fn a_writer_that_remembers_writes_what_a_new_one_does() {
    let (mut random, mut writer) = (Rng::with_seed(1), RecordWriter::default());
    for nth in 0..300 {
        let start = random.choice([r#"{"a":{"text":"#, r#"{"b":{"text":"#, r#"{"a":"#]).unwrap();
        let line = start.to_owned() + &random_inside(&mut random);
        let record = Record { t: nth / 3, entry: Entry::Line { from: Side::Agent, bytes: line.as_bytes(), eol: true } };
        let (mut fast, mut plain) = (Vec::new(), Vec::new());
        writer.write(&mut fast, record);
        write_record(&mut plain, record);
        assert_eq!(fast, plain, "{line}");
        assert_eq!(serde_json::from_slice::<Value>(&fast).unwrap()["line"], line);
    }
}

/// A new scrubber has no start of a chunk to rely on.
#[test]
fn a_secret_is_replaced_wherever_it_stands_in_a_repeated_chunk() {
    let chunk =
        |rest: &str| format!(r#"{{"update":{{"sessionUpdate":"agent_message_chunk","content":{{"text":{rest}}}}}}}"#);
    for rest in [
        r#""DB_PASSWORD=hunter22x""#,
        r#""DB_P\u0041SSWORD=hunter22x""#,
        r#""words ","password":"hunter22x""#,
        r#""words "} DB_PASSWORD=hunter22x {"#,
        r#" DB_PASSWORD=hunter22x "words ""#,
    ] {
        let (mut scrubber, plain, line) = (Scrubber::default(), chunk(r#""words ""#), chunk(rest));
        for _ in 0..3 {
            assert_eq!(scrubber.line(&plain), plain);
        }
        let scrubbed = scrubber.line(&line);
        assert!(!scrubbed.contains("hunter22x"), "{scrubbed}");
        assert_eq!(scrubbed, Scrubber::default().line(&line));
    }
}
