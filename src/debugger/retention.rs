//! Deletes whole sessions, the quietest first, to keep within an age or a size.

use super::events::{Time, now};
use super::problem::{self, Result};
use super::store::{Deletion, Store};
use crate::log;
use std::time::{Duration, Instant};

const EVERY: Duration = Duration::from_secs(60);
/// A running session that was heard from this lately is never deleted for its size.
const LIVE: Time = 3600 * SECOND;
const SECOND: Time = 1_000_000;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Retention {
    pub max_seconds: Option<u64>,
    pub max_bytes: Option<u64>,
}

impl Retention {
    pub(super) fn enforce(self, store: &Store) {
        loop {
            let began = Instant::now();
            match self.sweep(store) {
                Ok(0) => {}
                Ok(count) => log::say(&format!("retention deleted {count} session(s)")),
                Err(problem) => problem::report(&problem.detail),
            }
            // Measuring a large database takes a while, and is to stay a small part of our work.
            std::thread::sleep(EVERY.max(20 * began.elapsed()));
        }
    }

    /// Returns how many went.
    fn sweep(self, store: &Store) -> Result<usize> {
        let (now, mut deleted) = (now(), 0);
        let sessions = store.read(|tx| {
            let size = |key| self.max_bytes.map_or(Ok(0), |_| tx.size(key));
            tx.kept()?.into_iter().map(|kept| Ok((size(kept.key)? as u64, kept))).collect::<Result<Vec<_>>>()
        })?;
        let mut total: u64 = sessions.iter().map(|(bytes, _)| bytes).sum();
        for (bytes, kept) in sessions {
            let quiet = now - kept.updated_at;
            let too_old = self.max_seconds.is_some_and(|limit| (quiet / SECOND).max(0) as u64 >= limit);
            let too_much =
                self.max_bytes.is_some_and(|limit| total > limit) && !(kept.is_running && quiet.abs() < LIVE);
            if too_old || too_much {
                match store.delete_session(kept.key, Deletion::Expired { updated_at: kept.updated_at }) {
                    Ok(went) => deleted += usize::from(went),
                    Err(problem) if problem.status == 503 => return Err(problem),
                    // One session's trouble is no reason to keep the others.
                    Err(problem) => problem::report(&format!("retention cannot delete a session: {problem}")),
                }
                total -= bytes;
            }
        }
        if deleted > 0 {
            store.erase_deleted();
        }
        Ok(deleted)
    }
}
