//! The editors whose settings are edited. Each one's rules are in its own file.

use super::agent_entry::AgentEntry;
use super::command::EntryCommand;
use super::words::WrappedCommand;
use super::{acpx, jetbrains, vscode, zed};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Editor {
    Zed,
    JetBrains,
    VsCode,
    Acpx,
}

impl Editor {
    pub const ALL: [Editor; 4] = [Editor::Zed, Editor::JetBrains, Editor::VsCode, Editor::Acpx];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Editor::Zed => "zed",
            Editor::JetBrains => "jetbrains",
            Editor::VsCode => "vscode",
            Editor::Acpx => "acpx",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Editor::Zed => "Zed",
            Editor::JetBrains => "JetBrains",
            Editor::VsCode => "VS Code",
            Editor::Acpx => "acpx",
        }
    }

    /// What to know before any of its agents is wrapped.
    pub fn caution(self) -> Option<&'static str> {
        match self {
            Editor::Zed => Some(zed::CAUTION),
            Editor::JetBrains => None,
            Editor::VsCode => Some(vscode::CAUTION),
            Editor::Acpx => Some(acpx::CAUTION),
        }
    }

    /// The key of the object that holds its agents.
    pub(super) fn section(self) -> &'static str {
        match self {
            Editor::Zed => zed::SECTION,
            Editor::JetBrains => jetbrains::SECTION,
            Editor::VsCode => vscode::SECTION,
            Editor::Acpx => acpx::SECTION,
        }
    }

    /// The error is the reason why the entry cannot be wrapped.
    pub(super) fn read_command<'a>(self, entry: &AgentEntry<'a>) -> Result<EntryCommand<'a>, String> {
        match self {
            Editor::Zed => zed::read_command(entry),
            Editor::JetBrains | Editor::VsCode => EntryCommand::with_args(entry),
            Editor::Acpx => acpx::read_command(entry),
        }
    }

    /// What the user loses by this wrapping, if anything. The error is the reason why it would break the agent.
    pub(super) fn judge(
        self,
        entry: &AgentEntry,
        command: &EntryCommand,
        wrapped: &WrappedCommand,
        is_windows: bool,
    ) -> Result<Option<String>, String> {
        match self {
            Editor::Zed => zed::judge(wrapped).map(|()| None),
            Editor::JetBrains => Ok(None),
            Editor::VsCode => vscode::judge(entry, command, wrapped, is_windows).map(|()| None),
            Editor::Acpx => acpx::judge(command, wrapped),
        }
    }
}
