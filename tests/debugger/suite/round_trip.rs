//! Whatever is accepted can be listed, exported, imported and deleted.

use crate::debugger::{Debugger, each};
use crate::support::wait_for;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

/// As text, since some replies are too deep for a `Value`.
#[track_caller]
fn text_of(it: &Debugger, path: &str) -> String {
    let client = ureq::Agent::new_with_config(ureq::Agent::config_builder().proxy(None).build());
    client.get(format!("{}{path}", it.url)).call().unwrap().body_mut().read_to_string().unwrap()
}

#[track_caller]
fn post(it: &Debugger, path: &str, body: &str) {
    let (status, reply) = it.send("POST", path, &[("content-type", "application/json")], body.as_bytes());
    assert!((200..300).contains(&status), "{path}: {status} {reply}");
}

/// Posts each body to its path. The session `id` then has `kept` in its export, and is the same when imported.
#[track_caller]
fn check(requests: &[(&str, String)], id: &str, kept: &str) {
    let (it, elsewhere) = (Debugger::start(), Debugger::start());
    for (path, body) in requests {
        post(&it, path, body);
    }
    let session = format!("/api/sessions/{}", utf8_percent_encode(id, NON_ALPHANUMERIC));
    for path in ["/api/sessions".into(), format!("{session}/trace"), format!("{session}/steps")] {
        assert!(text_of(&it, &path).contains(&json!(id).to_string()), "{path}");
    }
    let export = text_of(&it, &format!("{session}/export"));
    assert!(export.contains(kept), "{export}");
    post(&elsewhere, "/api/import", &export);
    let imported = text_of(&elsewhere, &format!("{session}/export"));
    let without_its_time = |export: &str| export[export.find("\"session\":").unwrap()..].to_owned();
    assert_eq!(without_its_time(&imported), without_its_time(&export));
    it.call("DELETE", &session, &Value::Null);
    assert!(it.sessions().is_empty());
}

fn nested(depth: usize) -> String {
    format!("{}\"core\"{}", "{\"a\":".repeat(depth), "}".repeat(depth))
}

fn tape(agent: &str, session: &str) -> String {
    let lines = [
        ("client", json!({"id": 0, "method": "initialize", "params": {}})),
        ("agent", json!({"id": 0, "result": {"agentInfo": {"name": agent}}})),
        ("client", json!({"id": 1, "method": "session/prompt", "params": {"sessionId": session}})),
        ("agent", json!({"id": 1, "result": {"stopReason": "end_turn"}})),
    ];
    let records =
        lines.into_iter().zip(0..).map(|((from, line), t)| json!({"t": t, "from": from, "line": line.to_string()}));
    records.map(|record| format!("{record}\n")).collect()
}

#[test]
fn the_deepest_values() {
    let deepest = nested(127);
    let session = ("/api/sessions", r#"{"id":"s"}"#.to_owned());
    check(&[("/api/sessions", format!(r#"{{"id":"s","config":{deepest}}}"#))], "s", &deepest);
    let event = format!(r#"{{"session_id":"s","event_type":"tool_call","arguments":{deepest}}}"#);
    check(&[session.clone(), ("/api/traces", event)], "s", &deepest);
    check(&[session, ("/api/checkpoints", format!(r#"{{"session_id":"s","state":{deepest}}}"#))], "s", &deepest);
}

#[test]
fn an_attribute_that_holds_the_deepest_json() {
    let text = |key, value: &str| json!({"key": key, "value": {"stringValue": value}});
    let messages = format!(r#"[{{"role":"user","parts":[{{"type":"tool_call","arguments":{}}}]}}]"#, nested(123));
    for attributes in [
        [text("gen_ai.operation.name", "execute_tool"), text("gen_ai.tool.call.arguments", &nested(127))],
        [text("gen_ai.operation.name", "chat"), text("gen_ai.input.messages", &messages)],
        [text("plain", "value"), text("deep", &nested(127))],
    ] {
        let span = json!({"traceId": "a".repeat(32), "spanId": "1".repeat(16), "name": "n", "attributes": attributes});
        let body = json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]});
        check(&[("/v1/traces", body.to_string())], &"a".repeat(32), "core");
    }
}

#[test]
fn an_imported_value_that_is_too_deep_is_kept_as_text_without_its_secrets() {
    let it = Debugger::start();
    let event = format!(r#"{{"id":"e","event_type":"x","api_key":"CANARY01","deep":{}}}"#, nested(150));
    post(&it, "/api/import", &format!(r#"{{"session":{{"id":"s"}},"events":[{event}]}}"#));
    let stored = text_of(&it, "/api/sessions/s/traces/e/view");
    assert!(stored.contains(&json!(nested(150 - 127)).to_string()) && !stored.contains("CANARY"));
}

#[test]
fn a_config_that_grows_when_it_is_stored() {
    let config = format!(r#"{{"n":[{}]}}"#, ["1e9"; 16_000].join(","));
    check(&[("/api/sessions", format!(r#"{{"id":"s","config":{config}}}"#))], "s", "1000000000.0");
}

#[test]
fn names_and_ids_that_an_agent_chose() {
    let long = "漢".repeat(90);
    for (agent, session) in [("two\nlines", "s"), (&long, "s"), ("toy", &long)] {
        check(&[("/api/tapes", tape(agent, session))], session, &format!(r#""agent_name":{}"#, json!(agent)));
    }
}

#[test]
fn a_damaged_session_fails_no_list_deletion_or_retention() {
    let mut it = Debugger::start();
    for id in ["asked", "expired", "sound"] {
        it.session(id, json!([{"event_type": "x"}]));
    }
    it.database.execute(it.folder.path(), "UPDATE sessions SET doc = '{\"id\":' WHERE id <> 'sound'");
    let list = it.get("/api/sessions?order=asc");
    assert_eq!((each(&list["sessions"], "id"), &list["unreadable"]), ("sound".into(), &json!(["asked", "expired"])));
    it.call("DELETE", "/api/sessions/asked", &Value::Null);
    it.database.execute(it.folder.path(), "UPDATE sessions SET updated_at = 0 WHERE id = 'expired'");
    it.restart_with(&["--max-age", "1d"]);
    wait_for("the sweep", || (it.get("/api/sessions")["total"] == 1).then_some(()));
    assert_eq!(it.get("/api/traces/search")["total"], 1);
}

#[test]
fn an_import_adds_no_step_to_those_that_were_exported() {
    let (it, elsewhere) = (Debugger::start(), Debugger::start());
    it.upload(&std::fs::read("fixtures/real/claude-tools.jsonl").unwrap());
    let session = &it.sessions()[0];
    let export = it.export(session);
    post(&elsewhere, "/api/import", &export.to_string());
    assert_eq!(elsewhere.export(session)["steps"], export["steps"]);
}
