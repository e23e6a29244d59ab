//! Takes a snapshot, within the limits. All of a project's proxies share one index, so only changed files are read.

use super::repository::{SnapshotError, SnapshotRepository, TreeId, fields, native_path, write_private};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::thread;

pub const MAX_FILE_SIZE: u64 = 10 << 20;
pub const MAX_FILES: usize = 100_000;
/// The most that one snapshot may add.
const MAX_NEW_BYTES: u64 = 2 << 30;
/// This many files go into one pack, which is several times faster than a file for each.
const PACK_AT: usize = 200;

pub struct TakenSnapshot {
    pub tree: TreeId,
    /// The files that were left out for their size.
    pub too_large: Vec<PathBuf>,
}

/// What was in the project and not in its snapshot: files that are ignored, too large or unreadable, and nested
/// repositories. A folder's path ends in `/`.
#[derive(Debug, Default)]
pub struct LeftOut(BTreeSet<Vec<u8>>);

impl LeftOut {
    /// Whether the snapshot cannot say if this file was there.
    pub fn covers(&self, path: &[u8]) -> bool {
        self.0.contains(path) || memchr::memchr_iter(b'/', path).any(|slash| self.0.contains(&path[..=slash]))
    }
}

/// What the index needs so as to match the project.
#[derive(Default)]
struct IndexUpdate {
    add: Vec<Vec<u8>>,
    remove: Vec<Vec<u8>>,
    left_out: LeftOut,
    too_large: Vec<PathBuf>,
}

impl SnapshotRepository {
    /// Snapshots the present. The tree lasts only until the next `prune`, unless it is given to `keep`.
    pub fn take(&self) -> Result<TreeId, SnapshotError> {
        Ok(self.take_for_tape(None, &mut || {})?.tree)
    }

    /// Snapshots the present, and keeps it for the tape with this id. `when_read` is called as soon as a further change
    /// to the project can no longer reach the snapshot.
    pub fn take_for_tape(
        &self,
        tape_id: Option<&str>,
        when_read: &mut dyn FnMut(),
    ) -> Result<TakenSnapshot, SnapshotError> {
        let project = self.checked_project()?;
        let _lock = self.lock()?;
        self.create()?;
        // Under our own lock, this one can only be from a git that was killed.
        let _ = fs::remove_file(self.git_dir.join("index.lock"));
        let update = match self.survey(&project) {
            // A power cut can damage the index, which is only a cache.
            Err(SnapshotError::Git(message)) if message.contains("index file") => {
                fs::remove_file(self.git_dir.join("index"))?;
                self.survey(&project)?
            }
            update => update?,
        };
        self.update_index(&["update-index", "--force-remove"], &update.remove)?;
        let threshold = if update.add.len() < PACK_AT { MAX_FILE_SIZE } else { 1 };
        let packing = format!("core.bigFileThreshold={threshold}");
        self.update_index(&["-c", &packing, "update-index", "--add", "--remove", "--replace"], &update.add)?;
        when_read();
        let output = self.git_in_project(&["write-tree"], &[])?;
        let tree = TreeId::parse(String::from_utf8_lossy(&output).trim())
            .ok_or_else(|| SnapshotError::Git("write-tree gave no id".into()))?;
        self.note_left_out(&tree, update.left_out)?;
        if let Some(tape_id) = tape_id {
            self.keep(&format!("{tape_id}/{}", tree.as_str()), &tree)?;
        }
        Ok(TakenSnapshot { tree, too_large: update.too_large })
    }

    /// All that was left out of any snapshot that gave this tree.
    pub fn left_out(&self, tree: &TreeId) -> io::Result<LeftOut> {
        match fs::read(self.left_out_list(tree)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(LeftOut::default()),
            list => Ok(LeftOut(fields(&list?).map(Vec::from).collect())),
        }
    }

    fn left_out_list(&self, tree: &TreeId) -> PathBuf {
        self.git_dir.join("left-out").join(tree.as_str())
    }

