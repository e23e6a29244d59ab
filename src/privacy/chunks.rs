//! A streamed reply cuts a secret anywhere, so each chunk is searched together with the end of those before it.
//! Nothing is held back: the chunks that came before a secret could be known stay as they were.

use super::needles::Needles;
use super::replace;
use super::search::{boundary, search};
use crate::wire::{literals, quote, text_start};

/// A longer line is not a piece of a stream of tokens.
const MAX_LINE: usize = 4096;
/// Room for a private key.
const MAX_TAIL: usize = 4096;
/// A sign stays in the tail until this much has followed it and its secret.
const REACH: usize = 96;
/// Room for the start of a name, or of a secret that has no sign yet.
const MAX_WORD: usize = 64;

#[derive(Default)]
pub struct ChunkStream {
    /// The line of the last chunk up to its text. It names the session and the kind of chunk.
    start: String,
    /// The end of the text so far, as it was sent.
    tail: String,
}

/// What the search of a chunk's text says of its line.
pub enum ChunkResult {
    /// Nothing in the line is even the sign of a secret.
    Clean,
    /// The line with its text scrubbed.
    Edited(String),
}

impl ChunkStream {
    /// `None` if the line is no chunk, or is left as it is for the search of whole lines.
    pub fn scrub_chunk(&mut self, line: &str, needles: &Needles) -> Option<ChunkResult> {
        if line.len() > MAX_LINE {
            self.tail.clear();
            return None;
        }
        if self.start.is_empty() || !line.starts_with(&self.start) {
            if !line.contains("_chunk\"") {
                // A response ends a turn, and a tool call ends a message.
                if line.contains("\"stopReason\"") || line.contains("\"tool_call\"") {
                    self.tail.clear();
                }
                return None;
            }
            let end = text_start(line.as_bytes())?;
            line[..end].clone_into(&mut self.start);
            self.tail.clear();
        }
        let chunk = literals(line, self.start.len()).next().filter(|literal| !literal.is_key)?;
        let seen = self.tail.len();
        self.tail.push_str(&chunk.text);
        let found = search(&self.tail, needles);

        if found.last_sign.is_none() {
            self.keep_from(None);
            let has_only_text = chunk.place.start == self.start.len()
                && line[chunk.place.end..].bytes().all(|byte| matches!(byte, b'}' | b'\r'));
            return (has_only_text && needles.is_clean_start(&self.start)).then_some(ChunkResult::Clean);
        }
        let reaching = found.secrets.iter().filter(|secret| secret.end > seen);
        let secrets = Vec::from_iter(reaching.map(|secret| secret.start.saturating_sub(seen)..secret.end - seen));
        let recent_sign = found.last_sign.filter(|sign| self.tail.len() - sign.end <= REACH);
        let earliest = found.secrets.iter().filter(|secret| secret.end == self.tail.len()).map(|secret| secret.start);
        let kept_from = earliest.chain(recent_sign.map(|sign| sign.start)).min();
        self.keep_from(kept_from.filter(|start| self.tail.len() - start <= MAX_TAIL));

        if secrets.is_empty() {
            return None;
        }
        let scrubbed = replace(&chunk.text, secrets)?;
        Some(ChunkResult::Edited([&line[..chunk.place.start], &quote(&scrubbed), &line[chunk.place.end..]].concat()))
    }

    /// Keeps the tail from a little before `start`, or with none, its last word.
    fn keep_from(&mut self, start: Option<usize>) {
        let earliest = boundary(&self.tail, start.unwrap_or(self.tail.len()).saturating_sub(MAX_WORD));
        let last_word = self.tail.as_bytes()[earliest..].iter().rposition(u8::is_ascii_whitespace);
        let dropped = earliest + last_word.filter(|_| start.is_none()).unwrap_or(0);
        self.tail.drain(..dropped);
    }
}
