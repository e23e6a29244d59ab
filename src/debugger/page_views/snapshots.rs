//! Which snapshots answer for a step: the one that has the files as of it, and those that saw what it changed.

use super::SessionNow;
use crate::debugger::intake::is_uploaded;
use crate::debugger::problem::{Problem, Result};
use crate::session::text::{listed, shell_word};
use crate::session::{Author, SeenChange, SnapshotDetails, Step, StepKind, StepSource, Turn};
use serde::Serialize;
use std::path::PathBuf;

/// A step's diffs are worked out for so many files.
const MAX_DIFFS: usize = 20;

/// The snapshot that has the files as of a step.
pub struct SnapshotAtStep {
    pub tape: PathBuf,
    pub folder: String,
    pub tree: String,
    /// Says which moment it shows.
    pub as_of: String,
    pub commands: Vec<CommandView>,
}

#[derive(Serialize)]
pub struct CommandView {
    purpose: String,
    line: String,
}

/// What snapshots saw change at a step.
#[derive(Default)]
pub struct ChangesAtStep {
    /// Or why its snapshots are not to be read.
    pub tape: Option<Result<PathBuf>>,
    pub changes: Vec<ChangeAtStep>,
    pub omitted: usize,
}

pub struct ChangeAtStep {
    pub path: String,
    /// The path with its counts.
    pub summary: String,
    /// Who made it, unless the step alone did.
    pub doubt: Option<String>,
    pub folder: String,
    pub tree_before: String,
    pub tree_after: String,
}

struct LocalTape {
    path: PathBuf,
    /// What it calls the session, if it has several.
    session: Option<String>,
}

impl<'a> SessionNow<'a> {
    /// The last snapshot that was called for by a call's end, or by another step's start. Between turns, that of the turn before.
    pub(super) fn snapshot_at(&self, index: usize) -> Option<(&'a Turn, &'a SnapshotDetails)> {
        let place = self.session.place_of_turn(index);
        let (_, own) = self.session.turn(place);
        if own.number.is_none() {
            let (_, earlier) = self.session.turn(place.checked_sub(1)?);
            return Some((earlier, earlier.snapshot_details().next_back()?));
        }
        let step = self.session.step(index);
        // A reply or a model call ends with the record that begins the next call, which may end that call too.
        let record = if step.tool_call().is_some() { step.last_moment().record } else { step.start.record };
        // A step from another source has no record.
        let snapshot = own.snapshot_details().rfind(|snapshot| snapshot.record <= record);
        Some((own, snapshot.filter(|_| record > 0)?))
    }

    /// A call has the changes that it may have made, a prompt the user's before it, and a turn's end those of no call.
    pub(super) fn seen_changes_at(&self, index: usize) -> Vec<&'a SeenChange> {
        let (turn, place) = self.session.locate(index);
        let step = &turn.steps[place];
        let belongs = |seen: &&SeenChange| match step.kind {
            StepKind::Turn(_) => seen.author == Author::User && seen.snapshot == 0,
            StepKind::TurnEnd => seen.blame.calls.is_empty() && (seen.author != Author::User || seen.snapshot > 0),
            _ => seen.may_be_by(step),
        };
        turn.seen_changes.iter().filter(belongs).collect()
    }

    /// The tape beside which a turn's snapshots are. One that was sent to us could name any tree of any project.
    fn tape_with_snapshots(&self, turn: &Turn) -> Result<LocalTape> {
        let connection = self.open.tx.connection_of(self.open.record, &turn.steps[0].id)?;
        let connection = connection.filter(|connection| !connection.tape.is_empty() && !is_uploaded(connection));
        let connection = connection.ok_or_else(|| {
            Problem::new(404, "files are shown only for a tape that was recorded in the debugger's tape folder")
        })?;
        let links = self.open.tx.links(&connection.id)?;
        let own = links.iter().find(|(_, key)| *key == self.open.record.key).filter(|_| links.len() > 1);
        let path = std::path::absolute(&connection.tape).unwrap_or(connection.tape.into());
        Ok(LocalTape { path, session: own.map(|(name, _)| name.clone()) })
    }
}

