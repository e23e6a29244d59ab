//! How many lines an edit adds and removes: the fewest that turn the old text into the new, as `diff --minimal` has it.
//!
//! The work is limited by a number of steps for each line, never by a clock, so every reading of a tape agrees.

use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;
use std::collections::HashMap;
use std::hash::BuildHasherDefault;

const MYERS_STEPS_PER_LINE: usize = 64;
/// Enough for any two texts of 131,072 lines each.
const BIT_VECTOR_STEPS_PER_LINE: usize = 1024;
const WORD_BITS: usize = u64::BITS as usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LineCount {
    pub added: u64,
    pub removed: u64,
}

impl LineCount {
    /// Nothing if the texts are both very long and very differently ordered.
    pub fn between(old: &str, new: &str) -> Option<LineCount> {
        // Agents also send fragments, which have no last newline. So one matters only if a single side has it.
        let keep_newlines = old.ends_with('\n') != new.ends_with('\n');
        let mut numbering = Numbering::default();
        let old = numbering.number_lines(old, keep_newlines);
        let new = numbering.number_lines(new, keep_newlines);
        let kept = common_lines(&old, &new, numbering.0.len())?;
        Some(LineCount { added: (new.len() - kept) as u64, removed: (old.len() - kept) as u64 })
    }

    pub fn plus(self, other: LineCount) -> LineCount {
        LineCount { added: self.added + other.added, removed: self.removed + other.removed }
    }
}

/// Gives equal lines the same number, counting from 0.
#[derive(Default)]
struct Numbering<'a>(HashMap<&'a str, u32, BuildHasherDefault<SipHasher13>>);

impl<'a> Numbering<'a> {
    fn number_lines(&mut self, text: &'a str, keep_newlines: bool) -> Vec<u32> {
        let mut numbers = Vec::new();
        for line in text.split_inclusive('\n') {
            let line = if keep_newlines { line } else { line.trim_end_matches('\n') };
            let next = self.0.len() as u32;
            numbers.push(*self.0.entry(line).or_insert(next));
        }
        numbers
    }
}

/// The length of the longest common subsequence. Line numbers are below `distinct`.
fn common_lines(old: &[u32], new: &[u32], distinct: usize) -> Option<usize> {
    let (old, new) = (also_in(old, new, distinct), also_in(new, old, distinct));
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[head..], &new[head..]);
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[..old.len() - tail], &new[..new.len() - tail]);
    let middle = by_myers(old, new).or_else(|| by_bit_vectors(old, new, distinct))?;
    Some(head + middle + tail)
}

/// A line that only one side has cannot be common, so leaving it out changes nothing but the work.
fn also_in(lines: &[u32], other: &[u32], distinct: usize) -> Vec<u32> {
    let mut present = vec![false; distinct];
    for &line in other {
        present[line as usize] = true;
    }
    lines.iter().copied().filter(|&line| present[line as usize]).collect()
}

/// Myers's greedy search (1986), which is quick at any length if few lines differ.
fn by_myers(old: &[u32], new: &[u32]) -> Option<usize> {
    let total = old.len() + new.len();
    let mut steps_left = total.saturating_add(1).saturating_mul(MYERS_STEPS_PER_LINE);
    // For each number of removals among the edits so far: how many old lines the best such path has passed.
    let mut furthest: Vec<usize> = Vec::new();
    for edits in 0..=total {
        let mut next = Vec::with_capacity(edits + 1);
        for removals in 0..=edits {
            let after_addition = furthest.get(removals).copied().unwrap_or(0);
            let after_removal = if removals > 0 { furthest[removals - 1] + 1 } else { 0 };
            let start = after_addition.max(after_removal);
            let (mut in_old, mut in_new) = (start, start - removals + (edits - removals));
            while in_old < old.len() && in_new < new.len() && old[in_old] == new[in_new] {
                in_old += 1;
                in_new += 1;
            }
            if in_old >= old.len() && in_new >= new.len() {
                return Some(in_old - removals);
            }
            steps_left = steps_left.checked_sub(1 + in_old - start)?;
            next.push(in_old);
        }
        furthest = next;
    }
    None
}

/// The bit-vector method of Crochemore and others (2001), which takes the same time however much differs.
fn by_bit_vectors(old: &[u32], new: &[u32], distinct: usize) -> Option<usize> {
    let steps = old.len().div_ceil(WORD_BITS) as u64 * new.len() as u64;
    if steps > (old.len() + new.len()) as u64 * BIT_VECTOR_STEPS_PER_LINE as u64 {
        return None;
    }
    let mut places_in_strip = vec![0u64; distinct];
    let mut carries = vec![false; new.len()];
    let mut common = 0;
    for strip in old.chunks(WORD_BITS) {
        for (place, &line) in strip.iter().enumerate() {
            places_in_strip[line as usize] |= 1 << place;
        }
        let mut unmatched = u64::MAX;
        for (&line, carry) in new.iter().zip(&mut carries) {
            let places = places_in_strip[line as usize];
            let sum = u128::from(unmatched) + u128::from(unmatched & places) + u128::from(*carry);
            *carry = sum >> WORD_BITS != 0;
            unmatched = sum as u64 | (unmatched & !places);
        }
        common += unmatched.count_zeros() as usize;
        for &line in strip {
            places_in_strip[line as usize] = 0;
        }
    }
    Some(common)
}
