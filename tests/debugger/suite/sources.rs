//! Tapes and spans.

use crate::debugger::{Debugger, each};
use crate::support::{acpscope, run, wait_for};
use expect_test::expect;
use serde_json::{Value, json};
use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Puts a fixture in a folder as a tape that has ended, with its own id, start and host.
fn shelve(fixture: &str, folder: &Path, number: u32, host: &str) -> PathBuf {
    let header = json!({"tape": 1, "id": format!("{number:032x}"), "started": format!("20{number:02}-01-01T00:00:00Z"), "host": host});
    let (draft, path) = (folder.join("draft"), folder.join(format!("{number}.jsonl")));
    fs::write(&draft, format!("{header}\n{}", fs::read_to_string(format!("fixtures/{fixture}.jsonl")).unwrap()))
        .unwrap();
    File::open(&draft).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    fs::rename(draft, &path).unwrap();
    path
}

fn ended(it: &Debugger, source: &str) -> (String, Value) {
    let session = it.wait_for_session(|session| session["source"] == source && session["status"] != "running");
    (format!("/api/sessions/{}", session["id"].as_str().unwrap()), session)
}

fn outline(it: &Debugger, session: &str) -> String {
    let events = it.get(&format!("{session}/traces?limit=1000"));
    let line = |event: &Value| {
        let parts =
            [&event["event_type"], &event["name"], &event["summary"]["title"]].map(|part| part.as_str().unwrap());
        format!("{}\n", parts.join(" ").trim_end())
    };
    events["traces"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_tape_becomes_events_checkpoints_and_state() {
    let it = Debugger::start();
    shelve("real/claude-tools", &it.tapes(), 1, "a");
    let (path, session) = ended(&it, "tape");
    expect![[r#"
        agent_start connection
        request initialize
        request session/new
        note mode default
        llm_request prompt Fix the typo in greet.py and run it.
        llm_response reply Let me look at the file.
        tool_call Read greet.py
        tool_result Read greet.py
        tool_call Edit greet.py
        decision permission Edit greet.py
        tool_result Edit greet.py
        checkpoint edit greet.py
        tool_call Bash python3 greet.py && touch ran.txt
        decision permission python3 greet.py && touch ran.txt
        tool_result Bash python3 greet.py && touch ran.txt
        llm_response reply Fixed the typo and ran it.
        checkpoint end of turn Fix the typo in greet.py and run it.
        agent_end connection
    "#]]
    .assert_eq(&outline(&it, &path));
    let figures =
        ["status", "total_tokens", "total_cost_usd", "tool_calls", "llm_calls", "errors"].map(|key| &session[key]);
    assert_eq!(json!(figures), json!(["completed", 15265, 0.0596, 3, 1, 0]));
    let permission = &it.get(&format!("{path}/traces?event_type=decision"))["traces"][0];
    assert!(
        permission["chosen_action"].is_string() && each(&permission["alternatives"], "kind").contains("reject_once")
    );
    let checkpoints = it.get(&format!("{path}/checkpoints"))["checkpoints"].clone();
    let (edit, end) = (&checkpoints[0], &checkpoints[1]["state"]);
    assert_eq!(json!([each(&edit["state"]["files"], "path"), edit["state"]["total_tokens"]]), json!(["greet.py", 0]));
    assert_eq!(json!([end["mode"], end["context"]["used"], end["cost_usd"]]), json!(["default", 5055, 0.0596]));
    assert_eq!(it.get(&format!("/api/checkpoints/{}", edit["id"].as_str().unwrap())), *edit);
    assert_eq!(
        it.get(&format!("{path}/traces/{}/state", permission["id"].as_str().unwrap()))["state"]["files"],
        json!([])
    );
}

#[test]
fn a_subagent_with_a_session_of_its_own_stays_in_its_turn() {
    let tape = "fixtures/real/claude-subagent-sessions.jsonl";
    let (by_tape, by_spans) = (Debugger::start(), Debugger::start());
    by_tape.upload(&fs::read(tape).unwrap());
    run(acpscope().args(["export", "--otlp-endpoint", &by_spans.url, tape]), b"");
    for it in [by_tape, by_spans] {
        let [session] = &it.sessions()[..] else { panic!("{:?}", it.sessions()) };
        let steps = it.get(&format!("/api/sessions/{}/steps", session["id"].as_str().unwrap()));
        let read = steps["steps"].as_array().unwrap().iter().find(|step| step["name"] == "Read");
        assert_eq!(read.unwrap()["depth"], 2);
    }
}

#[test]
fn the_findings_are_those_of_show() {
    let it = Debugger::start();
    let names = ["cases", "real"].into_iter().flat_map(|folder| {
        let files = fs::read_dir(format!("fixtures/{folder}")).unwrap();
        files.map(move |file| format!("{folder}/{}", file.unwrap().path().file_stem().unwrap().display()))
    });
    // Each has a host of its own, since the cases share a session id.
    let tapes = Vec::from_iter(names.zip(1..).map(|(name, number)| (shelve(&name, &it.tapes(), number, &name), name)));
    for (tape, name) in tapes {
        let shown: Value =
            serde_json::from_str(run(acpscope().args(["show", "--json"]).arg(tape), b"").text()).unwrap();
        let is_own = |session: &Value| session["config"]["host"] == name;
        it.wait_for_session(|session| is_own(session) && session["status"] != "running");
        let sessions = it.sessions().into_iter().filter(is_own);
        let found =
            sessions.map(|session| it.get(&format!("/api/sessions/{}/findings", session["id"].as_str().unwrap())));
        let told = |findings: &Value| {
            let tell = |it: &Value| format!("{} {} {}", it["turn"], it["message"], each(&it["causes"], "message"));
            for ids in findings.as_array().unwrap().iter().filter_map(|it| it["event_ids"].as_array()) {
                assert_eq!(HashSet::<&Value>::from_iter(ids).len(), ids.len(), "{name}");
            }
            Vec::from_iter(findings.as_array().unwrap().iter().map(tell))
        };
        let (mut ours, mut theirs) =
            (Vec::from_iter(found.flat_map(|it| told(&it["findings"]))), told(&shown["findings"]));
        [&mut ours, &mut theirs].into_iter().for_each(|list| list.sort());
        assert_eq!(ours, theirs, "{name}");
    }
}

#[test]
fn a_call_that_is_only_described_anew_is_a_repeat() {
    let update = |update| json!({"method": "session/update", "params": {"sessionId": "s", "update": update}});
    let call = |nth: u32| {
        let input = json!({"command": "make", "description": format!("Try {nth}")});
        let fields = json!({"sessionUpdate": "tool_call", "toolCallId": nth.to_string(), "kind": "execute", "rawInput": input, "status": "failed"});
        ("agent", update(fields))
    };
    let prompt = ("client", json!({"id": 1, "method": "session/prompt", "params": {"sessionId": "s"}}));
    let end = ("agent", json!({"id": 1, "result": {"stopReason": "end_turn"}}));
    let lines = [prompt, call(1), call(2), call(3), end].into_iter().zip(0..);
    let tape = lines.map(|((from, line), t)| format!("{}\n", json!({"t": t, "from": from, "line": line.to_string()})));
    let it = Debugger::start();
    it.upload(String::from_iter(tape).as_bytes());
    assert_eq!(each(&it.get("/api/sessions/s/findings")["findings"], "kind"), "repeated_call");
}

#[test]
fn a_tape_that_is_sent_may_grow_and_never_replaces_more_than_it_has() {
    let (it, by_spans) = (Debugger::start(), Debugger::start());
    let path = shelve("real/claude-tools", it.folder.path(), 1, "a");
    let whole = fs::read_to_string(&path).unwrap();
    let start = String::from_iter(whole.split_inclusive('\n').take(15));
    let send =
        |it: &Debugger, tape: &str| (it.upload(tape.as_bytes()).0, it.sessions()[0]["tool_calls"].as_u64().unwrap());
    assert_eq!([&start, &whole, &start].map(|tape| send(&it, tape)), [(201, 1), (201, 3), (201, 3)]);
    run(acpscope().args(["export", "--otlp-endpoint", &by_spans.url]).arg(path), b"");
    assert_eq!([&start, &whole].map(|tape| send(&by_spans, tape)), [(409, 3), (201, 3)]);
}

#[test]
fn spans_and_their_tape_are_one_session_which_stays_deleted() {
    for protocol in ["http", "http-json"] {
        let mut it = Debugger::start();
        let tape = shelve("real/codex-reject-fail", it.folder.path(), 1, "a");
        let export = |it: &Debugger, tape: &Path| {
            let options = ["--otlp-endpoint", &it.url, "--otlp-protocol", protocol, "--record-content"];
            assert_eq!(run(acpscope().arg("export").arg(tape).args(options), b"").code, Some(0));
        };
        export(&it, &tape);
        export(&it, &tape);
        let (path, from_spans) = ended(&it, "spans");
        let kinds = || each(&it.get(&format!("{path}/findings"))["findings"], "kind");
        assert_eq!(kinds(), "tool_rejected tool_failed tool_failed");

        shelve("real/codex-reject-fail", &it.tapes(), 1, "a");
        let (_, from_tape) = ended(&it, "tape");
        for key in ["id", "agent_name", "title", "status", "total_tokens", "tool_calls", "llm_calls", "errors"] {
            assert_eq!(from_spans[key], from_tape[key], "{key}");
        }
        export(&it, &tape);
        assert_eq!((it.sessions(), kinds()), (vec![from_tape], "tool_rejected tool_failed tool_failed".into()));

        it.call("DELETE", &path, &Value::Null);
        it.restart();
        export(&it, &tape);
        shelve("real/gemini-tools", &it.tapes(), 2, "a");
        assert_eq!(ended(&it, "tape").1["agent_name"], "gemini-cli");
        assert_eq!(it.sessions().len(), 1);
    }
}

#[test]
fn a_loaded_session_goes_on_unless_it_is_another_hosts() {
    let mut it = Debugger::start();
    shelve("cases/usage-per-turn", &it.tapes(), 1, "a");
    let (path, first) = ended(&it, "tape");
    it.restart();
    shelve("cases/load-replay", &it.tapes(), 2, "a");
    shelve("cases/usage-per-turn", &it.tapes(), 3, "b");
    let other = it.wait_for_session(|session| session["config"]["host"] == "b" && session["status"] == "completed");
    assert!(other["id"].as_str().unwrap().starts_with("s1~") && other["event_count"] == first["event_count"]);
    wait_for("the load", || (it.get(&path)["session"]["llm_calls"] == 3).then_some(()));
    assert_eq!(it.sessions().len(), 2);
}

#[test]
fn a_tape_with_no_header_may_be_renamed_replaced_or_removed() {
    let mut it = Debugger::start();
    let text = |agent: &str| {
        fs::read_to_string(format!("fixtures/real/{agent}-tools.jsonl")).unwrap() + "{\"t\":99,\"exit\":0}\n"
    };
    let start = |agent| String::from_iter(text(agent).split_inclusive('\n').take(12));
    let [a, b] = ["a.jsonl", "b.jsonl"].map(|name| it.tapes().join(name));
    let wait = |it: &Debugger, agent: &str, status: &str, tokens: u64| {
        it.wait_for_session(|it| {
            it["agent_name"].to_string().contains(agent) && it["status"] == status && it["total_tokens"] == tokens
        })
    };
    fs::write(&a, start("claude")).unwrap();
    wait(&it, "claude", "running", 0);
    fs::rename(&a, &b).unwrap();
    fs::write(&b, text("claude")).unwrap();
    for (agent, next, tokens) in [("claude", "codex", 15265), ("codex", "gemini", 13213)] {
        wait(&it, agent, "completed", tokens);
        fs::write(&b, text(next)).unwrap();
    }
    wait(&it, "gemini", "completed", 10210);
    fs::write(&b, start("vibe")).unwrap();
    wait(&it, "vibe", "running", 0);
    fs::write(&b, start("qwen")).unwrap();
    wait(&it, "vibe", "error", 0);
    wait(&it, "qwen", "running", 0);
    it.process = None;
    fs::remove_file(&b).unwrap();
    it.restart();
    wait(&it, "qwen", "completed", 0);
    assert_eq!((it.sessions().len(), &wait(&it, "claude", "completed", 15265)["event_count"]), (5, &json!(18)));
}

#[test]
fn the_doctor_leaves_no_session() {
    let it = Debugger::start();
    assert_eq!(run(acpscope().args(["doctor", "--otlp-endpoint", &it.url]), b"").code, Some(0));
    assert!(it.sessions().is_empty());
}

#[test]
fn an_agent_that_never_starts_is_a_session_with_its_reason() {
    let it = Debugger::start();
    run(
        acpscope().args(["--no-export", "--tape-dir"]).arg(it.tapes()).args(["sh", "-c", "echo no key >&2; exit 3"]),
        b"",
    );
    let (path, session) = ended(&it, "tape");
    let crash = &it.get(&format!("{path}/findings"))["findings"][0];
    assert_eq!(
        json!([session["status"], crash["kind"], each(&crash["causes"], "message")]),
        json!(["error", "agent_crashed", "Its stderr said “no key”."])
    );
}

#[test]
fn other_programs_spans_are_kept_and_metrics_are_not() {
    let mut it = Debugger::start();
    let text = |key, value| json!({"key": key, "value": {"stringValue": value}});
    let span = |id: &str, parent: Option<&str>, attributes: Value| {
        let span = json!({"traceId": "a".repeat(32), "spanId": id.repeat(16), "parentSpanId": parent.map(|id| id.repeat(16)), "name": id,
            "startTimeUnixNano": format!("{id}000"), "endTimeUnixNano": format!("{}000", 9 - id.parse::<u8>().unwrap()), "attributes": attributes});
        it.call("POST", "/v1/traces", &json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}));
    };
    span("3", Some("2"), json!([text("db.password", "hunter2-hunter2-99")]));
    span("2", Some("1"), json!([text("gen_ai.operation.name", "execute_tool")]));
    span("1", None, json!([text("session.id", "mine")]));
    assert_eq!(each(&json!(it.sessions()), "id"), "mine");
    let events = it.get("/api/sessions/mine/traces")["traces"].clone();
    assert_eq!(each(&events, "event_type"), "agent_start tool_call span tool_result agent_end");
    assert_eq!(events[2]["data"]["db.password"], "[redacted]");
    ["metrics", "logs", "metrics"]
        .into_iter()
        .for_each(|signal| _ = it.call("POST", &format!("/v1/{signal}"), &json!({})));
    let process = it.process.take().unwrap();
    std::thread::sleep(Duration::from_millis(500));
    process.signal(libc::SIGTERM);
    assert_eq!(process.finish().stderr.matches("not kept").count(), 1);
}
