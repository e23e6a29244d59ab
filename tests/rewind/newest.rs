//! `rewind` and `bisect` with no tape named.

use crate::recording::{Recording, listing};
use crate::support::{Finished, acpscope, run};
use std::path::{Path, PathBuf};

/// A project whose one turn broke `a`, with its tape in the default folder.
fn recording() -> Recording {
    let mut recording = Recording::new("echo good >a; mkdir sub; touch sub/b");
    recording.turn(&["echo bad >a"]);
    std::fs::create_dir_all(state(&recording).join("acpscope")).unwrap();
    std::os::unix::fs::symlink(recording.tape.parent().unwrap(), state(&recording).join("acpscope/tapes")).unwrap();
    recording
}

fn state(recording: &Recording) -> PathBuf {
    recording.root.path().join("it's state")
}

fn run_in(recording: &Recording, folder: &Path, arguments: &[&str]) -> Finished {
    run(acpscope().args(arguments).current_dir(folder).env("XDG_STATE_HOME", state(recording)), b"")
}

#[test]
fn a_rewind_in_the_project_takes_the_newest_tape_and_prints_an_undo_that_runs() {
    let recording = recording();
    let done = run_in(&recording, &recording.project.join("sub"), &["rewind", "--turn", "1", "--in-place", "--yes"]);
    assert!(done.stderr.contains("using the newest tape") && done.stderr.contains("a.jsonl"), "{done:?}");
    assert_eq!(listing(&recording.project), "a=good sub/ sub/b=");
    let (_, undo) = done.text().split_once("To take that back: acpscope").unwrap();
    recording.sh(&format!("'{}'{undo}", env!("CARGO_BIN_EXE_acpscope")));
    assert_eq!(listing(&recording.project), "a=bad sub/ sub/b=");
}

#[test]
fn outside_the_project_nothing_is_touched() {
    let recording = recording();
    for arguments in [&["rewind", "--turn", "1", "--in-place", "--yes"][..], &["bisect", "--", "true"]] {
        let done = run_in(&recording, recording.root.path(), arguments);
        assert!(done.code == Some(2) && done.stderr.contains("run this there, or name a tape"), "{done:?}");
    }
    assert_eq!(listing(&recording.project), "a=bad sub/ sub/b=");
}

#[test]
fn a_newer_tape_with_no_snapshots_is_not_passed_over() {
    let recording = recording();
    let newer = recording.tape.with_file_name("b.jsonl");
    let tape = std::fs::read_to_string(&recording.tape).unwrap();
    let lines = tape.lines().filter(|line| !line.contains("\"snapshot\""));
    std::fs::write(newer, Vec::from_iter(lines).join("\n").replacen("\"started\":\"2", "\"started\":\"3", 1) + "\n")
        .unwrap();
    let done = run_in(&recording, &recording.project, &["rewind", "--turn", "1", "--in-place", "--yes"]);
    assert!(done.code == Some(2) && done.stderr.contains("b.jsonl: it has no snapshots"), "{done:?}");
}

#[test]
fn bisect_tells_a_command_from_a_tape() {
    let recording = recording();
    let tape = recording.tape.to_str().unwrap();
    for start in [&["bisect", "--"][..], &["bisect", "--linear", "--"], &["bisect", tape], &["bisect", "--", tape]] {
        let done = run_in(&recording, &recording.project, &[start, &["/bin/sh", "-c", "grep good a"]].concat());
        assert!(done.code == Some(0) && done.text().contains("-good\n+bad\n"), "{start:?}: {done:?}");
    }
}
