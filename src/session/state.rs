//! A session as it stood at a moment: the sum of the changes up to there.

use super::turn::is_on_wire;
use super::{FileChange, NoteKind, Part, Step, StepKind, StepSource, Turn};
use crate::acp::{Cost, Costs, PlanEntry, Tokens};
use crate::conversation::{Context, Moment};
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Change {
    pub at: Moment,
    /// The index of the step that made it. For a usage report or a change of no one call, that of the first step of its turn.
    pub step: usize,
    pub effect: Effect,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Plan(Vec<PlanEntry>),
    Mode(String),
    Model(String),
    Context(Context),
    File(FileChange),
    /// What the total rises by, as is `Cost`.
    Tokens(Tokens),
    Cost(Cost),
    /// In dollars, and only in a turn that reports no cost.
    Estimate(f64),
    ToolCall,
    Failure,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub plan: Option<Vec<PlanEntry>>,
    pub mode: Option<String>,
    pub model: Option<String>,
    pub context: Option<Context>,
    pub tokens: Tokens,
    pub costs: Costs,
    /// Of the turns that report no cost.
    pub estimated_dollars: Option<f64>,
    pub tool_calls: u64,
    pub failures: u64,
    /// By the number of their last change.
    files: BTreeMap<u64, ChangedFile>,
    last_change_of: BTreeMap<String, u64>,
    file_changes: u64,
}

#[derive(Clone, Debug)]
pub struct ChangedFile {
    /// All its changes so far.
    pub change: FileChange,
    /// The index of the last step that changed it.
    pub step: usize,
}

impl State {
    pub fn apply(&mut self, change: &Change) {
        match &change.effect {
            Effect::Plan(entries) => self.plan = Some(entries.clone()),
            Effect::Mode(mode) => self.mode = Some(mode.clone()),
            Effect::Model(model) => self.model = Some(model.clone()),
            Effect::Context(context) => self.context = Some(*context),
            Effect::File(file) => self.change_file(file, change.step),
            Effect::Tokens(tokens) => self.tokens = self.tokens.plus(*tokens),
            Effect::Cost(cost) => self.costs.add(cost),
            Effect::Estimate(dollars) => *self.estimated_dollars.get_or_insert(0.0) += dollars,
            Effect::ToolCall => self.tool_calls += 1,
            Effect::Failure => self.failures += 1,
        }
    }

    fn change_file(&mut self, file: &FileChange, step: usize) {
        self.file_changes += 1;
        let earlier = self.last_change_of.insert(file.path.clone(), self.file_changes);
        let change = match earlier.and_then(|number| self.files.remove(&number)) {
            Some(mut known) => {
                known.change.add(file);
                known.change
            }
            None => file.clone(),
        };
        self.files.insert(self.file_changes, ChangedFile { change, step });
    }

    /// The last changed comes first.
    pub fn files(&self) -> impl ExactSizeIterator<Item = &ChangedFile> {
        self.files.values().rev()
    }
}

impl Turn {
    /// What the turn does to the state, in order of time. Its first step has the index `first_index`.
    pub(super) fn changes(&self, first_index: usize) -> Vec<Change> {
        let mut changes = Vec::new();
        let is_acp = self.details().is_some();
        for (index, step) in (first_index..).zip(&self.steps) {
            let mut change = |at, effect| changes.push(Change { at, step: index, effect });
            let end = step.last_moment();
            match &step.kind {
                StepKind::Plan(entries) => change(end, Effect::Plan(entries.clone())),
                StepKind::Note(NoteKind::Mode) => change(end, Effect::Mode(step.title.clone())),
                StepKind::Note(NoteKind::Model) => change(end, Effect::Model(step.title.clone())),
                StepKind::ToolCall(_) if step.agent_tool_call().is_some() && step.part != Part::End => {
                    change(step.start, Effect::ToolCall)
                }
                StepKind::Turn(details) if step.end.is_some() => {
                    details.context.into_iter().for_each(|context| change(end, Effect::Context(context)))
                }
                // One model call's tokens are its context. An ACP agent reports its own.
                StepKind::ModelCall(_) if !is_acp => {
                    if let Some(usage) = step.usage().filter(|usage| usage.tokens.input > Some(0)) {
                        change(end, Effect::Context(Context { used: usage.tokens.total(), size: None }));
                    }
                }
                _ => {}
            }
            // An inferred call only borrows the model that its turn ended with.
            let model = step.model().filter(|_| step.source != StepSource::Inferred);
            model.into_iter().for_each(|model| change(end, Effect::Model(model.into())));
            if step.is_failure() {
                change(end, Effect::Failure);
            }
        }
        for file in self.counted_changes() {
            changes.push(Change {
                at: file.at,
                step: first_index + file.place,
                effect: Effect::File(file.change.clone()),
            });
        }
        self.add_spend_changes(first_index, &mut changes);
        self.add_estimate_changes(first_index, &mut changes);
        changes.sort_by_key(|change| change.at);
        changes
    }

