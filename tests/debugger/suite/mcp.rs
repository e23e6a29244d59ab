//! The tools of `acpscope mcp`.

use crate::Database;
use crate::debugger::{Debugger, each};
use crate::support::{Running, acpscope, run};
use acpscope::session::text::number;
use serde_json::{Value, json};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

const MAX_LINE: usize = 16 << 10;

/// The client of a server that runs in `folder`, and reads `tapes` there.
pub struct McpClient(Running);

impl McpClient {
    pub fn start(folder: &Path, database: &Database) -> McpClient {
        let mut command = acpscope();
        command.args(["mcp", "--db", &database.location, "--tape-dir", "tapes"]).env("TZ", "EAST-9");
        McpClient(Running::start(command.current_dir(folder)))
    }

    /// Every reply is held to the bound, even with the longest id, and must be JSON.
    #[track_caller]
    fn outcome(&mut self, tool: &str, arguments: Value) -> Result<Value, String> {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
        let request = json!({"jsonrpc": "2.0", "id": "i".repeat(254), "method": "tools/call", "params": params});
        self.0.send(format!("{request}\n"));
        let line = self.0.line();
        assert!(line.len() < MAX_LINE, "{tool} gave {} bytes", line.len());
        let result = &serde_json::from_str::<Value>(&line).unwrap()["result"];
        let reply: Value = serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        if result["isError"] == true { Err(reply["error"].as_str().unwrap().into()) } else { Ok(reply) }
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let reply = self.outcome(tool, arguments).unwrap();
        assert!(!has_null(&reply), "{reply}");
        reply
    }

    /// Follows `left_out` to the last page, and gives each page's field of this name.
    #[track_caller]
    pub fn pages(&mut self, tool: &str, mut arguments: Value, name: &str) -> Vec<Value> {
        let mut pages = Vec::new();
        loop {
            let mut reply = self.call(tool, arguments.clone());
            pages.push(reply[name].take());
            let Some(more) = reply["left_out"].as_str() else { return pages };
            arguments["offset"] = json!(more.split_once("offset=").unwrap().1.parse::<u64>().unwrap());
        }
    }

    #[track_caller]
    pub fn all(&mut self, tool: &str, arguments: Value, name: &str) -> Vec<Value> {
        self.pages(tool, arguments, name).iter().flat_map(items).cloned().collect()
    }
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_null),
        Value::Object(fields) => fields.values().any(has_null),
        other => other.is_null(),
    }
}

/// A list that is absent is empty.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn folder_with_tapes() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("tapes")).unwrap();
    folder
}

fn copy_tape(fixture: &str, folder: &Path) -> PathBuf {
    let copy = folder.join("tapes").join(Path::new(fixture).file_name().unwrap());
    fs::copy(Path::new("fixtures").join(fixture), &copy).unwrap();
    copy
}

fn json_of(folder: &Path, arguments: &[&str]) -> Value {
    serde_json::from_slice(&run(acpscope().args(arguments).current_dir(folder), b"").stdout).unwrap()
}

