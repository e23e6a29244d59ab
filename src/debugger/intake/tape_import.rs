//! One tape, read into the store as far as it has been written.

use super::follow::complain;
use super::tape::TapeListener;
use super::tape_file::reader_of;
use super::writer::{Origin, SessionWriter};
use crate::conversation::{Conversation, Options};
use crate::debugger::events::{Source, digest};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Connection, Store};
use crate::tape::{self, ListedTape, Reader, TapeError};
use crate::telemetry::ConnectionId;
use crate::wire::{from_hex, to_hex};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

/// A tape with no exit and no recorder has ended once it has been left alone this long.
pub const ABANDONED_AFTER: Duration = Duration::from_secs(5);
/// Of one tape at a time, so that a long import holds up neither live tapes nor other writers.
const STRETCH: u64 = 512 << 10;
const NEAR_END: u64 = 64 << 10;

pub struct TapeImport {
    reader: Reader,
    conversation: Conversation<TapeListener>,
    pub connection: Connection,
    /// What was stored for this connection is to be replaced: its spans, or an end that proved not to be one.
    replaces: bool,
    exited: bool,
}

impl TapeImport {
    /// Nothing for a file that is no tape, or has been read already.
    pub fn open(tape: &ListedTape, store: &Store) -> Result<Option<TapeImport>> {
        let mut reader = match reader_of(tape) {
            Ok(reader) => reader,
            Err(TapeError::Empty) => return Ok(None),
            Err(TapeError::Io(error)) => return Err(unreadable(error)),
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
            let is_this = |known: &Connection| known.tape.is_empty() || has_only_grown(&tape.path, known);
            let own = tx.connection_on(&path)?.filter(is_this);
            if own.is_none() && known.as_ref().is_some_and(|known| !is_this(known)) {
                identity.id = ConnectionId::of_bytes(format!("{path} {}", last_bytes(&tape.path, bytes)).as_bytes());
                return tx.connection(&to_hex(&identity.id.0));
            }
            Ok(own.or(known))
        })?;
        if let Some(known) = known.as_ref().filter(|known| !known.tape.is_empty()) {
            if known.closed && known.bytes_read >= bytes {
                if !Path::new(&known.tape).exists() {
                    // It was moved, and its wire lines are to be found here from now on.
                    store.write(|tx| tx.save_connection(&Connection { tape: path, ..known.clone() }))?;
                }
                return Ok(None);
            }
            identity.id = from_hex(&known.id).map_or(identity.id, ConnectionId);
            identity.started = known.started as u64;
        }
        let connection = Connection {
            id: to_hex(&identity.id.0),
            tape: path,
            started: identity.started as i64,
            ..Connection::default()
        };
        let conversation = Conversation::new(
            Options::new(true, reader.header.basis),
            TapeListener::new(reader.header.identity.clone()),
        );
        let replaces = known.is_some_and(|known| known.tape.is_empty() || known.closed);
        Ok(Some(TapeImport { reader, conversation, connection, replaces, exited: false }))
    }

    /// Returns whether there is more to read at once.
    pub fn advance(&mut self, path: &Path, store: &Store) -> Result<bool> {
        // Asked first, so that nothing can be written between the last read and the answer.
        let (recording, recent) = (tape::is_live(path), is_recent(path));
        let (size, limit) = (path.metadata().map_or(0, |it| it.len()), self.reader.position + STRETCH);
        let replaced = path.exists() && !has_only_grown(path, &self.connection);
        let mut more = !replaced;
        while more && self.reader.position < limit {
            self.conversation.listener().near_end = self.reader.position + NEAR_END > size;
            let read = self.reader.next(|record, text| {
                self.exited |= matches!(record.entry, crate::wire::Entry::Exit(_));
                self.conversation.feed(record, text)
            });
            more = read.map_err(unreadable)?.is_some();
        }
        self.connection.closed = replaced || !more && !recording && (self.exited || !recent);
        if self.connection.closed {
            self.conversation.close(0);
        }
        let listener = self.conversation.listener();
        let arrivals = listener.take();
        if !arrivals.is_empty() {
            self.connection.agent = listener.agent.clone();
            if !replaced {
                self.connection.bytes_read = self.reader.position as i64;
                self.connection.last_bytes = last_bytes(path, self.connection.bytes_read);
            }
            let origin = Origin::of(&self.connection, Source::Tape, self.reader.header.host.clone());
            let arrivals = arrivals.prepare(None)?;
            store.write(|tx| {
                let mut writer = SessionWriter::new(tx, &origin)?;
                if std::mem::take(&mut self.replaces) {
                    writer.withdraw()?;
                }
                writer.put(arrivals)?;
                writer.finish()?;
                tx.save_connection(&self.connection)
            })?;
        }
        Ok(more)
    }
}

/// The file may open later, when it has other permissions or we have descriptors to spare.
fn unreadable(error: std::io::Error) -> Problem {
    Problem::new(503, error.to_string())
}

fn has_only_grown(tape: &Path, known: &Connection) -> bool {
    known.bytes_read == 0 || last_bytes(tape, known.bytes_read) == known.last_bytes
}

/// A digest of the 4 KiB before `end`.
fn last_bytes(tape: &Path, end: i64) -> i64 {
    let mut bytes = vec![0; end.min(4096) as usize];
    let start = SeekFrom::Start(end as u64 - bytes.len() as u64);
    let read = File::open(tape).and_then(|mut file| file.seek(start).and_then(|_| file.read_exact(&mut bytes)));
    read.map_or(0, |()| digest(&bytes))
}

pub fn is_recent(tape: &Path) -> bool {
    let age = tape.metadata().and_then(|it| it.modified()).ok().and_then(|modified| modified.elapsed().ok());
    age.is_some_and(|age| age < ABANDONED_AFTER)
}
