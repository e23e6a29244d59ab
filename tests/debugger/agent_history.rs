//! `--agent-history`: whole sessions from Claude's and Codex's own logs.

use crate::debugger::{DEBUGGER, Debugger};
use crate::support::agent_logs::{AGENT_HOME, CLAUDE_LOG, home_with, logged_tape};
use crate::support::{acpscope, bare, run, wait_for};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

const CLAUDE: &str = "a5ec86fe-0556-4b00-8022-f430fabf53d0";
const CODEX: &str = "01a2b3db-8e2d-7660-bbc9-2aa36ebebc3b";
const CODEX_WITH_SUBAGENT: &str = "01a2b3dd-32dd-7642-a354-f0a3cede4c7c";
const CODEX_LOG: &str =
    ".codex/sessions/2026/12/26/rollout-2026-12-26T19-37-20-01a2b3db-8e2d-7660-bbc9-2aa36ebebc3b.jsonl";
const CLAUDE_FIGURES: Figures = Figures { turns: 1, input: 14_000, output: 214, tool_calls: 3 };
const CODEX_FIGURES: Figures = Figures { turns: 1, input: 13_000, output: 213, tool_calls: 3 };

#[derive(Debug, PartialEq)]
struct Figures {
    turns: u64,
    input: u64,
    output: u64,
    tool_calls: u64,
}

fn start(home: impl AsRef<Path>) -> Debugger {
    Debugger::start_with(bare(DEBUGGER).args(["--agent-history", "--agent-home"]).arg(home.as_ref()))
}

fn restart(it: &mut Debugger, home: impl AsRef<Path>) {
    it.restart_with(&["--agent-history", "--agent-home", home.as_ref().to_str().unwrap()]);
}

fn select(it: &Debugger, statement: &str) -> Vec<String> {
    it.database.lines(it.folder.path(), statement)
}

fn wait_for_logs(it: &Debugger, count: usize) {
    wait_for("the logs", || (select(it, "SELECT path FROM agent_logs").len() == count).then_some(()));
}

fn about(it: &Debugger, session: &str, view: &str) -> Value {
    it.wait_for_session(|it| it["id"] == session);
    it.get(&format!("/api/sessions/{session}/{view}"))
}

fn figures(it: &Debugger, session: &str) -> Figures {
    let totals = &about(it, session, "overview")["totals"];
    let count = |count: &Value| count.as_u64().unwrap_or_else(|| panic!("{totals}"));
    Figures {
        turns: count(&totals["turns"]),
        input: count(&totals["tokens"]["input"]),
        output: count(&totals["tokens"]["output"]),
        tool_calls: count(&totals["tool_calls"]),
    }
}

