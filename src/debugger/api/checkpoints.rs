//! Checkpoints, and replay from them.

use super::Call;
use crate::debugger::analysis::{self, Breakpoints, Mode, Replay, Timeline};
use crate::debugger::http::Response;
use crate::debugger::model::{Checkpoint, Fields, checked};
use crate::debugger::problem::{Problem, Result};
use crate::wire::{object, quote};
use serde_json::{Map, Value, json};

const MODES: [(&str, Mode); 3] = [("full", Mode::Full), ("failure", Mode::Failure), ("highlights", Mode::Highlights)];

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
        let session = tx.session_of_checkpoint(id)?.ok_or_else(|| Problem::missing("checkpoint", id))?;
        let found = Timeline::with(tx, &session, |timeline| analysis::checkpoints(timeline, &|own| own == id))?.pop();
        found.map(|(_, it)| Response::json(200, it.json(&session.id))).ok_or_else(|| Problem::missing("checkpoint", id))
    })
}

pub fn list<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_timeline(|timeline| {
        let (id, checkpoints) = (&timeline.session.id, analysis::checkpoints(timeline, &|_| true)?);
        Ok(object(&[
            ("session_id", &quote(id)),
            ("checkpoints", &crate::wire::list(checkpoints.iter().map(|(_, it)| it.json(id)))),
        ]))
    })
}

pub fn replay<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let asked = match &*call.request.method {
        "POST" => call.body(|body| read_replay(&Fields::of(body, "")?))?,
        _ => read_replay(&Fields::of(checked(&query_as_body(call).to_string())?, "")?)?,
    };
    call.about_timeline(|timeline| analysis::replay(timeline, &asked))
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

fn read_replay(fields: &Fields) -> Result<Replay> {
    let mode = fields.text("mode")?.map_or(Some(MODES[0]), |name| MODES.into_iter().find(|(known, _)| *known == name));
    let list = |key| fields.texts(key).map(Option::unwrap_or_default);
    Ok(Replay {
        mode: mode.ok_or_else(|| fields.invalid("mode", "it must be full, failure or highlights"))?,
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
