//! `--snapshots`: what is recorded, what is left out, and that the agent runs on whatever happens.

use crate::support::{Finished, Running, acpscope, bare, run, wait_for};
use acpscope::snapshot::{MAX_FILE_SIZE, MAX_FILES, SnapshotRepository, TreeId};
use acpscope::tape::{Reader, list_tapes};
use acpscope::wire::{Snapshot, SnapshotReason};
use serde_json::{Value, json};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// Says what the test tells it to. That comes with its braces escaped, so that it is not taken for the client's message.
const AGENT: &str = r#"while read -r line; do case $line in say*) printf "${line#say}\n";; esac; done"#;

struct Project {
    root: TempDir,
    folder: PathBuf,
    tapes: PathBuf,
}

struct Editor<'a> {
    project: &'a Project,
    proxy: Running,
    session: &'static str,
}

impl Project {
    fn made_by(script: &str) -> Project {
        let root = TempDir::new().unwrap();
        let project = Project { folder: root.path().join("project"), tapes: root.path().join("tapes"), root };
        fs::create_dir(&project.folder).unwrap();
        project.shell(script);
        project
    }

    fn shell(&self, script: &str) -> String {
        let finished = run(bare("sh").args(["-ec", script]).current_dir(&self.folder), b"");
        assert_eq!(finished.code, Some(0), "{finished:?}");
        finished.text().into()
    }

    fn open(&self, session: &'static str, adjust: impl FnOnce(&mut Command)) -> Editor<'_> {
        let mut command = acpscope();
        command
            .args(["--no-export", "--snapshots", "--tape-dir"])
            .arg(&self.tapes)
            .args(["--", "/bin/sh", "-c", AGENT]);
        adjust(&mut command);
        let mut editor = Editor { project: self, proxy: Running::start(&mut command), session };
        editor.client(json!({"id": 1, "method": "session/new", "params": {"cwd": self.folder}}));
        editor.agent(json!({"id": 1, "result": {"sessionId": session}}));
        editor
    }

    fn snapshots(&self, session: &str) -> Vec<Snapshot> {
        let mut snapshots: Vec<Snapshot> = Vec::new();
        for tape in list_tapes(&self.tapes).unwrap() {
            for line in fs::read_to_string(tape.path).unwrap().lines() {
                let mut record: Value = serde_json::from_str(line).unwrap_or_default();
                snapshots.extend(record.get_mut("snapshot").map(|it| serde_json::from_value(it.take()).unwrap()));
            }
        }
        snapshots.retain(|snapshot| snapshot.session == session);
        snapshots
    }

    fn repository(&self) -> SnapshotRepository {
        SnapshotRepository::for_folder(&self.tapes, &self.folder)
    }

    fn files_in(&self, snapshot: &Snapshot) -> Vec<String> {
        let entries = self.repository().entries(&TreeId::parse(&snapshot.tree).unwrap()).unwrap();
        entries.iter().map(|entry| String::from_utf8_lossy(&entry.path).into()).collect()
    }

    /// Records a turn in which the script runs.
    fn record(&self, session: &'static str, script: &str) -> Finished {
        let mut editor = self.open(session, |_| {});
        editor.prompt();
        editor.wait_for_snapshots(1);
        self.shell(script);
        editor.answer();
        editor.wait_for_snapshots(2);
        editor.close()
    }
}

impl Editor<'_> {
    fn client(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.proxy.send(format!("{message}\n"));
    }

    /// Takes two records: the line that tells the agent what to say, and its own.
    fn agent(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.proxy.send(format!("say{}\n", message.to_string().replace('{', r"\173").replace('}', r"\175")));
        assert_eq!(self.proxy.line(), message.to_string());
    }

    fn prompt(&mut self) {
        self.client(json!({"id": 2, "method": "session/prompt", "params": {"sessionId": self.session, "prompt": []}}));
    }

    fn call(&mut self, id: &str, kind: &str) {
        let update = json!({"sessionUpdate": "tool_call", "toolCallId": id, "kind": kind, "status": "completed"});
        self.agent(json!({"method": "session/update", "params": {"sessionId": self.session, "update": update}}));
    }

    fn answer(&mut self) {
        self.agent(json!({"id": 2, "result": {"stopReason": "end_turn"}}));
    }

