//! A tape that was sent to us. It goes into the folder, with its secrets replaced, and is read like any other.

use super::reading::ABANDONED_AFTER;
use crate::debugger::model::{Session, now};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{Store, Tx};
use crate::platform;
use crate::tape::{Reader, write_record};
use crate::telemetry::ConnectionId;
use crate::wire::to_hex;
use std::io::{self, Cursor, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

const PATIENCE: Duration = Duration::from_secs(60);

/// Returns the tape's sessions once it has been read.
pub fn shelve(store: &Store, folder: &Path, bytes: &[u8]) -> Result<Vec<Session>> {
    let mut reader = Reader::new(Box::new(Cursor::new(bytes.to_vec())), now() as u64)
        .map_err(|error| Problem::invalid("body", &error.to_string()))?;
    let id = &mut reader.header.identity.id;
    if !reader.has_header {
        // Two tapes may begin alike.
        *id = ConnectionId::of_bytes(bytes);
    }
    // What was deleted stays so under its own id, but whoever sends it again wants to see it.
    while let Some(known) = store.read(|tx| tx.connection(&to_hex(&id.0)))? {
        let sessions = store.read(|tx| tx.sessions_of(&known.id))?;
        if sessions.is_empty() {
            *id = ConnectionId::of_bytes(&id.0);
        } else if Path::new(&known.tape).exists() {
            return Ok(sessions);
        } else {
            break;
        }
    }
    let id = to_hex(&id.0);
    let path = folder.join(format!("{id}.jsonl"));
    copy(reader, &path).map_err(|error| Problem::new(507, format!("cannot write {}: {error}", path.display())))?;

    let (deadline, mut writes) = (Instant::now() + PATIENCE, 0);
    let is_read = |tx: &Tx| Ok(tx.connection(&id)?.is_some_and(|it| it.closed && Path::new(&it.tape) == path));
    while !store.read(is_read)? && Instant::now() < deadline {
        writes = store.wait_for_write(writes);
    }
    store.read(|tx| tx.sessions_of(&id))
}

fn copy(mut reader: Reader, path: &Path) -> io::Result<()> {
    let mut text = reader.header.line().into_bytes();
    while reader.next(|record, _| write_record(&mut text, record))?.is_some() {}
    let unfinished = path.with_extension(format!("{:x}", platform::random()));
    path.parent().map(platform::create_private_folder).transpose()?;
    let mut file = platform::private_file().write(true).create_new(true).open(&unfinished)?;
    // Nothing will be added to it, so it need not look live for a while.
    let written = file.write_all(&text).and_then(|()| file.set_modified(SystemTime::now() - ABANDONED_AFTER));
    written.and_then(|()| std::fs::rename(&unfinished, path)).inspect_err(|_| _ = std::fs::remove_file(&unfinished))
}
