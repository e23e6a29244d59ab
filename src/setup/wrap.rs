//! Plans the wrapping of a file's agents.

use super::agent_entry::{self, AgentEntry};
use super::command::EntryCommand;
use super::editor::Editor;
use super::jsonc::JsoncDocument;
use super::plan::{AgentDecision, EarlierOptions, EntryEdit, PlanBuilder, SettingsPlan, WrapRequest};
use super::registry::{InstalledAgent, RegistryCommand};
use super::words::{SetupMark, WrappedBy, WrappedCommand, names_tape_folder, wrapped_by};
use super::{jetbrains, zed};

/// `text` is empty if there is no file. `installed` holds the agents of the editor's registry.
/// The error is the reason why the whole file is left alone.
pub fn plan_wrap(
    editor: Editor,
    text: &str,
    installed: &[InstalledAgent],
    request: &WrapRequest,
) -> Result<SettingsPlan, String> {
    let document = JsoncDocument::parse(text)?;
    let entries = agent_entry::entries(&document, editor.section())?;
    let mut builder = PlanBuilder::new(&request.choice);
    for entry in &entries {
        let command = editor.read_command(entry);
        let words = command.as_ref().map(|command| command.words.clone()).unwrap_or_default();
        let edit = if editor == Editor::Zed && zed::is_from_registry(entry) {
            zed::wrap_registry_entry(&document, entry, installed, request)
        } else {
            command.and_then(|command| edit_entry(editor, &document, entry, &command, request))
        };
        builder.add(entry.name, &words, edit.unwrap_or_else(|reason| EntryEdit::none(AgentDecision::Leave { reason })));
    }
    let PlanBuilder { agents, splices, .. } = builder;
    let edited = (!splices.is_empty()).then(|| document.spliced(splices)).transpose()?;
    let mut plan = SettingsPlan { text: edited, agents };
    if editor == Editor::JetBrains {
        jetbrains::add_registry_agents(&mut plan, text, &entries, installed, request)?;
    }
    Ok(plan)
}

/// The error is the reason why the entry is left alone.
fn edit_entry(
    editor: Editor,
    document: &JsoncDocument,
    entry: &AgentEntry,
    command: &EntryCommand,
    request: &WrapRequest,
) -> Result<EntryEdit, String> {
    let before = entry.show(&command.words);
    if let Some(old) = WrappedCommand::read(&command.words) {
        let new = updated(&old, request);
        if new.words() == old.words() {
            return Ok(EntryEdit::none(AgentDecision::AlreadyWrapped));
        }
        editor.judge(entry, command, &new, request.is_windows)?;
        let decision = AgentDecision::Update { before, after: entry.show(&new.words()) };
        return Ok(EntryEdit { decision, note: None, splices: command.rewrap(document, &old, &new) });
    }
    if wrapped_by(&command.words) == WrappedBy::User {
        return Ok(EntryEdit::none(AgentDecision::WrappedByUser));
    }
    let mut agent = command.words.clone();
    let mut mark = SetupMark { added_args: command.lacks_args(), expanded_home: false };
    if let Some(program) = zed::expand_home(&agent[0], &request.home).filter(|_| editor == Editor::Zed) {
        (agent[0], mark.expanded_home) = (program, true);
    }
    let wrapped = request.wrap(agent, mark);
    let loss = editor.judge(entry, command, &wrapped, request.is_windows)?;
    let note = loss.or_else(|| warn_of_other_tape_folder(entry, &wrapped));
    let decision = AgentDecision::Wrap { before, after: entry.show(&wrapped.words()) };
    Ok(EntryEdit { decision, note, splices: command.wrap(document, &wrapped) })
}

/// The proxy gets the entry's `env` too, and finds its folder of tapes by these variables.
fn warn_of_other_tape_folder(entry: &AgentEntry, wrapped: &WrappedCommand) -> Option<String> {
    let name = ["XDG_STATE_HOME", "HOME"].into_iter().find(|name| entry.variable(name).is_some())?;
    let advice = "To choose their folder: acpscope setup -- --tape-dir FOLDER";
    (!names_tape_folder(&wrapped.options))
        .then(|| format!("Its `env` sets {name}, so `acpscope show` may not find its tapes. {advice}"))
}

/// An entry runs the acpscope that last ran `setup`, which repairs a path that is gone.
fn updated(old: &WrappedCommand, request: &WrapRequest) -> WrappedCommand {
    let mut new = old.clone();
    new.proxy = request.proxy.clone();
    match request.earlier_options {
        EarlierOptions::Keep => {}
        EarlierOptions::KeepAndExport => new.options.retain(|option| option != "--no-export"),
        EarlierOptions::Replace => new.options = request.options.clone(),
    }
    if RegistryCommand::read(&old.agent).is_some() {
        new.agent[0] = request.launcher.clone();
    }
    new
}
