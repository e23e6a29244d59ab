//! Watches a folder of tapes. Each is read once, and followed while it grows.

use super::filing::{Filing, Origin};
use super::tape::Drafts;
use crate::acp::to_hex;
use crate::conversation::{Conversation, Options};
use crate::debugger::model::Source;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Connection, Store};
use crate::log;
use crate::story::READING;
use crate::tape::{self, Reader, Shelved, TapeError};
use crate::telemetry::ConnectionId;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(100);
/// A tape with no exit and no recorder has ended once it has been left alone this long.
const ABANDONED_AFTER: Duration = Duration::from_secs(5);
/// Of one tape at a time, so that a long import holds up neither live tapes nor other writers.
const STRETCH: u64 = 512 << 10;
const NEAR_END: u64 = 64 << 10;

pub fn follow(folder: &Path, store: &Store) {
    let mut shelf = Shelf { store, reading: HashMap::new(), done: HashMap::new() };
    loop {
        let began = Instant::now();
        let tapes = tape::shelved(folder).inspect_err(|error| complain(folder, error)).unwrap_or_default();
        // With thousands of tapes the listing itself costs, so it is not made for every visit.
        let stale_at = Instant::now() + 20 * began.elapsed();
        loop {
            if !shelf.visit(&tapes) {
                std::thread::sleep(POLL);
            }
            if Instant::now() >= stale_at {
                break;
            }
        }
    }
}

struct Shelf<'a> {
    store: &'a Store,
    reading: HashMap<PathBuf, Reading>,
    /// The size at which each was left.
    done: HashMap<PathBuf, u64>,
}

impl Shelf<'_> {
    /// Returns whether any tape has more to give at once.
    fn visit(&mut self, tapes: &[Shelved]) -> bool {
        let mut behind = false;
        // The oldest first, so that a loaded session's events are numbered in order.
        for tape in tapes.iter().rev() {
            let is_due = || {
                self.done.get(&tape.path).is_none_or(|done| *done < tape.bytes) && (!behind || is_recent(&tape.path))
            };
            if self.reading.contains_key(&tape.path) || is_due() {
                match self.advance(tape) {
                    Ok(more) => behind |= more,
                    // The tape is read again from its start at the next visit.
                    Err(problem) => complain(&tape.path, problem.detail),
                }
            }
        }
        let unlisted = Vec::from_iter(self.reading.keys().filter(|path| !path.exists()).cloned());
        for path in unlisted {
            let _ = self.advance(&Shelved { path, modified: std::time::UNIX_EPOCH, bytes: 0 });
        }
        behind
    }

    fn advance(&mut self, tape: &Shelved) -> Result<bool> {
        let known =
            self.reading.remove(&tape.path).map_or_else(|| Reading::open(tape, self.store), |it| Ok(Some(it)))?;
        let Some(mut reading) = known else {
            self.done.insert(tape.path.clone(), tape.bytes);
            return Ok(false);
        };
        let more = reading.advance(&tape.path, self.store)?;
        if reading.connection.closed {
            self.done.insert(tape.path.clone(), reading.reader.position);
        } else {
            self.reading.insert(tape.path.clone(), reading);
        }
        Ok(more)
    }
}

struct Reading {
    reader: Reader,
    conversation: Conversation<Drafts>,
    connection: Connection,
    /// What was stored for this connection is to be replaced: its spans, or an end that proved not to be one.
    replaces: bool,
    exited: bool,
}

impl Reading {
    /// Nothing for a file that is no tape, or has been read already.
    fn open(tape: &Shelved, store: &Store) -> Result<Option<Reading>> {
        let mut reader = match Reader::open(&tape.path) {
            Ok(reader) => reader,
            Err(TapeError::Empty) => return Ok(None),
            Err(error) => {
                complain(&tape.path, error);
                return Ok(None);
            }
        };
        let (path, bytes) = (tape.path.to_string_lossy().into_owned(), tape.bytes as i64);
        let identity = &mut reader.header.identity;
        let known = store.read(|tx| {
            let known = tx.connection(&to_hex(&identity.id.0))?;
            if reader.has_header {
                return Ok(known);
            }
            // Without a header, the id is only a guess from the first lines, which another tape may share.
            let own = tx.connection_on(&path)?.filter(|own| own.bytes_read <= bytes);
            if own.is_none() && known.as_ref().is_some_and(|known| !known.tape.is_empty() && known.bytes_read != bytes)
            {
                identity.id = ConnectionId::of_bytes(format!("{path}\n{bytes}").as_bytes());
                return Ok(None);
            }
            Ok(own.or(known))
        })?;
        if let Some(known) = known.as_ref().filter(|known| !known.tape.is_empty()) {
            if known.closed && known.bytes_read >= bytes {
                return Ok(None);
            }
            identity.id = crate::acp::from_hex(&known.id).map_or(identity.id, ConnectionId);
            identity.started = known.started as u64;
        }
        let connection = Connection {
            id: to_hex(&identity.id.0),
            tape: path,
            started: identity.started as i64,
            ..Connection::default()
        };
        let conversation = Conversation::new(
            Options { basis: reader.header.basis, ..READING },
            Drafts::new(reader.header.identity.clone()),
        );
        let replaces = known.is_some_and(|known| known.tape.is_empty() || known.closed);
        Ok(Some(Reading { reader, conversation, connection, replaces, exited: false }))
    }

    /// Returns whether there is more to read at once.
    fn advance(&mut self, path: &Path, store: &Store) -> Result<bool> {
        // Asked first, so that nothing can be written between the last read and the answer.
        let (recording, recent) = (tape::is_live(path), is_recent(path));
        let (size, limit) = (path.metadata().map_or(0, |it| it.len()), self.reader.position + STRETCH);
        let mut more = true;
        while more && self.reader.position < limit {
            self.conversation.listener().near_end = self.reader.position + NEAR_END > size;
            let read = self.reader.next(|record, text| {
                self.exited |= matches!(record.entry, crate::wire::Entry::Exit(_));
                self.conversation.feed(record, text)
            });
            more = read.map_err(|error| Problem::new(500, error.to_string()))?.is_some();
        }
        self.connection.closed = !more && !recording && (self.exited || !recent);
        if self.connection.closed {
            self.conversation.close(0);
        }
        let drafts = self.conversation.listener();
        let events = drafts.take();
        if !events.is_empty() {
            (self.connection.agent, self.connection.bytes_read) = (drafts.agent.clone(), self.reader.position as i64);
            let host = self.reader.header.host.clone().unwrap_or_default();
            let origin = Origin {
                id: self.connection.id.clone(),
                source: Source::Tape,
                is_acp: true,
                agent: drafts.agent.clone(),
                host,
            };
            store.write(|tx| {
                let mut filing = Filing::new(tx, &origin)?;
                if std::mem::take(&mut self.replaces) {
                    filing.withdraw()?;
                }
                events.iter().try_for_each(|(session, event)| filing.put(session.as_deref(), event, None))?;
                filing.finish()?;
                tx.save_connection(&self.connection)
            })?;
        }
        Ok(more)
    }
}

fn is_recent(tape: &Path) -> bool {
    let age = tape.metadata().and_then(|it| it.modified()).ok().and_then(|modified| modified.elapsed().ok());
    age.is_some_and(|age| age < ABANDONED_AFTER)
}

fn complain(path: &Path, problem: impl std::fmt::Display) {
    let message = format!("{}: {problem}", path.display());
    log::once(&message, &message);
}
