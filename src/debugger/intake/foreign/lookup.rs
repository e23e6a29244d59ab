//! Reads a span by the table of dialects.

use super::dialects::{DIALECTS, Dialect, Field, Place, Sign, SpanRole};
use crate::debugger::intake::span::{ReceivedSpan, parsed};
use serde_json::{Map, Value, json};

const UUID_LENGTH: usize = 36;
/// Of the parts of a numbered attribute's name.
const MAX_DEPTH: usize = 16;

impl ReceivedSpan {
    pub(super) fn role(&self) -> SpanRole {
        let fits = |sign: &Sign| match sign {
            Sign::Is(key, values) => {
                self.text(key).is_some_and(|own| values.iter().any(|value| value.eq_ignore_ascii_case(own)))
            }
            Sign::Named(name) => self.name == *name,
            Sign::Has(place) => self.at(*place).is_some(),
            Sign::Always => true,
        };
        match self.dialects().flat_map(|dialect| dialect.roles).find(|(sign, _)| fits(sign)) {
            None | Some((_, SpanRole::Other)) if self.parent.is_none() => SpanRole::Agent,
            found => found.map_or(SpanRole::Other, |(_, role)| *role),
        }
    }

    pub(super) fn field(&self, wanted: Field) -> Option<Value> {
        self.places(wanted).find_map(|place| self.at(place))
    }

    /// A name or an id. OpenLLMetry calls a model that it cannot name `unknown`.
    pub(super) fn label(&self, wanted: Field) -> Option<String> {
        let text = |value: Value| value.as_str().map(String::from).or(value.is_number().then(|| value.to_string()));
        self.places(wanted).find_map(|place| text(self.at(place)?).filter(|text| text != "unknown"))
    }

    pub(super) fn number(&self, wanted: Field) -> Option<f64> {
        parsed(&self.field(wanted)?).as_f64().filter(|number| (0.0..1e12).contains(number))
    }

    /// All but those that these fields were read from.
    pub(super) fn attributes_without(&self, fields: &[Field]) -> Value {
        let read = fields.iter().filter_map(|field| self.places(*field).find(|place| self.at(*place).is_some()));
        let mut rest = self.attributes.as_object().cloned().unwrap_or_default();
        for place in read {
            match place {
                Place::Key(key) => _ = rest.remove(key),
                Place::Numbered(prefix) => rest.retain(|key, _| numbered(key, prefix).is_none()),
                _ => {}
            }
        }
        rest.into()
    }

    fn dialects(&self) -> impl Iterator<Item = &'static Dialect> {
        DIALECTS.iter().filter(|dialect| self.scope.starts_with(dialect.scope))
    }

    fn places(&self, wanted: Field) -> impl Iterator<Item = Place> {
        let fields = self.dialects().flat_map(|dialect| dialect.fields);
        fields.filter(move |(field, _)| *field == wanted).map(|(_, place)| *place)
    }

    fn at(&self, place: Place) -> Option<Value> {
        let found = match place {
            Place::Key(key) => self.attributes[key].clone(),
            Place::Within(key, pointer) => self.parsed(key).pointer_mut(pointer)?.take(),
            Place::Uuid(key) => {
                let text = self.text(key)?;
                json!(text.get(text.len().checked_sub(UUID_LENGTH)?..).filter(|tail| tail.matches('-').count() == 4))
            }
            Place::Numbered(prefix) => {
                let all = self.attributes.as_object()?.iter();
                gather(all.filter_map(|(key, value)| Some((numbered(key, prefix)?, value))))
            }
            Place::Events(names) => {
                let named = self.events.iter().filter(|(name, ..)| names.contains(&&**name));
                let messages = named.map(|(name, _, fields)| {
                    let mut message = fields.clone();
                    if let Some(role) = name.strip_prefix("gen_ai.").and_then(|name| name.strip_suffix(".message")) {
                        message["role"] = json!(role);
                    }
                    message
                });
                messages.collect()
            }
        };
        Some(found).filter(|found| !found.is_null() && *found != "" && *found != json!([]))
    }
}

/// What follows the prefix, if that begins with a number.
fn numbered<'a>(key: &'a str, prefix: &str) -> Option<&'a str> {
    key.strip_prefix(prefix)?.strip_prefix('.').filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// `0.role` and `0.content` become `[{"role", "content"}]`.
fn gather<'a>(spread: impl Iterator<Item = (&'a str, &'a Value)>) -> Value {
    fn with_lists(tree: Value) -> Value {
        let Value::Object(members) = tree else { return tree };
        let mut members = Vec::from_iter(members.into_iter().map(|(key, inner)| (key, with_lists(inner))));
        if members.iter().any(|(key, _)| key.parse::<u64>().is_err()) {
            return Map::from_iter(members).into();
        }
        members.sort_by_key(|(key, _)| key.parse::<u64>().ok());
        members.into_iter().map(|(_, inner)| inner).collect()
    }
    let mut tree = json!({});
    for (path, value) in spread {
        let leaf = path.splitn(MAX_DEPTH, '.').fold(&mut tree, |node, part| {
            if !node.is_object() {
                *node = json!({});
            }
            &mut node[part]
        });
        *leaf = value.clone();
    }
    with_lists(tree)
}
