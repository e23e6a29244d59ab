//! Model calls, as inferred from the wire alone.

use crate::script::Script;
use crate::shown;
use expect_test::{Expect, expect};
use serde_json::{Value, json};

#[track_caller]
fn check(shown: Value, expected: Expect) {
    let turn = &shown["turns"][0];
    let mut text = format!("{}\n", turn["time"]);
    for call in turn["model_calls"].as_array().unwrap() {
        let (start, duration) = (&call["start_ms"], &call["duration_ms"]);
        text += &format!("{start}+{duration} context {} input {}\n", call["context"], call["usage"]["input_tokens"]);
    }
    expected.assert_eq(&text);
}

fn real(name: &str) -> Value {
    shown(&format!("fixtures/real/{name}.jsonl"), &[])
}

/// The provider's own record has a row for each call. Those for a title or a summary leave no trace on the wire.
#[test]
fn each_call_of_a_planted_turn_is_found_once() {
    let mut checked = 0;
    for entry in std::fs::read_dir("fixtures/planted/truth").unwrap() {
        let truth = entry.unwrap().path();
        let rows = std::fs::read_to_string(&truth).unwrap();
        let rows = rows.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let billed = rows.filter(|row| row["script"] != "side" && row["usage"]["input"].is_u64());
        let shown = shown(&format!("fixtures/planted/{}", truth.file_name().unwrap().display()), &[]);
        let calls = shown["turns"][0]["model_calls"].as_array().unwrap();
        let billed = Vec::from_iter(billed);
        assert!((calls.len()..=calls.len() + 1).contains(&billed.len()), "{truth:?}");
        for (call, row) in calls.iter().zip(&billed) {
            let tokens = |name: &str| row["usage"][name].as_u64().unwrap();
            let context = call["context"].as_u64().unwrap();
            assert!((tokens("input")..=tokens("input") + tokens("output")).contains(&context), "{truth:?}: {call}");
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn streaming_a_tools_input_is_the_models_time() {
    let shown = shown("fixtures/planted/claude-long-edit.jsonl", &[]);
    assert_eq!(shown["turns"][0]["tools"][1]["duration_ms"], 732);
    check(
        shown,
        expect![[r#"
        {"agent_ms":25846,"model_ms":25820,"tools_ms":360,"user_ms":526}
        4661+1142 context 11780 input null
        5958+24344 context 11842 input null
        31033+334 context 11952 input null
    "#]],
    );
}

#[test]
fn a_tool_that_repeats_its_input_after_it_ran_keeps_its_time() {
    let input = json!({"rawInput": {"command": "make"}});
    let script = Script::new().prompt("Build.").begin(json!({"status": "pending", "rawInput": {}}));
    let script = script.wait(2).patch(input.clone()).wait(20).patch(input).patch(json!({"status": "completed"}));
    check(
        script.say("Built.").end().shown(&[]),
        expect![[r#"
        {"agent_ms":2400,"model_ms":2300,"tools_ms":20200,"user_ms":0}
        500+2200 context null input null
        22900+100 context null input null
    "#]],
    );
}

#[test]
fn a_second_tool_streamed_by_one_call_makes_no_new_call() {
    let first = json!({"sessionUpdate": "tool_call_update", "toolCallId": "1", "status": "completed"});
    let script = Script::new().prompt("Look.").context(1000).begin(json!({"rawInput": {"path": "a"}}));
    let script = script.begin(json!({"status": "pending", "rawInput": {}})).update(first).wait(3);
    let script = script.patch(json!({"rawInput": {"path": "b"}})).context(1100).patch(json!({"status": "completed"}));
    check(
        script.context(1500).say("Done.").end().shown(&[]),
        expect![[r#"
        {"agent_ms":3600,"model_ms":3500,"tools_ms":400,"user_ms":0}
        500+3500 context 1100 input null
        4200+200 context 1500 input null
    "#]],
    );
}

#[test]
fn agents_that_report_each_call() {
    check(
        real("qwen-subagent"),
        expect![[r#"
        {"agent_ms":6064,"model_ms":3617,"tools_ms":3795,"user_ms":502}
        21735+3465 context null input 1000
        26340+2466 context null input 2000
        29035+252 context null input 3000
        29386+310 context null input 4000
    "#]],
    );
    check(
        real("vibe-tools"),
        expect![[r#"
        {"agent_ms":4699,"model_ms":4667,"tools_ms":1121,"user_ms":1006}
        44717+2904 context 1051 input 1000
        47938+700 context 2052 input 2000
        49518+593 context 3053 input 3000
        51042+469 context 4054 input 4000
    "#]],
    );
}

#[test]
fn a_plan_parts_two_calls() {
    let calls = real("claude-v2-tools")["turns"][1]["model_calls"].clone();
    let contexts = calls.as_array().unwrap().iter().map(|call| call["context"].as_u64().unwrap() / 1000);
    assert_eq!(Vec::from_iter(contexts), [7, 8, 9]);
}

#[test]
fn an_agent_that_reports_only_its_last_call() {
    check(
        real("opencode-tools"),
        expect![[r#"
        {"agent_ms":10597,"model_ms":10596,"tools_ms":2128,"user_ms":1005}
        35085+8984 context null input null
        44380+586 context null input null
        45941+323 context null input null
        48111+704 context 5000 input 5000
    "#]],
    );
}

#[test]
fn a_hang_after_the_reply_is_not_the_models() {
    check(
        shown("fixtures/cases/reply-then-hang.jsonl", &[]),
        expect![[r#"
        {"agent_ms":303000,"model_ms":2800,"tools_ms":200,"user_ms":0}
        1000+1000 context null input null
        2200+1800 context null input null
    "#]],
    );
}
