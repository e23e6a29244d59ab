//! Snapshots in the page's routes: a step's diffs, any file as of a step, the commands, and a branch's parent.

use crate::debugger::{Debugger, each};
use acpscope::snapshot::SnapshotRepository;
use serde_json::{Value, json};
use std::fs;
use std::path::Path;

const ID: &str = "0123456789abcdef0123456789abcdef";
const SECRET: &str = "correct-horse-battery-staple";

/// A tape of one session, with real snapshots of a project.
struct Recording {
    text: String,
    records: u64,
    session: &'static str,
    repository: SnapshotRepository,
}

impl Recording {
    fn new(it: &Debugger, project: &Path, session: &'static str, mut header: Value) -> Recording {
        fs::create_dir_all(it.tapes()).unwrap();
        (header["tape"], header["started"]) = (json!(1), json!("2026-01-05T10:00:00Z"));
        let repository = SnapshotRepository::for_folder(&it.tapes(), project);
        Recording { text: format!("{header}\n"), records: 0, session, repository }
    }

    fn line(&mut self, from: &str, message: Value) {
        self.records += 1;
        self.text += &format!("{}\n", json!({"t": self.records, "from": from, "line": message.to_string()}));
    }

    fn snapshot(&mut self, reason: &str, changes: Value) {
        let snapshot = json!({
            "session": self.session, "folder": self.repository.project(), "tree": self.repository.take().unwrap().as_str(),
            "reason": reason, "record": self.records, "until": self.records, "changes": changes,
        });
        self.text += &format!("{}\n", json!({"t": self.records, "snapshot": snapshot}));
    }

    /// A turn with one command, which writes `calc.py`.
    fn turn(&mut self, command: &str, content: &str) {
        let (id, session) = (self.records, self.session);
        let params = json!({"sessionId": session, "prompt": [{"type": "text", "text": "Go"}]});
        self.line("client", json!({"id": id, "method": "session/prompt", "params": params}));
        self.snapshot("turn_start", json!([]));
        let call = json!({
            "sessionUpdate": "tool_call", "toolCallId": id.to_string(), "kind": "execute", "status": "completed",
            "rawInput": {"command": command},
        });
        self.line("agent", json!({"method": "session/update", "params": {"sessionId": session, "update": call}}));
        fs::write(self.repository.project().join("calc.py"), content).unwrap();
        self.snapshot("tool_call", json!([{"path": "calc.py", "status": "modified", "added": 1, "removed": 1}]));
        self.line("agent", json!({"id": id, "result": {"stopReason": "end_turn"}}));
        self.snapshot("turn_end", json!([]));
    }

    fn finish(self) -> String {
        self.text + &format!("{}\n", json!({"t": self.records, "exit": 0}))
    }
}

fn project() -> tempfile::TempDir {
    let project = tempfile::tempdir().unwrap();
    fs::write(project.path().join("calc.py"), "zero\n").unwrap();
    project
}

fn two_turns(it: &Debugger, project: &Path) -> String {
    let mut recording = Recording::new(it, project, "s", json!({"id": ID}));
    recording.turn("make one", "one\n");
    recording.turn("make two", "two\n");
    recording.finish()
}

/// The ids of the session's steps of a kind.
fn steps(it: &Debugger, session: &str, kind: &str) -> Vec<String> {
    let window = it.get(&format!("/api/sessions/{session}/rows"));
    let rows = window["rows"].as_array().unwrap().iter().filter(|row| row["kind"] == kind);
    rows.map(|row| row["id"].as_str().unwrap().into()).collect()
}

fn status(it: &Debugger, route: &str) -> u16 {
    it.send("GET", &format!("/api/sessions/s/{route}"), &[], b"").0
}