    fn note_left_out(&self, tree: &TreeId, left_out: LeftOut) -> io::Result<()> {
        let LeftOut(mut paths) = self.left_out(tree)?;
        let known = paths.len();
        paths.extend(left_out.0);
        if paths.len() == known {
            return Ok(());
        }
        write_private(&self.left_out_list(tree), &Vec::from_iter(paths).join(&0))
    }

    /// The project's real path, if it is a folder that we take snapshots of.
    fn checked_project(&self) -> Result<PathBuf, SnapshotError> {
        let real = self.project.canonicalize().ok().filter(|real| self.project.is_absolute() && real.is_dir());
        let project = real.ok_or_else(|| SnapshotError::Refused("there is no such folder".into()))?;
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        if project.parent().is_none() || home.is_some_and(|home| home.starts_with(&project)) {
            return Err(SnapshotError::Refused("it is your home folder, or holds it".into()));
        }
        Ok(project)
    }

    fn survey(&self, project: &Path) -> Result<IndexUpdate, SnapshotError> {
        const STATUS: &[&str] =
            &["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"];
        // Git goes on tracking a file that has come to be ignored.
        const TRACKED_BUT_IGNORED: &[&str] = &["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
        // These two take most of a snapshot's time, so they run side by side.
        let (status, listed) = thread::scope(|scope| {
            let listing =
                thread::Builder::new().spawn_scoped(scope, || self.git_in_project(TRACKED_BUT_IGNORED, &[]))?;
            let status = self.git_in_project(STATUS, &[])?;
            let listed = listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok::<_, SnapshotError>((status, listed))
        })?;
        let newly_ignored: BTreeSet<&[u8]> = fields(&listed).collect();
        let tape_folder = self.tape_folder.canonicalize()?;
        let mut update = IndexUpdate::default();
        let (mut files, mut new_bytes) = (0, 0);
        for line in fields(&status) {
            // The second letter compares the project with the index.
            let [_, state, b' ', path @ ..] = line else { continue };
            let is_nested_repository = path.ends_with(b"/");
            if *state == b'!' || is_nested_repository {
                update.left_out.0.insert(path.to_vec());
                continue;
            }
            if *state == b'D' {
                update.remove.push(path.to_vec());
                continue;
            }
            if newly_ignored.contains(path) {
                update.leave_out(path);
                continue;
            }
            files += 1;
            if files > MAX_FILES {
                return Err(SnapshotError::Refused(format!("it has over {MAX_FILES} files that are not ignored")));
            }
            if *state != b' ' {
                new_bytes += update.consider(path, &project.join(native_path(path)), &tape_folder);
            }
        }
        if new_bytes > MAX_NEW_BYTES {
            return Err(SnapshotError::Refused(format!("it has over {} GiB of new files", MAX_NEW_BYTES >> 30)));
        }
        Ok(update)
    }

    fn update_index(&self, command: &[&str], paths: &[Vec<u8>]) -> Result<(), SnapshotError> {
        if !paths.is_empty() {
            self.git_in_project(&[command, &["-z", "--stdin"]].concat(), &paths.join(&0))?;
        }
        Ok(())
    }
}

impl IndexUpdate {
    /// Decides on a new or changed file, and returns the bytes that it adds.
    fn consider(&mut self, path: &[u8], file: &Path, tape_folder: &Path) -> u64 {
        let is_tape = file.parent() == Some(tape_folder) && file.extension().is_some_and(|end| end == "jsonl");
        match fs::symlink_metadata(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.remove.push(path.to_vec()),
            _ if is_tape => self.leave_out(path),
            Ok(found) if found.len() > MAX_FILE_SIZE => {
                self.too_large.push(native_path(path));
                self.leave_out(path);
            }
            Ok(found) if found.is_symlink() || found.is_file() && File::open(file).is_ok() => {
                self.add.push(path.to_vec());
                return found.len();
            }
            _ => self.leave_out(path),
        }
        0
    }

    fn leave_out(&mut self, path: &[u8]) {
        self.remove.push(path.to_vec());
        self.left_out.0.insert(path.to_vec());
    }
}
