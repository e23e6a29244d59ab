//! A prompt and all that follows until its answer.

use super::inferred_calls::infer_model_calls;
use super::join::{Nested, tree_order};
use super::{End, ModelCall, SeenChange, Step, StepKind, StepSource, ToolCall, TurnDetails, Verdict, mark_duplicates};
use crate::acp::{Basis, Cost, Costs, Usage};
use crate::conversation::{Context, Outcome};
use crate::wire::Micros;
use std::ops::Range;

/// The steps between two turns are grouped in the same way, with no number. A program's outermost agent is a turn too.
#[derive(Clone, Debug, Default)]
pub struct Turn {
    /// Counts from 1 through its session.
    pub number: Option<u64>,
    /// Each is followed by those under it. In a numbered turn, the first is the turn's own step.
    pub steps: Vec<Step>,
    /// In order of time.
    pub usage_reports: Vec<Step>,
    /// In the order in which they were taken. They are never listed.
    pub snapshots: Vec<Step>,
    /// What those found changed.
    pub seen_changes: Vec<SeenChange>,
    /// How many steps there was no room for.
    pub omitted: u64,
    /// Set when its findings are, once it has ended.
    pub verdict: Option<Verdict>,
}

impl Turn {
    /// The steps may come in any order.
    pub fn new(number: Option<u64>, steps: Vec<Step>) -> Turn {
        Turn::of_ordered(number, in_tree_order(steps))
    }

    pub(super) fn of_ordered(number: Option<u64>, mut steps: Vec<Step>) -> Turn {
        let is_report = |step: &mut Step| matches!(step.kind, StepKind::UsageReport(_));
        let mut usage_reports = Vec::from_iter(steps.extract_if(.., is_report));
        usage_reports.sort_by_key(|report| report.start);
        let mut snapshots = Vec::from_iter(steps.extract_if(.., |step| step.snapshot().is_some()));
        snapshots.sort_by_key(|snapshot| snapshot.order);
        mark_duplicates(&mut steps);
        if number.is_some() && steps.first().is_some_and(|root| root.is_turn() && is_on_wire(root)) {
            steps.extend(infer_model_calls(&steps, &usage_reports));
            steps = in_tree_order(steps);
        }
        let mut turn = Turn { number, steps, usage_reports, snapshots, ..Turn::default() };
        turn.steps.extend(turn.root().and_then(end_of_turn));
        turn.steps.shrink_to_fit();
        for step in turn.steps.iter_mut().chain(&mut turn.usage_reports) {
            step.turn = number;
        }
        turn.seen_changes = turn.find_seen_changes();
        turn
    }

    /// The steps that were read from a source, so that they can be joined with more.
    pub(super) fn into_steps(self) -> impl Iterator<Item = Step> {
        let read = self.steps.into_iter().filter(|step| step.source != StepSource::Inferred);
        read.chain(self.usage_reports).chain(self.snapshots)
    }

    /// The turn's own step.
    pub fn root(&self) -> Option<&Step> {
        self.number.and(self.steps.first())
    }

    /// Nothing for a turn that is not ACP's.
    pub fn details(&self) -> Option<&TurnDetails> {
        self.root()?.turn_details()
    }

    /// All but the turn's own step.
    pub fn inner_steps(&self) -> &[Step] {
        &self.steps[usize::from(self.root().is_some())..]
    }

    pub fn listed_steps(&self) -> impl Iterator<Item = &Step> {
        self.inner_steps().iter().filter(|step| step.is_listed())
    }

    pub fn has_ended(&self) -> bool {
        self.root().is_some_and(|root| root.end.is_some())
    }

    /// Where this is false, nothing may be said of the turn's time.
    pub fn has_duration(&self) -> bool {
        self.root().map_or_else(|| !self.steps.iter().any(|step| step.is_untimed), Step::has_duration)
    }

    /// The places of the step at `place` and of all under it.
    pub fn subtree(&self, place: usize) -> Range<usize> {
        let depth = self.steps[place].depth;
        place..place + 1 + self.steps[place + 1..].iter().take_while(|step| step.depth > depth).count()
    }

    /// The places of the steps above the one at `place`, the nearest first.
    pub fn ancestors(&self, place: usize) -> impl Iterator<Item = usize> {
        let parent_of = |&child: &usize| {
            let depth = self.steps[child].depth.checked_sub(1)?;
            self.steps[..child].iter().rposition(|step| step.depth <= depth)
        };
        std::iter::successors(parent_of(&place), parent_of)
    }

