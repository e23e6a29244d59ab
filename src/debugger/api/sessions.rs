//! `/api/sessions`

use super::Call;
use crate::debugger::events::{Fields, STATUSES, SessionRecord, Time, parse_time};
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Deletion, ORDERS, SessionFilter, SessionPage};
use crate::wire::object;
use serde_json::json;

pub fn list<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let [agent_name, framework, tag] = ["agent_name", "framework", "tag"].map(|name| call.text(name));
    let time = |name| call.parsed(name, "it must be a time such as 2026-01-05T10:00:00Z", parse_time);
    let (limit, offset) = call.page(50, 1000)?;
    let filter = SessionFilter {
        status: call.one_of("status", &STATUSES)?,
        agent_name: agent_name.as_deref(),
        framework: framework.as_deref(),
        tag: tag.as_deref(),
        has_errors: call.flag("has_errors")?,
        started: (time("since")?.unwrap_or(Time::MIN), time("until")?.unwrap_or(Time::MAX)),
        order: call.one_of("sort_by", &ORDERS)?.unwrap_or(ORDERS[0]),
        ascending: call.one_of("order", &["asc", "desc"])? == Some("asc"),
        limit,
        offset,
    };
    let SessionPage { sessions, unreadable, total } = call.store.read(|tx| tx.sessions(&filter))?;
    let sessions = Vec::from_iter(sessions.iter().map(SessionRecord::json));
    let mut reply = json!({"sessions": sessions, "total": total, "limit": limit, "offset": offset, "has_more": offset + limit < total});
    if !unreadable.is_empty() {
        reply["unreadable"] = json!(unreadable);
    }
    Ok(Response::json(200, reply))
}

/// A repeated id changes nothing, since a sender that missed our answer sends the same again.
pub fn create<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let mut session = call.body(|body| SessionRecord::read(&Fields::of(body, "")?))?;
    call.store.write(|tx| match tx.find_session(&session.id)? {
        Some(known) => Ok(Response::json(200, call.receipt(&known))),
        None => tx.save_session(&mut session).map(|()| Response::json(201, session.json())),
    })
}

pub fn get<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_session(|_, session| Ok(object(&[("session", &session.json())])))
}

pub fn update<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.body(|body| {
        call.store.write(|tx| {
            let mut session = tx.session(&call.ids[0])?;
            session.update(&Fields::of(body, "")?)?;
            tx.save_session(&mut session)?;
            Ok(Response::json(200, json!({"session": call.receipt(&session)})))
        })
    })
}

pub fn delete<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let id = &call.ids[0];
    let key = call.store.read(|tx| tx.session_key(id))?.ok_or_else(|| Problem::missing("session", id))?;
    call.store.delete_session(key, Deletion::Requested)?;
    call.cache.forget(key);
    call.store.erase_deleted();
    Ok(Response::json(200, json!({"deleted": true, "session_id": call.ids[0]})))
}
