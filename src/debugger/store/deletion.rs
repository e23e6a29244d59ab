//! Deletes a session, even on a full disk, and leaves nothing of its text behind.

use super::sql::Cell::Int;
use super::{Store, Tx};
use crate::debugger::events::Time;
use crate::debugger::problem::{Result, report};

/// How many events one transaction deletes, when the disk has no room to log the deletion of all.
const ROWS_AT_A_TIME: i64 = 64;

#[derive(Clone, Copy)]
pub enum Deletion {
    /// It stays deleted, whatever its tape or its spans go on to say.
    Requested,
    /// It is spared if it has gone on since `updated_at`, and begins again if its agent goes on later.
    Expired { updated_at: Time },
}

impl Store {
    /// Returns whether the session went. Its record is never parsed, so a damaged one goes too.
    /// Call `erase_deleted` after the last.
    pub fn delete_session(&self, key: i64, deletion: Deletion) -> Result<bool> {
        let whole = |tx: &Tx| {
            tx.without_index_merges(|| match deletion {
                Deletion::Requested => tx.delete_session(key).map(|()| true),
                Deletion::Expired { updated_at } => tx.expire(key, updated_at),
            })
        };
        match self.write_on_full_disk(whole) {
            Err(problem) if problem.is_disk_full() => self.delete_contents_in_parts(key)?,
            done => return done,
        }
        self.write_on_full_disk(whole)
    }

    /// Removes the copies of deleted text that the engine keeps for itself. A failure is only logged, since the
    /// deletion stands.
    pub fn erase_deleted(&self) {
        let index = self.rewrite_index();
        let files = self.take_turn().and_then(|_turn| self.engine.erase_deleted());
        if let Err(problem) = index.and(files) {
            report(&format!("deleted text may stay in the database's files until the next deletion: {problem}"));
        }
    }

    /// Each step is a transaction, so other writers go on meanwhile.
    fn rewrite_index(&self) -> Result<()> {
        // A merge that was under way may have copied the deleted words already, so it is finished first.
        self.finish_merging()?;
        self.write_on_full_disk(|tx| tx.0.begin_index_merge())?;
        self.finish_merging()
    }

    fn finish_merging(&self) -> Result<()> {
        // Other writers keep bringing more to merge, which is no concern of ours.
        for _ in 0..self.read(|tx| tx.0.index_merge_steps())? {
            if !self.write_on_full_disk(|tx| tx.0.continue_index_merge())? {
                break;
            }
        }
        Ok(())
    }

    fn delete_contents_in_parts(&self, session: i64) -> Result<()> {
        let mut rows = ROWS_AT_A_TIME;
        loop {
            match self.write_on_full_disk(|tx| tx.without_index_merges(|| tx.delete_some_contents(session, rows))) {
                Ok(0) => return Ok(()),
                Ok(_) => {}
                Err(problem) if problem.is_disk_full() && rows > 1 => rows /= 2,
                Err(problem) => return Err(problem),
            }
        }
    }

    /// A write that finds the disk full has the engine empty its log, so a second try may fit.
    fn write_on_full_disk<T>(&self, job: impl Fn(&Tx) -> Result<T>) -> Result<T> {
        match self.write(&job) {
            Err(problem) if problem.is_disk_full() => self.write(&job),
            done => done,
        }
    }
}

impl Tx<'_> {
    pub fn delete_session(&self, key: i64) -> Result<()> {
        self.delete_some_contents(key, i64::MAX)?;
        self.0.run("DELETE FROM sessions WHERE key = ?1", &[Int(key)])
    }

    /// Deleting events sets off merges of the index, which need new pages before they free any.
    fn without_index_merges<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        self.0.allow_index_merges(false)?;
        let done = job()?;
        self.0.allow_index_merges(true)?;
        Ok(done)
    }

    /// Deletes up to `limit` events and as many checkpoints, turns and rows of steps. Returns how many went.
    fn delete_some_contents(&self, session: i64, limit: i64) -> Result<usize> {
        let cells = [Int(session), Int(limit)];
        let delete =
            "DELETE FROM events WHERE key IN (SELECT key FROM events WHERE session = ?1 LIMIT ?2) RETURNING key";
        let events = self.0.all(delete, &cells, |row| Ok(row[0].int()))?;
        for &event in &events {
            self.0.index(event, "")?;
        }
        let delete = "DELETE FROM checkpoints WHERE session = ?1 \
                      AND id IN (SELECT id FROM checkpoints WHERE session = ?1 LIMIT ?2) RETURNING session";
        let checkpoints = self.0.all(delete, &cells, |_| Ok(()))?;
        let delete = "DELETE FROM steps WHERE session = ?1 \
                      AND revision IN (SELECT revision FROM steps WHERE session = ?1 LIMIT ?2) RETURNING session";
        let steps = self.0.all(delete, &cells, |_| Ok(()))?;
        let delete = "DELETE FROM turns WHERE session = ?1 \
                      AND place IN (SELECT place FROM turns WHERE session = ?1 LIMIT ?2) RETURNING session";
        let turns = self.0.all(delete, &cells, |_| Ok(()))?;
        self.delete_tallies(session, 0)?;
        Ok(events.len() + checkpoints.len() + steps.len() + turns.len())
    }
}
