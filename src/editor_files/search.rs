//! Finding programs and folders.

use crate::platform;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The folders of a `PATH`, or of ours.
pub fn path_folders(path: Option<&OsStr>) -> Vec<PathBuf> {
    let path = path.map(OsStr::to_owned).or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// The file that a full path or a bare name would start.
pub fn find_program(program: &str, path: Option<&OsStr>) -> Option<PathBuf> {
    let named = Path::new(program);
    if named.is_absolute() {
        return platform::program_in(named.parent()?, named.file_name()?.to_str()?);
    }
    path_folders(path).iter().find_map(|folder| platform::program_in(folder, program))
}

/// What exists at `pattern` under `base`. A part of the pattern that ends in `*` matches any name that starts so.
pub fn matching_paths(base: &Path, pattern: &str) -> Vec<PathBuf> {
    let mut paths = vec![base.to_owned()];
    for part in pattern.split('/') {
        let Some(start) = part.strip_suffix('*') else {
            paths.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        let entries = paths.iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
        paths = entries.filter(|it| it.file_name().to_string_lossy().starts_with(start)).map(|it| it.path()).collect();
    }
    paths.retain(|path| path.exists());
    paths
}

/// The numbers in the path's last part, by which versions sort.
pub fn version_numbers(path: &Path) -> Vec<u64> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
}
