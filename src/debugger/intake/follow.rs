//! Watches a folder of tapes. Each is read once, and followed while it grows.

use super::reading::{Reading, is_recent};
use crate::debugger::problem::{Result, report};
use crate::debugger::store::{Connection, Store};
use crate::tape::{self, Shelved};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

const POLL: Duration = Duration::from_millis(100);

pub fn follow(folder: &Path, store: &Store) {
    let mut shelf = Shelf { store, reading: HashMap::new(), done: HashMap::new() };
    let _ = close_vanished(folder, store).inspect_err(|problem| complain(folder, &problem.detail));
    loop {
        let began = Instant::now();
        let tapes = tape::shelved(folder).inspect_err(|error| complain(folder, error)).unwrap_or_default();
        // With thousands of tapes the listing itself costs, so it is not made for every visit.
        let stale_at = Instant::now() + 20 * began.elapsed();
        loop {
            if !shelf.visit(&tapes) {
                std::thread::sleep(POLL);
            }
            if Instant::now() >= stale_at {
                break;
            }
        }
    }
}

struct Shelf<'a> {
    store: &'a Store,
    reading: HashMap<PathBuf, Reading>,
    /// The size and time at which each was left.
    done: HashMap<PathBuf, (u64, SystemTime)>,
}

impl Shelf<'_> {
    /// Returns whether any tape has more to give at once.
    fn visit(&mut self, tapes: &[Shelved]) -> bool {
        let mut behind = false;
        // The oldest first, so that a loaded session's events are numbered in order.
        for tape in tapes.iter().rev() {
            let is_due = || {
                self.done.get(&tape.path) != Some(&(tape.bytes, tape.modified)) && (!behind || is_recent(&tape.path))
            };
            if self.reading.contains_key(&tape.path) || is_due() {
                match self.advance(tape) {
                    Ok(more) => behind |= more,
                    // The tape is read again from its start at the next visit.
                    Err(problem) => complain(&tape.path, problem.detail),
                }
            }
        }
        let unlisted = Vec::from_iter(self.reading.keys().filter(|path| !path.exists()).cloned());
        for path in unlisted {
            let _ = self.advance(&Shelved { path, modified: std::time::UNIX_EPOCH, bytes: 0 });
        }
        behind
    }

    fn advance(&mut self, tape: &Shelved) -> Result<bool> {
        let known =
            self.reading.remove(&tape.path).map_or_else(|| Reading::open(tape, self.store), |it| Ok(Some(it)))?;
        let Some(mut reading) = known else {
            self.done.insert(tape.path.clone(), (tape.bytes, tape.modified));
            return Ok(false);
        };
        // A tape that was renamed is read under its new name alone.
        self.reading.retain(|path, other| other.connection.id != reading.connection.id || path.exists());
        let more = reading.advance(&tape.path, self.store)?;
        // One that has closed is opened once more, which finds it read, or replaced by another.
        if !reading.connection.closed {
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
