//! Watches a folder of tapes. Each is read once, and followed while it grows.

use super::failures;
use super::folder_watch::FolderWatch;
use super::tape_import::{TapeImport, is_recent};
use crate::agent_log::LogPlaces;
use crate::debugger::problem::{Result, catching_panics, report};
use crate::debugger::store::{Connection, Store};
use crate::tape::ListedTape;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const POLL: Duration = Duration::from_millis(100);
/// While the disk is full or the database is away, one tape is tried in each such time.
const PAUSE: Duration = Duration::from_secs(1);

pub fn follow(folder: &Path, logs: &LogPlaces, store: &Store) {
    let mut followed = FollowedFolder::new(store, logs);
    let _ = close_vanished(folder, store).inspect_err(|problem| complain(folder, &problem.detail));
    let mut watch = FolderWatch::new(folder);
    loop {
        let mut tapes = watch.list().inspect_err(|error| complain(folder, error)).unwrap_or_default();
        tapes.retain(|tape| !followed.is_done(tape));
        failures::forget_removed_tapes();
        loop {
            std::thread::sleep(followed.visit(&tapes, FollowedFolder::advance));
            if watch.is_listing_due() {
                break;
            }
        }
    }
}

pub struct FollowedFolder<'a> {
    store: &'a Store,
    logs: &'a LogPlaces,
    reading: HashMap<PathBuf, TapeImport>,
    /// The size and time at which each was left.
    done: HashMap<PathBuf, (u64, SystemTime)>,
}

impl<'a> FollowedFolder<'a> {
    pub fn new(store: &'a Store, logs: &'a LogPlaces) -> FollowedFolder<'a> {
        FollowedFolder { store, logs, reading: HashMap::new(), done: HashMap::new() }
    }

    /// Reads each tape as far as it goes now. One that cannot be read is named and skipped. `progress` is told how many
    /// of how many are done.
    pub fn read_what_is_new(&mut self, folder: &Path, progress: &mut dyn FnMut(usize, usize)) -> Result<()> {
        let mut tapes =
            FolderWatch::new(folder).list().inspect_err(|error| complain(folder, error)).unwrap_or_default();
        tapes.retain(|tape| !self.is_done(tape));
        // The oldest first, so that a loaded session's events are numbered in order.
        tapes.reverse();
        tapes.extend(self.removed_tapes());
        for (done, tape) in tapes.iter().enumerate() {
            match catching_panics(|| self.read_to_end(tape)) {
                Ok(()) => progress(done + 1, tapes.len()),
                Err(problem) if problem.is_disk_full() || self.store.check().is_err() => return Err(problem),
                Err(problem) => complain(&tape.path, problem),
            }
        }
        Ok(())
    }

    /// Stops only after a look that found nothing new. A server may follow the same tape, and what it has stored of a
    /// step must not be left under our older copy.
    pub fn read_to_end(&mut self, tape: &ListedTape) -> Result<()> {
        let mut stored_before = None;
        loop {
            let has_more = self.advance(tape)?;
            let Some(reading) = self.reading.get(&tape.path) else { return Ok(()) };
            let stored = Some(reading.connection.bytes_read);
            if !has_more && stored == stored_before {
                return Ok(());
            }
            stored_before = stored;
        }
    }

    /// Those that went away while they were being read.
    fn removed_tapes(&self) -> Vec<ListedTape> {
        let removed = self.reading.keys().filter(|path| !path.exists());
        removed.map(|path| ListedTape { path: path.clone(), modified: UNIX_EPOCH, bytes: 0 }).collect()
    }

    /// Has `advance` read on in each tape that is due. Returns how long to wait before the next visit.
    fn visit(&mut self, tapes: &[ListedTape], advance: impl Fn(&mut Self, &ListedTape) -> Result<bool>) -> Duration {
        let removed = self.removed_tapes();
        let mut behind = false;
        // The oldest first, so that a loaded session's events are numbered in order.
        for tape in tapes.iter().rev().chain(&removed) {
            if !self.is_due(tape, behind) {
                continue;
            }
            match catching_panics(|| advance(self, tape)) {
                Ok(true) => behind = true,
                Ok(false) => failures::forget(&tape.path),
                Err(problem) => {
                    // Its `TapeImport` is gone, so the next try begins at its start.
                    failures::record(tape, &problem);
                    if problem.is_disk_full() || problem.may_pass() && self.store.check().is_err() {
                        return PAUSE;
                    }
                }
            }
        }
        if behind { Duration::ZERO } else { POLL }
    }

    /// While we are `behind` with one old tape, no other old one is begun.
    fn is_due(&self, tape: &ListedTape, behind: bool) -> bool {
        if self.reading.contains_key(&tape.path) {
            return true;
        }
        !self.is_done(tape) && failures::may_try(tape) && (!behind || is_recent(&tape.path))
    }

    fn is_done(&self, tape: &ListedTape) -> bool {
        !self.reading.contains_key(&tape.path) && self.done.get(&tape.path) == Some(&(tape.bytes, tape.modified))
    }

    /// Returns whether the tape has more to give at once.
    fn advance(&mut self, tape: &ListedTape) -> Result<bool> {
        let mut reading = match self.reading.remove(&tape.path) {
            Some(reading) => reading,
            None => {
                let Some(reading) = TapeImport::open(tape, self.logs, self.store)? else {
                    self.done.insert(tape.path.clone(), (tape.bytes, tape.modified));
                    return Ok(false);
                };
                // A tape that was renamed is read under its new name alone.
                self.reading.retain(|path, other| other.connection.id != reading.connection.id || path.exists());
                reading
            }
        };
        let more = reading.advance(&tape.path, self.logs, self.store)?;
        // One that has closed is opened once more, which finds it read, or replaced by another.
        if !reading.is_finished() {
            self.reading.insert(tape.path.clone(), reading);
        }
        Ok(more)
    }
}

