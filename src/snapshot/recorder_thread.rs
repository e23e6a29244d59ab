//! The thread that takes a proxy's snapshots. Requests that gather while it is busy share one reading of their folder.

use super::recorder_triggers::{SnapshotOccasion, SnapshotRequest};
use super::{MAX_FILE_SIZE, SnapshotError, SnapshotRepository, TreeChange, TreeId};
use crate::log;
use crate::wire::{Snapshot, SnapshotChange};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Receiver;

/// The most changes that one record lists.
const MAX_CHANGES: usize = 1000;
/// Past this many sessions or folders, what is remembered of them is forgotten.
const MAX_REMEMBERED: usize = 10_000;

pub(super) enum SnapshotProgress {
    FolderRead,
    /// So many occasions are dealt with. If the folder could not be read, they have no snapshots.
    Answered {
        occasions: usize,
        snapshots: Vec<Snapshot>,
    },
}

#[derive(PartialEq, Eq, Hash)]
struct SessionInFolder {
    session: String,
    folder: String,
}

pub(super) struct SnapshotWorker {
    tape_folder: PathBuf,
    tape_id: String,
    report: Box<dyn Fn(SnapshotProgress) + Send>,
    last_trees: HashMap<SessionInFolder, TreeId>,
    refused_folders: HashSet<String>,
}

impl SnapshotWorker {
    pub fn new(tape_folder: PathBuf, tape_id: String, report: Box<dyn Fn(SnapshotProgress) + Send>) -> SnapshotWorker {
        SnapshotWorker { tape_folder, tape_id, report, last_trees: HashMap::new(), refused_folders: HashSet::new() }
    }

    pub fn run(mut self, inbox: Receiver<SnapshotRequest>) {
        while let Ok(first) = inbox.recv() {
            let mut waiting = vec![first];
            waiting.extend(inbox.try_iter());
            while let Some(folder) = waiting.first().map(|request| request.folder.clone()) {
                let of_folder = waiting.extract_if(.., |request| request.folder == folder);
                let occasions: Vec<SnapshotOccasion> = of_folder.filter_map(|request| request.occasion).collect();
                let snapshots = self.answer(&folder, &occasions).unwrap_or_else(|error| {
                    self.give_up(&folder, error);
                    Vec::new()
                });
                (self.report)(SnapshotProgress::Answered { occasions: occasions.len(), snapshots });
            }
            if self.last_trees.len() + self.refused_folders.len() > MAX_REMEMBERED {
                self.last_trees.clear();
                self.refused_folders.clear();
            }
        }
    }

    fn answer(&mut self, folder: &str, occasions: &[SnapshotOccasion]) -> Result<Vec<Snapshot>, SnapshotError> {
        if self.refused_folders.contains(folder) {
            return Ok(Vec::new());
        }
        let repository = SnapshotRepository::for_folder(&self.tape_folder, Path::new(folder));
        let tape_id = (!occasions.is_empty()).then_some(&*self.tape_id);
        let take = || repository.take_for_tape(tape_id, &mut || (self.report)(SnapshotProgress::FolderRead));
        // Git fails if a file changes as it is read, or if the client signals our whole process group.
        let taken = match take() {
            Err(SnapshotError::Git(_)) => take()?,
            taken => taken?,
        };
        if let Some(file) = taken.too_large.first() {
            let (limit, file) = (MAX_FILE_SIZE >> 20, Path::new(folder).join(file));
            log::once("large file", &format!("snapshots leave out files over {limit} MiB, such as {}", file.display()));
        }
        let mut snapshots = Vec::new();
        let mut new_trees = HashMap::new();
        for SnapshotOccasion { session, reason, record } in occasions {
            let key = SessionInFolder { session: session.clone(), folder: folder.into() };
            let previous = new_trees.get(&key).or(self.last_trees.get(&key));
            let changes = previous.map(|previous| repository.real_changes(previous, &taken.tree)).transpose()?;
            snapshots.push(Snapshot {
                session: session.clone(),
                folder: folder.into(),
                tree: taken.tree.as_str().into(),
                reason: *reason,
                record: *record,
                // Only the observer knows how far the traffic had got.
                until: u64::MAX,
                changes_omitted: changes.as_ref().map_or(0, |all| all.len().saturating_sub(MAX_CHANGES) as u64),
                changes: changes.map(|all| all.iter().take(MAX_CHANGES).map(for_tape).collect()),
            });
            new_trees.insert(key, taken.tree.clone());
        }
        // Not before, since the next snapshot must be compared with one that reached the tape.
        self.last_trees.extend(new_trees);
        Ok(snapshots)
    }

    fn give_up(&mut self, folder: &str, error: SnapshotError) {
        match error {
            SnapshotError::NoGit => log::once("no git", &format!("{error}; the agent runs on without them")),
            SnapshotError::Refused(why) => {
                log::once(&format!("snapshots of {folder}"), &format!("no snapshots of {folder}: {why}"));
                self.refused_folders.insert(folder.into());
            }
            _ => log::once("snapshot", &format!("a snapshot of {folder} is missing, and more may be: {error}")),
        }
    }
}

fn for_tape(change: &TreeChange) -> SnapshotChange {
    let path = String::from_utf8_lossy(&change.path).into_owned();
    SnapshotChange { path, status: change.status(), added: change.added, removed: change.removed }
}
