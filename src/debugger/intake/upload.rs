//! A tape that was sent to us. It goes into the folder, with its secrets replaced, and is read like any other.

use super::failures;
use super::tape_import::ABANDONED_AFTER;
use super::writer::start_event_id;
use crate::debugger::events::{SessionRecord, Time, now};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Connection, Store, Tx};
use crate::platform;
use crate::tape::{self, Reader, write_record};
use crate::telemetry::ConnectionId;
use crate::wire::{Record, to_hex};
use std::io::{self, Cursor, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

const PATIENCE: Duration = Duration::from_secs(60);
/// A proxy closes its last spans a little after its last record.
const AFTERMATH: Time = 2_000_000;

/// What a tape may do to what its connection has stored already.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Replace,
    /// It must begin with the whole of the tape that is there.
    Extend,
}

/// Returns the tape's sessions once it has been read.
pub fn store_upload(store: &Store, folder: &Path, bytes: &[u8], existing: Existing) -> Result<Vec<SessionRecord>> {
    let mut reader = Reader::new(Box::new(Cursor::new(bytes.to_vec())), now() as u64)
        .map_err(|error| Problem::invalid("body", &error.to_string()))?;
    let id = &mut reader.header.identity.id;
    if !reader.has_header {
        // Two tapes may begin alike.
        *id = ConnectionId::of_bytes(bytes);
    }
    // What was deleted stays so under its own id, but whoever sends it again wants to see it.
    while store.read(|tx| was_deleted(tx, &to_hex(&id.0)))? {
        *id = ConnectionId::of_bytes(&id.0);
    }
    let id = to_hex(&id.0);
    let path = folder.join(format!("{id}.jsonl"));
    let (text, end) = rewrite(reader).map_err(|error| Problem::invalid("body", &error.to_string()))?;
    let known = store.read(|tx| tx.connection(&id))?.unwrap_or_default();
    let is_read = |it: &Connection| it.closed && Path::new(&it.tape).exists() && it.bytes_read >= text.len() as i64;
    if is_read(&known) || tape::is_live(Path::new(&known.tape)) {
        return store.read(|tx| tx.sessions_of(&id));
    }
    if existing == Existing::Extend && would_replace(store, &id, [Path::new(&known.tape), &path], &text)? {
        return Err(Problem::new(409, "this would replace what is stored for its connection, which needs a full key"));
    }
    // A tape takes the place of all that its connection has sent.
    if store.read(|tx| tx.latest_of(&id))? > Some(end.saturating_add(AFTERMATH)) {
        return Err(Problem::new(409, "this tape ends before events that are stored already; send the whole of it"));
    }
    save(&text, &path).map_err(|error| Problem::new(507, format!("cannot write {}: {error}", path.display())))?;
    failures::forget(&path);

    let (deadline, mut writes) = (Instant::now() + PATIENCE, 0);
    while !store.read(|tx| tx.connection(&id))?.is_some_and(|it| is_read(&it)) {
        if let Some(problem) = failures::problem_with(&path) {
            return Err(Problem::new(problem.status, format!("the tape is saved, and could not be read: {problem}")));
        }
        if Instant::now() > deadline {
            return Err(Problem::new(503, "the tape is saved, and has not been read yet"));
        }
        writes = store.wait_for_write(writes);
    }
    store.read(|tx| tx.sessions_of(&id))
}

/// `tapes` are the places where the connection may have a tape.
fn would_replace(store: &Store, connection: &str, tapes: [&Path; 2], text: &[u8]) -> Result<bool> {
    let tapes = Vec::from_iter(tapes.into_iter().filter(|tape| tape.exists()));
    if tapes.is_empty() {
        // Its events came as spans, in an import, or from a tape that is gone.
        return store.read(|tx| Ok(tx.latest_of(connection)?.is_some() || tx.has_event(&start_event_id(connection))?));
    }
    let is_extended = |tape: &Path| {
        let stored = Reader::open(tape).ok().and_then(|reader| rewrite(reader).ok());
        stored.is_some_and(|(stored, _)| text.starts_with(&stored))
    };
    Ok(!tapes.into_iter().all(is_extended))
}

fn was_deleted(tx: &Tx, connection: &str) -> Result<bool> {
    Ok(tx.connection(connection)?.is_some() && tx.sessions_of(connection)?.is_empty())
}

/// Returns the tape as we would have written it, and the time of its last record.
fn rewrite(mut reader: Reader) -> io::Result<(Vec<u8>, Time)> {
    let (mut text, mut last) = (reader.header.line().into_bytes(), 0);
    let mut write = |record: Record, _: &str| {
        last = last.max(record.t);
        write_record(&mut text, record)
    };
    while reader.next(&mut write)?.is_some() {}
    Ok((text, reader.header.identity.started.saturating_add(last) as Time))
}

fn save(text: &[u8], path: &Path) -> io::Result<()> {
    let unfinished = path.with_extension(format!("{:x}", platform::random()));
    path.parent().map(platform::create_private_folder).transpose()?;
    let mut file = platform::private_file().write(true).create_new(true).open(&unfinished)?;
    // Nothing will be added to it, so it need not look live for a while.
    let written = file.write_all(text).and_then(|()| file.set_modified(SystemTime::now() - ABANDONED_AFTER));
    written.and_then(|()| std::fs::rename(&unfinished, path)).inspect_err(|_| _ = std::fs::remove_file(&unfinished))
}
