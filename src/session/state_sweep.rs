//! The state at every step, in one pass. `Session::state_at` would go through the earlier turns again for each.

use super::{Session, State};
use std::borrow::Cow;

impl Session {
    /// Gives `visit` each index in turn, with what `state_at` gives for it.
    pub fn each_state<E>(&self, mut visit: impl FnMut(usize, &State) -> Result<(), E>) -> Result<(), E> {
        let changes = Vec::from_iter(self.changes());
        // Steps overlap, so a later one may stand for an earlier moment.
        let mut earliest_from = Vec::from_iter((0..self.len()).map(|index| self.moment_of(index)));
        for index in (1..self.len()).rev() {
            earliest_from[index - 1] = earliest_from[index - 1].min(earliest_from[index]);
        }
        // It has the first changes, as far as they count for this step and for all later ones.
        let (mut lasting, mut applied) = (State::default(), 0);
        for (first_index, turn) in self.turns() {
            let indexes = first_index..first_index + turn.steps.len();
            let known = changes.partition_point(|change| change.step < indexes.end);
            for index in indexes {
                while applied < known && self.counts_at(changes[applied], index, earliest_from[index]) {
                    lasting.apply(changes[applied]);
                    applied += 1;
                }
                let (mut state, moment) = (Cow::Borrowed(&lasting), self.moment_of(index));
                for change in changes[applied..known].iter().filter(|change| self.counts_at(change, index, moment)) {
                    state.to_mut().apply(change);
                }
                visit(index, &state)?;
            }
        }
        Ok(())
    }
}
