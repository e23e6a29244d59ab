//! Zed. An entry keeps its key, because Zed chooses an agent's credentials and threads by it.

use super::agent_entry::AgentEntry;
use super::command::EntryCommand;
use super::jsonc::{self, JsoncDocument, Splice};
use super::plan::{AgentDecision, EntryEdit, WrapRequest};
use super::registry::{AgentVersion, InstalledAgent, RegistryCommand};
use super::words::{NEEDS_SHELL, WrappedCommand, needs_shell};

pub const SECTION: &str = "agent_servers";

pub const CAUTION: &str =
    "The path is this machine's. A remote project, or another machine that shares this file, needs acpscope there too.";

/// Stands for the command of an entry that has none.
pub const REGISTRY_ENTRY: &str = "\"type\": \"registry\"";

/// A variable that Zed sets for an agent. It gives way to a registry entry's `env`, and overrides a custom one's.
struct ZedVariable {
    agent: &'static str,
    name: &'static str,
}

const ZED_VARIABLES: &[ZedVariable] = &[
    ZedVariable { agent: "claude-acp", name: "ANTHROPIC_API_KEY" },
    ZedVariable { agent: "codex-acp", name: "CODEX_API_KEY" },
    ZedVariable { agent: "codex-acp", name: "OPEN_AI_API_KEY" },
    ZedVariable { agent: "gemini", name: "GEMINI_API_KEY" },
];

/// Older entries have no `type`. They are custom if they have a command.
pub fn read_command<'a>(entry: &AgentEntry<'a>) -> Result<EntryCommand<'a>, String> {
    match entry.text("type") {
        None if entry.member("command").is_none() => {
            Err("it is in an older form, with no command; let Zed update its settings first".into())
        }
        None | Some("custom") => EntryCommand::with_args(entry),
        Some(kind) => Err(format!("its type is `{kind}`, whose command only Zed knows")),
    }
}

/// Zed starts a command through the user's shell.
pub fn judge(wrapped: &WrappedCommand) -> Result<(), String> {
    if needs_shell(&wrapped.agent) || wrapped.agent[0].starts_with('~') { Err(NEEDS_SHELL.into()) } else { Ok(()) }
}

/// Zed expands a `~` in `command`, and not in `args`.
pub fn expand_home(program: &str, home: &str) -> Option<String> {
    program.strip_prefix('~').filter(|rest| rest.starts_with(['/', '\\'])).map(|rest| format!("{home}{rest}"))
}

pub fn abbreviate_home(program: &str, home: &str) -> Option<String> {
    program.strip_prefix(home).filter(|rest| rest.starts_with(['/', '\\'])).map(|rest| format!("~{rest}"))
}

pub fn is_from_registry(entry: &AgentEntry) -> bool {
    entry.text("type") == Some("registry")
}

/// Makes it a custom entry. The error is the reason why it is left alone.
pub fn wrap_registry_entry(
    document: &JsoncDocument,
    entry: &AgentEntry,
    installed: &[InstalledAgent],
    request: &WrapRequest,
) -> Result<EntryEdit, String> {
    let kind = entry.member("type").ok_or("it has no `type`")?;
    if entry.member("command").is_some() || entry.member("args").is_some() {
        return Err("it is a registry entry that has a `command` or `args` too; remove them, or make it custom".into());
    }
    let is_set = |it: &&ZedVariable| it.agent == entry.name && entry.variable(it.name).is_some_and(|it| !it.is_empty());
    if let Some(ZedVariable { name, .. }) = ZED_VARIABLES.iter().find(is_set) {
        return Err(format!("its `env` sets {name}, which Zed would override, so another account could be billed"));
    }
    let agent = installed.iter().find(|agent| agent.command.id == entry.name);
    let agent = agent.ok_or("Zed's copy of the registry does not list it; start it once in Zed")?;
    let updates = match agent.version.as_ref().map_err(String::clone)? {
        AgentVersion::Downloaded => "stops updating it. To update it: undo, start it once in Zed, and set up again",
        AgentVersion::FetchedAtStart => "leaves it to npx, which downloads each new version at its first start",
    };
    let words = request.wrap_installed(agent);
    Ok(EntryEdit {
        decision: AgentDecision::Wrap { before: REGISTRY_ENTRY.into(), after: entry.show(&words) },
        note: Some(format!("Zed shows it by its key, with no icon, and {updates}.")),
        splices: vec![
            Splice::replace(&kind.value, "\"custom\"".into()),
            document.insert_members_after(kind, &jsonc::command_members(&words)),
        ],
    })
}

/// Nothing unless the entry came from the registry and can go back there whole.
pub fn restore_registry_entry(
    document: &JsoncDocument,
    entry: &AgentEntry,
    wrapped: &WrappedCommand,
) -> Option<Vec<Splice>> {
    RegistryCommand::read(&wrapped.agent).filter(|command| command.id == entry.name && command.arguments.is_empty())?;
    let mut splices = document.remove_members(entry.object, |name| name == "command" || name == "args");
    splices.push(Splice::replace(&entry.member("type")?.value, "\"registry\"".into()));
    Some(splices)
}
