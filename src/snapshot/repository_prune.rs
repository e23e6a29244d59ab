//! Frees the snapshots whose tapes have gone.

use super::repository::{SnapshotError, SnapshotRepository, TAPE_REFS, folder_of_repositories};
use super::rewind_journal::RewindJournal;
use crate::tape::{self, Reader};
use crate::wire::to_hex;
use std::collections::HashSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

/// Returns how many tapes' snapshots were freed.
pub fn free_snapshots_without_tape(tape_folder: &Path) -> Result<usize, SnapshotError> {
    let tape_folder = std::path::absolute(tape_folder)?;
    let repositories = match fs::read_dir(folder_of_repositories(&tape_folder)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(0),
        repositories => repositories?,
    };
    let mut tape_ids = HashSet::new();
    for tape in tape::list_tapes(&tape_folder)? {
        tape_ids.extend(Reader::open(&tape.path).ok().map(|reader| to_hex(&reader.header.identity.id.0)));
    }
    let mut freed = HashSet::new();
    for entry in repositories {
        let git_dir = entry?.path();
        // Another program's repository has no such folder, and a link is the user's.
        if git_dir.join("left-out").is_dir() && !git_dir.is_symlink() {
            let repository = SnapshotRepository { git_dir, tape_folder: tape_folder.clone(), project: PathBuf::new() };
            freed.extend(repository.free_all_but(&tape_ids)?);
        }
    }
    Ok(freed.len())
}

impl SnapshotRepository {
    /// Returns the ids of the tapes whose snapshots it freed.
    fn free_all_but(&self, tape_ids: &HashSet<String>) -> Result<HashSet<String>, SnapshotError> {
        let _lock = self.lock()?;
        // Its maker may have been killed halfway.
        self.create()?;
        // A tape that has only just begun, or that cannot be read, is known by its name.
        let named = ids_in_tape_names(&self.tape_folder)?;
        let refs = self.git(&["for-each-ref", "--format=%(objectname) %(refname)", TAPE_REFS], &[])?;
        let refs = String::from_utf8_lossy(&refs);
        let (mut freed, mut kept_trees, mut deletions) = (HashSet::new(), HashSet::new(), String::new());
        for (tree, name) in refs.lines().filter_map(|line| line.split_once(' ')) {
            let tape_id = name.trim_start_matches(TAPE_REFS).split('/').next().unwrap_or_default();
            if tape_ids.contains(tape_id) || named.iter().any(|start| tape_id.starts_with(start)) {
                kept_trees.insert(tree);
            } else {
                freed.insert(tape_id.to_owned());
                deletions += &format!("delete {name}\n");
            }
        }
        if kept_trees.is_empty() {
            fs::remove_dir_all(&self.git_dir)?;
        } else if !freed.is_empty() {
            self.git(&["update-ref", "--stdin"], deletions.as_bytes())?;
            freed.iter().for_each(|tape_id| RewindJournal::new(self, tape_id).discard());
            self.delete_unkept(&kept_trees)?;
        }
        Ok(freed)
    }

    fn delete_unkept(&self, kept_trees: &HashSet<&str>) -> Result<(), SnapshotError> {
        // The index would keep the files of the last snapshot. It is only a cache, and may be absent.
        let _ = fs::remove_file(self.git_dir.join("index"));
        self.git(&["gc", "--quiet", "--prune=now"], &[])?;
        for list in fs::read_dir(self.git_dir.join("left-out"))? {
            let list = list?;
            if !kept_trees.contains(&*list.file_name().to_string_lossy()) {
                fs::remove_file(list.path())?;
            }
        }
        Ok(())
    }
}

/// A tape's name ends in the start of its id.
fn ids_in_tape_names(tape_folder: &Path) -> io::Result<Vec<String>> {
    let tapes = tape::list_tapes(tape_folder)?;
    let id_in = |path: &Path| Some(path.file_stem()?.to_str()?.rsplit_once("Z-")?.1.to_owned());
    Ok(tapes.iter().filter_map(|tape| id_in(&tape.path)).collect())
}
