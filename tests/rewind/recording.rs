//! Writes a tape and takes its snapshots by hand, so that a test decides which of them are late.

use crate::support::{Finished, acpscope, bare, run};
use acpscope::snapshot::SnapshotRepository;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub const TAPE_ID: &str = "000102030405060708090a0b0c0d0e0f";

pub struct Recording {
    pub root: TempDir,
    pub project: PathBuf,
    pub tape: PathBuf,
    pub repository: SnapshotRepository,
    pub records: u64,
    prompt: u64,
}

impl Recording {
    /// `setup` is a shell script that makes the project.
    pub fn new(setup: &str) -> Recording {
        let root = tempfile::tempdir().unwrap();
        let (project, tapes) = (root.path().join("project"), root.path().join("tapes"));
        fs::create_dir(&project).unwrap();
        fs::create_dir(&tapes).unwrap();
        let repository = SnapshotRepository::for_folder(&tapes, &project);
        let mut it = Recording { root, project, tape: tapes.join("a.jsonl"), repository, records: 0, prompt: 0 };
        it.sh(setup);
        // Folders that are older than the session stay, and the clock of a file is coarse.
        std::thread::sleep(std::time::Duration::from_millis(30));
        let started = humantime::format_rfc3339_micros(std::time::SystemTime::now()).to_string();
        it.append(json!({"tape": 1, "id": TAPE_ID, "started": started}));
        let params =
            json!({"protocolVersion": 1, "clientCapabilities": {"fs": {"writeTextFile": true}, "terminal": true}});
        it.say("client", json!({"id": 0, "method": "initialize", "params": params}));
        it.say("agent", json!({"id": 0, "result": {"protocolVersion": 1}}));
        it.say("client", json!({"id": 1, "method": "session/new", "params": {"cwd": it.project, "mcpServers": []}}));
        it.say("agent", json!({"id": 1, "result": {"sessionId": "s"}}));
        it
    }

    /// One turn, with a call for each command. Returns the calls' records.
    pub fn turn(&mut self, commands: &[&str]) -> Vec<u64> {
        self.begin_turn("go");
        let records = commands.iter().map(|command| self.call(command)).collect();
        self.end_turn("done");
        records
    }

    pub fn begin_turn(&mut self, text: &str) {
        self.prompt(text);
        self.snapshot("turn_start", self.prompt);
    }

    pub fn prompt(&mut self, text: &str) -> u64 {
        self.prompt = self.records + 1;
        let params = json!({"sessionId": "s", "prompt": [{"type": "text", "text": text}]});
        self.say("client", json!({"id": self.prompt, "method": "session/prompt", "params": params}));
        self.prompt
    }

    pub fn end_turn(&mut self, reply: &str) {
        self.update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": reply}}));
        self.say("agent", json!({"id": self.prompt, "result": {"stopReason": "end_turn"}}));
        self.snapshot("turn_end", self.records);
    }

    pub fn call(&mut self, command: &str) -> u64 {
        let record = self.call_with_no_snapshot(command);
        self.snapshot("tool_call", self.records);
        record
    }

