//! Sessions, events and search.

use crate::debugger::{Debugger, each};
use serde_json::{Value, json};

#[test]
fn sessions_are_counted_filtered_sorted_and_paged() {
    let it = Debugger::start();
    it.session(
        "a",
        json!([
            {"event_type": "llm_request"},
            {"event_type": "llm_response", "usage": {"input_tokens": 10, "output_tokens": 5}, "cost_usd": 0.25},
            {"event_type": "tool_call"},
            {"event_type": "error"},
        ]),
    );
    let made = it.call("POST", "/api/sessions", &json!({"agent_name": "bot", "tags": ["x", "y"], "config": {"k": 1}}));
    let b = made["id"].as_str().unwrap();
    it.call("PUT", &format!("/api/sessions/{b}"), &json!({"status": "completed", "total_tokens": 7}));
    it.call("POST", "/api/sessions", &json!({"id": b, "agent_name": "a repeat"}));
    let a = &it.get("/api/sessions/a")["session"];
    let counters = ["total_tokens", "total_cost_usd", "llm_calls", "tool_calls", "errors"].map(|key| a[key].clone());
    assert_eq!(json!(counters), json!([15, 0.25, 1, 1, 1]));
    for (query, expected) in [
        ("", format!("{b} a")),
        ("sort_by=total_tokens", format!("a {b}")),
        ("order=asc&limit=1&offset=1", b.into()),
        ("tag=y&agent_name=bot&status=completed&has_errors=false", b.into()),
        ("has_errors=true", "a".into()),
        ("until=2000-01-01T00:00:00Z", String::new()),
    ] {
        assert_eq!(each(&it.get(&format!("/api/sessions?{query}"))["sessions"], "id"), expected, "{query}");
    }
    assert_eq!(it.get("/api/sessions?limit=1")["has_more"], true);
}

#[test]
fn importance_follows_the_formula() {
    let it = Debugger::start();
    it.session(
        "s",
        json!([
            {"event_type": "agent_start", "importance": 1},
            {"event_type": "tool_result", "error": "no"},
            {"event_type": "tool_result", "error": null, "duration_ms": 5000},
            {"event_type": "llm_response", "data": {"cost_usd": 2}, "duration_ms": 1000},
            {"event_type": "decision", "confidence": 0.5},
            {"event_type": "decision", "confidence": 0},
            {"event_type": "decision", "confidence": 0.9},
            {"event_type": "error", "duration_ms": 60000},
            {"event_type": "refusal", "importance": 0.85},
        ]),
    );
    assert_eq!(
        each(&it.get("/api/sessions/s/traces")["traces"], "importance"),
        "0.2 0.9 0.575 0.65 0.7 1.0 0.94 1.0 0.85"
    );
}

#[test]
fn a_repeat_is_stored_once_and_children_may_come_first() {
    let it = Debugger::start();
    let event = |id, parent, second| json!({"id": id, "parent_id": parent, "event_type": "odd", "timestamp": format!("2026-01-01T02:00:0{second}+02:00")});
    it.session("s", json!([event("child", "root", 2), event("child", "", 9), event("x", "y", 3), event("y", "x", 4)]));
    it.add("s", json!([event("root", "", 1), event("child", "", 9)]));
    let whole = it.get("/api/sessions/s/trace");
    assert_eq!(each(&whole["events"], "id"), "root child x y");
    assert_eq!(whole["events"][0]["timestamp"], "2026-01-01T00:00:01.000000+00:00");
    let roots = whole["tree"].as_array().unwrap().iter();
    let pairs = Vec::from_iter(roots.map(|node| [&node["event"]["id"], &node["children"][0]["event"]["id"]]));
    assert_eq!(json!(pairs), json!([["root", "child"], ["x", "y"]]));
    assert_eq!(it.get("/api/sessions/s/tree")["events"], whole["events"]);
}

#[test]
fn a_large_body_is_left_out_of_lists_and_fetched_whole() {
    let (it, result) = (Debugger::start(), "a long line\n".repeat(100_000) + "needle");
    it.session("s", json!([{"id": "a/b c", "event_type": "tool_result", "tool_name": "read", "result": result}]));
    let listed = &it.get("/api/sessions/s/traces")["traces"][0];
    assert_eq!(json!([listed["result"], listed["omitted"], listed["tool_name"]]), json!([null, ["result"], "read"]));
    assert_eq!(it.get("/api/sessions/s/traces/a%2Fb%20c")["result"], result);
    assert_eq!(it.get("/api/sessions/s/traces?full=true")["traces"][0]["result"], result);
    assert_eq!(it.get("/api/traces/search?query=needle")["total"], 1);
    let stored = it.database.event_bytes(it.folder.path());
    assert!(stored < result.len() as u64 / 2, "{stored}");
}

