//! Makes the page into one file that holds a tape's sessions and needs no server. `docs/share.md` is its manual.

mod bundle;
mod contents;
mod html;
mod limits;
mod scratch;
mod scrubbed_tape;

use super::api::{event_view, wire_line};
use super::cache::load_session;
use super::event_views::OpenSession;
use super::events::SessionRecord;
use super::page_views::{OfflineSession, SessionNow};
use super::problem::{Problem, Result};
use super::store::{EventQuery, Tx, UNSEARCHED};
use crate::agent_log::LogPlaces;
use crate::session::Session;
use crate::session::summary::Line;
use crate::tape::Reader;
use crate::wire::{list, object};
use scratch::ScratchStore;
use scrubbed_tape::ScrubbedTape;
use serde_json::{Value, json};

pub struct ShareOptions {
    pub has_content: bool,
    pub agent_logs: LogPlaces,
    /// A proxy is still recording the tape, so what is open is running and not unfinished.
    pub is_live: bool,
}

pub struct SharedFile {
    pub html: String,
    /// What it holds and what it leaves out. Its page says the same.
    pub contents: Vec<Line>,
}

impl SharedFile {
    /// Each begins so, which tells it from a page of the user's own.
    pub const START: &str = "<!doctype html>\n<!-- Written by acpscope share. -->";
}

struct SharedSession {
    record: SessionRecord,
    session: Session,
}

pub fn share(reader: &mut Reader, options: &ShareOptions) -> Result<SharedFile> {
    let tape = ScrubbedTape::read(reader)?;
    let scratch = ScratchStore::of_tape(&tape.text, options)?;
    scratch.store().read(|tx| {
        let sessions = load_sessions(tx, scratch.sessions(tx)?)?;
        let contents = contents::describe(sessions.iter().map(|it| &it.session), &tape, options);
        let mut answers = Vec::new();
        for (nth, whole) in sessions.into_iter().enumerate() {
            answers.push(if options.has_content { with_content(tx, whole)? } else { without_content(tx, whole, nth)? });
        }
        let wire = if options.has_content { wire_lines(&tape)? } else { Vec::new() };
        let data = object(&[
            ("version", &json!(env!("CARGO_PKG_VERSION"))),
            ("has_content", &options.has_content),
            ("contents", &json!(contents)),
            ("unsearched_fields", &json!(UNSEARCHED)),
            ("sessions", &list(answers)),
            ("wire", &list(wire)),
        ]);
        Ok(SharedFile { html: html::page_with(&data), contents })
    })
}

fn load_sessions(tx: &Tx, records: Vec<SessionRecord>) -> Result<Vec<SharedSession>> {
    let mut sessions = Vec::new();
    for mut record in records {
        // It names the folder, which the page has no use for.
        record.keep_only_log_in_config();
        sessions.push(SharedSession { session: load_session(tx, &record)?, record });
    }
    if sessions.iter().all(|it| it.session.is_empty()) {
        return Err(Problem::new(422, "it has no step to show"));
    }
    Ok(sessions)
}

fn with_content(tx: &Tx, shared: SharedSession) -> Result<String> {
    let mut views = Vec::new();
    tx.each_event(&shared.record, EventQuery { whole: true, ..EventQuery::HEADS }, &mut |event| {
        views.push(event_view(&event, &shared.record.id)?);
        Ok(())
    })?;
    answers(tx, &shared, views)
}

fn without_content(tx: &Tx, whole: SharedSession, nth: usize) -> Result<String> {
    let SharedSession { mut record, session } = whole;
    record.id = format!("session-{}", nth + 1);
    record.title = Some((record.started_at, format!("Session {}", nth + 1)));
    answers(tx, &SharedSession { record, session: session.without_content() }, Vec::new())
}

fn answers(tx: &Tx, shared: &SharedSession, views: Vec<String>) -> Result<String> {
    let shown = SessionNow::new(OpenSession { tx, record: &shared.record, session: &shared.session });
    let session = serde_json::to_string(&OfflineSession::new(&shown)?).expect("its keys are strings");
    Ok(object(&[("session", &session), ("views", &list(views))]))
}

fn wire_lines(tape: &ScrubbedTape) -> Result<Vec<Value>> {
    let (mut lines, mut number) = (Vec::new(), 0);
    tape.each_record(|record, text| {
        number += record.entry.weight() as i64;
        lines.extend(wire_line(number, record, text, tape.is_untimed));
    })?;
    Ok(lines)
}
