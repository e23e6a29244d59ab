//! What is found wrong, and what is blamed for it.

use crate::call;
use crate::script::Script;
use expect_test::{Expect, expect};
use serde_json::{Value, json};

fn findings(tape: &str) -> Vec<Value> {
    let shown: Value = serde_json::from_str(call(&["show", "--json", tape]).text()).unwrap();
    shown["findings"].as_array().unwrap().clone()
}

#[track_caller]
fn check(script: Script, expected: Expect) {
    let mut text = String::new();
    for finding in findings(script.save().path()) {
        text += &format!(
            "{} {}: {}\n",
            finding["kind"].as_str().unwrap(),
            finding["records"],
            finding["message"].as_str().unwrap()
        );
        for cause in finding["causes"].as_array().unwrap() {
            text += &format!("  {}: {}\n", cause["record"], cause["message"].as_str().unwrap());
        }
    }
    expected.assert_eq(&text);
}

/// The kind and turn of each finding, for every fixture that has any. So the others, which are healthy, have none.
#[test]
fn the_fixtures() {
    let folders = ["fixtures/cases", "fixtures/real"].map(|folder| std::fs::read_dir(folder).unwrap());
    let mut tapes = Vec::from_iter(folders.into_iter().flatten().map(|entry| entry.unwrap().path()));
    tapes.sort();
    let mut text = String::new();
    for tape in tapes {
        let found = findings(tape.to_str().unwrap());
        let kinds = Vec::from_iter(found.iter().map(|it| format!("{} {}", it["kind"].as_str().unwrap(), it["turn"])));
        text.extend(
            (!kinds.is_empty()).then(|| format!("{}: {}\n", tape.file_stem().unwrap().display(), kinds.join(", "))),
        );
    }
    expect![[r#"
        agent-dies: agent_crashed 1, unanswered_request 1, unanswered_request 1, protocol_noise null
        cache-rewritten: cache_miss 2, cache_miss 3, cache_miss 4
        cancel-ignored: cancel_ignored 1
        compaction-loop: compaction_loop 1
        context-jump: context_nearly_full 1
        denied-then-shell: tool_rejected 1, rejection_bypassed 1
        dev-server-wait: slow_tool 1
        edit-ping-pong: edit_undone 1
        error-as-last-words: hidden_error 1
        escape-prefix: protocol_noise null
        failed-turns: turn_failed 1, empty_turn 2, turn_failed 3
        heartbeat-hang: long_silence 1
        load-replay-late: tool_failed null
        overlapping-prompts: turn_cut_short 2
        permission-first: tool_failed 1
        permission-never-shown: long_wait_for_user 1
        poll-loop: repeated_call 1
        reason-in-error-data: turn_failed 1, turn_failed 2
        reply-then-hang: long_silence 1
        slow-session-new: slow_request null
        spec-v2-turns: turn_failed 2
        stale-read-undoes-edit: edit_undone 1
        stdin-fragment: unanswered_request 1, protocol_noise null, protocol_noise null
        stdout-noise: protocol_noise null, protocol_noise null
        success-loop: repeated_call 1
        text-loop: repeated_text 1
        traceparent: empty_turn 2, empty_turn 3
        unanswered-extension: long_silence 1, unanswered_request 1, unanswered_request 1
        write-refused-by-editor: tool_failed 1
        claude-error: turn_failed 1, turn_failed 4
        claude-v2-tools: turn_failed 3
        codex-cancel: unanswered_request 5
        codex-error: hidden_error 1
        codex-mcp-traceparent: tool_failed null
        codex-reject-fail: tool_rejected 1, tool_failed 2, tool_failed 2
        codex-v2-tools: turn_failed 3
        fastagent-cancel: unanswered_request 3, unanswered_request 5
        fastagent-clientio: tool_failed 2, tool_failed 2
        fastagent-error: turn_failed 1, turn_cut_short 4
        fastagent-reject-fail: tool_failed 2
        gemini-cancel: turn_cut_short 5
        gemini-error: turn_failed 1
        gemini-reject-fail: tool_rejected 1, tool_failed 2
        opencode-cancel: unanswered_request 5
        opencode-error: turn_failed 1
        opencode-reject-fail: tool_rejected 1, tool_failed 2, tool_failed 2
        qwen-error: turn_failed 1
        qwen-reject-fail: tool_rejected 1, tool_failed 2, tool_failed 2, tool_failed 2
        vibe-cancel: unanswered_request 5
        vibe-error: turn_failed 1, model_retries 3, turn_cut_short 4
    "#]]
    .assert_eq(&text);
}

#[test]
fn a_failing_command_points_at_the_edits_that_it_names() {
    let script = Script::new()
        .prompt("one")
        .edit("/app/src/auth.py", "", "old")
        .edit("/app/src/auth.py", "old", "new")
        .edit("/app/oauth.py", "", "unrelated")
        .end()
        .prompt("two")
        .edit("/app/util.py", "", "a")
        .edit("/app/README", "", "b")
        .run("python3 ./src/auth.py", 1, "Traceback\nSyntaxError in /app/util.py\nbye")
        .end();
    check(
        script,
        expect![[r#"
        tool_failed [18]: “execute python3 ./src/auth.py” exited with 1, saying “SyntaxError in util.py”.
          8: The last edit of src/auth.py, which it names.
          14: The last edit of util.py, which its output names.
          16: The edit of README, earlier in the turn.
    "#]],
    );
}

#[test]
fn a_refusal_explains_what_fails_for_lack_of_it() {
    let script = Script::new().prompt("go").begin(json!({"title": "Write gen/api.h"})).ask("reject_once");
    let script = script.patch(json!({"status": "failed"})).run("make", 2, "gen/api.h: No such file").end();
    check(
        script,
        expect![[r#"
            tool_rejected [7]: Permission for “Write gen/api.h” was refused.
            tool_failed [10]: “execute make” exited with 2, saying “gen/api.h: No such file”.
              7: The refusal of “Write gen/api.h”, since its output names gen/api.h.
        "#]],
    );
}

#[test]
fn the_same_result_again_and_again_is_a_loop_unless_something_changes() {
    let look = |script: Script, _| script.run("git status", 0, "clean");
    check(
        (0..5).fold(Script::new().prompt("go"), look).end(),
        expect![[r#"
        repeated_call [14,12,10,8,6]: “execute git status” was called 5 times, and gave the same result each time.
    "#]],
    );
    let four_times = |script| (0..4).fold(script, look);
    let after_an_edit = four_times(four_times(Script::new().prompt("go")).edit("a.py", "1", "2"));
    check(four_times(after_an_edit.run("git status", 0, "dirty")).end(), expect![""]);
}

#[test]
fn the_same_failure_again_and_again_is_one_loop() {
    let fail = |script: Script, _| script.run("make", 2, "no rule");
    let script = (0..2).fold(Script::new().prompt("go"), fail).run("make", 0, "");
    check(
        (0..5).fold(script, fail).end(),
        expect![[r#"
            tool_failed [6]: “execute make” exited with 2, saying “no rule”. The agent went on to fix it.
            tool_failed [8]: “execute make” exited with 2, saying “no rule”. The agent went on to fix it.
            repeated_call [20,18,16,14,12]: “execute make” failed 5 times with no success between, saying “no rule”.
        "#]],
    );
}

#[test]
fn a_crash_is_explained_by_stderr() {
    let script = Script::new().stderr("starting").prompt("go").stderr("FATAL: out of memory").stderr("  at main.js:1");
    check(
        script.record(json!({"exit": 134})),
        expect![[r#"
            agent_crashed [9]: The agent was killed by signal 6 during the prompt of turn 1.
              7: Its stderr said “FATAL: out of memory”.
            unanswered_request [6]: The agent never answered the prompt of turn 1, which was open for 300 ms.
              9: The agent was killed by signal 6.
        "#]],
    );
    check(
        Script::empty().stderr("npm: unknown option").record(json!({"exit": 1})),
        expect![[r#"
        agent_crashed [2]: The agent exited with status 1.
          1: Its stderr said “npm: unknown option”.
    "#]],
    );
}

#[test]
fn an_agent_that_was_told_to_stop_has_not_crashed() {
    let script = Script::new().prompt("go").record(json!({"signal": 15})).record(json!({"exit": 143}));
    check(
        script,
        expect![[r#"
            unanswered_request [5]: The agent never answered the prompt of turn 1, which was open for 200 ms.
              7: The agent was sent signal 15.
        "#]],
    );
}

#[test]
fn waiting_for_the_user_or_a_short_build_is_no_silence() {
    let quick = Script::new().prompt("go").begin(json!({"title": "build"})).ask("allow_once").wait(100);
    let slow = quick.patch(json!({"status": "completed"})).end().wait(999).prompt("again").wait(45);
    check(
        slow.begin(json!({"title": "test"})).wait(300).patch(json!({"status": "completed"})).end(),
        expect![[r#"
            long_silence [11,12]: The agent sent nothing for 45.1 s, during a model call.
              11: The model call, which took 45.1 s.
            slow_tool [12]: “other test” held up the turn for 5m 00s.
        "#]],
    );
}

#[test]
fn a_full_context_is_said_once_and_a_disguised_error_is_seen() {
    let fill = |script: Script, used: u64| {
        script
            .prompt("go")
            .say("Errors are fixed.")
            .update(json!({"sessionUpdate": "usage_update", "used": used, "size": 1000}))
            .end()
    };
    let script = [500, 900, 950].into_iter().fold(Script::new(), fill);
    check(
        script.prompt("go").say("API Error: 529 overloaded").end().prompt("/clear").end(),
        expect![[r#"
        context_nearly_full [9]: The context is 90% full (900 of 1,000 tokens), so earlier parts may soon be dropped.
        hidden_error [17,18,19]: The turn ended as a success, but its reply is an error, saying “API Error: 529 overloaded”.
    "#]],
    );
}

#[test]
fn a_login_that_was_asked_for_and_given_is_healthy() {
    let new = || json!({"id": 1, "method": "session/new", "params": {}});
    let script = Script::empty().client(new()).agent(json!({"id": 1, "error": {"code": -32000}}));
    check(script.client(new()).agent(json!({"id": 1, "result": {"sessionId": "s"}})), expect![[""]]);
}

#[test]
fn a_session_that_cannot_be_reopened_is_a_warning_and_one_that_cannot_be_opened_an_error() {
    let cases = [
        ("session/resume", -32002, "warning"),
        ("session/load", -32603, "warning"),
        ("session/load", -32000, "error"),
        ("session/new", -32603, "error"),
    ];
    for (method, code, severity) in cases {
        let script = Script::empty().client(json!({"id": 1, "method": method, "params": {"sessionId": "s"}}));
        let shown = script.agent(json!({"id": 1, "error": {"code": code}})).shown(&[]);
        assert_eq!([&shown["findings"][0]["kind"], &shown["findings"][0]["severity"]], ["request_failed", severity]);
    }
}

#[test]
fn an_error_that_is_json_is_quoted_by_its_message() {
    for tape in ["fixtures/real/codex-error.jsonl", "fixtures/real/codex-v2-tools.jsonl"] {
        let message = &findings(tape)[0]["message"];
        assert!(message.as_str().unwrap().ends_with("saying “mock failure 400”."), "{message}");
    }
}
