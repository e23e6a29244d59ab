//! Puts together what several copies, parts or sources say of one step, and sorts steps into turns.

use super::{Part, Step, StepKind, StepSource, Turn};
use crate::conversation::Outcome;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::mem::{Discriminant, discriminant};

/// Takes steps and parts of steps in order of time, and gives whole steps.
#[derive(Default)]
pub struct Joiner {
    steps: Vec<Step>,
    /// By id and by alias.
    places: HashMap<String, usize>,
    /// The starts that wait for an end, the oldest first.
    waiting: HashMap<Family, VecDeque<usize>>,
}

/// An end that names no start belongs to the oldest open start of its family.
#[derive(PartialEq, Eq, Hash)]
struct Family {
    kind: Discriminant<StepKind>,
    tool: String,
}

impl Family {
    fn of(step: &Step) -> Family {
        let tool = if step.tool_call().is_some() { step.name.clone() } else { String::new() };
        Family { kind: discriminant(&step.kind), tool }
    }
}

impl Joiner {
    /// A later copy of a step replaces the earlier one.
    pub fn push(&mut self, step: Step) {
        if let Some(&known) = self.places.get(&step.id) {
            if self.steps[known].id == step.id {
                self.steps[known] = step;
            }
            return;
        }
        let place = match self.start_of(&step) {
            Some(start) => start,
            None => self.steps.len(),
        };
        for id in step.aliases.iter().chain([&step.id]) {
            self.places.insert(id.clone(), place);
        }
        if place < self.steps.len() {
            return complete(&mut self.steps[place], step);
        }
        if step.part == Part::Start && step.source == StepSource::Event {
            self.waiting.entry(Family::of(&step)).or_default().push_back(place);
        }
        self.steps.push(step);
    }

    /// The step that this one is a later part of.
    fn start_of(&mut self, step: &Step) -> Option<usize> {
        if let Some(parent) = self.stated_start_of(step) {
            return Some(parent);
        }
        if step.part != Part::End || step.source != StepSource::Event {
            return None;
        }
        let waiting = self.waiting.get_mut(&Family::of(step))?;
        std::iter::from_fn(|| waiting.pop_front()).find(|&start| self.steps[start].part == Part::Start)
    }

    fn stated_start_of(&self, step: &Step) -> Option<usize> {
        let parent = *self.places.get(step.parent.as_ref()?)?;
        let start = &self.steps[parent];
        match step.part {
            Part::End if start.part == Part::Start && discriminant(&start.kind) == discriminant(&step.kind) => {
                Some(parent)
            }
            Part::Spend if start.id != step.id => Some(parent),
            _ => None,
        }
    }

    /// For a caller that has pushed each start before its end.
    pub fn into_steps(self) -> Vec<Step> {
        self.steps
    }

    /// Returns the turns in order. The first is numbered `first_number`.
    pub(super) fn into_turns(mut self, first_number: u64, has_wire: bool) -> Vec<Turn> {
        let mut merged = self.join_early_ends();
        let mut parents = self.parents();
        if has_wire {
            self.fit_spans_into_turns(&mut parents, &mut merged);
        }
        for (place, parent) in parents.iter().enumerate() {
            if let Some(parent) = *parent {
                self.steps[place].parent = Some(self.steps[*merged.get(&parent).unwrap_or(&parent)].id.clone());
            }
        }
        for (&place, &into) in &merged {
            let id = self.steps[place].id.clone();
            if !self.steps[into].aliases.contains(&id) {
                self.steps[into].aliases.push(id);
            }
        }
        // A long session's steps are not copied, and its tables are freed before the turns are made.
        drop((self.places, self.waiting, parents));
        let mut is_merged = (0..).map(|place| merged.contains_key(&place));
        self.steps.retain(|_| is_merged.next() == Some(false));
        into_turns(self.steps, first_number)
    }

    /// Joins the ends that came before their starts. Returns where each of them went.
    fn join_early_ends(&mut self) -> BTreeMap<usize, usize> {
        let mut merged = BTreeMap::new();
        for place in 0..self.steps.len() {
            if let Some(start) = self.stated_start_of(&self.steps[place]) {
                let end = self.steps[place].clone();
                complete(&mut self.steps[start], end);
                merged.insert(place, start);
            }
        }
        merged
    }

    fn parents(&self) -> Vec<Option<usize>> {
        self.steps.iter().map(|step| self.places.get(step.parent.as_ref()?).copied()).collect()
    }

    /// An ACP agent's own spans go inside the turn that the wire showed. Where both tell of one run or call, the
    /// wire's step stands.
    fn fit_spans_into_turns(&self, parents: &mut [Option<usize>], merged: &mut BTreeMap<usize, usize>) {
        let steps = &self.steps;
        if !steps.iter().any(|step| step.source == StepSource::Span) {
            return;
        }
        let mut turns = Vec::from_iter((0..steps.len()).filter(|&place| steps[place].is_turn()));
        turns.sort_by_key(|&turn| steps[turn].start);
        let mut wire_calls = BTreeMap::new();
        for (place, step) in steps.iter().enumerate().filter(|(_, step)| step.source == StepSource::Wire) {
            wire_calls.extend(step.agent_tool_call().map(|call| (&call.id, place)));
        }
        for (place, span) in steps.iter().enumerate().filter(|(_, step)| step.source == StepSource::Span) {
            let begun = turns.partition_point(|&turn| steps[turn].start.t <= span.start.t);
            let is_open = |turn: &usize| steps[*turn].end.is_none_or(|end| end.at.t >= span.start.t);
            let turn = turns[..begun].last().copied().filter(is_open).filter(|_| parents[place].is_none());
            match (&span.kind, turn) {
                (StepKind::ToolCall(call), _) if wire_calls.contains_key(&call.id) => {
                    merged.insert(place, wire_calls[&call.id]);
                }
                (StepKind::Agent, Some(turn)) => _ = merged.insert(place, turn),
                (_, Some(turn)) => parents[place] = Some(turn),
                _ => {}
            }
        }
    }
}

