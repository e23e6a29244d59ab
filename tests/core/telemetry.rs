//! Span events, recorded content, and the tables of `docs/telemetry.md`.

use crate::harness::{Span, Tape, Trace};
use crate::{air, v2};
use acpscope::tape::Reader;
use acpscope::telemetry::CONTENT_LIMIT;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::io::Cursor;

/// The rows of the first table under a heading.
pub fn table(heading: &str) -> Vec<Vec<&'static str>> {
    let (_, section) = include_str!("../../docs/telemetry.md").split_once(&format!("## {heading}")).unwrap();
    let rows = section.lines().skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|'));
    rows.skip(2).map(|row| row.split('|').skip(1).map(str::trim).collect()).collect()
}

pub fn names(cell: &str) -> Vec<&str> {
    cell.split(", ").map(|name| name.trim_matches('`')).filter(|name| !name.is_empty()).collect()
}

#[track_caller]
pub fn assert_same(documented: BTreeSet<String>, exported: BTreeSet<String>) {
    let stale = Vec::from_iter(documented.difference(&exported));
    let missing = Vec::from_iter(exported.difference(&documented));
    assert!(stale.is_empty() && missing.is_empty(), "never exported: {stale:#?}\nnot documented: {missing:#?}");
}

/// Every fixture, and what none of them has.
pub fn all_tapes() -> Vec<Tape> {
    let mut tapes = vec![notes(), rarities(), guarded(), crash(), oversized("x")];
    tapes.extend([v2::signals(), v2::elicitations(), v2::mcp_calls(), v2::child_usage(), air::failures()]);
    for folder in ["cases", "real"] {
        for file in std::fs::read_dir(format!("{}/fixtures/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            tapes.push(Tape::fixture(&format!("{folder}/{}", file.unwrap().path().file_stem().unwrap().display())));
        }
    }
    tapes
}

pub fn update(update: Value) -> Value {
    json!({"method": "session/update", "params": {"sessionId": "s", "update": update}})
}

/// One prompt, in which the agent sends a message each second.
pub fn turn(prompt: Value, messages: impl IntoIterator<Item = Value>) -> Tape {
    let prompt = json!({"id": 0, "method": "session/prompt", "params": {"sessionId": "s", "prompt": prompt}});
    let end = json!({"id": 0, "result": {"stopReason": "end_turn", "usage": {"inputTokens": 9, "outputTokens": 2, "cachedWriteTokens": 1}}});
    let lines = messages.into_iter().chain([end]).zip(1..).map(|(message, t)| format!("{t} agent {message}\n"));
    Tape::inline(&format!("0 client {prompt}\n{}", lines.collect::<String>()))
}

fn chunk(of: &str, text: &str) -> Value {
    update(json!({"sessionUpdate": format!("agent_{of}_chunk"), "content": {"type": "text", "text": text}}))
}

fn call(text: &str) -> Value {
    update(
        json!({"sessionUpdate": "tool_call", "toolCallId": "c", "kind": "read", "status": "completed", "rawInput": [text], "rawOutput": text}),
    )
}

fn plan(text: &str) -> Value {
    update(
        json!({"sessionUpdate": "plan", "entries": [{"content": text, "status": "completed"}, {"content": "Fix", "status": "pending"}]}),
    )
}

fn notes() -> Tape {
    let messages = [
        plan("Look"),
        update(json!({"sessionUpdate": "current_mode_update", "currentModeId": "ask"})),
        update(json!({"sessionUpdate": "notice", "severity": "warning", "title": "Slow"})),
        update(json!({"sessionUpdate": "compaction_update", "status": "completed"})),
        json!({"method": "_session/retrying", "params": {"sessionId": "s"}}),
    ];
    turn(json!([]), messages)
}

fn rarities() -> Tape {
    Tape::inline(
        r#"
        1 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"state_update","state":"running"}}}
        2 agent {"id":1,"method":"session/request_permission","params":{"sessionId":"s"}}
        2 client {"id":1,"error":{"code":-32603}}
        3 agent {"id":2,"method":"fs/read_text_file","params":{"sessionId":"s"}}
        3 client {"id":2,"error":{"code":-32002}}
        4 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"subagent_update","sessionId":"t","state":{"state":"running"}}}}
        5 agent {"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"subagent_update","sessionId":"t","state":{"state":"idle","stopReason":"error","error":{"code":-32603}}}}}"#,
    )
}

