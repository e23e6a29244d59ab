//! What is remembered of where events came from, so that nothing is imported twice or comes back once deleted.

use super::Tx;
use super::sql::Cell::{self, Int, Text};
use crate::debugger::events::{SessionRecord, Time};
use crate::debugger::problem::Result;

#[derive(Clone, Default)]
pub struct Connection {
    pub id: String,
    pub agent: String,
    /// The path of its tape; empty if only its spans were seen.
    pub tape: String,
    pub started: Time,
    pub bytes_read: i64,
    /// A digest of the last bytes that were read, which tells a tape that grew from one that was replaced.
    pub last_bytes: i64,
    /// The tape was read to an end.
    pub closed: bool,
    /// That of the readers which made its rows from its tape.
    pub reader_version: i64,
    /// Retention has taken one of its sessions.
    pub has_expired_session: bool,
}

impl Tx<'_> {
    pub fn connection(&self, id: &str) -> Result<Option<Connection>> {
        self.0.one(&format!("{SELECT} WHERE id = ?1"), &[Text(id)], read)
    }

    pub fn connection_on(&self, tape: &str) -> Result<Option<Connection>> {
        self.0.one(&format!("{SELECT} WHERE tape = ?1 ORDER BY started"), &[Text(tape)], read)
    }

    /// The connection that an event came by.
    pub fn connection_of(&self, session: &SessionRecord, event: &str) -> Result<Option<Connection>> {
        let select = format!("{SELECT} WHERE id = (SELECT origin FROM events WHERE session = ?1 AND id = ?2)");
        self.0.one(&select, &[Int(session.key), Text(event)], read)
    }

    /// The sessions of an origin that have not been deleted.
    pub fn sessions_of(&self, origin: &str) -> Result<Vec<SessionRecord>> {
        self.links(origin)?.into_iter().filter_map(|(_, key)| self.session_by_key(key).transpose()).collect()
    }

    /// The time of the last event that an origin gave.
    pub fn latest_of(&self, origin: &str) -> Result<Option<Time>> {
        let select = "SELECT time FROM events WHERE session IN (SELECT session FROM links WHERE origin = ?1) \
                      AND origin = ?1 ORDER BY time DESC LIMIT 1";
        self.0.int(select, &[Text(origin)])
    }

    /// Whether any session has an event of this id.
    pub fn has_event(&self, id: &str) -> Result<bool> {
        let select = "SELECT key FROM events WHERE session IN (SELECT key FROM sessions) AND id = ?1 LIMIT 1";
        Ok(self.0.int(select, &[Text(id)])?.is_some())
    }

    pub fn session_has_event(&self, session: i64, id: &str) -> Result<bool> {
        Ok(self.0.int("SELECT key FROM events WHERE session = ?1 AND id = ?2", &[Int(session), Text(id)])?.is_some())
    }

    pub fn unclosed_tapes(&self) -> Result<Vec<Connection>> {
        self.0.all(&format!("{SELECT} WHERE closed = 0 AND tape <> ''"), &[], read)
    }

    pub fn save_connection(&self, it: &Connection) -> Result<()> {
        self.0.run(
            "INSERT INTO connections (id, agent, tape, started, bytes_read, closed, last_bytes, reader_version, has_expired_session) \
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) \
             ON CONFLICT (id) DO UPDATE SET (agent, tape, started, bytes_read, closed, last_bytes, reader_version, has_expired_session) \
             = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
            &[
                Text(&it.id),
                Text(&it.agent),
                Text(&it.tape),
                Int(it.started),
                Int(it.bytes_read),
                Int(it.closed.into()),
                Int(it.last_bytes),
                Int(it.reader_version),
                Int(it.has_expired_session.into()),
            ],
        )
    }

    /// Each name that an origin has for a session, with the key of that session, which may have been deleted.
    pub fn links(&self, origin: &str) -> Result<Vec<(String, i64)>> {
        let select = "SELECT name, session FROM links WHERE origin = ?1 ORDER BY session";
        self.0.all(select, &[Text(origin)], |row| Ok((row[0].text().into(), row[1].int())))
    }

    pub fn link(&self, origin: &str, name: &str, session: i64) -> Result<()> {
        self.0.run(
            "INSERT INTO links (origin, name, session) VALUES (?1, ?2, ?3)",
            &[Text(origin), Text(name), Int(session)],
        )
    }

    /// Lets the origin make those sessions again.
    pub fn unlink_deleted_sessions(&self, origin: &str) -> Result<()> {
        let delete = "DELETE FROM links WHERE origin = ?1 AND NOT EXISTS (SELECT 1 FROM sessions WHERE key = session)";
        self.0.run(delete, &[Text(origin)])
    }

    pub fn unlink(&self, origin: &str, name: &str) -> Result<()> {
        self.0.run("DELETE FROM links WHERE origin = ?1 AND name = ?2", &[Text(origin), Text(name)])
    }
}

const SELECT: &str = "SELECT id, agent, tape, started, bytes_read, closed, last_bytes, reader_version, has_expired_session FROM connections";

fn read(row: &[Cell]) -> Result<Connection> {
    let [id, agent, tape] = [0, 1, 2].map(|nth| row[nth].text().to_owned());
    Ok(Connection {
        id,
        agent,
        tape,
        started: row[3].int(),
        bytes_read: row[4].int(),
        closed: row[5].int() != 0,
        last_bytes: row[6].int(),
        reader_version: row[7].int(),
        has_expired_session: row[8].int() != 0,
    })
}
