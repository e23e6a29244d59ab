//! JetBrains' IDEs. Their registry's agents are not in the settings, so each gets a second, wrapped entry there.

use super::agent_entry::{self, AgentEntry};
use super::command::EntryCommand;
use super::jsonc::{self, JsoncDocument};
use super::plan::{AgentDecision, AgentPlan, SettingsPlan, WrapRequest};
use super::registry::{InstalledAgent, RegistryCommand};
use super::words::{WrappedCommand, shell_line};
use crate::wire::quote;

pub const SECTION: &str = "agent_servers";

const SECOND_AGENT: &str = "This is a second agent, to choose in the chat. The first stays unwrapped, and keeps its \
                            chats and any sign-in that the IDE gives it.";

/// Extends a plan for `text`, whose agents are `entries`.
pub fn add_registry_agents(
    plan: &mut SettingsPlan,
    text: &str,
    entries: &[AgentEntry],
    installed: &[InstalledAgent],
    request: &WrapRequest,
) -> Result<(), String> {
    let commands = entries.iter().filter_map(|entry| EntryCommand::with_args(entry).ok());
    let present = Vec::from_iter(commands.filter_map(|command| Some(RegistryCommand::within(&command.words)?.id)));
    let mut members = Vec::new();
    for agent in installed.iter().filter(|agent| !present.contains(&agent.command.id)) {
        let (name, words) = (format!("{} (acpscope)", agent.name), request.wrap_installed(agent));
        let is_taken = entries.iter().any(|it| it.name == name) || plan.agents.iter().any(|it| it.name == name);
        let obstacle = agent.version.clone().err().or_else(|| is_taken.then(|| format!("the name '{name}' is taken")));
        let registry_id = Some(agent.command.id.clone());
        let planned = match obstacle {
            Some(reason) => AgentPlan {
                name: agent.name.clone(),
                registry_id,
                decision: AgentDecision::Leave { reason },
                note: None,
            },
            None => {
                let decision = AgentDecision::Add { after: shell_line(&words) };
                AgentPlan { name: name.clone(), registry_id, decision, note: Some(SECOND_AGENT.into()) }
            }
        };
        if request.choice.has(&planned) {
            if planned.decision.uses_proxy() {
                members.push(format!("{}: {{ {} }}", quote(&name), jsonc::command_members(&words).join(", ")));
            }
            plan.agents.push(planned);
        }
    }
    if !members.is_empty() {
        let text = with_section(plan.text.as_deref().unwrap_or(text))?;
        let document = JsoncDocument::parse(&text)?;
        let section = agent_entry::section(&document, SECTION)?.ok_or(format!("its \"{SECTION}\" is not an object"))?;
        plan.text = Some(document.spliced(vec![document.append_members(section, 1, &members)])?);
    }
    Ok(())
}

fn with_section(text: &str) -> Result<String, String> {
    let document = JsoncDocument::parse(text)?;
    let (section, end) = (format!("\"{SECTION}\": {{}}"), document.line_end());
    match &document.root {
        Some(root) if jsonc::member(root, SECTION).is_some() => Ok(text.into()),
        Some(root) => document.spliced(vec![document.append_members(root, 0, &[section])]),
        // A comment may run to the end of the text.
        None => Ok(format!("{text}{}{{{end}  {section}{end}}}{end}", if text.contains('/') { end } else { "" })),
    }
}

/// An entry that we added is kept, unwrapped, once the user has put something of their own in it.
pub fn is_wholly_ours(entry: &AgentEntry, wrapped: &WrappedCommand) -> bool {
    let is_launch = RegistryCommand::read(&wrapped.agent).is_some_and(|command| command.arguments.is_empty());
    is_launch && entry.object.properties.len() == 2
}
