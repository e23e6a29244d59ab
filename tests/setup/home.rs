//! A temporary home folder with acpscope installed in it, and the `check` that most cases go through.

use crate::support::{ACPSCOPE, bare, run};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

pub const DEBUGGER: &str = env!("CARGO_BIN_EXE_acpscope-debugger");

pub const ZED: &str = ".config/zed/settings.json";
pub const JETBRAINS: &str = ".jetbrains/acp.json";
pub const ACPX: &str = ".acpx/config.json";
pub const VS_CODE: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/Code/User/settings.json"
} else {
    ".config/Code/User/settings.json"
};
pub const SAVED_COPIES: &str = ".local/state/acpscope/setup";

pub const GEMINI: &str = r#"{"agent_servers": {"g": {"command": "gemini", "args": ["--acp"]}}}"#;
pub const GEMINI_WRAPPED: &str = r#"{"agent_servers": {"g": {"command": "$HOME/bin/acpscope", "args": ["--by-setup", "--tape", "--no-export", "--", "gemini", "--acp"]}}}"#;

/// In all text that goes in or comes out, `$HOME` stands for its path.
pub struct Home {
    _folder: TempDir,
    root: PathBuf,
}

pub struct Said {
    pub status: i32,
    /// Both stdout and stderr.
    pub text: String,
}

impl Said {
    #[track_caller]
    pub fn expect(&self, status: i32, phrases: &[&str]) {
        assert_eq!(self.status, status, "{}", self.text);
        for phrase in phrases {
            assert!(self.text.contains(phrase), "{phrase:?} is not in:\n{}", self.text);
        }
    }
}

impl Home {
    pub fn new() -> Home {
        let folder = tempfile::tempdir().unwrap();
        let home = Home { root: folder.path().canonicalize().unwrap(), _folder: folder };
        home.link_programs("bin");
        fs::create_dir(home.path("project")).unwrap();
        home
    }

    pub fn with(file: &str, text: &str) -> Home {
        let home = Home::new();
        home.write(file, text);
        home
    }

    pub fn link_programs(&self, folder: &str) {
        fs::create_dir_all(self.path(folder)).unwrap();
        symlink(ACPSCOPE, self.path(folder).join("acpscope")).unwrap();
        symlink(DEBUGGER, self.path(folder).join("acpscope-debugger")).unwrap();
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.root.join(file)
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("$HOME", self.root.to_str().unwrap())
    }

    pub fn abbreviate(&self, text: &str) -> String {
        text.replace(self.root.to_str().unwrap(), "$HOME")
    }

    pub fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), self.expand(text)).unwrap();
    }

    /// A shell writes it, since a file that this process has open while another test forks cannot be run.
    pub fn write_program(&self, file: &str, script: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        let text = format!("#!/bin/sh\n{}\n", self.expand(script));
        let written =
            run(bare("sh").args(["-c", "cat > \"$0\" && chmod +x \"$0\""]).arg(self.path(file)), text.as_bytes());
        assert_eq!(written.code, Some(0));
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> String {
        self.abbreviate(&fs::read_to_string(self.path(file)).unwrap())
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{old:?} is not in {text}");
        self.write(file, &text.replacen(old, new, 1));
    }

    /// Only `bin` is on its `PATH`.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(self.root.join(program));
        command.env_clear().env("HOME", &self.root).env("PATH", self.path("bin")).env("TMPDIR", self.path("tmp"));
        command.current_dir(self.path("project"));
        command
    }

    pub fn setup_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("bin/acpscope");
        command.arg("setup").args(arguments.iter().map(|argument| self.expand(argument)));
        command
    }

    pub fn run(&self, command: &mut Command) -> Said {
        let done = run(command, b"");
        Said { status: done.code.unwrap(), text: self.abbreviate(&(done.text().to_owned() + &done.stderr)) }
    }

    pub fn setup(&self, arguments: &[&str]) -> Said {
        self.run(&mut self.setup_command(arguments))
    }

    /// Starts an agent of `agent_servers` as its editor would.
    pub fn start(&self, file: &str, agent: &str, more_arguments: &[&str]) -> Said {
        let settings: serde_json::Value = serde_json::from_str(&self.expand(&self.read(file))).unwrap();
        let entry = &settings["agent_servers"][agent];
        let mut command = self.command(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap())).args(more_arguments);
        command.envs(entry["env"].as_object().into_iter().flatten().map(|(name, it)| (name, it.as_str().unwrap())));
        self.run(&mut command)
    }
}

pub fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

pub struct Case<'a> {
    pub file: &'a str,
    pub before: &'a str,
    /// Absent if the file must stay as it is.
    pub wrapped: Option<&'a str>,
    pub says: &'a [&'a str],
    pub status: i32,
}

pub const CASE: Case = Case { file: ZED, before: "", wrapped: None, says: &[], status: 0 };

/// Previews, wraps twice, and undoes: with the saved copy, without it, and after an edit elsewhere in the file.
/// Secrets in a case say CANARY.
#[track_caller]
pub fn check(home: &Home, Case { file, before, wrapped, says, status }: Case) {
    home.write(file, before);
    let step = |arguments: &[&str], status: i32, phrases: &[&str], text: &str| {
        let said = home.setup(arguments);
        said.expect(status, phrases);
        assert!(!said.text.contains("CANARY"), "{}", said.text);
        assert_eq!(home.read(file), text, "after {arguments:?}, which said:\n{}", said.text);
    };
    step(&[], status, says, before);
    assert!(!home.path(SAVED_COPIES).read_dir().is_ok_and(|mut copies| copies.next().is_some()));
    let Some(wrapped) = wrapped else {
        step(&["--yes"], status, says, before);
        step(&["--undo", "--yes"], status, &["nothing to change"], before);
        return;
    };
    step(&["--yes"], status, says, wrapped);
    step(&["--yes"], status, &["nothing to change"], wrapped);
    step(&["--undo"], status, &["Add --yes"], wrapped);
    step(&["--undo", "--yes"], status, &[], before);

    step(&["--yes"], status, &[], wrapped);
    fs::remove_dir_all(home.path(SAVED_COPIES)).unwrap();
    step(&["--undo", "--yes"], status, &[], before);

    step(&["--yes"], status, &[], wrapped);
    home.edit(file, "{", "{\"added\": 1,");
    step(&["--undo", "--yes"], status, &[], &before.replacen('{', "{\"added\": 1,", 1));
}
