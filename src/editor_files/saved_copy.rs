//! A settings file as it was without our part. It is private, since settings hold API keys.
//!
//! Undoing works without it. It adds what an entry's mark cannot say, such as that the file did not exist.

use super::settings_file::write_private;
use crate::platform;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;
use std::path::{Path, PathBuf};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Original {
    NoFile,
    Text(String),
}

#[derive(Serialize, Deserialize)]
pub struct SavedCopy {
    /// For a person who looks for a file's copy.
    file: String,
    original: Original,
    wrapped: String,
}

impl SavedCopy {
    pub fn save(file: &Path, original: Original, wrapped: &str) -> Result<(), String> {
        let copy = SavedCopy { file: file.display().to_string(), original, wrapped: wrapped.into() };
        let saved = serde_json::to_string(&copy).map_err(Into::into).and_then(|json| write_private(&path(file), &json));
        saved.map_err(|error| format!("a copy of it cannot be saved as {}: {error}", path(file).display()))
    }

    /// Nothing unless the file is just as `setup` left it.
    pub fn original(file: &Path, text: &str) -> Option<Original> {
        let copy: SavedCopy = serde_json::from_slice(&std::fs::read(path(file)).ok()?).ok()?;
        (copy.wrapped == text).then_some(copy.original)
    }

    pub fn forget(file: &Path) {
        let _ = std::fs::remove_file(path(file));
    }
}

fn path(file: &Path) -> PathBuf {
    let fingerprint = SipHasher13::new().hash(file.as_os_str().as_encoded_bytes());
    platform::user_folder("XDG_STATE_HOME", ".local/state").join("setup").join(format!("{fingerprint:016x}.json"))
}