#[test]
fn search_reads_any_script_and_no_query_is_syntax() {
    let it = Debugger::start();
    let event = |id, content: Value| json!({"id": id, "event_type": "llm_response", "content": content});
    it.session(
        "s",
        json!([
            event("path", json!({"file": "src/auth.rs", "code": 404})),
            event("greek", json!("Καλημέρα ПРИВЕТ नमस्ते 🦀")),
            event("cjk", json!("修复登录错误のテスト สวัสดีครับ")),
            event("colour", json!("\x1b[1;31mred\x1b[0m")),
            event("words", json!("this OR that NEAR \"quoted\"")),
        ]),
    );
    it.session("t", json!([{"id": "other", "event_type": "error", "error_message": "auth failed"}]));
    for (query, filter, expected) in [
        ("AUTH", "", "other path"),
        ("auth", "&session_id=s", "path"),
        ("auth", "&event_type=error", "other"),
        ("auth.rs 404", "", "path"),
        ("приве", "", "greek"),
        ("नमस्ते 🦀", "", "greek"),
        ("登录", "", "cjk"),
        ("录登", "", ""),
        ("错", "", "cjk"),
        ("ครับ", "", "cjk"),
        ("auth OR that", "", ""),
        ("\"this\" OR (NEAR* ^quoted", "", "words"),
        ("red", "", "colour"),
        ("%", "", ""),
        ("'; --\0", "", ""),
    ] {
        let query = percent_encoding::utf8_percent_encode(query, percent_encoding::NON_ALPHANUMERIC);
        assert_eq!(
            each(&it.get(&format!("/api/traces/search?query={query}{filter}"))["results"], "id"),
            expected,
            "{query}"
        );
    }
    it.call("DELETE", "/api/sessions/t", &Value::Null);
    assert_eq!(it.get("/api/traces/search?query=auth")["total"], 1);
}

#[test]
fn the_document_describes_routes_that_exist() {
    let it = Debugger::start();
    for (path, methods) in it.get("/openapi.json")["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let (status, reply) = it.send(&method.to_uppercase(), &path.replace(['{', '}'], ""), &[], b"");
            assert!(status < 500 && !reply["detail"].to_string().contains("route"), "{method} {path}: {reply}");
        }
    }
}

#[test]
fn a_batch_may_bring_its_sessions_and_checkpoints() {
    let it = Debugger::start();
    let batch = |status: &str, session_of_event: &str| {
        json!({
            "sessions": [{"id": "s", "status": status}], "checkpoints": [{"id": "c", "session_id": "s", "state": {"n": 1}}],
            "events": [{"id": "e", "session_id": session_of_event, "event_type": "decision"}],
        })
    };
    assert_eq!(it.send("POST", "/api/traces", &[], batch("running", "other").to_string().as_bytes()).0, 404);
    assert!(it.sessions().is_empty());
    for status in ["running", "completed"] {
        it.call("POST", "/api/traces", &batch(status, "s"));
        assert_eq!(json!([it.sessions()[0]["status"], it.sessions()[0]["event_count"]]), json!([status, 1]));
    }
    assert_eq!(it.get("/api/checkpoints/c")["state"], json!({"n": 1}));
}

#[test]
fn text_that_a_database_might_choke_on_is_kept_and_found() {
    let (it, odd) = (Debugger::start(), "a\0b 'q' \\ $1 ?1");
    let words = String::from_iter((0..200_000).map(|nth| format!("w{nth}x ")));
    it.call("POST", "/api/sessions", &json!({"id": "s", "tags": [odd]}));
    it.add(
        "s",
        json!([{"id": "odd", "event_type": "x", "content": odd}, {"id": "many", "event_type": "x", "content": words}]),
    );
    assert_eq!(it.get("/api/sessions/s/traces/odd")["content"], odd);
    let found = |query: &str| each(&it.get(&format!("/api/traces/search?{query}"))["results"], "id");
    let long_type = format!("event_type={}", "x".repeat(5000));
    assert_eq!(
        ["query=a%00b+%27q", "query=w100000x", "event_type=%00", &long_type].map(found),
        ["odd", "many", "", ""]
    );
    let listed = |query| it.get(&format!("/api/sessions?{query}"))["total"].take();
    assert_eq!(["tag=a%00b+%27q%27+%5C+$1+?1", "agent_name=%00"].map(listed), [1, 0]);
    assert_eq!(it.send("GET", "/api/sessions/%00", &[], b"").0, 404);
}

#[test]
fn times_are_read_as_programs_print_them() {
    let it = Debugger::start();
    for (time, expected) in [
        ("2026-01-05 10:00:00.123456", Some("10:00:00.123456")),
        ("2026-01-05T10:00:00", Some("10:00:00.000000")),
        ("2026-01-05T10:00:00+0100", Some("09:00:00.000000")),
        ("2026-01-05 10:00:00.5 -0130", Some("11:30:00.500000")),
        ("2026-01-05 10:00:00+01", Some("09:00:00.000000")),
        ("2026-01-05t10:00:00z", Some("10:00:00.000000")),
        ("2026-01-05", None),
        ("2026-01-05 10:00:00 CET", None),
        ("2026-02-30 10:00:00", None),
    ] {
        let (status, reply) = it.send("POST", "/api/sessions", &[], json!({"started_at": time}).to_string().as_bytes());
        let expected = expected.map_or((422, Value::Null), |clock| (201, json!(format!("2026-01-05T{clock}+00:00"))));
        assert_eq!((status, reply["started_at"].clone()), expected, "{time}");
    }
}

#[test]
fn usage_is_counted_once_under_either_pair_of_names() {
    let it = Debugger::start();
    let both = json!({"input_tokens": 10, "prompt_tokens": 10, "output_tokens": 5, "completion_tokens": 5});
    for (id, usage) in [("openai", json!({"prompt_tokens": 10, "completion_tokens": 5})), ("both", both)] {
        it.session(id, json!([{"event_type": "llm_response", "usage": usage}]));
    }
    assert_eq!(each(&json!(it.sessions()), "total_tokens"), "15 15");
}
