//! Checkpoints, and replay from them.

use super::Call;
use crate::debugger::event_views::{self, Breakpoints, OpenSession, ReplayMode, ReplayRequest};
use crate::debugger::events::{Checkpoint, Fields, checked};
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};
use crate::wire::quote;
use serde_json::{Map, Value, json};

const MODES: [(&str, ReplayMode); 3] =
    [("full", ReplayMode::Full), ("failure", ReplayMode::Failure), ("highlights", ReplayMode::Highlights)];

pub fn post<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let (session, checkpoint) = call.body(|body| {
        let fields = Fields::of(body, "")?;
        Ok((fields.required("session_id", Fields::id)?, Checkpoint { derived: false, ..Checkpoint::read(&fields)? }))
    })?;
    call.store.write(|tx| {
        let mut session = tx.session(&session)?;
        tx.put_checkpoint(&mut session, &checkpoint)?;
        tx.save_session(&mut session)
    })?;
    Ok(Response::json(202, json!({"checkpoint_id": checkpoint.id, "status": "stored"})))
}

pub fn get<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let id = &call.ids[0];
    call.store.read(|tx| {
        let record = &tx.session_of_checkpoint(id)?.ok_or_else(|| Problem::missing("checkpoint", id))?;
        let found = call
            .cache
            .with(tx, record, |session| event_views::find_checkpoint(OpenSession { tx, record, session }, id))?;
        Ok(Response::json(200, found.json(&record.id)))
    })
}

pub fn list<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.write_about_model(|open, out| {
        out.write(&format!(r#"{{"session_id":{},"checkpoints":"#, quote(&open.record.id)))?;
        event_views::write_checkpoints(open, out)?;
        out.write("}")
    })
}

pub fn replay<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let asked = match &*call.request.method {
        "POST" => call.body(|body| read_replay(&Fields::of(body, "")?))?,
        _ => read_replay(&Fields::of(checked(&query_as_body(call).to_string())?, "")?)?,
    };
    call.about_model(|open| asked.check(open).map(|()| String::new()))?;
    call.write_about_model(move |open, out| event_views::write_replay(open, &asked, out))
}

/// A list is a repeated parameter, or one with commas.
fn query_as_body(call: &Call) -> Value {
    let texts = ["mode", "checkpoint_id", "after_event_id"].map(|name| (name, json!(call.text(name))));
    let literals = ["min_importance", "breakpoint_failures", "breakpoint_confidence_below"].map(|name| {
        (
            name,
            call.text(name).map_or(Value::Null, |text| {
                serde_json::from_str(&text.to_lowercase())
                    .ok()
                    .filter(|it: &Value| !it.is_null())
                    .unwrap_or(json!(text))
            }),
        )
    });
    let lists = ["breakpoint_event_types", "breakpoint_tool_names", "breakpoint_files"]
        .map(|name| (name, call.values(name).iter().flat_map(|value| value.split(',')).collect()));
    Map::from_iter(texts.into_iter().chain(literals).chain(lists).map(|(name, value)| (name.into(), value))).into()
}

fn read_replay(fields: &Fields) -> Result<ReplayRequest> {
    let mode = fields.text("mode")?.map_or(Some(MODES[0]), |name| MODES.into_iter().find(|(known, _)| *known == name));
    let list = |key| fields.texts(key).map(Option::unwrap_or_default);
    Ok(ReplayRequest {
        mode: mode.ok_or_else(|| fields.invalid("mode", "it must be full, failure or highlights"))?.1,
        checkpoint_id: fields.id("checkpoint_id")?,
        after_event_id: fields.id("after_event_id")?,
        min_importance: fields.fraction("min_importance")?.unwrap_or(0.7),
        breakpoints: Breakpoints {
            event_types: list("breakpoint_event_types")?,
            tool_names: list("breakpoint_tool_names")?,
            files: list("breakpoint_files")?,
            failures: fields.flag("breakpoint_failures")? == Some(true),
            confidence_below: fields.fraction("breakpoint_confidence_below")?,
        },
    })
}
