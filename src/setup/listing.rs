//! Which of a file's agents are wrapped, and what each needs in order to start.

use super::agent_entry;
use super::editor::Editor;
use super::jsonc::JsoncDocument;
use super::registry::RegistryCommand;
use super::words::{WrappedBy, wrapped_by};

pub struct ListedAgent {
    pub name: String,
    pub wrapped_by: WrappedBy,
    /// Why its command cannot be read, if it has one.
    pub problem: Option<String>,
    /// The entry's program, and the one that it wraps. None if the editor itself finds the agent.
    pub programs: Vec<String>,
    /// The `PATH` in the entry's `env`.
    pub path: Option<String>,
    pub registry: Option<RegistryCommand>,
}

pub fn list_agents(editor: Editor, text: &str) -> Result<Vec<ListedAgent>, String> {
    let document = JsoncDocument::parse(text)?;
    let mut agents = Vec::new();
    for entry in agent_entry::entries(&document, editor.section())? {
        let (words, problem) = match editor.read_command(&entry) {
            Ok(command) => (command.words, None),
            Err(reason) => (Vec::new(), entry.has_command().then_some(reason)),
        };
        let wrapped_by = wrapped_by(&words);
        let mut programs = Vec::from_iter(words.first());
        if wrapped_by != WrappedBy::Nobody {
            programs.extend(words.iter().skip_while(|word| *word != "--").nth(1));
        }
        agents.push(ListedAgent {
            name: entry.name.into(),
            wrapped_by,
            problem,
            programs: programs.into_iter().cloned().collect(),
            path: entry.variable("PATH").map(String::from),
            registry: RegistryCommand::within(&words),
        });
    }
    Ok(agents)
}
