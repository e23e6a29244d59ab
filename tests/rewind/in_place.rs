use crate::recording::By::{Agent, User};
use crate::recording::{Recording, check, listing};
use crate::support::run;
use std::fs;

const BOTH: &str = "a: changed both during a turn and by you";

#[test]
fn the_turns_changes_go_and_the_users_stay() {
    check(
        "echo 1 >a; echo 1 >b; echo 1 >c; mkdir empty",
        &[
            Agent("echo 2 >a; mkdir -p x/y; echo 1 >x/y/z; echo 1 >empty/log"),
            User("echo mine >c"),
            Agent("rm b"),
            User("echo mine >d"),
        ],
        "a=1 b=1 c=mine d=mine empty/",
        &[],
    );
}

#[test]
fn a_file_that_both_changed_is_left() {
    check("echo 1 >a", &[Agent("echo 2 >a"), User("echo mine >>a")], "a=2\\nmine", &[BOTH]);
    check("echo 1 >a", &[Agent("true"), User("echo mine >a"), Agent("echo 2 >>a")], "a=mine\\n2", &[BOTH]);
    check("echo 1 >a", &[Agent("echo 2 >a"), User("rm a")], "", &[BOTH]);
    check("echo 1 >a", &[Agent("rm a"), User("echo mine >a")], "a=mine", &[BOTH]);
}

#[test]
fn a_change_in_a_late_snapshot_may_be_the_users() {
    let mut recording = Recording::new("echo 1 >a");
    recording.turn(&["true"]);
    recording.sh("echo mine >a");
    let prompt = recording.prompt("go");
    recording.call_with_no_snapshot("true");
    recording.snapshot("turn_start", prompt);
    recording.end_turn("done");
    assert!(recording.rewind_to_turn(1).contains("a: a snapshot was late"));
    assert_eq!(listing(&recording.project), "a=mine");
}

#[test]
fn files_that_a_snapshot_left_out_stay() {
    let then = "a: the snapshot left it out, so its earlier state is not known";
    let now = "a: it is ignored, too large or unreadable now";
    check("echo a >.gitignore; echo key >a", &[Agent("rm .gitignore")], ".gitignore=a a=key", &[then]);
    check("truncate -s 11M a", &[Agent("echo short >a")], "a=short", &[then]);
    check("echo 1 >a", &[Agent("truncate -s 11M a")], "a=11534336 bytes", &[now]);
    check("true", &[Agent("echo 1 >a"), User("echo a >.gitignore")], ".gitignore=a a=1", &[now]);
    let hidden_for_a_while = [Agent("echo a >.gitignore"), User("echo mine >a"), Agent("rm .gitignore")];
    check("true", &hidden_for_a_while, "a=mine", &[then]);
}

#[test]
fn nested_repositories_are_untouched() {
    check("git init -q sub; echo 1 >sub/a", &[Agent("echo 2 >sub/a; echo 1 >b")], "sub/ sub/.git/ sub/a=2", &[]);
    let kept = ["sub/a: it is in a nested repository"];
    check("true", &[Agent("mkdir sub; echo 1 >sub/a"), User("git init -q sub")], "sub/ sub/.git/ sub/a=1", &kept);
}

