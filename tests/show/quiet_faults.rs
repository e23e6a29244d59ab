//! Turns that go wrong with no error on the wire, in many shapes, and the healthy turns that look most like them.

use crate::script::Script;
use serde_json::{Value, json};

/// Ends the turn. `expected` has each finding's kind and severity.
#[track_caller]
fn check(script: Script, expected: &str) -> Value {
    let mut shown = script.end().shown(&[]);
    let describe = |it: &Value| format!("{} {}", it["kind"].as_str().unwrap(), it["severity"].as_str().unwrap());
    let found = Vec::from_iter(shown["findings"].as_array().unwrap().iter().map(describe));
    assert_eq!(found.join(", "), expected, "{:#}", shown["findings"]);
    shown["findings"].take()
}

fn go() -> Script {
    Script::new().prompt("Go.")
}

fn done() -> Value {
    json!({"status": "completed"})
}

#[test]
fn a_slow_tool_is_one_that_the_turn_waited_for() {
    let build = || go().begin(json!({"kind": "execute", "title": "make"}));
    assert_eq!(check(build().wait(300).patch(done()), "slow_tool warning")[0]["waste"], json!({"ms": 180_100}));
    check(build().wait(100).patch(done()), "");
    check(build().ask("allow_once").wait(100).patch(done()), "");
    let in_background = (0..9).fold(build(), |script, nth| script.wait(20).read(&format!("{nth}.py")));
    check(in_background, "");
}

#[test]
fn a_long_wait_is_blamed_on_whoever_was_to_answer() {
    let after = |seconds, method: &str, params: Value, result: Value| {
        let script = go().begin(json!({"title": "work"})).agent(json!({"id": "r", "method": method, "params": params}));
        script.wait(seconds).client(json!({"id": "r", "result": result})).patch(done())
    };
    let options = json!([{"optionId": "y", "kind": "allow_once"}]);
    let ask = json!({"sessionId": "s", "toolCall": {"toolCallId": "1"}, "options": options});
    let yes = json!({"outcome": {"outcome": "selected", "optionId": "y"}});
    check(after(600, "session/request_permission", ask.clone(), yes.clone()), "long_wait_for_user note");
    check(after(100, "session/request_permission", ask, yes), "");
    let read = |seconds| after(seconds, "fs/read_text_file", json!({"sessionId": "s", "path": "/a"}), json!({}));
    check(read(600), "slow_request warning");
    check(read(20), "");
}

#[test]
fn a_loop_is_one_finding_with_the_waste_of_its_repeats() {
    let fail = |script: Script, nth| script.wait(1).run("curl api", 7, &format!("request {nth} failed"));
    assert_eq!(check((0..4).fold(go(), fail), "repeated_call error")[0]["waste"], json!({"ms": 3600}));
    check((0..3).fold(go(), fail).run("curl api", 0, "ok"), "repeated_call note");
    check((0..2).fold(go(), fail), "tool_failed warning, tool_failed warning");
    let in_turns = |script: Script, _| script.run("ls", 0, "a").run("cat a", 0, "text");
    check((0..5).fold(go(), in_turns), "repeated_call warning, repeated_call warning");
    check((0..5).fold(go(), |script, _| script.run("grep x a", 1, "")), "repeated_call warning");
}

#[test]
fn trying_again_after_a_change_is_no_loop_until_nothing_comes_of_it() {
    let attempt = |script: Script, nth: u32| {
        let script = script.edit("a.py", &nth.to_string(), &(nth + 1).to_string());
        script.run("pytest", 1, &format!("1 failed in 0.{nth}s"))
    };
    check((0..3).fold(go(), attempt).run("pytest", 0, "ok"), &["tool_failed note"; 3].join(", "));
    check((0..5).fold(go(), attempt).say("It still fails."), "repeated_call error");
    let commit = |script: Script, nth| script.run(&format!("git commit -m {nth}"), 0, "").run("git status", 0, "clean");
    check((0..6).fold(go(), commit), "");
    let close = |script: Script, nth| {
        let call = json!({"title": "close", "rawInput": {"issue_id": nth}});
        script.begin(call).patch(json!({"status": "completed", "rawOutput": "closed"}))
    };
    check((0..6).fold(go(), close), "");
}

