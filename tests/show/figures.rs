//! Costs, signals and reasons, as `show` and `diff` tell them.

use crate::call;
use crate::script::Script;
use expect_test::{Expect, expect};
use serde_json::json;

/// Compares the lines of `show` that have any of these words.
#[track_caller]
fn check(script: Script, words: &[&str], expected: Expect) {
    let text = call(&["show", script.save().path()]).text().to_owned();
    let lines = text.lines().filter(|line| words.iter().any(|word| line.contains(word)));
    expected.assert_eq(&String::from_iter(lines.map(|line| format!("{}\n", line.trim()))));
}

fn spend(script: Script, total: f64, currency: &str) -> Script {
    script.update(json!({"sessionUpdate": "usage_update", "cost": {"amount": total, "currency": currency}}))
}

/// A turn in a new session.
fn turn_in(script: Script, session: &str, amount: f64, currency: &str) -> Script {
    let update = json!({"sessionUpdate": "usage_update", "cost": {"amount": amount, "currency": currency}});
    script
        .client(json!({"id": "new", "method": "session/new", "params": {}}))
        .agent(json!({"id": "new", "result": {"sessionId": session}}))
        .client(json!({"id": 1, "method": "session/prompt", "params": {"sessionId": session}}))
        .agent(json!({"method": "session/update", "params": {"sessionId": session, "update": update}}))
        .agent(json!({"id": 1, "result": {"stopReason": "end_turn"}}))
}

#[test]
fn totals_are_by_currency() {
    let dollars = || turn_in(Script::new(), "a", 1.0, "USD");
    let mixed = || turn_in(turn_in(dollars(), "b", 500.0, "JPY"), "c", 2.0, "USD");
    check(
        mixed(),
        &["cost"],
        expect![[r#"
            cost    $1.00
            cost    500.00 JPY
            cost    $2.00
            cost    500.00 JPY · most in turn 1 of session b: 500.00 JPY
            cost    $3.00 · most in turn 1 of session c: $2.00
        "#]],
    );
    let table = call(&["diff", dollars().save().path(), mixed().save().path()]).text().to_owned();
    let costs = table.lines().filter(|line| line.starts_with("cost"));
    expect![[r#"
        cost        not reported    500.00 JPY
        cost               $1.00         $3.00   +200%"#]]
    .assert_eq(&Vec::from_iter(costs).join("\n"));
}

#[test]
fn a_killed_turn_is_not_free() {
    let script = spend(Script::new().prompt("go"), 0.25, "USD").record(json!({"exit": 137}));
    check(
        script,
        &["Turn 1", "cost"],
        expect![[r#"
        Turn 1 · unfinished · 200 ms
        cost    $0.2500
    "#]],
    );
}

#[test]
fn a_signal_is_named() {
    let meta = json!({"terminal_exit": {"signal": "SIGKILL"}});
    let script = Script::new().prompt("go").begin(json!({"title": "make", "status": "completed", "_meta": meta}));
    check(
        script.end(),
        &["SIGKILL"],
        expect![[r#"
            verdict “other make” was ended by SIGKILL. Most time (200 ms, 100%) went to 2
            #6 other make                       ··········█·········     0 ms SIGKILL
            ! “other make” was ended by SIGKILL. (turn 1, #6)
        "#]],
    );
}

#[test]
fn a_failure_for_air_and_an_mcp_tool_give_their_reasons() {
    let failure = json!({"sessionFailure": {"severity": "error", "title": "No quota"}});
    let params = json!({"sessionId": "s", "method": "tools/call", "params": {"name": "find"}});
    let result = json!({"isError": true, "content": [{"type": "text", "text": "No index"}]});
    let script = Script::new()
        .prompt("go")
        .agent(json!({"id": "m", "method": "mcp/message", "params": params}))
        .client(json!({"id": "m", "result": {"result": result}}))
        .answer(json!({"stopReason": "end_turn", "_meta": {"jetbrains": {"air": failure}}}));
    check(
        script,
        &["✗", "!", "quota"],
        expect![[r#"
            “No quota”. Most time (200 ms, 67%) went to 2 model calls.
            error   No quota
            ✗ The turn ended as a success, but the agent flagged an error, saying “No
            quota”. (turn 1, #5 #8)
            ! “find” failed, saying “No index”. (turn 1, #6)
        "#]],
    );
}

#[test]
fn a_retracted_reply_is_marked_and_is_no_finding() {
    let content = json!({"type": "text", "text": "Error: overloaded"});
    let script = Script::new()
        .prompt("go")
        .update(json!({"sessionUpdate": "agent_message_chunk", "messageId": "m", "content": content}))
        .update(json!({"sessionUpdate": "agent_message", "messageId": "m", "content": []}));
    check(
        script.end(),
        &["reply", "indings"],
        expect![[r#"
        #6 reply (retracted)                ·······▒▒▒▒▒▒·······   100 ms
        No findings
    "#]],
    );
}

#[test]
fn a_subagent_has_its_own_figures() {
    let state =
        |state| json!({"sessionUpdate": "subagent_update", "sessionId": "kid", "title": "Review", "state": state});
    let idle = json!({"state": "idle", "usage": {"inputTokens": 70, "outputTokens": 5}});
    let script = Script::new().prompt("go").update(state(json!({"state": "running"}))).update(state(idle));
    check(
        script.end(),
        &["agents", "tokens"],
        expect![[r#"
        tokens  not reported
        agents  subagent Review: 70 in · 5 out
    "#]],
    );
}
