//! Finds the step to move the cursor to. It looks at every step, whether or not that is folded or filtered out.

use super::{SessionNow, StepFilter};
use crate::session::{Step, is_same_file};
use std::collections::HashSet;

/// A seek stops at the first step that is any of these.
pub struct Destinations {
    pub filter: Option<StepFilter>,
    pub marks: HashSet<usize>,
    /// A step that names a file which the one at this index names.
    pub same_file_as: Option<usize>,
}

impl Destinations {
    /// With no `from`, it begins at the session's first step, or going back at its last.
    pub fn nearest(&self, shown: &SessionNow, from: Option<usize>, goes_back: bool) -> Option<usize> {
        let session = shown.session;
        let is_destination = |&index: &usize| {
            let step = session.step(index);
            self.marks.contains(&index)
                || self.filter.as_ref().is_some_and(|filter| filter.passes(shown, index, step))
                || self.same_file_as.is_some_and(|other| share_a_file(step, session.step(other)))
        };
        match goes_back {
            true => (0..from.unwrap_or(session.len())).rev().find(is_destination),
            false => (from.map_or(0, |from| from + 1)..session.len()).find(is_destination),
        }
    }
}

/// The last step to have begun at a position on the strip.
pub fn step_at_position(shown: &SessionNow, position: f64) -> Option<usize> {
    let point = shown.strip.point_at(position)?;
    let (first_index, turn) = shown.session.turn(point.turn);
    let begun = (first_index..).zip(&turn.steps).filter(|(_, step)| step.start.t <= point.time);
    // Between ACP turns no step takes up any of the strip, so the last one before the gap stands for it.
    let latest = begun.max_by_key(|(_, step)| step.start.t).map_or(first_index.saturating_sub(1), |(index, _)| index);
    (latest < shown.session.len()).then_some(latest)
}

pub fn share_a_file(a: &Step, b: &Step) -> bool {
    a.paths.iter().any(|path| b.paths.iter().any(|other| is_same_file(path, other)))
}
