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
