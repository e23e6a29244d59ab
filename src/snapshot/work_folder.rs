//! Reads and writes a snapshot's paths in a folder, and never outside it or in a repository nested in it.

use super::stored_bytes::StoredBytes;
use super::{FileMode, StoredFile, native_path};
use crate::platform::files;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

/// A file is written under this name and then renamed, so that a kill never leaves half of it.
const PARTIAL_FILE: &str = ".acpscope-partial";

pub struct WorkFolder {
    root: PathBuf,
}

/// What is at a path now.
pub enum OnDisk {
    Nothing,
    /// A file, a link, or something odd such as a pipe.
    File(Metadata),
    Folder(Metadata),
    /// One of the folders on the way is a file or a link.
    Behind(Vec<u8>),
    InNestedRepository,
}

impl WorkFolder {
    pub fn new(root: &Path) -> WorkFolder {
        WorkFolder { root: root.into() }
    }

    /// Follows no link.
    pub fn look(&self, path: &[u8]) -> io::Result<OnDisk> {
        let place = self.place(path)?;
        for folder in folders_above(path) {
            let place = self.place(folder)?;
            match metadata_of(&place)? {
                None => return Ok(OnDisk::Nothing),
                Some(metadata) if !metadata.is_dir() => return Ok(OnDisk::Behind(folder.into())),
                Some(_) if metadata_of(&place.join(".git"))?.is_some() => return Ok(OnDisk::InNestedRepository),
                Some(_) => {}
            }
        }
        Ok(match metadata_of(&place)? {
            None => OnDisk::Nothing,
            Some(metadata) if metadata.is_dir() => OnDisk::Folder(metadata),
            Some(metadata) => OnDisk::File(metadata),
        })
    }

    /// Whether the path holds just this version, or, given none, holds no file.
    pub fn holds(&self, path: &[u8], version: Option<&StoredFile>, stored: &mut StoredBytes) -> io::Result<bool> {
        let (metadata, version) = match (self.look(path)?, version) {
            (OnDisk::File(metadata), Some(version)) => (metadata, version),
            (OnDisk::File(_), None) | (_, Some(_)) => return Ok(false),
            (_, None) => return Ok(true),
        };
        let (place, bytes) = (self.place(path)?, stored.read(&version.blob)?);
        if version.mode == FileMode::Link {
            return Ok(metadata.is_symlink() && fs::read_link(place)?.as_os_str().as_encoded_bytes() == bytes);
        }
        let is_executable = version.mode == FileMode::Executable;
        let has_same_mode = files::permission_bits(&metadata).is_none_or(|bits| (bits & 0o100 != 0) == is_executable);
        Ok(metadata.is_file() && has_same_mode && metadata.len() == bytes.len() as u64 && fs::read(place)? == bytes)
    }

    /// Takes the place of a file or link that is there. Without `permissions`, the umask decides them.
    pub fn write(&self, path: &[u8], mode: FileMode, bytes: &[u8], permissions: Option<u32>) -> io::Result<()> {
        let place = self.reachable_place(path)?;
        let partial = place.with_file_name(PARTIAL_FILE);
        fs::create_dir_all(place.parent().unwrap_or(&self.root))?;
        self.remove_partial_beside(path)?;
        let written = create(&partial, mode, bytes, permissions).and_then(|()| fs::rename(&partial, &place));
        if written.is_err() {
            _ = fs::remove_file(&partial);
        }
        written
    }

    /// Puts a link to `target`, or a copy of it, at a path where nothing is.
    pub fn bring(&self, path: &[u8], target: &Path, as_link: bool) -> io::Result<()> {
        let place = self.reachable_place(path)?;
        if metadata_of(&place)?.is_some() {
            return Err(io::Error::other("the snapshot has it already"));
        }
        fs::create_dir_all(place.parent().unwrap_or(&self.root))?;
        if as_link { files::make_link(target, &place) } else { copy_all(target, &place) }
    }

    pub fn remove_file(&self, path: &[u8]) -> io::Result<()> {
        fs::remove_file(self.reachable_place(path)?)
    }

    /// Clears away what a write that was killed may have left.
    pub fn remove_partial_beside(&self, path: &[u8]) -> io::Result<()> {
        let mut partial = folders_above(path).last().map_or(Vec::new(), |folder| [folder, b"/"].concat());
        partial.extend_from_slice(PARTIAL_FILE.as_bytes());
        match self.look(&partial)? {
            OnDisk::File(_) => self.remove_file(&partial),
            _ => Ok(()),
        }
    }

    pub fn remove_folder_if_empty(&self, path: &[u8]) {
        _ = self.reachable_place(path).and_then(fs::remove_dir);
    }

    pub fn make_folder(&self, path: &[u8], permissions: Option<u32>) -> io::Result<()> {
        let place = self.reachable_place(path)?;
        fs::create_dir(&place)?;
        permissions.map_or(Ok(()), |bits| files::set_permission_bits(&place, bits))
    }

    fn reachable_place(&self, path: &[u8]) -> io::Result<PathBuf> {
        match self.look(path)? {
            OnDisk::Behind(_) => Err(io::Error::other("a file or a link has taken the place of its folder")),
            OnDisk::InNestedRepository => Err(io::Error::other("it is in a nested repository")),
            _ => self.place(path),
        }
    }

    /// Snapshots can be copied from elsewhere, so their paths are not trusted.
    fn place(&self, path: &[u8]) -> io::Result<PathBuf> {
        let mut place = self.root.clone();
        for name in path.split(|&byte| byte == b'/') {
            let name = native_path(name);
            if !is_plain_name(&name) {
                return Err(io::Error::other("the path leads outside the folder or into .git"));
            }
            place.push(name);
        }
        Ok(place)
    }
}

/// The outermost first.
pub fn folders_above(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    memchr::memchr_iter(b'/', path).map(|end| &path[..end])
}

fn is_plain_name(name: &Path) -> bool {
    let is_one_name = matches!(Vec::from_iter(name.components())[..], [Component::Normal(_)]);
    is_one_name && !name.as_os_str().eq_ignore_ascii_case(".git")
}

fn metadata_of(place: &Path) -> io::Result<Option<Metadata>> {
    match fs::symlink_metadata(place) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

fn create(place: &Path, mode: FileMode, bytes: &[u8], permissions: Option<u32>) -> io::Result<()> {
    if mode == FileMode::Link {
        return files::make_link(&native_path(bytes), place);
    }
    let usual = if mode == FileMode::Executable { 0o777 } else { 0o666 };
    files::create_new_file(place, permissions.unwrap_or(usual))?.write_all(bytes)?;
    permissions.map_or(Ok(()), |bits| files::set_permission_bits(place, bits))
}

/// Links stay links, and what is neither a file nor a folder is passed over.
fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    let metadata = fs::symlink_metadata(from)?;
    if metadata.is_symlink() {
        files::make_link(&fs::read_link(from)?, to)?;
    } else if metadata.is_file() {
        fs::copy(from, to)?;
    } else if metadata.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy_all(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}
