//! What retention needs: the sessions' ages and sizes, and a way to be rid of one altogether.

use super::Tx;
use super::sql::Cell::{Int, Text};
use crate::debugger::events::Time;
use crate::debugger::problem::Result;

pub struct Kept {
    pub key: i64,
    pub updated_at: Time,
    pub is_running: bool,
}

impl Tx<'_> {
    /// Every session, with the one that has been quiet longest first.
    pub fn kept(&self) -> Result<Vec<Kept>> {
        self.0.all("SELECT key, updated_at, status FROM sessions ORDER BY updated_at, key", &[], |row| {
            Ok(Kept { key: row[0].int(), updated_at: row[1].int(), is_running: row[2].text() == "running" })
        })
    }

    /// The bytes of a session's own record, its steps, events and its checkpoints, as they are stored.
    pub fn size(&self, session: i64) -> Result<i64> {
        let select = "SELECT CAST(sum(bytes) AS bigint) FROM (\
            SELECT octet_length(doc) AS bytes FROM sessions WHERE key = ?1 \
            UNION ALL SELECT octet_length(head) + coalesce(octet_length(body), 0) FROM events WHERE session = ?1 \
            UNION ALL SELECT octet_length(list) FROM steps WHERE session = ?1 \
            UNION ALL SELECT octet_length(doc) FROM checkpoints WHERE session = ?1) AS parts";
        Ok(self.0.int(select, &[Int(session)])?.unwrap_or(0))
    }

    /// Deletes a session and its links, and returns whether it did. A tape that was read stays read.
    pub(super) fn expire(&self, session: i64, updated_at: Time) -> Result<bool> {
        // It may have gone on since retention looked, or another server may have deleted it.
        if self.0.int("SELECT updated_at FROM sessions WHERE key = ?1", &[Int(session)])? != Some(updated_at) {
            return Ok(false);
        }
        let unlink = "DELETE FROM links WHERE session = ?1 RETURNING origin";
        for origin in self.0.all(unlink, &[Int(session)], |row| Ok(row[0].text().to_owned()))? {
            let forget = "DELETE FROM connections \
                          WHERE id = ?1 AND tape = '' AND NOT EXISTS (SELECT 1 FROM links WHERE origin = ?1)";
            self.0.run(forget, &[Text(&origin)])?;
            self.0.run("UPDATE connections SET has_expired_session = 1 WHERE id = ?1", &[Text(&origin)])?;
        }
        self.delete_session(session).map(|()| true)
    }
}