#[test]
fn answers_equal_those_of_show_and_stats_and_each_id_leads_on() {
    let (folder, database) = (folder_with_tapes(), Database::new());
    let mut client = McpClient::start(folder.path(), &database);
    let (mut findings_seen, mut steps_seen) = (0, 0);
    for fixture in [
        "planted/claude-bloat.jsonl",
        "planted/claude-false-claim.jsonl",
        "planted/claude-loop.jsonl",
        "planted/codex-cache-miss.jsonl",
        "planted/gemini-healthy.jsonl",
        "real/codex-error.jsonl",
        "real/opencode-reject-fail.jsonl",
    ] {
        let tape = copy_tape(fixture, folder.path());
        let shown = json_of(folder.path(), &["show", "--json", tape.to_str().unwrap()]);
        for turn in items(&shown["turns"]) {
            let asked = json!({"session_id": turn["session_id"], "turn": turn["turn"]});
            let explained = client.call("explain_turn", asked);
            assert_explains(&explained, turn);
            assert_eq!(fs::canonicalize(explained["tape"].as_str().unwrap()).unwrap(), tape.canonicalize().unwrap());
            let found = items(&shown["findings"]).iter().filter(|finding| finding["turn"] == turn["turn"]);
            let mut expected = Vec::from_iter(found.map(finding_in_words));
            let mut given = Vec::from_iter(items(&explained["findings"]).iter().map(finding_in_words));
            expected.sort();
            given.sort();
            assert_eq!(given, expected, "{fixture}");
            findings_seen += given.len();

            let mut ids = Vec::from_iter(items(&explained["steps_that_matter"]).iter().map(|step| &step["step_id"]));
            ids.extend(items(&explained["findings"]).iter().flat_map(|finding| items(&finding["step_ids"])));
            for id in ids {
                let step = client.call("get_step", json!({"session_id": turn["session_id"], "step_id": id}));
                assert_eq!(step["step"]["step_id"], *id);
                steps_seen += 1;
            }
        }
    }
    assert!(findings_seen >= 7 && steps_seen >= 30, "{findings_seen} findings, {steps_seen} steps");

    for by in ["agent", "finding"] {
        let options = ["--json", "--since", "all", "--by", by, "--db", &database.location, "--tape-dir", "tapes"];
        let table = json_of(folder.path(), &[&["stats"], &options[..]].concat());
        let rows = client.all("get_stats", json!({"by": by, "since": "all", "limit": 2}), "rows");
        assert_eq!(rows, Vec::from_iter(items(&table["rows"]).iter().map(as_the_tool_has_it)));
        assert_eq!(client.call("get_stats", json!({"since": "all"}))["all"], as_the_tool_has_it(&table["total"]));
    }
}

/// `turn` is from `show --json`.
#[track_caller]
fn assert_explains(explained: &Value, turn: &Value) {
    for (ours, in_show) in [
        ("/prompt", "/prompt"),
        ("/outcome", "/outcome"),
        ("/advice", "/verdict/advice"),
        ("/verdict/wrong", "/verdict/wrong"),
        ("/verdict/time", "/verdict/time"),
        ("/verdict/cost", "/verdict/cost"),
    ] {
        assert_eq!(explained.pointer(ours), turn.pointer(in_show), "{ours}");
    }
    let says = |ours, words: String| {
        let text = explained.pointer(ours).and_then(Value::as_str).unwrap_or_default();
        assert!(text.contains(&words), "{ours} is “{text}”, without “{words}”");
    };
    for (ours, in_show, unit) in [
        ("/figures/tokens", "/usage/input_tokens", "in"),
        ("/figures/tokens", "/usage/output_tokens", "out"),
        ("/waste", "/waste/tokens", "tokens"),
    ] {
        turn.pointer(in_show).inspect(|tokens| says(ours, format!("{} {unit}", number(tokens.as_u64().unwrap()))));
    }
    match (turn["cost"]["amount"].as_f64(), turn["estimated_cost"]["amount"].as_f64()) {
        (Some(dollars), _) => says("/figures/cost", format!("${dollars:.4}")),
        (None, Some(dollars)) => says("/figures/cost", format!("${dollars:.4} (estimated)")),
        (None, None) => assert!(!explained["figures"]["cost"].to_string().contains('$')),
    }
    turn["waste"]["cost_usd"].as_f64().inspect(|dollars| says("/waste", format!("${dollars:.4} (estimated)")));
}

fn finding_in_words(finding: &Value) -> String {
    let causes = each(&json!(items(&finding["causes"])), "message");
    format!("{} {} {} {} {causes}", finding["kind"], finding["severity"], finding["message"], finding["advice"])
}

fn as_the_tool_has_it(row: &Value) -> Value {
    let Value::Object(fields) = row else { return row.clone() };
    let mut kept = json!({});
    for (name, value) in fields {
        let mut value = as_the_tool_has_it(value);
        if let Some(dollars) = value.as_object_mut().and_then(|waste| waste.remove("cost_usd")) {
            value["estimated_cost_usd"] = dollars;
        }
        if ![json!(null), json!({}), json!([])].contains(&value) {
            kept[name] = value;
        }
    }
    kept
}

