//! Each tape with a known cause gives that cause, and nothing else. `fixtures/README.md` describes them.

use crate::shown;
use serde_json::Value;

/// A finding's kind, and words that it or its first cause must have.
type Answer = (&'static str, &'static str);

#[track_caller]
fn check(tape: &str, answers: &[Answer]) {
    let shown = shown(&format!("fixtures/{tape}.jsonl"), &[]);
    let findings = shown["findings"].as_array().unwrap();
    let kinds = Vec::from_iter(findings.iter().map(|finding| finding["kind"].as_str().unwrap()));
    assert_eq!(kinds, Vec::from_iter(answers.iter().map(|(kind, _)| *kind)), "{tape}");
    for (finding, (_, words)) in findings.iter().zip(answers) {
        let said = [&finding["message"], &finding["causes"][0]["message"]].map(Value::to_string).join(" ");
        assert!(said.contains(words), "{tape}: {said}");
    }
}

#[test]
fn planted_causes() {
    let mut tapes = 0;
    for entry in std::fs::read_dir("fixtures/planted").unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let Some(name) = name.strip_suffix(".jsonl") else { continue };
        let answers: &[Answer] = match name.split_once('-').unwrap().1 {
            // Retries are only in an agent's log, and a long edit is a matter of whose time it is.
            "healthy" | "throttled" | "long-edit" => &[],
            "bloat" => &[("context_bloat", "server.log")],
            "cache-miss" => &[("cache_miss", "paid again")],
            "slow-model" => &[("long_silence", "during a model call")],
            "loop" => &[("repeated_call", "failed 5 times")],
            "wreck" => &[("tool_failed", "“sed -i 's/a + b/a - b/' calc.py && touch done.txt” changed calc.py")],
            "false-claim" => &[("ended_failing", "“Done. All checks pass.”")],
            cause => panic!("{cause} has no answer"),
        };
        check(&format!("planted/{name}"), answers);
        tapes += 1;
    }
    assert!(tapes >= 20);
}

#[test]
fn turns_that_went_wrong_quietly() {
    let cases: &[(&str, &[Answer])] = &[
        ("success-loop", &[("repeated_call", "git status")]),
        ("cancel-ignored", &[("cancel_ignored", "3 more tool calls")]),
        ("heartbeat-hang", &[("long_silence", "6m 03s")]),
        ("permission-never-shown", &[("long_wait_for_user", "12m 00s")]),
        ("slow-session-new", &[("slow_request", "3m 00s to answer “session/new”")]),
        ("stale-read-undoes-edit", &[("edit_undone", "settings.py")]),
        ("reason-in-error-data", &[("turn_failed", "not enabled"), ("turn_failed", "The sign-in has lapsed")]),
        ("write-refused-by-editor", &[("tool_failed", "setup.md")]),
        ("cache-rewritten", &[("cache_miss", "52,010"), ("cache_miss", "52,310"), ("cache_miss", "52,610")]),
        ("compaction-loop", &[("compaction_loop", "5 times, which freed 3%")]),
        ("denied-then-shell", &[("tool_rejected", "deploy.yaml"), ("rejection_bypassed", "changed deploy.yaml")]),
        ("error-as-last-words", &[("hidden_error", "“API Error: 503 the upstream stream was reset”")]),
        ("dev-server-wait", &[("slow_tool", "npm run dev")]),
        ("new-file-probe", &[]),
        ("cache-inside-input", &[]),
        ("credits-only", &[]),
        ("secrets-in-text", &[]),
        ("poll-loop", &[("repeated_call", "Check job 7")]),
        ("edit-ping-pong", &[("edit_undone", "cart.py")]),
        ("steady-progress", &[]),
        ("context-jump", &[("context_nearly_full", "grep -rn formatDate")]),
        ("text-loop", &[("repeated_text", "“check again” 400 times")]),
        ("reply-then-hang", &[("long_silence", "5m 00s")]),
    ];
    for (name, answers) in cases {
        check(&format!("cases/{name}"), answers);
    }
}