#[test]
fn modes_links_and_odd_names_survive() {
    let mut recording = Recording::new(
        r#"echo 1 >run; chmod 750 run; echo 1 >key; chmod 600 key; echo 1 >tool; chmod +x tool; ln -s key link
        ln -s nowhere dangling; echo 1 >file; mkdir folder; echo 1 >folder/a; printf 'a\r\n\0' >'*'
        echo '* text eol=lf' >.gitattributes; echo 1 >./-rf; echo 1 >':(top)é "x'; echo 1 >"$(printf 'a\nb\033')""#,
    );
    if cfg!(target_os = "linux") {
        recording.sh(r#"echo 1 >"$(printf 'a\377')""#);
    }
    let start = recording.state();
    recording.turn(&[
        "chmod -x run; echo 2 >key; rm tool link dangling; echo 1 >link; ln -s key tool",
        "rm -r file folder ./-rf :* a* '*'; mkdir -p file/deep; echo 1 >file/deep/a; chmod 700 file; echo 1 >folder",
    ]);
    let end = recording.state();
    assert!(!recording.rewind_to_turn(1).contains('\x1b'));
    assert_eq!(recording.state(), start);
    recording.rewind(&["--undo"]);
    assert_eq!(recording.state(), end);
}

#[test]
fn no_link_leads_outside_the_project() {
    let setup = "mkdir ../outside d; echo 2 >../outside/a; echo 1 >d/a";
    let kept = ["d/a: a file or a link has taken the place of its folder"];
    for recording in [
        check(setup, &[Agent("rm -r d; ln -s ../outside d")], "d/ d/a=1", &[]),
        check(setup, &[Agent("ln -sf ../../outside/a d/a")], "d/ d/a=1", &[]),
        check(setup, &[Agent("rm -r d"), User("ln -s ../outside d")], "d->../outside", &kept),
        check(
            setup,
            &[Agent("echo 2 >d/a"), User("rm -r d; ln -s ../outside d")],
            "d->../outside",
            &["d/a: changed both during a turn and by you"],
        ),
    ] {
        assert_eq!(listing(&recording.root.path().join("outside")), "a=2");
    }
}

#[test]
fn it_lists_and_asks() {
    let mut recording = Recording::new("echo 1 >a");
    recording.turn(&["echo 2 >a; echo 1 >b"]);
    for (answer, code, files) in [("", 1, "a=2 b=1"), ("n\n", 1, "a=2 b=1"), ("y\n", 0, "a=1")] {
        let finished = run(&mut recording.command("rewind", &["--turn", "1", "--in-place"]), answer.as_bytes());
        assert!(finished.text().contains("  restore  a\n  delete   b\nGo on?"), "{finished:?}");
        assert_eq!((finished.code, &*listing(&recording.project)), (Some(code), files));
    }
}

#[test]
fn an_edit_while_it_asks_or_before_the_undo_stays() {
    let mut recording = Recording::new("echo 1 >a; echo 1 >b; echo 1 >c");
    recording.turn(&["echo 2 >a; echo 2 >b; echo 2 >c"]);
    let mut running = crate::support::Running::start(&mut recording.command("rewind", &["--turn", "1", "--in-place"]));
    while !running.line().contains("restore  c") {}
    recording.sh("echo mine >a");
    running.send("y\n");
    assert!(running.finish().text().contains("kept     a"));
    recording.sh("echo mine >b");
    assert!(recording.rewind(&["--undo"]).contains("kept     b"));
    assert_eq!(listing(&recording.project), "a=mine b=mine c=2");
}

#[test]
fn rewinds_follow_one_another_and_are_undone_in_turn() {
    let mut recording = Recording::new("echo 1 >a");
    recording.turn(&["echo 2 >a; echo 1 >b"]);
    recording.turn(&["echo 3 >a"]);
    for (turn, files) in [(2, "a=2 b=1"), (1, "a=1"), (2, "a=2 b=1")] {
        recording.rewind_to_turn(turn);
        assert_eq!(listing(&recording.project), files);
    }
    for files in ["a=1", "a=2 b=1", "a=3 b=1"] {
        recording.rewind(&["--undo"]);
        assert_eq!(listing(&recording.project), files);
    }
    assert!(recording.run("rewind", &["--undo"]).stderr.contains("no rewind to undo"));
}

#[test]
fn undo_puts_all_back_after_a_kill_halfway() {
    let mut recording = Recording::new("for n in 1 2 3 4 5 6; do echo old >$n; done");
    recording.turn(&["for n in 1 2 3 4 5 6; do echo new >$n; done; mkdir d; echo new >d/a"]);
    let end = recording.state();
    // This git kills the rewind that started it, at the tenth file that it is asked for once the rewind is under way.
    let git = recording.sh("command -v git");
    let dying_git = format!(
        "#!/bin/sh\n[ \"$1\" = cat-file ] || exec {git} \"$@\"\nwhile read id; do\n\
         [ -f rewinds/* ] && n=$((n + 1)) && [ $n = 10 ] && kill -9 $PPID && exit\necho $id; done | {git} \"$@\"\n",
        git = git.trim()
    );
    fs::write(recording.root.path().join("script"), dying_git).unwrap();
    recording.sh("mkdir ../bin; cp ../script ../bin/git; chmod +x ../bin/git");
    for finishes_first in [false, true] {
        let mut command = recording.command("rewind", &["--turn", "1", "--in-place", "--yes"]);
        assert_eq!(run(command.env("PATH", recording.root.path().join("bin")), b"").code, None);
        assert_eq!(listing(&recording.project), "1=old 2=old 3=new 4=new 5=new 6=new");
        recording.sh("echo ha >.acpscope-partial");
        if finishes_first {
            recording.rewind_to_turn(1);
            assert_eq!(listing(&recording.project), "1=old 2=old 3=old 4=old 5=old 6=old");
        }
        recording.rewind(&["--undo"]);
        assert_eq!(recording.state(), end);
    }
}

#[test]
fn it_waits_for_an_agent_in_mid_turn() {
    let mut recording = Recording::new("echo 1 >a");
    recording.begin_turn("go");
    recording.call("echo 2 >a");
    let recorder = fs::File::open(&recording.tape).unwrap();
    recorder.lock().unwrap();
    assert!(recording.run("rewind", &["--turn", "1", "--in-place", "-y"]).stderr.contains("middle of a turn"));
    recorder.unlock().unwrap();
    assert!(recording.run("rewind", &["--turn", "1", "--in-place", "-y"]).stderr.contains("stop in mid-turn"));
    assert_eq!(listing(&recording.project), "a=1");
}

#[test]
fn the_plan_says_that_later_turns_are_undone_too() {
    let mut recording = Recording::new("touch a");
    for command in ["touch b", "touch c", "touch d"] {
        recording.turn(&[command]);
    }
    assert!(!recording.rewind_to_turn(3).contains("later turn"));
    assert!(recording.rewind_to_turn(1).contains(", which also undoes 2 later turns:\n"));
}