    /// The steps that have ended, in the order in which they did.
    pub fn ended_steps(&self) -> Vec<&Step> {
        let mut ended = Vec::from_iter(self.steps.iter().filter(|step| step.end.is_some()));
        ended.sort_by_key(|step| step.last_moment());
        ended
    }

    /// The calls that the agent reported.
    pub fn tool_calls(&self) -> impl Iterator<Item = (&Step, &ToolCall)> {
        self.steps.iter().filter_map(|step| Some((step, step.agent_tool_call()?)))
    }

    /// Each once, those of subagents included.
    pub fn model_calls(&self) -> impl Iterator<Item = (&Step, &ModelCall)> {
        self.steps.iter().filter(|step| !step.duplicate.call).filter_map(|step| Some((step, step.model_call()?)))
    }

    /// From the first start to the last end. What is open lasts until `now`.
    pub fn extent(&self, now: Micros) -> Range<Micros> {
        let listed = || self.steps.iter().filter(|step| step.is_listed());
        let start = listed().map(|step| step.start.t).min().or(self.steps.first().map(|step| step.start.t));
        let end_of = |step: &Step| step.end.map_or(now, |end| end.at.t).max(step.start.t);
        // A log may go on for days after it has dropped a step.
        let known_end_of =
            |step: &Step| if step.outcome() == Some(Outcome::Unknown) { step.start.t } else { end_of(step) };
        let root = self.root().filter(|root| root.outcome() != Some(Outcome::Unknown));
        let end = root.map(end_of).or_else(|| listed().map(known_end_of).max());
        start.unwrap_or(0)..end.or(start).unwrap_or(0)
    }

    pub fn usage(&self) -> Option<Usage> {
        usage_of(&self.steps)
    }

    pub fn costs(&self) -> Costs {
        costs_of(&self.steps)
    }

    /// The model that the agent names for the turn, or else that of its last call.
    pub fn model(&self) -> Option<&str> {
        self.root().and_then(Step::model).or_else(|| self.steps.iter().rev().find_map(Step::model))
    }

    /// The model that one of its steps names, or else the one that the agent names for the turn.
    pub fn model_of<'a>(&'a self, step: &'a Step) -> Option<&'a str> {
        step.model().or_else(|| self.root()?.model())
    }

    pub fn context(&self) -> Option<Context> {
        self.details()?.context
    }
}

fn in_tree_order(mut steps: Vec<Step>) -> Vec<Step> {
    let mut ordered = Vec::with_capacity(steps.len() + 1);
    for Nested { place, depth } in tree_order(&mut steps) {
        ordered.push(Step { depth, ..std::mem::take(&mut steps[place]) });
    }
    ordered
}

/// The wire and the agent's own records tell of the same calls, so the larger of their sums stands.
pub fn usage_of(steps: &[Step]) -> Option<Usage> {
    let sum = |on_wire: bool| {
        let mut usages = steps.iter().filter(|step| is_on_wire(step) == on_wire).filter_map(Step::usage);
        let mut sum = usages.next()?.clone();
        for usage in usages {
            sum = Usage { tokens: sum.tokens.plus(usage.tokens), basis: Basis::SumOfCalls, by_model: Vec::new() };
        }
        Some(sum)
    };
    // Of two that are equal, the last is taken.
    [sum(false), sum(true)].into_iter().flatten().max_by_key(|usage| usage.tokens.total())
}

/// As `usage_of`, for each currency.
pub fn costs_of(steps: &[Step]) -> Costs {
    let sum = |on_wire: bool| -> Costs {
        steps.iter().filter(|step| is_on_wire(step) == on_wire).filter_map(Step::cost).collect()
    };
    let (mut costs, others) = (sum(true), sum(false));
    for other in others.iter() {
        let more = other.amount - costs.amount(other.currency.as_deref()).unwrap_or(0.0);
        if more >= 0.0 {
            costs.add(&Cost { amount: more, currency: other.currency.clone() });
        }
    }
    costs
}

pub(super) fn is_on_wire(step: &Step) -> bool {
    step.source == StepSource::Wire
}

fn end_of_turn(turn: &Step) -> Option<Step> {
    let end: End = turn.end.filter(|_| turn.is_turn())?;
    let mut step = Step {
        id: format!("{}.end", turn.id),
        parent: Some(turn.id.clone()),
        source: StepSource::Inferred,
        name: "end of turn".into(),
        start: end.at,
        end: Some(end),
        is_untimed: turn.is_untimed,
        error: turn.error.clone(),
        importance: turn.importance,
        kind: StepKind::TurnEnd,
        session: turn.session.clone(),
        depth: 1,
        ..Step::default()
    };
    step.duplicate.failure = true;
    Some(step)
}
