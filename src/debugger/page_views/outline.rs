//! Which of a turn's steps have a row, given what is filtered and folded.
//! A shared file chooses its rows in `page/shared/outline.js`, and a test holds the two equal.

use super::{SessionNow, StepFilter};
use crate::session::Turn;
use std::collections::HashSet;

/// Fewer reads in a row than this are not folded.
const SHORTEST_RUN: usize = 3;
/// A step of this importance or more is a decision, a failure, or slow or costly work.
const IMPORTANT: f64 = 0.6;

/// A run of reads begins folded, and all else open. Steps are named by their indexes.
#[derive(Default)]
pub struct Outline {
    pub filter: Option<StepFilter>,
    pub only_important: bool,
    pub folded: HashSet<usize>,
    pub unfolded: HashSet<usize>,
    /// A step that was jumped to. It has a row whatever is filtered or folded.
    pub pinned: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct OutlineEntry {
    pub index: usize,
    pub is_match: bool,
    pub fold: Option<Fold>,
    /// The first read of its run, if it is a later one.
    pub run_start: Option<usize>,
}

/// What a row can hide: the steps under it, or the rest of its run of reads with the model calls between them.
#[derive(Clone, Copy)]
pub struct Fold {
    /// The index of the last of them.
    pub last: usize,
    pub is_run: bool,
    pub is_folded: bool,
}

impl Outline {
    pub(super) fn entries(&self, shown: &SessionNow, turn_place: usize) -> Vec<OutlineEntry> {
        let (first_index, turn) = shown.session.turn(turn_place);
        let all = self.all_entries(shown, turn_place);
        let kept = self.kept(shown, turn, &all);
        let (mut entries, mut place) = (Vec::new(), 0);
        while let Some(entry) = all.get(place) {
            entries.extend(kept[place].then_some(*entry));
            place = entry.fold.filter(|fold| fold.is_folded).map_or(place, |fold| fold.last - first_index) + 1;
        }
        entries
    }

    /// One for each step of the turn, whether or not it has a row.
    pub(super) fn all_entries(&self, shown: &SessionNow, turn_place: usize) -> Vec<OutlineEntry> {
        let (first_index, turn) = shown.session.turn(turn_place);
        let mut all = Vec::with_capacity(turn.steps.len());
        for (index, step) in (first_index..).zip(&turn.steps) {
            let is_match = self.filter.as_ref().is_some_and(|filter| filter.passes(shown, index, step));
            all.push(OutlineEntry { index, is_match, ..OutlineEntry::default() });
        }
        self.fold_subtrees(turn, &mut all);
        if self.filter.is_none() && !self.only_important {
            self.fold_runs(shown, turn, &mut all);
        }
        all
    }

    /// For each step, whether it is wanted or holds one that is.
    fn kept(&self, shown: &SessionNow, turn: &Turn, all: &[OutlineEntry]) -> Vec<bool> {
        let mut kept = vec![false; all.len()];
        // Going back, the first step that is less deep than a kept one is the one that holds it.
        let mut depth_of_kept = 0;
        for (place, step) in turn.steps.iter().enumerate().rev() {
            let matters = || shown.is_important(all[place].index);
            let passes = (self.filter.is_none() || all[place].is_match) && (!self.only_important || matters());
            if passes && !step.is_copy_of_tool_call()
                || self.pinned == Some(all[place].index)
                || step.depth < depth_of_kept
            {
                (kept[place], depth_of_kept) = (true, step.depth);
            }
        }
        kept
    }

    fn fold_subtrees(&self, turn: &Turn, all: &mut [OutlineEntry]) {
        let mut above: Vec<usize> = Vec::new();
        for next in 0..=all.len() {
            let depth = turn.steps.get(next).map_or(0, |step| step.depth);
            while let Some(place) = above.pop_if(|place| turn.steps[*place].depth >= depth) {
                let (index, last) = (all[place].index, all[next - 1].index);
                let is_folded = self.folded.contains(&index) && !self.is_pinned_after(index, last);
                all[place].fold = (last > index).then_some(Fold { last, is_run: false, is_folded });
            }
            above.push(next);
        }
    }

    fn fold_runs(&self, shown: &SessionNow, turn: &Turn, all: &mut [OutlineEntry]) {
        let mut start = 0;
        while start < all.len() {
            let is_plain_read = |&place: &usize| {
                let step = &turn.steps[place];
                let is_read = step.tool_call().is_some_and(|call| call.kind == "read") && step.succeeded();
                let has_no_finding = || shown.findings_about(all[place].index).next().is_none();
                is_read && all[place].fold.is_none() && step.depth == turn.steps[start].depth && has_no_finding()
            };
            let is_in_run =
                |place: &usize| is_plain_read(place) || *place > start && shown.is_routine(all[*place].index);
            let reads = Vec::from_iter((start..all.len()).take_while(is_in_run).filter(is_plain_read));
            let length = reads.last().map_or(0, |last| last + 1 - start);
            if reads.len() >= SHORTEST_RUN {
                let (index, last) = (all[start].index, all[start + length - 1].index);
                let begins_folded = !self.unfolded.contains(&index) && self.pinned != Some(index);
                let is_folded = (begins_folded || self.folded.contains(&index)) && !self.is_pinned_after(index, last);
                all[start].fold = Some(Fold { last, is_run: true, is_folded });
                all[start + 1..start + length].iter_mut().for_each(|entry| entry.run_start = Some(index));
            }
            start += length.max(1);
        }
    }

    fn is_pinned_after(&self, index: usize, last: usize) -> bool {
        self.pinned.is_some_and(|pinned| pinned > index && pinned <= last)
    }
}

impl SessionNow<'_> {
    pub(super) fn is_important(&self, index: usize) -> bool {
        let step = self.session.step(index);
        (step.is_turn() || !step.succeeded() || step.importance >= IMPORTANT) && !self.is_routine(index)
    }
}
