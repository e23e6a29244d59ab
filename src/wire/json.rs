//! A borrowed view of valid JSON that is parsed only as far as it is asked.
//! A missing key or a value of the wrong type reads as absent, since agents send both.

use super::children::Children;
use super::escapes::{is_simple_string, unescaped};
use super::text::{MAX_DEPTH, deeper_than};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

/// Bounds the memory that one hostile line can take; no protocol object or list comes near it.
const MAX_LISTED: usize = 65_536;

/// The deepest line, with room for the objects that the debugger wraps around a part of one.
const MAX_VALUE_DEPTH: usize = MAX_DEPTH + 32;

/// The text of one JSON value, or nothing. None is deeper than `MAX_VALUE_DEPTH`, so it is safe to recurse over one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Json<'a>(&'a str);

impl<'a> Json<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }

    /// As `parse`, but quicker for a block of text in its usual spelling.
    pub(super) fn parse_block(text: &'a str) -> Option<Self> {
        let inside = text.strip_prefix(r#"{"type":"text","text":""#).and_then(|rest| rest.strip_suffix(r#""}"#));
        if inside.is_some_and(|inside| is_simple_string(inside.as_bytes())) {
            Some(Json(text))
        } else {
            Json::parse(text)
        }
    }

    fn is_within_depth(self) -> bool {
        !(self.is_object() || self.is_array()) || !deeper_than(self.0, MAX_VALUE_DEPTH)
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    /// Where this lies in the text that it was parsed from.
    pub fn place_in(self, text: &str) -> Range<usize> {
        let start = self.0.as_ptr().addr() - text.as_ptr().addr();
        start..start + self.0.len()
    }

    pub fn is_absent(self) -> bool {
        self.0.is_empty()
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// The value, unless it is absent or null.
    pub fn given(self) -> Option<Self> {
        (!self.is_absent() && !self.is_null()).then_some(self)
    }

    pub fn or(self, other: Self) -> Self {
        self.given().unwrap_or(other)
    }

    pub fn str(self) -> Option<Cow<'a, str>> {
        unescaped(self.0.strip_prefix('"')?.strip_suffix('"')?)
    }

    pub fn is(self, text: &str) -> bool {
        self.str().is_some_and(|own| own == text)
    }

    pub fn float(self) -> Option<f64> {
        serde_json::from_str(self.given()?.0).ok()
    }

    /// Also reads `7.0`, which is the same number to a JavaScript peer.
    pub fn int(self) -> Option<i64> {
        self.0.parse().ok().or_else(|| self.float().filter(|n| n.fract() == 0.0 && n.abs() < 9e18).map(|n| n as i64))
    }

    pub fn count(self) -> Option<u64> {
        self.int()?.try_into().ok()
    }

    pub fn get(self, key: &str) -> Json<'a> {
        let mut found = Json::default();
        if self.is_object() {
            self.for_each(&mut |name, value| {
                if name == key {
                    found = value;
                }
            });
        }
        found
    }

    pub fn at(self, path: &[&str]) -> Json<'a> {
        path.iter().fold(self, |json, key| json.get(key))
    }

    /// Parses the members once, for a caller that wants several.
    pub fn object(self) -> Object<'a> {
        let mut object = Object::default();
        if self.is_object() {
            self.for_each(&mut |name, value| object.push(name, value));
        }
        object
    }

    pub fn items(self) -> Vec<Json<'a>> {
        let mut items = Vec::new();
        if self.is_array() {
            self.for_each(&mut |_, item| items.extend((items.len() < MAX_LISTED).then_some(item)));
        }
        items
    }

    /// Visits the members of an object, or the items of an array with an empty name.
    pub fn for_each(self, visit: &mut dyn FnMut(Cow<'a, str>, Json<'a>)) {
        if !self.is_object() && !self.is_array() {
            return;
        }
        for child in Children::of(self.0) {
            visit(Json(child.key).str().unwrap_or_default(), Json(child.value));
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Object<'a> {
    /// Checks and splits an object in one pass.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (mut object, mut parser) = (Object::default(), serde_json::Deserializer::from_str(text));
        parser
            .deserialize_map(MemberVisitor(&mut |name, value| object.push(name, value)))
            .and_then(|()| parser.end())
            .ok()?;
        object.0.iter().all(|(_, value)| value.is_within_depth()).then_some(object)
    }

    /// The last of repeated keys wins, as it does for the peers.
    pub fn get(&self, key: &str) -> Json<'a> {
        self.0.iter().rfind(|(name, _)| name == key).map(|(_, value)| *value).unwrap_or_default()
    }

    pub fn at(&self, path: &[&str]) -> Json<'a> {
        path.split_first().map(|(first, rest)| self.get(first).at(rest)).unwrap_or_default()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| &**name)
    }

    pub fn members(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(name, value)| (&**name, *value))
    }

    pub(super) fn push(&mut self, name: Cow<'a, str>, value: Json<'a>) {
        if self.0.len() < MAX_LISTED {
            // Most objects then need one allocation.
            self.0.reserve(if self.0.is_empty() { 8 } else { 1 });
            self.0.push((name, value));
        }
    }
}

/// `text` as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::to_string(text).expect("a string always serialises")
}

impl<'a> Deserialize<'a> for Json<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Json(<&RawValue>::deserialize(deserializer)?.get());
        if json.is_within_depth() { Ok(json) } else { Err(D::Error::custom("nested too deep")) }
    }
}

/// A string that is copied only if it has escapes.
pub(super) struct Text<'a>(pub Cow<'a, str>);

impl<'a> Deserialize<'a> for Text<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(Text(Cow::Borrowed("")))
    }
}

impl<'a> Visitor<'a> for Text<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Self, E> {
        Ok(Text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Text(Cow::Owned(text.to_owned())))
    }
}

/// Does not check depth.
struct MemberVisitor<'a, 'f>(&'f mut dyn FnMut(Cow<'a, str>, Json<'a>));

impl<'a> Visitor<'a> for MemberVisitor<'a, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((Text(name), value)) = map.next_entry::<_, &RawValue>()? {
            self.0(name, Json(value.get()));
        }
        Ok(())
    }
}