    fn wait_for_snapshots(&self, count: usize) {
        wait_for("a snapshot", || (self.project.snapshots(self.session).len() >= count).then_some(()));
    }

    fn close(mut self) -> Finished {
        self.proxy.close_stdin();
        let finished = self.proxy.finish();
        assert_eq!(finished.code, Some(0), "{finished:?}");
        finished
    }
}

fn changes(snapshot: &Snapshot) -> Value {
    json!(snapshot.changes)
}

/// A `git` that waits while the file `hold` exists, and a PATH that finds it.
fn slow_git(project: &Project) -> String {
    let (root, git) = (project.root.path().display(), project.shell("command -v git"));
    let script = format!("#!/bin/sh\nwhile [ -e {root}/hold ]; do sleep 0.02; done\nexec {} \"$@\"\n", git.trim());
    project.shell(&format!("cat > ../git <<'END'\n{script}END\nchmod +x ../git; touch ../hold"));
    format!("{root}:{}", std::env::var("PATH").unwrap())
}

#[test]
fn a_turn_records_what_its_commands_changed() {
    let project = Project::made_by("echo 'a + b' > calc.py; echo old > gone.txt");
    let mut editor = project.open("s", |_| {});
    editor.prompt();
    editor.wait_for_snapshots(1);
    editor.call("look", "read");
    project.shell(r"echo 'a - b' > calc.py; rm gone.txt; printf '\0' > image");
    editor.call("run", "execute");
    editor.wait_for_snapshots(2);
    editor.answer();
    editor.wait_for_snapshots(3);
    assert_eq!(editor.close().stderr, "");

    let snapshots = project.snapshots("s");
    let places = Vec::from_iter(snapshots.iter().map(|it| (it.reason, it.record, it.until)));
    use SnapshotReason::*;
    assert_eq!(places, [(TurnStart, 4, 4), (ToolCall, 8, 8), (TurnEnd, 10, 10)]);
    let expected = json!([
        {"path": "calc.py", "status": "modified", "added": 1, "removed": 1},
        {"path": "gone.txt", "status": "deleted", "added": 0, "removed": 1},
        {"path": "image", "status": "added"},
    ]);
    assert_eq!(Vec::from_iter(snapshots.iter().map(changes)), [Value::Null, expected, json!([])]);
    let wire = run(acpscope().args(["show", "--wire"]).arg(&project.tapes), b"");
    assert!(wire.text().lines().any(|line| line.contains("#10 ") && line.contains("end_turn\"}")), "{}", wire.text());
    assert_eq!(project.shell("find ../tapes -perm /077"), "");
}

#[test]
fn a_stalled_git_holds_up_no_traffic_and_the_snapshots_say_how_late_they_are() {
    let project = Project::made_by("echo 1 > a");
    let path = slow_git(&project);
    let mut editor = project.open("s", |command| _ = command.env("PATH", path));
    editor.prompt();
    editor.call("first", "execute");
    editor.call("second", "edit");
    project.shell("rm ../hold");
    editor.wait_for_snapshots(3);
    editor.close();
    let places = Vec::from_iter(project.snapshots("s").iter().map(|it| (it.record, it.until)));
    assert_eq!(places[..3], [(4, 8), (6, 8), (8, 8)]);
}

#[test]
fn a_git_that_hangs_does_not_keep_us_from_exiting() {
    let project = Project::made_by("echo 1 > a");
    let path = slow_git(&project);
    let mut editor = project.open("s", |command| _ = command.env("PATH", path));
    editor.prompt();
    editor.answer();
    assert_eq!(editor.close().stderr, "acpscope: the last 2 snapshot(s) were not ready in time for the exit\n");
}

#[test]
fn a_client_that_closes_at_once_gets_the_last_snapshot_even_of_an_unanswered_turn() {
    for is_answered in [true, false] {
        let project = Project::made_by("echo 1 > a");
        let mut editor = project.open("s", |_| {});
        editor.prompt();
        editor.wait_for_snapshots(1);
        project.shell("echo 2 > b");
        if is_answered {
            editor.answer();
        }
        assert_eq!(editor.close().stderr, "");
        let last = project.snapshots("s").pop().unwrap();
        assert_eq!((last.reason, project.files_in(&last)), (SnapshotReason::TurnEnd, vec!["a".into(), "b".into()]));
    }
}

