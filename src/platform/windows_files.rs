//! Links and permissions of files, on Windows.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

pub fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    if link.parent().is_some_and(|folder| folder.join(target).is_dir()) {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

pub fn permission_bits(_: &Metadata) -> Option<u32> {
    None
}

pub fn set_permission_bits(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

pub fn create_new_file(path: &Path, _: u32) -> io::Result<File> {
    File::create_new(path)
}

/// A file's hard links and access list cannot be read here, so no new file is known to have the same.
pub fn can_stand_in_for(_new: &Metadata, _old: &Metadata) -> bool {
    false
}

/// A running program can be renamed, though not replaced or deleted.
pub fn replace_program(new: &Path, old: &Path) -> io::Result<()> {
    if !old.exists() {
        return std::fs::rename(new, old);
    }
    let aside = new.with_added_extension("old");
    std::fs::rename(old, &aside)?;
    std::fs::rename(new, old).inspect_err(|_| _ = std::fs::rename(&aside, old))?;
    let _ = std::fs::remove_file(aside);
    Ok(())
}
