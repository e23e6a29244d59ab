//! Makes a line safe to parse.

use super::escapes::escaped_unit;
use memchr::memmem::Finder;
use std::borrow::Cow;
use std::sync::LazyLock;

pub const MAX_DEPTH: usize = 128;

/// The line as text, with U+FFFD for invalid UTF-8 and for lone surrogate escapes, which serde_json refuses.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // `from_utf8` is several times faster than the lossy form on valid input.
    let text = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    replace_lone_surrogates(&text).map_or(text, Cow::Owned)
}

/// `None` if there are none.
fn replace_lone_surrogates(text: &str) -> Option<String> {
    let bytes = text.as_bytes();
    let mut replaced: Option<String> = None;
    let mut pair_end = 0;
    for at in unicode_escapes(bytes) {
        if at < pair_end || ends_escaped(&bytes[..at], false) {
            continue;
        }
        match escaped_unit(&bytes[at..]) {
            Some(0xD800..=0xDBFF) if matches!(escaped_unit(&bytes[at + 6..]), Some(0xDC00..=0xDFFF)) => {
                pair_end = at + 12
            }
            Some(0xD800..=0xDFFF) => replaced.get_or_insert_with(|| text.into()).replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    replaced
}

/// Where `\u` stands in the text, even if that backslash is itself escaped.
pub fn unicode_escapes(text: &[u8]) -> impl Iterator<Item = usize> {
    static FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(br"\u"));
    // Most short lines have no backslash, and that is quicker to find out.
    let mut from = memchr::memchr(b'\\', text);
    std::iter::from_fn(move || {
        let at = from? + FINDER.find(&text[from?..])?;
        from = Some(at + 2);
        Some(at)
    })
}

pub fn too_deep(text: &str) -> bool {
    deeper_than(text, MAX_DEPTH)
}

/// Exact for valid JSON. In other text a stray quote can hide brackets, so each value found there is checked itself.
pub(super) fn deeper_than(text: &str, limit: usize) -> bool {
    let bytes = text.as_bytes();
    let count = |bracket| memchr::memchr_iter(bracket, bytes).count();
    if bytes.len() <= 2 * limit || count(b'{') + count(b'[') <= limit {
        return false;
    }
    let (mut at, mut depth) = (0, 0usize);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => at += closing_quote(&bytes[at..], false).map_or(bytes.len(), |end| end + 1),
            b'{' | b'[' if depth == limit => return true,
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// Finds the end of a string in `inside`, which follows an unpaired backslash if `escaped`.
pub(super) fn closing_quote(inside: &[u8], escaped: bool) -> Option<usize> {
    let mut from = 0;
    loop {
        let at = from + memchr::memchr(b'"', &inside[from..])?;
        if !ends_escaped(&inside[..at], escaped) {
            return Some(at);
        }
        // Source code has a quote every few words, so once one is seen, the text is taken eight bytes at a time.
        from = at + 1;
        while let Some(block) = from.checked_sub(2).and_then(|start| inside[start..].first_chunk())
            && !may_close(block)
        {
            from += 8;
        }
    }
}

/// Whether a quote among the last eight bytes has anything but one backslash before it.
#[inline(always)]
fn may_close(block: &[u8; 10]) -> bool {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    // The top bit of each byte says whether that byte of the block differs from `byte`.
    let unlike = |byte: u8, word: Option<&[u8; 8]>| {
        let word = u64::from_ne_bytes(*word.unwrap_or(&[0; 8])) ^ (ONES * u64::from(byte));
        ((word & (ONES * 0x7f)) + ONES * 0x7f) | word
    };
    let quotes = !unlike(b'"', block.last_chunk());
    quotes & (unlike(b'\\', block[1..].first_chunk()) | !unlike(b'\\', block.first_chunk())) & (ONES * 0x80) != 0
}

/// Whether the byte after `inside` is escaped.
pub(super) fn ends_escaped(inside: &[u8], escaped: bool) -> bool {
    let run = inside.iter().rev().take_while(|&&byte| byte == b'\\').count();
    (run % 2 == 1) != (escaped && run == inside.len())
}
