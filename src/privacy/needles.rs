//! Finds any of many strings in one pass, so that a line with no secret in it costs about a nanosecond a byte.

use super::shapes::{SHAPES, Shape, secret_at};
use super::{carriers, credential};
use crate::wire::quote;
use std::borrow::Cow;
use std::ops::Range;

const MAX_LEARNT: usize = 1024;
const MAX_CLEAN_START: usize = 512;
const FILTER_BITS: u32 = 14;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Carrier,
    Field,
    Shape(&'static str, Shape),
    Learnt,
}

type Accept<'a> = &'a mut dyn FnMut(Range<usize>, Meaning) -> Option<Range<usize>>;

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
        carriers::SIGNS.iter().for_each(|&sign| needles.add(sign.into(), Meaning::Carrier));
        credential::FIELD_SIGNS.iter().for_each(|&sign| needles.add(sign.into(), Meaning::Field));
        SHAPES.iter().for_each(|&(sign, shape)| needles.add(sign.into(), Meaning::Shape(sign, shape)));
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
        let mut suspect = |found, meaning| match meaning {
            Meaning::Shape(sign, shape) => secret_at(text, found, sign, shape),
            _ => Some(found),
        };
        let suspected = respelled || self.find(text, 0, &mut suspect).is_some();
        if !suspected && unseen.is_none() {
            let start = &line.as_bytes()[..line.len().min(MAX_CLEAN_START)];
            let mut ends = memchr::memchr_iter(b':', start).map(|colon| colon + 1);
            if let Some(end) = ends.find(|&end| start[..end].ends_with(br#""text":"#)) {
                line[..end].clone_into(&mut self.clean_start);
            }
        }
        suspected
    }

    pub fn next_secret(&self, text: &str, from: usize) -> Option<Range<usize>> {
        self.find(text, from, &mut |found, meaning| match meaning {
            Meaning::Shape(sign, shape) => secret_at(text, found, sign, shape),
            Meaning::Learnt => Some(found),
            Meaning::Carrier | Meaning::Field => None,
        })
    }

    /// The first match at or after `from` that `accept` makes something of.
    pub fn find(&self, text: &str, from: usize, accept: Accept) -> Option<Range<usize>> {
        let bytes = text.as_bytes();
        let mut window = 0;
        for (offset, &byte) in bytes.get(from..)?.iter().enumerate() {
            window = shift_in(window, byte);
            if self.filter[slot(window)]
                && offset >= 2
                && let Some(secret) = self.find_at(bytes, from + offset - 2, slot(window), accept)
            {
                return Some(secret);
            }
        }
        None
    }

    #[cold]
    fn find_at(&self, bytes: &[u8], start: usize, slot: usize, accept: Accept) -> Option<Range<usize>> {
        let first = self.list.partition_point(|(own, ..)| *own < slot);
        self.list[first..].iter().take_while(|(own, ..)| *own == slot).find_map(|(_, needle, meaning)| {
            let (found, needle) = (start..start + needle.len(), needle.as_bytes());
            let here = bytes.get(found.clone())?;
            let same = if *meaning == Meaning::Learnt { here == needle } else { here.eq_ignore_ascii_case(needle) };
            same.then(|| accept(found, *meaning))?
        })
    }
}

fn shift_in(window: u32, byte: u8) -> u32 {
    window << 8 | u32::from(byte)
}

/// Hashes the last three bytes, without regard to case.
fn slot(window: u32) -> usize {
    (((window | 0x20_2020) << 8).wrapping_mul(0x9E37_79B1) >> (32 - FILTER_BITS)) as usize
}