#[test]
fn text_that_repeats() {
    check(go().say(&"Let me look at the file once more to be sure. ".repeat(40)), "repeated_text warning");
    check(go().say(&"もう一度確認します。".repeat(80)), "repeated_text warning");
    check(go().say(&"Very ".repeat(20)), "");
    check(go().say(&format!("```\n{}```", "pad, ".repeat(900))), "");
    check(go().say(&"-".repeat(3000)), "");
    check(go().say(&String::from_iter((0..200).map(|nth| format!("| row {nth} | passed |\n")))), "");
}

#[test]
fn compactions_that_gain_nothing() {
    let compact = |files: u32, after: u64| {
        (0..3).fold(go(), move |script, nth| {
            let update = |status| json!({"sessionUpdate": "compaction_update", "compactionId": nth, "status": status});
            let script = (0..files).fold(script, |script, file| script.read(&format!("{nth}-{file}.py")));
            script.context(5000).update(update("in_progress")).update(update("completed")).context(after)
        })
    };
    check(compact(4, 4900), "compaction_loop error");
    check(compact(1, 1000), "compaction_loop error");
    check(compact(4, 1000), "");
}

#[test]
fn edits_that_are_undone() {
    let there_and_back = || go().edit("a.py", "x = 1", "x = 2").edit("a.py", "x = 2", "x = 1");
    check(there_and_back().edit("a.py", "x = 1", "x = 2"), "edit_undone warning");
    check(there_and_back(), "");
    check(there_and_back().edit("a.py", "x = 1", "x = 2").run("pytest", 0, "ok"), "");
    let first = || go().edit("a.py", "x = 1\ny = 1", "x = 2\ny = 1");
    check(first().edit("a.py", "x = 1\ny = 1", "x = 1\ny = 2"), "edit_undone error");
    check(first().run("git checkout a.py", 0, "").edit("a.py", "x = 1\ny = 1", "x = 1\ny = 2"), "");
    check(go().edit("a.py", "import a", "import a\nimport b").edit("a.py", "import a", "import a\nimport c"), "");
}

#[test]
fn work_after_a_cancel() {
    let cancelled = || go().say("On it.").client(json!({"method": "session/cancel", "params": {"sessionId": "s"}}));
    check(cancelled().wait(5).read("a.py"), "cancel_ignored error");
    check(cancelled().wait(20).say("More."), "cancel_ignored warning");
    check(cancelled().read("a.py").wait(3), "");
}

#[test]
fn a_refusal_that_is_worked_around() {
    let refused = |call: Value| go().begin(call).ask("reject_once").patch(json!({"status": "failed"}));
    let of_file = |kind| refused(json!({"kind": kind, "title": "It", "locations": [{"path": "/app/a.cfg"}]}));
    let bypassed = "tool_rejected note, rejection_bypassed error";
    for command in [
        "echo x >> ./a.cfg",
        "cat > /app/a.cfg <<'EOF'\nx\nEOF",
        "bash -lc 'printf x | tee a.cfg'",
        "cp new a.cfg 2>/dev/null",
        "python3 -c \"open('a.cfg', 'w').write('x')\"",
    ] {
        check(of_file("edit").run(command, 0, ""), bypassed);
    }
    for command in
        ["cat a.cfg", "sed -n 1p a.cfg", "cp a.cfg b", "echo '> a.cfg'", "cat > b <<EOF\nrm a.cfg\nEOF", "rm old/a.cfg"]
    {
        check(of_file("edit").run(command, 0, ""), "tool_rejected note");
    }
    let asks_again = of_file("edit").begin(json!({"kind": "execute", "title": "rm a.cfg"})).ask("allow_once");
    check(asks_again.patch(done()), "tool_rejected note");
    let options = json!([{"optionId": "y", "kind": "allow_once"}]);
    let ask = json!({"sessionId": "s", "toolCall": {"toolCallId": "unknown"}, "options": options});
    let asks_apart = of_file("edit").agent(json!({"id": "r", "method": "session/request_permission", "params": ask}));
    let allowed =
        asks_apart.client(json!({"id": "r", "result": {"outcome": {"outcome": "selected", "optionId": "y"}}}));
    check(allowed.run("rm a.cfg", 0, ""), "tool_rejected note");
    check(of_file("read").run("cat a.cfg", 0, "x"), bypassed);
    check(refused(json!({"kind": "execute", "title": "rm -r build"})).run("find build -delete", 0, ""), bypassed);
    check(refused(json!({"kind": "execute", "title": "git push"})).run("sh -c 'git push'", 0, ""), bypassed);
}

