//! The routes that answer for all of a session at once.

use super::Call;
use crate::debugger::event_views;
use crate::debugger::events::now;
use crate::debugger::http::Response;
use crate::debugger::problem::Result;
use crate::debugger::store::EventQuery;
use serde_json::json;

pub fn trace<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.write_about_model(|open, out| {
        out.write(&format!(r#"{{"session":{},"events":"#, open.record.json()))?;
        event_views::write_events(open.tx, open.record, EventQuery::HEADS, out)?;
        out.write(r#","checkpoints":"#)?;
        event_views::write_checkpoints(open, out)?;
        out.write(r#","tree":"#)?;
        event_views::write_tree(open, out)?;
        out.write(&format!(r#","analysis":{}}}"#, json!({"findings": event_views::findings(open.session)})))
    })
}

pub fn findings<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_model(|open| {
        Ok(json!({"session_id": open.record.id, "findings": event_views::findings(open.session)}).to_string())
    })
}

pub fn steps<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.write_about_model(|open, out| {
        let (session, revision) = (open.record.json(), open.record.revision);
        out.write(&format!(r#"{{"session":{session},"revision":{revision},"now":{},"#, now() / 1000))?;
        event_views::write_steps(open, out)?;
        out.write(&format!(r#","findings":{}}}"#, event_views::findings(open.session)))
    })
}
