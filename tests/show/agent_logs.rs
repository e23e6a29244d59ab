//! Model calls from the agents' own logs.

use crate::support::agent_logs::{AGENT_HOME, CLAUDE_LOG, gemini_home, home_with, logged_tape};
use crate::support::{acpscope, run};
use serde_json::{Value, json};
use std::path::Path;
use tempfile::TempDir;

struct Shown {
    json: Value,
    notes: Vec<String>,
}

fn show(tape: &Path, home: impl AsRef<Path>) -> Shown {
    let done = run(acpscope().args(["show", "--json", "--agent-home"]).arg(home.as_ref()).arg(tape), b"");
    Shown {
        json: serde_json::from_slice(&done.stdout).unwrap(),
        notes: done.stderr.lines().map(String::from).collect(),
    }
}

fn list(json: &Value) -> &[Value] {
    json.as_array().unwrap()
}

impl Shown {
    fn calls(&self) -> impl Iterator<Item = &Value> {
        list(&self.json["turns"]).iter().flat_map(|turn| list(&turn["model_calls"]))
    }

    fn logged(&self) -> impl Iterator<Item = &Value> {
        self.calls().filter(|call| call["source"] == "logged")
    }

    fn finding(&self, kind: &str) -> Option<&Value> {
        list(&self.json["findings"]).iter().find(|finding| finding["kind"] == kind)
    }

    #[track_caller]
    fn check(&self, logged_inputs: &[u64], note: Option<&str>) {
        assert_eq!(Vec::from_iter(self.logged().map(|call| call["usage"]["input_tokens"].clone())), logged_inputs);
        assert_eq!(self.notes.len(), usize::from(note.is_some()), "{:?}", self.notes);
        assert!(note.is_none_or(|note| self.notes[0].contains(note)), "{:?}", self.notes);
    }
}

const CLAUDE_INPUTS: [u64; 4] = [2000, 3000, 4000, 5000];

/// The provider's record also has the calls that agents do not log: those for a title, and those after a turn.
#[test]
fn each_call_is_counted_once_and_as_it_was_billed() {
    let mut tapes = 0;
    for truth in
        ["planted", "agent-logs"].iter().flat_map(|it| std::fs::read_dir(format!("fixtures/{it}/truth")).unwrap())
    {
        let truth = truth.unwrap().path();
        if truth.ends_with("opencode-tools.jsonl") {
            continue;
        }
        let shown = show(&truth.parent().unwrap().with_file_name(truth.file_name().unwrap()), AGENT_HOME);
        let mut calls = Vec::from_iter(shown.logged());
        let mut answered = Vec::new();
        let started = humantime::parse_rfc3339(shown.json["started"].as_str().unwrap()).unwrap();
        let started = started.duration_since(std::time::UNIX_EPOCH).unwrap().as_millis() as u64;
        for row in std::fs::read_to_string(&truth).unwrap().lines() {
            let row: Value = serde_json::from_str(row).unwrap();
            let place_in_script = json!([row["script"], row["step"]]);
            let is_after_turn = row["script"] != "trunc" && answered.contains(&place_in_script);
            if row["kind"] != "model" || row["script"] == "side" || is_after_turn {
                continue;
            }
            answered.push(place_in_script);
            let count = |usage: &Value, key: &str| usage[key].as_u64().unwrap_or(0);
            let billed = ["input", "cached", "written", "output"].map(|key| count(&row["usage"], key));
            let keys = ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"];
            let place = calls.iter().position(|call| keys.map(|key| count(&call["usage"], key)) == billed);
            let call = calls.remove(place.unwrap_or_else(|| panic!("{truth:?} lacks {row}, and has {calls:#?}")));
            let end = started + count(call, "start_ms") + count(call, "duration_ms");
            assert!(
                row["end_unix_ms"].as_u64().is_none_or(|billed| end.abs_diff(billed) < 250),
                "{truth:?}: {call} is not {row}"
            );
            assert_eq!(call["model"], row["model"]);
            assert_eq!(call["subagent"] == true, row["script"] == "child", "{truth:?}: {call}");
        }
        assert!(calls.is_empty() && shown.notes.is_empty(), "{truth:?}: {calls:?} {:?}", shown.notes);
        assert!(shown.calls().all(|call| call["source"] == "logged" || call["usage"].is_null()), "{truth:?}");
        let is_whole = shown.calls().count() == shown.logged().count();
        assert!(is_whole || truth.to_str().unwrap().ends_with("-error.jsonl"), "{truth:?}");
        tapes += 1;
    }
    assert_eq!(tapes, 28);
}

#[test]
fn retries_are_part_of_their_call() {
    let shown = show(Path::new("fixtures/planted/claude-throttled.jsonl"), AGENT_HOME);
    assert_eq!(shown.logged().map(|call| call["retries"].as_u64().unwrap()).sum::<u64>(), 3);
    assert!(shown.finding("model_retries").unwrap()["message"].as_str().unwrap().contains("429"));
    for agent in ["claude", "codex", "gemini"] {
        let healthy = show(Path::new(&format!("fixtures/planted/{agent}-healthy.jsonl")), AGENT_HOME);
        assert_eq!(healthy.json["findings"], json!([]));
    }
}

