//! Finds any of many strings in one pass, so that a line with no secret in it costs under a nanosecond a byte.

use super::{carriers, commands, key_blocks, names, shapes, urls, values};
use crate::wire::{quote, text_start, unicode_escapes};
use memchr::memmem::Finder;
use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

const MAX_LEARNT: usize = 1024;
/// Secrets that were found in text fill only this much, which leaves room for those that the protocol carries.
const MAX_LEARNT_FROM_TEXT: usize = 512;
const LENGTHS_LEARNT_FROM_TEXT: Range<usize> = 12..512;
/// This much of a learnt secret counts as the secret where a text breaks off.
const TELLING_START: usize = 12;
const FILTER_BITS: u32 = 14;
/// So many places in a text are tested with one branch.
const BLOCK: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Carrier,
    Name,
    Program,
    Url,
    KeyBlock,
    /// A provider's prefix, and how many characters follow it at least.
    Prefix(usize),
    Learnt,
}

type Visit<'a> = &'a mut dyn FnMut(Range<usize>, Meaning) -> ControlFlow<()>;

pub struct Needles {
    /// In order of slot, which is the hash of a needle's first three bytes.
    list: Vec<(usize, Cow<'static, str>, Meaning)>,
    /// For each slot, the `fourth_byte_bit` of each needle in it. Few places in a text get past both tests.
    filter: Box<[u8; 1 << FILTER_BITS]>,
    /// The last chunk up to its `"text":`. The next one begins the same, and no secret reaches across that key.
    clean_start: String,
}

impl Default for Needles {
    fn default() -> Self {
        let mut needles =
            Needles { list: Vec::new(), filter: Box::new([0; 1 << FILTER_BITS]), clean_start: String::new() };
        for (signs, meaning) in [
            (carriers::SIGNS, Meaning::Carrier),
            (names::SIGNS, Meaning::Name),
            (urls::SIGNS, Meaning::Url),
            (key_blocks::SIGNS, Meaning::KeyBlock),
        ] {
            signs.iter().for_each(|&sign| needles.add(sign.into(), meaning));
        }
        commands::PROGRAMS.iter().for_each(|program| needles.add(program.name.into(), Meaning::Program));
        shapes::PREFIXES.iter().for_each(|&(prefix, length)| needles.add(prefix.into(), Meaning::Prefix(length)));
        needles
    }
}

impl Needles {
    pub fn learn(&mut self, secret: &str) {
        self.clean_start.clear();
        let quoted = quote(secret);
        for spelling in [secret, &quoted[1..quoted.len() - 1]] {
            if self.list.len() < MAX_LEARNT && !self.list.iter().any(|(_, known, _)| known == spelling) {
                self.add(spelling.to_owned().into(), Meaning::Learnt);
            }
        }
    }

    /// Learns only what is surely no word, since a wrong guess would spread through all later text.
    pub fn learn_from_text(&mut self, secret: &str) {
        let has_room = self.list.len() < MAX_LEARNT_FROM_TEXT;
        if has_room && LENGTHS_LEARNT_FROM_TEXT.contains(&secret.len()) && values::looks_generated(secret) {
            self.learn(secret);
        }
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    fn add(&mut self, needle: Cow<'static, str>, meaning: Meaning) {
        let slot = slot(window_at(needle.as_bytes(), 0));
        self.filter[slot] |= needle.as_bytes().get(3).map_or(u8::MAX, |&byte| fourth_byte_bit(byte));
        // The longest comes first, so that a secret is not half replaced by one that it begins with.
        let place = self.list.partition_point(|(own, known, _)| (*own, needle.len()) <= (slot, known.len()));
        self.list.insert(place, (slot, needle, meaning));
    }

    /// False only if the unparsed line surely holds no secret.
    pub fn may_hide_in(&mut self, line: &str) -> bool {
        let unseen = line.strip_prefix(&*self.clean_start).filter(|_| !self.clean_start.is_empty());
        let text = unseen.unwrap_or(line);
        let suspected = may_be_respelled(text) || self.find(text, &mut |_, _| ControlFlow::Break(())).is_break();
        if !suspected
            && unseen.is_none()
            && let Some(end) = text_start(line.as_bytes())
        {
            line[..end].clone_into(&mut self.clean_start);
        }
        suspected
    }

    /// Whether `may_hide_in` last found this start of a chunk to be free of signs.
    pub fn is_clean_start(&self, start: &str) -> bool {
        self.clean_start == start
    }

    /// Visits each match, in order.
    pub fn find(&self, text: &str, visit: Visit) -> ControlFlow<()> {
        let bytes = text.as_bytes();
        let mut start = 0;
        while let Some(block) = bytes[start..].first_chunk::<{ BLOCK + 3 }>() {
            let mut marks = 0;
            for at in 0..BLOCK {
                marks |= self.filter[slot(window_at(block, at))];
            }
            if marks != 0 {
                self.find_among(bytes, start..start + BLOCK, visit)?;
            }
            start += BLOCK;
        }
        self.find_among(bytes, start..bytes.len().saturating_sub(2), visit)
    }

    #[inline(never)]
    fn find_among(&self, bytes: &[u8], starts: Range<usize>, visit: Visit) -> ControlFlow<()> {
        for start in starts {
            let window = window_at(bytes, start);
            if self.filter[slot(window)] & fourth_byte_bit(window.to_le_bytes()[3]) != 0 {
                self.find_at(bytes, start, slot(window), visit)?;
            }
        }
        ControlFlow::Continue(())
    }

    #[cold]
    fn find_at(&self, bytes: &[u8], start: usize, slot: usize, visit: Visit) -> ControlFlow<()> {
        let first = self.list.partition_point(|(own, ..)| *own < slot);
        for (_, needle, meaning) in self.list[first..].iter().take_while(|(own, ..)| *own == slot) {
            let (found, needle) = (start..bytes.len().min(start + needle.len()), needle.as_bytes());
            let here = &bytes[found.clone()];
            let same = match meaning {
                Meaning::Learnt => here == needle || here.len() >= TELLING_START && needle.starts_with(here),
                Meaning::Prefix(_) | Meaning::Program | Meaning::KeyBlock => here == needle,
                Meaning::Carrier | Meaning::Name | Meaning::Url => here.eq_ignore_ascii_case(needle),
            };
            if same {
                visit(found, *meaning)?;
            }
        }
        ControlFlow::Continue(())
    }
}

/// The escapes `\u` and `\/` can respell any needle.
fn may_be_respelled(text: &str) -> bool {
    static ESCAPED_SLASH: LazyLock<Finder> = LazyLock::new(|| Finder::new(br"\/"));
    let Some(first) = memchr::memchr(b'\\', text.as_bytes()) else { return false };
    let rest = &text.as_bytes()[first..];
    unicode_escapes(rest).next().is_some() || ESCAPED_SLASH.find(rest).is_some()
}

/// The four bytes at `start`, with zeros past the end.
#[inline(always)]
fn window_at(bytes: &[u8], start: usize) -> u32 {
    match bytes[start..].first_chunk() {
        Some(four) => u32::from_le_bytes(*four),
        None => bytes[start..].iter().rev().fold(0, |window, &byte| window << 8 | u32::from(byte)),
    }
}

/// Hashes a window's first three bytes, without regard to case.
fn slot(window: u32) -> usize {
    ((window & 0x5F_5F5F).wrapping_mul(0x9E37_79B1) >> (32 - FILTER_BITS)) as usize
}

/// The same for both cases of a letter.
fn fourth_byte_bit(byte: u8) -> u8 {
    1 << (byte % 8)
}
