//! A session's export, and its import.

use super::Call;
use super::call::ITEMS_OF_AN_ENTRY;
use crate::debugger::allowance::ItemAllowance;
use crate::debugger::event_views;
use crate::debugger::events::{self, Checkpoint, Event, Fields, SessionRecord, Source, format_time, now, within_depth};
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{EventOrigin, EventQuery, Repeat};
use crate::privacy::Scrubber;
use crate::session::Step;
use crate::wire::{self, Json, object, quote};
use serde_json::json;
use std::collections::HashSet;

const EXPORT_VERSION: &str = "1.0";

pub fn export<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    call.write_about_model(|open, out| {
        let opening = object(&[
            ("export_version", &quote(EXPORT_VERSION)),
            ("exported_at", &quote(&format_time(now()))),
            ("session", &open.record.json()),
        ]);
        out.write(&opening[..opening.len() - 1])?;
        out.write(r#","events":"#)?;
        event_views::write_events(open.tx, open.record, EventQuery { whole: true, ..EventQuery::HEADS }, out)?;
        out.write(r#","checkpoints":"#)?;
        event_views::write_checkpoints(open, out)?;
        // An ACP step knows more than its events say.
        out.write(r#","steps":"#)?;
        out.list(|item| {
            let steps = open
                .session
                .turns()
                .flat_map(|(_, turn)| turn.steps.iter().chain(&turn.usage_reports).chain(&turn.snapshots));
            let mut stored = steps.filter(|step| step.source.is_stored());
            stored.try_for_each(|step| item(&serde_json::to_string(step).expect("its keys are strings")))
        })?;
        out.write("}")
    })
}

struct SessionExport {
    session: SessionRecord,
    events: Vec<Event>,
    checkpoints: Vec<Checkpoint>,
    steps: Vec<Step>,
}

impl SessionExport {
    /// The limit on depth holds for each part, since an export lays its own levels around what was accepted.
    fn read(text: &str, allowance: &mut ItemAllowance) -> Result<SessionExport> {
        let export = Fields::of(events::parsed(text)?, "")?;
        if export.text("export_version")?.is_some_and(|version| version.split('.').next() != Some("1")) {
            return Err(export.invalid("export_version", "this debugger reads version 1; upgrade it"));
        }
        let session = export.required("session", Fields::object)?;
        let lists = [export.get("events"), export.get("checkpoints"), export.get("steps")];
        let mut parts = 0;
        for list in lists {
            list.for_each(&mut |_, _| parts += 1);
        }
        allowance.take(parts * ITEMS_OF_AN_ENTRY)?;
        let mut scrubber = Scrubber::default();
        // A secret that a late part names may stand unnamed in an early one, so the first pass only learns them.
        for list in lists {
            scrub_each(&mut scrubber, list);
        }
        let session = scrub(&mut scrubber, session);
        let [events, checkpoints, steps] = lists.map(|list| scrub_each(&mut scrubber, list));
        Ok(SessionExport {
            session: SessionRecord::read_exported(&Fields::of(events::parsed(&session)?, "session")?)?,
            events: Fields::each(events::parsed(&events)?, "events", |it| Event::read(&it))?,
            checkpoints: Fields::each(events::parsed(&checkpoints)?, "checkpoints", |it| Checkpoint::read(&it))?,
            steps: serde_json::from_str::<Option<Vec<Step>>>(&steps)
                .map_err(|error| Problem::invalid("steps", &error.to_string()))?
                .unwrap_or_default(),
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
    let mut allowance = ItemAllowance::default();
    let SessionExport { session: exported, events, checkpoints, steps } =
        SessionExport::read(&wire::decode(call.request.body()), &mut allowance)?;
    call.store.write(|tx| {
        let mut session = tx.find_session(&exported.id)?.unwrap_or_else(|| exported.clone());
        add_tags_and_note(&mut session, &exported);
        if session.ended_at.is_none() && exported.ended_at >= Some(session.updated_at) {
            session.end_as(&exported);
        }
        let (status, ended_at) = (session.status.clone(), session.ended_at);
        tx.save_session(&mut session)?;
        let mut has_news = false;
        for event in &events {
            has_news |= tx.put_event(&mut session, event, EventOrigin::POSTED, Repeat::Ignore)?;
        }
        if has_news {
            tx.add_steps(&mut session, "", &steps)?;
        }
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

/// Either copy may have been tagged or noted since the export, so what each says is kept.
fn add_tags_and_note(session: &mut SessionRecord, exported: &SessionRecord) {
    let known: HashSet<String> = session.tags.iter().cloned().collect();
    session.tags.extend(exported.tags.iter().filter(|tag| !known.contains(*tag)).cloned());

    let Some(theirs) = &exported.fix_note else { return };
    let ours = session.fix_note.get_or_insert_default();
    if theirs.contains(&*ours) {
        ours.clone_from(theirs);
    } else if !ours.contains(theirs) {
        *ours = format!("{ours}\n\n{theirs}");
    }
}
