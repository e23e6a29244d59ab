//! A tape that was sent to us. It goes into the folder, with its secrets replaced, and is read like any other.

use super::identity::{HeaderlessTape, TapeRecords};
use super::tape_import::ABANDONED_AFTER;
use super::writer::start_event_id;
use super::{failures, revivals};
use crate::debugger::events::{SessionRecord, Time, now};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Connection, Store, Tx};
use crate::platform;
use crate::tape::{self, Header, Reader};
use crate::telemetry::{ConnectionId, Identity};
use crate::wire::to_hex;
use parking_lot::Mutex;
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
    /// Tapes with no header go one at a time, or two that begin alike could take the same id.
    static HEADERLESS: Mutex<()> = Mutex::new(());

    let mut reader = Reader::new(Box::new(Cursor::new(bytes.to_vec())), now() as u64).map_err(invalid)?;
    let mut records = TapeRecords::read(&mut reader).map_err(invalid)?;
    let mut header = reader.header;
    let _turn = (!reader.has_header).then(|| HEADERLESS.lock());
    if !reader.has_header {
        store.read(|tx| identify(tx, bytes, &records, &mut header.identity))?;
    }
    let id = to_hex(&header.identity.id.0);
    let path = folder.join(file_name(&id));
    let known = store.read(|tx| tx.connection(&id))?.unwrap_or_default();
    // What was deleted stays so, but whoever sends its tape again wants to see it.
    let has_lost_session = store.read(|tx| has_lost_session(tx, &known))?;

    if tape::is_live(Path::new(&known.tape)) {
        if has_lost_session {
            revivals::request(&id);
            wait_until(store, Path::new(&known.tape), || Ok(!revivals::is_requested(&id)))?;
        }
        return store.read(|tx| tx.sessions_of(&id));
    }
    let stored = TapeRecords::of_connection(&known).filter(|stored| stored.text.starts_with(&records.text));
    let brings_nothing = stored.is_some() && known.closed;
    records = stored.unwrap_or(records);
    let text = records.with_header(&header);
    let is_read = |it: &Connection| it.closed && Path::new(&it.tape).exists() && it.bytes_read >= text.len() as i64;
    if !has_lost_session && (brings_nothing || is_read(&known)) {
        return store.read(|tx| tx.sessions_of(&id));
    }
    if existing == Existing::Extend && would_replace(store, &id, [Path::new(&known.tape), &path], &records, &header)? {
        return Err(Problem::new(409, "this would replace what is stored for its connection, which needs a full key"));
    }
    // A tape takes the place of all that its connection has sent.
    let end = header.identity.started.saturating_add(records.end) as Time;
    if store.read(|tx| tx.latest_of(&id))? > Some(end.saturating_add(AFTERMATH)) {
        return Err(Problem::new(409, "this tape ends before events that are stored already; send the whole of it"));
    }
    if has_lost_session {
        revivals::request(&id);
    }
    if let Err(error) = save(&text, &path) {
        revivals::forget(&id);
        return Err(Problem::new(507, format!("cannot write {}: {error}", path.display())));
    }
    failures::forget(&path);
    wait_until(store, &path, || {
        Ok(!revivals::is_requested(&id) && store.read(|tx| tx.connection(&id))?.is_some_and(|it| is_read(&it)))
    })?;
    store.read(|tx| tx.sessions_of(&id))
}

/// A tape that was sent to us is known by its name, since a proxy names its own by the time.
pub fn is_uploaded(connection: &Connection) -> bool {
    Path::new(&connection.tape).ends_with(file_name(&connection.id))
}

fn file_name(connection: &str) -> String {
    format!("{connection}.jsonl")
}

fn invalid(error: impl ToString) -> Problem {
    Problem::invalid("body", &error.to_string())
}

/// Gives a tape with no header its id, and the start that it had if it is known.
fn identify(tx: &Tx, bytes: &[u8], records: &TapeRecords, identity: &mut Identity) -> Result<()> {
    // Version 0.1.0 gave it this one, which a database or an imported export may still have.
    let id_by_bytes = ConnectionId::of_bytes(bytes);
    let hex = to_hex(&id_by_bytes.0);
    identity.id = if tx.connection(&hex)?.is_some() || tx.has_event(&start_event_id(&hex))? {
        id_by_bytes
    } else {
        HeaderlessTape { id_by_start: identity.id, bytes, records }.connection_id(tx)?
    };
    if let Some(known) = tx.connection(&to_hex(&identity.id.0))?.filter(|known| !known.tape.is_empty()) {
        identity.started = known.started as u64;
    }
    Ok(())
}

fn wait_until(store: &Store, tape: &Path, is_read: impl Fn() -> Result<bool>) -> Result<()> {
    let (deadline, mut writes) = (Instant::now() + PATIENCE, 0);
    while !is_read()? {
        if let Some(problem) = failures::problem_with(tape) {
            return Err(Problem::new(problem.status, format!("the tape is saved, and could not be read: {problem}")));
        }
        if Instant::now() > deadline {
            return Err(Problem::new(503, "the tape is saved, and has not been read yet"));
        }
        writes = store.wait_for_write(writes);
    }
    Ok(())
}

/// `tapes` are the places where the connection may have a tape.
fn would_replace(
    store: &Store,
    connection: &str,
    tapes: [&Path; 2],
    records: &TapeRecords,
    header: &Header,
) -> Result<bool> {
    let tapes = Vec::from_iter(tapes.into_iter().filter(|tape| tape.exists()));
    if tapes.is_empty() {
        // Its events came as spans, in an import, or from a tape that is gone.
        return store.read(|tx| Ok(tx.latest_of(connection)?.is_some() || tx.has_event(&start_event_id(connection))?));
    }
    let is_extended = |tape: &Path| {
        let Ok(mut stored) = Reader::open(tape) else { return false };
        let has_same_header = !stored.has_header || stored.header.line() == header.line();
        has_same_header && TapeRecords::read(&mut stored).is_ok_and(|stored| records.text.starts_with(&stored.text))
    };
    Ok(!tapes.into_iter().all(is_extended))
}

fn has_lost_session(tx: &Tx, known: &Connection) -> Result<bool> {
    let kept = tx.sessions_of(&known.id)?.len();
    Ok(known.has_expired_session || known.closed && kept == 0 || kept < tx.links(&known.id)?.len())
}

fn save(text: &[u8], path: &Path) -> io::Result<()> {
    let unfinished = path.with_extension(format!("{:x}", platform::random()));
    path.parent().map(platform::create_private_folder).transpose()?;
    let mut file = platform::private_file().write(true).create_new(true).open(&unfinished)?;
    // Nothing will be added to it, so it need not look live for a while.
    let written = file.write_all(text).and_then(|()| file.set_modified(SystemTime::now() - ABANDONED_AFTER));
    written.and_then(|()| std::fs::rename(&unfinished, path)).inspect_err(|_| _ = std::fs::remove_file(&unfinished))
}
