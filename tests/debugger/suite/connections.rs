//! A connection's sessions: each has what is its own, and one copy of it however its tape arrives.

use super::turns;
use crate::debugger::{Debugger, each};
use crate::support::{acpscope, run, wait_for};
use expect_test::{Expect, expect};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

const HEADER: &str = "{\"tape\":1,\"id\":\"11111111111111111111111111111111\",\"started\":\"2020-01-05T10:00:00Z\"}\n";

fn line(from: &str, message: Value) -> Value {
    json!({"from": from, "line": message.to_string()})
}

fn open(session: &str) -> Value {
    line("client", json!({"id": session, "method": "session/new", "params": {"cwd": format!("/{session}")}}))
}

fn opened(session: &str) -> Value {
    line("agent", json!({"id": session, "result": {"sessionId": session}}))
}

fn prompt(session: &str) -> Value {
    line("client", json!({"id": 1, "method": "session/prompt", "params": {"sessionId": session}}))
}

/// A turn that reads a file in its session's folder.
fn turn(session: &str) -> Vec<Value> {
    let locations = json!([{"path": format!("/{session}/x.py")}]);
    let update = json!({"sessionUpdate": "tool_call", "toolCallId": "t", "kind": "read", "status": "completed", "locations": locations});
    let end = json!({"stopReason": "end_turn", "usage": {"inputTokens": 9, "outputTokens": 1}});
    let call = line("agent", json!({"method": "session/update", "params": {"sessionId": session, "update": update}}));
    vec![prompt(session), call, line("agent", json!({"id": 1, "result": end}))]
}

fn greeting() -> Vec<Value> {
    vec![line("client", json!({"id": 0, "method": "initialize"})), line("agent", json!({"id": 0, "result": {}}))]
}

fn crash() -> Vec<Value> {
    vec![json!({"from": "stderr", "line": "error: no memory"}), json!({"exit": 3})]
}

fn two_sessions() -> Vec<Value> {
    [greeting(), vec![open("a"), opened("a")], turn("a"), vec![open("b"), opened("b")], turn("b")].concat()
}

/// With no header, and a second between records.
fn tape(records: &[Value]) -> String {
    let timed = |(t, record): (usize, &Value)| {
        let mut record = record.clone();
        record["t"] = json!(t);
        format!("{record}\n")
    };
    records.iter().enumerate().map(timed).collect()
}

fn put_in_folder(it: &Debugger, name: &str, tape: &str) {
    let draft = it.folder.path().join("draft");
    fs::write(&draft, tape).unwrap();
    File::open(&draft).unwrap().set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    fs::rename(draft, it.tapes().join(name)).unwrap();
}

#[track_caller]
fn drop_tape(it: &Debugger, tape: &str) {
    let (status, reply) = it.upload(tape.as_bytes());
    assert_eq!(status, 201, "{reply}");
}

fn outline(it: &Debugger) -> String {
    let describe = |session: &Value| {
        let id = session["id"].as_str().unwrap();
        let mut text = format!(
            "{id:.8}: {} {} tokens {} events\n",
            session["status"], session["total_tokens"], session["event_count"]
        );
        let drawn = it.get(&format!("/api/sessions/{id}/steps"));
        let step = |step: &Value| {
            let words = ["name", "title", "outcome"].into_iter().filter_map(|key| step[key].as_str());
            Vec::from_iter(words.filter(|word| !["", "ok"].contains(word))).join(" ")
        };
        text += &format!("  {}\n", Vec::from_iter(drawn["steps"].as_array().unwrap().iter().map(step)).join(", "));
        for finding in drawn["findings"].as_array().unwrap() {
            text += format!("  {} {}", finding["message"], each(&finding["causes"], "message")).trim_end();
            text += "\n";
        }
        text.replace('"', "")
    };
    let mut sessions = Vec::from_iter(it.sessions().iter().map(describe));
    sessions.sort();
    sessions.concat()
}

fn check(records: &[Value], expected: Expect) -> Debugger {
    let it = Debugger::start();
    drop_tape(&it, &(HEADER.to_owned() + &tape(records)));
    expected.assert_eq(&outline(&it));
    it
}

