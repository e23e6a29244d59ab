//! A request as a handler sees it.

use crate::debugger::analysis::Timeline;
use crate::debugger::http::allowance::{Allowance, items_in_json};
use crate::debugger::http::{Request, Response};
use crate::debugger::model::{Session, checked};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Store, Tx};
use crate::privacy::Scrubber;
use crate::wire::{self, Json};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use std::ops::RangeInclusive;
use std::path::Path;

/// How many items an event or a checkpoint counts as. Its fields are kept as text, so they add none. An export of the
/// largest size that a body may have stays within the allowance.
const ITEMS_OF_AN_ENTRY: usize = 3;

pub struct Call<'a, 'r> {
    pub store: &'a Store,
    pub tape_folder: &'a Path,
    pub request: &'r Request,
    /// The ids in the path, of which the first is most often a session's.
    pub ids: &'r [String],
    /// False for an ingest key.
    pub may_read: bool,
}

impl<'a> Call<'a, '_> {
    /// The body as JSON, with its secrets replaced. An empty body reads as `{}`.
    pub fn body<T>(&self, read: impl FnOnce(Json) -> Result<T>) -> Result<T> {
        let text = wire::decode(if self.request.body().is_empty() { b"{}" } else { self.request.body() });
        let sent = checked(&text)?;
        let mut allowance = Allowance::default();
        allowance.take(items_in_body(sent))?;
        match Scrubber::default().line(&text) {
            std::borrow::Cow::Borrowed(_) => read(sent),
            scrubbed => read(checked(&scrubbed)?),
        }
    }

    /// A stored session, in the answer to one who sent something for it.
    pub fn receipt(&self, session: &Session) -> Value {
        if self.may_read { session.json() } else { json!({"id": session.id}) }
    }

    /// Answers with the JSON that `read` makes of the path's session.
    pub fn about_session(&self, read: impl FnOnce(&Tx, &Session) -> Result<String>) -> Result<Response<'a>> {
        self.store.read(|tx| read(tx, &tx.session(&self.ids[0])?)).map(|json| Response::json(200, json))
    }

    pub fn about_timeline(&self, read: impl FnOnce(&Timeline) -> Result<String>) -> Result<Response<'a>> {
        self.about_session(|tx, session| Timeline::with(tx, session, read))
    }

    /// Each value that the query has for `name`.
    pub fn values(&self, name: &str) -> Vec<String> {
        let decode = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
        let pairs = self.request.query().split('&').filter_map(|pair| pair.split_once('='));
        pairs.filter(|(key, value)| *key == name && !value.is_empty()).map(|(_, value)| decode(value)).collect()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.values(name).pop()
    }

    pub fn parsed<T>(&self, name: &str, rule: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        self.text(name).map(|text| parse(&text).ok_or_else(|| Problem::invalid(name, rule))).transpose()
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.parsed(name, "it must be true or false", |text| text.to_ascii_lowercase().parse().ok())
    }

    pub fn one_of(&self, name: &str, choices: &[&'static str]) -> Result<Option<&'static str>> {
        self.parsed(name, &format!("it must be one of {}", choices.join(", ")), |text| {
            choices.iter().copied().find(|it| *it == text)
        })
    }

    pub fn number(&self, name: &str, range: RangeInclusive<i64>) -> Result<Option<i64>> {
        let rule = format!("it must be a whole number from {} to {}", range.start(), range.end());
        self.parsed(name, &rule, |text| text.parse().ok().filter(|number| range.contains(number)))
    }

    /// `limit` and `offset`.
    pub fn page(&self, default: i64, most: i64) -> Result<(i64, i64)> {
        Ok((
            self.number("limit", 1..=most)?.unwrap_or(default),
            self.number("offset", 0..=i32::MAX.into())?.unwrap_or(0),
        ))
    }
}

/// How many items the routes can make of a body: the entries of its lists, and all that is in a batch's `sessions`.
fn items_in_body(body: Json) -> usize {
    let mut items = 0;
    body.for_each(&mut |name, member| {
        if body.is_array() {
            items += ITEMS_OF_AN_ENTRY;
        } else if name == "sessions" {
            items += items_in_json(member.raw());
        } else if member.is_array() {
            member.for_each(&mut |_, _| items += ITEMS_OF_AN_ENTRY);
        }
    });
    items
}
