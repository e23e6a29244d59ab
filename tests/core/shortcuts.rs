//! The fast paths give what the plain ones give.

use crate::harness::Tape;
use acpscope::wire::{Json, KEPT_OF_A_STRING, Lines};
use fastrand::Rng;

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
