//! Full-text search. Text and queries are cut into terms by the same rule, so nothing in a query is syntax.

use super::sql::Cell::Int;
use super::{Tx, events};
use crate::acp::first_chars;
use crate::debugger::events::{Event, SessionRecord, StoredEvent};
use crate::debugger::problem::Result;
use crate::wire::{Json, to_hex};

/// Matches are counted up to here.
const MAX_MATCHES: usize = 10_000;
const MAX_TERM_CHARS: usize = 40;
const MAX_QUERY_TERMS: usize = 32;
/// A shorter start of a word would match most of the index.
const MIN_PREFIX: usize = 3;
/// Ids and our own figures, which are no content.
const UNSEARCHED: [&str; 7] = ["id", "parent_id", "timestamp", "importance", "summary", "acp", "upstream_event_ids"];

pub struct Search<'a> {
    pub query: &'a str,
    pub session: Option<&'a SessionRecord>,
    pub kind: Option<&'a str>,
    pub limit: usize,
    pub offset: usize,
}

impl Tx<'_> {
    /// A page of events with their sessions' ids, the last stored first, and how many match.
    pub fn search(&self, search: &Search) -> Result<(Vec<(String, StoredEvent)>, usize)> {
        let mut terms = Vec::new();
        cut(&search.query.to_lowercase(), &mut |term| terms.push(term.to_owned()));
        if terms.is_empty() && !search.query.trim().is_empty() {
            return Ok((Vec::new(), 0));
        }
        terms.truncate(MAX_QUERY_TERMS);
        let prefix = terms.pop_if(|last| last.chars().count() >= MIN_PREFIX);
        terms.extend(search.session.map(session_term).into_iter().chain(search.kind.map(kind_term)));
        let keys = if terms.is_empty() && prefix.is_none() {
            self.0.all("SELECT key FROM events ORDER BY key DESC LIMIT ?1", &[Int(MAX_MATCHES as i64)], |row| {
                Ok(row[0].int())
            })?
        } else {
            self.0.find(&terms, prefix.as_deref(), MAX_MATCHES)?
        };
        let select = "SELECT sequence, head, NULL, sessions.id FROM events JOIN sessions ON sessions.key = session WHERE events.key = ?1";
        let mut page = Vec::new();
        for &key in keys.iter().skip(search.offset).take(search.limit) {
            page.extend(self.0.one(select, &[Int(key)], |row| Ok((row[3].text().into(), events::read(row)?)))?);
        }
        Ok((page, keys.len()))
    }
}

/// With spaces between. The session and the type are terms too, so that the index can filter by them.
pub(super) fn terms_of(session: &SessionRecord, event: &Event) -> String {
    let mut terms = format!("{} {}", session_term(session), kind_term(&event.kind));
    Json::parse(event.text()).unwrap_or_default().for_each(&mut |key, value| {
        if !UNSEARCHED.contains(&&*key) {
            add_content(value, &mut terms);
        }
    });
    terms
}

fn add_content(json: Json, terms: &mut String) {
    let add = |text: &str, terms: &mut String| {
        cut(&without_colours(text).to_lowercase(), &mut |term| terms.extend([" ", term]))
    };
    if json.is_object() || json.is_array() {
        json.for_each(&mut |key, value| {
            add(&key, terms);
            add_content(value, terms);
        });
    } else if !json.is_null() {
        add(&json.str().unwrap_or(json.raw().into()), terms);
    }
}

/// The letter that ends a terminal's escape would otherwise begin the next word.
fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.map(|piece| {
        piece
            .trim_start_matches(|c| matches!(c, '0'..='?'))
            .strip_prefix(|c: char| c.is_ascii_alphabetic())
            .unwrap_or(piece)
    });
    first.into_iter().chain(rest).collect()
}

/// No text gives a term that begins with a symbol and goes on.
fn session_term(session: &SessionRecord) -> String {
    format!("§{}", session.key)
}

fn kind_term(kind: &str) -> String {
    format!("¶{}", to_hex(kind.as_bytes()))
}

/// A word is a term. So is each symbol beyond ASCII, and in a script with no spaces, each character and each pair.
fn cut(text: &str, term: &mut dyn FnMut(&str)) {
    let (mut word, mut unspaced) = (None, None);
    for (at, c) in text.char_indices().chain([(text.len(), ' ')]) {
        if c.is_alphanumeric() && !has_no_spaces(c) {
            (word, unspaced) = (word.or(Some(at)), None);
            continue;
        }
        word.take().into_iter().for_each(|start| term(first_chars(&text[start..at], MAX_TERM_CHARS)));
        let (end, before) = (at + c.len_utf8(), std::mem::replace(&mut unspaced, has_no_spaces(c).then_some(at)));
        before.filter(|_| unspaced.is_some()).into_iter().for_each(|start| term(&text[start..end]));
        if !c.is_ascii() && !c.is_whitespace() {
            term(&text[at..end]);
        }
    }
}

/// Thai, Lao, Tibetan, Myanmar, Khmer, and Chinese, Japanese and Korean.
fn has_no_spaces(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}
