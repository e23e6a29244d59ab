//! VS Code, with the ACP Client extension.

use super::agent_entry::AgentEntry;
use super::command::EntryCommand;
use super::words::{NEEDS_SHELL, WrappedCommand, needs_shell};

pub const SECTION: &str = "acp.agents";

pub const CAUTION: &str = "The path is this machine's. If you sync your settings, add \"acp.agents\" to \
                           settingsSync.ignoredSettings. The extension's own agents are wrapped once they are in \
                           this file.";

/// VS Code merges an entry into the extension's default of the same name.
const DEFAULT_AGENTS: &[&str] = &[
    "GitHub Copilot",
    "Claude Code",
    "Gemini CLI",
    "Qwen Code",
    "Auggie CLI",
    "Qoder CLI",
    "Codex CLI",
    "OpenCode",
    "OpenClaw",
    "Kiro CLI",
    "Hermes Agent",
];

pub fn judge(
    entry: &AgentEntry,
    command: &EntryCommand,
    wrapped: &WrappedCommand,
    is_windows: bool,
) -> Result<(), String> {
    if command.lacks_args() && DEFAULT_AGENTS.contains(&entry.name) {
        return Err("it takes its `args` from the extension's default; write them in the entry".into());
    }
    // On Windows the extension hands the words to cmd.exe with no quotes.
    if is_windows {
        if needs_shell(&wrapped.agent) {
            return Err(NEEDS_SHELL.into());
        }
        if let Some(word) = wrapped.prefix().iter().find(|word| word.contains([' ', '&', '|', '<', '>', '^', '%', '"']))
        {
            return Err(format!("the extension would not quote '{word}' for cmd.exe"));
        }
    }
    Ok(())
}
