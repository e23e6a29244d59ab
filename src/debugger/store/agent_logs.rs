//! Which of the agents' own logs have been read as whole sessions, so that only one that has changed is read again.

use super::Tx;
use super::sql::Cell::{Int, Text};
use crate::debugger::problem::Result;

pub struct ReadLog {
    pub path: String,
    /// The agent's id for its session.
    pub session: String,
    /// As the file was when it was listed.
    pub stamp: String,
    /// Its events were stored too, and not only its steps.
    pub has_events: bool,
}

impl Tx<'_> {
    pub fn read_logs(&self) -> Result<Vec<ReadLog>> {
        self.0.all("SELECT path, session, stamp, has_events FROM agent_logs", &[], |row| {
            let [path, session, stamp] = [0, 1, 2].map(|nth| row[nth].text().to_owned());
            Ok(ReadLog { path, session, stamp, has_events: row[3].int() != 0 })
        })
    }

    pub fn save_read_log(&self, log: &ReadLog) -> Result<()> {
        self.0.run(
            "INSERT INTO agent_logs (path, session, stamp, has_events) VALUES (?1, ?2, ?3, ?4) \
             ON CONFLICT (path) DO UPDATE SET (session, stamp, has_events) = (?2, ?3, ?4)",
            &[Text(&log.path), Text(&log.session), Text(&log.stamp), Int(log.has_events.into())],
        )
    }

    /// Whether a tape or spans brought a session of this name, which the user then deleted.
    pub fn was_session_deleted(&self, name: &str) -> Result<bool> {
        let select = "SELECT session FROM links \
                      WHERE name = ?1 AND NOT EXISTS (SELECT 1 FROM sessions WHERE key = session) LIMIT 1";
        Ok(self.0.int(select, &[Text(name)])?.is_some())
    }

    /// The key of the session that an origin calls `name`, which may have been deleted.
    pub fn linked_session(&self, origin: &str, name: &str) -> Result<Option<i64>> {
        self.0.int("SELECT session FROM links WHERE origin = ?1 AND name = ?2", &[Text(origin), Text(name)])
    }
}