#[test]
fn a_log_that_is_missing_torn_or_unknown_gives_one_note() {
    let tape = logged_tape("claude-tools");
    let claude = |change: fn(String) -> String| show(&tape, home_with(CLAUDE_LOG, change));
    claude(|log| format!("\u{feff}{}", log.replace('\n', "\r\n\r\n").trim_end())).check(&CLAUDE_INPUTS, None);
    claude(|log| log.repeat(2)).check(&CLAUDE_INPUTS, None);
    claude(|log| log.replace("input_tokens", "tokens_in")).check(&[], Some("lacks a turn's model calls"));
    let torn = claude(|log| log[..log.rfind("cache_read_input_tokens").unwrap()].into());
    torn.check(&CLAUDE_INPUTS[..3], Some("damaged line"));
    assert_eq!(torn.calls().count(), 4);

    let empty = TempDir::new().unwrap();
    let missing = show(&logged_tape("claude-error"), &empty);
    missing.check(&[], Some("was not found"));
    assert_eq!(missing.json, crate::shown("fixtures/agent-logs/claude-error.jsonl", &["--no-agent-logs"]));
    show(Path::new("fixtures/real/vibe-tools.jsonl"), &empty).check(&[], None);
    show(&logged_tape("opencode-tools"), AGENT_HOME).check(&[], None);
}

#[test]
fn logs_are_found_at_the_agents_own_places() {
    for (tape, variable, folder) in [
        ("claude-tools", "HOME", ""),
        ("claude-tools", "CLAUDE_CONFIG_DIR", "/.claude"),
        ("codex-tools", "CODEX_HOME", "/.codex"),
        ("gemini-tools", "GEMINI_CLI_HOME", ""),
        ("qwen-tools", "QWEN_HOME", "/.qwen"),
        ("qwen-tools", "QWEN_RUNTIME_DIR", "/.qwen"),
    ] {
        let is_joined = |flags: &[&str]| {
            let mut command = acpscope();
            command.env(variable, format!("{AGENT_HOME}{folder}")).args(["show", "--json"]).args(flags);
            run(command.arg(logged_tape(tape)), b"").text().contains(r#""source":"logged""#)
        };
        assert!(is_joined(&[]) && !is_joined(&["--no-agent-logs"]), "{variable}");
    }
}

#[test]
fn drift_is_corrected_and_an_earlier_connections_calls_are_left() {
    let tape = logged_tape("claude-tools");
    let hour_earlier = |log: &str| log.replace("T19:", "T18:");
    let drifted = show(&tape, home_with(CLAUDE_LOG, |log| hour_earlier(&log)));
    drifted.check(&CLAUDE_INPUTS, None);
    for (call, exact) in drifted.logged().zip(show(&tape, AGENT_HOME).logged()) {
        assert!(call["start_ms"].as_u64().unwrap().abs_diff(exact["start_ms"].as_u64().unwrap()) < 250);
    }
    let loaded = |log: String| hour_earlier(&log).replace("msg_", "msg_0").replace("toolu_", "toolu_0") + &log;
    show(&tape, home_with(CLAUDE_LOG, loaded)).check(&CLAUDE_INPUTS, None);
}

/// Codex logged its first result 4 ms before the wire's #14, and Gemini its second 1 ms before #16.
#[test]
fn a_call_starts_after_the_result_that_it_was_sent() {
    for (tape, records) in [("codex-tools", [8, 14, 21, 28]), ("gemini-tools", [6, 11, 16, 21])] {
        let shown = show(&logged_tape(tape), AGENT_HOME);
        assert_eq!(Vec::from_iter(shown.logged().map(|call| call["record"].clone())), records, "{tape}");
    }
}

#[test]
fn geminis_exit_codes_come_from_its_log() {
    let tape = logged_tape("gemini-tools");
    let failed = show(&tape, gemini_home("API_KEY=CANARY0123456789abcdef was refused\\nExit Code: 3"));
    let message = failed.finding("tool_failed").unwrap()["message"].as_str().unwrap();
    assert!(
        message.contains("exited with 3") && message.contains("refused") && !message.contains("CANARY"),
        "{message}"
    );
    assert_eq!(show(&tape, gemini_home("Exit Code: 3\\nwas only printed")).finding("tool_failed"), None);
    show(&tape, TempDir::new().unwrap()).check(&[], Some("failed commands cannot be seen"));
}

#[test]
fn diff_counts_the_tokens_of_subagents() {
    let tape = "fixtures/agent-logs/codex-subagent.jsonl";
    assert!(crate::call(&["diff", tape, tape, "--agent-home", AGENT_HOME]).text().contains("26,000"));
}

#[test]
fn exported_chat_spans_sum_to_their_turn() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("spans");
    let mut command = acpscope();
    command.args(["export", "--agent-home", AGENT_HOME, "--otlp-file"]).arg(&file).arg(logged_tape("claude-tools"));
    assert_eq!(run(&mut command, b"").code, Some(0));
    let mut inputs = Vec::new();
    for line in std::fs::read_to_string(file).unwrap().lines() {
        let request: Value = serde_json::from_str(line).unwrap();
        for span in request["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().into_iter().flatten() {
            let value = |key: &str| list(&span["attributes"]).iter().find(|it| it["key"] == key).map(|it| &it["value"]);
            if let Some(input) = value("gen_ai.usage.input_tokens") {
                let operation = value("gen_ai.operation.name").unwrap()["stringValue"].as_str().unwrap();
                let sum = if value("acp.aggregate").is_some() { " sum" } else { "" };
                inputs.push(format!("{operation}{sum} {}", input["intValue"].as_str().unwrap()));
            }
        }
    }
    assert_eq!(inputs, ["chat 2000", "chat 3000", "chat 4000", "chat 5000", "chat sum 1000", "invoke_agent 15000"]);
}