    /// At the turn's end, these add up to its `estimate`.
    fn add_estimate_changes(&self, first_index: usize, changes: &mut Vec<Change>) {
        let Some(root) = self.root().filter(|_| self.costs().is_empty()) else { return };
        let Some(mut rest) = self.estimate().cost().map(|cost| cost.amount) else { return };
        for (index, step) in (first_index..).zip(&self.steps).filter(|(_, step)| !is_on_wire(step)) {
            let Some(cost) = self.estimated_cost_of(step) else { continue };
            rest -= cost.amount;
            changes.push(Change { at: step.last_moment(), step: index, effect: Effect::Estimate(cost.amount) });
        }
        if root.end.is_some() {
            changes.push(Change { at: root.last_moment(), step: first_index, effect: Effect::Estimate(rest) });
        }
    }

    /// At the turn's end, these add up to its `usage` and `costs`.
    fn add_spend_changes(&self, first_index: usize, changes: &mut Vec<Change>) {
        let spenders = (first_index..).zip(&self.steps).filter(|(_, step)| step.spend.is_some() && step.end.is_some());
        let mut steps = Vec::from_iter(self.usage_reports.iter().map(|report| (first_index, report)).chain(spenders));
        steps.sort_by_key(|(_, step)| step.last_moment());
        let mut running = RunningSpend::default();
        for (index, step) in steps {
            let effects = running.add(step);
            changes.extend(effects.into_iter().map(|effect| Change { at: step.last_moment(), step: index, effect }));
        }
    }
}

/// What the wire and the agent's other records each say that a turn has spent so far. The larger stands.
#[derive(Default)]
struct RunningSpend {
    wire_tokens: Tokens,
    other_tokens: Tokens,
    shown_tokens: Tokens,
    wire_costs: Costs,
    other_costs: Costs,
    shown_costs: Costs,
}

impl RunningSpend {
    fn add(&mut self, step: &Step) -> Vec<Effect> {
        let mut effects = Vec::new();
        let (tokens, costs) = match is_on_wire(step) {
            true => (&mut self.wire_tokens, &mut self.wire_costs),
            false => (&mut self.other_tokens, &mut self.other_costs),
        };
        if let Some(usage) = step.usage() {
            *tokens = tokens.plus(usage.tokens);
            if tokens.total() > self.shown_tokens.total() {
                effects.push(Effect::Tokens(tokens.minus(self.shown_tokens)));
                self.shown_tokens = *tokens;
            }
        }
        let cost_so_far = match (&step.kind, step.cost()) {
            (StepKind::UsageReport(report), _) => {
                effects.extend(report.context.map(Effect::Context));
                report.turn_cost.clone()
            }
            (_, Some(cost)) => {
                costs.add(cost);
                costs.amount(cost.currency.as_deref()).map(|amount| Cost { amount, ..cost.clone() })
            }
            _ => None,
        };
        if let Some(so_far) = cost_so_far {
            let shown = self.shown_costs.amount(so_far.currency.as_deref());
            let rise = Cost { amount: so_far.amount - shown.unwrap_or(0.0), ..so_far };
            if rise.amount > 0.0 {
                self.shown_costs.add(&rise);
                effects.push(Effect::Cost(rise));
            }
        }
        effects
    }
}
