//! A whole session in memory, for the debugger. New steps cost only as much as the turns that they touch.

use super::findings::FindingsWithoutContent;
use super::strip::StripPart;
use super::without_content::ContentRemover;
use super::{
    Cause, Change, Effect, Finding, Findings, Joiner, Part, State, Step, StepKind, StepSource, Strip, Totals, Turn,
    TurnRankings,
};
use crate::conversation::Moment;
use crate::wire::Micros;
use std::collections::HashMap;

/// New steps most often go into the last turn, or the group before or after it.
const UNSETTLED: usize = 3;

/// Its steps are numbered from 0 through all its turns. That number is a step's index.
#[derive(Clone, Default)]
pub struct Session {
    turns: Vec<AnalysedTurn>,
    /// By id and by alias.
    indexes: HashMap<String, usize>,
    has_wire: bool,
    /// The findings and totals of the first turns, which have ended and so are unlikely to change.
    settled: Analysis,
    /// What those same turns lead to, so that a cursor in the last turns need not go through them.
    after_settled: AfterTurns,
    findings: Vec<Finding>,
    findings_omitted: u64,
    totals: Totals,
    /// One for each turn.
    strip: Vec<StripPart>,
    failures: Vec<usize>,
    context_reports: Vec<ContextReport>,
}

/// How full the context was at a moment.
#[derive(Clone, Copy)]
pub struct ContextReport {
    pub at: Moment,
    pub used: u64,
    /// The most that it had held until then.
    pub peak: u64,
}

#[derive(Clone, Default)]
struct AfterTurns {
    state: State,
    last_change: Moment,
    rankings: TurnRankings,
}

impl AfterTurns {
    fn add(&mut self, analysed: &AnalysedTurn) {
        for change in &analysed.changes {
            self.state.apply(change);
            self.last_change = self.last_change.max(change.at);
        }
        self.rankings.add(analysed.first_index, &analysed.turn);
    }
}

#[derive(Clone)]
struct AnalysedTurn {
    turn: Turn,
    first_index: usize,
    first_start: u64,
    has_open_steps: bool,
    changes: Vec<Change>,
    /// With its own.
    context_reports_so_far: usize,
}

#[derive(Clone, Default)]
struct Analysis {
    turns: usize,
    findings: Findings,
    totals: Totals,
}

impl Analysis {
    fn add(&mut self, turn: &mut Turn) {
        self.turns += 1;
        turn.verdict = self.findings.check(turn);
        self.totals.add(turn);
    }
}

impl Session {
    /// `has_wire` says that it is an ACP session.
    pub fn new(steps: Joiner, has_wire: bool) -> Session {
        let mut session = Session { has_wire, ..Session::default() };
        session.append(steps);
        session
    }

    /// Takes new steps, new copies of known ones, and parts of either.
    pub fn add(&mut self, steps: Vec<Step>) {
        let Some(first_touched) = steps.iter().map(|step| self.first_turn_touched_by(step)).min() else { return };
        let mut joiner = Joiner::default();
        for analysed in self.turns.drain(first_touched..) {
            for step in &analysed.turn.steps {
                for id in step.aliases.iter().chain([&step.id]) {
                    self.indexes.remove(id);
                }
            }
            analysed.turn.into_steps().for_each(|step| joiner.push(step));
        }
        steps.into_iter().for_each(|step| joiner.push(step));
        if self.settled.turns > first_touched {
            self.settled = Analysis::default();
            self.after_settled = AfterTurns::default();
        }
        let kept_steps = self.len();
        self.strip.truncate(first_touched);
        self.failures.truncate(self.failures.partition_point(|&index| index < kept_steps));
        self.context_reports.truncate(self.turns.last().map_or(0, |last| last.context_reports_so_far));
        self.append(joiner);
    }

    /// How many of its first turns `add` would leave as they are.
    pub fn turns_untouched_by(&self, steps: &[Step]) -> usize {
        steps.iter().map(|step| self.first_turn_touched_by(step)).fold(self.turns.len(), usize::min)
    }

    fn first_turn_touched_by(&self, step: &Step) -> usize {
        let by_time = self.turns.partition_point(|turn| turn.first_start < step.start.t).saturating_sub(1);
        let known = [Some(&step.id), step.parent.as_ref()].into_iter().flatten().filter_map(|id| self.index_of(id));
        let by_id = known.map(|index| self.place_of_turn(index));
        let names_no_start = step.part == Part::End;
        let by_start = names_no_start.then(|| self.turns.iter().position(|turn| turn.has_open_steps)).flatten();
        let first = by_id.chain(by_start).fold(by_time, usize::min);
        // Two groups of steps between turns become one if the turn that parted them goes away.
        let follows_a_group = first > 0 && self.turns[first - 1].turn.number.is_none();
        first - usize::from(follows_a_group)
    }

