//! A tape, read turn by turn, so that only the open ones are in memory.

use super::agent_logs::join_logs;
use super::tapes::{open_tape, trouble, warn_of_damage};
use crate::agent_log::LogPlaces;
use crate::cli::Stop;
use crate::conversation::Conversation;
use crate::platform;
use crate::session::{Turn, TurnCollector};
use crate::tape::{self, Reader};
use crate::wire::{Micros, Record};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct TapeTurns {
    pub path: PathBuf,
    pub reader: Reader,
    /// A proxy is still recording it, so what is open is running and not unfinished.
    pub live: bool,
    conversation: Conversation<TurnCollector>,
    is_read: bool,
}

impl TapeTurns {
    pub fn open(path: &Path) -> Result<TapeTurns, Stop> {
        Ok(TapeTurns { live: tape::is_live(path), ..TapeTurns::new(path, open_tape(path)?) })
    }

    pub fn new(path: &Path, reader: Reader) -> TapeTurns {
        let conversation =
            Conversation::new(reader.header.reading(true), TurnCollector::new(reader.header.identity.clone()));
        TapeTurns { path: path.into(), reader, live: false, conversation, is_read: false }
    }

    pub fn with_agent_logs(mut self, places: &LogPlaces) -> TapeTurns {
        join_logs(self.collector(), places);
        self
    }

    pub fn collector(&mut self) -> &mut TurnCollector {
        self.conversation.listener()
    }

    /// When the connection began. This and `now` are microseconds since the Unix epoch.
    pub fn started(&self) -> Micros {
        self.reader.header.identity.started
    }

    pub fn now(&self) -> Micros {
        let last_record = self.started().saturating_add(self.conversation.now().t);
        last_record.max(if self.live { platform::unix_micros(SystemTime::now()) } else { 0 })
    }

    /// Returns false at the end of what has been written.
    pub fn read_record(&mut self) -> Result<bool, Stop> {
        Ok(self.read_record_and(|_, _| ())?.is_some())
    }

    /// Also gives the record to `then`.
    pub fn read_record_and<R>(&mut self, then: impl FnOnce(Record, &str) -> R) -> Result<Option<R>, Stop> {
        let read = self.reader.next(|record, text| {
            self.conversation.feed(record, text);
            then(record, text)
        });
        read.map_err(|error| trouble(&self.path, error))
    }

    pub fn next_turn(&mut self) -> Result<Option<Turn>, Stop> {
        while !self.is_read {
            if let Some(turn) = self.collector().next_turn(false) {
                return Ok(Some(turn));
            }
            if !self.read_record()? {
                self.is_read = true;
                warn_of_damage(&self.path, &self.reader);
                if !self.live {
                    self.conversation.close(0);
                }
            }
        }
        Ok(self.collector().remaining_turn())
    }

    /// Passes over the steps between turns.
    pub fn next_numbered_turn(&mut self) -> Result<Option<Turn>, Stop> {
        loop {
            match self.next_turn()? {
                Some(turn) if turn.number.is_none() => {}
                next => return Ok(next),
            }
        }
    }
}
