//! A turn with its steps, or the steps between two turns.

use super::{About, Call, FileChange, Row, TurnFacts};
use crate::conversation::{Outcome, StepId};
use crate::wire::Micros;
use std::collections::{BTreeMap, HashMap};

pub struct Chapter {
    pub turn: Option<Row>,
    /// Each step with its depth, followed by those under it.
    pub rows: Vec<(usize, Row)>,
    /// Steps for which there was no room.
    pub omitted: u64,
}

impl Chapter {
    pub(super) fn new(mut rows: BTreeMap<StepId, Row>, omitted: u64) -> Chapter {
        let turn = rows.first_entry().filter(|first| first.get().is_turn()).map(|first| first.remove());
        let mut children: HashMap<Option<StepId>, Vec<StepId>> = HashMap::new();
        for row in rows.values().rev() {
            children.entry(row.parent.filter(|parent| rows.contains_key(parent))).or_default().push(row.id);
        }
        let mut under = |parent, depth| children.remove(&parent).into_iter().flatten().map(move |id| (depth, id));
        let (mut ordered, mut pending) = (Vec::new(), Vec::from_iter(under(None, 0)));
        while let Some((depth, id)) = pending.pop() {
            ordered.extend(rows.remove(&id).map(|row| (depth, row)));
            pending.extend(under(Some(id), depth + 1));
        }
        Chapter { turn, rows: ordered, omitted }
    }

    pub fn facts(&self) -> Option<&TurnFacts> {
        self.turn.as_ref()?.turn_facts()
    }

    pub fn steps(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().map(|(_, row)| row)
    }

    /// The calls that the agent reported. What it asked the client to do for them is not among them.
    pub fn tools(&self) -> impl Iterator<Item = (&Row, &Call)> {
        self.steps().filter_map(|row| match &row.about {
            About::Tool(call) => Some((row, &**call)),
            _ => None,
        })
    }

    /// From the first start to the last end. What is open lasts until `now`.
    pub fn extent(&self, now: Micros) -> (Micros, Micros) {
        let start = self.turn.iter().chain(self.steps()).map(|row| row.start.t).min().unwrap_or(0);
        let end = |row: &Row| row.start.t + row.duration(now);
        (start, self.turn.as_ref().map(end).or_else(|| self.steps().map(end).max()).unwrap_or(start))
    }

    /// The files that calls changed, in the order first changed.
    pub fn files(&self) -> Vec<FileChange> {
        let (mut files, mut places) = (Vec::<FileChange>::new(), HashMap::new());
        let done = self.steps().filter(|row| row.outcome() == Some(Outcome::Ok));
        for change in done.filter_map(Row::call).flat_map(|call| &call.changes) {
            let place = *places.entry(&change.path).or_insert(files.len());
            match files.get_mut(place) {
                Some(known) => known.add(change),
                None => files.push(change.clone()),
            }
        }
        files
    }
}
