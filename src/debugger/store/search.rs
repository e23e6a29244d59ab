//! Full-text search of events.

use super::sql::Cell::Int;
use super::terms::{SearchTerms, append_terms};
use super::{Tx, events};
use crate::debugger::events::{SessionRecord, StoredEvent};
use crate::debugger::problem::Result;
use crate::wire::{Json, Object, to_hex};

/// Matches are counted up to here.
const MAX_MATCHES: usize = 10_000;
/// Ids and our own figures, which are no content.
pub const UNSEARCHED: [&str; 7] =
    ["id", "parent_id", "timestamp", "importance", "summary", "acp", "upstream_event_ids"];

pub struct Search<'a> {
    pub query: &'a str,
    pub session: Option<&'a SessionRecord>,
    pub kind: Option<&'a str>,
    pub limit: usize,
    pub offset: usize,
}

pub struct MatchingEvents {
    pub events: Vec<MatchingEvent>,
    /// False if the search stopped at its limit, so that older events may match too.
    pub is_complete: bool,
}

pub struct MatchingEvent {
    /// Its session's key.
    pub session: i64,
    pub id: String,
}

impl Tx<'_> {
    /// A page of events with their sessions' ids, the last stored first, and how many match.
    pub fn search(&self, search: &Search) -> Result<(Vec<(String, StoredEvent)>, usize)> {
        let Some(mut terms) = SearchTerms::of_query(search.query) else { return Ok((Vec::new(), 0)) };
        terms.whole.extend(search.session.map(|session| session_term(session.key)));
        terms.whole.extend(search.kind.map(kind_term));
        let keys = if terms.is_empty() {
            self.0.all("SELECT key FROM events ORDER BY key DESC LIMIT ?1", &[Int(MAX_MATCHES as i64)], |row| {
                Ok(row[0].int())
            })?
        } else {
            self.0.find(&terms.whole, terms.prefix.as_deref(), MAX_MATCHES)?
        };
        let select = "SELECT sequence, head, NULL, sessions.id FROM events JOIN sessions ON sessions.key = session WHERE events.key = ?1";
        let mut page = Vec::new();
        for &key in keys.iter().skip(search.offset).take(search.limit) {
            page.extend(self.0.one(select, &[Int(key)], |row| Ok((row[3].text().into(), events::read(row)?)))?);
        }
        Ok((page, keys.len()))
    }

    /// In the session with this key, or in all. There must be at least one term.
    pub fn matching_events(&self, terms: &SearchTerms, session: Option<i64>) -> Result<MatchingEvents> {
        const AT_ONCE: usize = 200;
        let mut whole = terms.whole.clone();
        whole.extend(session.map(session_term));
        let keys = self.0.find(&whole, terms.prefix.as_deref(), MAX_MATCHES)?;
        let places = Vec::from_iter((1..=AT_ONCE).map(|nth| format!("?{nth}"))).join(", ");
        let select = format!("SELECT session, id FROM events WHERE key IN ({places})");
        let mut events = Vec::new();
        for some in keys.chunks(AT_ONCE) {
            // The last few keys are repeated, so that one statement serves for all.
            let cells = Vec::from_iter(some.iter().cycle().take(AT_ONCE).map(|key| Int(*key)));
            self.0.query(&select, &cells, &mut |row| {
                events.push(MatchingEvent { session: row[0].int(), id: row[1].text().into() });
                Ok(())
            })?;
        }
        Ok(MatchingEvents { events, is_complete: keys.len() < MAX_MATCHES })
    }
}

/// With spaces between. The session and the type are terms too, so that the index can filter by them.
pub(super) fn terms_of_text(session: i64, kind: &str, event: &str) -> String {
    with_session_term(session, &terms_of_content(kind, event))
}

pub(super) fn with_session_term(session: i64, terms: &str) -> String {
    [&session_term(session), " ", terms].concat()
}

pub(super) fn terms_of_content(kind: &str, event: &str) -> String {
    let mut terms = kind_term(kind);
    terms.reserve(event.len());
    for (key, value) in Object::parse(event).unwrap_or_default().members() {
        if !UNSEARCHED.contains(&key) {
            add_content(value, &mut terms);
        }
    }
    terms
}

fn add_content(json: Json, terms: &mut String) {
    if json.is_object() || json.is_array() {
        json.for_each(&mut |key, value| {
            append_terms(&key, terms);
            add_content(value, terms);
        });
    } else if !json.is_null() {
        append_terms(&json.str().unwrap_or(json.raw().into()), terms);
    }
}

/// No text gives a term that begins with a symbol and goes on.
fn session_term(key: i64) -> String {
    format!("§{key}")
}

fn kind_term(kind: &str) -> String {
    format!("¶{}", to_hex(kind.as_bytes()))
}
