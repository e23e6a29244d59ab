//! The strings of a JSON text in a row, for a reader that needs no structure. One pass, at any depth.

use super::escapes::unescaped;
use super::text::closing_quote;
use std::borrow::Cow;
use std::ops::Range;

pub struct Literal<'a> {
    /// With the quotes.
    pub place: Range<usize>,
    pub text: Cow<'a, str>,
    pub is_key: bool,
}

/// The strings of `json` that begin at or after `from`, which is not inside one.
pub fn literals(json: &str, mut from: usize) -> impl Iterator<Item = Literal<'_>> {
    let bytes = json.as_bytes();
    std::iter::from_fn(move || {
        let start = from + memchr::memchr(b'"', &bytes[from..])?;
        from = start + 1 + closing_quote(&bytes[start + 1..], false)? + 1;
        let inside = &json[start + 1..from - 1];
        let is_key = bytes[from..].trim_ascii_start().starts_with(b":");
        Some(Literal { place: start..from, text: unescaped(inside).unwrap_or(Cow::Borrowed(inside)), is_key })
    })
}
