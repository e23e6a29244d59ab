//! A tape told chapter by chapter, so that only the open ones are in memory.

use super::tapes::{open_tape, trouble, warn_of_damage};
use crate::cli::Stop;
use crate::conversation::{Conversation, Options};
use crate::platform;
use crate::story::{Chapter, Story};
use crate::tape::{self, Reader};
use crate::wire::Micros;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct Telling {
    pub path: PathBuf,
    pub reader: Reader,
    /// A proxy is still recording it, so what is open is running and not unfinished.
    pub live: bool,
    conversation: Conversation<Story>,
    read_out: bool,
}

impl Telling {
    pub fn open(path: &Path) -> Result<Telling, Stop> {
        Ok(Telling { live: tape::is_live(path), ..Telling::new(path, open_tape(path)?) })
    }

    pub fn new(path: &Path, reader: Reader) -> Telling {
        let conversation = Conversation::new(Options::new(true, reader.header.basis), Story::default());
        Telling { path: path.into(), reader, live: false, conversation, read_out: false }
    }

    pub fn story(&mut self) -> &mut Story {
        self.conversation.listener()
    }

    pub fn now(&self) -> Micros {
        let elapsed = || platform::unix_micros(SystemTime::now()).saturating_sub(self.reader.header.identity.started);
        self.conversation.now().t.max(if self.live { elapsed() } else { 0 })
    }

    /// Returns false at the end of what has been written.
    pub fn read_record(&mut self) -> Result<bool, Stop> {
        let read = self.reader.next(|record, text| self.conversation.feed(record, text));
        Ok(read.map_err(|error| trouble(&self.path, error))?.is_some())
    }

    pub fn next_chapter(&mut self) -> Result<Option<Chapter>, Stop> {
        while !self.read_out {
            if let Some(chapter) = self.story().next_chapter(false) {
                return Ok(Some(chapter));
            }
            if !self.read_record()? {
                self.read_out = true;
                warn_of_damage(&self.path, &self.reader);
                if !self.live {
                    self.conversation.close(0);
                }
            }
        }
        Ok(self.story().last_chapter())
    }

    pub fn next_turn(&mut self) -> Result<Option<Chapter>, Stop> {
        loop {
            match self.next_chapter()? {
                Some(chapter) if chapter.turn.is_none() => {}
                next => return Ok(next),
            }
        }
    }
}