#[test]
fn what_is_left_out_is_neither_stored_nor_said_to_change() {
    let project = Project::made_by(&format!(
        "printf '.env\\nbuild/\\n' > .gitignore; mkdir build; touch .env build/out later grows; mkfifo pipe
         truncate -s {MAX_FILE_SIZE} fits; truncate -s {0} shrinks
         git init -q empty; touch empty/file
         git init -q nested; touch nested/file; git -C nested add .
         git -C nested -c user.name=a -c user.email=a@example.com commit -qm a",
        MAX_FILE_SIZE + 1
    ));
    let finished = project.record("s", "echo later > .gitignore; : > shrinks; truncate -s 11M grows");
    let [first, last] = &project.snapshots("s")[..] else { panic!() };
    assert_eq!(project.files_in(first), [".gitignore", "fits", "grows", "later"]);
    assert_eq!(project.files_in(last), [".env", ".gitignore", "build/out", "fits", "shrinks"]);
    assert_eq!(changes(last), json!([{"path": ".gitignore", "status": "modified", "added": 1, "removed": 2}]));
    let shrinks = project.folder.join("shrinks");
    assert_eq!(
        finished.stderr,
        format!("acpscope: snapshots leave out files over 10 MiB, such as {}\n", shrinks.display())
    );
}

#[test]
fn odd_names_links_and_swapped_kinds_are_recorded() {
    let project = Project::made_by("mkdir was-folder linked; touch was-file was-folder/a linked/b; ln -s nowhere link");
    project.record(
        "s",
        r#"rm -r was-* linked; mkdir was-file; ln -s was-file linked; touch was-folder was-file/b ./-x ':(top)*' "$(printf 'a\nb\377')""#,
    );
    let files = project.files_in(&project.snapshots("s")[1]);
    assert_eq!(files, ["-x", ":(top)*", "a\nb\u{fffd}", "link", "linked", "was-file/b", "was-folder"]);
}

#[test]
fn the_users_git_is_neither_changed_nor_heeded() {
    let project = Project::made_by(
        r#"git init -q .; echo '* text eol=lf ident filter=mark' > .gitattributes; printf '$Id: 1 $\r\n' > a
           git config filter.mark.clean 'touch ran; cat'; git config core.fsmonitor 'touch ran'
           cp .git/config ../.gitconfig; mkdir -p ../.config/git; echo a > ../.config/git/ignore"#,
    );
    let fingerprint = || project.shell("find . -type f -exec cksum {} + | sort");
    let (before, git_dir) = (fingerprint(), project.folder.join(".git"));
    let mut editor = project.open("s", |command| {
        command.env("HOME", project.root.path()).env("GIT_INDEX_FILE", git_dir.join("index"));
        command.env("GIT_OBJECT_DIRECTORY", git_dir.join("objects")).env("GIT_CONFIG_GLOBAL", git_dir.join("config"));
    });
    editor.prompt();
    editor.wait_for_snapshots(1);
    editor.close();
    let tree = TreeId::parse(&project.snapshots("s")[0].tree).unwrap();
    assert_eq!(project.repository().read_file(&tree, b"a").unwrap().unwrap(), b"$Id: 1 $\r\n");
    assert_eq!(fingerprint(), before);
}

#[test]
fn without_snapshots_there_is_one_warning_and_the_agent_runs_on() {
    for (variable, value, warning) in [
        ("HOME", "project", "it is your home folder, or holds it"),
        ("HOME", "project/me", "it is your home folder, or holds it"),
        ("PATH", "project/me", "snapshots need git, which is not on the PATH"),
    ] {
        let project = Project::made_by("mkdir me; touch a");
        let mut editor = project.open("s", |command| _ = command.env(variable, project.root.path().join(value)));
        for _ in 0..2 {
            editor.prompt();
            editor.answer();
        }
        let stderr = editor.close().stderr;
        assert!(stderr.contains(warning) && stderr.lines().count() == 1, "{stderr}");
        assert_eq!(project.snapshots("s"), []);
    }
}

