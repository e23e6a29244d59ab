//! What is asked of `setup`, and what it would do.

use super::jsonc::Splice;
use super::registry::{InstalledAgent, RegistryCommand};
use super::words::{SetupMark, WrappedCommand};

pub struct WrapRequest {
    /// The paths to write.
    pub proxy: String,
    pub launcher: String,
    pub options: Vec<String>,
    pub earlier_options: EarlierOptions,
    pub choice: AgentChoice,
    pub home: String,
    pub is_windows: bool,
}

/// What becomes of the options of an entry that we wrapped earlier.
#[derive(Clone, Copy, PartialEq)]
pub enum EarlierOptions {
    Keep,
    /// They lose only `--no-export`.
    KeepAndExport,
    Replace,
}

impl WrapRequest {
    pub(super) fn wrap(&self, agent: Vec<String>, mark: SetupMark) -> WrappedCommand {
        WrappedCommand { proxy: self.proxy.clone(), mark, options: self.options.clone(), agent }
    }

    pub(super) fn wrap_installed(&self, agent: &InstalledAgent) -> Vec<String> {
        self.wrap(agent.command.words(&self.launcher), SetupMark::default()).words()
    }
}

/// The agents that the user named. No name means all.
#[derive(Clone, Default)]
pub struct AgentChoice(pub Vec<String>);

impl AgentChoice {
    pub fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    /// An agent goes by its key, and by its id in the registry.
    pub fn includes(&self, key: &str, registry_id: Option<&str>) -> bool {
        self.is_all() || self.0.iter().any(|chosen| chosen.eq_ignore_ascii_case(key) || registry_id == Some(chosen))
    }

    pub fn has(&self, agent: &AgentPlan) -> bool {
        self.includes(&agent.name, agent.registry_id.as_deref())
    }
}

pub struct SettingsPlan {
    /// The file's new text, if it changes.
    pub text: Option<String>,
    pub agents: Vec<AgentPlan>,
}

pub struct AgentPlan {
    pub name: String,
    pub registry_id: Option<String>,
    pub decision: AgentDecision,
    /// What the user loses by the change.
    pub note: Option<String>,
}

/// The commands are for printing, and hold no secrets.
#[derive(Debug, PartialEq)]
pub enum AgentDecision {
    Wrap { before: String, after: String },
    Update { before: String, after: String },
    Unwrap { before: String, after: String },
    Add { after: String },
    Remove { before: String },
    AlreadyWrapped,
    WrappedByUser,
    NotWrapped,
    Leave { reason: String },
}

impl AgentDecision {
    /// Whether the entry runs our proxy afterwards.
    pub fn uses_proxy(&self) -> bool {
        use AgentDecision::{Add, AlreadyWrapped, Update, Wrap};
        matches!(self, Wrap { .. } | Update { .. } | Add { .. } | AlreadyWrapped)
    }
}

/// The decision on one entry, with the edits that carry it out.
pub(super) struct EntryEdit {
    pub decision: AgentDecision,
    pub note: Option<String>,
    pub splices: Vec<Splice>,
}

impl EntryEdit {
    pub fn none(decision: AgentDecision) -> EntryEdit {
        EntryEdit { decision, note: None, splices: Vec::new() }
    }
}

/// Gathers the edits of the chosen agents.
pub(super) struct PlanBuilder<'a> {
    choice: &'a AgentChoice,
    pub agents: Vec<AgentPlan>,
    pub splices: Vec<Splice>,
}

impl<'a> PlanBuilder<'a> {
    pub fn new(choice: &'a AgentChoice) -> PlanBuilder<'a> {
        PlanBuilder { choice, agents: Vec::new(), splices: Vec::new() }
    }

    /// `words` is the entry's command, if it has one.
    pub fn add(&mut self, name: &str, words: &[String], edit: EntryEdit) {
        let registry_id = RegistryCommand::within(words).map(|command| command.id);
        let agent = AgentPlan { name: name.into(), registry_id, decision: edit.decision, note: edit.note };
        if self.choice.has(&agent) {
            self.agents.push(agent);
            self.splices.extend(edit.splices);
        }
    }
}