/// Ends the sessions of tapes that were removed, half read, while we were not running. Other folders are other servers'.
fn close_vanished(folder: &Path, store: &Store) -> Result<()> {
    let has_vanished = |tape: &Path| tape.starts_with(folder) && !tape.exists();
    store.write(|tx| {
        for connection in tx.unclosed_tapes()?.into_iter().filter(|it| has_vanished(Path::new(&it.tape))) {
            for mut session in tx.sessions_of(&connection.id)?.into_iter().filter(|it| it.ended_at.is_none()) {
                (session.status, session.ended_at) = ("completed".into(), Some(session.updated_at));
                tx.save_session(&mut session)?;
            }
            tx.save_connection(&Connection { closed: true, ..connection })?;
        }
        Ok(())
    })
}

pub fn complain(path: &Path, problem: impl std::fmt::Display) {
    report(&format!("{}: {problem}", path.display()));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::debugger::events::SessionRecord;

    #[test]
    fn a_panic_in_one_tape_is_its_failure_alone_and_stores_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::sqlite(&folder.path().join("db")).unwrap();
        for name in ["reading", "sound", "writing"] {
            std::fs::copy("fixtures/formats/tape-v1.jsonl", folder.path().join(format!("{name}.jsonl"))).unwrap();
        }
        let tapes = crate::tape::list_tapes(folder.path()).unwrap();
        let mut followed = FollowedFolder::new(&store, &LogPlaces::Nowhere);
        followed.visit(&tapes, |followed, tape| match tape.path.file_stem().unwrap().to_str().unwrap() {
            "reading" => panic!("in reading"),
            "writing" => store.write(|tx| {
                tx.save_session(&mut SessionRecord::new("half".into(), Default::default(), 0))?;
                panic!("in writing")
            }),
            _ => followed.advance(tape),
        });
        for name in ["reading", "writing"] {
            let tape = tapes.iter().find(|tape| tape.path.file_stem().unwrap() == name).unwrap();
            let problem = failures::problem_with(&tape.path).unwrap();
            assert!(problem.status == 500 && problem.detail.ends_with(name), "{problem}");
            assert!(!followed.is_due(tape, false));
        }
        let is_stored = |id| store.write(|tx| tx.session_key(id)).unwrap().is_some();
        assert_eq!(["s", "half"].map(is_stored), [true, false]);
    }
}
