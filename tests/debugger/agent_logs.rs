//! The agents' own logs, joined to the tapes that the debugger follows.

use crate::debugger::{DEBUGGER, Debugger};
use crate::support::agent_logs::{AGENT_HOME, CLAUDE_LOG, gemini_home, home_with, logged_tape};
use crate::support::{acpscope, bare, run, wait_for};
use serde_json::{Value, json};
use std::path::Path;
use std::time::{Duration, SystemTime};

fn start(home: impl AsRef<Path>, tape: &str) -> Debugger {
    let it = Debugger::start_with(bare(DEBUGGER).arg("--agent-home").arg(home.as_ref()));
    std::fs::write(it.tapes().join("tape.jsonl"), tape).unwrap();
    it
}

fn tape(name: &str) -> String {
    std::fs::read_to_string(logged_tape(name)).unwrap()
}

fn ended_session(it: &Debugger) -> Value {
    it.wait_for_session(|session| session["status"] != "running" && session["llm_calls"] != 0)
}

fn about(it: &Debugger, view: &str) -> Value {
    it.get(&format!("/api/sessions/{}/{view}", ended_session(it)["id"].as_str().unwrap()))
}

fn logged_inputs(it: &Debugger) -> Vec<u64> {
    let export = about(it, "export");
    let logged = export["steps"].as_array().unwrap().iter().filter(|step| step["source"] == "log");
    logged.map(|step| step["spend"]["usage"]["tokens"]["input"].as_u64().unwrap()).collect()
}

#[test]
fn opencodes_database_is_read() {
    assert_eq!(logged_inputs(&start(AGENT_HOME, &tape("opencode-tools"))), [2000, 3000, 4000, 5000]);
}

#[test]
fn what_was_joined_outlives_the_log() {
    let home = gemini_home("Exit Code: 3");
    let mut it = start(&home, &tape("gemini-tools"));
    let check = |it: &Debugger| {
        assert_eq!(logged_inputs(it), [1000, 2000, 3000, 4000]);
        assert!(about(it, "findings").to_string().contains("exited with 3"));
    };
    check(&it);
    it.process = None;
    std::fs::remove_dir_all(home.path().join(".gemini")).unwrap();
    it.database.execute(it.folder.path(), "UPDATE connections SET reader_version = 0");
    it.restart_with(&["--agent-home", home.path().to_str().unwrap()]);
    let versions = || it.database.lines(it.folder.path(), "SELECT CAST(reader_version AS TEXT) FROM connections");
    wait_for("the second reading", || (versions() != ["0"]).then_some(()));
    check(&it);
}

#[test]
fn lines_that_land_after_the_turn_are_picked_up() {
    let home = home_with(CLAUDE_LOG, |log| log[..log.rfind("cache_read_input_tokens").unwrap()].into());
    let tape = tape("claude-tools");
    let shown = run(acpscope().args(["show", "--json"]).arg(logged_tape("claude-tools")), b"");
    let shown: Value = serde_json::from_slice(&shown.stdout).unwrap();
    let turn_end = ["start_ms", "duration_ms"].map(|key| shown["turns"][0][key].as_u64().unwrap()).iter().sum();
    // The turn ends in a moment from now, which leaves a slow machine the most time.
    let started = SystemTime::now() + Duration::from_secs(4) - Duration::from_millis(turn_end);
    let started = humantime::format_rfc3339_micros(started).to_string();
    let it = start(&home, &tape.replacen(shown["started"].as_str().unwrap(), &started, 1));
    assert_eq!(logged_inputs(&it), [2000, 3000, 4000]);
    std::fs::copy(Path::new(AGENT_HOME).join(CLAUDE_LOG), home.path().join(CLAUDE_LOG)).unwrap();
    wait_for("the last call", || (logged_inputs(&it) == [2000, 3000, 4000, 5000]).then_some(()));
}

#[test]
fn a_call_that_a_span_also_reports_counts_once() {
    let it = start(AGENT_HOME, &tape("gemini-tools"));
    let tokens = || about(&it, "overview")["totals"]["tokens"]["input"].take();
    let span = |id: &str, input: u64, output: u64| {
        let attributes = json!([
            {"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}},
            {"key": "gen_ai.conversation.id", "value": {"stringValue": ended_session(&it)["id"]}},
            {"key": "gen_ai.usage.input_tokens", "value": {"intValue": input}},
            {"key": "gen_ai.usage.output_tokens", "value": {"intValue": output}},
        ]);
        let span = json!({
            "traceId": id.repeat(32), "spanId": id.repeat(16), "name": "chat", "attributes": attributes,
            "startTimeUnixNano": "1798313854574000000", "endTimeUnixNano": "1798313854724000000",
        });
        it.call("POST", "/v1/traces", &json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}));
        tokens()
    };
    assert_eq!(span("a", 2000, 45), 10_000);
    assert_eq!(span("b", 700, 9), 10_700);
}

#[test]
fn exported_model_calls_do_not_count_their_turn_twice() {
    let totals = [&["--no-agent-logs"][..], &["--agent-home", AGENT_HOME]].map(|flags| {
        let it = Debugger::start();
        let mut export = acpscope();
        export.args(["export", "--otlp-endpoint", &it.url]).args(flags).arg(logged_tape("claude-tools"));
        assert_eq!(run(&mut export, b"").code, Some(0));
        json!([ended_session(&it)["total_tokens"], ended_session(&it)["event_count"]])
    });
    assert_eq!(totals[0][0], 15265);
    assert_eq!(totals[0], totals[1]);
}

#[test]
fn the_messages_that_an_opencode_fork_copies_count_once() {
    let (home, database) = (tempfile::tempdir().unwrap(), ".local/share/opencode/opencode.db");
    let path = home.path().join(database);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, std::fs::read(Path::new(AGENT_HOME).join(database)).unwrap()).unwrap();
    let fork = "PRAGMA foreign_keys = OFF; CREATE TEMP TABLE copy AS SELECT * FROM message;
        UPDATE copy SET id = id || 'f', session_id = 'fork'; INSERT INTO message SELECT * FROM copy";
    rusqlite::Connection::open(path).unwrap().execute_batch(fork).unwrap();
    assert_eq!(logged_inputs(&start(&home, &tape("opencode-tools"))), [2000, 3000, 4000, 5000]);
}
