//! Events. Each call that changes them changes the session too, which the caller then saves.

use super::sql::Cell::{self, Blob, Int, Text};
use super::sql::NewEventRow;
use super::{Tx, deflate, inflate, search};
use crate::debugger::events::{Event, SessionRecord, StoredEvent, Time};
use crate::debugger::problem::{Problem, Result};
use std::collections::HashMap;
use std::ops::RangeInclusive;

const MAX_INSERTED_AT_ONCE: usize = 500;

/// What to do with an event whose id is stored already.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeat {
    Ignore,
    Replace,
}

#[derive(Clone, Copy)]
pub struct EventQuery<'a> {
    pub kind: Option<&'a str>,
    pub whole: bool,
    pub limit: i64,
    pub offset: i64,
}

impl EventQuery<'_> {
    pub const HEADS: EventQuery<'static> = EventQuery { kind: None, whole: false, limit: i64::MAX, offset: 0 };
}

/// An event as the stream needs it.
pub struct EventChange {
    pub event: StoredEvent,
    pub revision: i64,
    pub is_new: bool,
}

#[derive(Clone, Copy)]
pub struct EventOrigin<'a> {
    /// The connection or trace that it comes from.
    pub id: &'a str,
    /// Its step is stored too.
    pub has_step: bool,
}

impl EventOrigin<'_> {
    /// The events API, or an import.
    pub const POSTED: EventOrigin<'static> = EventOrigin { id: "", has_step: false };
}

/// An event without its content.
pub struct ListedEvent {
    pub key: i64,
    pub id: String,
    pub time: Time,
    pub has_failed: bool,
    pub is_checkpoint: bool,
}

/// An event that is to be read into a step.
pub struct EventRow<'a> {
    pub head: &'a str,
    body: Cell<'a>,
    pub time: Time,
    pub sequence: i64,
    /// The revision at which it was first stored.
    pub born: i64,
}

impl EventRow<'_> {
    pub fn whole(&self) -> Result<String> {
        if let Blob(body) = self.body { inflate(body) } else { Ok(self.head.into()) }
    }
}

type EachEvent<'a> = &'a mut dyn FnMut(StoredEvent) -> Result<()>;

/// An event that is compressed and cut into terms. That can be done before a writer's turn, while others write.
pub struct PreparedEvent {
    pub event: Event,
    body: Option<Vec<u8>>,
    terms: String,
}

impl PreparedEvent {
    pub fn new(event: Event) -> PreparedEvent {
        let terms = search::terms_of_content(&event.kind, event.text());
        PreparedEvent { body: event.whole.as_deref().map(deflate), terms, event }
    }

    fn row<'a>(&'a self, session: i64, origin: EventOrigin<'a>, numbers: EventNumbers) -> NewEventRow<'a> {
        [
            Int(session),
            Text(&self.event.id),
            Int(numbers.sequence),
            Int(numbers.born),
            Int(numbers.revision),
            Int(self.event.time),
            Text(&self.event.kind),
            Text(origin.id),
            Cell::or_null(self.event.signature.map(Int)),
            Text(&self.event.head),
            Cell::or_null(self.body.as_deref().map(Blob)),
            Int(origin.has_step.into()),
        ]
    }
}

struct EventNumbers {
    sequence: i64,
    born: i64,
    revision: i64,
}

