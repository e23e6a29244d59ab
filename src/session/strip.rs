//! A whole session on one line: its turns end to end, with the idle time between them squeezed to a small gap.

use super::{Activity, Stretch, Turn};
use crate::conversation::TimeSplit;
use crate::wire::Micros;
use serde::Serialize;
use std::ops::Range;

/// Of the turns' time, the most that one gap is drawn as, and that all of them are.
const GAP: f64 = 0.02;
const ALL_GAPS: f64 = 0.15;

/// One turn's part of the strip. It holds the sums of those before it, so that no question has to visit them.
#[derive(Clone)]
pub(super) struct StripPart {
    span: Range<Micros>,
    stretches: Vec<Stretch>,
    length_before: Micros,
    gaps_before: u64,
    /// With its own.
    split_so_far: TimeSplit,
}

impl StripPart {
    /// What is open lasts until `now`.
    pub(super) fn new(turn: &Turn, has_wire: bool, now: Micros, previous: Option<&StripPart>) -> StripPart {
        let stretches = turn.stretches(now);
        // An ACP session is idle between its turns. A program that marks no turns was at work throughout.
        let is_between_turns = has_wire && turn.number.is_none();
        let span = match (stretches.first(), stretches.last()) {
            _ if !is_between_turns => turn.extent(now),
            (Some(first), Some(last)) => first.start..last.end,
            _ => 0..0,
        };
        let split = if is_between_turns { TimeSplit::default() } else { turn.time_split(now) };
        let length_before = previous.map_or(0, |previous| previous.length_before.saturating_add(previous.length()));
        let follows_a_gap = !span.is_empty() && length_before > 0;
        StripPart {
            span,
            stretches,
            length_before,
            gaps_before: previous.map_or(0, |previous| previous.gaps_before) + u64::from(follows_a_gap),
            split_so_far: previous.map_or(split, |previous| previous.split_so_far.plus(split)),
        }
    }

    fn length(&self) -> Micros {
        self.span.end.saturating_sub(self.span.start)
    }
}

/// A position on it runs from 0 to 1.
pub struct Strip<'a> {
    settled: &'a [StripPart],
    /// The last few turns, which grow while they are open.
    recent: Vec<StripPart>,
    gap: f64,
    length: f64,
}

/// Columns in a row that have one activity. It has none while nothing was at work.
#[derive(Debug, PartialEq, Serialize)]
pub struct StripRun {
    pub activity: Option<Activity>,
    pub from: usize,
    pub to: usize,
}

pub struct StripPoint {
    /// The turn's place among the session's turns.
    pub turn: usize,
    pub time: Micros,
}

impl<'a> Strip<'a> {
    pub(super) fn new(settled: &'a [StripPart], recent: Vec<StripPart>) -> Strip<'a> {
        let Some(last) = recent.last().or(settled.last()) else {
            return Strip { settled, recent, gap: 0.0, length: 1.0 };
        };
        let (busy, gaps) = (last.length_before as f64 + last.length() as f64, last.gaps_before as f64);
        let gap = busy * GAP.min(ALL_GAPS / gaps);
        Strip { settled, recent, gap, length: (busy + gap * gaps).max(1.0) }
    }

    /// Where all the turns' time went.
    pub fn split(&self) -> TimeSplit {
        self.recent.last().or(self.settled.last()).map(|last| last.split_so_far).unwrap_or_default()
    }

    pub fn position_of(&self, point: StripPoint) -> f64 {
        let part = self.part(point.turn);
        let within = point.time.saturating_sub(part.span.start).min(part.length());
        (self.start_of(part) + within as f64) / self.length
    }

    /// A position in a gap stands for the end of the turn before it. Nothing for a session with no turn.
    pub fn point_at(&self, position: f64) -> Option<StripPoint> {
        let distance = position * self.length;
        let has_begun = |part: &StripPart| self.start_of(part) <= distance;
        let begun = self.settled.partition_point(has_begun) + self.recent.partition_point(has_begun);
        let turn = begun.checked_sub(1)?;
        let part = self.part(turn);
        let within = ((distance - self.start_of(part)) as Micros).min(part.length());
        Some(StripPoint { turn, time: part.span.start + within })
    }

    /// Each column goes to whoever has its middle, so a long session takes no more work than a short one.
    pub fn runs(&self, columns: usize) -> Vec<StripRun> {
        let mut runs: Vec<StripRun> = Vec::new();
        for column in 0..columns {
            let activity = self.activity_at((column as f64 + 0.5) / columns as f64);
            match runs.last_mut() {
                Some(last) if last.activity == activity => last.to += 1,
                _ => runs.push(StripRun { activity, from: column, to: column + 1 }),
            }
        }
        runs
    }

    fn activity_at(&self, position: f64) -> Option<Activity> {
        let StripPoint { turn, time } = self.point_at(position)?;
        let stretches = &self.part(turn).stretches;
        let stretch = stretches.get(stretches.partition_point(|stretch| stretch.end <= time))?;
        (stretch.start <= time).then_some(stretch.activity)
    }

    fn part(&self, turn: usize) -> &StripPart {
        self.settled.get(turn).unwrap_or_else(|| &self.recent[turn - self.settled.len()])
    }

    fn start_of(&self, part: &StripPart) -> f64 {
        part.length_before as f64 + part.gaps_before as f64 * self.gap
    }
}
