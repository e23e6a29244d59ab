//! Findings about a turn's time and cost, and its verdict.

use crate::script::Script;
use crate::shown;
use expect_test::{Expect, expect};
use serde_json::{Value, json};

#[track_caller]
fn check(shown: Value, expected: Expect) {
    let mut text = String::new();
    for finding in shown["findings"].as_array().unwrap() {
        let [kind, severity, message] = ["kind", "severity", "message"].map(|key| finding[key].as_str().unwrap());
        text += &format!("{kind} {severity} in {}: {message}\n  {}\n", finding["turn"], finding["waste"]);
    }
    expected.assert_eq(&text);
}

#[track_caller]
fn check_quiet(script: Script) {
    assert_eq!(script.shown(&[])["findings"], json!([]));
}

fn fixture(name: &str) -> Value {
    shown(&format!("fixtures/{name}.jsonl"), &[])
}

/// Reads `big.log`, which adds so many tokens, and then makes a call for each of `later`.
fn after_big_read(tokens: u64, later: std::ops::Range<u64>) -> Script {
    small_reads(Script::new().prompt("Look.").context(10_000).read("big.log"), 10_000 + tokens, later)
}

fn small_reads(mut script: Script, context: u64, files: std::ops::Range<u64>) -> Script {
    for nth in files {
        script = script.context(context + 100 * nth).read(&format!("part{nth}.py"));
    }
    script
}

