use crate::recording::{Recording, listing};
use crate::support::{acpscope, run};

/// Returns the new folder's files, and stderr.
#[track_caller]
fn rewind_into(recording: &Recording, flag: &str, number: u64) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let new = folder.path().join("new");
    let finished = recording.run("rewind", &[flag, &number.to_string(), "--into", new.to_str().unwrap()]);
    assert_eq!(finished.code, Some(0), "{finished:?}");
    (listing(&new), finished.stderr)
}

#[test]
fn it_writes_the_files_from_before_a_step_or_a_turn() {
    let mut recording = Recording::new("echo 1 >a; ln -s a link");
    let calls = recording.turn(&["echo 2 >a", "rm link"]);
    recording.sh("echo mine >b");
    recording.turn(&["rm a"]);
    for (flag, number, files) in [
        ("--turn", 1, "a=1 link->a"),
        ("--before", calls[0], "a=1 link->a"),
        ("--before", calls[1], "a=2 link->a"),
        ("--before", calls[1] + 2, "a=2"),
        ("--turn", 2, "a=2 b=mine"),
    ] {
        assert_eq!(rewind_into(&recording, flag, number), (files.into(), String::new()), "{flag} {number}");
    }
    assert_eq!(listing(&recording.project), "b=mine");
}

#[test]
fn it_says_when_no_snapshot_is_of_just_that_moment() {
    let mut recording = Recording::new("echo 1 >a");
    recording.begin_turn("go");
    let first = recording.call_with_no_snapshot("echo 2 >a");
    let second = recording.call_with_no_snapshot("echo 3 >a");
    recording.snapshot("tool_call", first + 1);
    recording.end_turn("done");
    let (files, said) = rewind_into(&recording, "--before", second);
    assert!(files == "a=1" && said.contains(&format!("may lack the work of #{first} ")), "{files} {said}");

    let prompt = recording.prompt("go");
    let early = recording.call_with_no_snapshot("echo 4 >a");
    recording.snapshot("turn_start", prompt);
    let (_, said) = rewind_into(&recording, "--turn", 2);
    assert!(said.contains(&format!("may hold some work of #{early} ")), "{said}");
}

#[test]
fn mistakes_are_named_and_change_nothing() {
    let mut recording = Recording::new("echo 1 >a");
    assert!(recording.run("rewind", &["--turn", "1", "--into", "new"]).stderr.contains("it has no snapshots"));
    recording.turn(&["echo 2 >a"]);
    for (options, problem) in [
        ("--turn 1 --into project", "it is not empty"),
        ("--turn 2 --into new", "there is no turn 2; on this tape the session has 1"),
        ("--turn 0 --into new", "not a number from 1 up"),
        ("--before 99 --into new", "#99 is in no turn"),
        ("--turn 1", "either --into DIR or --in-place"),
        ("--turn 1 --into new --in-place", "either --into DIR or --in-place"),
        ("--turn 1 --before 6 --in-place", "either --before RECORD or --turn N"),
        ("--turn 1 --undo", "--undo takes no"),
        ("--turn 1 --into new --session other", "session other has no snapshots"),
    ] {
        let finished = recording.run("rewind", &Vec::from_iter(options.split(' ')));
        assert!(finished.code == Some(2) && finished.stderr.contains(problem), "{options}: {finished:?}");
    }
    assert_eq!(listing(&recording.project), "a=2");
    assert!(!recording.root.path().join("new").exists());
}

#[test]
fn no_path_in_a_damaged_snapshot_leads_outside() {
    for entries in [r"040000 tree $t\t..", r"040000 tree $t\t.Git", r"120000 blob $up\td\n040000 tree $t\td"] {
        let mut recording = Recording::new("echo 1 >a");
        recording.turn(&[]);
        let tree = recording.sh(&format!(
            r#"export GIT_DIR='{}'; up=$(printf .. | git hash-object -w --stdin)
            t=$(printf "100644 blob $up\tstray\n" | git mktree); printf "{entries}\n" | git mktree"#,
            recording.repository.git_dir().display()
        ));
        let prompt = recording.prompt("go");
        recording.note_snapshot(tree.trim(), "turn_start", prompt);
        recording.end_turn("done");
        assert_eq!(recording.run("rewind", &["--turn", "2", "--into", "new"]).code, Some(2), "{entries}");
        recording.run("rewind", &["--turn", "2", "--in-place", "--yes"]);
        assert_eq!(recording.sh("find .. -name stray ! -path ../project/d/stray"), "", "{entries}");
    }
}

#[test]
fn a_program_with_the_same_name_is_still_wrapped() {
    let recording =
        Recording::new(r"for n in rewind bisect; do printf '#!/bin/sh\necho mine\n' >$n; chmod +x $n; done");
    for name in ["rewind", "bisect"] {
        let mut command = acpscope();
        command.arg(name).env("PATH", &recording.project).env("OTEL_SDK_DISABLED", "true");
        assert_eq!(run(&mut command, b"").text(), "mine\n");
    }
}
