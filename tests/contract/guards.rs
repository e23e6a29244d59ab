//! Guards, with the test playing both the client and the agent.
#![cfg(feature = "guards")]

use crate::support::{ACPSCOPE, Running, acpscope, bare, run, wait_for, wrap};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::time::Duration;
use tempfile::TempDir;

const RECORD_NOTICES: [&str; 2] = ["--notify", "cat >>notices"];

struct Guarded {
    proxy: Running,
    agent_output: File,
    agent_input: BufReader<File>,
    folder: TempDir,
    calls: u32,
}

impl Guarded {
    /// A connection whose first turn has begun.
    fn start(options: &[&str], version: u8) -> Guarded {
        let folder = tempfile::tempdir().unwrap();
        assert!(bare("mkfifo").args(["out", "in"]).current_dir(&folder).status().unwrap().success());
        let options = [&["--otlp-file", "spans", "--tape-dir", "tapes"], options].concat();
        let proxy = Running::start(wrap(&options, "cat out & exec cat >in").current_dir(&folder));
        let agent_output = File::options().write(true).open(folder.path().join("out")).unwrap();
        let agent_input = BufReader::new(File::open(folder.path().join("in")).unwrap());
        let mut it = Guarded { proxy, agent_output, agent_input, folder, calls: 0 };
        it.client(json!({"id": 0, "method": "initialize", "params": {"protocolVersion": version}}));
        it.agent(json!({"id": 0, "result": {"protocolVersion": version}}));
        it.client(json!({"id": 1, "method": "session/new", "params": {"cwd": "/home/me/shop", "mcpServers": []}}));
        let model = json!({"id": "model", "category": "model", "currentValue": "claude-sonnet-4-5"});
        it.agent(json!({"id": 1, "result": {"sessionId": "s", "configOptions": [model]}}));
        it.prompt(2);
        it
    }

    /// Sends a message, which must be the next thing that the agent reads.
    #[track_caller]
    fn client(&mut self, message: Value) {
        self.proxy.send(format!("{message}\n"));
        assert_eq!(self.agent_reads(), message);
    }

    /// Likewise in the other direction.
    #[track_caller]
    fn agent(&mut self, message: Value) {
        self.agent_writes(&format!("{message}\n"));
        assert_eq!(self.client_reads(), message);
    }

    fn agent_writes(&mut self, text: &str) {
        self.agent_output.write_all(text.as_bytes()).unwrap();
    }

    fn agent_reads(&mut self) -> Value {
        serde_json::from_str(&next_line(&mut self.agent_input)).unwrap()
    }

    fn client_reads(&mut self) -> Value {
        serde_json::from_str(&self.proxy.line()).unwrap()
    }

    fn prompt(&mut self, id: u8) {
        let prompt = json!([{"type": "text", "text": "Go."}]);
        self.client(json!({"id": id, "method": "session/prompt", "params": {"sessionId": "s", "prompt": prompt}}));
    }

    fn end_turn(&mut self, id: u8, reason: &str) {
        self.agent(json!({"id": id, "result": {"stopReason": reason}}));
    }

    #[track_caller]
    fn update(&mut self, update: Value) {
        self.agent(json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}));
    }

    #[track_caller]
    fn call(&mut self, result: &str) {
        self.calls += 1;
        self.update(json!({
            "sessionUpdate": "tool_call", "toolCallId": self.calls.to_string(), "title": "cat status", "kind": "execute",
            "status": "completed", "rawInput": {"command": "cat status"}, "rawOutput": result,
        }));
    }

    fn context(&mut self, used: u64) {
        self.update(json!({"sessionUpdate": "usage_update", "used": used, "size": 200_000}));
    }

    fn ask(&mut self, id: Value) {
        let options = json!([{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]);
        let params = json!({"sessionId": "s", "toolCall": {"toolCallId": "asked"}, "options": options});
        self.agent(json!({"id": id, "method": "session/request_permission", "params": params}));
    }

    /// Returns the update that said it.
    #[track_caller]
    fn expect_words(&mut self, words: &str) -> Value {
        let update = self.client_reads()["params"]["update"].take();
        let text = update["content"]["text"].as_str().unwrap();
        assert!(text.contains("acpscope: ") && text.contains(words), "{text}");
        update
    }

    #[track_caller]
    fn expect_trip(&mut self, words: &str) -> Value {
        let cancel = self.agent_reads();
        assert_eq!((&cancel["method"], &cancel["params"]["sessionId"]), (&json!("session/cancel"), &json!("s")));
        self.expect_words(words)
    }

    /// Ends the connection, on which nothing may be left unread.
    fn finish(mut self) -> TempDir {
        self.proxy.close_stdin();
        drop(self.agent_output);
        assert_eq!(self.proxy.finish().text(), "");
        assert_eq!(next_line(&mut self.agent_input), "");
        self.folder
    }
}

