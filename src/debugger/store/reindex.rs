//! Indexes again the events that an older version indexed with their accents.

use super::sql::Cell::Int;
use super::{Store, Tx, events, search};
use crate::debugger::problem::{Result, report};

const EVENTS_AT_A_TIME: i64 = 500;

impl Store {
    /// Each batch is a transaction that notes how far it came. A failure is only logged, and the next start goes on
    /// from there, since a server on a full disk must still start.
    pub(super) fn finish_reindexing(&self) {
        let all_batches = || -> Result<()> {
            while self.read(|tx| tx.last_event_to_reindex())?.is_some() {
                self.write(|tx| tx.reindex_some())?;
            }
            Ok(())
        };
        if let Err(problem) = all_batches() {
            report(&format!("search may miss older words that have accents until the next start: {problem}"));
        }
    }
}

struct EventToIndex {
    key: i64,
    /// Nothing if they would be the same as before.
    terms: Option<String>,
}

impl Tx<'_> {
    fn last_event_to_reindex(&self) -> Result<Option<i64>> {
        self.0.int("SELECT last_event FROM reindex", &[])
    }

    fn reindex_some(&self) -> Result<()> {
        // Another server may have finished meanwhile.
        let Some(last) = self.last_event_to_reindex()? else { return Ok(()) };
        let select = "SELECT sequence, head, body, key, session, type FROM events \
                      WHERE key <= ?1 ORDER BY key DESC LIMIT ?2";
        let batch = self.0.all(select, &[Int(last), Int(EVENTS_AT_A_TIME)], |row| {
            // A damaged event keeps the terms that it has, and holds up no other.
            let event = events::read(row).ok().filter(|event| !event.text.is_ascii() || event.text.contains("\\u"));
            let terms = event.map(|event| search::terms_of_text(row[4].int(), row[5].text(), &event.text));
            Ok(EventToIndex { key: row[3].int(), terms })
        })?;
        // In rising order of keys, since SQLite's index writes out all that it holds whenever a key falls.
        for event in batch.iter().rev() {
            if let Some(terms) = &event.terms {
                self.0.reindex(event.key, terms)?;
            }
        }
        match batch.last() {
            Some(oldest) => self.0.run("UPDATE reindex SET last_event = ?1", &[Int(oldest.key - 1)]),
            None => self.0.run("DELETE FROM reindex", &[]),
        }
    }
}
