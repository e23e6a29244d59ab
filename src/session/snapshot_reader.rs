//! Makes a step of each snapshot on a tape. It sees every session of the connection, since two may share a folder.

use super::{Blame, FileChange, Step, StepKind};
use crate::conversation::{Moment, Phase, StepUpdate};
use crate::wire::Snapshot;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::rc::Rc;

/// A snapshot is seldom more than a few calls behind the traffic.
const CALLS_REMEMBERED: usize = 1024;
const TURNS_REMEMBERED: usize = 256;
const MAX_SESSIONS: usize = 10_000;
const MAX_CALLS_BLAMED: usize = 64;
const MAX_FILES: usize = 10_000;

/// The files as they really were at a moment of a turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SnapshotDetails {
    /// The number of its turn on its tape. The debugger numbers a resumed session through all its tapes.
    pub turn: u64,
    pub folder: String,
    pub tree: String,
    /// It holds the work of all steps that ended by this record.
    pub record: u64,
    /// It may hold some of the work of any step that began by this record.
    pub until: u64,
    /// Nothing for a session's first snapshot, which has no changes.
    pub previous: Option<PreviousSnapshot>,
    pub changes: Vec<FileChange>,
    pub changes_omitted: u64,
    pub blame: Blame,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PreviousSnapshot {
    pub tree: String,
    pub record: u64,
}

#[derive(Default)]
pub struct SnapshotReader {
    /// The latest turns, and the latest calls that may change files, by `Step::order`.
    turns: BTreeMap<u64, Step>,
    calls: BTreeMap<u64, CallInFolder>,
    last_of_session: HashMap<String, PreviousSnapshot>,
}

struct CallInFolder {
    step: Step,
    folder: Option<Rc<str>>,
}

impl SnapshotReader {
    pub fn note(&mut self, step: &Step, event: &StepUpdate) {
        if step.is_turn() && event.phase != Phase::Changed {
            let turn = event.step.turn.as_ref().map(|turn| turn.number);
            self.turns.insert(step.order, Step { turn, ..step.clone() });
            if self.turns.len() > TURNS_REMEMBERED {
                self.turns.pop_first();
            }
        } else if step.may_change_files() {
            self.calls.insert(step.order, CallInFolder { step: step.clone(), folder: event.step.folder.clone() });
            if self.calls.len() > CALLS_REMEMBERED {
                self.calls.pop_first();
            }
        } else if step.tool_call().is_some() {
            // Its kind may have come late, or it may have been rejected.
            self.calls.remove(&step.order);
        }
    }

    /// Puts the step under the turn that called for the snapshot, however late it comes. Nothing if there is none.
    pub fn describe(&mut self, step: &mut Step, snapshot: &Snapshot) -> Option<()> {
        let session = crate::acp::clip(&snapshot.session);
        let previous = self.last_of_session.remove(session).filter(|_| snapshot.changes.is_some());
        if self.last_of_session.len() < MAX_SESSIONS {
            let this = PreviousSnapshot { tree: snapshot.tree.clone(), record: snapshot.record };
            self.last_of_session.insert(session.into(), this);
        }
        let turns = Vec::from_iter(self.turns.values().filter(|turn| turn.session.as_deref() == Some(session)));
        let turn = turn_of_record(&turns, snapshot.record)?;
        let changes = snapshot.changes.as_deref().filter(|_| previous.is_some()).unwrap_or_default();
        let details = SnapshotDetails {
            turn: turn.turn.unwrap_or_default(),
            folder: snapshot.folder.clone(),
            tree: snapshot.tree.clone(),
            record: snapshot.record,
            until: snapshot.until,
            changes: changes.iter().take(MAX_FILES).map(FileChange::in_snapshot).collect(),
            changes_omitted: snapshot.changes_omitted.saturating_add(changes.len().saturating_sub(MAX_FILES) as u64),
            blame: previous.as_ref().map(|previous| self.blame(previous, snapshot, &turns)).unwrap_or_default(),
            previous,
        };
        step.parent = Some(turn.id.clone());
        step.session = turn.session.clone();
        step.start = Moment { record: snapshot.record, ..step.start };
        step.set(StepKind::Snapshot(Box::new(details)), "snapshot", String::new());
        Some(())
    }

    fn blame(&self, previous: &PreviousSnapshot, snapshot: &Snapshot, turns: &[&Step]) -> Blame {
        let ours = Path::new(&snapshot.folder);
        let overlaps = |theirs: &str| ours.starts_with(theirs) || Path::new(theirs).starts_with(ours);
        let recent = self.calls.values().filter(|call| call.step.end.is_none_or(|end| end.at.record > previous.record));
        let calls = recent.filter(|call| call.folder.as_deref().is_none_or(overlaps)).map(|call| &call.step);
        let mut blame = Blame::between(previous.record, snapshot.until, calls.chain(turns.iter().copied()));
        if blame.calls.len() > MAX_CALLS_BLAMED {
            // A part of the list must not narrow down to one call.
            blame.calls.truncate(MAX_CALLS_BLAMED);
            blame.calls.iter_mut().for_each(|call| call.only_files.clear());
        }
        blame
    }
}

/// The turn that the record began, or else the oldest that was open at it, or else the last before it.
fn turn_of_record<'a>(turns: &[&'a Step], record: u64) -> Option<&'a Step> {
    let last_begun = turns.iter().rfind(|turn| turn.start.record <= record)?;
    if last_begun.start.record == record {
        return Some(last_begun);
    }
    let is_open = |turn: &&&Step| turn.start.record <= record && turn.end.is_none_or(|end| end.at.record >= record);
    Some(turns.iter().find(is_open).unwrap_or(last_begun))
}