fn next_line(source: &mut impl BufRead) -> String {
    source.lines().next().transpose().unwrap().unwrap_or_default()
}

fn tape_in(folder: &TempDir) -> PathBuf {
    fs::read_dir(folder.path().join("tapes")).unwrap().next().unwrap().unwrap().path()
}

fn notice_in(folder: &TempDir, kind: &str) -> Value {
    wait_for(kind, || {
        let text = fs::read_to_string(folder.path().join("notices")).ok()?;
        text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).find(|notice| notice["kind"] == kind)
    })
}

fn shown(folder: &TempDir) -> String {
    run(acpscope().arg("show").arg(tape_in(folder)).arg("--json"), b"").text().into()
}

/// Time for a guard to act wrongly, if it is going to.
fn pause() {
    std::thread::sleep(Duration::from_millis(150));
}

#[test]
fn a_loop_is_cancelled_and_the_next_turn_runs_as_usual() {
    let mut it = Guarded::start(&[&["--max-repeats", "2"][..], &RECORD_NOTICES].concat(), 1);
    for result in ["1 of 3", "2 of 3", "3 of 3", "stuck", "stuck"] {
        it.call(result);
    }
    pause();
    it.call("stuck");
    let update = it.expect_trip("--max-repeats 2: “execute cat status” gave the same result 3 times");
    assert_eq!(update["messageId"], Value::Null);
    it.end_turn(2, "cancelled");
    it.prompt(3);
    it.call("stuck");
    pause();
    it.end_turn(3, "end_turn");
    let folder = it.finish();

    let notice = notice_in(&folder, "guard_tripped");
    assert_eq!((&notice["session"], &notice["project"]), (&json!("s"), &json!("shop")));
    let shown = shown(&folder);
    assert!(shown.contains("guard_tripped") && shown.contains("from a guard"), "{shown}");
    let spans = fs::read_to_string(folder.path().join("spans")).unwrap();
    assert!(spans.contains("acp.guard_tripped") && !spans.contains("gave the same result"), "{spans}");
    let tape = tape_in(&folder);
    let played = run(acpscope().arg("rerun").arg(&tape).args(["--", ACPSCOPE, "replay"]).arg(&tape), b"");
    assert!(played.code == Some(0) && !played.stderr.contains("left out"), "{played:?}");
}

#[test]
fn the_users_own_cancel_is_no_trip() {
    let mut it = Guarded::start(&["--max-calls", "1"], 1);
    it.call("one");
    it.client(json!({"method": "session/cancel", "params": {"sessionId": "s"}}));
    it.end_turn(2, "cancelled");
    let shown = shown(&it.finish());
    assert!(shown.contains("cancelled") && !shown.contains("guard_tripped"), "{shown}");
}

#[test]
fn tokens_and_cost_trip_as_reported_or_estimated() {
    let mut it = Guarded::start(&["--max-tokens", "25000"], 1);
    it.context(9_000);
    it.context(10_000);
    it.call("one");
    pause();
    it.context(20_000);
    it.expect_trip("--max-tokens 25000: it has used an estimated 30,000 tokens");

    let mut it = Guarded::start(&["--max-cost", "2"], 1);
    it.update(json!({"sessionUpdate": "usage_update", "used": 1, "cost": {"amount": 2.5, "currency": "USD"}}));
    it.expect_trip("--max-cost 2: it has cost $2.50.");
}

#[test]
#[cfg(feature = "prices")]
fn a_cost_that_is_not_reported_is_estimated() {
    let mut it = Guarded::start(&["--max-cost", "0.25"], 1);
    it.context(10_000);
    it.call("one");
    it.context(110_000);
    // 10,000 cached tokens at $0.30 a million, and 110,000 new ones at $3.
    it.expect_trip("it has cost $0.3330 (estimated)");
}

#[test]
fn waiting_for_the_user_is_not_counted_and_version_2_gets_a_message_id() {
    let mut it = Guarded::start(&["--max-time", "2s"], 2);
    it.ask(json!(7));
    std::thread::sleep(Duration::from_millis(2200));
    it.client(json!({"id": 7, "result": {"outcome": {"outcome": "selected", "optionId": "yes"}}}));
    assert!(it.expect_trip("--max-time 2")["messageId"].is_string());
}

