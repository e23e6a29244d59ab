//! `acpscope diff`

use crate::call;
use crate::script::{Script, save};
use expect_test::{Expect, expect};
use serde_json::json;

/// Compares the exit status and the verdict, without the table.
#[track_caller]
fn check(before: Script, after: Script, options: &[&str], expected: Expect) {
    let (before, after) = (before.save(), after.save());
    let done = call(&[&["diff", before.path(), after.path()], options].concat());
    expected.assert_eq(&format!("{} {}", done.code.unwrap(), done.text().split("\n\n").next().unwrap()));
}

fn turn() -> Script {
    Script::new().prompt("go")
}

#[test]
fn other_ids_times_and_folders_are_the_same_behaviour() {
    for tape in ["fixtures/real/claude-tools.jsonl", "fixtures/real/codex-reject-fail.jsonl"] {
        let text = std::fs::read_to_string(tape).unwrap();
        let changed = text.replace("/home/user/project", "/tmp/x").replace("toolu_", "t").replace("call_", "c");
        let changed = changed
            .replace("tool_cupdate", "tool_call_update")
            .replace("\"t\": ", "\"t\": 1")
            .replace("\"t\":1", "\"t\":11");
        assert_ne!(changed, text);
        assert_eq!(call(&["diff", tape, save(changed.as_bytes()).path()]).code, Some(0), "{tape}");
    }
}

#[test]
fn chunks_and_the_order_of_parallel_calls_are_noise() {
    let both = |first: &str, second: &str| turn().begin(json!({"title": first})).begin(json!({"title": second}));
    check(both("a", "b").say("one two").end(), both("b", "a").say("one").say(" two").end(), &[], expect![[""]]);
}

#[test]
fn the_first_difference_is_named() {
    let run =
        |commands: &[(&str, i32)]| commands.iter().fold(turn(), |script, (it, code)| script.run(it, *code, "")).end();
    check(run(&[("a", 0), ("b", 0)]), run(&[("b", 0), ("a", 0)]), &[], expect![[""]]);
    check(run(&[("a", 0), ("b", 0)]), run(&[("a", 0), ("b", 1), ("c", 0)]), &[], expect![[""]]);
    check(run(&[("a", 0)]), run(&[]), &[], expect![[""]]);
    check(run(&[]), run(&[]).prompt("more").end(), &[], expect![[""]]);
    check(run(&[]), turn().answer(json!({"stopReason": "max_tokens"})), &[], expect![[""]]);
    check(run(&[]), run(&[]).record(json!({"exit": 1})), &[], expect![[""]]);
    check(turn().edit("/app/a", "", "x").end(), turn().edit("/app/a", "", "y").end(), &[], expect![[""]]);
}

#[test]
fn replies_count_unless_they_are_to_be_ignored() {
    check(turn().say("Done.").end(), turn().say("Finished.").end(), &[], expect![[""]]);
    check(turn().say("Done.").end(), turn().say("Finished.").end(), &["--ignore-replies"], expect![[""]]);
}

#[test]
fn time_tokens_and_cost_are_set_side_by_side() {
    let done = call(&["diff", "fixtures/real/claude-tools.jsonl", "fixtures/real/gemini-tools.jsonl"]);
    expect![[""]].assert_eq(done.text());
}

#[test]
fn trouble_is_2() {
    assert_eq!(call(&["diff", "fixtures/real/claude-tools.jsonl", "README.md"]).code, Some(2));
}
