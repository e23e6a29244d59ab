//! The tapes in a folder.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

#[derive(Clone, Debug)]
pub struct ListedTape {
    pub path: PathBuf,
    pub modified: SystemTime,
    pub bytes: u64,
}

/// The folder's `*.jsonl` files, the last written first. A folder that does not exist has none.
pub fn list_tapes(folder: &Path) -> io::Result<Vec<ListedTape>> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let describe = |path: PathBuf| {
        let metadata = std::fs::metadata(&path).ok().filter(|metadata| metadata.is_file())?;
        Some(ListedTape { modified: metadata.modified().ok()?, bytes: metadata.len(), path })
    };
    let paths =
        entries.flatten().map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|end| end == "jsonl"));
    let mut tapes: Vec<ListedTape> = paths.filter_map(describe).collect();
    tapes.sort_by(|a, b| (b.modified, &b.path).cmp(&(a.modified, &a.path)));
    Ok(tapes)
}