fn guarded() -> Tape {
    Tape::inline(
        r#"
        1 client {"id":1,"method":"session/prompt","params":{"sessionId":"s","prompt":[]}}
        2 client {"method":"session/cancel","params":{"sessionId":"s","_meta":{"acpscope":{"guard":"max-calls","message":"Too many."}}}}
        3 agent {"id":1,"result":{"stopReason":"cancelled"}}"#,
    )
}

fn crash() -> Tape {
    let records = format!("{}\n{}\n", json!({"t": 0, "from": "agent", "line": "oops"}), json!({"t": 1, "exit": 3}));
    Tape { reader: Reader::new(Box::new(Cursor::new(records)), 0).unwrap(), ..notes() }
}

/// A turn in which all content is past the limit.
fn oversized(unit: &str) -> Tape {
    let text = unit.repeat(CONTENT_LIMIT / unit.len() + 1);
    let write = json!({"id": 1, "method": "fs/write_text_file", "params": {"sessionId": "s", "content": text}});
    let messages = [call(&text), write, chunk("thought", &text), chunk("message", &text)];
    turn(json!([{"type": "text", "text": text}]), messages)
}

fn short_name(span: &Span) -> &'static str {
    match span.name.split(' ').next().unwrap() {
        "acp_session" => "connection",
        "invoke_agent" if span.name == "invoke_agent subagent" => "subagent",
        "invoke_agent" => "turn",
        "chat" => "chat",
        "execute_tool" if span.attributes.contains_key("rpc.method") => "client-tool",
        "execute_tool" => "tool",
        "session/request_permission" => "permission",
        _ => "request",
    }
}

fn all_spans(content: bool, titles: bool) -> impl Iterator<Item = Span> {
    all_tapes().into_iter().flat_map(move |mut tape| {
        (tape.level.content, tape.level.titles) = (content, titles);
        tape.run().spans
    })
}

fn parsed(trace: &Trace, span: &str, key: &str) -> Value {
    serde_json::from_str(trace.named(span)[0].attributes[key].as_str().unwrap()).unwrap()
}

#[test]
fn the_doc_lists_each_span() {
    let exported = all_spans(false, true).map(|span| {
        let own = span.name.split(' ').next().filter(|_| short_name(&span) != "request");
        format!("{} {} {:?}", short_name(&span), own.unwrap_or("{method}"), span.kind)
    });
    let row = |row: &Vec<&str>| format!("{} {} {}", row[0], names(row[1])[0].split(' ').next().unwrap(), row[2]);
    assert_same(table("Spans").iter().map(row).collect(), exported.collect());
}

#[test]
fn the_doc_lists_each_attribute_with_its_spans_and_level() {
    let all = Vec::from_iter(table("Spans").iter().map(|row| row[0]));
    for (content, titles) in [(false, false), (false, true), (true, true)] {
        let (mut documented, mut exported) = (BTreeSet::new(), BTreeSet::new());
        for row in table("Attributes") {
            if (content || row[2] != "content") && (titles || row[2] != "titles") {
                for span in if row[1] == "all" { all.clone() } else { names(row[1]) } {
                    documented.extend(names(row[0]).iter().map(|key| format!("{key} on {span}")));
                }
            }
        }
        for span in all_spans(content, titles) {
            exported.extend(span.attributes.keys().map(|key| format!("{key} on {}", short_name(&span))));
        }
        assert_same(documented, exported);
    }
}

#[test]
fn the_doc_lists_each_event() {
    let (mut documented, mut exported) = (BTreeSet::new(), BTreeSet::new());
    for row in table("Events") {
        documented.extend(names(row[1]).iter().chain(&[""]).map(|key| format!("{} {key}", names(row[0])[0])));
    }
    for (name, _, fields) in all_spans(true, true).flat_map(|span| span.events) {
        let keys = fields.keys().map(String::as_str).filter(|key| *key != "gen_ai.conversation.id");
        exported.extend(keys.chain([""]).map(|key| format!("{name} {key}")));
    }
    assert_same(documented, exported);
}

#[test]
fn events_have_their_times_and_no_content_by_default() {
    let trace = notes().run();
    let events = trace.named("invoke_agent")[0].events.iter().map(|it| json!([it.0, it.1 / 1_000_000_000, it.2]));
    let expected = json!([
        ["acp.plan", 1, {"acp.plan.entries": 2, "acp.plan.completed": 1}],
        ["acp.mode_change", 2, {"acp.mode": "ask"}],
        ["acp.notice", 3, {"acp.notice.severity": "warning"}],
        ["acp.compaction", 4, {"acp.compaction.status": "completed"}],
        ["acp.retry", 5, {}],
    ]);
    assert_eq!(Value::from_iter(events), expected);
}