#[test]
fn a_crash_fails_only_the_session_that_it_cut_off() {
    let records = [two_sessions(), vec![prompt("a")], crash()].concat();
    let it = check(
        &records,
        expect![[r#"
        a: error 10 tokens 13 events
          connection, initialize, session/new, prompt, read x.py, end of turn, prompt unfinished, turn the turn was never answered unfinished, end of turn unfinished, stderr error: no memory, connection error
          The agent exited with status 3 during the prompt of turn 2. Its stderr said “error: no memory”.
          The agent never answered the prompt of turn 2, which was open for 2.0 s. The agent exited with status 3.
        b: completed 10 tokens 8 events
          connection, session/new, prompt, read x.py, end of turn, connection
    "#]],
    );
    let select = "SELECT folder || ' ' || CAST(number AS text) FROM turns WHERE number > 0 ORDER BY session, place";
    assert_eq!(turns::rows(&it, select), ["/a 1", "/a 2", "/b 1"]);

    let by_spans = Debugger::start();
    let tape = it.tapes().join(format!("{}.jsonl", "1".repeat(32)));
    run(acpscope().args(["export", "--otlp-endpoint", &by_spans.url]).arg(tape), b"");
    assert_eq!(each(&json!(by_spans.sessions()), "status"), each(&json!(it.sessions()), "status"));
}

#[test]
fn a_crash_after_several_sessions_have_finished_is_the_connections() {
    check(
        &[two_sessions(), crash()].concat(),
        expect![[r#"
        11111111: error 0 tokens 3 events
          connection, stderr error: no memory, connection error
          The agent exited with status 3. Its stderr said “error: no memory”.
        a: completed 10 tokens 9 events
          connection, initialize, session/new, prompt, read x.py, end of turn, connection
        b: completed 10 tokens 8 events
          connection, session/new, prompt, read x.py, end of turn, connection
    "#]],
    );
}

#[test]
fn a_session_that_never_opens_does_not_fail_the_one_before() {
    check(
        &[greeting(), vec![open("a"), opened("a")], turn("a"), vec![open("b")], crash()].concat(),
        expect![[r#"
        11111111: error 0 tokens 4 events
          connection, session/new unfinished, stderr error: no memory, connection error
          The agent exited with status 3 during “session/new”. Its stderr said “error: no memory”.
          The agent never answered “session/new”, which was open for 2.0 s. The agent exited with status 3.
        a: completed 10 tokens 9 events
          connection, initialize, session/new, prompt, read x.py, end of turn, connection
    "#]],
    );
}

#[test]
fn two_sessions_that_open_at_once_each_get_their_own_request() {
    let it = Debugger::start();
    let records = [greeting(), vec![open("a"), open("b"), opened("b"), opened("a"), json!({"exit": 0})]].concat();
    let path = it.tapes().join("live.jsonl");
    fs::write(&path, tape(&records[..4])).unwrap();
    it.wait_for_session(|session| session["event_count"] == 4);
    fs::write(&path, tape(&records)).unwrap();
    it.wait_for_session(|session| session["status"] == "completed");
    expect![[r#"
        a: completed 0 tokens 3 events
          connection, session/new, connection
        b: completed 0 tokens 4 events
          connection, initialize, session/new, connection
    "#]]
    .assert_eq(&outline(&it));
}

#[test]
fn an_export_that_is_imported_and_its_tape_are_one_copy() {
    for header in [HEADER, ""] {
        let (it, elsewhere, tape) = (Debugger::start(), Debugger::start(), header.to_owned() + &tape(&two_sessions()));
        put_in_folder(&it, "mine.jsonl", &tape);
        it.wait_for_session(|session| session["status"] == "completed");
        let whole = outline(&it);
        for session in it.sessions() {
            let export = it.export(&session);
            it.call("DELETE", &format!("/api/sessions/{}", session["id"].as_str().unwrap()), &Value::Null);
            [&it, &elsewhere].into_iter().for_each(|it| _ = it.call("POST", "/api/import", &export));
        }
        for it in [&it, &elsewhere] {
            drop_tape(it, &tape);
            assert_eq!(outline(it), whole);
        }
    }
}

#[test]
fn a_tape_with_no_header_is_one_copy_however_it_comes() {
    let whole = tape(&two_sessions());
    // It begins alike, and is another tape.
    let other = tape(&[greeting(), vec![open("a"), opened("a"), open("c"), opened("c")]].concat());
    let counts = |it: &Debugger| each(&it.get("/api/sessions?sort_by=total_tokens")["sessions"], "total_tokens");
    let has_ended =
        |it: &Debugger, id| it.wait_for_session(|session| session["id"] == id && session["status"] != "running");

    let folder_first = Debugger::start();
    for (name, tape, last) in [("1.jsonl", &other, "c"), ("2.jsonl", &whole, "b")] {
        put_in_folder(&folder_first, name, tape);
        has_ended(&folder_first, last);
    }
    let before = outline(&folder_first);
    for tape in [&whole, &other, &format!("\u{feff}{}", whole.replace('\n', "\r\n"))] {
        drop_tape(&folder_first, tape);
    }
    fs::remove_file(folder_first.tapes().join("1.jsonl")).unwrap();
    drop_tape(&folder_first, &other);
    assert_eq!((counts(&folder_first), outline(&folder_first)), ("10 10 0".into(), before));

    let dropped_first = Debugger::start();
    drop_tape(&dropped_first, &tape(&two_sessions()[..7]));
    drop_tape(&dropped_first, &whole);
    put_in_folder(&dropped_first, "1.jsonl", &whole);
    // The oldest is read first.
    put_in_folder(&dropped_first, "2.jsonl", &other);
    has_ended(&dropped_first, "c");
    assert_eq!(counts(&dropped_first), "10 10 0");
}

#[test]
fn a_deleted_session_comes_back_with_its_tape_beside_one_that_stayed() {
    let (it, tape) = (Debugger::start(), HEADER.to_owned() + &tape(&two_sessions()));
    drop_tape(&it, &tape);
    let whole = outline(&it);
    for (deleted, kept) in [("/api/sessions/a", "/api/sessions/b"), ("/api/sessions/b", "/api/sessions/a")] {
        it.call("PUT", kept, &json!({"tags": ["kept"]}));
        it.call("DELETE", deleted, &Value::Null);
        drop_tape(&it, &tape);
        assert_eq!((outline(&it), &it.get(kept)["session"]["tags"]), (whole.clone(), &json!(["kept"])));
    }
}

#[test]
fn and_while_that_tape_is_being_recorded() {
    let (it, tape) = (Debugger::start(), HEADER.to_owned() + &tape(&two_sessions()));
    let mut recorder = File::create(it.tapes().join("live.jsonl")).unwrap();
    recorder.lock().unwrap();
    recorder.write_all(tape.as_bytes()).unwrap();
    it.wait_for_session(|session| session["id"] == "b" && session["total_tokens"] == 10);
    let whole = outline(&it);
    it.call("DELETE", "/api/sessions/a", &Value::Null);
    drop_tape(&it, &tape);
    assert_eq!(outline(&it), whole);
}

#[test]
fn newer_readers_bring_back_no_session_that_is_gone() {
    let (mut it, tape) = (Debugger::start(), HEADER.to_owned() + &tape(&two_sessions()));
    drop_tape(&it, &tape);
    let whole = outline(&it);
    let read_again = |it: &mut Debugger| {
        it.process = None;
        it.database.execute(it.folder.path(), "UPDATE connections SET reader_version = 0");
        it.restart();
        wait_for("the tape", || {
            it.database.lines(it.folder.path(), "SELECT id FROM connections WHERE reader_version > 0").pop()
        });
    };
    read_again(&mut it);
    assert_eq!(outline(&it), whole);

    it.call("DELETE", "/api/sessions/a", &Value::Null);
    read_again(&mut it);
    assert_eq!(each(&json!(it.sessions()), "id"), "b");

    drop_tape(&it, &tape);
    it.call("POST", "/api/checkpoints", &json!({"session_id": "a", "state": {}}));
    it.restart_with(&["--max-age", "1d"]);
    wait_for("b to expire", || (it.sessions().len() == 1).then_some(()));
    read_again(&mut it);
    assert_eq!(each(&json!(it.sessions()), "id"), "a");
    drop_tape(&it, &tape);
    assert_eq!(it.sessions().len(), 2);
}

#[test]
fn a_session_whose_spans_stop_ends_until_more_come() {
    let mut it = Debugger::start();
    let report_turn = |it: &Debugger, session: &str, span: &str, minutes_ago: u64| {
        let time = SystemTime::now() - Duration::from_secs(60 * minutes_ago);
        let nanos = time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_nanos().to_string();
        let text = |key, value: &str| json!({"key": key, "value": {"stringValue": value}});
        let attributes = [
            text("session.id", session),
            text("acp.method.name", "session/prompt"),
            text("gen_ai.operation.name", "invoke_agent"),
        ];
        let span = json!({"traceId": span.repeat(32), "spanId": span.repeat(16), "name": "invoke_agent",
            "startTimeUnixNano": nanos, "endTimeUnixNano": nanos, "attributes": attributes});
        let resource = json!({"attributes": [text("acp.connection.id", session)]});
        it.call(
            "POST",
            "/v1/traces",
            &json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]}),
        );
    };
    report_turn(&it, "killed", "1", 6);
    report_turn(&it, "thinking", "2", 3);
    it.call("POST", "/api/sessions", &json!({"id": "posted", "started_at": "2020-01-01T00:00:00Z"}));
    it.restart();
    let ended = it.wait_for_session(|session| session["status"] == "completed");
    assert_eq!((&ended["id"], &ended["ended_at"]), (&json!("killed"), &ended["updated_at"]));
    assert_eq!(each(&it.get("/api/sessions?status=running")["sessions"], "id"), "thinking posted");
    report_turn(&it, "killed", "3", 0);
    assert_eq!(each(&json!(it.sessions()), "status"), "running running running");
}
