//! All that the inspector says of one step, except its body.

use super::SessionNow;
use super::findings::FindingView;
use super::label::{StepLabel, events_of_step, failure_event};
use super::outline::OutlineEntry;
use super::row::Row;
use super::seek::share_a_file;
use super::state::StateView;
use super::turn_summary::TurnSummary;
use super::window::rows_of;
use crate::acp::Answer;
use crate::conversation::Outcome;
use crate::debugger::event_views::sent_checkpoints_by_step;
use crate::debugger::problem::Result;
use crate::session::summary::{self, Line};
use crate::session::text::duration;
use crate::session::{Ranking, SizedCall, Step, StepKind, Turn};
use serde::Serialize;

const SAME_FILE_LISTED: usize = 5;
/// How far back they are looked for. A seek goes all the way.
const SAME_FILE_STEPS: usize = 2000;
const MAX_INNER_STEPS: usize = 200;
/// How far up the way from a failure to its cause is followed.
const MAX_DEPTH: usize = 256;

#[derive(Serialize)]
pub struct StepDetail<'a> {
    row: Row<'a>,
    state: StateView<'a>,
    turn: Option<TurnSummary<'a>>,
    #[serde(flatten)]
    notes: StepNotes<'a>,
    /// How many changes `/changes` has for it.
    seen_changes: usize,
    /// Only on request.
    inner: Option<InnerSteps<'a>>,
}

/// What is said of this step and of no other.
#[derive(Serialize)]
pub(super) struct StepNotes<'a> {
    findings: Vec<FindingView<'a>>,
    failure_event: Option<String>,
    /// What a turn, an agent or a model call took. A turn's are the lines that `show` prints.
    figures: Vec<Line>,
    /// How its permission requests were answered.
    answers: Vec<String>,
    /// The events of the call that a permission request is about.
    call_events: Vec<String>,
    lists: Vec<StepList<'a>>,
    is_checkpoint: bool,
    /// The id of one that was sent.
    checkpoint: Option<String>,
    records: Option<RecordRange>,
    trail: Option<Trail>,
}

/// Other steps worth a look, under a heading.
#[derive(Serialize)]
struct StepList<'a> {
    title: &'static str,
    /// Which figure to show beside each.
    figure: Option<ListFigure>,
    steps: Vec<StepLabel<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum ListFigure {
    Lasted,
    Spend,
}

/// A step's records on its tape. One that is open has no last.
#[derive(Serialize)]
struct RecordRange {
    first: u64,
    last: Option<u64>,
}

/// The way from a failure to its likely cause, as indexes.
#[derive(Serialize)]
struct Trail {
    cause: usize,
    steps: Vec<usize>,
}

/// A step and the first of those under it.
#[derive(Serialize)]
struct InnerSteps<'a> {
    steps: Vec<InnerStep<'a>>,
    count: usize,
}

#[derive(Serialize)]
struct InnerStep<'a> {
    row: Row<'a>,
    findings: Vec<&'a str>,
}

