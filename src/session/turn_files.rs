//! What a turn did to files: what its snapshots saw, and what the wire showed beyond that.

use super::file_change::is_same_path;
use super::{Blame, FileChange, SnapshotDetails, Step, Turn};
use crate::conversation::Moment;
use std::collections::HashMap;

/// A change that one of a turn's snapshots saw.
#[derive(Clone, Debug)]
pub struct SeenChange {
    pub change: FileChange,
    /// The place of its snapshot among the turn's.
    pub snapshot: usize,
    pub blame: Blame,
    pub author: Author,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    /// The call at this place in the turn, and nothing else.
    Call(usize),
    /// It was made during the turn, and no one call can be named.
    Turn,
    /// It was made between turns.
    User,
    /// It may be this turn's, another's or the user's.
    Unknown,
}

/// A change that counts for a turn.
pub(super) struct CountedChange<'a> {
    pub change: &'a FileChange,
    pub at: Moment,
    /// Of the call that made it, or else of the turn's own step.
    pub place: usize,
}

impl SeenChange {
    pub fn counts_for_turn(&self) -> bool {
        matches!(self.author, Author::Call(_) | Author::Turn)
    }

    pub fn may_be_by(&self, step: &Step) -> bool {
        self.blame.calls.iter().any(|call| call.id == step.id)
    }
}

impl Turn {
    /// The files that changed, in the order first changed.
    pub fn files(&self) -> Vec<FileChange> {
        files_changed_in([self])
    }

    /// The files that are not in `files` only because the user or another turn may have changed them.
    pub fn unclear_files(&self) -> Vec<FileChange> {
        let unclear = self.seen_changes.iter().filter(|seen| seen.author == Author::Unknown);
        let mut files = sum_by_file(unclear.map(|seen| &seen.change));
        if !files.is_empty() {
            let counted = std::collections::HashSet::<String>::from_iter(self.files().into_iter().map(|it| it.path));
            files.retain(|file| !counted.contains(&file.path));
        }
        files
    }

    /// How many changes its snapshots had no room to list.
    pub fn changes_omitted(&self) -> u64 {
        let during = self.snapshot_details().filter(|snapshot| !self.reaches_outside(snapshot));
        during.map(|snapshot| snapshot.changes_omitted).fold(0, u64::saturating_add)
    }

    pub fn snapshot_details(&self) -> impl DoubleEndedIterator<Item = &SnapshotDetails> {
        self.snapshots.iter().filter_map(Step::snapshot)
    }

    /// What the call at `place` is known to have changed: by the snapshots if they tie any change to it alone.
    pub fn changes_of(&self, place: usize) -> Vec<FileChange> {
        let own = self.seen_changes.iter().filter(|seen| seen.author == Author::Call(place));
        let mut files = sum_by_file(own.map(|seen| &seen.change));
        let seen = files.len();
        for shown in self.steps[place].changes() {
            if !files[..seen].iter().any(|file| is_same_path(&file.path, &shown.path)) {
                files.push(shown.clone());
            }
        }
        files
    }

    /// Whether the turn's snapshots list all that the call did in the folder.
    pub(super) fn has_seen_all_of(&self, call: &Step) -> bool {
        let (Some(first), Some(end)) = (self.snapshot_details().next(), call.end) else { return false };
        let mut since_start = self.snapshot_details().skip_while(|snapshot| snapshot.until < call.start.record);
        let last_needed = since_start.find(|snapshot| snapshot.changes_omitted > 0 || snapshot.record >= end.at.record);
        first.until < call.start.record && last_needed.is_some_and(|snapshot| snapshot.changes_omitted == 0)
    }

