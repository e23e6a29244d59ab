//! `/api/sessions`

use super::Call;
use crate::debugger::events::{Fields, SessionRecord};
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::Deletion;
use crate::wire::object;
use serde_json::json;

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
