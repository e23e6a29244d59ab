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
    expect![[""]].assert_eq(&text);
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
    check(script, expect![[""]]);
}

#[test]
fn a_refusal_explains_what_fails_for_lack_of_it() {
    let script = Script::new().prompt("go").begin(json!({"title": "Write gen/api.h"})).ask("reject_once");
    let script = script.patch(json!({"status": "failed"})).run("make", 2, "gen/api.h: No such file").end();
    check(script, expect![[""]]);
}

#[test]
fn the_same_failure_again_and_again_is_one_loop() {
    let fail = |script: Script, _| script.run("make", 2, "no rule");
    let script = (0..2).fold(Script::new().prompt("go"), fail).run("make", 0, "");
    check((0..5).fold(script, fail).end(), expect![[""]]);
}

#[test]
fn a_crash_is_explained_by_stderr() {
    let script = Script::new().stderr("starting").prompt("go").stderr("FATAL: out of memory").stderr("  at main.js:1");
    check(script.record(json!({"exit": 134})), expect![[""]]);
    check(Script::empty().stderr("npm: unknown option").record(json!({"exit": 1})), expect![[""]]);
}

#[test]
fn an_agent_that_was_told_to_stop_has_not_crashed() {
    let script = Script::new().prompt("go").record(json!({"signal": 15})).record(json!({"exit": 143}));
    check(script, expect![[""]]);
}

#[test]
fn waiting_for_the_user_or_a_short_build_is_no_silence() {
    let quick = Script::new().prompt("go").begin(json!({"title": "build"})).ask("allow_once").wait(100);
    let slow = quick.patch(json!({"status": "completed"})).end().wait(999).prompt("again").wait(45);
    check(slow.begin(json!({"title": "test"})).wait(300).patch(json!({"status": "completed"})).end(), expect![[""]]);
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
    check(script.prompt("go").say("API Error: 529 overloaded").end().prompt("/clear").end(), expect![[""]]);
}

#[test]
fn a_login_that_was_asked_for_and_given_is_healthy() {
    let new = || json!({"id": 1, "method": "session/new", "params": {}});
    let script = Script::empty().client(new()).agent(json!({"id": 1, "error": {"code": -32000}}));
    check(script.client(new()).agent(json!({"id": 1, "result": {"sessionId": "s"}})), expect![[""]]);
}
