//! Server-sent events. Each reader asks the store for what it has not seen, so a slow one holds up nobody.

use super::Call;
use crate::debugger::cache::SessionCache;
use crate::debugger::event_views;
use crate::debugger::events::SessionRecord;
use crate::debugger::http::{Body, Recipient, Response};
use crate::debugger::problem::Result;
use crate::debugger::store::{Store, Tx};
use serde_json::json;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::time::{Duration, Instant};

const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// Every write wakes every reader, so each rests between looks.
const REST: Duration = Duration::from_millis(20);
const PAGE: i64 = 5000;

pub fn open<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let last = call.request.header("last-event-id").map(String::from).or(call.text("after"));
    let (key, seen) = call.store.read(|tx| {
        let session = tx.session(&call.ids[0])?;
        let Some(last) = last else { return Ok((session.key, session.revision)) };
        // After an id that we do not know, all is sent: a repeat does less harm than a gap.
        let revision = last.strip_prefix('@').and_then(|revision| revision.parse().ok());
        Ok((session.key, revision.or(tx.born(&session, &last)?).unwrap_or(0)))
    })?;
    let (store, cache) = (call.store, call.cache);
    let body = Body::Stream(Box::new(move |recipient| send_until_ended(store, cache, key, seen, recipient)));
    Ok(Response { status: 200, content_type: "text/event-stream", headers: String::new(), body })
}

fn send_until_ended(
    store: &Store,
    cache: &SessionCache,
    key: i64,
    mut seen: i64,
    recipient: &Recipient,
) -> io::Result<()> {
    recipient.send(": open\n\n")?;
    let (mut writes, mut quiet_until) = (0, Instant::now() + KEEP_ALIVE);
    loop {
        let (mut text, session) = store.read(|tx| news(tx, cache, key, &mut seen)).map_err(io::Error::other)?;
        let behind = session.as_ref().is_some_and(|session| seen < session.revision);
        let over = !behind && session.as_ref().is_none_or(|session| session.status != "running");
        if over {
            text += &format!(
                "event: session_end\ndata: {}\n\n",
                session.map_or(json!({"deleted": true}), |session| session.json())
            );
        } else if text.is_empty() && Instant::now() >= quiet_until {
            text += ": keep-alive\n\n";
        }
        if !text.is_empty() {
            recipient.send(&text)?;
            quiet_until = Instant::now() + KEEP_ALIVE;
        }
        if over || recipient.has_left() {
            return Ok(());
        } else if !behind {
            std::thread::sleep(REST);
            writes = store.wait_for_write(writes);
        }
    }
}

/// The messages for what changed after `seen`, which moves on.
fn news(tx: &Tx, cache: &SessionCache, key: i64, seen: &mut i64) -> Result<(String, Option<SessionRecord>)> {
    let found = tx.session_by_key(key)?;
    let Some(session) = found.as_ref().filter(|session| session.revision > *seen) else {
        return Ok((String::new(), found));
    };
    let changes = tx.changes(session, *seen, PAGE)?;
    let until = changes.last().filter(|_| changes.len() as i64 == PAGE).map_or(session.revision, |last| last.revision);
    let (mut messages, mut derived) = (BTreeMap::<i64, String>::new(), HashMap::new());
    for change in &changes {
        let (fields, data) = (change.event.fields(), change.event.json(&session.id));
        let id = fields.get("id").str().unwrap_or_default();
        // An event's id resumes from its first version, so a later one is marked by its revision.
        let plain = change.is_new && id.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'@');
        let mark = if plain { id.to_string() } else { format!("@{}", change.revision) };
        messages.insert(change.revision, format!("id: {mark}\nevent: trace\ndata: {data}\n\n"));
        let is_checkpoint = fields.get("event_type").is("checkpoint") && fields.get("acp").is_object();
        derived.extend(is_checkpoint.then(|| (id.into_owned(), change.revision)));
    }
    let mut checkpoints = tx.checkpoints(session, *seen)?;
    if !derived.is_empty() {
        cache.with(tx, session, |model| {
            event_views::derived_checkpoints(model, &|id| derived.contains_key(id), &mut |checkpoint| {
                checkpoints.push((derived[&checkpoint.id], checkpoint));
                Ok(())
            })
        })?;
    }
    for (revision, checkpoint) in checkpoints.into_iter().filter(|(revision, _)| *revision <= until) {
        let message = format!("id: @{revision}\nevent: checkpoint\ndata: {}\n\n", checkpoint.json(&session.id));
        messages.entry(revision).or_default().push_str(&message);
    }
    *seen = until;
    Ok((messages.into_values().collect(), found))
}