impl SnapshotAtStep {
    pub fn new(shown: &SessionNow, index: usize) -> Result<SnapshotAtStep> {
        let (turn, snapshot) = shown
            .snapshot_at(index)
            .ok_or_else(|| Problem::new(404, "there is no snapshot at this step; record with acpscope --snapshots"))?;
        let tape = shown.tape_with_snapshots(turn)?;
        let (own_turn, place) = shown.session.locate(index);
        let commands =
            if own_turn.number.is_some() { commands(&tape, &turn.steps[place], snapshot) } else { Vec::new() };
        let (folder, tree) = (snapshot.folder.clone(), snapshot.tree.clone());
        Ok(SnapshotAtStep { tape: tape.path, folder, tree, as_of: as_of(turn, snapshot), commands })
    }
}

impl ChangesAtStep {
    pub fn new(shown: &SessionNow, index: usize) -> ChangesAtStep {
        let (turn, _) = shown.session.locate(index);
        let seen_changes = shown.seen_changes_at(index);
        let mut changes = Vec::new();
        for seen in seen_changes.iter().take(MAX_DIFFS) {
            let Some(snapshot) = turn.snapshots[seen.snapshot].snapshot() else { continue };
            changes.push(ChangeAtStep {
                path: seen.change.path.clone(),
                summary: seen.change.to_string(),
                doubt: doubt(seen),
                folder: snapshot.folder.clone(),
                tree_before: snapshot.previous.as_ref().map(|previous| previous.tree.clone()).unwrap_or_default(),
                tree_after: snapshot.tree.clone(),
            });
        }
        let tape = (!changes.is_empty()).then(|| shown.tape_with_snapshots(turn).map(|tape| tape.path));
        ChangesAtStep { tape, omitted: seen_changes.len() - changes.len(), changes }
    }
}

fn doubt(seen: &SeenChange) -> Option<String> {
    let calls = listed(seen.blame.calls.iter().map(|call| format!("“{}” (#{})", call.label, call.record)));
    Some(match seen.author {
        Author::Call(_) => return None,
        Author::User => "You changed it between turns.".into(),
        _ if calls.is_empty() => "It changed during the turn, while no call that could change it was at work.".into(),
        _ if seen.blame.between_turns => format!("It may have been changed by you between turns, or by {calls}."),
        _ => format!("Any of these may have changed it: {calls}."),
    })
}

fn as_of(turn: &Turn, snapshot: &SnapshotDetails) -> String {
    let mut sentence = format!("The files as of record #{}.", snapshot.record);
    let was_at_work = |step: &&Step| {
        step.may_change_files()
            && step.start.record <= snapshot.until
            && step.end.is_none_or(|end| end.at.record > snapshot.record)
    };
    let calls = listed(turn.steps.iter().filter(was_at_work).map(|step| format!("#{}", step.start.record)));
    if !calls.is_empty() {
        sentence += &format!(" They may hold some of the work of {calls}.");
    }
    sentence
}

fn commands(tape: &LocalTape, step: &Step, snapshot: &SnapshotDetails) -> Vec<CommandView> {
    let session = tape.session.as_ref().map(|session| format!(" --session {}", shell_word(session)));
    let tape = shell_word(&tape.path.to_string_lossy()) + &session.unwrap_or_default();
    let mut commands = Vec::new();
    if step.source == StepSource::Wire {
        commands.push(CommandView {
            purpose: "Write the files as they were before this step into a new folder, DIR".into(),
            line: format!("acpscope rewind {tape} --before {} --into DIR", step.start.record),
        });
    }
    commands.push(CommandView {
        purpose: "Branch: run this turn again in a new folder, with the agent that COMMAND starts".into(),
        line: format!("acpscope rerun {tape} --from-turn {} -- COMMAND", snapshot.turn),
    });
    commands
}
