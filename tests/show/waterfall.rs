//! The terminal view.

use crate::call;
use crate::script::Script;
use crate::support::{acpscope, run};
use expect_test::{Expect, expect};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

/// Compares what is shown from the first turn on.
#[track_caller]
fn check(tape: &str, expected: Expect) {
    let done = call(&["show", tape]);
    assert_eq!((done.code, &*done.stderr), (Some(0), ""));
    expected.assert_eq(
        done.text()[done.text().find("Turn 1").unwrap()..]
            .trim_end_matches("\nNo findings\n")
            .split("\nFindings")
            .next()
            .unwrap(),
    );
}

#[test]
fn a_real_turn() {
    check(
        "fixtures/real/claude-tools.jsonl",
        expect![[r#"
            Turn 1 · ok · 10.4 s
              > Fix the typo in greet.py and run it.
              verdict Most time (6.0 s, 58%) went to 4 model calls, of which the one at #7
                      took 4.0 s. Most cost (an estimated 91%) went to input that was not
                      cached.
                #7 model call context 2,052         ▓▓▓▓▓▓▓▓············    4.0 s
               #11 reply Let me look at the file.   ·······▒············    37 ms
               #13 Read greet.py                    ········███·········    1.9 s
               #17 model call context 3,053         ···········▓▓·······   671 ms
               #19 Edit greet.py                    ·············██·····    1.1 s
               #23   permission                     ·············░······   501 ms allowed
               #26 model call context 4,054         ···············▓····   711 ms
               #28 Bash python3 greet.py && touch … ················███·    1.4 s
               #31   permission                     ·················░··   502 ms allowed
               #34 model call context 5,055         ···················▓   624 ms
               #36 reply Fixed the typo and ran it. ···················▒    11 ms
              time    agent 6.1 s (58%) · tools 3.3 s (32%) · you 1.0 s (10%) · first words
                      after 3.9 s
              calls   4 model calls in 6.0 s · inferred from the wire
              tokens  15,000 in (1,500 cached) · 265 out · input is 3.0× the context
              cost    $0.0596
              model   claude-opus-5-5 · context 1% full (5,055 of 1,000,000)
              files   greet.py +1 -1
        "#]],
    );
}

#[test]
fn the_totals_name_the_turn_that_took_most_and_own_up_to_gaps() {
    let done = call(&["show", "fixtures/real/claude-v2-tools.jsonl"]);
    expect![[r#"
        Turn 3 · error · 1.6 s
          > Trigger a model error.
          verdict The turn failed with error -32603, saying “Internal error: API Error:
                  400 mock failure 400”. Most time (1.6 s, 97%) went to the model call.
          advice  Fix what the error names, and send the prompt again.
           #76 model call                       ▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓·    1.6 s
           #80 reply API Error: 400 mock failu… ···················▒
          error   Internal error: API Error: 400 mock failure 400
          time    agent 1.6 s (100%) · first words after 1.6 s
          calls   1 model call in 1.6 s · inferred from the wire
          tokens  not reported
          context 1% full (9,059 of 1,000,000)

        All 3 turns · 15.5 s
          time    agent 11.4 s (74%) · tools 3.0 s (19%) · you 1.1 s (7%) · most in turn
                  1: 9.2 s
          tokens  45,000 in (4,500 cached) · 495 out · reported for 2 turns · most in
                  turn 2: 30,230
          cost    $0.1728 · reported for 2 turns · most in turn 2: $0.1132
    "#]]
    .assert_eq(&done.text()[done.text().find("Turn 3").unwrap()..done.text().find("\nFindings").unwrap()]);
    let markdown = call(&["show", "--markdown", "fixtures/real/claude-v2-tools.jsonl"]);
    assert!(markdown.text().contains("## All 3 turns · 15.5 s\n\n- **time:** agent 11.4 s"), "{}", markdown.text());
}

#[test]
fn steps_of_a_subagent_are_nested() {
    check(
        "fixtures/cases/spec-subagent-session.jsonl",
        expect![[r#"
            Turn 1 · ok · 2.0 s
              > Check the build
              verdict Most time (1.4 s, 70%) went to 2 tool calls, of which “other Delegate
                      survey” took 1.4 s.
                #5 model call                       ▓···················   100 ms
                #6 other Delegate survey            ·██████████████·····    1.4 s
                #7 subagent Surveyor                ··██████████········    1.0 s
                #9   search Find test files         ···███··············   300 ms
               #12 model call                       ···············▓▓▓▓▓   500 ms
              time    agent 600 ms (30%) · tools 1.4 s (70%)
              calls   2 model calls in 600 ms · inferred from the wire
              tokens  not reported
        "#]],
    );
}

#[test]
fn overlapping_turns_are_shown_in_the_order_they_began() {
    check(
        "fixtures/cases/overlapping-prompts.jsonl",
        expect![[r#"
            Turn 1 · ok · 2.0 s
              > Check the build
              verdict Most time (1.3 s, 65%) went to “execute Run checks”.
                #5 model call                       ▓▓··················   200 ms
                #6 execute Run checks               ··█████████████·····    1.3 s
                #9 model call                       ···············▓▓▓··   300 ms
               #10 reply Done.                      ··················▒·
              time    agent 700 ms (35%) · tools 1.3 s (65%) · first words after 1.8 s
              calls   2 model calls in 500 ms · inferred from the wire
              tokens  not reported

            Turn 2 · ok (refusal) · 100 ms
              > Also the docs
              verdict The agent refused the prompt. Most time (100 ms, 100%) went to the
                      model call.
              advice  Ask the agent to go on, or split the task.
                #7 model call                       ▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓   100 ms
              time    agent 100 ms (100%)
              calls   1 model call in 100 ms · inferred from the wire
              tokens  not reported

            All 2 turns · 2.1 s
              time    agent 800 ms (38%) · tools 1.3 s (62%) · most in turn 1: 2.0 s
        "#]],
    );
}

#[test]
fn a_call_that_outlives_its_turn_stays_in_it() {
    let script = Script::new().prompt("serve").begin(json!({"title": "server"})).end();
    check(
        script.prompt("stop").patch(json!({"status": "completed"})).end().save().path(),
        expect![[r#"
            Turn 1 · ok · 200 ms
              > serve
              verdict Most time (100 ms, 50%) went to the model call.
                #5 model call                       ▓▓▓▓▓▓▓▓▓▓··········   100 ms
                #6 other server                     ··········██████████   300 ms
              time    agent 100 ms (50%) · tools 100 ms (50%)
              calls   1 model call in 100 ms · inferred from the wire
              tokens  not reported

            Turn 2 · ok · 200 ms
              > stop
              verdict The turn ended as a success with no reply and no call, which often
                      hides a failure. Most time (200 ms, 100%) went to the model call.
              advice  Check the agent's login and its stderr, and send the prompt again.
                #8 model call                       ▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓▓   200 ms
              time    agent 200 ms (100%)
              calls   1 model call in 200 ms · inferred from the wire
              tokens  not reported

            All 2 turns · 400 ms
              time    agent 300 ms (75%) · tools 100 ms (25%) · most in turn 1: 200 ms
        "#]],
    );
}

#[test]
fn files_add_up_over_the_edits_that_worked() {
    let refused = json!([{"type": "diff", "path": "/app/locked", "newText": "x"}]);
    let script = Script::new()
        .prompt("edit")
        .edit("/app/a.rs", "one\ntwo\nthree\n", "one\n2\nthree\nfour\n")
        .edit("/application/b.rs", "", "new\n")
        .edit("/app/a.rs", "one\n", "")
        .begin(json!({"kind": "edit", "status": "cancelled", "content": refused}))
        .run("make", 0, "")
        .end();
    check(
        script.save().path(),
        expect![[r#"
            Turn 1 · ok · 1.0 s
              > edit
              verdict Most time (600 ms, 60%) went to 6 model calls.
                #5 model call                       ▓▓··················   100 ms
                #6 edit a.rs                        ··██················   100 ms
                #7 model call                       ····▓▓··············   100 ms
                #8 edit /application/b.rs           ······██············   100 ms
                #9 model call                       ········▓▓··········   100 ms
               #10 edit a.rs                        ··········██········   100 ms
               #11 model call                       ············▓▓······   100 ms
               #12 model call                       ··············▓▓····   100 ms
               #12 edit locked                      ··············█·····     0 ms cancelled
               #13 execute make                     ················██··   100 ms
               #14 model call                       ··················▓▓   100 ms
              time    agent 600 ms (60%) · tools 400 ms (40%)
              calls   6 model calls in 600 ms · inferred from the wire
              tokens  not reported
              files   a.rs +2 -2, /application/b.rs +1 -0
        "#]],
    );
}

#[test]
fn recorded_text_fits_the_width_and_cannot_drive_the_terminal() {
    let hostile = "\x1b]0;title\x07\x1b[2J\u{9b}31m\r\u{202e}日本語のとても長い文字列❤️👩‍👩‍👧".repeat(9);
    let script = Script::new().prompt(&hostile).say(&hostile).run(&hostile, 1, &hostile).edit(&hostile, "", "a").end();
    let tape = script.record(json!({"from": "agent", "line": hostile})).save();
    for width in [32, 47, 60, 80, 131] {
        let done = run(acpscope().args(["show", tape.path()]).env("COLUMNS", width.to_string()), b"");
        assert!(done.text().contains("␛]0;title"), "{}", done.text());
        for line in done.text().lines() {
            assert!(line.width() <= width, "{width}: {line}");
            assert!(!line.contains(|c: char| c.is_control() || c == '\u{202e}'), "{line:?}");
        }
    }
}
