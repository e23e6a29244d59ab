//! `/api/sessions`, with export and import.

use super::Call;
use crate::debugger::analysis;
use crate::debugger::http::Response;
use crate::debugger::http::allowance::Allowance;
use crate::debugger::model::{
    self, Checkpoint, Event, Fields, STATUSES, Session, Source, Time, now, parse_time, within_depth,
};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Deletion, ORDERS, Repeat, Selection, SessionFilter, SessionPage};
use crate::privacy::Scrubber;
use crate::wire::{self, Json, object, quote};
use serde_json::json;

const EXPORT_VERSION: &str = "1.0";
/// How much of a request's allowance an event or a checkpoint takes.
const ITEMS_OF_A_PART: usize = 3;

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
    let sessions = Vec::from_iter(sessions.iter().map(Session::json));
    let mut reply = json!({"sessions": sessions, "total": total, "limit": limit, "offset": offset, "has_more": offset + limit < total});
    if !unreadable.is_empty() {
        reply["unreadable"] = json!(unreadable);
    }
    Ok(Response::json(200, reply))
}

/// A repeated id changes nothing, since a sender that missed our answer sends the same again.
pub fn create<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let mut session = call.body(|body| Session::read(&Fields::of(body, "")?))?;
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
    call.store.erase_deleted();
    Ok(Response::json(200, json!({"deleted": true, "session_id": call.ids[0]})))
}

pub fn whole<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_timeline(|timeline| {
        let checkpoints = analysis::checkpoints(timeline, &|_| true)?;
        Ok(object(&[
            ("session", &timeline.session.json()),
            ("events", &crate::wire::list((0..timeline.events.len()).map(|place| timeline.json(place)))),
            ("checkpoints", &crate::wire::list(checkpoints.iter().map(|(_, it)| it.json(&timeline.session.id)))),
            ("tree", &analysis::tree(timeline)),
            ("analysis", &json!({"findings": analysis::findings(timeline)})),
        ]))
    })
}

pub fn findings<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_timeline(|timeline| {
        Ok(json!({"session_id": timeline.session.id, "findings": analysis::findings(timeline)}).to_string())
    })
}

/// All that the page needs to draw a session.
pub fn steps<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_timeline(|timeline| {
        Ok(object(&[
            ("session", &timeline.session.json()),
            ("revision", &timeline.session.revision),
            ("now", &(now() / 1000)),
            ("steps", &analysis::steps(timeline)?),
            ("changes", &analysis::changes(timeline)?),
            ("findings", &analysis::findings(timeline)),
        ]))
    })
}

pub fn export<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.about_timeline(|timeline| {
        let (session, checkpoints) = (timeline.session, analysis::checkpoints(timeline, &|_| true)?);
        let events = timeline.tx.events(session, Selection { whole: true, ..Selection::HEADS })?;
        Ok(object(&[
            ("export_version", &quote(EXPORT_VERSION)),
            ("exported_at", &quote(&model::format_time(now()))),
            ("session", &session.json()),
            ("events", &crate::wire::list(events.iter().map(|event| event.json(&session.id)))),
            ("checkpoints", &crate::wire::list(checkpoints.iter().map(|(_, it)| it.json(&session.id)))),
        ]))
    })
}

struct Export {
    session: Session,
    events: Vec<Event>,
    checkpoints: Vec<Checkpoint>,
}

impl Export {
    /// The limit on depth holds for each part, since an export lays its own levels around what was accepted.
    fn read(text: &str, allowance: &mut Allowance) -> Result<Export> {
        let export = Fields::of(model::parsed(text)?, "")?;
        if export.text("export_version")?.is_some_and(|version| version.split('.').next() != Some("1")) {
            return Err(export.invalid("export_version", "this debugger reads version 1; upgrade it"));
        }
        let session = export.required("session", Fields::object)?;
        let lists = [export.get("events"), export.get("checkpoints")];
        let mut parts = 0;
        for list in lists {
            list.for_each(&mut |_, _| parts += 1);
        }
        allowance.take(parts * ITEMS_OF_A_PART)?;
        let mut scrubber = Scrubber::default();
        // A secret that a late part names may stand unnamed in an early one, so the first pass only learns them.
        for list in lists {
            scrub_each(&mut scrubber, list);
        }
        let session = scrub(&mut scrubber, session);
        let [events, checkpoints] = lists.map(|list| scrub_each(&mut scrubber, list));
        Ok(Export {
            session: Session::read_exported(&Fields::of(model::parsed(&session)?, "session")?)?,
            events: Fields::each(model::parsed(&events)?, "events", |it| Event::read(&it))?,
            checkpoints: Fields::each(model::parsed(&checkpoints)?, "checkpoints", |it| Checkpoint::read(&it))?,
        })
    }
}

fn scrub(scrubber: &mut Scrubber, part: Json) -> String {
    scrubber.line(&within_depth(part.raw())).into_owned()
}

/// What is no list is returned as it is, to be refused by its name.
fn scrub_each(scrubber: &mut Scrubber, list: Json) -> String {
    if !list.is_array() {
        return list.given().map_or("null", Json::raw).into();
    }
    let mut parts = Vec::new();
    list.for_each(&mut |_, part| parts.push(scrub(scrubber, part)));
    wire::list(parts)
}

/// What is stored already stays as it is, so a long export can be imported in parts, or again once it has grown.
pub fn import<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let mut allowance = Allowance::default();
    let Export { session: exported, events, checkpoints } =
        Export::read(&wire::decode(call.request.body()), &mut allowance)?;
    call.store.write(|tx| {
        let mut session = tx.find_session(&exported.id)?.unwrap_or_else(|| exported.clone());
        if session.ended_at.is_none() && exported.ended_at >= Some(session.updated_at) {
            session.end_as(&exported);
        }
        let (status, ended_at) = (session.status.clone(), session.ended_at);
        tx.save_session(&mut session)?;
        events.iter().try_for_each(|event| tx.put_event(&mut session, event, "", Repeat::Ignore))?;
        checkpoints.iter().filter(|it| !it.derived).try_for_each(|it| tx.put_checkpoint(&mut session, it))?;
        (session.status, session.ended_at) = (status, ended_at);
        if session.source != Source::Api {
            // Its counters are those of its events, and must follow them if its tape goes on.
            session.stated = Default::default();
        }
        tx.save_session(&mut session)?;
        Ok(Response::json(201, json!({"session": session.json()})))
    })
}
