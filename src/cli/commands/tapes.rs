//! Opening the tapes that a command was given.

use crate::cli::Stop;
use crate::log;
use crate::tape::Reader;
use std::fmt::Display;
use std::path::Path;

pub fn open_tape(path: &Path) -> Result<Reader, Stop> {
    Reader::open(path).map_err(|error| trouble(path, error))
}

pub fn trouble(path: &Path, problem: impl Display) -> Stop {
    Stop::Trouble(format!("{}: {problem}", path.display()))
}

/// Names the lines that could not be read so far.
pub fn warn_of_damage(path: &Path, reader: &Reader) {
    if !reader.damaged.is_empty() {
        let numbers = Vec::from_iter(reader.damaged.iter().map(u64::to_string)).join(", ");
        let lines = if reader.damaged.len() == 1 { "line" } else { "lines" };
        log::say(&format!("{}: skipped damaged {lines} {numbers}; the rest was read", path.display()));
    }
}
