//! Private keys in PEM, OpenSSH or PGP armour. Tools print them with line numbers, diff marks or quotes between the
//! lines, so a body is any row of long base64 runs that lie close together.

use super::PLACEHOLDER;
use super::search::{boundary, run_end};
use std::ops::Range;

pub const SIGNS: &[&str] = &["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "PRIVATE KEY ----"];

const FOOTER: &str = "-----END";
/// How far `BEGIN` may stand before a sign.
const MAX_KIND: usize = 24;
const MIN_RUN: usize = 32;
/// Room for a short last line, or for headers such as `Proc-Type` and `DEK-Info`.
const MAX_GAP: usize = 160;
/// How many other texts may come between two lines of a key.
const PATIENCE: u8 = 16;

#[derive(Default)]
pub struct KeyBlock {
    pub body: Option<Range<usize>>,
    /// The text ended before the footer.
    pub is_open: bool,
}

pub fn block_at(text: &str, sign: Range<usize>) -> KeyBlock {
    let is_header = text[boundary(text, sign.start.saturating_sub(MAX_KIND))..sign.start].contains("BEGIN ");
    if is_header { body_from(text, sign.end) } else { KeyBlock::default() }
}

fn body_from(text: &str, start: usize) -> KeyBlock {
    let (mut at, mut end) = (start, start);
    while at < text.len() && at - end <= MAX_GAP {
        if text.as_bytes()[at..].starts_with(FOOTER.as_bytes()) {
            return KeyBlock { body: (end > start).then_some(start..at), is_open: false };
        }
        let run = run_end(text, at, is_base64);
        if run - at >= MIN_RUN && text[at..run].bytes().any(|byte| byte.is_ascii_uppercase()) {
            end = run;
        }
        at = run.max(at + 1);
    }
    KeyBlock { body: (end > start).then_some(start..end), is_open: text[end..].trim_ascii().is_empty() }
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// A key that comes a line at a time, in a list of strings or on stderr.
#[derive(Clone, Copy, Default)]
pub struct OpenBlock {
    patience: u8,
}

impl OpenBlock {
    pub fn opened() -> Self {
        OpenBlock { patience: PATIENCE }
    }

    pub fn is_open(self) -> bool {
        self.patience > 0
    }

    /// The part of the next text that belongs to the key.
    pub fn rest_in(&mut self, text: &str) -> Option<Range<usize>> {
        if !self.is_open() {
            return None;
        }
        let follows_a_line = self.patience == PATIENCE;
        let body = body_from(text, 0).body;
        self.patience = match &body {
            _ if text.contains(FOOTER) => 0,
            Some(_) => PATIENCE,
            None if text == PLACEHOLDER => PATIENCE,
            None => self.patience - 1,
        };
        let line = text.trim_ascii();
        let is_last_line = follows_a_line
            && line.len().is_multiple_of(4)
            && line.bytes().all(is_base64)
            && line.bytes().any(|byte| byte.is_ascii_uppercase() || byte == b'=');
        body.or(is_last_line.then_some(0..text.trim_ascii_end().len()))
    }
}
