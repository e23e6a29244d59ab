//! What snapshots add to a turn's files and to a failure's causes, and whom they blame.

use crate::script::Script;
use expect_test::{Expect, expect};
use serde_json::{Value, json};

/// Has each turn's files, each change with who may have made it, and each finding's causes.
#[track_caller]
fn check(script: Script, expected: Expect) {
    let shown = script.shown(&[]);
    let all = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let name = |file: &Value| format!("{} +{} -{}", file["path"].as_str().unwrap(), file["added"], file["removed"]);
    let mut text = String::new();
    for turn in all(&shown["turns"]) {
        text +=
            &format!("turn {}: [{}]\n", turn["turn"], Vec::from_iter(all(&turn["files"]).iter().map(name)).join(", "));
        for change in all(&turn["snapshots"]).iter().flat_map(|snapshot| all(&snapshot["changes"])) {
            text += &format!("  {} by {} {}\n", name(&change), change["by"].as_str().unwrap(), change["records"]);
        }
    }
    for cause in all(&shown["findings"]).iter().flat_map(|finding| all(&finding["causes"])) {
        text += &format!("#{}: {}\n", cause["record"], cause["message"].as_str().unwrap());
    }
    expected.assert_eq(&text);
}

impl Script {
    /// A snapshot that was called for by `record`, and read now. Each path gained 3 lines and lost 2.
    fn late(self, reason: &str, record: u64, paths: &[&str]) -> Script {
        let change = |path| json!({"path": path, "status": "modified", "added": 3, "removed": 2});
        let snapshot = json!({
            "session": "s", "folder": "/app", "tree": "0".repeat(40), "reason": reason, "record": record,
            "until": self.last_record(), "changes": Vec::from_iter(paths.iter().map(change)),
        });
        self.record(json!({"snapshot": snapshot}))
    }

    fn at_once(self, reason: &str, paths: &[&str]) -> Script {
        let record = self.last_record();
        self.late(reason, record, paths)
    }

    fn start(self, users_changes: &[&str]) -> Script {
        self.prompt("Go").at_once("turn_start", users_changes)
    }

    fn saw(self, paths: &[&str]) -> Script {
        self.at_once("tool_call", paths)
    }

    fn finish(self) -> Script {
        self.end().at_once("turn_end", &[])
    }

    fn fail(self) -> Script {
        self.run("pytest test_calc.py", 1, "1 failed").saw(&[])
    }
}

fn started() -> Script {
    Script::new().start(&[])
}

