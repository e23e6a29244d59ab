//! Finds any of many strings in one pass, so that a line with no secret in it costs about a nanosecond a byte.

use super::shapes::{SHAPES, Shape, secret_at};
use super::{carriers, credential};
use crate::wire::quote;
use std::borrow::Cow;
use std::ops::Range;

const MAX_LEARNT: usize = 1024;
const FILTER_BITS: u32 = 13;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Carrier,
    Field,
    Shape(&'static str, Shape),
    Learnt,
}

pub struct Needles {
    list: Vec<(Cow<'static, str>, Meaning)>,
    /// Marks the hash of each needle's first three bytes.
    filter: Box<[bool; 1 << FILTER_BITS]>,
}

impl Default for Needles {
    fn default() -> Self {
        let mut needles = Needles { list: Vec::new(), filter: Box::new([false; 1 << FILTER_BITS]) };
        carriers::SIGNS.iter().for_each(|&sign| needles.add(sign.into(), Meaning::Carrier));
        credential::FIELD_SIGNS.iter().for_each(|&sign| needles.add(sign.into(), Meaning::Field));
        SHAPES.iter().for_each(|&(sign, shape)| needles.add(sign.into(), Meaning::Shape(sign, shape)));
        needles
    }
}

impl Needles {
    pub fn learn(&mut self, secret: &str) {
        let quoted = quote(secret);
        for spelling in [secret, &quoted[1..quoted.len() - 1]] {
            if self.list.len() < MAX_LEARNT && !self.list.iter().any(|(known, _)| known == spelling) {
                self.add(spelling.to_owned().into(), Meaning::Learnt);
            }
        }
    }

    fn add(&mut self, needle: Cow<'static, str>, meaning: Meaning) {
        self.filter[slot(needle.bytes().take(3).fold(0, shift_in))] = true;
        // The longest comes first, so that a secret is not half replaced by one that it begins with.
        let place = self.list.partition_point(|(known, _)| known.len() >= needle.len());
        self.list.insert(place, (needle, meaning));
    }

    /// False only if the unparsed line surely holds no secret.
    pub fn may_hide_in(&self, line: &str) -> bool {
        // These escapes can respell any needle.
        let respelled = memchr::memchr_iter(b'\\', line.as_bytes())
            .any(|at| matches!(line.as_bytes().get(at + 1), Some(b'u' | b'/')));
        let mut suspect = |found, meaning| match meaning {
            Meaning::Shape(sign, shape) => secret_at(line, found, sign, shape),
            _ => Some(found),
        };
        respelled || self.find(line, 0, &mut suspect).is_some()
    }

    pub fn next_secret(&self, text: &str, from: usize) -> Option<Range<usize>> {
        self.find(text, from, &mut |found, meaning| match meaning {
            Meaning::Shape(sign, shape) => secret_at(text, found, sign, shape),
            Meaning::Learnt => Some(found),
            Meaning::Carrier | Meaning::Field => None,
        })
    }

    /// The first match at or after `from` that `accept` makes something of.
    pub fn find(
        &self,
        text: &str,
        from: usize,
        accept: &mut dyn FnMut(Range<usize>, Meaning) -> Option<Range<usize>>,
    ) -> Option<Range<usize>> {
        let bytes = text.as_bytes();
        let mut window = 0;
        for (at, &byte) in bytes.iter().enumerate().skip(from) {
            window = shift_in(window, byte);
            if self.filter[slot(window)] && at >= from + 2 {
                let start = at - 2;
                let mut matches =
                    self.list.iter().filter(|(needle, meaning)| match bytes.get(start..start + needle.len()) {
                        Some(here) if *meaning == Meaning::Learnt => here == needle.as_bytes(),
                        here => here.is_some_and(|here| here.eq_ignore_ascii_case(needle.as_bytes())),
                    });
                if let Some(secret) =
                    matches.find_map(|(needle, meaning)| accept(start..start + needle.len(), *meaning))
                {
                    return Some(secret);
                }
            }
        }
        None
    }
}

fn shift_in(window: u32, byte: u8) -> u32 {
    window << 8 | u32::from(byte)
}

/// Hashes the last three bytes, without regard to case.
fn slot(window: u32) -> usize {
    (((window | 0x20_2020) << 8).wrapping_mul(0x9E37_79B1) >> (32 - FILTER_BITS)) as usize
}
