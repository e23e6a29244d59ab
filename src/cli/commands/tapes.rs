//! Opening the tapes that a command was given.

use crate::cli::Stop;
use crate::log;
use crate::tape::{self, ListedTape, LogSource, Reader};
use std::fmt::Display;
use std::path::Path;

pub fn open_tape(path: &Path) -> Result<Reader, Stop> {
    Reader::open(path).map_err(|error| trouble(path, error))
}

/// For what only a tape can do. `why` follows "it is another tool's log".
pub fn refuse_log(path: &Path, reader: &Reader, why: &str) -> Result<(), Stop> {
    match reader.header.log {
        Some(_) => Err(trouble(path, format!("it is another tool's log, {why}"))),
        None => Ok(()),
    }
}

/// The tapes in a folder, the newest first. A folder with none is trouble.
pub fn tapes_in(folder: &Path) -> Result<Vec<ListedTape>, Stop> {
    let tapes = tape::list_tapes(folder).map_err(|error| trouble(folder, error))?;
    if tapes.is_empty() {
        return Err(trouble(
            folder,
            "no tapes here; record one with `acpscope --tape -- AGENT`, or run `acpscope setup`",
        ));
    }
    Ok(tapes)
}

pub fn trouble(path: &Path, problem: impl Display) -> Stop {
    Stop::Trouble(format!("{}: {problem}", path.display()))
}

/// Names the lines that could not be read so far, and says what a log lacks.
pub fn warn_of_damage(path: &Path, reader: &Reader) {
    for caveat in reader.header.log.iter().flat_map(LogSource::caveats) {
        log::say(&format!("{} {caveat}", path.display()));
    }
    if !reader.damaged.is_empty() {
        let numbers = Vec::from_iter(reader.damaged.iter().map(u64::to_string)).join(", ");
        let lines = if reader.damaged.len() == 1 { "line" } else { "lines" };
        log::say(&format!("{}: skipped damaged {lines} {numbers}; the rest was read", path.display()));
    }
}
