//! Writes and reads the inside of a JSON string. A taped line has an escape every few bytes, so the runs between them
//! are copied a word at a time. `tests/core/shortcuts.rs` holds the results equal to those of `serde_json`.

use std::borrow::Cow;

const WORD: usize = 8;

/// Appends UTF-8 `text` as it stands between the quotes of a JSON string.
pub fn escape(mut text: &[u8], out: &mut Vec<u8>) {
    out.reserve(text.len() + text.len() / 4);
    while let [special, rest @ ..] = copy_plain_run(text, out) {
        match special {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', *special]),
            b'\n' => out.extend_from_slice(br"\n"),
            b'\r' => out.extend_from_slice(br"\r"),
            b'\t' => out.extend_from_slice(br"\t"),
            0x08 => out.extend_from_slice(br"\b"),
            0x0c => out.extend_from_slice(br"\f"),
            control => out.extend_from_slice(format!(r"\u{control:04x}").as_bytes()),
        }
        text = rest;
    }
}

/// Appends what `inside` stands for. `None` if it cannot stand between the quotes of a JSON string.
pub fn unescape(mut inside: &[u8], out: &mut Vec<u8>) -> Option<()> {
    out.reserve(inside.len());
    loop {
        inside = match copy_plain_run(inside, out) {
            [] => return Some(()),
            unicode @ [b'\\', b'u', ..] => unescape_unicode(unicode, out)?,
            [b'\\', letter, rest @ ..] => {
                out.push(meaning_of(*letter)?);
                rest
            }
            _ => return None,
        };
    }
}

/// What `inside` stands for, copied only if it has escapes.
#[inline]
pub(super) fn unescaped(inside: &str) -> Option<Cow<'_, str>> {
    if plain_run(inside.as_bytes()) == inside.len() {
        return Some(Cow::Borrowed(inside));
    }
    let mut text = Vec::new();
    unescape(inside.as_bytes(), &mut text)?;
    String::from_utf8(text).ok().map(Cow::Owned)
}

/// Whether `inside` can stand between the quotes of a JSON string, and has no `\u` escape.
pub(super) fn is_simple_string(mut inside: &[u8]) -> bool {
    loop {
        inside = match &inside[plain_run(inside)..] {
            [] => return true,
            [b'\\', letter, rest @ ..] if meaning_of(*letter).is_some() => rest,
            _ => return false,
        };
    }
}

/// Where the string that opens at `start` of valid JSON ends, after its closing quote.
#[inline]
pub(super) fn string_end(json: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    loop {
        at += plain_run(&json[at..]);
        if json[at] == b'"' {
            return at + 1;
        }
        at += 2;
    }
}

/// The UTF-16 unit of the `\u` escape that `text` begins with.
pub(super) fn escaped_unit(text: &[u8]) -> Option<u16> {
    let mut unit = 0;
    for &digit in text.strip_prefix(br"\u")?.get(..4)? {
        unit = unit << 4 | char::from(digit).to_digit(16)? as u16;
    }
    Some(unit)
}

/// Reads one character, which takes two escapes if it is a surrogate pair, and returns what follows it.
fn unescape_unicode<'a>(text: &'a [u8], out: &mut Vec<u8>) -> Option<&'a [u8]> {
    const ESCAPE: usize = r"\u0000".len();
    let units = text.chunks(ESCAPE).map_while(escaped_unit);
    let character = char::decode_utf16(units).next()?.ok()?;
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    Some(&text[ESCAPE * character.len_utf16()..])
}

#[inline(always)]
fn meaning_of(letter: u8) -> Option<u8> {
    if letter == b'"' {
        return Some(letter);
    }
    match letter {
        b'\\' | b'/' => Some(letter),
        b'n' => Some(b'\n'),
        b'r' => Some(b'\r'),
        b't' => Some(b'\t'),
        b'b' => Some(0x08),
        b'f' => Some(0x0c),
        _ => None,
    }
}

/// Copies `text` up to its first special byte, and returns the rest.
#[inline(always)]
fn copy_plain_run<'a>(mut text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    while let Some((word, rest)) = text.split_first_chunk() {
        // Copying a whole word and taking some back is quicker than a copy of unknown length.
        let length = out.len();
        out.extend_from_slice(word);
        if let Some(plain) = first_special(word) {
            out.truncate(length + plain);
            return &text[plain..];
        }
        text = rest;
    }
    while let [byte, rest @ ..] = text
        && !is_special(*byte)
    {
        out.push(*byte);
        text = rest;
    }
    text
}

/// How many bytes come before the first special one.
#[inline(always)]
fn plain_run(text: &[u8]) -> usize {
    let mut rest = text;
    while let Some((word, after)) = rest.split_first_chunk() {
        if let Some(plain) = first_special(word) {
            return text.len() - rest.len() + plain;
        }
        rest = after;
    }
    text.len() - rest.len() + rest.iter().take_while(|&&byte| !is_special(byte)).count()
}

/// A JSON string cannot hold this byte as it is.
fn is_special(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | ..b' ')
}

/// `is_special` for eight bytes at once.
#[inline(always)]
fn first_special(word: &[u8; WORD]) -> Option<usize> {
    let repeated = |byte: u8| u64::from_le_bytes([byte; WORD]);
    let word = u64::from_le_bytes(*word);
    // A subtraction sets the top bit of an ASCII byte that was too small. Its borrow spoils only later bytes.
    let control = word.wrapping_sub(repeated(b' '));
    let quote = (word ^ repeated(b'"')).wrapping_sub(repeated(1));
    let backslash = (word ^ repeated(b'\\')).wrapping_sub(repeated(1));
    let marks = (control | quote | backslash) & !word & repeated(0x80);
    (marks != 0).then(|| marks.trailing_zeros() as usize / 8)
}
