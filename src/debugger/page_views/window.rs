//! The rows around one step. Only the turns that they lie in are looked at, unless a filter has to look further.

use super::outline::OutlineEntry;
use super::row::{Row, RowMaker};
use super::{Outline, SessionNow};
use crate::session::{Severity, StepKind};
use serde::Serialize;

/// The most steps above the first row that are listed.
const MAX_ANCESTORS: usize = 64;

#[derive(Default, Serialize)]
pub struct RowWindow<'a> {
    /// Absent for a session with no steps. It need not be among the rows.
    cursor: Option<Row<'a>>,
    rows: Vec<Row<'a>>,
    /// The steps above the first row, the outermost first.
    ancestors: Vec<Row<'a>>,
    has_earlier: bool,
    has_later: bool,
    /// Of the whole session.
    steps: usize,
    /// How many of them pass the filter, if there is one.
    matches: Option<usize>,
    /// More may pass than that.
    matches_are_partial: bool,
}

impl<'a> RowWindow<'a> {
    /// Has up to `limit` rows before the step at the index `around`, and as many from it on.
    pub fn new(shown: &SessionNow<'a>, outline: &Outline, cursor: usize, around: usize, limit: usize) -> RowWindow<'a> {
        let session = shown.session;
        let around = around.min(session.len() - 1);
        let own_turn = session.place_of_turn(around);
        let own = outline.entries(shown, own_turn);
        let (own_before, own_after) = own.split_at(own.partition_point(|entry| entry.index < around));

        let earlier_turns = (0..own_turn).rev().flat_map(|turn| outline.entries(shown, turn).into_iter().rev());
        let mut earlier = own_before.iter().rev().copied().chain(earlier_turns);
        let later_turns = (own_turn + 1..session.turn_count()).flat_map(|turn| outline.entries(shown, turn));
        let mut later = own_after.iter().copied().chain(later_turns);
        let mut entries = Vec::from_iter(earlier.by_ref().take(limit));
        entries.reverse();
        entries.extend(later.by_ref().take(limit));

        let first_parent = entries.first().and_then(|first| session.parent_of(first.index));
        let above = std::iter::successors(first_parent, |&child| session.parent_of(child)).take(MAX_ANCESTORS);
        let mut ancestors = Vec::from_iter(above.map(|index| OutlineEntry { index, ..OutlineEntry::default() }));
        ancestors.reverse();
        let count_matches = |filter: &super::StepFilter| {
            session.steps().enumerate().filter(|(index, step)| filter.passes(shown, *index, step)).count()
        };
        RowWindow {
            cursor: Some(shown.row(cursor)),
            rows: rows_of(shown, &entries),
            ancestors: rows_of(shown, &ancestors),
            has_earlier: earlier.next().is_some(),
            has_later: later.next().is_some(),
            steps: session.len(),
            matches: outline.filter.as_ref().map(count_matches),
            matches_are_partial: outline.filter.as_ref().is_some_and(|filter| filter.is_partial),
        }
    }
}

pub(super) fn rows_of<'a>(shown: &SessionNow<'a>, entries: &[OutlineEntry]) -> Vec<Row<'a>> {
    let turn_of = |entry: &OutlineEntry| shown.session.place_of_turn(entry.index);
    let mut rows = Vec::with_capacity(entries.len());
    for of_one_turn in entries.chunk_by(|a, b| turn_of(a) == turn_of(b)) {
        let maker = RowMaker::new(shown, turn_of(&of_one_turn[0]));
        rows.extend(of_one_turn.iter().map(|entry| maker.row(*entry)));
    }
    rows
}

/// What a running session is doing, from which stray lines do not take the cursor. Otherwise its last step.
pub fn newest_step(shown: &SessionNow) -> Option<usize> {
    let last = shown.session.len().checked_sub(1)?;
    let is_work = |&index: &usize| !shown.is_running || shown.session.step(index).kind_name() != "note";
    Some((0..=last).rev().find(is_work).unwrap_or(last))
}

/// The last failure, or else what the most severe finding is about, or else the end of the last turn. A failure that
/// is only a note gives way to a finding that is more.
pub fn step_to_open_at(shown: &SessionNow) -> Option<usize> {
    let session = shown.session;
    let worst = session.findings().iter().max_by_key(|finding| finding.severity);
    let gives_way = |&failure: &usize| {
        let own = shown.findings_about(failure).map(|finding| finding.severity).max();
        own == Some(Severity::Note) && worst.is_some_and(|worst| worst.severity > Severity::Note)
    };
    let last_failure = session.failures().last().copied().filter(|failure| !gives_way(failure));
    let worst_finding = || session.index_of(worst?.subject());
    let end_of_last_turn = || {
        let (first_index, turn) = session.turns().rfind(|(_, turn)| turn.number.is_some())?;
        (turn.steps.last()?.kind == StepKind::TurnEnd).then(|| first_index + turn.steps.len() - 1)
    };
    last_failure.or_else(worst_finding).or_else(end_of_last_turn).or_else(|| newest_step(shown))
}
