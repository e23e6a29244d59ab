//! Links and permissions of files, on Unix.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

pub fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Nothing on a system that has none.
pub fn permission_bits(metadata: &Metadata) -> Option<u32> {
    Some(metadata.permissions().mode() & 0o7777)
}

pub fn set_permission_bits(path: &Path, bits: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(bits))
}

/// The umask applies to `bits`. It fails if anything is at `path`, even a link that leads nowhere.
pub fn create_new_file(path: &Path, bits: u32) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(bits).open(path)
}

/// Whether a new file can be renamed over an old one without cutting its hard links or changing its owner.
pub fn can_stand_in_for(new: &Metadata, old: &Metadata) -> bool {
    old.nlink() == 1 && new.uid() == old.uid() && new.gid() == old.gid()
}

/// Moves a program over one that may be running.
pub fn replace_program(new: &Path, old: &Path) -> io::Result<()> {
    fs::rename(new, old)
}
