//! A tape's rewinds that have not been undone. Each is written down before it touches a file.

use super::repository::write_private;
use super::restore::{Restore, RestoreReport};
use super::stored_bytes::StoredBytes;
use super::work_folder::WorkFolder;
use super::{SnapshotError, SnapshotRepository, TreeId};
use crate::platform;
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;

pub struct RewindJournal<'a> {
    repository: &'a SnapshotRepository,
    tape_id: &'a str,
}

/// Both lists have an item for each rewind, the oldest first.
#[derive(Default, Serialize, Deserialize)]
struct JournalFile {
    restores: Vec<Restore>,
    finished: Vec<bool>,
}

impl<'a> RewindJournal<'a> {
    pub fn new(repository: &'a SnapshotRepository, tape_id: &'a str) -> Self {
        RewindJournal { repository, tape_id }
    }

    pub fn restores(&self) -> io::Result<Vec<Restore>> {
        Ok(self.read()?.restores)
    }

    /// `present` is kept for as long as the tape's other snapshots are.
    pub fn rewind(&self, restore: Restore, present: &TreeId) -> Result<RestoreReport, SnapshotError> {
        self.repository.keep(&format!("{}/{}", self.tape_id, present.as_str()), present)?;
        let _lock = self.repository.lock()?;
        let (mut journal, mut stored) = (self.read()?, StoredBytes::open(self.repository)?);
        let place = journal.restores.len();
        journal.restores.push(restore);
        journal.finished.resize(place + 1, false);
        self.write(&journal)?;
        let report = journal.restores[place].carry_out(&WorkFolder::new(self.repository.project()), &mut stored);
        journal.finished[place] = report.failed.is_empty();
        self.write(&journal)?;
        Ok(report)
    }

    /// Undoes the last rewind, and any just before it that were cut short, since it only finished their work.
    /// One that fails stays in the journal, to be tried again.
    pub fn undo(&self) -> Result<Vec<RestoreReport>, SnapshotError> {
        let _lock = self.repository.lock()?;
        let (mut journal, mut stored) = (self.read()?, StoredBytes::open(self.repository)?);
        let mut reports = Vec::new();
        while let Some(restore) = journal.restores.pop() {
            let report = restore.reversed().carry_out(&WorkFolder::new(self.repository.project()), &mut stored);
            let has_failed = !report.failed.is_empty();
            reports.push(report);
            if has_failed {
                break;
            }
            journal.finished.truncate(journal.restores.len());
            self.write(&journal)?;
            if journal.finished.last() != Some(&false) {
                break;
            }
        }
        Ok(reports)
    }

    /// For when the tape is pruned. Most tapes have no journal.
    pub(super) fn discard(&self) {
        _ = fs::remove_file(self.folder().join(self.tape_id));
    }

    fn folder(&self) -> PathBuf {
        self.repository.git_dir().join("rewinds")
    }

    fn read(&self) -> io::Result<JournalFile> {
        let path = self.folder().join(self.tape_id);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(JournalFile::default()),
            bytes => serde_json::from_slice(&bytes?)
                .map_err(|error| io::Error::other(format!("{} is damaged: {error}", path.display()))),
        }
    }

    fn write(&self, journal: &JournalFile) -> io::Result<()> {
        let path = self.folder().join(self.tape_id);
        if journal.restores.is_empty() {
            return fs::remove_file(path);
        }
        platform::create_private_folder(&self.folder())?;
        write_private(&path, &serde_json::to_vec(journal)?)?;
        File::options().append(true).open(path)?.sync_all()
    }
}