/// Adds a later part to a step.
fn complete(step: &mut Step, later: Step) {
    step.aliases.push(later.id);
    step.importance = step.importance.max(later.importance);
    step.duplicate.spend |= later.duplicate.spend;
    if let Some(mut spend) = later.spend {
        let earlier = step.spend.take().unwrap_or_default();
        spend.model = spend.model.or(earlier.model);
        spend.usage = spend.usage.or(earlier.usage);
        spend.cost = spend.cost.or(earlier.cost);
        step.spend = Some(spend);
    }
    if later.part == Part::Spend {
        return;
    }
    step.part = Part::Whole;
    // Some senders record both events once the work is done, and say how long it took.
    step.start.t = step.start.t.min(later.start.t);
    step.end = later.end;
    if let Some(end) = &mut step.end {
        end.at.t = end.at.t.max(step.start.t);
    }
    if later.end.is_some_and(|end| end.outcome != Outcome::Ok) {
        (step.error, step.error_code) = (later.error, later.error_code);
        step.duplicate.failure = later.duplicate.failure;
    }
    step.based_on.extend(later.based_on);
    step.prose = later.prose;
    if !later.paths.is_empty() {
        step.paths = later.paths;
    }
    match (&mut step.kind, later.kind) {
        (StepKind::ToolCall(call), StepKind::ToolCall(end)) => {
            call.exit_code = end.exit_code.or(call.exit_code);
            call.changes = end.changes;
            call.result_fingerprint = end.result_fingerprint;
        }
        (StepKind::Turn(details), StepKind::Turn(end)) => *details = end,
        // A model call is known by its answer, and an agent by its task if it had one.
        (StepKind::ModelCall(_), _) if !later.title.is_empty() => step.title = later.title,
        (StepKind::Agent, _) if step.title.is_empty() => step.title = later.title,
        _ => {}
    }
}

/// Each turn takes the steps under it. The steps between two turns form a group of their own.
fn into_turns(mut steps: Vec<Step>, mut number: u64) -> Vec<Turn> {
    let order = tree_order(&mut steps);
    let mut turns = Vec::new();
    let (mut group, mut group_is_turn) = (Vec::new(), false);
    let mut close = |group: Vec<Step>, is_turn: bool| {
        if !group.is_empty() {
            turns.push(Turn::of_ordered(is_turn.then_some(number), group));
            number += u64::from(is_turn);
        }
    };
    for Nested { place, depth } in order {
        let step = Step { depth, ..std::mem::take(&mut steps[place]) };
        if depth == 0 {
            let is_turn = step.is_turn() || step.kind == StepKind::Agent && step.source != StepSource::Wire;
            if is_turn || group_is_turn {
                close(std::mem::take(&mut group), group_is_turn);
            }
            group_is_turn = is_turn;
        }
        group.push(step);
    }
    close(group, group_is_turn);
    turns
}

/// Sorts the steps by their starts, and returns their places with each followed by those under it.
pub(super) fn tree_order(steps: &mut [Step]) -> Vec<Nested> {
    steps.sort_unstable_by(|a, b| (a.start.t, a.order, &a.id).cmp(&(b.start.t, b.order, &b.id)));
    let places: HashMap<&str, usize> =
        steps.iter().enumerate().map(|(place, step)| (step.id.as_str(), place)).collect();
    depth_first(steps.len(), |place| {
        places.get(steps[place].parent.as_deref()?).copied().filter(|&parent| parent != place)
    })
}

pub struct Nested {
    pub place: usize,
    pub depth: usize,
}

/// Each of `count` things, followed by those under it. One with no parent is a root, and so is one of each cycle.
pub fn depth_first(count: usize, parent_of: impl Fn(usize) -> Option<usize>) -> Vec<Nested> {
    let mut children = vec![Vec::new(); count];
    let mut roots = Vec::new();
    for place in 0..count {
        match parent_of(place) {
            Some(parent) => children[parent].push(place),
            None => roots.push(place),
        }
    }
    let mut nested = Vec::with_capacity(count);
    let mut taken = vec![false; count];
    // A stack of our own, since a chain may be of any length.
    let mut pending = Vec::new();
    for root in roots.into_iter().chain(0..count) {
        pending.push(Nested { place: root, depth: 0 });
        while let Some(Nested { place, depth }) = pending.pop() {
            if !std::mem::replace(&mut taken[place], true) {
                nested.push(Nested { place, depth });
                pending.extend(children[place].iter().rev().map(|&place| Nested { place, depth: depth + 1 }));
            }
        }
    }
    nested
}
