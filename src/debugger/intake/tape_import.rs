//! One tape, read into the store as far as it has been written.

use super::follow::complain;
use super::identity::{HeaderlessTape, TapeRecords};
use super::log_import::{LogImport, store_logged_steps};
use super::revivals;
use super::tape::TapeListener;
use super::tape_file::reader_of;
use super::writer::{LogOrigin, Origin, SessionWriter, USER_ATTRIBUTE};
use crate::agent_log::LogPlaces;
use crate::conversation::Conversation;
use crate::debugger::events::{Source, digest};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Connection, Store, Tx};
use crate::tape::{self, ListedTape, Reader, TapeError};
use crate::telemetry::ConnectionId;
use crate::wire::{from_hex, to_hex};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;
use std::time::Duration;

/// Raise this when the same tape would give other steps or events. Every tape in the folder is then read again.
const READER_VERSION: i64 = 2;
/// How much of the end of what was read is kept as a digest.
pub const LAST_BYTES: usize = 4096;
/// A tape with no exit and no recorder has ended once it has been left alone this long.
pub const ABANDONED_AFTER: Duration = Duration::from_secs(5);
/// Of one tape at a time, so that a long import holds up neither live tapes nor other writers.
const STRETCH: u64 = 512 << 10;
const NEAR_END: u64 = 64 << 10;

pub struct TapeImport {
    reader: Reader,
    conversation: Conversation<TapeListener>,
    agent_log: LogImport,
    pub connection: Connection,
    purpose: Purpose,
    /// What was stored for this connection is yet to be replaced: its spans, an end that proved not to be one, or
    /// an earlier reading.
    replaces: bool,
    exited: bool,
}

/// Why a tape is read, which decides what becomes of its sessions that are gone.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// It is new, or has grown. A session that expired begins again, and one that was deleted does not.
    News,
    /// Older readers made its rows. No session comes back.
    Upgrade,
    /// It was sent again. Every session comes back.
    Revival,
}

impl TapeImport {
    /// Nothing for a file that is no tape, or has been read already.
    pub fn open(tape: &ListedTape, logs: &LogPlaces, store: &Store) -> Result<Option<TapeImport>> {
        let mut reader = match reader_of(tape) {
            Ok(reader) => reader,
            Err(TapeError::Empty) => return Ok(None),
            Err(TapeError::Io(error)) => return Err(unreadable(error)),
            Err(error) => {
                complain(&tape.path, error);
                return Ok(None);
            }
        };
        let path = tape.path.to_string_lossy().into_owned();
        let identity = &mut reader.header.identity;
        if !reader.has_header {
            let id_by_start = identity.id;
            identity.id = store.read(|tx| id_without_header(tx, tape, id_by_start))?;
            // If it was written over meanwhile, `reader` holds the start of another tape. The next listing has the new one.
            if !reader_of(tape).is_ok_and(|again| again.header.identity.id.0 == id_by_start.0) {
                return Ok(None);
            }
        }
        let id = to_hex(&identity.id.0);
        let known = store.read(|tx| tx.connection(&id))?;
        let mut purpose = if revivals::is_requested(&id) { Purpose::Revival } else { Purpose::News };
        if let Some(known) = known.as_ref().filter(|known| !known.tape.is_empty()) {
            if purpose == Purpose::News && known.closed && known.bytes_read >= tape.bytes as i64 {
                let is_outdated = known.reader_version < READER_VERSION && has_only_grown(&tape.path, known);
                if !is_outdated || store.read(|tx| tx.sessions_of(&id))?.is_empty() {
                    if !Path::new(&known.tape).exists() {
                        // It was moved, and its wire lines are to be found here from now on.
                        store.write(|tx| tx.save_connection(&Connection { tape: path, ..known.clone() }))?;
                    }
                    return Ok(None);
                }
                purpose = Purpose::Upgrade;
            }
            identity.started = known.started as u64;
        }
        let connection = Connection {
            id,
            tape: path,
            started: identity.started as i64,
            reader_version: READER_VERSION,
            has_expired_session: purpose == Purpose::Upgrade && known.as_ref().is_some_and(|it| it.has_expired_session),
            ..Connection::default()
        };
        let conversation =
            Conversation::new(reader.header.reading(true), TapeListener::new(reader.header.identity.clone()));
        let mut agent_log = LogImport::new(logs);
        if known.is_some() {
            store.read(|tx| agent_log.recall(tx, &connection.id))?;
        }
        let replaces = purpose == Purpose::Revival
            || known.is_some_and(|it| it.tape.is_empty() || it.closed || it.reader_version < READER_VERSION);
        Ok(Some(TapeImport { reader, conversation, agent_log, connection, purpose, replaces, exited: false }))
    }

    pub fn is_finished(&self) -> bool {
        self.connection.closed && !self.agent_log.is_waiting()
    }

