//! Reads the fields of an object that someone sent, and names the one that is wrong. Null counts as absent.

use super::{Time, parse_time};
use crate::debugger::problem::{Problem, Result};
use crate::wire::{self, Json};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// An event may have 1000, and we add a few of our own.
const MAX_FIELDS: usize = 1024;
pub const MAX_NUMBER: f64 = 1e15;
const MAX_ID: usize = 256;

/// The text as JSON, or why it is not.
pub fn checked(text: &str) -> Result<Json<'_>> {
    if wire::too_deep(text) {
        return Err(Problem::invalid("body", "it is nested more than 128 deep"));
    }
    parsed(text)
}

/// The same with room for a few more levels, for a caller that limits the depth of each part.
pub fn parsed(text: &str) -> Result<Json<'_>> {
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).map_err(|error| Problem::new(400, format!("body: it is not JSON ({error})")))
}

pub struct Fields<'a> {
    pub members: BTreeMap<Cow<'a, str>, Json<'a>>,
    /// Such as `events[3].`, or nothing for the body itself.
    place: String,
}

impl<'a> Fields<'a> {
    pub fn of(json: Json<'a>, place: &str) -> Result<Fields<'a>> {
        let mut members = BTreeMap::new();
        json.for_each(&mut |key, value| members.extend((members.len() <= MAX_FIELDS).then_some((key, value))));
        if !json.is_object() || members.len() > MAX_FIELDS {
            let name = if place.is_empty() { "body" } else { place };
            return Err(Problem::invalid(name, "it must be an object of at most 1000 fields"));
        }
        Ok(Fields { members, place: if place.is_empty() { String::new() } else { format!("{place}.") } })
    }

    /// Reads each object of a list.
    pub fn each<T>(list: Json<'a>, name: &str, mut read: impl FnMut(Fields<'a>) -> Result<T>) -> Result<Vec<T>> {
        if !list.is_array() && list.given().is_some() {
            return Err(Problem::invalid(name, "it must be a list"));
        }
        let mut all = Ok(Vec::new());
        list.for_each(&mut |_, item| {
            let Ok(so_far) = &mut all else { return };
            match Fields::of(item, &format!("{name}[{}]", so_far.len())).and_then(&mut read) {
                Ok(next) => so_far.push(next),
                Err(problem) => all = Err(problem),
            }
        });
        all
    }

    pub fn get(&self, key: &str) -> Json<'a> {
        self.members.get(key).copied().unwrap_or_default()
    }

    pub fn invalid(&self, key: &str, rule: &str) -> Problem {
        Problem::invalid(&format!("{}{key}", self.place), rule)
    }

    pub fn required<T>(&self, key: &str, read: fn(&Self, &str) -> Result<Option<T>>) -> Result<T> {
        read(self, key)?.ok_or_else(|| self.invalid(key, "it is required"))
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        self.read(key, "it must be a string", |json| json.str().map(String::from))
    }

    /// An empty one counts as absent.
    pub fn id(&self, key: &str) -> Result<Option<String>> {
        self.id_within(key, MAX_ID)
    }

    pub fn id_within(&self, key: &str, max_bytes: usize) -> Result<Option<String>> {
        let Some(json) = self.get(key).given() else { return Ok(None) };
        match json.str() {
            Some(id) if id.is_empty() => Ok(None),
            Some(id) if id.len() <= max_bytes && !id.contains(char::is_control) => Ok(Some(id.into())),
            _ => {
                let rule = format!("it must be a string of at most {max_bytes} bytes, with no control character");
                Err(self.invalid(key, &rule))
            }
        }
    }

    /// One that cannot be negative.
    pub fn number(&self, key: &str) -> Result<Option<f64>> {
        self.read(key, "it must be a number from 0 to 10^15", |json| {
            json.float().filter(|it| (0.0..=MAX_NUMBER).contains(it))
        })
    }

    pub fn fraction(&self, key: &str) -> Result<Option<f64>> {
        self.read(key, "it must be a number from 0 to 1", |json| json.float().filter(|it| (0.0..=1.0).contains(it)))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.read(key, "it must be true or false", |json| json.raw().parse().ok())
    }

    pub fn time(&self, key: &str) -> Result<Option<Time>> {
        self.read(key, "it must be a time such as 2026-01-05T10:00:00Z", |json| parse_time(&json.str()?))
    }

    pub fn object(&self, key: &str) -> Result<Option<Json<'a>>> {
        self.read(key, "it must be an object", |json| Some(json).filter(|json| json.is_object()))
    }

    pub fn texts(&self, key: &str) -> Result<Option<Vec<String>>> {
        self.read(key, "it must be a list of strings", |json| serde_json::from_str(json.raw()).ok())
    }

    fn read<T>(&self, key: &str, rule: &str, parse: impl Fn(Json<'a>) -> Option<T>) -> Result<Option<T>> {
        self.get(key).given().map(|json| parse(json).ok_or_else(|| self.invalid(key, rule))).transpose()
    }
}
