//! Events, which the routes call traces.

use super::{Call, step_search};
use crate::debugger::events::{Fields, StoredEvent, parsed};
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{EventQuery, Search};
use crate::debugger::{event_views, render};
use crate::wire::{object, quote};
use serde_json::json;

pub fn list<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let ((limit, offset), kind, whole) =
        (call.page(100, 10_000)?, call.text("event_type"), call.flag("full")? == Some(true));
    call.write_about_session(move |tx, session, out| {
        let mut found = 0;
        out.write(&format!(r#"{{"session_id":{},"traces":"#, quote(&session.id)))?;
        out.list(|item| {
            tx.each_event(
                session,
                EventQuery { kind: kind.as_deref(), whole, limit: limit + 1, offset },
                &mut |event| {
                    found += 1;
                    if found > limit { Ok(()) } else { item(&event.json(&session.id)) }
                },
            )
        })?;
        out.write(&format!(r#","has_more":{}}}"#, found > limit))
    })
}

pub fn tree<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.write_about_session(|tx, session, out| {
        out.write(&format!(r#"{{"session_id":{},"events":"#, quote(&session.id)))?;
        event_views::write_events(tx, session, EventQuery::HEADS, out)?;
        out.write("}")
    })
}

pub fn get<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_session(|tx, session| Ok(tx.event(session, &call.ids[1])?.json(&session.id)))
}

pub fn view<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let event = call.store.read(|tx| tx.event(&tx.session(&call.ids[0])?, &call.ids[1]))?;
    Ok(Response::json(200, event_view(&event, &call.ids[0])?))
}

/// The event, with its Markdown parsed and its diffs worked out.
pub fn event_view(event: &StoredEvent, session: &str) -> Result<String> {
    let fields = Fields::of(parsed(&event.text)?, "event")?;
    let (markdown, diffs) = (render::prose(&fields), render::diffs(&fields));
    Ok(object(&[("event", &event.json(session)), ("markdown", &markdown), ("diffs", &diffs)]))
}

pub fn state<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_model(|open| {
        open.tx.find_head(open.record, &call.ids[1])?.ok_or_else(|| Problem::missing("event", &call.ids[1]))?;
        let state = event_views::state_after(open.session, Some(&call.ids[1]));
        Ok(object(&[("session_id", &quote(&call.ids[0])), ("event_id", &quote(&call.ids[1])), ("state", &state)]))
    })
}

pub fn similar<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_session(|tx, session| {
        let matches = event_views::similar_failures(tx, call.cache, session, &call.ids[1])?;
        Ok(object(&[("session_id", &quote(&session.id)), ("event_id", &quote(&call.ids[1])), ("matches", &matches)]))
    })
}

pub fn search<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    if call.one_of("group", &["step"])?.is_some() {
        return step_search::search(call);
    }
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
