//! The ways in which other programs' checkpoints have lost people's work.

use crate::recording::By::{Agent, User};
use crate::recording::{Recording, check, listing};
use std::fs;

/// github/copilot-cli#1675: a restore cleaned away all untracked files, with a long job's output among them.
#[test]
fn untracked_and_large_output_stays() {
    check(
        "git init -q; echo 1 >a; mkdir out; echo old >out/old",
        &[Agent("echo 2 >a; truncate -s 11M out/large"), User("echo new >out/new")],
        ".git/ a=1 out/ out/large=11534336 bytes out/new=new out/old=old",
        &[],
    );
}

/// cline/cline#14367: a restore took back a rule in .gitignore, and then cleaned away what the rule had covered.
#[test]
fn files_stay_when_the_rule_that_ignored_them_goes() {
    check(
        "echo x >.gitignore",
        &[Agent("echo data >.gitignore"), User("mkdir data; echo mine >data/db")],
        ".gitignore=x data/ data/db=mine",
        &[],
    );
}

/// cline/cline#13550: a restore moved the branch, and later commits fell off it.
#[test]
fn commits_and_the_index_stay() {
    let commit = "git add -A; git -c user.name=n -c user.email=n@example.com commit -qm m";
    let mut recording = Recording::new(&format!("git init -q; echo 1 >a; {commit}"));
    recording.turn(&[&format!("echo 2 >a; {commit}")]);
    recording.sh(&format!("echo mine >b; {commit}; echo staged >c; git add c"));
    let git_before = crate::recording::state_of(&recording.project.join(".git"));
    recording.rewind_to_turn(1);
    assert_eq!(listing(&recording.project), ".git/ a=1 b=mine c=staged");
    assert_eq!(crate::recording::state_of(&recording.project.join(".git")), git_before);
}

/// zed-industries/zed#59099: a restore wrote every file again, and so lost their times.
#[test]
fn other_files_keep_their_times() {
    let mut recording = Recording::new("echo 1 >a; echo 1 >b; echo 1 >c; touch -t 200101010000 a b c");
    recording.turn(&["echo 2 >a; echo 2 >c", "echo 1 >c"]);
    let times = || ["b", "c"].map(|name| fs::metadata(recording.project.join(name)).unwrap().modified().unwrap());
    let before = times();
    recording.rewind_to_turn(1);
    assert_eq!((&*listing(&recording.project), times()), ("a=1 b=1 c=1", before));
    recording.rewind(&["--undo"]);
    assert_eq!(times(), before);
}

/// google-gemini/gemini-cli#13331: a restore in a very large project deleted nearly all of it. A snapshot that is
/// missing must never pass for an empty one.
#[test]
fn a_missing_snapshot_deletes_nothing() {
    for (tree, problem) in [(None, "no snapshot was taken"), (Some("1".repeat(40)), "git failed")] {
        let mut recording = Recording::new("echo 1 >a; mkdir d; echo 1 >d/b");
        let prompt = recording.prompt("go");
        tree.inspect(|tree| recording.note_snapshot(tree, "turn_start", prompt));
        recording.call("echo 1 >new");
        recording.end_turn("done");
        let finished = recording.run("rewind", &["--turn", "1", "--in-place", "--yes"]);
        assert!(finished.code == Some(2) && finished.stderr.contains(problem), "{finished:?}");
        assert_eq!(listing(&recording.project), "a=1 d/ d/b=1 new=1");
    }
}
