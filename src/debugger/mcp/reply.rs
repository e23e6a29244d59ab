//! The JSON that a tool answers with. It keeps its fields in order, leaves out what is unknown, and has a bound.
//!
//! A reply travels as a string inside a JSON-RPC response, so it is escaped twice. Sizes here are of that form.

use crate::session::summary::Line;
use crate::wire::{Members, list};
use serde::Serialize;
use std::fmt;

/// With the response around it, this stays within 16 KiB.
pub const MAX_REPLY: usize = 15_800;
/// Lists stop this far short of the bound, which leaves room to say what was left out.
const KEPT_FOR_NOTES: usize = 1200;

/// Of a name, a title or a line of figures.
const MAX_LINE: usize = 400;
pub const MAX_SENTENCES: usize = 1200;

#[derive(Default)]
pub struct ReplyObject(Members);

impl ReplyObject {
    /// Leaves out `None`. The value is not cut, so it must be small, or an id.
    pub fn value(self, name: &str, value: impl Serialize) -> ReplyObject {
        let json = serde_json::to_string(&value).expect("its keys are strings");
        ReplyObject(self.0.put(name, Some(json).filter(|json| json != "null")))
    }

    /// Leaves out a text that is empty, and cuts a long one.
    pub fn line<'a>(self, name: &str, text: impl Into<Option<&'a str>>) -> ReplyObject {
        self.text(name, text.into(), MAX_LINE)
    }

    /// As `line`, with more room.
    pub fn sentences<'a>(self, name: &str, text: impl Into<Option<&'a str>>) -> ReplyObject {
        self.text(name, text.into(), MAX_SENTENCES)
    }

    fn text(self, name: &str, text: Option<&str>, most: usize) -> ReplyObject {
        self.value(name, text.filter(|text| !text.is_empty()).map(|text| clipped(text, most)))
    }

    /// Leaves out one that is empty.
    pub fn object(self, name: &str, object: ReplyObject) -> ReplyObject {
        let has_fields = !object.0.inside().is_empty();
        ReplyObject(self.0.put(name, has_fields.then_some(object)))
    }

    /// Leaves out one that is empty.
    pub fn list(self, name: &str, entries: &[ReplyObject]) -> ReplyObject {
        ReplyObject(self.0.put(name, (!entries.is_empty()).then(|| list(entries))))
    }

    /// Adds as many entries as fit, and says how to ask for the next. `entries` are those from `offset` on, of `total`.
    pub fn page(
        self,
        name: &str,
        entries: impl IntoIterator<Item = ReplyObject>,
        offset: usize,
        total: usize,
    ) -> ReplyObject {
        let entries = as_many_as_fit(entries, self.room());
        // An entry that cannot be given must not stop the reader from going on.
        let next = offset + entries.len().max(1);
        let more = (next < total).then(|| format!("{} more; call again with offset={next}", total - next));
        self.value("total", total).list(name, &entries).value("left_out", more)
    }

    pub fn of_lines(lines: &[Line]) -> ReplyObject {
        lines.iter().fold(ReplyObject::default(), |object, line| object.line(line.name, &*line.text))
    }

    pub fn size(&self) -> usize {
        let inside = self.0.inside();
        "{}".len() + inside.len() + inside.bytes().filter(|byte| matches!(byte, b'"' | b'\\')).count()
    }

    /// What lists and bodies may still take.
    pub fn room(&self) -> usize {
        (MAX_REPLY - KEPT_FOR_NOTES).saturating_sub(self.size())
    }
}

impl fmt::Display for ReplyObject {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(out)
    }
}

/// The first entries. Those after them are never made.
pub fn as_many_as_fit(entries: impl IntoIterator<Item = ReplyObject>, mut room: usize) -> Vec<ReplyObject> {
    let mut taken = Vec::new();
    for entry in entries {
        let Some(rest) = room.checked_sub(entry.size() + ",".len()) else { break };
        room = rest;
        taken.push(entry);
    }
    taken
}

/// A text that was cut ends in an ellipsis.
pub fn clipped(text: &str, room: usize) -> String {
    let start = start_that_fits(text, room);
    if start.len() == text.len() { text.into() } else { format!("{start}…") }
}

pub fn start_that_fits(text: &str, room: usize) -> &str {
    &text[..bytes_that_fit(text.chars(), room)]
}

pub fn end_that_fits(text: &str, room: usize) -> &str {
    &text[text.len() - bytes_that_fit(text.chars().rev(), room)..]
}

fn bytes_that_fit(characters: impl Iterator<Item = char>, mut room: usize) -> usize {
    let mut bytes = 0;
    for character in characters {
        let escaped_twice = match character {
            '"' | '\\' => 4,
            '\n' | '\r' | '\t' => 3,
            '\0'..' ' => 7,
            _ => character.len_utf8(),
        };
        let Some(rest) = room.checked_sub(escaped_twice) else { break };
        room = rest;
        bytes += character.len_utf8();
    }
    bytes
}
