//! Edits of any size and shape are counted exactly, and told apart.

use crate::call;
use crate::script::Script;
use serde_json::{Value, json};

/// Over 400 KB, which is more than is kept of any text.
const LARGE: usize = 20_000;

/// A file of so many lines, in which the listed ones say `word`.
fn file(lines: usize, changed: &[usize], word: &str) -> String {
    let line = |nth| format!("{} number {nth} of the file\n", if changed.contains(&nth) { word } else { "line" });
    (0..lines).map(line).collect()
}

fn edit(content: Value) -> Script {
    Script::new().prompt("go").begin(json!({"kind": "edit", "status": "completed", "content": content}))
}

fn whole_file(path: &str, old: &str, new: &str) -> Value {
    json!({"type": "diff", "path": path, "oldText": old, "newText": new})
}

fn patch(paths: &[&str], text: &str) -> Value {
    let changes = Vec::from_iter(paths.iter().map(|path| json!({"operation": "modify", "path": path})));
    json!([{"type": "diff", "changes": changes, "patch": {"format": "git_patch", "text": text}}])
}

#[track_caller]
fn check_files(script: Script, expected: &[&str]) {
    let shown: Value = serde_json::from_str(call(&["show", "--json", script.end().save().path()]).text()).unwrap();
    let describe = |file: &Value| match file["added"].as_u64() {
        Some(added) => format!("{} +{added} -{}", file["path"].as_str().unwrap(), file["removed"]),
        None => file["path"].as_str().unwrap().to_owned(),
    };
    assert_eq!(Vec::from_iter(shown["turns"][0]["files"].as_array().unwrap().iter().map(describe)), expected);
}

#[test]
fn whole_files_are_counted_before_they_are_cut() {
    let cases = [(LARGE, &[LARGE - 3][..], "a +1 -1"), (LARGE, &[2], "a +1 -1"), (2500, &[0, 2499], "a +2 -2")];
    for (lines, changed, expected) in cases {
        let diff = whole_file("/app/a", &file(lines, &[], ""), &file(lines, changed, "changed"));
        check_files(edit(json!([diff])), &[expected]);
    }
}

#[test]
fn files_past_the_room_for_texts_keep_their_counts() {
    let (old, new) = (file(LARGE / 2, &[], ""), file(LARGE / 2, &[7], "changed"));
    let diffs = ["a", "b", "c", "d", "e", "f"].map(|name| whole_file(name, &old, &new));
    check_files(edit(json!(diffs)), &["a +1 -1", "b +1 -1", "c +1 -1", "d +1 -1", "e +1 -1", "f +1 -1"]);
}

#[test]
fn a_patch_is_split_by_file() {
    let text = concat!(
        "diff --git /app/b.sql /app/b.sql\n--- /app/b.sql\n+++ /app/b.sql\n@@ -1,2 +1 @@\n--- a comment\n-x\n+++ y\n",
        "diff --git /app/a /app/a\nnew file mode 100644\n--- /dev/null\n+++ /app/a\n@@ -0,0 +1 @@\n+x\n",
        "diff --git /app/c d /app/c d\n--- /app/c d\t\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n",
        "diff --git \"/app/\\303\\251\" \"/app/\\303\\251\"\n--- \"/app/\\303\\251\"\n+++ \"/app/\\303\\251\"\n@@ -1 +1 @@\n-x\n+y\n",
        "diff --git /app/old /app/moved\nrename from /app/old\nrename to /app/moved\n",
        "diff --git /app/i.png /app/i.png\nBinary files /app/i.png and /app/i.png differ\n",
    );
    let paths = ["/app/a", "/app/b.sql", "/app/c d", "/app/é", "/app/moved", "/app/i.png", "/app/unlisted"];
    let expected = ["a +1 -0", "b.sql +1 -2", "c d +0 -1", "é +1 -1", "moved +0 -0", "i.png", "unlisted"];
    check_files(edit(patch(&paths, text)), &expected);

    let plain = "--- a/x\n+++ b/x\n@@ -0,0 +1 @@\n+x\n--- a/src/x\n+++ b/src/x\n@@ -1 +0,0 @@\n-x\n";
    check_files(edit(patch(&["/app/src/x", "/app/x"], plain)), &["src/x +0 -1", "x +1 -0"]);
}

#[test]
fn a_patch_for_air_stands_for_its_placeholder_texts() {
    let meta = json!({"jetbrains": {"air": {"diffPatch": {"text": "--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n-x\n+y\n+z\n"}}}});
    check_files(edit(json!([{"type": "diff", "path": "/app/a", "newText": "", "_meta": meta}])), &["a +2 -1"]);
}

#[test]
fn one_edit_with_no_count_leaves_its_file_with_none() {
    check_files(edit(patch(&["/app/a"], "")).edit("/app/a", "x", "y"), &["a"]);
}

#[test]
fn diff_sees_what_differs_past_the_cut() {
    let runs: [fn(&str) -> Script; 4] = [
        |text| edit(json!([whole_file("/app/a", "", text)])),
        |text| edit(patch(&["/app/a"], &format!("@@ -0,0 +1 @@\n{text}"))),
        |text| Script::new().prompt("go").begin(json!({"rawInput": {"content": text}})),
        |text| Script::new().prompt("go").say(text),
    ];
    for (nth, run) in runs.iter().enumerate() {
        let [one, again, other] = ["one", "one", "two"].map(|word| run(&file(LARGE, &[LARGE - 1], word)).end().save());
        assert_eq!(call(&["diff", one.path(), again.path()]).code, Some(0), "run {nth}");
        assert_eq!(call(&["diff", one.path(), other.path()]).code, Some(1), "run {nth}");
    }
}
