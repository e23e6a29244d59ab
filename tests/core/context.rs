//! Which trace a span joins, and what it links to.

use crate::harness::{Span, Tape, Trace};
use acpscope::acp::TraceParent;
use acpscope::telemetry::TracePer;

/// Three turns: two with a caller's context, and one whose context is invalid.
fn run(trace_per: TracePer) -> Trace {
    let inherited = TraceParent::parse(&format!("00-{}-{}-01", "e1".repeat(16), "e2".repeat(8)), "env=1");
    let tape = Tape::fixture("cases/traceparent");
    tape.with_header(|header| (header.identity.parent, header.identity.trace_per) = (inherited, trace_per)).run()
}

fn place(span: &Span) -> ([u8; 16], Option<[u8; 8]>, bool, &str) {
    (span.trace_id, span.parent_id, span.parent_is_remote, &span.trace_state)
}

#[test]
fn a_turn_joins_its_caller_and_links_to_the_connection() {
    let trace = run(TracePer::Turn);
    let (connection, turns) = (trace.named("acp_session")[0], trace.named("invoke_agent"));
    assert_eq!(place(connection), ([0xe1; 16], Some([0xe2; 8]), true, "env=1"));
    assert_eq!(place(turns[0]), ([0xaa; 16], Some([0x11; 8]), true, "demo=1"));
    assert_eq!(place(trace.named("execute_tool")[0]), ([0xaa; 16], Some(turns[0].span_id), false, "demo=1"));
    assert_eq!(place(turns[1]), ([0xbb; 16], Some([0x22; 8]), true, ""));
    assert_eq!(turns[2].parent_id, None);
    assert!(![[0; 16], [0xe1; 16], [0xbb; 16]].contains(&turns[2].trace_id));
    assert!(turns.iter().all(|turn| turn.links == [connection.span_id]));
}

#[test]
fn in_one_trace_a_turn_links_to_its_caller() {
    let trace = run(TracePer::Connection);
    let (connection, turns) = (trace.named("acp_session")[0], trace.named("invoke_agent"));
    assert!(trace.spans.iter().all(|span| span.trace_id == [0xe1; 16]));
    assert!(turns.iter().all(|turn| place(turn) == ([0xe1; 16], Some(connection.span_id), false, "env=1")));
    assert_eq!(Vec::from_iter(turns.iter().map(|turn| turn.links.concat())), [vec![0x11; 8], vec![0x22; 8], vec![]]);
}

#[test]
fn another_request_links_to_its_caller() {
    let context = format!("00-{}-{}-01", "aa".repeat(16), "11".repeat(8));
    let line =
        format!(r#"0 client {{"id":1,"method":"session/new","params":{{"_meta":{{"traceparent":"{context}"}}}}}}"#);
    assert_eq!(Tape::inline(&line).run().named("session/new")[0].links, [[0x11; 8]]);
}