#[test]
fn context_bloat() {
    check(
        fixture("planted/claude-bloat"),
        expect![[r#"
        context_bloat warning in 1: “Read server.log” put 17,500 tokens into the context, which were sent with 9 model calls.
          {"cost_usd":0.1155,"tokens":157500}
    "#]],
    );
    check(
        fixture("planted/codex-bloat"),
        expect![[r#"
        context_bloat warning in 1: “exec_command server.log” put 10,296 tokens into the context, which were sent with 9 model calls.
          {"cost_usd":0.092664,"tokens":92664}
    "#]],
    );
}

#[test]
fn bloat_that_is_carried_into_the_next_turn() {
    let script = after_big_read(20_000, 0..1).say("Read.").end().prompt("Go on.");
    check(
        small_reads(script, 30_000, 1..4).say("Done.").end().shown(&[]),
        expect![[r#"
        context_bloat warning in 2: “read big.log” put 20,000 tokens into the context, which were sent with 4 model calls.
          {"tokens":80000}
    "#]],
    );
}

#[test]
fn an_output_that_is_small_or_needed_or_soon_gone_is_no_bloat() {
    check_quiet(after_big_read(7000, 0..8).say("Done.").end());
    check_quiet(after_big_read(20_000, 0..2).say("Done.").end());
    check_quiet(after_big_read(20_000, 0..8).edit("/app/big.log", "a", "b").say("Done.").end());
    check_quiet(small_reads(after_big_read(20_000, 0..2), 5000, 2..8).say("Done.").end());
}

#[test]
fn a_long_answer_of_the_models_is_not_blamed_on_the_tool_before_it() {
    let script = Script::new().prompt("Write.").context(10_000).read("small.py").wait(100);
    let shown = small_reads(script, 30_000, 0..8).say("Done.").end().shown(&[]);
    assert!(shown["findings"].as_array().unwrap().iter().all(|finding| finding["kind"] != "context_bloat"));
}

#[test]
fn cache_miss() {
    check(
        fixture("planted/codex-cache-miss"),
        expect![[r#"
        cache_miss warning in 1: The turn's model calls paid again for about 66,996 of the 88,391 tokens that could have come from the cache.
          {"cost_usd":0.301482,"tokens":66996}
    "#]],
    );
    check(
        fixture("cases/cache-rewritten"),
        expect![[r#"
        cache_miss warning in 2: 1 model call paid again for 52,010 tokens that could have come from the cache.
          {"tokens":52010}
        cache_miss warning in 3: 1 model call paid again for 52,310 tokens that could have come from the cache.
          {"tokens":52310}
        cache_miss warning in 4: 1 model call paid again for 52,610 tokens that could have come from the cache.
          {"tokens":52610}
    "#]],
    );
}

#[test]
fn a_cache_that_works_or_has_expired_or_is_not_reported_is_no_miss() {
    let five_calls = || small_reads(Script::new().prompt("Look."), 50_000, 0..4).context(50_400).say("Done.");
    check_quiet(five_calls().end_using(51_000, 200_000, 100));
    check_quiet(five_calls().end_using(251_000, 0, 100));
    let one_call = |script: Script| script.prompt("Ask.").say("Answer.").end_using(50_000, 1000, 10);
    check_quiet(one_call(one_call(Script::new()).wait(600)));
}

#[test]
fn retries_that_the_agent_announces() {
    let retry = || json!({"method": "_session/retrying", "params": {"sessionId": "s"}});
    let script = Script::new().prompt("Go.").wait(4).agent(retry()).wait(8).agent(retry());
    check(
        script.say("Done.").end().shown(&[]),
        expect![[r#"
        model_retries warning in 1: The provider failed 2 attempts at a model call, which cost 12.2 s.
          {"ms":12200}
    "#]],
    );
    check_quiet(Script::new().prompt("Go.").wait(12).say("Done.").end());
}

#[test]
fn a_silence_names_the_model_call_only_if_it_is_one() {
    check(
        fixture("planted/gemini-slow-model"),
        expect![[r#"
        long_silence warning in 1: The agent sent nothing for 35.0 s, during a model call to gemini-2.5-pro.
          {"ms":35023}
    "#]],
    );
    check(
        fixture("cases/reply-then-hang"),
        expect![[r#"
        long_silence warning in 1: The agent sent nothing for 5m 00s, with no call open and no question asked.
          {"ms":300100}
    "#]],
    );
}

#[test]
fn empty_chunks_are_no_sign_of_life() {
    check(
        fixture("cases/heartbeat-hang"),
        expect![[r#"
        long_silence warning in 1: The agent sent nothing for 6m 03s, with no call open and no question asked.
          {"ms":363100}
    "#]],
    );
    check_quiet(Script::new().prompt("Go.").wait(20).say("Still ").wait(20).say("here.").end());
}

#[test]
fn a_full_context_names_what_filled_it() {
    check(
        fixture("cases/context-jump"),
        expect![[r#"
        context_nearly_full warning in 1: The context is 89% full (178,400 of 200,000 tokens), so earlier parts may soon be dropped. “execute grep -rn formatDate .” put 165,700 of them there.
          null
    "#]],
    );
}

#[test]
fn an_errors_reason_is_found_in_its_data() {
    check(
        fixture("cases/reason-in-error-data"),
        expect![[r#"
        turn_failed error in 1: The turn failed with error -32603, saying “Internal error: The chosen model is not enabled for this workspace”.
          null
        turn_failed error in 2: The turn failed with error -32603, saying “Internal error: The sign-in has lapsed”.
          null
    "#]],
    );
}

#[test]
fn verdicts() {
    let mut text = String::new();
    for name in ["claude-healthy", "claude-bloat", "claude-long-edit", "codex-slow-model", "codex-wreck"] {
        text += &format!("{name}\n");
        for (part, words) in fixture(&format!("planted/{name}"))["turns"][0]["verdict"].as_object().unwrap() {
            text += &format!("  {part}: {}\n", words.as_str().unwrap());
        }
    }
    expect![[r#"
        claude-healthy
          cost: Most cost (an estimated 71%) went to input that was not cached.
          time: Most time (4.5 s, 66%) went to 8 model calls.
        claude-bloat
          advice: Have the agent search that output or read a part of it, or leave the reading to a subagent.
          cost: “Read server.log” put 17,500 tokens into the context, which were sent with 9 model calls. That wasted 157,500 tokens and $0.1155 (estimated).
          time: Most time (5.8 s, 82%) went to 11 model calls.
        claude-long-edit
          cost: Most cost (an estimated 88%) went to input that was not cached.
          time: Most time (25.8 s, 97%) went to 3 model calls, of which the one at #25 took 24.3 s.
        codex-slow-model
          advice: Try less reasoning effort or a faster model, and check the provider's status and your network.
          cost: Most cost (an estimated 71%) went to input that was not cached.
          time: The agent sent nothing for 35.2 s, during a model call to gpt-5.5.
        codex-wreck
          advice: Read the call's output, and look first at its likely cause.
          cost: Most cost (an estimated 60%) went to input that was not cached.
          time: Most time (2.0 s, 60%) went to 6 model calls.
          wrong: “exec_command python3 test_calc.py” exited with 1, saying “AssertionError: add is wrong”. Likely cause: “sed -i 's/a + b/a - b/' calc.py && touch done.txt” changed calc.py, which it tests. The same call passed before it.
    "#]].assert_eq(&text);
}
