//! The change to one settings file: planning it from the disk, and making it.

use crate::editor_files::{self, EditorPlaces, Original, SavedCopy, SettingsPlace};
use crate::setup::{self, AgentChoice, AgentDecision, AgentPlan, Editor, WrapRequest};

const SHARED_FILE: &str =
    "this file is often committed, and the path would be this machine's; --project wraps it anyway";

pub struct FilePlan {
    pub place: SettingsPlace,
    pub agents: Vec<AgentPlan>,
    pub change: Option<PlannedText>,
    /// Why the file, or a list of agents that goes with it, is left alone.
    pub problem: Option<String>,
}

/// No text means no file.
pub struct PlannedText {
    old: Option<String>,
    new: Option<String>,
    saved_copy: SavedCopyChange,
}

enum SavedCopyChange {
    Save(Original),
    /// For an undo of some agents, which must not fail for want of a copy.
    SaveIfPossible(Original),
    Forget,
}

impl FilePlan {
    pub fn wrap(place: SettingsPlace, places: &EditorPlaces, request: &WrapRequest, may_edit: bool) -> FilePlan {
        FilePlan::plan(place, |plan| {
            let (editor, path) = (plan.place.editor, &plan.place.path);
            let old = editor_files::read_settings(path)?;
            let installed = match places.registry(editor).map(|place| editor_files::installed_agents(&place)) {
                Some(Ok(installed)) => installed,
                Some(Err(problem)) => {
                    plan.problem = Some(format!("The registry's agents are left alone, because of {problem}"));
                    Vec::new()
                }
                None => Vec::new(),
            };
            let planned = setup::plan_wrap(editor, old.as_deref().unwrap_or_default(), &installed, request)?;
            plan.agents = planned.agents;
            if !may_edit {
                for agent in &mut plan.agents {
                    if matches!(agent.decision, AgentDecision::Wrap { .. } | AgentDecision::Update { .. }) {
                        (agent.decision, agent.note) = (AgentDecision::Leave { reason: SHARED_FILE.into() }, None);
                    }
                }
            } else if planned.text.is_some() {
                let original = match &old {
                    Some(old) => original(&plan.place, old, &request.home)?,
                    None => Original::NoFile,
                };
                plan.change = Some(PlannedText { old, new: planned.text, saved_copy: SavedCopyChange::Save(original) });
            }
            Ok(())
        })
    }

    pub fn undo(place: SettingsPlace, choice: &AgentChoice, home: &str) -> FilePlan {
        FilePlan::plan(place, |plan| {
            let Some(old) = editor_files::read_settings(&plan.place.path)? else { return Ok(()) };
            let planned = setup::plan_undo(plan.place.editor, &old, choice, home)?;
            plan.agents = planned.agents;
            let Some(text) = planned.text else { return Ok(()) };
            let original = original(&plan.place, &old, home)?;
            plan.change = Some(if has_our_part(plan.place.editor, &text, home)? {
                PlannedText { old: Some(old), new: Some(text), saved_copy: SavedCopyChange::SaveIfPossible(original) }
            } else {
                let new = match original {
                    // The user has since moved it, as into their dotfiles, so it is theirs now.
                    Original::NoFile if plan.place.path.is_symlink() => Some(text),
                    Original::NoFile => None,
                    Original::Text(text) => Some(text),
                };
                PlannedText { old: Some(old), new, saved_copy: SavedCopyChange::Forget }
            });
            Ok(())
        })
    }

    /// A file that cannot be written keeps its list of changes, for the user to make by hand.
    fn plan(place: SettingsPlace, fill: impl FnOnce(&mut FilePlan) -> Result<(), String>) -> FilePlan {
        let mut plan = FilePlan { place, agents: Vec::new(), change: None, problem: None };
        let mut result = fill(&mut plan);
        if plan.change.is_some() {
            result = editor_files::check_writable(&plan.place.path);
        }
        if let Err(problem) = result {
            (plan.change, plan.problem) = (None, Some(format!("This file is left alone, because {problem}")));
        }
        plan
    }
}

impl PlannedText {
    pub fn apply(self, place: &SettingsPlace) -> Result<(), String> {
        let replace = || editor_files::replace_settings(&place.path, self.old.as_deref(), self.new.as_deref());
        let save = |original| SavedCopy::save(&place.path, original, self.new.as_deref().unwrap_or_default());
        match self.saved_copy {
            SavedCopyChange::Save(original) => save(original).and_then(|()| replace()),
            SavedCopyChange::SaveIfPossible(original) => replace().map(|()| _ = save(original)),
            SavedCopyChange::Forget => replace().map(|()| SavedCopy::forget(&place.path)),
        }
    }
}

fn has_our_part(editor: Editor, text: &str, home: &str) -> Result<bool, String> {
    Ok(setup::plan_undo(editor, text, &AgentChoice::default(), home)?.text.is_some())
}

/// The file with nothing of ours in it.
fn original(place: &SettingsPlace, text: &str, home: &str) -> Result<Original, String> {
    if let Some(original) = SavedCopy::original(&place.path, text) {
        return Ok(original);
    }
    let undone = setup::plan_undo(place.editor, text, &AgentChoice::default(), home)?;
    Ok(Original::Text(undone.text.unwrap_or_else(|| text.into())))
}
