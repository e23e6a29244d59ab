//! The agents' own logs in `fixtures/agent-logs`, and changed copies of them.

use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub const AGENT_HOME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/agent-logs/home");
pub const CLAUDE_LOG: &str = ".claude/projects/-home-user-project/a5ec86fe-0556-4b00-8022-f430fabf53d0.jsonl";
pub const GEMINI_LOG: &str = ".gemini/tmp/project/chats/session-2026-12-26T19-37-d9e34be5.jsonl";

/// A home folder with one log, as `change` leaves it.
pub fn home_with(log: &str, change: impl Fn(String) -> String) -> TempDir {
    let home = TempDir::new().unwrap();
    let path = home.path().join(log);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, change(std::fs::read_to_string(Path::new(AGENT_HOME).join(log)).unwrap())).unwrap();
    home
}

/// The log of `gemini-tools`, with these lines after its command's output.
pub fn gemini_home(lines: &str) -> TempDir {
    home_with(GEMINI_LOG, |log| log.replace("\\nProcess Group", &format!("\\n{lines}\\nProcess Group")))
}

pub fn logged_tape(name: &str) -> PathBuf {
    Path::new(AGENT_HOME).with_file_name(format!("{name}.jsonl"))
}
