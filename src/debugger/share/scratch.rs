//! A database that has one tape, read just as the server reads it. It lies in a private folder that goes when it does.

use super::ShareOptions;
use crate::debugger::events::SessionRecord;
use crate::debugger::intake::{ABANDONED_AFTER, FollowedFolder};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Store, Tx};
use crate::platform;
use crate::tape::ListedTape;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

const TAPE_NAME: &str = "tape.jsonl";

/// The store comes first, so that its files are closed before they are removed.
pub struct ScratchStore {
    store: Store,
    folder: ScratchFolder,
}

struct ScratchFolder(PathBuf);

impl ScratchStore {
    pub fn of_tape(text: &[u8], options: &ShareOptions) -> Result<ScratchStore> {
        let path = std::env::temp_dir().join(format!("acpscope-share-{:016x}", platform::random()));
        let unwritable = |error: io::Error| Problem::new(507, format!("cannot work in {}: {error}", path.display()));
        platform::create_private_folder(&path).map_err(unwritable)?;
        let folder = ScratchFolder(path.clone());

        // Nothing will be added to it, so it need not look live for a while.
        let modified = SystemTime::now() - ABANDONED_AFTER;
        let tape = ListedTape { path: path.join(TAPE_NAME), modified, bytes: text.len() as u64 };
        let mut file = platform::private_file().write(true).create_new(true).open(&tape.path).map_err(unwritable)?;
        file.write_all(text).and_then(|()| file.set_modified(modified)).map_err(unwritable)?;
        if options.is_live {
            platform::mark_in_use(&file);
        }
        // The store's own words would read as being about the user's database.
        let naming_folder = |problem: Problem| {
            if problem.is_disk_full() {
                unwritable(io::Error::other("its disk is full or takes no more"))
            } else {
                problem
            }
        };
        let store = Store::sqlite(&path.join("sessions.db")).map_err(naming_folder)?;
        FollowedFolder::new(&store, &options.agent_logs).read_to_end(&tape).map_err(naming_folder)?;
        Ok(ScratchStore { store, folder })
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// In the order in which they began.
    pub fn sessions(&self, tx: &Tx) -> Result<Vec<SessionRecord>> {
        let connection = tx.connection_on(&self.folder.0.join(TAPE_NAME).to_string_lossy())?;
        connection.map_or(Ok(Vec::new()), |connection| tx.sessions_of(&connection.id))
    }
}

impl Drop for ScratchFolder {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}