#[test]
fn an_open_permission_is_answered_once() {
    let mut it = Guarded::start(&["--max-calls", "1"], 1);
    it.call("one");
    it.ask(json!("7"));
    it.call("two");
    it.expect_trip("it has begun 2 tool calls");
    let answer = it.agent_reads();
    assert_eq!((&answer["id"], &answer["result"]["outcome"]["outcome"]), (&json!("7"), &json!("cancelled")));
    assert_eq!(it.client_reads()["params"]["requestId"], "7");
    it.end_turn(2, "cancelled");
    let allowed = json!({"id": "7", "result": {"outcome": {"outcome": "selected", "optionId": "yes"}}});
    it.proxy.send(format!("{allowed}\n"));
    it.prompt(3);
    it.ask(json!("7"));
    it.client(allowed);
    it.finish();
}

#[test]
fn our_lines_wait_for_the_end_of_a_line() {
    let mut it = Guarded::start(&["--max-calls", "1"], 1);
    it.call("one");
    it.proxy.send(r#"{"method":"#);
    it.agent_input.fill_buf().unwrap();
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "b"});
    let call = json!({"method": "session/update", "params": {"sessionId": "s", "update": call}});
    it.agent_writes(&format!("{call}\n{{\"method\":"));
    assert_eq!(it.client_reads(), call);
    pause();
    it.agent_writes("\"_a\"}\n");
    it.proxy.send("\"_b\"}\n");
    assert_eq!((it.client_reads(), it.agent_reads()), (json!({"method": "_a"}), json!({"method": "_b"})));
    it.expect_trip("--max-calls 1");
}

#[test]
fn an_ignored_cancel_is_said_and_a_hanging_command_holds_nothing_up() {
    let mut it = Guarded::start(&["--max-calls", "1", "--notify", "sleep 60"], 1);
    it.call("one");
    it.call("two");
    it.expect_trip("--max-calls 1");
    std::thread::sleep(Duration::from_millis(2100));
    it.call("three");
    it.expect_words("still at work");
    it.call("four");
    it.end_turn(2, "end_turn");
    it.finish();
}

#[test]
fn a_guard_with_nothing_to_go_on_says_so_once() {
    let mut it = Guarded::start(&["--max-tokens", "1"], 1);
    for result in ["one", "two", "three"] {
        it.call(result);
    }
    it.expect_words("--max-tokens cannot protect you");
    it.end_turn(2, "end_turn");
    it.prompt(3);
    it.call("four");
    it.end_turn(3, "end_turn");
    pause();
    it.finish();
}

#[test]
fn a_failed_turn_and_a_crash_are_notified() {
    let mut it = Guarded::start(&RECORD_NOTICES, 1);
    it.agent(json!({"id": 2, "error": {"code": -32603, "message": "$(touch ran)"}}));
    let folder = it.finish();
    assert_eq!(notice_in(&folder, "turn_failed")["message"], "The turn failed: $(touch ran)");
    assert!(!folder.path().join("ran").exists());

    let mut crashing = wrap(&["--no-export"], "exit 3");
    let running = Running::start(crashing.env("ACPSCOPE_NOTIFY", RECORD_NOTICES[1]).current_dir(&folder));
    assert_eq!(running.wait(), Some(3));
    assert_eq!(notice_in(&folder, "agent_crashed")["message"], "The agent exited with status 3.");
}

#[test]
fn steady_progress_does_not_trip_and_a_recorded_loop_does() {
    for (case, trips) in [("steady-progress", false), ("success-loop", true)] {
        let tape = fs::read_to_string(format!("{}/fixtures/cases/{case}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let mut it = Guarded::start(&["--max-repeats", "2"], 1);
        for record in tape.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let mut message: Value = serde_json::from_str(record["line"].as_str().unwrap_or("{}")).unwrap();
            if message["method"] == "session/update" {
                message["params"]["sessionId"] = json!("s");
                it.agent_writes(&format!("{message}\n"));
            }
        }
        if trips {
            assert_eq!(it.agent_reads()["method"], "session/cancel");
        } else {
            pause();
            it.prompt(3);
        }
    }
}

#[test]
fn a_bad_limit_is_refused_and_a_flag_beats_its_variable() {
    for variable in ["ACPSCOPE_MAX_COST", "ACPSCOPE_MAX_TOKENS", "ACPSCOPE_MAX_CALLS", "ACPSCOPE_MAX_TIME"] {
        let done = run(wrap(&["--no-export"], "true").env(variable, "0"), b"");
        assert!(done.code == Some(2) && done.stderr.contains(variable), "{done:?}");
    }
    let done = run(wrap(&["--no-export", "--max-repeats", "3"], "true").env("ACPSCOPE_MAX_REPEATS", "many"), b"");
    assert_eq!(done.code, Some(0), "{done:?}");
}
