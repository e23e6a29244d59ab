//! Makes a line safe to parse.

use std::borrow::Cow;

pub const MAX_DEPTH: usize = 128;

/// The line as text, with U+FFFD for invalid UTF-8 and for lone surrogate escapes, which serde_json refuses.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // `from_utf8` is several times faster than the lossy form on valid input.
    let mut text = std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed);
    let mut at = 0;
    while let Some(found) = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        at += match escaped_unit(&text, at) {
            Some(0xD800..=0xDBFF) if matches!(escaped_unit(&text, at + 6), Some(0xDC00..=0xDFFF)) => 12,
            Some(0xD800..=0xDFFF) => {
                text.to_mut().replace_range(at + 2..at + 6, "fffd");
                6
            }
            _ => 2,
        };
    }
    text
}

fn escaped_unit(text: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

pub fn too_deep(text: &str) -> bool {
    deeper_than(text, MAX_DEPTH)
}

/// Exact for valid JSON. In other text a stray quote can hide brackets, so each value found there is checked itself.
pub(super) fn deeper_than(text: &str, limit: usize) -> bool {
    let bytes = text.as_bytes();
    if bytes.len() <= 2 * limit || memchr::memchr2_iter(b'{', b'[', bytes).nth(limit).is_none() {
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