impl<'a> StepDetail<'a> {
    pub fn new(shown: &SessionNow<'a>, index: usize, with_inner: bool) -> Result<StepDetail<'a>> {
        let (turn, place) = shown.session.locate(index);
        let size = turn.sized_call(&turn.steps[place]);
        Ok(StepDetail {
            row: shown.row(index),
            state: StateView::at(shown, index),
            turn: TurnSummary::near(shown, index),
            notes: StepNotes::new(shown, index, size.as_ref())?,
            seen_changes: shown.seen_changes_at(index).len(),
            inner: with_inner.then(|| inner_steps(shown, index)),
        })
    }
}

impl<'a> StepNotes<'a> {
    /// `size` is that of a model call. It takes a pass over the turn, which one who asks about every step makes once.
    pub(super) fn new(shown: &SessionNow<'a>, index: usize, size: Option<&SizedCall>) -> Result<StepNotes<'a>> {
        let (turn, place) = shown.session.locate(index);
        let step = &turn.steps[place];
        let checkpoint = sent_checkpoints_by_step(shown.open)?.remove(&index);
        let parent = shown.session.parent_of(index).map(|parent| shown.session.step(parent));
        let call = parent.filter(|parent| parent.tool_call().is_some() && step.permission().is_some());
        Ok(StepNotes {
            findings: shown.findings_about(index).map(|finding| shown.finding_view(finding)).collect(),
            failure_event: failure_event(step).filter(|_| step.is_failure() || shown.has_failed_at(index)),
            figures: figures_with_size(turn, place, size),
            answers: answers(shown, turn, place),
            call_events: call.map(events_of_step).unwrap_or_default(),
            lists: lists(shown, index, size),
            is_checkpoint: checkpoint.is_some() || step.is_checkpoint() || matches!(step.kind, StepKind::Checkpoint(_)),
            checkpoint,
            records: records(step),
            trail: trail(shown, index),
        })
    }
}

pub fn figures(turn: &Turn, place: usize) -> Vec<Line> {
    figures_with_size(turn, place, turn.sized_call(&turn.steps[place]).as_ref())
}

fn figures_with_size(turn: &Turn, place: usize, size: Option<&SizedCall>) -> Vec<Line> {
    match turn.steps[place].kind {
        StepKind::Turn(_) | StepKind::TurnEnd => summary::of_turn(turn),
        StepKind::Agent if place == 0 && turn.has_ended() => summary::of_turn(turn),
        StepKind::Agent => summary::of_steps(&turn.steps[turn.subtree(place)]),
        StepKind::ModelCall(_) => summary::of_model_call_in_full(turn, place, size),
        _ => Vec::new(),
    }
}

pub fn answers(shown: &SessionNow, turn: &Turn, place: usize) -> Vec<String> {
    let own = &turn.steps[place];
    let steps = &turn.steps[if own.tool_call().is_some() { turn.subtree(place) } else { place..place + 1 }];
    let mut sentences = Vec::new();
    for step in steps.iter().filter(|step| step.depth <= own.depth + 1) {
        let Some(asked) = step.permission() else { continue };
        let after = step.known_duration(shown.now).map(|wait| format!(" after {}", duration(wait))).unwrap_or_default();
        sentences.push(match asked.answer {
            _ if step.end.is_none() && shown.is_running => "It is waiting for your answer.".into(),
            Some(answer @ (Answer::Allowed | Answer::Rejected)) => format!("You {} it{after}.", answer.name()),
            _ if step.succeeded() => format!("It was answered{after}."),
            _ if step.outcome() == Some(Outcome::Unknown) => "The log does not have its answer.".into(),
            _ => format!("The question ended {}, with no answer.", shown.status_of(step)),
        });
    }
    sentences
}

fn lists<'a>(shown: &SessionNow<'a>, index: usize, size: Option<&SizedCall>) -> Vec<StepList<'a>> {
    let session = shown.session;
    let step = session.step(index);
    let mut lists = Vec::new();
    let mut add = |title, figure, indexes: Vec<usize>| {
        let steps = Vec::from_iter(indexes.into_iter().map(|index| shown.label(index)));
        lists.extend((!steps.is_empty()).then_some(StepList { title, figure, steps }));
    };
    // The sources of a failure are listed as its causes.
    if !step.is_failure() {
        add(
            "Based on",
            None,
            step.based_on.iter().filter_map(|id| session.index_of(id)).take(MAX_INNER_STEPS).collect(),
        );
    }
    let grew_after = size.and_then(|call| session.index_of(&call.growth?.from?.id));
    add("Its input grew after", None, Vec::from_iter(grew_after));
    let holder = match step.kind {
        StepKind::Turn(_) | StepKind::Agent => Some(index),
        StepKind::TurnEnd => session.parent_of(index),
        _ => None,
    };
    if let Some(holder) = holder {
        add("Slowest steps", Some(ListFigure::Lasted), slowest_under(shown, holder).indexes().collect());
    }
    if matches!(step.kind, StepKind::TurnEnd | StepKind::ConnectionEnd(_)) {
        let rankings = session.rankings_at(index);
        if rankings.turns > 1 {
            add("Slowest turns so far", Some(ListFigure::Lasted), rankings.slowest.indexes().collect());
            add("Costliest turns so far", Some(ListFigure::Spend), rankings.costliest().indexes().collect());
        }
    }
    if !step.paths.is_empty() {
        let earlier = (index.saturating_sub(SAME_FILE_STEPS)..index).rev();
        let same_file = earlier.filter(|&other| share_a_file(step, session.step(other)));
        add("Earlier on this file", None, same_file.take(SAME_FILE_LISTED).collect());
    }
    lists
}

pub fn slowest_under(shown: &SessionNow, index: usize) -> Ranking {
    let (turn, place) = shown.session.locate(index);
    let mut slowest = Ranking::default();
    let steps = &turn.steps[turn.subtree(place)];
    for (nth, step) in steps.iter().enumerate().skip(1) {
        // A subagent's time is that of its own steps.
        if step.kind != StepKind::Agent && !is_mostly_one_message(step, &steps[nth + 1..]) {
            slowest.add(index + nth, (step.duration(shown.now) / 1000) as f64);
        }
    }
    slowest
}

/// Such a model call is the same time over again, and the thought or the reply says more.
fn is_mostly_one_message(step: &Step, later: &[Step]) -> bool {
    let mut during = later.iter().take_while(|other| other.start.t < step.last_moment().t);
    step.model_call().is_some()
        && during.any(|other| matches!(other.kind, StepKind::Message(_)) && other.duration(0) > step.duration(0) / 2)
}

fn records(step: &Step) -> Option<RecordRange> {
    let first = step.start.record;
    (first > 0).then(|| RecordRange { first, last: step.end.map(|end| end.at.record.max(first)) })
}

/// For the failure at the cursor, or else the next, or else the last.
fn trail(shown: &SessionNow, cursor: usize) -> Option<Trail> {
    let (session, failures) = (shown.session, shown.session.failures());
    let &failure = failures.get(failures.partition_point(|&index| index < cursor)).or(failures.last())?;
    let cause = shown.findings_about(failure).find_map(|finding| session.causes_of(finding).next())?;
    let cause = session.index_of(&cause.evidence.step)?;
    let way_up =
        |index| Vec::from_iter(std::iter::successors(Some(index), |&it| session.parent_of(it)).take(MAX_DEPTH));
    let (from_failure, from_cause) = (way_up(failure), way_up(cause));
    // The way turns below the steps that hold both.
    let mut steps = vec![failure, cause];
    steps.extend(from_failure.iter().filter(|index| !from_cause.contains(index)));
    steps.extend(from_cause.iter().filter(|index| !from_failure.contains(index)));
    Some(Trail { cause, steps })
}

fn inner_steps<'a>(shown: &SessionNow<'a>, index: usize) -> InnerSteps<'a> {
    let (turn, place) = shown.session.locate(index);
    let count = turn.subtree(place).len();
    let indexes = index..index + count.min(MAX_INNER_STEPS);
    let entries = Vec::from_iter(indexes.clone().map(|index| OutlineEntry { index, ..OutlineEntry::default() }));
    let mut steps = Vec::new();
    for (index, row) in indexes.zip(rows_of(shown, &entries)) {
        steps.push(InnerStep { row, findings: shown.findings_about(index).map(|finding| &*finding.message).collect() });
    }
    InnerSteps { steps, count }
}
