//! The routes that the page is drawn from. Steps are named by their ids, or by those of their events.

use super::Call;
use crate::debugger::event_views::OpenSession;
use crate::debugger::http::Response;
use crate::debugger::page_views::{
    self, Destinations, Outline, Overview, RowWindow, SessionNow, StepDetail, StepFilter,
};
use crate::debugger::problem::Result;
use serde::Serialize;
use serde_json::json;
use std::collections::HashSet;

pub fn overview<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let since = call.number("since", 0..=i64::MAX)?;
    let known_findings = call.text("findings_version");
    let reply = call.store.read(|tx| {
        let (record, since) = match page_views::successor_of(tx, &call.ids[0])? {
            Some(successor) => (successor, None),
            None => (tx.session(&call.ids[0])?, since),
        };
        call.cache.with(tx, &record, |session| {
            let shown = SessionNow::new(OpenSession { tx, record: &record, session });
            Ok(to_json(Overview::new(&shown, since, known_findings.as_deref())?))
        })
    })?;
    Ok(Response::json(200, reply))
}

/// The cursor goes to the newest step on request, or else to the step that is named, or else to the last failure.
pub fn rows<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let (follows, only_important) = (flag(call, "follow")?, flag(call, "important")?);
    let around = call.number("around", 0..=i64::MAX)?.map(|index| index as usize);
    let limit = call.number("limit", 1..=1000)?.unwrap_or(100) as usize;
    call.about_model(|open| {
        let shown = SessionNow::new(open);
        let named = |name| call.text(name).and_then(|id| shown.find(&id));
        let cursor = match follows {
            true => page_views::newest_step(&shown),
            false => named("step").or_else(|| page_views::step_to_open_at(&shown)),
        };
        let Some(cursor) = cursor else { return Ok(to_json(RowWindow::default())) };
        let outline = Outline {
            filter: filter(call, &shown)?,
            only_important,
            folded: steps(call, &shown, "fold"),
            unfolded: steps(call, &shown, "unfold"),
            pinned: if follows { Some(cursor) } else { named("pinned") },
        };
        Ok(to_json(RowWindow::new(&shown, &outline, cursor, around.unwrap_or(cursor), limit)))
    })
}

pub fn step<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let with_inner = flag(call, "inner")?;
    call.about_model(|open| {
        let shown = SessionNow::new(open);
        let index = shown.require(&call.text("id").unwrap_or_default())?;
        Ok(to_json(StepDetail::new(&shown, index, with_inner)?))
    })
}

pub fn seek<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let (goes_back, same_file) = (flag(call, "back")?, flag(call, "same_file")?);
    let fraction = |text: &str| text.parse().ok().filter(|position| (0.0..=1.0).contains(position));
    let position = call.parsed("position", "it must be a number from 0 to 1", fraction)?;
    call.about_model(|open| {
        let shown = SessionNow::new(open);
        let from = call.text("from").map(|id| shown.require(&id)).transpose()?;
        let destinations = Destinations {
            filter: filter(call, &shown)?,
            marks: steps(call, &shown, "mark"),
            same_file_as: from.filter(|_| same_file),
        };
        let found = match position {
            Some(position) => page_views::step_at_position(&shown, position),
            None => destinations.nearest(&shown, from, goes_back),
        };
        Ok(json!({"step": found.map(|index| shown.label(index))}).to_string())
    })
}

fn flag(call: &Call, name: &str) -> Result<bool> {
    Ok(call.flag(name)? == Some(true))
}

fn filter(call: &Call, shown: &SessionNow) -> Result<Option<StepFilter>> {
    StepFilter::parse(&call.text("filter").unwrap_or_default(), shown)
}

/// The indexes of the steps that the query lists under a name. One that has gone is left out.
fn steps(call: &Call, shown: &SessionNow, name: &str) -> HashSet<usize> {
    call.values(name).iter().filter_map(|id| shown.find(id)).collect()
}

fn to_json(view: impl Serialize) -> String {
    serde_json::to_string(&view).expect("its keys are strings")
}
