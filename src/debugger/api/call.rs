//! A request as a handler sees it.

use crate::debugger::allowance::{ItemAllowance, items_in_json};
use crate::debugger::cache::SessionCache;
use crate::debugger::event_views::{JsonOut, OpenSession};
use crate::debugger::events::{SessionRecord, checked};
use crate::debugger::http::{Body, Recipient, Request, Response};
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
pub const ITEMS_OF_AN_ENTRY: usize = 3;
/// A reply that holds all of a longer session is sent as it is made.
const EVENTS_IN_ONE_PIECE: i64 = 5000;

pub struct Call<'a, 'r> {
    pub store: &'a Store,
    pub cache: &'a SessionCache,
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
        let mut allowance = ItemAllowance::default();
        allowance.take(items_in_body(sent))?;
        match Scrubber::default().line(&text) {
            std::borrow::Cow::Borrowed(_) => read(sent),
            scrubbed => read(checked(&scrubbed)?),
        }
    }

    /// A stored session, in the answer to one who sent something for it.
    pub fn receipt(&self, session: &SessionRecord) -> Value {
        if self.may_read { session.json() } else { json!({"id": session.id}) }
    }

    /// Answers with the JSON that `read` makes of the path's session.
    pub fn about_session(&self, read: impl FnOnce(&Tx, &SessionRecord) -> Result<String>) -> Result<Response<'a>> {
        self.store.read(|tx| read(tx, &tx.session(&self.ids[0])?)).map(|json| Response::json(200, json))
    }

    /// As `about_session`, for an answer that is quickly made from the model.
    pub fn about_model(&self, read: impl FnOnce(OpenSession) -> Result<String>) -> Result<Response<'a>> {
        self.about_session(|tx, record| {
            self.cache.with(tx, record, |session| read(OpenSession { tx, record, session }))
        })
    }

    /// Answers with what `write` makes of the path's session, however long that is. If it is sent as it is made, an
    /// error can only cut it short, so `write` must not refuse.
    pub fn write_about_session(
        &self,
        write: impl FnOnce(&Tx, &SessionRecord, &mut JsonOut) -> Result<()> + 'a,
    ) -> Result<Response<'a>> {
        let (store, id) = (self.store, self.ids[0].clone());
        let is_short = store.read(|tx| tx.session(&id))?.events <= EVENTS_IN_ONE_PIECE;
        let write =
            move |mut out: JsonOut| store.read(|tx| write(tx, &tx.session(&id)?, &mut out)).map(|()| out.finish());
        if is_short {
            return Ok(Response::json(200, write(JsonOut::new(None))?));
        }
        let body = Body::Stream(Box::new(|recipient: &Recipient| {
            let send = |piece: &str| recipient.send(piece).map_err(|error| Problem::new(400, error.to_string()));
            recipient.send(&write(JsonOut::new(Some(&send))).map_err(std::io::Error::other)?)
        }));
        Ok(Response { status: 200, content_type: "application/json", headers: String::new(), body })
    }

    pub fn write_about_model(
        &self,
        write: impl FnOnce(OpenSession, &mut JsonOut) -> Result<()> + 'a,
    ) -> Result<Response<'a>> {
        let cache = self.cache;
        self.write_about_session(move |tx, record, out| {
            write(OpenSession { tx, record, session: &*cache.get(tx, record)? }, out)
        })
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
