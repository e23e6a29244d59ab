//! One step, as the timeline, the tree and the conversation draw it.

use super::SessionNow;
use super::label::{StepLabel, decision_of, events_of_step, problem_of};
use super::outline::{Fold, OutlineEntry};
use crate::acp::LineCount;
use crate::session::summary::{self, dotted};
use crate::session::text::duration;
use crate::session::{Activity, Decision, Step, StepKind, StepSource, StripPoint, Turn};
use crate::wire::Micros;
use serde::Serialize;
use std::ops::Range;

/// A turn's bar shows whose time it was, unless that changes too often to see.
const MAX_BARS: usize = 60;
/// A folded run names this many of its reads.
const READS_NAMED: usize = 12;
/// How far up a step's subagent is looked for.
const MAX_DEPTH: usize = 64;

#[derive(Serialize)]
pub struct Row<'a> {
    #[serde(flatten)]
    label: StepLabel<'a>,
    events: Vec<String>,
    /// Changes as its body grows.
    last_record: u64,
    depth: usize,
    turn: Option<u64>,
    parent: Option<usize>,
    /// The row that hides it when folded: its parent, or the first of its run of reads.
    holder: Option<&'a str>,
    /// Since the session's start. Null if it has no times.
    start_ms: Option<f64>,
    at: Option<String>,
    /// On the strip.
    position: f64,
    bars: Vec<Bar>,
    is_failure: bool,
    is_match: bool,
    names_files: bool,
    /// A model call that stepping passes over.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_routine: bool,
    /// A model call that follows another of the same agent, and so is sent that one's messages again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    repeats_history: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    fold: Option<RowFold>,
    #[serde(skip_serializing_if = "Option::is_none")]
    problem: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i64>,
    /// The lines that it added to files and removed from them.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<LineCount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'a Decision>,
    /// The subagent that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    subagent: Option<String>,
    /// The model, tokens and cost of a model call. An ACP turn's are given with its last reply.
    #[serde(skip_serializing_if = "String::is_empty")]
    usage: String,
}

#[derive(Serialize)]
struct RowFold {
    is_folded: bool,
    is_run: bool,
    /// The index of the last step that it holds.
    last: usize,
}

/// A stretch of its turn, which runs from 0 to 1.
#[derive(Serialize)]
struct Bar {
    activity: Option<Activity>,
    from: f32,
    to: f32,
}

/// Makes the rows of one turn.
pub struct RowMaker<'s, 'a> {
    shown: &'s SessionNow<'a>,
    turn_place: usize,
    turn: &'a Turn,
    extent: Range<Micros>,
    last_reply: Option<&'a str>,
}

impl<'a> SessionNow<'a> {
    /// A step's row with nothing filtered or folded.
    pub(super) fn row(&self, index: usize) -> Row<'a> {
        RowMaker::new(self, self.session.place_of_turn(index)).row(OutlineEntry { index, ..OutlineEntry::default() })
    }
}

impl<'s, 'a> RowMaker<'s, 'a> {
    pub fn new(shown: &'s SessionNow<'a>, turn_place: usize) -> RowMaker<'s, 'a> {
        let (_, turn) = shown.session.turn(turn_place);
        let last_reply = turn.last_reply().filter(|_| turn.details().is_some()).map(|reply| &*reply.id);
        RowMaker { shown, turn_place, turn, extent: turn.extent(shown.now), last_reply }
    }