    fn append(&mut self, steps: Joiner) {
        let last_number = self.turns.iter().rev().find_map(|analysed| analysed.turn.number);
        for turn in steps.into_turns(last_number.unwrap_or(0) + 1, self.has_wire) {
            let first_index = self.len();
            for (index, step) in (first_index..).zip(&turn.steps) {
                for id in step.aliases.iter().chain([&step.id]) {
                    self.indexes.insert(id.clone(), index);
                }
            }
            let changes = turn.changes(first_index);
            self.note_context_reports(&changes);
            let failed = (0..turn.steps.len()).filter(|&place| turn.has_failure_at(place));
            self.failures.extend(failed.map(|place| first_index + place));
            let last_time = turn.steps.iter().map(|step| step.last_moment().t).max().unwrap_or(0);
            self.strip.push(StripPart::new(&turn, self.has_wire, last_time, self.strip.last()));
            self.turns.push(AnalysedTurn {
                first_index,
                first_start: turn.steps.first().or(turn.usage_reports.first()).map_or(0, |step| step.start.t),
                has_open_steps: turn.steps.iter().any(|step| step.end.is_none()),
                changes,
                context_reports_so_far: self.context_reports.len(),
                turn,
            });
        }
        self.analyse();
    }

    fn note_context_reports(&mut self, changes: &[Change]) {
        for change in changes {
            if let Effect::Context(context) = change.effect {
                let peak = self.context_reports.last().map_or(0, |last| last.peak).max(context.used);
                self.context_reports.push(ContextReport { at: change.at, used: context.used, peak });
            }
        }
    }

    fn analyse(&mut self) {
        while self.settled.turns + UNSETTLED < self.turns.len() {
            let analysed = &mut self.turns[self.settled.turns];
            self.settled.add(&mut analysed.turn);
            self.after_settled.add(analysed);
        }
        let mut analysis = self.settled.clone();
        for analysed in &mut self.turns[analysis.turns..] {
            analysis.add(&mut analysed.turn);
        }
        self.findings = analysis.findings.finish();
        self.findings_omitted = analysis.findings.omitted;
        self.totals = analysis.totals;
    }

    /// How many steps it has.
    pub fn len(&self) -> usize {
        self.turns.last().map_or(0, |last| last.first_index + last.turn.steps.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Each with the index of its first step.
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = (usize, &Turn)> {
        self.turns.iter().map(|analysed| (analysed.first_index, &analysed.turn))
    }

    /// The groups of steps between turns count too.
    pub fn turn_count(&self) -> usize {
        self.turns.len()
    }

    /// The turn at a place among them, with the index of its first step.
    pub fn turn(&self, place: usize) -> (usize, &Turn) {
        (self.turns[place].first_index, &self.turns[place].turn)
    }

    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.turns.iter().flat_map(|analysed| &analysed.turn.steps)
    }

    /// The steps that have not ended, each with its index.
    pub fn open_steps(&self) -> impl DoubleEndedIterator<Item = (usize, &Step)> {
        let turns = self.turns.iter().filter(|analysed| analysed.has_open_steps);
        let steps = turns.flat_map(|it| it.turn.steps.iter().enumerate().map(|(at, step)| (it.first_index + at, step)));
        steps.filter(|(_, step)| step.end.is_none())
    }

    pub fn index_of(&self, id: &str) -> Option<usize> {
        self.indexes.get(id).copied()
    }

    pub fn step(&self, index: usize) -> &Step {
        let (turn, place) = self.locate(index);
        &turn.steps[place]
    }

    /// The turn of the step at `index`, and the step's place in it.
    pub fn locate(&self, index: usize) -> (&Turn, usize) {
        let analysed = &self.turns[self.place_of_turn(index)];
        (&analysed.turn, index - analysed.first_index)
    }

    /// The index of the step above the one at `index`.
    pub fn parent_of(&self, index: usize) -> Option<usize> {
        let step = self.step(index);
        self.index_of(step.parent.as_ref().filter(|_| step.depth > 0)?)
    }

    /// The place, among the turns, of the one that has the step at `index`.
    pub fn place_of_turn(&self, index: usize) -> usize {
        self.turns.partition_point(|turn| turn.first_index <= index) - 1
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Leaves out a step that the agent named as a source, if there is no such step or it came later.
    pub fn causes_of<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = &'a Cause> {
        let is_there = |cause: &&Cause| {
            let step = self.index_of(&cause.evidence.step).map(|index| self.step(index));
            step.is_some_and(|step| step.start.t <= cause.evidence.at.t)
        };
        finding.causes.iter().filter(is_there)
    }

    pub fn findings_omitted(&self) -> u64 {
        self.findings_omitted
    }

    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    /// The indexes of the steps at which failures show, in order.
    pub fn failures(&self) -> &[usize] {
        &self.failures
    }

    pub fn context_reports(&self) -> &[ContextReport] {
        &self.context_reports
    }

    /// What is open in the last turns lasts until `now`.
    pub fn strip(&self, now: Micros) -> Strip<'_> {
        let settled = &self.strip[..self.turns.len().saturating_sub(UNSETTLED)];
        let mut recent: Vec<StripPart> = Vec::new();
        for analysed in &self.turns[settled.len()..] {
            recent.push(StripPart::new(&analysed.turn, self.has_wire, now, recent.last().or(settled.last())));
        }
        Strip::new(settled, recent)
    }

