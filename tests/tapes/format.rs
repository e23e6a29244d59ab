//! Version 1 is a promise: every later release must read `fixtures/formats/tape-v1.jsonl` like this.

use crate::dialogue::TURN;
use crate::{V1, export};
use acpscope::tape::{Reader, write_record};
use serde_json::Value;

#[test]
fn version_1_reads_whole() {
    let mut reader = Reader::open(V1.as_ref()).unwrap();
    let mut rewritten = reader.header.line().into_bytes();
    while reader.next(|record, _| write_record(&mut rewritten, record)).unwrap().is_some() {}
    let values = |text: &str| Vec::from_iter(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!(values(str::from_utf8(&rewritten).unwrap()), values(&std::fs::read_to_string(V1).unwrap()));
}

#[test]
fn its_header_places_the_spans() {
    let sink = export(V1, &[]).1;
    let (session, turn) = (sink.wait_for_span("acp_session"), sink.wait_for_span(TURN));
    assert_eq!([&session["parentSpanId"], &session["traceState"]], ["2222222222222222", "toy=1"]);
    assert_eq!(turn["traceId"], "1".repeat(32));
    assert_eq!(turn["parentSpanId"], session["spanId"]);
    assert_eq!([&turn["startTimeUnixNano"], &turn["endTimeUnixNano"]], ["1767607201000000000", "1767607203000000000"]);
}
