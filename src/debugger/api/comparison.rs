//! The route that compares two sessions.

use super::Call;
use crate::debugger::event_views::OpenSession;
use crate::debugger::http::Response;
use crate::debugger::page_views::{Comparison, ComparisonOptions, branching_turn};
use crate::debugger::problem::{Problem, Result};
use serde_json::json;

pub fn get<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let id = |name| call.text(name).ok_or_else(|| Problem::invalid(name, "it must be a session's id"));
    let (before, after) = (id("before")?, id("after")?);
    let turn = |name| call.number(name, 1..=i32::MAX.into()).map(|number| number.map(|number| number as u64));
    let mut options = ComparisonOptions {
        first_turns: [1, 1],
        from_turn: turn("from_turn")?.unwrap_or(1),
        with_replies: call.flag("ignore_replies")? != Some(true),
        list_from: turn("list_from")?,
        turns_listed: call.number("limit", 1..=100)?.unwrap_or(20) as u64,
    };
    call.store.read(|tx| {
        let (before, after) = (tx.session(&before)?, tx.session(&after)?);
        let sessions = [call.cache.get(tx, &before)?, call.cache.get(tx, &after)?];
        options.first_turns = [
            branching_turn(&before, OpenSession { tx, record: &after, session: &sessions[1] })?.unwrap_or(1),
            branching_turn(&after, OpenSession { tx, record: &before, session: &sessions[0] })?.unwrap_or(1),
        ];
        let mut reply = json!(Comparison::new([&sessions[0], &sessions[1]], &options));
        reply["sessions"] = json!([before.json(), after.json()]);
        Ok(Response::json(200, reply))
    })
}
