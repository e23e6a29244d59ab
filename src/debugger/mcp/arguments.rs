//! A tool's arguments. Models send null or an empty string for what they mean to leave out, so both read as absent.

use crate::acp::clip;
use crate::debugger::problem::{Problem, Result};
use serde_json::{Map, Value};
use std::ops::RangeInclusive;

pub const MAX_LIMIT: usize = 100;
const MAX_OFFSET: usize = i32::MAX as usize;

pub struct ToolArguments<'a>(&'a Map<String, Value>);

impl<'a> ToolArguments<'a> {
    /// Refuses a name that the tool's schema lacks, since a filter that was ignored would give a wrong answer.
    pub fn new(given: &'a Map<String, Value>, properties: &Value) -> Result<ToolArguments<'a>> {
        let Some(unknown) = given.keys().find(|name| properties.get(name).is_none()) else {
            return Ok(ToolArguments(given));
        };
        let names = Vec::from_iter(properties.as_object().into_iter().flat_map(Map::keys).map(String::as_str));
        Err(Problem::invalid(clip(unknown), &format!("there is no such argument; the tool takes {}", names.join(", "))))
    }

    fn read<T>(&self, name: &str, rule: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<Option<T>> {
        let given = self.0.get(name).filter(|value| !value.is_null() && *value != "");
        given.map(|value| read(value).ok_or_else(|| Problem::invalid(name, rule))).transpose()
    }

    pub fn text(&self, name: &str) -> Result<Option<&'a str>> {
        self.read(name, "it must be a string", Value::as_str)
    }

    pub fn required(&self, name: &str) -> Result<&'a str> {
        self.text(name)?.ok_or_else(|| Problem::invalid(name, "it is required"))
    }

    pub fn parsed<T>(&self, name: &str, rule: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        self.read(name, rule, |value| parse(value.as_str()?))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.read(name, "it must be true or false", Value::as_bool)? == Some(true))
    }

    pub fn number(&self, name: &str, range: RangeInclusive<usize>) -> Result<Option<usize>> {
        let rule = format!("it must be a whole number from {} to {}", range.start(), range.end());
        self.read(name, &rule, |value| usize::try_from(value.as_u64()?).ok().filter(|number| range.contains(number)))
    }

    pub fn limit(&self, default: usize) -> Result<usize> {
        Ok(self.number("limit", 1..=MAX_LIMIT)?.unwrap_or(default))
    }

    pub fn offset(&self) -> Result<usize> {
        Ok(self.number("offset", 0..=MAX_OFFSET)?.unwrap_or(0))
    }
}
