//! Events, which the routes call traces.

use super::Call;
use crate::debugger::http::Response;
use crate::debugger::model::{Fields, parsed};
use crate::debugger::problem::Result;
use crate::debugger::store::{Search, Selection};
use crate::debugger::{analysis, render};
use crate::wire::{object, quote};
use serde_json::json;

pub fn list<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let ((limit, offset), kind, whole) =
        (call.page(100, 10_000)?, call.text("event_type"), call.flag("full")? == Some(true));
    call.about_session(|tx, session| {
        let mut events = tx.events(session, Selection { kind: kind.as_deref(), whole, limit: limit + 1, offset })?;
        let has_more = events.len() as i64 > limit;
        events.truncate(limit as usize);
        let events = crate::wire::list(events.iter().map(|event| event.json(&session.id)));
        Ok(object(&[("session_id", &quote(&session.id)), ("traces", &events), ("has_more", &has_more)]))
    })
}

pub fn tree<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_session(|tx, session| {
        let events =
            crate::wire::list(tx.events(session, Selection::HEADS)?.iter().map(|event| event.json(&session.id)));
        Ok(object(&[("session_id", &quote(&session.id)), ("events", &events)]))
    })
}

pub fn get<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_session(|tx, session| Ok(tx.event(session, &call.ids[1])?.json(&session.id)))
}

/// The event, with its Markdown parsed and its diffs worked out.
pub fn view<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let event = call.store.read(|tx| tx.event(&tx.session(&call.ids[0])?, &call.ids[1]))?;
    let fields = Fields::of(parsed(&event.text)?, "event")?;
    let (markdown, diffs) = (render::prose(&fields), render::diffs(&fields));
    Ok(Response::json(200, object(&[("event", &event.json(&call.ids[0])), ("markdown", &markdown), ("diffs", &diffs)])))
}

pub fn state<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_timeline(|timeline| {
        let state = analysis::state_at(timeline, timeline.place(&call.ids[1])? + 1)?;
        Ok(object(&[("session_id", &quote(&call.ids[0])), ("event_id", &quote(&call.ids[1])), ("state", &state)]))
    })
}

pub fn similar<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_session(|tx, session| {
        let matches = analysis::similar_failures(tx, session, &call.ids[1])?;
        Ok(object(&[("session_id", &quote(&session.id)), ("event_id", &quote(&call.ids[1])), ("matches", &matches)]))
    })
}

pub fn search<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let (query, [session_id, kind]) =
        (call.text("query").unwrap_or_default(), ["session_id", "event_type"].map(|name| call.text(name)));
    let (limit, offset) = call.page(50, 1000)?;
    let (results, total) = call.store.read(|tx| {
        let session = session_id.as_ref().map(|id| tx.session(id)).transpose()?;
        tx.search(&Search {
            query: &query,
            session: session.as_ref(),
            kind: kind.as_deref(),
            limit: limit as usize,
            offset: offset as usize,
        })
    })?;
    let results = crate::wire::list(results.iter().map(|(session, event)| event.json(session)));
    let reply = [
        ("query", &json!(query) as _),
        ("session_id", &json!(session_id) as _),
        ("event_type", &json!(kind) as _),
        ("total", &total as _),
        ("results", &results as _),
    ];
    Ok(Response::json(200, object(&reply)))
}
