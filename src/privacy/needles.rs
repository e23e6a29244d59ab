//! Finds any of many strings in one pass, so that a line with no secret in it costs about a nanosecond a byte.

use super::{carriers, commands, key_blocks, names, shapes, urls, values};
use crate::wire::quote;
use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

const MAX_LEARNT: usize = 1024;
/// Secrets that were found in text fill only this much, which leaves room for those that the protocol carries.
const MAX_LEARNT_FROM_TEXT: usize = 512;
const LENGTHS_LEARNT_FROM_TEXT: Range<usize> = 12..512;
/// This much of a learnt secret counts as the secret where a text breaks off.
const TELLING_START: usize = 12;
const MAX_CLEAN_START: usize = 512;
const FILTER_BITS: u32 = 14;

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
    /// Marks the slots in use.
    filter: Box<[bool; 1 << FILTER_BITS]>,
    /// The last chunk up to its `"text":`. The next one begins the same, and no secret reaches across that key.
    clean_start: String,
}

impl Default for Needles {
    fn default() -> Self {
        let mut needles =
            Needles { list: Vec::new(), filter: Box::new([false; 1 << FILTER_BITS]), clean_start: String::new() };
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
        let slot = slot(needle.bytes().take(3).fold(0, shift_in));
        self.filter[slot] = true;
        // The longest comes first, so that a secret is not half replaced by one that it begins with.
        let place = self.list.partition_point(|(own, known, _)| (*own, needle.len()) <= (slot, known.len()));
        self.list.insert(place, (slot, needle, meaning));
    }

    /// False only if the unparsed line surely holds no secret.
    pub fn may_hide_in(&mut self, line: &str) -> bool {
        let unseen = line.strip_prefix(&*self.clean_start).filter(|_| !self.clean_start.is_empty());
        let text = unseen.unwrap_or(line);
        // These escapes can respell any needle.
        let respelled = memchr::memchr_iter(b'\\', text.as_bytes())
            .any(|at| matches!(text.as_bytes().get(at + 1), Some(b'u' | b'/')));
        let suspected = respelled || self.find(text, &mut |_, _| ControlFlow::Break(())).is_break();
        if !suspected && unseen.is_none() {
            let start = &line.as_bytes()[..line.len().min(MAX_CLEAN_START)];
            let mut ends = memchr::memchr_iter(b':', start).map(|colon| colon + 1);
            if let Some(end) = ends.find(|&end| start[..end].ends_with(br#""text":"#)) {
                line[..end].clone_into(&mut self.clean_start);
            }
        }
        suspected
    }

    /// Visits each match, in order.
    pub fn find(&self, text: &str, visit: Visit) -> ControlFlow<()> {
        let bytes = text.as_bytes();
        let mut window = 0;
        for (at, &byte) in bytes.iter().enumerate() {
            window = shift_in(window, byte);
            if self.filter[slot(window)] && at >= 2 {
                self.find_at(bytes, at - 2, slot(window), visit)?;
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

fn shift_in(window: u32, byte: u8) -> u32 {
    window << 8 | u32::from(byte)
}

/// Hashes the last three bytes, without regard to case.
fn slot(window: u32) -> usize {
    (((window | 0x20_2020) << 8).wrapping_mul(0x9E37_79B1) >> (32 - FILTER_BITS)) as usize
}
