//! Plans the removal of our part of a file, whatever else has changed in it.

use super::agent_entry::{self, AgentEntry};
use super::command::EntryCommand;
use super::editor::Editor;
use super::jsonc::JsoncDocument;
use super::plan::{AgentChoice, AgentDecision, EntryEdit, PlanBuilder, SettingsPlan};
use super::registry::RegistryCommand;
use super::words::{WrappedBy, WrappedCommand, wrapped_by};
use super::{jetbrains, zed};
use std::collections::BTreeSet;

const STILL_LAUNCHED: &str =
    "It still needs acpscope-debugger to start. The registry's own entry would lose your edits.";

/// The error is the reason why the whole file is left alone.
pub fn plan_undo(editor: Editor, text: &str, choice: &AgentChoice, home: &str) -> Result<SettingsPlan, String> {
    let document = JsoncDocument::parse(text)?;
    let mut builder = PlanBuilder::new(choice);
    for entry in agent_entry::entries(&document, editor.section())? {
        match editor.read_command(&entry) {
            Ok(command) => {
                builder.add(entry.name, &command.words, undo_entry(editor, &document, &entry, &command, home))
            }
            Err(reason) if entry.has_command() => {
                builder.add(entry.name, &[], EntryEdit::none(AgentDecision::Leave { reason }))
            }
            Err(_) => builder.add(entry.name, &[], EntryEdit::none(AgentDecision::NotWrapped)),
        }
    }
    let PlanBuilder { agents, mut splices, .. } = builder;
    let removed = agents.iter().filter(|agent| matches!(agent.decision, AgentDecision::Remove { .. }));
    let removed = BTreeSet::from_iter(removed.map(|agent| agent.name.as_str()));
    if let Some(section) = agent_entry::section(&document, editor.section())? {
        splices.extend(document.remove_members(section, |name| removed.contains(name)));
    }
    let text = (!splices.is_empty()).then(|| document.spliced(splices)).transpose()?;
    Ok(SettingsPlan { text, agents })
}

fn undo_entry(
    editor: Editor,
    document: &JsoncDocument,
    entry: &AgentEntry,
    command: &EntryCommand,
    home: &str,
) -> EntryEdit {
    let Some(wrapped) = WrappedCommand::read(&command.words) else {
        let is_users = wrapped_by(&command.words) == WrappedBy::User;
        return EntryEdit::none(if is_users { AgentDecision::WrappedByUser } else { AgentDecision::NotWrapped });
    };
    let before = entry.show(&command.words);
    if editor == Editor::JetBrains && jetbrains::is_wholly_ours(entry, &wrapped) {
        return EntryEdit::none(AgentDecision::Remove { before });
    }
    if editor == Editor::Zed
        && let Some(splices) = zed::restore_registry_entry(document, entry, &wrapped)
    {
        let decision = AgentDecision::Unwrap { before, after: zed::REGISTRY_ENTRY.into() };
        return EntryEdit { decision, note: None, splices };
    }
    let mut agent = wrapped.agent.clone();
    if let Some(program) = zed::abbreviate_home(&agent[0], home).filter(|_| wrapped.mark.expanded_home) {
        agent[0] = program;
    }
    let splices = command.unwrap(document, entry, &wrapped, &agent[0]);
    let note = RegistryCommand::read(&agent).map(|_| STILL_LAUNCHED.to_owned());
    EntryEdit { decision: AgentDecision::Unwrap { before, after: entry.show(&agent) }, note, splices }
}
