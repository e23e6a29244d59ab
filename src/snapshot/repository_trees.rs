//! Reads the trees that a repository of snapshots holds. Paths are bytes, relative to the project, with `/` between.

use super::repository::{BlobId, SnapshotError, SnapshotRepository, TreeId, fields};
use crate::wire::ChangeStatus;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum FileMode {
    Plain,
    Executable,
    /// The blob is the link's target.
    Link,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct StoredFile {
    pub mode: FileMode,
    pub blob: BlobId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub path: Vec<u8>,
    pub file: StoredFile,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeChange {
    pub path: Vec<u8>,
    pub before: Option<StoredFile>,
    pub after: Option<StoredFile>,
    /// Lines. A binary file has no counts.
    pub added: Option<u64>,
    pub removed: Option<u64>,
}

impl StoredFile {
    /// `None` for the mode of a file that is not there.
    fn read(mode: &str, blob: &str) -> Option<StoredFile> {
        let mode = match mode {
            "100644" => FileMode::Plain,
            "100755" => FileMode::Executable,
            "120000" => FileMode::Link,
            _ => return None,
        };
        Some(StoredFile { mode, blob: BlobId(blob.into()) })
    }
}

impl TreeChange {
    pub fn status(&self) -> ChangeStatus {
        match (&self.before, &self.after) {
            (None, _) => ChangeStatus::Added,
            (_, None) => ChangeStatus::Deleted,
            _ => ChangeStatus::Modified,
        }
    }
}

impl SnapshotRepository {
    /// The files that differ, in git's order. One that is absent on a side may only have been left out there:
    /// `real_changes` has none of those.
    pub fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<TreeChange>, SnapshotError> {
        if from == to {
            return Ok(Vec::new());
        }
        let arguments = ["diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", from.as_str(), to.as_str()];
        let output = self.git(&arguments, &[])?;
        let mut fields = fields(&output).peekable();
        let mut changes = Vec::new();
        while let Some(heading) = fields.next_if(|field| field.starts_with(b":")) {
            let heading = String::from_utf8_lossy(&heading[1..]);
            let words: Vec<&str> = heading.split(' ').collect();
            let ([old_mode, new_mode, old_blob, new_blob, _], Some(path)) = (&words[..], fields.next()) else {
                return Err(SnapshotError::Git(format!("diff-tree printed '{heading}'")));
            };
            let (before, after) = (StoredFile::read(old_mode, old_blob), StoredFile::read(new_mode, new_blob));
            changes.push(TreeChange { path: path.to_vec(), before, after, added: None, removed: None });
        }
        // The counts follow, in the same order.
        for (change, counts) in changes.iter_mut().zip(fields) {
            let counts = String::from_utf8_lossy(counts);
            let mut numbers = counts.split('\t').map(|number| number.parse().ok());
            change.added = numbers.next().flatten();
            change.removed = numbers.next().flatten();
        }
        Ok(changes)
    }

    /// As `changes`, without the files that only seem to come or go because one of the snapshots left them out.
    pub fn real_changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<TreeChange>, SnapshotError> {
        let mut changes = self.changes(from, to)?;
        let (left_out_before, left_out_after) = (self.left_out(from)?, self.left_out(to)?);
        changes.retain(|change| match change.status() {
            ChangeStatus::Added => !left_out_before.covers(&change.path),
            ChangeStatus::Deleted => !left_out_after.covers(&change.path),
            ChangeStatus::Modified => true,
        });
        Ok(changes)
    }

    /// Every file of the tree.
    pub fn entries(&self, tree: &TreeId) -> Result<Vec<TreeEntry>, SnapshotError> {
        let output = self.git(&["ls-tree", "-r", "-z", tree.as_str()], &[])?;
        Ok(fields(&output).filter_map(read_entry).collect())
    }

    pub fn read_blob(&self, blob: &BlobId) -> Result<Vec<u8>, SnapshotError> {
        self.git(&["cat-file", "blob", blob.as_str()], &[])
    }

    /// `None` if the tree has no such file.
    pub fn read_file(&self, tree: &TreeId, path: &[u8]) -> Result<Option<Vec<u8>>, SnapshotError> {
        let entry = self.entries(tree)?.into_iter().find(|entry| entry.path == path);
        entry.map(|entry| self.read_blob(&entry.file.blob)).transpose()
    }
}

/// Reads `MODE TYPE ID<tab>PATH`.
fn read_entry(line: &[u8]) -> Option<TreeEntry> {
    let tab = memchr::memchr(b'\t', line)?;
    let mut words = std::str::from_utf8(&line[..tab]).ok()?.split(' ');
    let file = StoredFile::read(words.next()?, words.nth(1)?)?;
    Some(TreeEntry { path: line[tab + 1..].to_vec(), file })
}
