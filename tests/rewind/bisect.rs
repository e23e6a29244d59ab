use crate::recording::{Recording, listing};
use serde_json::{Value, json};

#[track_caller]
fn bisect(recording: &Recording, options: &[&str], script: &str) -> Value {
    let finished = recording.run("bisect", &[options, &["--json", "--", "sh", "-c", script]].concat());
    let answer: Value = serde_json::from_slice(&finished.stdout).expect(&finished.stderr);
    assert_eq!(finished.code, Some(i32::from(answer["result"] != "found")));
    answer
}

#[test]
fn it_names_the_step_with_its_diff() {
    let mut recording = Recording::new("echo good >a");
    recording.turn(&["echo 1 >b", "true", "echo 1 >c"]);
    let calls = recording.turn(&["echo 2 >b", "echo bad >a", "echo 3 >b"]);
    let answer = bisect(&recording, &[], "test ! -e litter || exit 9; touch litter; cat a; grep -q good a");
    assert_eq!([&answer["record"], &answer["turn"], &answer["exit_code"]], [calls[1], 2, 1]);
    assert_eq!([&answer["files"], &answer["output"]], [&json!(["a"]), &json!("bad\n")]);
    let shown = recording.run("show", &["--json"]);
    assert!(shown.text().replace(' ', "").contains(&format!("\"record\":{}", calls[1])));
    let text = recording.run("bisect", &["--", "grep", "good", "a"]).text().to_owned();
    assert!(text.contains(&format!("step of turn 2:\n  #{} ", calls[1])) && text.contains("-good\n+bad\n"), "{text}");
    assert_eq!(listing(&recording.project), "a=bad b=3 c=1");
    assert_eq!(recording.sh("ls .."), "project\ntapes\n");

    assert_eq!(bisect(&recording, &[], "false")["result"], "fails_at_start");
    assert_eq!(bisect(&recording, &[], "true"), json!({"result": "passes_at_end", "runs": 2}));
    assert_eq!(recording.run("bisect", &["--", "./no-such-program"]).code, Some(2));
}

#[test]
fn it_blames_no_step_when_another_or_the_user_could_have_done_it() {
    let mut recording = Recording::new("touch a b");
    recording.begin_turn("go");
    let calls = [recording.call_with_no_snapshot("true"), recording.call_with_no_snapshot("rm a")];
    recording.snapshot("tool_call", calls[0] + 1);
    recording.end_turn("done");
    recording.sh("rm b");
    recording.turn(&["touch c"]);
    let late = bisect(&recording, &[], "test -e a");
    assert!(late.get("record").is_none());
    assert_eq!([&late["steps"][0]["record"], &late["steps"][1]["record"]], calls);
    let users = bisect(&recording, &[], "test -e b");
    assert!(users.get("record").is_none() && users["between_turns"] == true && users["steps"] == json!([]), "{users}");
}

#[test]
fn linear_finds_the_first_of_two_breaks() {
    let mut recording = Recording::new("touch a");
    let calls = recording.turn(&["rm a", "touch a", "touch b", "rm a"]);
    assert_eq!(bisect(&recording, &[], "test -e a")["record"], calls[3]);
    assert_eq!(bisect(&recording, &["--linear"], "test -e a")["record"], calls[0]);
}

#[test]
fn ignored_dependencies_come_along() {
    let mut recording = Recording::new("echo deps >.gitignore; mkdir deps; echo 1 >deps/lib; touch a");
    let calls = recording.turn(&["rm a"]);
    assert_eq!(bisect(&recording, &[], "cat deps/lib a")["result"], "fails_at_start");
    assert_eq!(bisect(&recording, &["--link", "deps/"], "cat deps/lib a")["record"], calls[0]);
    assert_eq!(bisect(&recording, &["--copy", "deps"], "rm deps/lib && cat a")["record"], calls[0]);
    assert_eq!(listing(&recording.project), ".gitignore=deps deps/ deps/lib=1");
    assert_eq!(recording.run("bisect", &["--copy", "../tapes", "--", "true"]).code, Some(2));
}