    pub fn call_with_no_snapshot(&mut self, command: &str) -> u64 {
        let record = self.records + 1;
        let id = format!("call-{record}");
        self.update(json!({"sessionUpdate": "tool_call", "toolCallId": id, "title": command, "kind": "execute",
            "status": "in_progress", "rawInput": {"command": command}}));
        self.sh(command);
        self.update(json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed"}));
        record
    }

    /// It is late if `record` is not the last.
    pub fn snapshot(&mut self, reason: &str, record: u64) {
        let tree = self.repository.take_for_tape(Some(TAPE_ID), &mut || {}).unwrap().tree;
        self.note_snapshot(tree.as_str(), reason, record);
    }

    pub fn note_snapshot(&mut self, tree: &str, reason: &str, record: u64) {
        let snapshot = json!({"session": "s", "folder": self.project, "tree": tree, "reason": reason,
            "record": record, "until": self.records});
        self.append(json!({"t": 0, "snapshot": snapshot}));
    }

    /// Runs a script in the project, as the user does between turns, and returns its output.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = bare("sh").args(["-ec", script]).current_dir(&self.project).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// `acpscope NAME TAPE OPTIONS`, in the folder above the project.
    pub fn command(&self, name: &str, options: &[&str]) -> std::process::Command {
        let mut command = acpscope();
        command.arg(name).arg(&self.tape).args(options).current_dir(self.root.path()).env("TMPDIR", self.root.path());
        command
    }

    pub fn run(&self, name: &str, options: &[&str]) -> Finished {
        run(&mut self.command(name, options), b"")
    }

    /// A rewind that succeeds. Returns what it printed.
    #[track_caller]
    pub fn rewind(&self, options: &[&str]) -> String {
        let finished = self.run("rewind", options);
        assert_eq!(finished.code, Some(0), "{}{}", finished.text(), finished.stderr);
        finished.text().into()
    }

    #[track_caller]
    pub fn rewind_to_turn(&self, turn: u64) -> String {
        self.rewind(&["--turn", &turn.to_string(), "--in-place", "--yes"])
    }

    pub fn state(&self) -> FolderState {
        state_of(&self.project)
    }

    fn update(&mut self, update: Value) {
        self.say("agent", json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}));
    }

    fn say(&mut self, from: &str, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.records += 1;
        self.append(json!({"t": 0, "from": from, "line": message.to_string()}));
    }

    fn append(&self, line: Value) {
        writeln!(fs::File::options().append(true).create(true).open(&self.tape).unwrap(), "{line}").unwrap();
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Found {
    File { permissions: u32, bytes: String },
    Link(PathBuf),
    Folder { permissions: u32 },
}

/// By path, with odd bytes escaped.
pub type FolderState = BTreeMap<String, Found>;

pub fn state_of(root: &Path) -> FolderState {
    let (mut state, mut folders) = (FolderState::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let metadata = fs::symlink_metadata(&path).unwrap();
            let permissions = metadata.permissions().mode() & 0o7777;
            let found = if metadata.is_symlink() {
                Found::Link(fs::read_link(&path).unwrap())
            } else if metadata.is_dir() {
                folders.push(path.clone());
                Found::Folder { permissions }
            } else {
                let bytes = fs::read(&path).unwrap();
                let is_long = bytes.len() > 1 << 20;
                let bytes = if is_long { format!("{} bytes", bytes.len()) } else { bytes.escape_ascii().to_string() };
                Found::File { permissions, bytes }
            };
            state.insert(path.strip_prefix(root).unwrap().as_os_str().as_bytes().escape_ascii().to_string(), found);
        }
    }
    state
}

/// A short form: `a=text link->a folder/`.
pub fn listing(root: &Path) -> String {
    let describe = |(path, found): (String, Found)| match found {
        Found::File { bytes, .. } => format!("{path}={}", bytes.trim_end_matches("\\n")),
        Found::Link(target) => format!("{path}->{}", target.display()),
        Found::Folder { .. } => format!("{path}/"),
    };
    let is_listed = |(path, _): &(String, Found)| !path.contains(".git/");
    Vec::from_iter(state_of(root).into_iter().filter(is_listed).map(describe)).join(" ")
}

pub enum By {
    /// A turn with one command.
    Agent(&'static str),
    User(&'static str),
}

/// Rewinds the project to before the first turn, checks its files and which were kept, and then that undo puts all back.
#[track_caller]
pub fn check(setup: &str, changes: &[By], expected: &str, kept: &[&str]) -> Recording {
    let mut recording = Recording::new(setup);
    for change in changes {
        match change {
            By::Agent(command) => _ = recording.turn(&[command]),
            By::User(command) => _ = recording.sh(command),
        }
    }
    let before = recording.state();
    let said = recording.rewind_to_turn(1);
    assert_eq!(listing(&recording.project), expected, "{said}");
    let said_kept = said.lines().filter_map(|line| line.strip_prefix("  keep ").or(line.strip_prefix("  kept ")));
    assert_eq!(Vec::from_iter(said_kept.map(str::trim)), kept);
    if !said.contains("nothing to change") {
        recording.rewind(&["--undo"]);
    }
    assert_eq!(recording.state(), before);
    recording
}
