//! Replay, and failure memory.

use crate::debugger::{Debugger, each};
use serde_json::{Value, json};

fn call(id: &str, tool: &str, path: &str, error: Value) -> [Value; 2] {
    [
        json!({"id": id, "event_type": "tool_call", "tool_name": tool, "arguments": {"path": path}}),
        json!({"id": format!("{id}'"), "event_type": "tool_result", "tool_name": tool, "error": error}),
    ]
}

#[test]
fn replay_selects_and_stops() {
    let it = Debugger::start();
    let doubt = [json!({"id": "doubt", "event_type": "decision", "confidence": 0.2})];
    let [a, b, c] = [
        call("a", "read", "x", Value::Null),
        call("b", "edit", "src/y.rs", json!("no")),
        call("c", "run", "", Value::Null),
    ];
    it.session("s", json!([&a[..], &b, &doubt, &c].concat()));
    it.call("POST", "/api/checkpoints", &json!({"id": "k", "session_id": "s", "event_id": "a'", "state": {"n": 1}}));
    assert_eq!(it.get("/api/checkpoints/k")["state"], json!({"n": 1}));
    for (options, expected) in [
        (json!({}), "b b' doubt c c'"),
        (json!({"mode": "failure"}), "b'"),
        (json!({"mode": "highlights"}), "b' doubt"),
        (json!({"breakpoint_event_types": ["decision"]}), "b b' doubt"),
        (json!({"breakpoint_tool_names": ["run"], "mode": "failure"}), "b' c"),
        (json!({"breakpoint_files": ["y.rs"]}), "b"),
        (json!({"breakpoint_failures": true}), "b b'"),
        (json!({"breakpoint_confidence_below": 0.3}), "b b' doubt"),
    ] {
        let mut options = options;
        options["checkpoint_id"] = json!("k");
        let replay = it.call("POST", "/api/sessions/s/replay", &options);
        assert_eq!((&*each(&replay["events"], "id"), &replay["state"]), (expected, &json!({"n": 1})), "{options}");
    }
    let onward = it.get("/api/sessions/s/replay?after_event_id=b&breakpoint_tool_names=x,run");
    assert_eq!((&*each(&onward["events"], "id"), &onward["stopped_at"]), ("b' doubt c", &json!("c")));
}

#[test]
fn an_earlier_failure_shows_what_cured_it() {
    let it = Debugger::start();
    let fails = |line: u32| call("a", "test", "", json!(format!("assertion failed at line {line}")));
    it.session("unlike", json!(call("a", "test", "", json!("out of memory"))));
    it.session(
        "earlier",
        json!(
            [
                fails(12),
                call("fix", "edit", "y", Value::Null),
                call("again", "test", "", Value::Null),
                call("z", "ls", "", Value::Null)
            ]
            .concat()
        ),
    );
    it.session("now", json!(fails(345)));
    let matches = it.get("/api/sessions/now/traces/a'/similar")["matches"].clone();
    let [found] = &matches.as_array().unwrap()[..] else { panic!("{matches}") };
    let next = Vec::from_iter(found["succeeded_next"].as_array().unwrap().iter().map(|it| &it["call"]["id"]));
    assert_eq!(json!([found["session"]["id"], next, found["resolved"]]), json!(["earlier", ["fix", "again"], true]));
    assert_eq!(it.get("/api/sessions/earlier/traces/a'/similar")["matches"], json!([]));
    assert_eq!(each(&it.get("/api/sessions/now/findings")["findings"], "kind"), "tool_failed");
}
