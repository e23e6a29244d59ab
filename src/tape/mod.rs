//! A tape is one connection as JSON Lines. `docs/tapes.md` has the format.

#[cfg(feature = "commands")]
mod directory;
mod format;
mod limit;
#[cfg(feature = "commands")]
mod logs;
#[cfg(feature = "commands")]
pub mod play;
#[cfg(feature = "commands")]
mod reader;
mod recorder;
#[cfg(feature = "commands")]
mod text_lines;

#[cfg(feature = "commands")]
pub use directory::{ListedTape, list_tapes};
pub use format::{Header, ParentTape, RecordWriter, write_record};
pub use limit::DEFAULT_MAX_SIZE;
#[cfg(feature = "commands")]
pub use logs::{LogClock, LogSource};
#[cfg(feature = "commands")]
pub use reader::{Reader, TapeError};
pub use recorder::Recorder;

use std::path::{Path, PathBuf};

/// Whether a proxy is still recording it.
pub fn is_live(tape: &Path) -> bool {
    crate::platform::is_in_use(tape)
}

pub fn default_folder() -> PathBuf {
    crate::platform::user_folder("XDG_STATE_HOME", ".local/state").join("tapes")
}
