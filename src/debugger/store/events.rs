//! Events. Each call that changes them changes the session too, which the caller then saves.

use super::sql::Cell::{self, Blob, Int, Text};
use super::{Tx, deflate, inflate, search};
use crate::debugger::model::{Event, Session, Stored, Time};
use crate::debugger::problem::{Problem, Result};

/// What to do with an event whose id is stored already.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Ignore,
    Replace,
}

#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub kind: Option<&'a str>,
    pub whole: bool,
    pub limit: i64,
    pub offset: i64,
}

impl Selection<'_> {
    pub const HEADS: Selection<'static> = Selection { kind: None, whole: false, limit: i64::MAX, offset: 0 };
}

/// An event as the stream needs it.
pub struct Change {
    pub event: Stored,
    pub revision: i64,
    pub is_new: bool,
}

impl Tx<'_> {
    /// `origin` is the connection or trace that it comes from, if any.
    pub fn put_event(&self, session: &mut Session, event: &Event, origin: &str, repeat: Repeat) -> Result<()> {
        let body = event.whole.as_deref().map(deflate);
        let stored = (event, body.as_deref());
        // Most are new, and for those this is the only statement.
        if self.insert_event(session, stored, origin, (session.last_sequence + 1, session.revision + 1))? {
            session.last_sequence += 1;
            return Ok(());
        } else if repeat == Repeat::Ignore {
            return Ok(());
        }
        let known = "SELECT sequence, head, body, key, born, origin FROM events WHERE session = ?1 AND id = ?2";
        let known = self.0.one(known, &[Int(session.key), Text(&event.id)], |row| {
            Ok((read(row)?, row[3].int(), row[4].int(), row[5].text() == origin))
        })?;
        // One that was imported has no origin, and gains its tape's when that is read.
        if let Some((old, key, born, _)) =
            known.filter(|(old, .., same_origin)| !same_origin || old.text != event.text())
        {
            self.remove(session, key, &old)?;
            self.insert_event(session, stored, origin, (old.sequence, born))?;
        }
        Ok(())
    }

    /// Returns false, with nothing changed, if its id is taken.
    fn insert_event(
        &self,
        session: &mut Session,
        (event, body): (&Event, Option<&[u8]>),
        origin: &str,
        (sequence, born): (i64, i64),
    ) -> Result<bool> {
        let key = self.0.insert(
            "INSERT INTO events (session, id, sequence, born, revision, time, type, origin, signature, head, body) \
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) ON CONFLICT (session, id) DO NOTHING",
            &[
                Int(session.key),
                Text(&event.id),
                Int(sequence),
                Int(born),
                Int(session.revision + 1),
                Int(event.time),
                Text(&event.kind),
                Text(origin),
                Cell::or_null(event.signature.map(Int)),
                Text(&event.head),
                Cell::or_null(body.map(Blob)),
            ],
        )?;
        let Some(key) = key else { return Ok(false) };
        session.revision += 1;
        session.take(event);
        self.0.index(key, &search::terms_of(session, event)).map(|()| true)
    }

    /// Removes and returns what came from one origin.
    pub fn take_events(&self, session: &mut Session, origin: &str) -> Result<Vec<Stored>> {
        let select =
            "SELECT sequence, head, body, key FROM events WHERE session = ?1 AND origin = ?2 ORDER BY sequence";
        let found = self.0.all(select, &[Int(session.key), Text(origin)], |row| Ok((read(row)?, row[3].int())))?;
        found.into_iter().map(|(event, key)| self.remove(session, key, &event).map(|()| event)).collect()
    }

    fn remove(&self, session: &mut Session, key: i64, event: &Stored) -> Result<()> {
        session.count(&Event::of_text(&event.text)?, -1);
        self.0.index(key, "")?;
        self.0.run("DELETE FROM events WHERE key = ?1", &[Int(key)])
    }

    /// In order of time, and then of arrival.
    pub fn events(
        &self,
        session: &Session,
        Selection { kind, whole, limit, offset }: Selection,
    ) -> Result<Vec<Stored>> {
        let select = format!(
            "SELECT sequence, head, {} FROM events WHERE session = ?1 AND (?2 = '' OR type = ?2) \
             ORDER BY time, sequence LIMIT ?3 OFFSET ?4",
            if whole { "body" } else { "NULL" }
        );
        self.0.all(&select, &[Int(session.key), Text(kind.unwrap_or_default()), Int(limit), Int(offset)], read)
    }

    pub fn event(&self, session: &Session, id: &str) -> Result<Stored> {
        let select = "SELECT sequence, head, body FROM events WHERE session = ?1 AND id = ?2";
        self.0.one(select, &[Int(session.key), Text(id)], read)?.ok_or_else(|| Problem::missing("event", id))
    }

    pub fn find_head(&self, session: &Session, id: &str) -> Result<Option<Stored>> {
        let select = "SELECT sequence, head, NULL FROM events WHERE session = ?1 AND id = ?2";
        self.0.one(select, &[Int(session.key), Text(id)], read)
    }

    /// The heads of what came from one origin, between two times.
    pub fn events_during(&self, session: &Session, origin: &str, (from, to): (Time, Time)) -> Result<Vec<Stored>> {
        let select = "SELECT sequence, head, NULL FROM events \
                      WHERE session = ?1 AND time BETWEEN ?2 AND ?3 AND origin = ?4 ORDER BY time, sequence";
        self.0.all(select, &[Int(session.key), Int(from), Int(to), Text(origin)], read)
    }

    /// The revision at which an event was first stored.
    pub fn born(&self, session: &Session, id: &str) -> Result<Option<i64>> {
        self.0.int("SELECT born FROM events WHERE session = ?1 AND id = ?2", &[Int(session.key), Text(id)])
    }

    pub fn changes(&self, session: &Session, after: i64, limit: i64) -> Result<Vec<Change>> {
        let select = "SELECT sequence, head, NULL, revision, born FROM events WHERE session = ?1 AND revision > ?2 \
                      ORDER BY revision LIMIT ?3";
        let change = |row: &[Cell]| {
            Ok(Change { event: read(row)?, revision: row[3].int(), is_new: row[3].int() == row[4].int() })
        };
        self.0.all(select, &[Int(session.key), Int(after), Int(limit)], change)
    }

    /// The latest such failures in other sessions up to a time, each with its session's key.
    pub fn failures(&self, signature: i64, other_than: &Session, until: Time) -> Result<Vec<(i64, Stored)>> {
        let select = "SELECT sequence, head, NULL, session FROM events \
                      WHERE signature = ?1 AND time <= ?2 AND session <> ?3 ORDER BY time DESC LIMIT 1000";
        self.0.all(select, &[Int(signature), Int(until), Int(other_than.key)], |row| Ok((row[3].int(), read(row)?)))
    }
}

/// Reads a row that begins with the sequence, the head and the body.
pub(super) fn read(row: &[Cell]) -> Result<Stored> {
    let text = if let Blob(body) = row[2] { inflate(body)? } else { row[1].text().into() };
    Ok(Stored { sequence: row[0].int(), text })
}
