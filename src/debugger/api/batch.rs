//! `POST /api/traces`

use super::Call;
use crate::debugger::events::{Checkpoint, Event, Fields, SessionRecord};
use crate::debugger::http::Response;
use crate::debugger::problem::Result;
use crate::debugger::store::{EventOrigin, PreparedEvent, Repeat, Tx};
use crate::wire::Json;
use serde_json::json;
use std::collections::btree_map::{BTreeMap, Entry};

#[derive(Default)]
struct EventBatch<'a> {
    /// Each is made if it is missing, and takes the fields that are given.
    sessions: Vec<(SessionRecord, Fields<'a>)>,
    events: Vec<SessionEvents>,
    /// Each with its session's id.
    checkpoints: Vec<(String, Checkpoint)>,
    is_one_event: bool,
}

/// Events of one session that were sent one after the other.
struct SessionEvents {
    session: String,
    events: Vec<PreparedEvent>,
}

/// One event, a list, or `{"events", "sessions", "checkpoints"}`. All is stored, or nothing.
pub fn post<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.body(|body| {
        let batch = EventBatch::read(body)?;
        call.store.write(|tx| batch.store(tx))?;
        let ids = Vec::from_iter(batch.events.iter().flat_map(|run| &run.events).map(|it| &it.event.id));
        let (key, ids) = if batch.is_one_event { ("event_id", json!(ids[0])) } else { ("event_ids", json!(ids)) };
        Ok(Response::json(202, json!({key: ids, "status": "queued"})))
    })
}

impl<'a> EventBatch<'a> {
    fn read(body: Json<'a>) -> Result<EventBatch<'a>> {
        let session_id = |fields: &Fields| fields.required("session_id", Fields::id);
        let event = |fields: Fields| Ok((session_id(&fields)?, Event::read(&fields)?));
        if body.is_array() {
            return Ok(EventBatch {
                events: by_session(Fields::each(body, "events", event)?),
                ..EventBatch::default()
            });
        }
        let fields = Fields::of(body, "")?;
        if fields.get("events").given().is_none() || !fields.get("event_type").is_absent() {
            return Ok(EventBatch {
                events: by_session(vec![event(fields)?]),
                is_one_event: true,
                ..EventBatch::default()
            });
        }
        let checkpoint = |it: Fields| Ok((session_id(&it)?, Checkpoint { derived: false, ..Checkpoint::read(&it)? }));
        Ok(EventBatch {
            sessions: Fields::each(fields.get("sessions"), "sessions", |it| Ok((SessionRecord::read(&it)?, it)))?,
            events: by_session(Fields::each(fields.get("events"), "events", event)?),
            checkpoints: Fields::each(fields.get("checkpoints"), "checkpoints", checkpoint)?,
            is_one_event: false,
        })
    }

    fn store(&self, tx: &Tx) -> Result<()> {
        let mut sessions = BTreeMap::new();
        for (new, _) in &self.sessions {
            if let Entry::Vacant(place) = sessions.entry(&*new.id) {
                tx.save_session(place.insert(tx.find_session(&new.id)?.unwrap_or_else(|| new.clone())))?;
            }
        }
        for SessionEvents { session, events } in &self.events {
            tx.put_events(loaded(tx, &mut sessions, session)?, events, EventOrigin::POSTED, Repeat::Ignore)?;
        }
        for (id, checkpoint) in &self.checkpoints {
            tx.put_checkpoint(loaded(tx, &mut sessions, id)?, checkpoint)?;
        }
        for (SessionRecord { id, .. }, fields) in &self.sessions {
            let session = loaded(tx, &mut sessions, id)?;
            // One that is taken up again keeps its start.
            let started_at = session.started_at;
            session.update(fields)?;
            session.started_at = session.started_at.min(started_at);
        }
        sessions.values_mut().try_for_each(|session| tx.save_session(session))
    }
}

fn by_session(events: Vec<(String, Event)>) -> Vec<SessionEvents> {
    let mut runs: Vec<SessionEvents> = Vec::new();
    for (session, event) in events {
        match runs.last_mut().filter(|run| run.session == session) {
            Some(run) => run.events.push(PreparedEvent::new(event)),
            None => runs.push(SessionEvents { session, events: vec![PreparedEvent::new(event)] }),
        }
    }
    runs
}

fn loaded<'a, 'id>(
    tx: &Tx,
    known: &'a mut BTreeMap<&'id str, SessionRecord>,
    id: &'id str,
) -> Result<&'a mut SessionRecord> {
    Ok(match known.entry(id) {
        Entry::Occupied(place) => place.into_mut(),
        Entry::Vacant(place) => place.insert(tx.session(id)?),
    })
}
