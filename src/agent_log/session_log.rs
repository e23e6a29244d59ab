//! All the logs of one session: its own, and those of its subagents.

use super::log_file::LogFile;
use super::places::LogKeeper;
use super::records::LogRecords;
use super::{claude, codex, gemini, qwen};
use crate::wire::Micros;
use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

/// Reads a session from an agent's database in a folder. Only the debugger has one, since it takes SQLite.
pub type DatabaseReader = fn(&Path, &str) -> Result<LogRecords, LogTrouble>;

#[derive(Clone, Debug, PartialEq)]
pub enum LogTrouble {
    Missing,
    Unreadable(String),
    Torn,
}

pub struct SessionLog {
    pub records: LogRecords,
    pub trouble: Option<LogTrouble>,
    keeper: LogKeeper,
    search: LogSearch,
    database_reader: Option<DatabaseReader>,
    /// The places of the calls, in order of time.
    in_order: Vec<usize>,
}

/// The search for a session's files, which goes on as more appear.
pub struct LogSearch {
    pub folder: PathBuf,
    pub session: String,
    /// The session's own comes first.
    pub files: Vec<LogFile>,
    /// What has been looked at, whether or not it was the session's.
    pub seen: HashSet<PathBuf>,
}

impl SessionLog {
    /// Nothing is read until `read_on`.
    pub fn new(
        keeper: LogKeeper,
        folder: PathBuf,
        session: &str,
        database_reader: Option<DatabaseReader>,
    ) -> SessionLog {
        let search = LogSearch { folder, session: session.into(), files: Vec::new(), seen: HashSet::new() };
        SessionLog {
            records: LogRecords::default(),
            trouble: None,
            keeper,
            search,
            database_reader,
            in_order: Vec::new(),
        }
    }

    /// Reads what has been written since the last time.
    pub fn read_on(&mut self) {
        self.trouble = self.read_new_records().err();
        self.in_order = Vec::from_iter(0..self.records.calls.len());
        self.in_order.sort_by_key(|&place| self.records.calls[place].middle());
    }

    /// The places in `records.calls` of the calls whose middle lies in that time.
    pub fn calls_during(&self, time: RangeInclusive<Micros>) -> &[usize] {
        let middle = |place: &usize| self.records.calls[*place].middle();
        let from_start = &self.in_order[self.in_order.partition_point(|place| middle(place) < *time.start())..];
        &from_start[..from_start.partition_point(|place| middle(place) <= *time.end())]
    }

    fn read_new_records(&mut self) -> Result<(), LogTrouble> {
        let search = &mut self.search;
        // The id comes from a tape, and becomes part of a path.
        let is_plain = |character: char| character.is_ascii_alphanumeric() || matches!(character, '-' | '_');
        if search.session.is_empty() || !search.session.chars().all(is_plain) {
            return Err(LogTrouble::Missing);
        }
        match self.keeper {
            LogKeeper::Claude => claude::find(search, &mut self.records),
            LogKeeper::Codex => codex::find(search),
            LogKeeper::Gemini => gemini::find(search),
            LogKeeper::Qwen => qwen::find(search),
            LogKeeper::OpenCode => {
                self.records = self.database_reader.ok_or(LogTrouble::Missing)?(&search.folder, &search.session)?;
                return Ok(());
            }
        }
        let mut trouble = search.files.is_empty().then_some(LogTrouble::Missing);
        for file in &mut search.files {
            match file.read_on(&mut self.records) {
                Err(error) => trouble = Some(LogTrouble::Unreadable(error.to_string())),
                Ok(()) if file.is_torn() => trouble = Some(LogTrouble::Torn),
                Ok(()) => {}
            }
        }
        trouble.map_or(Ok(()), Err)
    }
}