    /// Returns whether there is more to read at once.
    pub fn advance(&mut self, path: &Path, logs: &LogPlaces, store: &Store) -> Result<bool> {
        if self.connection.closed {
            return self.store_late_log_lines(store).map(|()| false);
        }
        if !self.replaces && revivals::is_requested(&self.connection.id) && tape::is_live(path) {
            self.start_again(path, logs, store)?;
        }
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
        let mut arrivals = listener.take();
        self.agent_log.hear(&listener.agent, &mut arrivals.steps);
        if arrivals.is_empty() {
            self.store_late_log_lines(store)?;
        } else {
            let logged = self.agent_log.new_steps(&listener.agent);
            self.connection.agent = listener.agent.clone();
            if !replaced {
                self.connection.bytes_read = self.reader.position as i64;
                self.connection.last_bytes = last_bytes(path, self.connection.bytes_read);
            }
            let user = self.reader.header.resource.iter().find(|(key, _)| key == USER_ATTRIBUTE);
            let user = user.map(|(_, name)| crate::acp::clip(name).into());
            let origin = Origin::of(&self.connection, Source::Tape, self.reader.header.host.clone(), user);
            let arrivals = arrivals.prepare(None)?;
            store.write(|tx| {
                if self.replaces && self.purpose == Purpose::Revival {
                    tx.unlink_deleted_sessions(&origin.id)?;
                }
                let mut writer = SessionWriter::new(tx, &origin)?;
                writer.adds_sessions = self.purpose != Purpose::Upgrade;
                writer.parent = self.reader.header.parent.clone();
                writer.log =
                    self.reader.header.log.as_ref().map(|source| LogOrigin { source, agents: &listener.agents });
                if self.replaces {
                    writer.withdraw()?;
                }
                writer.put(arrivals)?;
                writer.finish()?;
                store_logged_steps(tx, &origin.id, logged)?;
                tx.save_connection(&self.connection)
            })?;
            if std::mem::take(&mut self.replaces) && self.purpose == Purpose::Revival {
                revivals::forget(&origin.id);
            }
        }
        Ok(more)
    }

    fn store_late_log_lines(&mut self, store: &Store) -> Result<()> {
        let logged = self.agent_log.new_steps(&self.connection.agent);
        if logged.is_empty() {
            return Ok(());
        }
        store.write(|tx| store_logged_steps(tx, &self.connection.id, logged))
    }

    fn start_again(&mut self, path: &Path, logs: &LogPlaces, store: &Store) -> Result<()> {
        let file = path.metadata().map_err(unreadable)?;
        let tape = ListedTape { path: path.into(), modified: file.modified().map_err(unreadable)?, bytes: file.len() };
        if let Some(again) = TapeImport::open(&tape, logs, store)? {
            *self = again;
        }
        Ok(())
    }
}

/// The whole file is read only if another file has the id of its first lines.
fn id_without_header(tx: &Tx, tape: &ListedTape, id_by_start: ConnectionId) -> Result<ConnectionId> {
    let is_this = |known: &Connection| known.tape.is_empty() || has_only_grown(&tape.path, known);
    if let Some(own) = tx.connection_on(&tape.path.to_string_lossy())?.filter(is_this) {
        return Ok(from_hex(&own.id).map_or(id_by_start, ConnectionId));
    }
    if tx.connection(&to_hex(&id_by_start.0))?.is_none_or(|known| is_this(&known)) {
        return Ok(id_by_start);
    }
    let bytes = std::fs::read(&tape.path).map_err(unreadable)?;
    let mut reader = reader_of(tape).map_err(|error| Problem::new(503, error.to_string()))?;
    let records = TapeRecords::read(&mut reader).map_err(unreadable)?;
    HeaderlessTape { id_by_start, bytes: &bytes, records: &records }.connection_id(tx)
}

/// The file may open later, when it has other permissions or we have descriptors to spare.
fn unreadable(error: std::io::Error) -> Problem {
    Problem::new(503, error.to_string())
}

pub fn has_only_grown(tape: &Path, known: &Connection) -> bool {
    known.bytes_read == 0 || last_bytes(tape, known.bytes_read) == known.last_bytes
}

/// A digest of the bytes before `end`.
fn last_bytes(tape: &Path, end: i64) -> i64 {
    let mut bytes = vec![0; LAST_BYTES.min(end as usize)];
    let start = SeekFrom::Start(end as u64 - bytes.len() as u64);
    let read = File::open(tape).and_then(|mut file| file.seek(start).and_then(|_| file.read_exact(&mut bytes)));
    read.map_or(0, |()| digest(&bytes))
}

pub fn is_recent(tape: &Path) -> bool {
    let age = tape.metadata().and_then(|it| it.modified()).ok().and_then(|modified| modified.elapsed().ok());
    age.is_some_and(|age| age < ABANDONED_AFTER)
}
