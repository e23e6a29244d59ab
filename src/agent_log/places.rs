//! Which agents keep logs, and where.

use std::path::{Path, PathBuf};

/// An agent whose log we can read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LogKeeper {
    Claude,
    Codex,
    Gemini,
    Qwen,
    OpenCode,
}

impl LogKeeper {
    /// By the name that the agent gives in `initialize`.
    pub fn of(agent_name: &str) -> Option<LogKeeper> {
        let name = agent_name.to_ascii_lowercase();
        let all = [LogKeeper::Claude, LogKeeper::Codex, LogKeeper::Gemini, LogKeeper::Qwen, LogKeeper::OpenCode];
        all.into_iter().find(|keeper| name.contains(&keeper.name().to_ascii_lowercase()))
    }

    pub fn name(self) -> &'static str {
        match self {
            LogKeeper::Claude => "Claude",
            LogKeeper::Codex => "Codex",
            LogKeeper::Gemini => "Gemini",
            LogKeeper::Qwen => "Qwen",
            LogKeeper::OpenCode => "OpenCode",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum LogPlaces {
    /// The user's home folder, and the variables by which agents are moved out of it.
    #[default]
    Usual,
    /// A folder that stands in for the home folder. The variables are then not heeded.
    Home(PathBuf),
    Nowhere,
}

impl LogPlaces {
    /// The folder under which an agent keeps the logs of all its sessions.
    pub fn folder_of(&self, keeper: LogKeeper) -> Option<PathBuf> {
        let variable = |name: &str| {
            let value = std::env::var_os(name).filter(|value| *self == LogPlaces::Usual && !value.is_empty());
            value.map(PathBuf::from)
        };
        let home = match self {
            LogPlaces::Home(home) => Some(home.clone()),
            _ => variable("HOME").or_else(|| variable("USERPROFILE")),
        };
        let in_home = |folder: &str| home.as_ref().map(|home| home.join(folder));
        Some(match keeper {
            LogKeeper::Claude => variable("CLAUDE_CONFIG_DIR").or(in_home(".claude"))?.join("projects"),
            LogKeeper::Codex => variable("CODEX_HOME").or(in_home(".codex"))?.join("sessions"),
            LogKeeper::Gemini => variable("GEMINI_CLI_HOME").or(home.clone())?.join(".gemini/tmp"),
            LogKeeper::Qwen => {
                variable("QWEN_RUNTIME_DIR").or(variable("QWEN_HOME")).or(in_home(".qwen"))?.join("projects")
            }
            LogKeeper::OpenCode => variable("XDG_DATA_HOME").or(in_home(".local/share"))?.join("opencode"),
        })
    }
}

/// What is in a folder, by name. One that cannot be read has nothing.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
    paths.sort();
    paths
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

pub fn logs_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).into_iter().filter(|path| file_name(path).ends_with(".jsonl"))
}
