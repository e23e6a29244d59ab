//! The lines of a file as people save it: with a BOM, CRs, blank lines or a torn last line. It can go on when the file
//! has grown.

use crate::wire::{self, Json, MAX_LINE};
use std::collections::VecDeque;
use std::io::{self, BufRead, Read};

/// The longest wire line, with every byte escaped.
const MAX_TEXT_LINE: usize = 6 * MAX_LINE + 1024;
pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// Never blank.
pub struct TextLine {
    pub number: u64,
    pub bytes: Vec<u8>,
}

pub struct TextLines {
    /// Lines that were read to find out what the file is.
    pub ahead: VecDeque<TextLine>,
    /// What follows the last whole line.
    pub partial: Vec<u8>,
    /// Bytes taken from the file so far.
    pub position: u64,
    input: Box<dyn BufRead + Send>,
    line_number: u64,
}

impl TextLines {
    pub fn new(input: Box<dyn BufRead + Send>) -> TextLines {
        TextLines { ahead: VecDeque::new(), partial: Vec::new(), position: 0, input, line_number: 0 }
    }

    /// Adds a line to `ahead`, and returns false if there is none.
    pub fn look_ahead(&mut self) -> io::Result<bool> {
        let Some(line) = self.read_line()? else { return Ok(false) };
        self.ahead.push_back(line);
        Ok(true)
    }

    pub fn next(&mut self) -> io::Result<Option<TextLine>> {
        self.ahead.pop_front().map_or_else(|| self.read_line(), |line| Ok(Some(line)))
    }

    /// The whole file, with each line at its number. Nothing if it is longer than `limit`.
    pub fn whole_text(&mut self, limit: u64) -> io::Result<Option<Vec<u8>>> {
        let (mut text, mut number) = (Vec::new(), 1);
        for line in self.ahead.drain(..) {
            text.extend((number..line.number).map(|_| b'\n'));
            text.extend(line.bytes);
            number = line.number;
        }
        text.extend((number..=self.line_number).map(|_| b'\n'));
        text.append(&mut self.partial);
        let room = (limit + 1).saturating_sub(self.position);
        self.position += self.input.by_ref().take(room).read_to_end(&mut text)? as u64;
        Ok((self.position <= limit).then_some(text))
    }

    /// A last line with no LF counts only if it is whole.
    fn read_line(&mut self) -> io::Result<Option<TextLine>> {
        loop {
            let room = (MAX_TEXT_LINE - self.partial.len()) as u64;
            self.position += self.input.by_ref().take(room).read_until(b'\n', &mut self.partial)? as u64;
            let number = self.line_number + 1;
            if self.partial.ends_with(b"\n") {
                self.line_number += 1;
            } else if self.partial.len() == MAX_TEXT_LINE {
                self.position += self.input.skip_until(b'\n')? as u64;
                self.line_number += 1;
            } else if !ends_with_whole_object(&self.partial) {
                return Ok(None);
            }
            let mut bytes = std::mem::take(&mut self.partial);
            bytes.truncate(bytes.trim_ascii_end().len());
            if bytes.starts_with(BOM) {
                bytes.drain(..BOM.len());
            }
            if !bytes.is_empty() {
                return Ok(Some(TextLine { number, bytes }));
            }
        }
    }
}

/// A log may put a time before the object.
fn ends_with_whole_object(line: &[u8]) -> bool {
    let Some(start) = memchr::memchr(b'{', line) else { return false };
    line.trim_ascii_end().ends_with(b"}") && Json::parse(&wire::decode(&line[start..])).is_some()
}