#[test]
fn a_commands_change_counts_and_is_a_cause() {
    check(
        started().run("python gen.py", 0, "").saw(&["calc.py"]).fail().finish(),
        expect![[r#"
        turn 1: [calc.py +3 -2]
          calc.py +3 -2 by call [6]
        #6: “python gen.py” changed calc.py, which it tests.
    "#]],
    );
}

#[test]
fn a_command_that_changed_nothing_is_no_cause_whatever_its_words() {
    check(
        started().run("sed -i s/a/b/ calc.py", 0, "").saw(&[]).fail().finish(),
        expect![[r#"
        turn 1: []
    "#]],
    );
}

#[test]
fn the_words_stand_where_the_first_snapshot_came_too_late() {
    let script = Script::new().prompt("Go").run("sed -i s/a/b/ calc.py", 0, "").late("turn_start", 5, &[]).saw(&[]);
    check(
        script.fail().finish(),
        expect![[r#"
        turn 1: []
        #6: “sed -i s/a/b/ calc.py” changed calc.py, which it tests.
    "#]],
    );
}

#[test]
fn an_edit_counts_once_and_one_that_snapshots_leave_out_still_counts() {
    let script =
        started().edit("/app/calc.py", "a\n", "b\n").saw(&["calc.py"]).edit("/app/.env", "a\n", "b\n").saw(&[]);
    check(
        script.finish(),
        expect![[r#"
        turn 1: [calc.py +3 -2, .env +1 -1]
          calc.py +3 -2 by call [6]
    "#]],
    );
}

#[test]
fn a_late_snapshot_blames_no_one_call() {
    let script = started().run("make a", 0, "").run("make b", 0, "").late("tool_call", 7, &["calc.py"]).saw(&[]);
    check(
        script.fail().finish(),
        expect![[r#"
        turn 1: [calc.py +3 -2]
          calc.py +3 -2 by turn [6,8]
        #8: “make b” may have changed calc.py, which it tests. The snapshots cannot tie the change to one call.
        #6: “make a” may have changed calc.py, which it tests. The snapshots cannot tie the change to one call.
    "#]],
    );
}

#[test]
fn reads_and_edits_of_other_files_are_not_blamed() {
    let script = started().run("make", 0, "").read("/app/calc.py").edit("/app/b.py", "a\n", "b\n");
    check(
        script.late("tool_call", 7, &["b.py", "calc.py"]).saw(&[]).finish(),
        expect![[r#"
        turn 1: [b.py +3 -2, calc.py +3 -2]
          b.py +3 -2 by turn [6,10]
          calc.py +3 -2 by call [6]
    "#]],
    );
}

#[test]
fn changes_between_turns_are_the_users() {
    check(
        started().finish().start(&["calc.py", "notes.txt"]).fail().finish(),
        expect![[r#"
        turn 1: []
        turn 2: []
          calc.py +3 -2 by user []
          notes.txt +3 -2 by user []
        #7: Between turns, you changed calc.py, which it tests.
    "#]],
    );
}

#[test]
fn a_late_start_cannot_tell_the_user_from_a_call() {
    let script =
        started().finish().prompt("Again").run("make", 0, "").late("turn_start", 7, &["calc.py"]).saw(&[]).finish();
    assert!(
        crate::call(&["show", script.save().path()]).text().contains("maybe   calc.py +3 -2: changed by this turn")
    );
    check(
        script,
        expect![[r#"
        turn 1: []
        turn 2: []
          calc.py +3 -2 by unknown [8]
    "#]],
    );
}

#[test]
fn snapshots_that_come_after_later_turns_count_for_their_own() {
    let snapshot = |script: Script, reason, record: u64, changes: Value| {
        let (tree, until) = ("0".repeat(40), record);
        script.record(json!({"snapshot": {
            "session": "s", "folder": "/app", "tree": tree, "reason": reason, "record": record, "until": until, "changes": changes,
        }}))
    };
    let script = Script::new().prompt("Go").run("rm a.py", 0, "").end().prompt("Again").end();
    let script = snapshot(script, "turn_start", 5, Value::Null);
    let script =
        snapshot(script, "turn_end", 8, json!([{"path": "a.py", "status": "deleted", "added": 0, "removed": 9}]));
    assert!(crate::call(&["show", script.save().path()]).text().contains("files   a.py +0 -9 (deleted)"));
    check(
        script,
        expect![[r#"
        turn 1: [a.py +0 -9]
          a.py +0 -9 by call [6]
        turn 2: []
    "#]],
    );
}

#[test]
fn an_edit_of_the_next_turn_is_not_counted_in_both() {
    let script = started().run("make", 0, "").end().prompt("Again").edit("/app/b.py", "a\n", "b\n");
    check(
        script.late("turn_end", 8, &["a.py", "b.py"]).late("turn_start", 9, &[]).finish(),
        expect![[r#"
        turn 1: [a.py +3 -2]
          a.py +3 -2 by turn [6]
          b.py +3 -2 by unknown [6,10]
        turn 2: [b.py +1 -1]
    "#]],
    );
}

#[test]
fn a_call_that_outlives_its_turn_is_not_blamed_for_what_the_user_may_have_done() {
    let script =
        started().begin(json!({"kind": "execute", "title": "serve"})).end().patch(json!({"status": "completed"}));
    let script = script.late("tool_call", 7, &[]).saw(&["calc.py"]).late("turn_end", 7, &[]);
    check(
        script,
        expect![[r#"
        turn 1: []
          calc.py +3 -2 by unknown [6]
    "#]],
    );
}
