//! Neovim and Emacs, whose settings are programs. The user pastes these lines, which wrap Claude as an example.

use super::words::names_tape_folder;

const EXAMPLE_AGENT: &str = "claude-agent-acp";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EditorPlugin {
    CodeCompanion,
    Avante,
    AgentShell,
}

impl EditorPlugin {
    pub const ALL: [EditorPlugin; 3] = [EditorPlugin::CodeCompanion, EditorPlugin::Avante, EditorPlugin::AgentShell];

    /// Its editor's name on the command line.
    pub fn editor(self) -> &'static str {
        match self {
            EditorPlugin::CodeCompanion | EditorPlugin::Avante => "neovim",
            EditorPlugin::AgentShell => "emacs",
        }
    }

    pub fn heading(self) -> &'static str {
        match self {
            EditorPlugin::CodeCompanion => "Neovim: paste this into CodeCompanion's options",
            EditorPlugin::Avante => "Neovim: paste this into avante's options",
            EditorPlugin::AgentShell => "Emacs: paste this into your init file, for agent-shell",
        }
    }

    /// `tape_folder` is where the other commands look for tapes.
    pub fn lines(self, proxy: &str, options: &[String], tape_folder: &str) -> Vec<String> {
        let mut words = vec![proxy];
        words.extend(options.iter().map(String::as_str));
        // avante gives an agent no `HOME`, without which the proxy cannot find that folder.
        if self == EditorPlugin::Avante && !names_tape_folder(options) {
            words.extend(["--tape-dir", tape_folder]);
        }
        words.extend(["--", EXAMPLE_AGENT]);
        let words = Vec::from_iter(words.into_iter().map(string_literal));
        match self {
            EditorPlugin::CodeCompanion => vec![
                "adapters = { acp = { claude_code = function()".into(),
                "  return require(\"codecompanion.adapters\").extend(\"claude_code\", {".into(),
                format!("    commands = {{ default = {{ {} }} }},", words.join(", ")),
                "  })".into(),
                "end } },".into(),
            ],
            EditorPlugin::Avante => vec![
                "acp_providers = { [\"claude-code\"] = {".into(),
                format!("  command = {},", words[0]),
                format!("  args = {{ {} }},", words[1..].join(", ")),
                "} },".into(),
            ],
            EditorPlugin::AgentShell => {
                vec!["(setq agent-shell-anthropic-claude-acp-command".into(), format!("      '({}))", words.join(" "))]
            }
        }
    }
}

/// Lua and Emacs Lisp share these escapes.
fn string_literal(word: &str) -> String {
    let escaped = word.replace('\\', r"\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t"))
}
