//! A list of changes to a project's files, which can be carried out, and carried out backwards.
//!
//! A file is replaced or removed only while it holds bytes that the snapshots have. So the list may be stopped at any
//! point, and run again in either direction, and nothing is lost.

use super::StoredFile;
use super::stored_bytes::StoredBytes;
use super::work_folder::{OnDisk, WorkFolder};
use serde::{Deserialize, Serialize};
use std::io;

#[derive(Default, Serialize, Deserialize)]
pub struct Restore {
    pub files: Vec<FileSwap>,
    /// Each goes only if it is empty by then. In both lists, a folder comes before those in it.
    pub folders_removed: Vec<FolderSwap>,
    pub folders_made: Vec<FolderSwap>,
}

#[derive(Serialize, Deserialize)]
pub struct FileSwap {
    pub path: Vec<u8>,
    /// Nothing stands for no file.
    pub from: Option<StoredFile>,
    pub to: Option<StoredFile>,
    pub from_permissions: Option<u32>,
    pub to_permissions: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct FolderSwap {
    pub path: Vec<u8>,
    pub permissions: Option<u32>,
}

/// A file that stays as it is.
pub struct KeptFile {
    pub path: Vec<u8>,
    pub reason: String,
}

#[derive(Default)]
pub struct RestoreReport {
    pub changed: u64,
    pub kept: Vec<KeptFile>,
    /// Those that the system would not let us read or change.
    pub failed: Vec<KeptFile>,
}

enum SwapOutcome {
    Done,
    DoneBefore,
    ChangedMeanwhile,
}

impl Restore {
    pub fn reversed(mut self) -> Restore {
        for file in &mut self.files {
            std::mem::swap(&mut file.from, &mut file.to);
            std::mem::swap(&mut file.from_permissions, &mut file.to_permissions);
        }
        Restore { files: self.files, folders_removed: self.folders_made, folders_made: self.folders_removed }
    }

    /// Removals come first, since a file may take the place of a folder, or a folder that of a file.
    pub fn carry_out(&self, folder: &WorkFolder, stored: &mut StoredBytes) -> RestoreReport {
        let mut report = RestoreReport::default();
        for file in &self.files {
            _ = folder.remove_partial_beside(&file.path);
        }
        for file in self.files.iter().filter(|file| file.to.is_none()) {
            report.add(&file.path, file.carry_out(folder, stored));
        }
        for removed in self.folders_removed.iter().rev() {
            folder.remove_folder_if_empty(&removed.path);
        }
        for made in &self.folders_made {
            // If this matters, the files in it say so.
            _ = folder.make_folder(&made.path, made.permissions);
        }
        for file in self.files.iter().filter(|file| file.to.is_some()) {
            report.add(&file.path, file.carry_out(folder, stored));
        }
        report
    }
}

impl FileSwap {
    fn carry_out(&self, folder: &WorkFolder, stored: &mut StoredBytes) -> io::Result<SwapOutcome> {
        if folder.holds(&self.path, self.to.as_ref(), stored)? {
            return Ok(SwapOutcome::DoneBefore);
        }
        let has_room = matches!(folder.look(&self.path)?, OnDisk::Nothing | OnDisk::File(_));
        if !has_room || !folder.holds(&self.path, self.from.as_ref(), stored)? {
            return Ok(SwapOutcome::ChangedMeanwhile);
        }
        match &self.to {
            Some(to) => folder.write(&self.path, to.mode, &stored.read(&to.blob)?, self.to_permissions)?,
            None => folder.remove_file(&self.path)?,
        }
        Ok(SwapOutcome::Done)
    }
}

impl RestoreReport {
    fn add(&mut self, path: &[u8], outcome: io::Result<SwapOutcome>) {
        let kept = |reason: String| KeptFile { path: path.into(), reason };
        match outcome {
            Ok(SwapOutcome::Done) => self.changed += 1,
            Ok(SwapOutcome::DoneBefore) => {}
            Ok(SwapOutcome::ChangedMeanwhile) => self.kept.push(kept("it or its folder has changed meanwhile".into())),
            Err(error) => self.failed.push(kept(error.to_string())),
        }
    }
}
