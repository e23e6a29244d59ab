//! Drops the tails of long strings as a line streams by, for when nobody records content.
//! A 30 MB tool result then costs a scan for quotes, and no memory.

use super::text::{closing_quote, ends_escaped};

/// Longer than any id, name or title that is exported, however it is escaped.
pub const KEPT_OF_A_STRING: usize = 8192;

#[derive(Default)]
pub(super) struct Shortener {
    state: ScanState,
    escaped: bool,
    last_byte: u8,
}

#[derive(Clone, Copy, Default)]
enum ScanState {
    /// Quotes in junk before the message open no string.
    #[default]
    BeforeMessage,
    BetweenStrings,
    /// The string's content begins at this offset of the output.
    Keeping(usize),
    Skipping,
}

impl Shortener {
    pub fn feed(&mut self, mut input: &[u8], out: &mut Vec<u8>) {
        while !input.is_empty() {
            let end = match self.state {
                ScanState::BeforeMessage | ScanState::BetweenStrings => memchr::memchr(b'"', input),
                ScanState::Keeping(_) | ScanState::Skipping => closing_quote(input, self.escaped),
            };
            let (piece, rest) = input.split_at(end.unwrap_or(input.len()));
            self.escaped = end.is_none() && ends_escaped(piece, self.escaped);
            self.take(piece, out);
            self.last_byte = piece.last().copied().unwrap_or(self.last_byte);
            if end.is_some() {
                // If the line was torn inside this string, the brace opens the message that was written after it.
                if matches!(self.state, ScanState::Skipping) && self.last_byte == b'{' {
                    out.push(b'{');
                }
                self.state = match self.state {
                    ScanState::BeforeMessage if !out.trim_ascii_end().ends_with(b"{") => ScanState::BeforeMessage,
                    ScanState::BeforeMessage | ScanState::BetweenStrings => ScanState::Keeping(out.len() + 1),
                    ScanState::Keeping(_) | ScanState::Skipping => ScanState::BetweenStrings,
                };
                out.push(b'"');
            }
            input = rest.get(1..).unwrap_or_default();
        }
    }

    fn take(&mut self, piece: &[u8], out: &mut Vec<u8>) {
        match self.state {
            ScanState::Skipping => {}
            ScanState::Keeping(start) if out.len() - start + piece.len() > KEPT_OF_A_STRING => {
                out.extend_from_slice(&piece[..start + KEPT_OF_A_STRING - out.len()]);
                out.truncate(start + whole_escapes(&out[start..]));
                self.state = ScanState::Skipping;
            }
            _ => out.extend_from_slice(piece),
        }
    }
}

/// The length of `kept` without an escape that the cut may have split.
fn whole_escapes(kept: &[u8]) -> usize {
    let longest_escape = r"\u0000".len();
    (kept.len() - longest_escape..kept.len())
        .find(|&at| kept[at] == b'\\' && !ends_escaped(&kept[..at], false))
        .unwrap_or(kept.len())
}
