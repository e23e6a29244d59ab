//! Cuts one stream into lines, wherever the reads fell.

use super::shorten::{KEPT_OF_A_STRING, Shortener};

pub const MAX_LINE: usize = 64 << 20;

/// A buffer that grew past this is given back after its line.
const RETAINED: usize = 256 << 10;

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
    /// Bytes of the current line so far, kept or not.
    length: usize,
    shortener: Option<Shortener>,
    /// The line's start was lost, and has been counted.
    headless: bool,
}

impl Lines {
    pub fn new(shorten_strings: bool) -> Self {
        Lines { shortener: shorten_strings.then(Shortener::default), ..Lines::default() }
    }

    /// Calls `on_line` for each line that `chunk` ends, with `None` for one over the limit.
    pub fn feed(&mut self, mut chunk: &[u8], on_line: &mut dyn FnMut(Option<&[u8]>)) {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            if self.length == 0 && !self.headless && end <= KEPT_OF_A_STRING {
                on_line(Some(&chunk[..end]));
            } else {
                self.append(&chunk[..end]);
                self.end_line(on_line);
            }
            chunk = &chunk[end + 1..];
        }
        self.append(chunk);
    }

    /// Gives up a last line that has no LF.
    pub fn finish(&mut self, on_line: &mut dyn FnMut(Option<&[u8]>)) {
        if self.length > 0 {
            self.end_line(on_line);
        }
    }

    /// Notes that bytes with `line_ends` LFs in them were lost, and returns how many lines that spoils.
    /// If they stopped short of a line's end, the rest of that line is passed over.
    pub fn gap(&mut self, line_ends: u64, mid_line: bool) -> u64 {
        let spoilt = (line_ends + u64::from(mid_line)).saturating_sub(self.headless.into());
        self.reset();
        self.headless = mid_line;
        spoilt
    }

    fn append(&mut self, piece: &[u8]) {
        self.length = self.length.saturating_add(piece.len());
        if self.headless || self.length > MAX_LINE {
            self.partial = Vec::new();
        } else if let Some(shortener) = &mut self.shortener {
            shortener.feed(piece, &mut self.partial);
        } else {
            self.partial.extend_from_slice(piece);
        }
    }

    fn end_line(&mut self, on_line: &mut dyn FnMut(Option<&[u8]>)) {
        if !self.headless {
            on_line((self.length <= MAX_LINE).then_some(&self.partial));
        }
        self.reset();
    }

    fn reset(&mut self) {
        self.partial.clear();
        self.partial.shrink_to(RETAINED);
        self.length = 0;
        self.headless = false;
        if let Some(shortener) = &mut self.shortener {
            *shortener = Shortener::default();
        }
    }
}
