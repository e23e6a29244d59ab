//! The database's file and its write-ahead log: that they are still in place, and that they have room.
//!
//! Even a deletion is written to the log first. So that one is possible on a full disk, the log keeps some space,
//! and nothing is committed that the database's file has no room for. A checkpoint can then always empty the log.

use crate::debugger::problem::Result;
use crate::debugger::store::{disk_full, unusable};
use rusqlite::{Connection, Transaction, TransactionBehavior, ffi};
use std::ffi::c_int;
use std::fs::OpenOptions;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// The database's file grows by this much at a time.
const GROWTH: c_int = 64 << 10;
const MIN_LOG_BYTES: u64 = 1 << 20;
const MAX_KEPT_LOG_BYTES: u64 = 4 << 20;

pub struct Files {
    pub database: PathBuf,
    log: PathBuf,
    /// Of the database and the log, as they were opened.
    identities: [u64; 2],
}

impl Files {
    /// `writer` has the database at `path` open, in WAL mode.
    pub fn of(writer: &mut Connection, path: &Path) -> Result<Files> {
        // SQLite puts the log beside the file that a link leads to.
        let database = path.canonicalize().map_err(unusable)?;
        let mut log = database.clone().into_os_string();
        log.push("-wal");
        let log = PathBuf::from(log);
        let identities = [identity(&database).map_err(unusable)?, identity(&log).map_err(unusable)?];
        let files = Files { database, log, identities };
        file_control(writer, FileControl::GrowBy(GROWTH));
        files.reserve_log(writer, MIN_LOG_BYTES)?;
        Ok(files)
    }

    /// SQLite would go on writing to a file that has been deleted, and all of it would be lost with the process.
    pub fn check_in_place(&self) -> Result<()> {
        for (path, opened) in [&self.database, &self.log].into_iter().zip(self.identities) {
            if identity(path).ok() != Some(opened) {
                let name = path.display();
                return Err(unusable(format!("{name} was deleted, moved or replaced; put it back, or restart")));
            }
        }
        Ok(())
    }

    pub fn log_bytes(&self) -> u64 {
        self.log.metadata().map_or(0, |log| log.len())
    }

    /// Pads the log with zeros, which SQLite reads as its end and writes over, as far as the disk allows.
    pub fn reserve_log(&self, writer: &mut Connection, bytes: u64) -> Result<()> {
        let _no_other_writer = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let missing = bytes.clamp(MIN_LOG_BYTES, MAX_KEPT_LOG_BYTES).saturating_sub(self.log_bytes());
        // SQLite holds no lock on the log, so closing it here releases none.
        let mut log = OpenOptions::new().append(true).open(&self.log).map_err(unusable)?;
        let _ = io::copy(&mut io::repeat(0).take(missing), &mut log);
        Ok(())
    }
}

/// Grows the database's file to hold what the transaction is about to commit.
pub fn make_room_for(transaction: &Transaction) -> Result<()> {
    // The search index keeps its additions in memory until a savepoint or the commit.
    transaction.prepare_cached("SAVEPOINT indexed")?.execute([])?;
    let has_room = file_control(transaction, FileControl::GrowTo(database_bytes(transaction)?));
    if has_room { Ok(()) } else { Err(disk_full()) }
}

/// A file that shrinks during the job is cut at its last page. It would otherwise keep old pages up to `GROWTH`.
pub fn with_no_spare_bytes<T>(writer: &Connection, job: impl FnOnce() -> T) -> T {
    file_control(writer, FileControl::GrowBy(0));
    let done = job();
    file_control(writer, FileControl::GrowBy(GROWTH));
    done
}

pub fn database_bytes(connection: &Connection) -> Result<i64> {
    let number = |pragma| connection.prepare_cached(pragma)?.query_row([], |row| row.get::<_, i64>(0));
    Ok(number("PRAGMA page_count")? * number("PRAGMA page_size")?)
}

enum FileControl {
    GrowBy(c_int),
    GrowTo(i64),
}

/// Returns whether it was done. Only SQLite may open the database's file: closing it would release SQLite's locks.
fn file_control(connection: &Connection, mut control: FileControl) -> bool {
    let (operation, argument) = match &mut control {
        FileControl::GrowBy(bytes) => (ffi::SQLITE_FCNTL_CHUNK_SIZE, std::ptr::from_mut(bytes).cast()),
        FileControl::GrowTo(bytes) => (ffi::SQLITE_FCNTL_SIZE_HINT, std::ptr::from_mut(bytes).cast()),
    };
    // SAFETY: the connection is open and used by this thread alone, and each operation gets the type that it takes.
    unsafe { ffi::sqlite3_file_control(connection.handle(), c"main".as_ptr(), operation, argument) == ffi::SQLITE_OK }
}

#[cfg(unix)]
fn identity(path: &Path) -> io::Result<u64> {
    path.metadata().map(|file| std::os::unix::fs::MetadataExt::ino(&file))
}

/// Windows lets nobody delete or replace a file that SQLite has open.
#[cfg(not(unix))]
fn identity(path: &Path) -> io::Result<u64> {
    path.metadata().map(|_| 0)
}
