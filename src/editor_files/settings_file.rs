//! Reads a settings file, and replaces it so that a failure at any point loses nothing.

use crate::platform::{self, files};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

const MAX_BYTES: u64 = 16 << 20;

/// Nothing if there is no such file.
pub fn read_settings(path: &Path) -> Result<Option<String>, String> {
    if path.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
        return Ok(None);
    }
    let unreadable = |error: io::Error| format!("it cannot be read: {error}");
    let metadata = path.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err("it is not a file".into());
    }
    if metadata.len() > MAX_BYTES {
        return Err(format!("it is larger than {} MiB", MAX_BYTES >> 20));
    }
    String::from_utf8(fs::read(path).map_err(unreadable)?).map(Some).map_err(|_| "it is not UTF-8".into())
}

/// A read-only file could be replaced through its folder, but something else manages it.
pub fn check_writable(path: &Path) -> Result<(), String> {
    match path.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(metadata) if metadata.permissions().readonly() => Err("it is read-only".into()),
        _ => OpenOptions::new()
            .write(true)
            .open(path)
            .map(drop)
            .map_err(|error| format!("it cannot be written: {error}")),
    }
}

/// `old` is the text that the change was planned on. No text means no file.
pub fn replace_settings(path: &Path, old: Option<&str>, new: Option<&str>) -> Result<(), String> {
    let current = read_settings(path)?;
    // Two editors' settings may be links to one file, which has had its change already.
    if current.as_deref() == new {
        return Ok(());
    }
    if current.as_deref() != old {
        return Err("it has changed since it was read; run this again".into());
    }
    let replaced = match (old, new) {
        (_, None) => fs::remove_file(path),
        (None, Some(new)) => write_private(path, new),
        (Some(old), Some(new)) => path.canonicalize().and_then(|file| rewrite(&file, old, new)),
    };
    replaced.map_err(|error| format!("it cannot be written: {error}"))
}

/// Writes a whole file that only the user can read, or nothing.
pub(super) fn write_private(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), platform::create_private_folder)?;
    let draft = DraftFile::write(path, text.as_bytes())?;
    fs::rename(&draft.path, path)
}

fn rewrite(path: &Path, old: &str, new: &str) -> io::Result<()> {
    let draft = DraftFile::write(path, new.as_bytes())?;
    let metadata = path.metadata()?;
    if files::can_stand_in_for(&draft.path.metadata()?, &metadata) {
        fs::set_permissions(&draft.path, metadata.permissions())?;
        match fs::rename(&draft.path, path) {
            // A file that is mounted by itself, as in a container, can only be written in place.
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {}
            renamed => return renamed,
        }
    }
    let mut file = OpenOptions::new().write(true).open(path)?;
    write_or_restore(draft, old, new, |text| overwrite(&mut file, text))
}

/// The draft holds the new text, and outlives us if we are killed here or the old text cannot be put back.
fn write_or_restore(
    draft: DraftFile,
    old: &str,
    new: &str,
    mut write: impl FnMut(&str) -> io::Result<()>,
) -> io::Result<()> {
    let Err(error) = write(new) else { return Ok(()) };
    if write(old).is_ok() {
        return Err(error);
    }
    Err(io::Error::other(format!("{error}. It may be damaged; its whole new text is in {}", draft.keep().display())))
}

/// The file is cut only at the end, so that its old text can be put back on a full disk.
fn overwrite(file: &mut File, text: &str) -> io::Result<()> {
    file.rewind()?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)?;
    file.sync_all()
}

/// A private file beside its destination, which is deleted unless it has been moved there.
pub(super) struct DraftFile {
    pub path: PathBuf,
}

impl DraftFile {
    pub fn write(destination: &Path, bytes: &[u8]) -> io::Result<DraftFile> {
        let path = destination.with_added_extension(format!("acpscope-{:08x}", platform::random() as u32));
        let mut file = files::create_new_file(&path, 0o600)?;
        let draft = DraftFile { path };
        file.write_all(bytes)?;
        file.sync_all()?;
        Ok(draft)
    }

    fn keep(self) -> PathBuf {
        std::mem::ManuallyDrop::new(self).path.clone()
    }
}

impl Drop for DraftFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_in_place_that_fails_half_way_leaves_a_whole_text() {
        let (old, new) = ("the old text", "a new text, which is much longer than the old");
        for (failures, is_restored) in [(1, true), (2, false)] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("settings.json");
            fs::write(&path, old).unwrap();
            let draft = DraftFile::write(&path, new.as_bytes()).unwrap();
            let draft_path = draft.path.clone();
            let (mut file, mut writes) = (OpenOptions::new().write(true).open(&path).unwrap(), 0);
            let failing_write = |text: &str| {
                writes += 1;
                if writes > failures {
                    return overwrite(&mut file, text);
                }
                overwrite(&mut file, &text[..text.len() / 2])?;
                Err(io::ErrorKind::StorageFull.into())
            };
            let said = write_or_restore(draft, old, new, failing_write).unwrap_err().to_string();
            assert_eq!(fs::read_to_string(&path).unwrap() == old, is_restored);
            assert_eq!(fs::read_to_string(&draft_path).ok().as_deref(), (!is_restored).then_some(new));
            assert_eq!(said.contains(draft_path.to_str().unwrap()), !is_restored, "{said}");
        }
    }
}