impl Tx<'_> {
    /// Returns whether anything changed.
    pub fn put_event(
        &self,
        session: &mut SessionRecord,
        event: &Event,
        origin: EventOrigin,
        repeat: Repeat,
    ) -> Result<bool> {
        Ok(self.put_events(session, &[PreparedEvent::new(event.clone())], origin, repeat)?[0])
    }

    /// Returns, for each, whether it changed anything.
    pub fn put_events(
        &self,
        session: &mut SessionRecord,
        events: &[PreparedEvent],
        origin: EventOrigin,
        repeat: Repeat,
    ) -> Result<Vec<bool>> {
        let mut changed = Vec::with_capacity(events.len());
        let mut at_once = MAX_INSERTED_AT_ONCE;
        while changed.len() < events.len() {
            let offered = &events[changed.len()..events.len().min(changed.len() + at_once)];
            let inserted = self.insert_new_events(session, offered, origin)?;
            changed.resize(changed.len() + inserted, true);
            if let Some(repeated) = offered.get(inserted) {
                changed.push(repeat == Repeat::Replace && self.replace_event(session, repeated, origin)?);
            }
            // Those after a repeated one were offered in vain, so fewer are offered while many repeat.
            at_once = MAX_INSERTED_AT_ONCE.min(2 * inserted + 1);
        }
        Ok(changed)
    }

    /// Stops before the first whose id is taken. Returns how many it stored.
    fn insert_new_events(
        &self,
        session: &mut SessionRecord,
        events: &[PreparedEvent],
        origin: EventOrigin,
    ) -> Result<usize> {
        let mut rows = Vec::with_capacity(events.len());
        for (nth, event) in (1..).zip(events) {
            let (sequence, revision) = (session.last_sequence + nth, session.revision + nth);
            rows.push(event.row(session.key, origin, EventNumbers { sequence, born: revision, revision }));
        }
        let keys = self.0.insert_events(&rows)?;
        for (key, event) in keys.iter().zip(events) {
            session.last_sequence += 1;
            self.note_inserted(session, *key, event, origin)?;
        }
        Ok(keys.len())
    }

    /// Returns whether it differs from the one that was stored with its id.
    fn replace_event(&self, session: &mut SessionRecord, new: &PreparedEvent, origin: EventOrigin) -> Result<bool> {
        let select =
            "SELECT sequence, head, body, key, born, origin, has_step FROM events WHERE session = ?1 AND id = ?2";
        let known = self.0.one(select, &[Int(session.key), Text(&new.event.id)], |row| {
            let is_same_origin = row[5].text() == origin.id && (row[6].int() == 1) == origin.has_step;
            Ok((read(row)?, row[3].int(), row[4].int(), is_same_origin))
        })?;
        let Some((old, key, born, is_same_origin)) = known else { return Ok(false) };
        if is_same_origin && old.text == new.event.text() {
            return Ok(false);
        }
        self.remove(session, key, &old)?;
        // One that was imported has no origin, and gains its tape's when that is read.
        if !is_same_origin {
            session.note_removal();
        }
        let numbers = EventNumbers { sequence: old.sequence, born, revision: session.revision + 1 };
        for key in self.0.insert_events(&[new.row(session.key, origin, numbers)])? {
            self.note_inserted(session, key, new, origin)?;
        }
        Ok(true)
    }

    fn note_inserted(
        &self,
        session: &mut SessionRecord,
        key: i64,
        inserted: &PreparedEvent,
        origin: EventOrigin,
    ) -> Result<()> {
        session.revision += 1;
        session.all_events_have_steps &= origin.has_step;
        session.take(&inserted.event);
        self.0.index(key, &search::with_session_term(session.key, &inserted.terms))
    }

    /// Removes and returns what came from one origin.
    pub fn take_events(&self, session: &mut SessionRecord, origin: &str) -> Result<Vec<StoredEvent>> {
        let select =
            "SELECT sequence, head, body, key FROM events WHERE session = ?1 AND origin = ?2 ORDER BY sequence";
        let found = self.0.all(select, &[Int(session.key), Text(origin)], |row| Ok((read(row)?, row[3].int())))?;
        found.into_iter().map(|(event, key)| self.remove(session, key, &event).map(|()| event)).collect()
    }

    fn remove(&self, session: &mut SessionRecord, key: i64, event: &StoredEvent) -> Result<()> {
        session.count(&Event::of_text(&event.text)?, -1);
        self.0.index(key, "")?;
        self.0.run("DELETE FROM events WHERE key = ?1", &[Int(key)])
    }

    /// In order of time, and then of arrival.
    pub fn each_event(&self, session: &SessionRecord, selection: EventQuery, each: EachEvent) -> Result<()> {
        let EventQuery { kind, whole, limit, offset } = selection;
        let select = format!(
            "SELECT sequence, head, {} FROM events WHERE session = ?1 AND (?2 = '' OR type = ?2) \
             ORDER BY time, sequence LIMIT ?3 OFFSET ?4",
            if whole { "body" } else { "NULL" }
        );
        let cells = [Int(session.key), Text(kind.unwrap_or_default()), Int(limit), Int(offset)];
        self.0.query(&select, &cells, &mut |row| each(read(row)?))
    }

    /// In the order of `each_event`.
    pub fn list_events(&self, session: &SessionRecord) -> Result<Vec<ListedEvent>> {
        let select = "SELECT key, id, time, signature, type FROM events WHERE session = ?1 ORDER BY time, sequence";
        self.0.all(select, &[Int(session.key)], |row| {
            Ok(ListedEvent {
                key: row[0].int(),
                id: row[1].text().into(),
                time: row[2].int(),
                has_failed: !matches!(row[3], Cell::Null),
                is_checkpoint: row[4].text() == "checkpoint",
            })
        })
    }

    /// The heads of the events with these keys, in that order.
    pub fn each_head(&self, keys: impl Iterator<Item = i64>, each: EachEvent) -> Result<()> {
        const AT_ONCE: usize = 200;
        let places = Vec::from_iter((1..=AT_ONCE).map(|nth| format!("?{nth}"))).join(", ");
        let select = format!("SELECT sequence, head, NULL, key FROM events WHERE key IN ({places})");
        for wanted in Vec::from_iter(keys).chunks(AT_ONCE) {
            let cells = Vec::from_iter(wanted.iter().cycle().take(AT_ONCE).map(|key| Int(*key)));
            let found = self.0.all(&select, &cells, |row| Ok((row[3].int(), read(row)?)))?;
            let mut found = HashMap::<i64, StoredEvent>::from_iter(found);
            wanted.iter().filter_map(|key| found.remove(key)).try_for_each(&mut *each)?;
        }
        Ok(())
    }

    /// Those that changed after a revision, in the order of `each_event`.
    pub fn events_without_steps(
        &self,
        session: &SessionRecord,
        revision: i64,
        each: &mut dyn FnMut(EventRow) -> Result<()>,
    ) -> Result<()> {
        // For the news alone, `+ 0` keeps the planner from walking the whole session in order.
        let order = if revision == 0 { "time" } else { "time + 0" };
        let select = format!(
            "SELECT head, body, time, sequence, born FROM events WHERE session = ?1 AND revision > ?2 AND has_step = 0 \
             ORDER BY {order}, sequence"
        );
        self.0.query(&select, &[Int(session.key), Int(revision)], &mut |row| {
            each(EventRow {
                head: row[0].text(),
                body: row[1],
                time: row[2].int(),
                sequence: row[3].int(),
                born: row[4].int(),
            })
        })
    }

    pub fn event(&self, session: &SessionRecord, id: &str) -> Result<StoredEvent> {
        let select = "SELECT sequence, head, body FROM events WHERE session = ?1 AND id = ?2";
        self.0.one(select, &[Int(session.key), Text(id)], read)?.ok_or_else(|| Problem::missing("event", id))
    }

    pub fn find_head(&self, session: &SessionRecord, id: &str) -> Result<Option<StoredEvent>> {
        let select = "SELECT sequence, head, NULL FROM events WHERE session = ?1 AND id = ?2";
        self.0.one(select, &[Int(session.key), Text(id)], read)
    }

    /// The heads of what came from one origin, between two times.
    pub fn events_during(
        &self,
        session: &SessionRecord,
        origin: &str,
        during: &RangeInclusive<Time>,
        only_failures: bool,
    ) -> Result<Vec<StoredEvent>> {
        let select = format!(
            "SELECT sequence, head, NULL FROM events \
             WHERE session = ?1 AND time BETWEEN ?2 AND ?3 AND origin = ?4 {} ORDER BY time, sequence",
            if only_failures { "AND signature IS NOT NULL" } else { "" }
        );
        self.0.all(&select, &[Int(session.key), Int(*during.start()), Int(*during.end()), Text(origin)], read)
    }

    /// The revision at which an event was first stored.
    pub fn born(&self, session: &SessionRecord, id: &str) -> Result<Option<i64>> {
        self.0.int("SELECT born FROM events WHERE session = ?1 AND id = ?2", &[Int(session.key), Text(id)])
    }

    pub fn changes(&self, session: &SessionRecord, after: i64, limit: i64) -> Result<Vec<EventChange>> {
        let select = "SELECT sequence, head, NULL, revision, born FROM events WHERE session = ?1 AND revision > ?2 \
                      ORDER BY revision LIMIT ?3";
        let change = |row: &[Cell]| {
            Ok(EventChange { event: read(row)?, revision: row[3].int(), is_new: row[3].int() == row[4].int() })
        };
        self.0.all(select, &[Int(session.key), Int(after), Int(limit)], change)
    }

    /// The latest such failures in other sessions up to a time, each with its session's key.
    pub fn failures(&self, signature: i64, other_than: &SessionRecord, until: Time) -> Result<Vec<(i64, StoredEvent)>> {
        let select = "SELECT sequence, head, NULL, session FROM events \
                      WHERE signature = ?1 AND time <= ?2 AND session <> ?3 ORDER BY time DESC LIMIT 1000";
        self.0.all(select, &[Int(signature), Int(until), Int(other_than.key)], |row| Ok((row[3].int(), read(row)?)))
    }
}

/// Reads a row that begins with the sequence, the head and the body.
pub(super) fn read(row: &[Cell]) -> Result<StoredEvent> {
    let text = if let Blob(body) = row[2] { inflate(body)? } else { row[1].text().into() };
    Ok(StoredEvent { sequence: row[0].int(), text })
}