    /// Where a snapshot and the wire tell of one edit, the snapshot's count stands.
    pub(super) fn counted_changes(&self) -> Vec<CountedChange<'_>> {
        let mut counted = Vec::new();
        let mut seen_by_name: HashMap<&str, Vec<&SeenChange>> = HashMap::new();
        let mut ends = HashMap::new();
        if !self.seen_changes.is_empty() {
            ends.extend(self.steps.iter().filter_map(|step| step.end).map(|end| (end.at.record, end.at)));
        }
        for seen in self.seen_changes.iter().filter(|seen| seen.counts_for_turn()) {
            seen_by_name.entry(file_name(&seen.change.path)).or_default().push(seen);
            let snapshot = self.snapshots[seen.snapshot].start;
            let (place, at) = match seen.author {
                Author::Call(place) => (place, self.steps[place].last_moment()),
                _ => (0, ends.get(&snapshot.record).copied().unwrap_or(snapshot)),
            };
            counted.push(CountedChange { change: &seen.change, at, place });
        }
        for (place, step) in self.steps.iter().enumerate() {
            for change in step.changes() {
                // The client's write is part of the agent's call, which is the one that is blamed.
                let is_by_client = step.agent_tool_call().is_none();
                let is_same = |seen: &&SeenChange| {
                    is_same_path(&seen.change.path, &change.path) && (is_by_client || seen.may_be_by(step))
                };
                if !seen_by_name.get(file_name(&change.path)).is_some_and(|seen| seen.iter().any(is_same)) {
                    counted.push(CountedChange { change, at: step.last_moment(), place });
                }
            }
        }
        if !self.seen_changes.is_empty() {
            counted.sort_by_key(|counted| counted.at);
        }
        counted
    }

    pub(super) fn find_seen_changes(&self) -> Vec<SeenChange> {
        if self.snapshots.is_empty() {
            return Vec::new();
        }
        let places = HashMap::from_iter(self.steps.iter().enumerate().map(|(place, step)| (&*step.id, place)));
        let mut seen = Vec::new();
        for (nth, snapshot) in self.snapshot_details().enumerate() {
            for change in &snapshot.changes {
                let blame = snapshot.blame.for_file(&change.path);
                let author = match author_within_turn(&blame, &change.path, &places) {
                    Author::Call(_) | Author::Turn if self.reaches_outside(snapshot) => Author::Unknown,
                    author => author,
                };
                seen.push(SeenChange { change: change.clone(), snapshot: nth, blame, author });
            }
        }
        seen
    }

    /// Whether the snapshot before this one was called for before the turn began, or once it had ended.
    fn reaches_outside(&self, snapshot: &SnapshotDetails) -> bool {
        let (Some(turn), Some(previous)) = (self.root(), &snapshot.previous) else { return true };
        previous.record < turn.start.record || turn.end.is_some_and(|end| previous.record >= end.at.record)
    }
}

/// `places` has the turn's steps by id.
fn author_within_turn(blame: &Blame, path: &str, places: &HashMap<&str, usize>) -> Author {
    if blame.is_users() {
        return Author::User;
    }
    if let Some(&place) = blame.only_call().and_then(|call| places.get(&*call.id)) {
        return Author::Call(place);
    }
    let (own, others): (Vec<_>, Vec<_>) = blame.calls.iter().partition(|call| places.contains_key(&*call.id));
    // Another turn's edit is counted there, from the wire.
    let is_anothers_edit = others.iter().any(|call| call.names(path)) && !own.iter().any(|call| call.names(path));
    if is_anothers_edit || own.is_empty() && !others.is_empty() { Author::Unknown } else { Author::Turn }
}

/// Each file once, in the order first changed.
pub fn files_changed_in<'a>(turns: impl IntoIterator<Item = &'a Turn>) -> Vec<FileChange> {
    sum_by_file(turns.into_iter().flat_map(Turn::counted_changes).map(|counted| counted.change))
}

fn sum_by_file<'a>(changes: impl Iterator<Item = &'a FileChange>) -> Vec<FileChange> {
    let mut files: Vec<FileChange> = Vec::new();
    let mut places = HashMap::new();
    for change in changes {
        let place = *places.entry(&change.path).or_insert(files.len());
        match files.get_mut(place) {
            Some(known) => known.add(change),
            None => files.push(change.clone()),
        }
    }
    files
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
