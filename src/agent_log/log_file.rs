//! Walks the lines of a log, and goes on from there when it has grown.

use super::places::file_name;
use super::records::{LogRecords, timestamp};
use crate::wire::Object;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

/// A longer line holds an image or a huge output, and is passed over.
const LONGEST_LINE: u64 = 16 << 20;
/// A line's kind is looked for in this much of its start.
const HEAD: usize = 256;

/// Ends the name of a log that Zstandard has compressed.
pub const COMPRESSED: &str = ".zst";

/// One agent's way of writing its log.
pub trait LogFormat {
    /// Texts near a line's start that show it to be of no use, so that it need not be parsed.
    fn marks_of_unused_lines(&self) -> &'static [&'static str];

    fn read(&mut self, line: &Object, records: &mut LogRecords);
}

pub struct LogFile {
    pub path: PathBuf,
    format: Box<dyn LogFormat>,
    position: u64,
    has_damaged_line: bool,
    ends_in_mid_line: bool,
}

impl LogFile {
    pub fn new(path: PathBuf, format: impl LogFormat + 'static) -> LogFile {
        LogFile { path, format: Box::new(format), position: 0, has_damaged_line: false, ends_in_mid_line: false }
    }

    #[cfg(feature = "debugger")]
    pub fn has_damaged_line(&self) -> bool {
        self.has_damaged_line
    }

    pub fn is_torn(&self) -> bool {
        self.has_damaged_line || self.ends_in_mid_line
    }

    pub fn read_on(&mut self, records: &mut LogRecords) -> io::Result<()> {
        let mut file = open(&self.path, self.position)?;
        let mut line = Vec::new();
        loop {
            line.clear();
            let length = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
            let is_whole = line.ends_with(b"\n");
            if !is_whole && length == LONGEST_LINE {
                self.position += length + file.skip_until(b'\n')? as u64;
                continue;
            }
            let is_sound = is_whole && self.is_unused(&line) || self.parse(&line, records);
            // The agent may be writing the rest of it.
            self.ends_in_mid_line = !is_whole && !is_sound;
            if length == 0 || self.ends_in_mid_line {
                return Ok(());
            }
            self.has_damaged_line |= !is_sound;
            self.position += length;
        }
    }

    fn is_unused(&self, line: &[u8]) -> bool {
        let head = &line[..line.len().min(HEAD)];
        self.format.marks_of_unused_lines().iter().any(|mark| memchr::memmem::find(head, mark.as_bytes()).is_some())
    }

    /// Returns whether the line was sound.
    fn parse(&mut self, line: &[u8], records: &mut LogRecords) -> bool {
        let line = crate::wire::decode(line);
        let line = trimmed(&line);
        let Some(fields) = Object::parse(line) else { return line.is_empty() };
        self.format.read(&fields, records);
        let time = fields.get("timestamp");
        time.str().is_none() || timestamp(time).is_some()
    }
}

/// The first line that is not blank, which in some logs says whose they are.
pub fn first_line(path: &Path) -> Option<String> {
    let mut lines = open(path, 0).ok()?.take(LONGEST_LINE).lines().map_while(Result::ok);
    lines.find_map(|line| Some(trimmed(&line).to_owned()).filter(|line| !line.is_empty()))
}

fn trimmed(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

fn open(path: &Path, position: u64) -> io::Result<BufReader<Box<dyn Read>>> {
    // Opening a pipe would wait for its writer.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut file = File::open(path)?;
    let text: Box<dyn Read> = if file_name(path).ends_with(COMPRESSED) {
        let mut text = decompress(file)?;
        io::copy(&mut text.by_ref().take(position), &mut io::sink())?;
        text
    } else {
        file.seek(SeekFrom::Start(position))?;
        Box::new(file)
    };
    Ok(BufReader::with_capacity(64 << 10, text))
}

#[cfg(feature = "debugger")]
fn decompress(file: File) -> io::Result<Box<dyn Read>> {
    Ok(Box::new(ruzstd::decoding::StreamingDecoder::new(BufReader::new(file)).map_err(io::Error::other)?))
}

#[cfg(not(feature = "debugger"))]
fn decompress(_: File) -> io::Result<Box<dyn Read>> {
    Err(io::Error::other("it is compressed, which only a build with the debugger reads"))
}
