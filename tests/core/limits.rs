//! The bounds of the core. At a limit nothing is lost; past it the oldest goes, and is counted.

use crate::harness::{Span, Tape, Trace};
use acpscope::wire::Loss;

const MAX_OPEN: usize = 10_000;
const MAX_DEPTH: usize = 128;

/// Opens as many steps as fit and then two more, a millisecond apart. `open` gives the nth step's line.
#[track_caller]
fn check_table(span_name: &str, open: fn(usize) -> String) {
    let run = |count| {
        let lines: String = (1..=count).map(|nth| format!("{} {}\n", nth as f64 / 1000.0, open(nth))).collect();
        Tape::version(1, &lines).run()
    };
    assert_eq!(run(MAX_OPEN).lost, []);
    let trace = run(MAX_OPEN + 2);
    assert_eq!(trace.lost, [(Loss::TooManyOpen, 1); 2]);
    let spans = trace.named(span_name);
    assert_eq!(spans.len(), MAX_OPEN + 2, "a step that is closed early still has its span");
    let start_ms = |span: &Span| span.start / 1_000_000;
    assert_eq!([start_ms(spans[0]), start_ms(spans[1])], [1, 2]);
    assert!(
        spans[..2].iter().all(|span| span.attributes.values().any(|value| value == "unfinished")),
        "{:?}",
        spans[0]
    );
}

#[test]
fn the_oldest_request_makes_room() {
    check_table("execute_tool fs/", |id| format!(r#"agent {{"id":{id},"method":"fs/read_text_file","params":{{}}}}"#));
}

#[test]
fn the_oldest_tool_makes_room() {
    check_table("execute_tool", |id| format!(r#"s tool_call {{"toolCallId":"{id}","status":"in_progress"}}"#));
}

#[test]
fn the_oldest_turn_makes_room() {
    check_table("invoke_agent", |id| format!("s{id} prompt {id}"));
}

#[test]
fn the_oldest_session_is_forgotten_and_can_still_have_turns() {
    let remembers_mode = |sessions: usize| {
        let mode = |nth| format!("1 s{nth} current_mode_update {{\"currentModeId\":\"plan\"}}\n");
        let trace = Tape::version(1, &((0..sessions).map(mode).collect::<String>() + "2 s0 prompt 1")).run();
        trace.named("invoke_agent")[0].attributes.values().any(|value| value == "plan")
    };
    assert_eq!([remembers_mode(MAX_OPEN), remembers_mode(MAX_OPEN + 1)], [true, false]);
}

/// Two requests, of which the first has these params.
fn after_params(params: &str) -> Trace {
    let request =
        |id, params| format!("{id} agent {{\"id\":{id},\"method\":\"fs/read_text_file\",\"params\":{params}}}\n");
    Tape::version(1, &(request(1, params) + &request(2, "{}"))).run()
}

#[test]
fn a_line_nested_too_deep_is_counted_and_the_next_is_read() {
    for (depth, observed) in [(MAX_DEPTH, true), (MAX_DEPTH + 1, false), (1_000_000, false)] {
        // The message itself is the first level.
        let trace = after_params(&("[".repeat(depth - 1) + &"]".repeat(depth - 1)));
        let expected = if observed { (2, vec![]) } else { (1, vec![(Loss::LineTooDeep, 1)]) };
        assert_eq!((trace.named("execute_tool").len(), trace.lost), expected, "at depth {depth}");
    }
}

#[test]
fn brackets_in_a_string_are_not_nesting() {
    let trace = after_params(&format!(r#"{{"path":"\"{}"}}"#, "[{".repeat(MAX_DEPTH)));
    assert_eq!((trace.named("execute_tool").len(), trace.lost), (2, vec![]));
}