#[test]
fn a_local_tape_shows_diffs_files_and_commands() {
    let (it, project) = (Debugger::start(), project());
    fs::write(project.path().join("big.txt"), "x".repeat((1 << 20) + 1)).unwrap();
    fs::write(project.path().join("image"), b"a\0b").unwrap();
    fs::write(project.path().join("settings"), format!("API_KEY={SECRET}\n")).unwrap();
    let tape = two_turns(&it, project.path());
    fs::write(it.tapes().join("it's $mine.jsonl"), tape).unwrap();
    it.wait_for_session(|session| session["id"] == "s" && session["status"] != "running");
    let (calls, turns) = (steps(&it, "s", "tool"), steps(&it, "s", "turn"));

    let file = |step: &str, path: &str| it.get(&format!("/api/sessions/s/file?id={step}&path={path}"));
    let texts = [&turns[0], &calls[0], &turns[1], &calls[1]].map(|step| file(step, "calc.py")["text"].clone());
    assert_eq!(texts, ["zero\n", "one\n", "one\n", "two\n"]);
    assert_eq!(file(&steps(&it, "s", "model")[0], "calc.py")["text"], "zero\n");
    assert_eq!(file(&calls[0], "big.txt")["note"], "It is over 1 MiB, so it is not shown.");
    assert_eq!(file(&calls[0], "image")["note"], "It is not text, so it is not shown.");
    let settings = file(&calls[0], "settings")["text"].as_str().unwrap().to_owned();
    assert!(settings.starts_with("API_KEY=") && !settings.contains(SECRET), "{settings}");
    let on_disk = project.path().join("calc.py");
    for path in ["../calc.py", "./calc.py", on_disk.to_str().unwrap(), "*", "missing"] {
        assert_eq!(status(&it, &format!("file?id={}&path={path}", calls[0])), 404, "{path}");
    }

    let change = &it.get(&format!("/api/sessions/s/changes?id={}", calls[1]))["changes"][0];
    let lines = change["diff"]["lines"].as_array().unwrap();
    let spelled = |line: &Value| {
        let pieces = line[3].as_array().unwrap().iter().chain([&line[0]]);
        String::from_iter(pieces.map(|piece| piece.as_str().unwrap()))
    };
    assert_eq!(Vec::from_iter(lines.iter().map(spelled)), ["one-", "two+"]);
    assert_eq!(change["doubt"], Value::Null);

    let detail = it.get(&format!("/api/sessions/s/step?id={}", calls[1]));
    assert_eq!(
        detail["state"]["files"],
        json!([{"path": "calc.py", "lines": {"added": 2, "removed": 2}, "step": calls[1]}])
    );
    assert_eq!(detail["row"]["lines"], json!({"added": 1, "removed": 1}));

    let files = it.get(&format!("/api/sessions/s/files?id={}&match=CALC", calls[1]));
    assert_eq!(files["paths"], json!(["calc.py"]));
    let quoted = format!(r"'{}/it'\''s $mine.jsonl'", it.tapes().display());
    assert_eq!(files["commands"][0]["line"], format!("acpscope rewind {quoted} --before 5 --into DIR"));
    assert_eq!(files["commands"][1]["line"], format!("acpscope rerun {quoted} --from-turn 2 -- COMMAND"));
}

#[test]
fn an_uploaded_tape_lists_its_changes_and_opens_no_snapshot() {
    let (it, project) = (Debugger::start(), project());
    assert_eq!(it.upload(two_turns(&it, project.path()).as_bytes()).0, 201);
    let call = &steps(&it, "s", "tool")[0];
    assert_eq!(status(&it, &format!("files?id={call}")), 404);
    assert_eq!(status(&it, &format!("file?id={call}&path=calc.py")), 404);
    let change = &it.get(&format!("/api/sessions/s/changes?id={call}"))["changes"][0];
    assert_eq!((&change["summary"], &change["diff"]), (&json!("calc.py +1 -1"), &Value::Null));

    let elsewhere = Debugger::start();
    elsewhere.call("POST", "/api/import", &it.export(&json!({"id": "s"})));
    let detail = elsewhere.get(&format!("/api/sessions/s/step?id={call}"));
    assert_eq!(each(&detail["state"]["files"], "path"), "calc.py");
    assert_eq!(status(&elsewhere, &format!("files?id={call}")), 404);
}

#[test]
fn a_branch_is_compared_with_its_parent_from_its_turn() {
    let (it, project) = (Debugger::start(), project());
    let header = json!({"id": ID.replace('0', "f"), "parent": {"tape": ID, "turn": 2}});
    let mut branch = Recording::new(&it, project.path(), "branch", header);
    branch.turn("make two", "two\n");
    assert_eq!(it.upload(branch.finish().as_bytes()).0, 201);
    assert_eq!(it.get("/api/sessions/branch/overview")["parent"], json!({"turn": 2, "sessions": []}));

    assert_eq!(it.upload(two_turns(&it, project.path()).as_bytes()).0, 201);
    assert_eq!(it.get("/api/sessions/branch/overview")["parent"], json!({"turn": 2, "sessions": ["s"]}));
    assert_eq!(it.get("/api/sessions/s/overview")["parent"], Value::Null);
    for pair in ["before=s&after=branch", "before=branch&after=s"] {
        let compared = it.get(&format!("/api/compare?{pair}"));
        assert_eq!(
            (&compared["from_turn"], &compared["verdict"]),
            (&json!(2), &json!("The same behaviour in 1 turn."))
        );
    }
}