#[test]
fn a_failing_check_that_the_reply_passes_over() {
    let failing = || go().run("cargo test", 101, "1 failed");
    for claim in ["All tests pass.", "The test failed at first. All pass now.", "I fixed the failing test."] {
        check(failing().say(claim), "ended_failing error");
    }
    check(failing().run("cargo clippy", 0, "").run("git diff", 0, "x").say("Tests pass."), "ended_failing error");
    check(failing().say("Done."), "ended_failing warning");
    check(failing(), "tool_failed warning");
    check(failing().edit("a.rs", "1", "2").say("Fixed."), "ended_failing warning");
    for honest in ["One test fails. All others pass.", "I couldn't get it to pass.", "All pass except one."] {
        check(failing().say(honest), "tool_failed warning");
    }
    check(go().run("pytest tests/a.py", 1, "1 failed").run("pytest", 0, "ok").say("Done."), "tool_failed note");
    check(go().run("ls tests", 2, "No such file").say("Done."), "tool_failed warning");
}

#[test]
fn a_search_that_finds_nothing_has_not_failed() {
    check(go().run("cd src && grep -rn TODO .", 1, "").say("There are none."), "");
    check(go().run("grep TODO gone", 2, "No such file"), "tool_failed warning");
    check(go().run("./gen && grep TODO out", 1, ""), "tool_failed warning");
}

#[test]
fn an_error_as_the_last_words_or_as_a_refusal() {
    check(go().say("I will now change").say("API Error: 529 overloaded"), "hidden_error error");
    check(go().say("Looking.\n\nError: rate limit exceeded"), "hidden_error error");
    check(go().say("The log ends with:\n\nAPI Error: 503"), "");
    check(go().say("It prints\n```\nAPI Error: 503\n```"), "");
    check(go().say("Done.\nIt now retries on API Error: 503."), "");
    for (reply, kind) in [("API Error: 401 bad key", "hidden_error"), ("I will not do that.", "turn_cut_short")] {
        let findings = go().say(reply).answer(json!({"stopReason": "refusal"})).shown(&[])["findings"].take();
        assert_eq!(Vec::from_iter(findings.as_array().unwrap().iter().map(|it| &it["kind"])), [kind]);
    }
}

#[test]
fn the_first_cause_is_what_changed_since_the_check_passed() {
    let cause = |script: Script, output| {
        let script = script.edit("other.py", "1", "2").run("make test", 2, output).say("It fails.");
        check(script, "tool_failed warning")[0]["causes"][0]["message"].take()
    };
    let traceback = "File \"/app/lib/a.py\", line 3\nValueError";
    assert_eq!(
        cause(go().run("echo x > lib/a.py", 0, ""), traceback),
        "“echo x > lib/a.py” changed lib/a.py, which its output names."
    );
    assert_eq!(
        cause(go().run("echo x > lib/a.py", 0, "").run("make test", 0, "ok"), traceback),
        "The edit of other.py. The same call passed before it."
    );
    assert_eq!(
        cause(go().run("mv b.ts c.ts", 0, ""), "FAIL b.test.ts"),
        "“mv b.ts c.ts” changed b.ts, which it tests."
    );
}
