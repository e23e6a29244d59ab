//! Reads many files out of a repository through one `git`, and writes whole trees and diffs from them.

use super::work_folder::WorkFolder;
use super::{BlobId, SnapshotError, SnapshotRepository, TreeId};
use crate::platform;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};

pub struct StoredBytes {
    git: Child,
    output: BufReader<ChildStdout>,
}

impl StoredBytes {
    pub fn open(repository: &SnapshotRepository) -> io::Result<StoredBytes> {
        let mut command = repository.command(&["cat-file", "--batch"]);
        command.current_dir(repository.git_dir()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut git = platform::spawn(&mut command)?;
        let output = BufReader::new(git.stdout.take().ok_or(ErrorKind::BrokenPipe)?);
        Ok(StoredBytes { git, output })
    }

    pub fn read(&mut self, blob: &BlobId) -> io::Result<Vec<u8>> {
        let input = self.git.stdin.as_mut().ok_or(ErrorKind::BrokenPipe)?;
        input.write_all(format!("{}\n", blob.as_str()).as_bytes())?;
        // Git answers `ID blob SIZE`, the bytes and a newline, or else `ID missing`.
        let mut heading = String::new();
        self.output.read_line(&mut heading)?;
        let size = heading.trim_end().split_once(" blob ").and_then(|(_, size)| size.parse::<usize>().ok());
        let mut bytes = vec![0; 1 + size.ok_or_else(|| io::Error::other("its stored copy is missing or damaged"))?];
        self.output.read_exact(&mut bytes)?;
        bytes.pop();
        Ok(bytes)
    }
}

impl Drop for StoredBytes {
    fn drop(&mut self) {
        // `wait` closes git's input, which ends it.
        _ = self.git.wait();
    }
}

impl SnapshotRepository {
    /// Writes the tree's files into an empty folder, and returns how many there are.
    pub fn write_tree_into(&self, tree: &TreeId, folder: &Path) -> Result<u64, SnapshotError> {
        let entries = self.entries(tree)?;
        let (folder, mut stored) = (WorkFolder::new(folder), StoredBytes::open(self)?);
        for entry in &entries {
            let bytes = stored.read(&entry.file.blob);
            bytes.and_then(|bytes| folder.write(&entry.path, entry.file.mode, &bytes, None)).map_err(|error| {
                SnapshotError::Refused(format!("cannot write {}: {error}", String::from_utf8_lossy(&entry.path)))
            })?;
        }
        Ok(entries.len() as u64)
    }

    /// A unified diff, with the files that one side left out shown as absent there.
    pub fn unified_diff(&self, from: &TreeId, to: &TreeId) -> Result<String, SnapshotError> {
        let arguments = ["-c", "core.quotePath=false", "diff-tree", "-p", "--no-renames", from.as_str(), to.as_str()];
        Ok(String::from_utf8_lossy(&self.git(&arguments, &[])?).into_owned())
    }
}