#[test]
fn events_are_bounded_in_number_and_size() {
    let entries = vec![json!({"content": "x".repeat(200), "status": "pending"}); 50];
    let plans = vec![update(json!({"sessionUpdate": "plan", "entries": entries})); 130];
    let trace = turn(json!([]), plans).with_content().run();
    let events = &trace.named("invoke_agent")[0].events;
    assert_eq!((events.len(), events[0].2["acp.plan.text"].as_str().unwrap().len()), (128, 8 << 10));
}

#[test]
fn every_kind_of_block_has_a_part_and_media_keeps_no_bytes() {
    let prompt = json!([
        {"type": "text", "text": "See"},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAA="},
        {"type": "resource_link", "uri": "file:///a"},
        {"type": "resource", "resource": {"uri": "file:///b", "text": "B"}},
        {"type": "resource", "resource": {"uri": "file:///c", "blob": "AA=="}},
        {"type": "hologram"},
    ]);
    let parts = json!([
        {"type": "text", "content": "See"},
        {"type": "text", "modality": "image", "mime_type": "image/png", "size": 3, "content": "[image/png]"},
        {"type": "text", "modality": "audio", "mime_type": "audio/wav", "size": 2, "content": "[audio/wav]"},
        {"type": "uri", "modality": "document", "uri": "file:///a"},
        {"type": "text", "modality": "document", "uri": "file:///b", "content": "B"},
        {"type": "text", "modality": "document", "size": 1, "content": "[resource]"},
        {"type": "text", "modality": "hologram", "content": "[hologram]"},
    ]);
    let trace = turn(prompt, []).with_content().run();
    assert_eq!(parsed(&trace, "invoke_agent", "gen_ai.input.messages"), json!([{"role": "user", "parts": parts}]));
}

#[test]
fn a_turn_has_one_output_and_its_chat_has_the_conversation() {
    let messages = [chunk("thought", "Hm"), call("a"), chunk("message", "Do"), chunk("message", "ne")];
    let trace = turn(json!([{"type": "text", "text": "Go"}]), messages).with_content().run();
    let thought = json!({"type": "reasoning", "content": "Hm"});
    let call = json!({"type": "tool_call", "id": "c", "name": "read", "arguments": ["a"]});
    let result = json!({"type": "tool_call_response", "id": "c", "response": "a"});
    let reply = json!({"type": "text", "content": "Done"});
    let output = |parts| json!([{"role": "assistant", "parts": parts, "finish_reason": "stop"}]);
    assert_eq!(parsed(&trace, "invoke_agent", "gen_ai.output.messages"), output(json!([thought, call, result, reply])));
    assert_eq!(parsed(&trace, "chat", "gen_ai.output.messages"), output(json!([reply])));
    let input = json!([
        {"role": "user", "parts": [{"type": "text", "content": "Go"}]},
        {"role": "assistant", "parts": [thought, call]},
        {"role": "tool", "parts": [result]},
    ]);
    assert_eq!(parsed(&trace, "chat", "gen_ai.input.messages"), input);
    assert!(trace.spans.iter().all(|span| !span.attributes.contains_key("acp.content.truncated")));
}

#[test]
fn content_cut_at_the_limit_is_valid_marked_and_keeps_the_reply() {
    for unit in ["x", "é😀", "\"\\\u{1}"] {
        let trace = oversized(unit).with_content().run();
        for span in trace.spans.iter().filter(|span| span.name != "acp_session") {
            assert_eq!(span.attributes["acp.content.truncated"], true, "{}", span.name);
            for (key, text) in span.attributes.iter().filter_map(|(key, value)| Some((key, value.as_str()?))) {
                assert!(text.len() <= CONTENT_LIMIT, "{key} has {} bytes", text.len());
                if [".messages", ".arguments", ".result"].iter().any(|end| key.ends_with(end)) {
                    serde_json::from_str::<Value>(text).unwrap();
                }
            }
        }
        let output = parsed(&trace, "invoke_agent", "gen_ai.output.messages");
        assert_eq!(output[0]["parts"][3]["type"], "text");
    }
}