#[test]
fn sessions_are_chosen_and_a_bad_argument_is_named() {
    let (folder, database) = (folder_with_tapes(), Database::new());
    let mut client = McpClient::start(folder.path(), &database);
    let empty = client.call("list_sessions", json!({}));
    assert!(empty["now"].as_str().unwrap().ends_with("+09:00") && empty["hint"].as_str().unwrap().contains("/tapes"));

    // Here, the first begins a second before midnight and the others a day apart.
    for (fixture, started) in [
        ("claude-false-claim", "2026-01-01T14:59:59Z"),
        ("codex-bloat", "2026-01-03T03:00:00Z"),
        ("gemini-healthy", "2026-01-04T03:00:00Z"),
    ] {
        let copy = copy_tape(&format!("planted/{fixture}.jsonl"), folder.path());
        let text = fs::read_to_string(&copy).unwrap();
        let (header, records) = text.split_once('\n').unwrap();
        let mut header: Value = serde_json::from_str(header).unwrap();
        header["started"] = json!(started);
        fs::write(copy, format!("{header}\n{records}")).unwrap();
    }
    for (arguments, expected) in [
        (json!({"limit": 1, "project": "", "agent": null}), "04 03 01"),
        (json!({"since": "2026-01-02", "until": "2026-01-02"}), "01"),
        (json!({"until": "2026-01-01"}), ""),
        (json!({"since": "2026-01-03"}), "04 03"),
        (json!({"since": "yesterday", "until": "yesterday"}), ""),
        (json!({"agent": "Codex"}), "03"),
        (json!({"project": "project", "has_errors": true}), "01"),
        (json!({"has_errors": false, "has_findings": true}), "03 01"),
        (json!({"finding": "context_bloat"}), "03"),
    ] {
        let sessions = client.all("list_sessions", arguments.clone(), "sessions");
        let days = Vec::from_iter(sessions.iter().map(|session| &session["started"].as_str().unwrap()[8..10]));
        assert_eq!(days.join(" "), expected, "{arguments}");
    }

    let hits = client.call("search_steps", json!({"query": "check failed", "only_failed": true}));
    let (session, step) = (&hits["steps"][0]["session_id"], &hits["steps"][0]["step_id"]);
    let found = client.call("get_step", json!({"session_id": session, "step_id": step}));
    assert!(
        found["input"].as_str().unwrap().contains("check.py") && found["output"].to_string().contains("check failed")
    );
    assert_eq!(client.call("search_steps", json!({"query": "carry out"}))["total"], 3);
    assert_eq!(client.call("search_steps", json!({"query": "carry out", "session_id": session}))["total"], 1);

    for (tool, arguments, expected) in [
        ("list_sessions", json!({"day": "today"}), "day: there is no such argument; the tool takes agent, finding,"),
        ("list_sessions", json!({"since": "last week"}), "since: it must be a day such as"),
        ("list_sessions", json!({"since": "today", "until": "yesterday"}), "since: it must be before until"),
        ("list_sessions", json!({"project": "shop"}), "project: no session has 'shop'; they have project"),
        ("list_sessions", json!({"agent": "acp"}), "agent: 'acp' is part of several; choose from"),
        ("list_sessions", json!({"finding": "slow"}), "finding: no session has 'slow'; they have context_bloat,"),
        ("list_sessions", json!({"has_errors": "yes"}), "has_errors: it must be true or false"),
        ("list_sessions", json!({"limit": 0}), "limit: it must be a whole number from 1 to 100"),
        ("explain_turn", json!({}), "session_id: it is required"),
        ("explain_turn", json!({"session_id": 5}), "session_id: it must be a string"),
        ("explain_turn", json!({"session_id": "a\0'b"}), "there is no session 'a\0'b'; list_sessions gives"),
        ("explain_turn", json!({"session_id": session, "turn": 2}), "there is no turn 2; the session has 1 turn"),
        ("explain_turn", json!({"session_id": session, "list": "all"}), "list: it must be one of findings,"),
        ("explain_turn", json!({"session_id": session, "offset": 3}), "offset: it needs `list`"),
        ("get_step", json!({"session_id": session, "step_id": "x"}), "the session has no step 'x'"),
        ("get_step", json!({"session_id": session, "step_id": step, "offset": -1}), "offset: it must be a whole"),
        (
            "get_step",
            json!({"session_id": session, "step_id": step, "part": "output", "offset": 99}),
            "offset: the output has",
        ),
        ("search_steps", json!({"query": "?!"}), "query: it must have a word"),
        ("search_steps", json!({}), "query: it must have a word"),
        ("get_stats", json!({"by": "week"}), "by: it must be one of day,"),
    ] {
        let error = client.outcome(tool, arguments).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn beside_a_server_it_follows_a_growing_tape_and_changes_nothing() {
    let it = Debugger::start();
    let mut client = McpClient::start(it.folder.path(), &it.database);
    let text = fs::read_to_string("fixtures/planted/claude-false-claim.jsonl").unwrap();
    let (start, rest) = text.split_at(text[..text.find("check failed").unwrap()].rfind('\n').unwrap() + 1);
    // A recorder holds this lock.
    let mut tape = fs::File::create(it.tapes().join("live.jsonl")).unwrap();
    tape.lock().unwrap();
    tape.write_all(start.as_bytes()).unwrap();
    let session = client.call("list_sessions", json!({}))["sessions"][0]["session_id"].take();
    let so_far = client.call("explain_turn", json!({"session_id": session}));
    assert!(so_far["outcome"] == "running" && so_far["verdict"].is_null(), "{so_far}");

    tape.write_all(rest.as_bytes()).unwrap();
    drop(tape);
    let explained = client.call("explain_turn", json!({"session_id": session}));
    assert_eq!(each(&explained["findings"], "kind"), "ended_failing");
    let stored = it.wait_for_session(|session| session["status"] == "completed");

    // A program's own session has no tape, and its steps have other fields.
    let failed = json!({"id": "end", "event_type": "tool_result", "tool_name": "pay", "result": {"code": 7}, "error": "declined"});
    it.session(
        "posted",
        json!([{"id": "call", "event_type": "tool_call", "tool_name": "pay", "arguments": {"sum": 5}}, failed]),
    );
    let step = client.call("get_step", json!({"session_id": "posted", "step_id": "call"}));
    assert_eq!(
        [&step["input"], &step["output"], &step["step"]["error"]],
        [r#"{"sum":5}"#, r#"{"code":7}"#, "declined"]
    );
    assert!(client.call("explain_turn", json!({"session_id": "posted"})).to_string().contains("declined"));

    let before = it.export(&stored);
    client.call("get_stats", json!({}));
    client.call("search_steps", json!({"query": "check"}));
    assert_eq!(client.call("explain_turn", json!({"session_id": session})), explained);
    assert_eq!(it.export(&stored), before);
    assert_eq!(fs::read_to_string(it.tapes().join("live.jsonl")).unwrap(), text);
}

/// The asking agent's own tape is one of these at every call.
#[test]
fn a_tape_that_is_being_recorded_is_not_stored_again_at_each_call() {
    let (folder, database) = (folder_with_tapes(), Database::new());
    let recorder = fs::File::open(copy_tape("planted/claude-healthy.jsonl", folder.path())).unwrap();
    recorder.lock().unwrap();
    let mut client = McpClient::start(folder.path(), &database);
    let mut rows_after_a_call = || {
        assert_eq!(client.call("list_sessions", json!({}))["total"], 1);
        database.lines(folder.path(), "SELECT CAST(count(*) AS TEXT) FROM steps")
    };
    assert_eq!(rows_after_a_call(), rows_after_a_call());
}

#[test]
fn a_log_with_no_times_is_given_none() {
    let it = Debugger::start();
    assert_eq!(it.upload(&fs::read("fixtures/other-logs/zed-copy-all.json").unwrap()).0, 201);
    let mut client = McpClient::start(it.folder.path(), &it.database);
    let listed = client.call("list_sessions", json!({}))["sessions"][0].take();
    let explained = client.call("explain_turn", json!({"session_id": listed["session_id"]}));
    let step = client.call("get_step", json!({"session_id": listed["session_id"], "step_id": explained["step_id"]}));
    let steps = client.call("explain_turn", json!({"session_id": listed["session_id"], "list": "steps"}));
    let hits = client.call("search_steps", json!({"query": explained["prompt"]}));
    assert!(hits["total"] != 0 && steps["total"] != 0);
    let said = json!([listed, explained, step, steps, hits]).to_string();
    for field in ["started", "last_active", "lasted", "time"] {
        assert!(!said.contains(&format!("\"{field}\":")), "{field} in {said}");
    }
    assert_eq!(client.call("list_sessions", json!({"since": "yesterday"}))["total"], 0);
}
