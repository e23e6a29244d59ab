//! `--max-age` and `--max-size`

use crate::debugger::{Debugger, each};
use crate::support::{acpscope, run, wait_for};
use serde_json::json;
use std::time::{Duration, SystemTime};

/// Each session is its id, its status and the minutes since its last event, and takes a little over 10 KB.
#[track_caller]
fn check(options: &str, sessions: &[(&str, &str, u64)], left: &str) {
    let mut it = Debugger::start();
    for (id, status, minutes) in sessions {
        let time = humantime::format_rfc3339(SystemTime::now() - Duration::from_secs(minutes * 60)).to_string();
        it.call("POST", "/api/sessions", &json!({"id": id, "status": status, "started_at": "2020-01-01T00:00:00Z"}));
        let event = json!({"event_type": "x", "timestamp": time, "note": "findable ".repeat(90)});
        it.add(id, json!(vec![event; 10]));
    }
    it.restart_with(&Vec::from_iter(options.split(' ')));
    let listed = || each(&it.get("/api/sessions?sort_by=updated_at&order=asc")["sessions"], "id");
    wait_for("the sweep", || (listed().len() <= left.len()).then_some(()));
    assert_eq!(listed(), left);
    assert_eq!(it.get("/api/traces/search?query=findable")["total"], 10 * left.split(' ').count());
}

#[test]
fn the_quietest_sessions_go_first_and_live_ones_stay() {
    let sessions = [
        ("a", "running", 3000),
        ("b", "error", 2000),
        ("c", "running", 30),
        ("d", "completed", 20),
        ("e", "completed", 10),
    ];
    check("--max-age 2d", &sessions, "b c d e");
    check("--max-age 25m", &sessions, "d e");
    check("--max-size 38KB", &sessions, "c d e");
    check("--max-size 28KB --max-age 1w", &sessions, "c e");
    check("--max-size 1B", &sessions, "c");
}

#[test]
fn an_expired_session_comes_back_if_its_agent_goes_on_and_not_from_its_old_tape() {
    let mut it = Debugger::start();
    let report = |it: &Debugger| {
        let done =
            run(acpscope().args(["export", "--otlp-endpoint", &it.url, "fixtures/real/claude-tools.jsonl"]), b"");
        assert_eq!(done.code, Some(0), "{done:?}");
    };
    let upload = |it: &Debugger, name| it.upload(&std::fs::read(format!("fixtures/cases/{name}.jsonl")).unwrap());
    report(&it);
    upload(&it, "agent-dies");
    assert_eq!(it.sessions().len(), 2);
    it.restart_with(&["--max-size", "1B"]);
    wait_for("the sweep", || it.sessions().is_empty().then_some(()));
    it.restart();
    report(&it);
    // By the time that this has been read, the older tape has been looked at.
    upload(&it, "string-ids");
    assert_eq!(each(&it.get("/api/sessions?sort_by=errors")["sessions"], "source").matches("tape").count(), 1);
    assert_eq!(it.sessions().len(), 2);
}

#[test]
fn a_checkpoint_keeps_a_session_from_being_quiet() {
    let mut it = Debugger::start();
    for id in ["kept", "quiet"] {
        it.call("POST", "/api/sessions", &json!({"id": id, "started_at": "2020-01-01T00:00:00Z"}));
    }
    it.call("POST", "/api/checkpoints", &json!({"session_id": "kept", "state": {}}));
    it.restart_with(&["--max-age", "1d"]);
    wait_for("the sweep", || (it.sessions().len() < 2).then_some(()));
    assert_eq!(each(&json!(it.sessions()), "id"), "kept");
}