    pub fn row(&self, entry: OutlineEntry) -> Row<'a> {
        let (shown, session) = (self.shown, self.shown.session);
        let (step, parent) = (session.step(entry.index), session.parent_of(entry.index));
        let since_start = step.start.t.saturating_sub(shown.open.record.started_at.max(0) as Micros);
        let since_start = (!step.is_untimed).then_some(since_start);
        let mut label = shown.label(entry.index);
        let mut period = step.start.t..step.start.t + step.duration(shown.now);
        let mut bars = self.bars(step, label.activity, period.clone());
        if let Some(Fold { last, is_run: true, is_folded: true }) = entry.fold {
            let reads = || (entry.index..=last).map(|index| session.step(index)).filter(|step| !is_model_call(step));
            period.end = reads().map(|read| read.last_moment().t).fold(period.end, Micros::max);
            label.name = format!("{} ×{}", label.name, reads().count());
            label.title = Vec::from_iter(reads().take(READS_NAMED).map(Step::subtitle)).join(", ");
            label.lasted = if step.has_duration() { duration(period.end - period.start) } else { String::new() };
            bars = self.bars_of_run(entry.index..last + 1).unwrap_or_else(|| self.bars(step, None, period));
        }
        Row {
            bars,
            label,
            events: events_of_step(step),
            last_record: step.last_moment().record,
            depth: step.depth,
            turn: step.turn,
            parent,
            holder: entry.run_start.or(parent).map(|index| &*session.step(index).id),
            start_ms: since_start.map(|time| time as f64 / 1e3),
            at: since_start.map(duration),
            position: shown.strip.position_of(StripPoint { turn: self.turn_place, time: step.start.t }),
            is_failure: shown.has_failed_at(entry.index),
            is_match: entry.is_match,
            names_files: !step.paths.is_empty(),
            is_routine: !entry.is_match && shown.is_routine(entry.index),
            repeats_history: is_model_call(step)
                && step.source != StepSource::Inferred
                && self.follows_a_model_call(entry.index),
            fold: entry.fold.map(|Fold { last, is_run, is_folded }| RowFold { is_folded, is_run, last }),
            problem: problem_of(step),
            exit_code: step.tool_call().and_then(|call| call.exit_code),
            lines: self
                .turn
                .changes_of(session.locate(entry.index).1)
                .iter()
                .map(|change| change.lines)
                .reduce(|a, b| Some(a?.plus(b?)))
                .flatten(),
            decision: decision_of(step),
            subagent: self.subagent_above(entry.index),
            usage: self.usage(step),
        }
    }

    fn bars(&self, step: &Step, activity: Option<Activity>, period: Range<Micros>) -> Vec<Bar> {
        let length = self.extent.end.saturating_sub(self.extent.start).max(1);
        let along = |time: Micros| (time.saturating_sub(self.extent.start) as f32 / length as f32).min(1.0);
        if self.turn.number.is_none() && self.shown.is_acp() || !step.has_duration() {
            return Vec::new();
        }
        if self.turn.number.is_some() && step.depth == 0 {
            let stretches = self.turn.stretches(self.shown.now);
            if stretches.len() <= MAX_BARS {
                let bars = stretches.iter().map(|it| Bar {
                    activity: Some(it.activity),
                    from: along(it.start),
                    to: along(it.end),
                });
                return bars.collect();
            }
        }
        vec![Bar { activity, from: along(period.start), to: along(period.end) }]
    }

    /// A bar for each read and each model call, unless they are too many to see.
    fn bars_of_run(&self, indexes: Range<usize>) -> Option<Vec<Bar>> {
        let steps = (indexes.len() <= MAX_BARS).then_some(indexes)?.map(|index| self.shown.session.step(index));
        Some(steps.flat_map(|step| self.bars(step, step.activity(), step.start.t..step.last_moment().t)).collect())
    }

    /// The indexes of the steps above one, the nearest first.
    fn ancestors(&self, index: usize) -> impl Iterator<Item = usize> {
        let session = self.shown.session;
        std::iter::successors(session.parent_of(index), |&child| session.parent_of(child)).take(MAX_DEPTH)
    }

    fn follows_a_model_call(&self, index: usize) -> bool {
        let session = self.shown.session;
        let agent_above = |index| self.ancestors(index).find(|&above| session.step(above).kind == StepKind::Agent);
        let agent = agent_above(index);
        let first = agent.unwrap_or(session.turn(self.turn_place).0);
        (first..index).rev().any(|earlier| is_model_call(session.step(earlier)) && agent_above(earlier) == agent)
    }

    fn subagent_above(&self, index: usize) -> Option<String> {
        let session = self.shown.session;
        let mut steps = self.ancestors(index).map(|index| session.step(index));
        let subagent = steps.find(|step| {
            let is_tool_that_runs_one =
                step.tool_call().is_some() && matches!(session.step(index).kind, StepKind::Message(_));
            step.depth > 0 && (step.kind == StepKind::Agent || is_tool_that_runs_one)
        })?;
        Some(if subagent.source.is_stored() { subagent.label() } else { subagent.name.clone() })
    }

    fn usage(&self, step: &Step) -> String {
        let in_words = |usage| summary::usage(usage, None);
        if self.last_reply == Some(&step.id) && self.turn.has_ended() {
            let model = self.turn.model().map(String::from);
            return dotted([model, self.turn.usage().as_ref().map(in_words), summary::cost_or_estimate(self.turn)]);
        }
        match step.kind {
            StepKind::ModelCall(_) if step.cost().is_none() => summary::of_model_call(self.turn, step),
            StepKind::ModelCall(_) => {
                dotted([step.usage().map(in_words), step.cost().map(crate::session::text::money)])
            }
            _ => String::new(),
        }
    }
}

fn is_model_call(step: &Step) -> bool {
    matches!(step.kind, StepKind::ModelCall(_))
}
