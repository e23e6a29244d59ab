//! `show --fail-on`

use crate::call;
use crate::script::{Script, save};
use crate::support::{Running, acpscope, other_logs, run, wait_for, wrap};
use acpscope::session::findings::KINDS;
use std::fs;

const HEALTHY: &str = "fixtures/cases/string-ids.jsonl";
const WARNING: &str = "fixtures/cases/stdout-noise.jsonl";
const ERROR: &str = "fixtures/cases/agent-dies.jsonl";

#[track_caller]
fn check(arguments: &[&str], status: i32, said: &str) {
    let done = call(&[&["show"], arguments].concat());
    assert!(done.code == Some(status) && done.stderr.contains(said), "{arguments:?}: {:?} {}", done.code, done.stderr);
}

#[test]
fn the_status_follows_the_findings_in_every_form() {
    for form in [&[][..], &["--json"], &["--markdown"], &["--wire"], &["--follow"]] {
        check(&[form, &[HEALTHY, "--fail-on", "warning"]].concat(), 0, "passed, with 1 turn in 1 tape");
        check(&[form, &[ERROR, "--fail-on", "error"]].concat(), 1, "1 agent_crashed error");
        let gated = call(&[&["show", WARNING, "--fail-on", "warning"], form].concat());
        assert_eq!((gated.code, gated.stdout), (Some(1), call(&[&["show", WARNING], form].concat()).stdout));
    }
    check(&[WARNING, "--fail-on", "error"], 0, "passed");
    check(&[ERROR, "--fail-on", "warning"], 1, "agent_crashed");
    check(&[WARNING, "--fail-on", "error,protocol_noise"], 1, "protocol_noise warning");
    check(&[WARNING, "--fail-on", "warning", "--fail-on", "error"], 1, "protocol_noise warning");
    check(&[ERROR, "--fail-on", "protocol_noise,tool_failed", "--fail-on", "slow_tool"], 1, "protocol_noise");
    check(&[ERROR, "--fail-on", "tool_failed"], 0, "passed");
}

#[test]
fn trouble_is_status_2() {
    check(
        &[HEALTHY, "--fail-on", "error,tool_fialed"],
        2,
        "'tool_fialed' is not error, warning or one of agent_crashed, ",
    );
    check(&[HEALTHY, "--fail-on", "error,"], 2, "'' is not error");
    check(&["--list", "--fail-on", "error"], 2, "do not go together");
    for two in [["fixtures/cases", "fixtures/planted"], [HEALTHY, "fixtures/cases"]] {
        check(&[&two[..], &["--fail-on", "error"]].concat(), 2, two[1]);
    }
    check(&["README.md", "--fail-on", "error"], 2, "not a tape");
    check(&[tempfile::tempdir().unwrap().path().to_str().unwrap(), "--fail-on", "error"], 2, "no tapes here");
}

#[test]
fn the_kinds_are_those_of_the_manual() {
    let (_, findings) = include_str!("../../docs/findings.md").split_once("\n## Findings").unwrap();
    let rows = findings.lines().skip_while(|line| !line.starts_with("| `")).take_while(|line| line.starts_with('|'));
    let cells = rows.map(|row| row.split('|').nth(1).unwrap());
    let mut documented = Vec::from_iter(cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)));
    let mut kinds = KINDS;
    documented.sort();
    kinds.sort();
    assert_eq!(documented, kinds);
}

#[test]
fn a_finding_past_those_that_are_listed_still_fails() {
    let mut script = Script::new();
    for _ in 0..1001 {
        script = script.prompt("Go").end();
    }
    let tape = script.prompt("Go").say("Well").answer(serde_json::json!({"stopReason": "max_tokens"})).save();
    assert!(!call(&["show", "--json", tape.path()]).text().contains("turn_cut_short"));
    check(&[tape.path(), "--fail-on", "turn_cut_short"], 1, "1 turn_cut_short");
}

#[test]
fn a_closed_stdout_does_not_make_a_pass() {
    for form in ["--json", "--wire"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut show = acpscope();
        show.args(["show", ERROR, "--fail-on", "error", form]).stdout(writer);
        assert_eq!(show.output().unwrap().status.code(), Some(1));
    }
}

#[test]
fn a_run_with_no_ended_turn_fails() {
    check(&[Script::new().save().path(), "--fail-on", "error"], 1, "has no turn that ended");
    let cut = other_logs::tee(&other_logs::traffic("real/claude-tools")[..12]);
    check(&[save(cut.as_bytes()).path(), "--fail-on", "error"], 1, "has no turn that ended");
}

#[test]
fn a_run_that_was_only_cancelled_fails() {
    let cancelled = || Script::new().prompt("Go").say("Well").answer(serde_json::json!({"stopReason": "cancelled"}));
    let (only, folder) = (cancelled().save(), tempfile::tempdir().unwrap());
    for form in ["--json", "--wire"] {
        check(&[only.path(), form, "--fail-on", "error"], 1, "has only cancelled turns");
    }
    for name in ["1.jsonl", "2.jsonl"] {
        fs::copy(only.path(), folder.path().join(name)).unwrap();
    }
    check(&[folder.path().to_str().unwrap(), "--fail-on", "error"], 1, "has only cancelled turns");
    check(&[cancelled().prompt("Go on").say("Done").end().save().path(), "--fail-on", "error"], 0, "passed");
}

#[test]
fn every_tape_of_a_named_folder_is_judged_and_else_only_the_very_newest() {
    let state = tempfile::tempdir().unwrap();
    let folder = state.path().join("acpscope/tapes");
    fs::create_dir_all(&folder).unwrap();
    let add = |name: &str, tape: &str| fs::write(folder.join(name), fs::read(tape).unwrap()).unwrap();
    let newest = || run(acpscope().args(["show", "--fail-on", "error"]).env("XDG_STATE_HOME", state.path()), b"").code;
    let named = [folder.to_str().unwrap(), "--fail-on", "error"];
    add("1.jsonl", ERROR);
    add("2.jsonl", HEALTHY);
    check(&named, 1, "1.jsonl has");
    assert_eq!(newest(), Some(0));
    add("1.jsonl", HEALTHY);
    add("3.jsonl", Script::new().save().path());
    check(&named, 0, "passed, with 2 turns in 3 tapes");
    assert_eq!(newest(), Some(1));
}

#[test]
fn a_tape_that_is_being_recorded_is_not_judged_yet() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let _proxy = Running::start(&mut wrap(&["--no-export", "--tape-dir", path], "cat"));
    wait_for("the tape", || {
        folder.path().read_dir().unwrap().flatten().find(|tape| tape.metadata().unwrap().len() > 0)
    });
    check(&[path, "--fail-on", "error"], 2, "still being recorded");
}