    /// Of the turns up to that of the step at `index`, and with it.
    pub fn rankings_at(&self, index: usize) -> TurnRankings {
        let own_turn = self.place_of_turn(index);
        let (first_turn, mut rankings) = match own_turn >= self.settled.turns {
            true => (self.settled.turns, self.after_settled.rankings.clone()),
            false => (0, TurnRankings::default()),
        };
        for analysed in &self.turns[first_turn..=own_turn] {
            rankings.add(analysed.first_index, &analysed.turn);
        }
        rankings
    }

    /// Turn by turn, and in order of time within each.
    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.turns.iter().flat_map(|analysed| &analysed.changes)
    }

    /// A step that holds others stands for the moment at which it began, and any other for that at which it ended.
    pub fn moment_of(&self, index: usize) -> Moment {
        let step = self.step(index);
        if matches!(step.kind, StepKind::Turn(_) | StepKind::Agent) { step.start } else { step.last_moment() }
    }

    /// The state with the cursor on a step. What a later step did is left out, even if it ran in parallel and ended first.
    pub fn state_at(&self, index: usize) -> State {
        let (moment, own_turn) = (self.moment_of(index), self.place_of_turn(index));
        let (first_turn, mut state) = match own_turn >= self.settled.turns && self.after_settled.last_change <= moment {
            true => (self.settled.turns, self.after_settled.state.clone()),
            false => (0, State::default()),
        };
        for change in self.turns[first_turn..=own_turn].iter().flat_map(|analysed| &analysed.changes) {
            if self.counts_at(change, index, moment) {
                state.apply(change);
            }
        }
        state
    }

    /// Whether a change is part of the state with the cursor on the step at `index`, which stands for `moment`.
    pub(super) fn counts_at(&self, change: &Change, index: usize, moment: Moment) -> bool {
        let is_figure = matches!(change.effect, Effect::Tokens(_) | Effect::Cost(_) | Effect::Context(_));
        let is_on_wire = || self.step(change.step).source == StepSource::Wire;
        change.at <= moment && (change.step <= index || is_figure && is_on_wire())
    }

    /// The same steps, figures and findings, with nothing that was said, read or written. It takes no more steps.
    pub fn without_content(mut self) -> Session {
        let (mut remover, mut findings) = (ContentRemover::default(), FindingsWithoutContent::default());
        for analysed in &mut self.turns {
            let mut copy = remover.turn(&analysed.turn);
            copy.verdict = findings.check(&analysed.turn, &copy);
            analysed.changes = copy.changes(analysed.first_index);
            analysed.turn = copy;
        }
        Session {
            findings: findings.finish(),
            settled: Analysis::default(),
            after_settled: AfterTurns::default(),
            ..self
        }
    }
}

impl Turn {
    /// Whether a failure shows at a step. An ACP turn's own shows at its end, which is when it happened.
    fn has_failure_at(&self, place: usize) -> bool {
        let step = &self.steps[place];
        match step.kind {
            StepKind::TurnEnd => self.steps[0].is_failure(),
            StepKind::Turn(_) if place == 0 => false,
            _ => step.is_failure(),
        }
    }
}
