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
    check(
        both("a", "b").say("one two").end(),
        both("b", "a").say("one").say(" two").end(),
        &[],
        expect!["0 The same behaviour in 1 turn."],
    );
}

#[test]
fn the_first_difference_is_named() {
    let run =
        |commands: &[(&str, i32)]| commands.iter().fold(turn(), |script, (it, code)| script.run(it, *code, "")).end();
    check(
        run(&[("a", 0), ("b", 0)]),
        run(&[("b", 0), ("a", 0)]),
        &[],
        expect![[r#"
        1 The runs part at turn 1, call 1:
          before  execute a: ok, exit 0 (#6)
          after   execute b: ok, exit 0 (#6)"#]],
    );
    check(
        run(&[("a", 0), ("b", 0)]),
        run(&[("a", 0), ("b", 1), ("c", 0)]),
        &[],
        expect![[r#"
        1 The runs part at turn 1, call 2:
          before  execute b: ok, exit 0 (#8)
          after   execute b: error, exit 1 (#8)"#]],
    );
    check(
        run(&[("a", 0)]),
        run(&[]),
        &[],
        expect![[r#"
        1 The runs part at turn 1, call 1:
          before  execute a: ok, exit 0 (#6)
          after   nothing"#]],
    );
    check(
        run(&[]),
        run(&[]).prompt("more").end(),
        &[],
        expect![[r#"
        1 The runs part at turn 2, the prompt:
          before  no such turn
          after   more"#]],
    );
    check(
        run(&[]),
        turn().answer(json!({"stopReason": "max_tokens"})),
        &[],
        expect![[r#"
        1 The runs part at turn 1, the end:
          before  ok, end_turn (#5)
          after   ok, max_tokens (#5)"#]],
    );
    check(
        run(&[]),
        run(&[]).record(json!({"exit": 1})),
        &[],
        expect![[r#"
        1 The runs part at the connection:
          before  no trouble
          after   The agent exited with status 1."#]],
    );
    check(
        turn().edit("/app/a", "", "x").end(),
        turn().edit("/app/a", "", "y").end(),
        &[],
        expect![[r#"
            1 The runs part at turn 1, call 1, in the text that it wrote or was given:
              before  edit a: ok (#6)
              after   edit a: ok (#6)"#]],
    );
}

#[test]
fn replies_count_unless_they_are_to_be_ignored() {
    check(
        turn().say("Done.").end(),
        turn().say("Finished.").end(),
        &[],
        expect![[r#"
        1 The runs part at turn 1, the reply:
          before  Done. (#6)
          after   Finished. (#6)"#]],
    );
    check(
        turn().say("Done.").end(),
        turn().say("Finished.").end(),
        &["--ignore-replies"],
        expect!["0 The same behaviour in 1 turn."],
    );
}

#[test]
fn time_tokens_and_cost_are_set_side_by_side() {
    let done = call(&["diff", "fixtures/real/claude-tools.jsonl", "fixtures/real/gemini-tools.jsonl"]);
    expect![[r#"
        The runs part at turn 1, call 1:
          before  Read greet.py: ok (#13)
          after   read_file greet.py: ok (#10)

                          before         after  change
        calls                  3             3
        time              10.4 s         5.9 s    -43%
          agent            6.1 s         3.6 s    -40%
          tools            3.3 s         1.3 s    -62%
          you              1.0 s         1.0 s
        tokens in         15,000        10,000    -33%
        tokens out           265           210    -21%
        cost             $0.0596  not reported
    "#]]
    .assert_eq(done.text());
}

#[test]
fn trouble_is_2() {
    assert_eq!(call(&["diff", "fixtures/real/claude-tools.jsonl", "README.md"]).code, Some(2));
}

/// A tape for each number, with that many calls.
fn folder_of_runs(calls: &[usize]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (nth, &calls) in calls.iter().enumerate() {
        let tape = (0..calls).fold(turn(), |script, _| script.run("a", 0, "")).end().save();
        std::fs::copy(tape.path(), folder.path().join(format!("{nth}.jsonl"))).unwrap();
    }
    folder
}

#[test]
fn folders_give_medians_and_ranges_and_name_what_they_skip() {
    let folders = [folder_of_runs(&[1, 9, 2]), folder_of_runs(&[3, 4]), folder_of_runs(&[])];
    std::fs::write(folders[0].path().join("notes.jsonl"), "no tape\n").unwrap();
    let [before, after, empty] = folders.each_ref().map(|folder| folder.path().to_str().unwrap());
    let done = call(&["diff", before, after]);
    let words = done.text().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(words.starts_with("The median of 3 tapes before and 2 tapes after"), "{words}");
    assert!(words.contains("calls 2 3.5 +75% 1 to 9 3 to 4 time"), "{words}");
    assert!(words.contains("cost not reported not reported"), "{words}");
    assert!(done.stderr.contains("notes.jsonl"), "{}", done.stderr);
    assert_eq!(done.code, Some(0));
    assert_eq!(call(&["diff", before, empty]).code, Some(2));
    assert_eq!(call(&["diff", before, "fixtures/real/claude-tools.jsonl"]).code, Some(2));
}
