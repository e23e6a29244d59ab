//! One session's snapshots in order, with the steps between them.

use super::TreeId;
use crate::session::{Blame, BlamedCall, Step};
use crate::wire::{Snapshot, SnapshotReason};

pub struct Timeline {
    /// Never empty.
    pub snapshots: Vec<TimelinePoint>,
    /// The turns and calls of the whole connection, since other sessions may work in the same folder.
    pub steps: Vec<Step>,
}

pub struct TimelinePoint {
    pub snapshot: Snapshot,
    pub tree: TreeId,
}

/// The snapshot nearest to the moment before a record, and how it may differ from that moment.
pub struct PointBefore {
    pub place: usize,
    /// Calls that began at the record or later, while the snapshot was being taken.
    pub may_hold: Vec<BlamedCall>,
    /// Calls that began before the record, whose work only a later snapshot has.
    pub may_lack: Vec<BlamedCall>,
}

impl Timeline {
    /// Who may have made the changes that the snapshot at `place` is the first to have.
    pub fn blame(&self, place: usize) -> Blame {
        let after = self.snapshots[..place].last().map_or(0, |previous| previous.snapshot.record);
        Blame::between(after, self.snapshots[place].snapshot.until, &self.steps)
    }

    /// Nothing if the record's turn, whose prompt is at `turn_start`, has no snapshot of its start.
    pub fn before(&self, record: u64, turn_start: u64) -> Option<PointBefore> {
        let is_start = |it: &Snapshot| it.reason == SnapshotReason::TurnStart && it.record == turn_start;
        let mut place = self.snapshots.iter().position(|point| is_start(&point.snapshot))?;
        let is_later = |call: &BlamedCall| call.record >= record;
        let may_hold = self.calls_that_changed(place).into_iter().filter(is_later).collect();
        while self.snapshots.get(place + 1).is_some_and(|next| next.snapshot.record < record)
            && !self.calls_that_changed(place + 1).iter().any(is_later)
        {
            place += 1;
        }
        let mut may_lack = match (place + 1..self.snapshots.len()).find(|&next| self.differs_from_previous(next)) {
            Some(next) => self.calls_that_changed(next),
            None => Blame::between(self.snapshots[self.snapshots.len() - 1].snapshot.record, record, &self.steps).calls,
        };
        may_lack.retain(|call| call.record > turn_start && !is_later(call));
        Some(PointBefore { place, may_hold, may_lack })
    }

    pub fn differs_from_previous(&self, place: usize) -> bool {
        place == 0 || self.snapshots[place].tree != self.snapshots[place - 1].tree
    }

    /// The calls that may have changed one of the files that changed at `place`.
    pub fn calls_that_changed(&self, place: usize) -> Vec<BlamedCall> {
        if !self.differs_from_previous(place) {
            return Vec::new();
        }
        let (blame, snapshot) = (self.blame(place), &self.snapshots[place].snapshot);
        let known = snapshot.changes.as_ref().filter(|changes| !changes.is_empty() && snapshot.changes_omitted == 0);
        let Some(changes) = known else { return blame.calls };
        let by_file = Vec::from_iter(changes.iter().map(|change| blame.for_file(&change.path)));
        // A change that no edit names may be a formatter's, run after one of them.
        let is_suspect = |call: &BlamedCall| by_file.iter().any(|it| it.calls.is_empty() || it.calls.contains(call));
        blame.calls.iter().filter(|call| is_suspect(call)).cloned().collect()
    }
}