#[test]
fn a_folder_of_too_many_files_is_refused() {
    let project = Project::made_by("");
    // Links are much quicker to make than files, but one file can have only so many.
    const LINKS: usize = 1000;
    for nth in 0..=MAX_FILES {
        let (file, original) = (project.folder.join(nth.to_string()), (nth / LINKS * LINKS).to_string());
        if nth % LINKS == 0 { fs::write(file, "") } else { fs::hard_link(project.folder.join(original), file) }
            .unwrap();
    }
    let refusal = project.repository().take().unwrap_err();
    assert_eq!(refusal.to_string(), "it has over 100000 files that are not ignored");
}

#[test]
fn a_secret_in_a_files_name_does_not_reach_the_tape() {
    let project = Project::made_by("");
    project.record("s", "touch DB_PASS=hunter2-9f3k");
    assert_eq!(changes(&project.snapshots("s")[1])[0]["path"], "DB_PASS=[redacted]");
}

#[test]
fn a_snapshot_takes_no_record_number_even_if_it_cannot_be_read() {
    let tape = r#"{"t":0,"from":"stderr","line":"a"}
        {"t":0,"snapshot":{"session":"s","folder":"/a","tree":"0","reason":"turn_end","record":1,"until":1,"new":1}}
        {"t":0,"snapshot":{"reason":"of a later release"}}
        {"t":1,"exit":0}"#;
    let mut reader = Reader::new(Box::new(tape.as_bytes()), 0).unwrap();
    let weights = std::iter::from_fn(|| reader.next(|record, _| record.entry.weight()).unwrap());
    assert_eq!(Vec::from_iter(weights), [1, 0, 1]);
}

#[test]
fn tapes_inside_the_project_are_not_in_its_snapshots() {
    let mut project = Project::made_by("touch a");
    project.tapes = project.folder.join("tapes");
    project.record("s", "touch tapes/notes");
    assert_eq!(project.files_in(&project.snapshots("s")[1]), ["a", "tapes/notes"]);
}

#[test]
fn several_proxies_share_a_project_even_after_one_was_killed() {
    let project = Project::made_by("touch a");
    project.repository().take().unwrap();
    fs::write(project.repository().git_dir().join("index.lock"), "").unwrap();
    fs::write(project.repository().git_dir().join("index"), "").unwrap();
    let mut editors = ["one", "two", "three"].map(|session| project.open(session, |_| {}));
    editors.iter_mut().for_each(Editor::prompt);
    editors.iter().for_each(|editor| editor.wait_for_snapshots(1));
    project.shell("echo 1 > b");
    editors.iter_mut().for_each(Editor::answer);
    for editor in editors {
        editor.wait_for_snapshots(2);
        let last = project.snapshots(editor.session).pop().unwrap();
        assert_eq!(changes(&last), json!([{"path": "b", "status": "added", "added": 1, "removed": 0}]));
        assert_eq!(editor.close().stderr, "");
    }
}

#[test]
fn prune_frees_snapshots_with_their_tapes() {
    let project = Project::made_by("echo shared > a; echo private > b");
    project.record("old", "rm b");
    project.shell("touch -t 202001010000 ../tapes/*.jsonl");
    project.record("new", "echo 1 > c");
    let (old, new) = (project.snapshots("old").remove(0), project.snapshots("new").remove(1));
    let repository = project.repository();
    let private = repository.entries(&TreeId::parse(&old.tree).unwrap()).unwrap().remove(1).file.blob;
    let prune = |options: &[&str]| {
        let finished = run(acpscope().args(["prune", "--tape-dir"]).arg(&project.tapes).args(options), b"");
        assert_eq!(finished.code, Some(0), "{finished:?}");
    };
    prune(&["--older-than", "30d", "--dry-run"]);
    assert_eq!(repository.read_blob(&private).unwrap(), b"private\n");
    prune(&["--older-than", "30d"]);
    assert!(repository.read_blob(&private).is_err());
    assert_eq!(repository.read_file(&TreeId::parse(&new.tree).unwrap(), b"a").unwrap().unwrap(), b"shared\n");
    assert_eq!(project.shell("find ../tapes -perm /077"), "");
    prune(&["--max-size", "1B"]);
    assert!(!repository.git_dir().exists());
}