fn finding_kinds(it: &Debugger, session: &str) -> Vec<String> {
    let findings = about(it, session, "findings");
    findings["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap().into()).collect()
}

fn check(log: &str, change: impl Fn(String) -> String, session: &str, expected: Figures) {
    let home = home_with(log, change);
    assert_eq!(figures(&start(&home), session), expected);
}

fn each_line(log: String, change: impl Fn(Value) -> Vec<Value>) -> String {
    let lines = log.lines().flat_map(|line| change(serde_json::from_str(line).unwrap()));
    lines.map(|line| format!("{line}\n")).collect()
}

/// The same turn again, on the next day and with other ids.
fn next_day(log: &str) -> String {
    log.replace("2026-12-26T", "2026-12-27T").replace("_950_", "_951_").replace("_30950_", "_30951_")
}

fn twice(Figures { turns, input, output, tool_calls }: Figures) -> Figures {
    Figures { turns: 2 * turns, input: 2 * input, output: 2 * output, tool_calls: 2 * tool_calls }
}

#[test]
fn a_log_gives_the_tool_calls_and_findings_that_its_tape_gives() {
    let (history, wrapped) =
        (start(AGENT_HOME), Debugger::start_with(bare(DEBUGGER).args(["--agent-home", AGENT_HOME])));
    let mut tapes = 0;
    for truth in ["planted", "agent-logs"].iter().flat_map(|it| fs::read_dir(format!("fixtures/{it}/truth")).unwrap()) {
        let truth = truth.unwrap().path();
        let name = truth.file_name().unwrap().to_str().unwrap();
        if name.starts_with("claude") || name.starts_with("codex") {
            fs::copy(truth.parent().unwrap().with_file_name(name), wrapped.tapes().join(name)).unwrap();
            tapes += 1;
        }
    }
    wait_for("the tapes", || {
        (select(&wrapped, "SELECT id FROM connections WHERE closed = 1").len() == tapes).then_some(())
    });
    for session in wrapped.sessions() {
        let id = session["id"].as_str().unwrap();
        let (logged, taped) = (figures(&history, id), figures(&wrapped, id));
        // Codex's wire hides a subagent's calls and calls a failed turn a success, and a log shows no silence.
        let hidden_calls = u64::from(id == CODEX_WITH_SUBAGENT);
        assert_eq!([logged.turns, logged.tool_calls], [taped.turns, taped.tool_calls + hidden_calls], "{id}");
        let kinds = finding_kinds(&wrapped, id).into_iter().filter(|kind| kind != "long_silence");
        let kinds = Vec::from_iter(kinds.map(|kind| kind.replace("hidden_error", "turn_failed")));
        assert_eq!(finding_kinds(&history, id), kinds, "{id}");
    }
    assert_eq!(history.sessions().len(), tapes);
}

#[test]
fn a_session_has_its_project_and_texts_and_no_secret() {
    let secret = format!("ghp_{}", "a1B2c3".repeat(6));
    let home = home_with(CLAUDE_LOG, |log| {
        log.replace("run it.", &format!("run it. {secret}")).replace("Hello, world", &secret)
    });
    let it = start(&home);
    let session = it.wait_for_session(|session| session["event_count"] != 0);
    assert_eq!(
        json!([session["source"], session["status"], session["total_tokens"]]),
        json!(["log", "completed", 14_214])
    );
    assert_eq!(session["title"], "Fix the typo in greet.py and run it. [redacted]");
    let export = about(&it, CLAUDE, "export").to_string();
    assert!(export.contains("Fixed the typo and ran it.") && export.contains(r#""folder":"/home/user/project""#));
    assert!(!export.contains(&secret));
}

#[test]
fn a_turn_with_a_tape_counts_once_whichever_comes_first_and_the_unwrapped_one_stays() {
    let home = home_with(CLAUDE_LOG, |log| log.clone() + &next_day(&log));
    let add_tape = |it: &Debugger| {
        fs::copy(logged_tape("claude-tools"), it.tapes().join("tape.jsonl")).unwrap();
        wait_for("the tape", || select(it, "SELECT id FROM connections WHERE closed = 1").pop());
    };
    let log_first = start(&home);
    log_first.wait_for_session(|session| session["event_count"] != 0);
    add_tape(&log_first);

    let mut tape_first = Debugger::start_with(bare(DEBUGGER).arg("--agent-home").arg(home.path()));
    add_tape(&tape_first);
    restart(&mut tape_first, &home);
    wait_for_logs(&tape_first, 1);
    for it in [log_first, tape_first] {
        assert_eq!(it.sessions().len(), 1);
        // The wire also counts the call for a title.
        assert_eq!(figures(&it, CLAUDE), Figures { turns: 2, input: 29_000, output: 479, tool_calls: 6 });
    }
}

#[test]
fn a_log_that_grows_is_brought_up_to_date_and_a_deleted_session_stays_deleted() {
    let home = home_with(CLAUDE_LOG, |log| log[..log.rfind("Fixed the typo").unwrap()].into());
    let (mut it, path) = (start(&home), home.path().join(CLAUDE_LOG));
    assert_eq!(it.wait_for_session(|_| true)["status"], "running");
    let log = fs::read_to_string(Path::new(AGENT_HOME).join(CLAUDE_LOG)).unwrap();
    fs::write(&path, log.clone() + &next_day(&log)).unwrap();
    it.wait_for_session(|session| session["status"] == "completed");
    assert_eq!(figures(&it, CLAUDE), twice(CLAUDE_FIGURES));

    assert!(it.send("DELETE", &format!("/api/sessions/{CLAUDE}"), &[], b"").0 < 300);
    let stamps = select(&it, "SELECT stamp FROM agent_logs");
    fs::write(&path, log).unwrap();
    restart(&mut it, &home);
    wait_for("the reading", || (select(&it, "SELECT stamp FROM agent_logs") != stamps).then_some(()));
    assert!(it.sessions().is_empty());
}

#[test]
fn an_edit_that_waited_for_permission_is_no_slow_tool_and_a_refused_call_is_no_failure() {
    let change = |log: String| {
        let edited = log[..log.find(r#""tool_use_id":"toolu_30950_3_0""#).unwrap()].rfind('\n').unwrap();
        let log = log[..edited].to_owned() + &log[edited..].replace("T19:45:", "T19:55:");
        each_line(log, |mut line| {
            let answered_call = line["message"]["content"][0]["tool_use_id"].clone();
            if answered_call == "toolu_30950_3_0" {
                line["toolUseResult"] = json!({"filePath": "greet.py", "oldString": "Helo", "newString": "Hello"});
            } else if answered_call == "toolu_30950_4_0" {
                line["message"]["content"][0]["is_error"] = json!(true);
                line["permissionDecision"]["decision"] = json!("reject");
            }
            vec![line]
        })
    };
    let home = home_with(CLAUDE_LOG, change);
    let mut kinds = finding_kinds(&start(&home), CLAUDE);
    kinds.sort();
    assert_eq!(kinds, ["long_wait_for_user", "tool_rejected"]);
}

#[test]
fn forks_and_resumed_sessions_count_only_their_own_turns() {
    let home = home_with(CLAUDE_LOG, |log| log);
    let path = home.path().join(CLAUDE_LOG);
    let log = fs::read_to_string(&path).unwrap();
    let copy = each_line(log.replace(CLAUDE, "fork"), |mut line| {
        line["forkedFrom"] = json!({"sessionId": CLAUDE});
        vec![line]
    });
    fs::write(path.with_file_name("fork.jsonl"), copy + &next_day(&log).replace(CLAUDE, "fork")).unwrap();
    fs::write(path.with_file_name("resumed.jsonl"), log.clone() + &next_day(&log).replace(CLAUDE, "resumed")).unwrap();
    let it = start(&home);
    for session in [CLAUDE, "fork", "resumed"] {
        assert_eq!(figures(&it, session), CLAUDE_FIGURES, "{session}");
    }
}

#[test]
fn claudes_last_line_of_a_call_counts_and_needs_no_request_id() {
    let change = |mut line: Value| {
        line.as_object_mut().unwrap().remove("requestId");
        let mut partial = line.clone();
        if line["type"] != "assistant" {
            return vec![line];
        }
        (partial["message"]["usage"]["output_tokens"], partial["message"]["content"]) = (json!(1), json!([]));
        vec![partial, line]
    };
    check(CLAUDE_LOG, |log| each_line(log, change), CLAUDE, CLAUDE_FIGURES);
}

#[test]
fn codexs_repeated_counts_and_running_totals_are_not_summed() {
    let repeat = |line: Value| {
        let is_count = line["payload"]["type"] == "token_count" || line["type"] == "token_usage_record";
        vec![line; if is_count { 3 } else { 1 }]
    };
    let home = home_with(CODEX_LOG, |log| each_line(log, repeat));
    let it = start(&home);
    assert_eq!(figures(&it, CODEX), CODEX_FIGURES);
    assert_eq!(about(&it, CODEX, "overview")["totals"]["tokens"]["cache_read"], 1300);
}

#[test]
fn a_codex_subagents_copy_of_its_parents_usage_is_not_counted() {
    let home = home_with(CODEX_LOG, |log| log);
    let path = home.path().join(CODEX_LOG);
    let about = json!({"id": "child", "parent_thread_id": CODEX, "subagent_history_start_ordinal": 100});
    let copy = fs::read_to_string(&path).unwrap().replace("_459_", "_460_").replace("_30459_", "_30460_");
    let log = format!("{}\n{copy}", json!({"type": "session_meta", "payload": about}));
    fs::write(path.with_file_name("rollout-2026-12-26T19-37-21-child.jsonl"), log).unwrap();
    let it = start(&home);
    assert_eq!((figures(&it, CODEX), it.sessions().len()), (CODEX_FIGURES, 1));
}

#[test]
fn a_log_that_is_compressed_or_deleted_keeps_its_session() {
    let home = home_with(CODEX_LOG, |log| log);
    let (mut it, plain) = (start(&home), home.path().join(CODEX_LOG));
    wait_for_logs(&it, 1);
    it.process = None;
    fs::remove_file(&plain).unwrap();
    fs::copy("fixtures/agent-logs/codex-tools-log.jsonl.zst", plain.with_extension("jsonl.zst")).unwrap();
    assert_eq!(figures(&start(&home), CODEX), CODEX_FIGURES);
    restart(&mut it, &home);
    wait_for_logs(&it, 2);
    assert_eq!(figures(&it, CODEX), CODEX_FIGURES);

    restart(&mut it, AGENT_HOME);
    it.wait_for_session(|session| session["id"] == CLAUDE);
    let other = home_with(CODEX_LOG, |log| log.replace(CODEX, "other"));
    restart(&mut it, &other);
    assert_eq!([figures(&it, "other"), figures(&it, CLAUDE)], [CODEX_FIGURES, CLAUDE_FIGURES]);
}

#[test]
fn a_bad_file_does_not_keep_the_others_out() {
    let home = home_with(CODEX_LOG, |log| format!("\u{feff}\n{}", log.replace('\n', "\r\n\r\n")));
    let path = home.path().join(CODEX_LOG);
    fs::write(path.with_file_name("rollout-0-a.jsonl.zst"), "not compressed").unwrap();
    fs::create_dir(path.with_file_name("rollout-0-b.jsonl")).unwrap();
    let it = start(&home);
    assert_eq!((figures(&it, CODEX), it.sessions().len()), (CODEX_FIGURES, 1));
}

#[test]
fn stats_counts_a_log_once_and_names_a_file_that_it_skips() {
    let home = home_with(CODEX_LOG, |log| log);
    fs::write(home.path().join(CODEX_LOG).with_file_name("rollout-0-a.jsonl.zst"), "not compressed").unwrap();
    for _ in 0..2 {
        let mut stats = bare(DEBUGGER);
        stats.args(["stats", "--json", "--by", "project", "--since", "all", "--db", "db", "--tape-dir", "."]);
        let done = run(stats.args(["--agent-history", "--agent-home", "."]).current_dir(&home), b"");
        let row = serde_json::from_slice::<Value>(&done.stdout).unwrap()["rows"][0].take();
        assert_eq!(json!([row["key"], row["turns"], row["input_tokens"]]), json!(["project", 1, CODEX_FIGURES.input]));
        assert!(done.stderr.contains("rollout-0-a.jsonl.zst: skipped"), "{}", done.stderr);
    }
}

fn shown_turn(tape: &str, home: impl AsRef<Path>) -> Value {
    let shown = run(acpscope().args(["show", "--json", "--agent-home"]).arg(home.as_ref()).arg(logged_tape(tape)), b"");
    serde_json::from_slice::<Value>(&shown.stdout).unwrap()["turns"][0].take()
}

#[test]
#[cfg(feature = "prices")]
fn a_logged_call_is_priced_with_its_one_hour_writes_and_wholly_at_its_tier() {
    let check_first_call = |turn: Value, per_million: f64| {
        let cost = &turn["model_calls"][0]["estimated_cost"]["amount"];
        assert!(cost.as_f64().is_some_and(|cost| (cost - per_million / 1e6).abs() < 1e-6), "{turn}");
    };
    check_first_call(
        shown_turn("claude-tools", AGENT_HOME),
        1740.0 * 4.0 + 200.0 * 0.2 + 40.0 * 5.0 + 20.0 * 8.0 + 52.0 * 20.0,
    );
    let long = home_with(CODEX_LOG, |log| log.replace(r#""input_tokens":1000,"#, r#""input_tokens":300100,"#));
    check_first_call(shown_turn("codex-tools", &long), 300_000.0 * 10.0 + 100.0 + 51.0 * 45.0);
}

#[test]
fn geminis_cache_reads_are_inside_its_input() {
    let usage = shown_turn("gemini-tools", AGENT_HOME)["model_calls"][0]["usage"].take();
    assert_eq!([&usage["input_tokens"], &usage["cache_read_tokens"]], [1000, 100]);
}
