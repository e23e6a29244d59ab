//! SQLite in WAL mode: one connection writes, and others read beside it.

mod files;

use super::PATIENCE;
use super::sql::{Cell, EVENT_COLUMNS, Engine, Job, NewEventRow, Sql, check_version};
use crate::debugger::problem::{Problem, Result};
use crate::platform;
use files::Files;
use parking_lot::Mutex;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, Transaction, TransactionBehavior, ffi};
use std::path::Path;

/// The schema's version is how many of these have run. A released one never changes.
const MIGRATIONS: [&str; 3] = [include_str!("1.sql"), include_str!("2.sql"), include_str!("3.sql")];
/// "ACPS"
const APPLICATION: i32 = 0x4143_5053;
const MAX_COMPLETIONS: usize = 64;
const IDLE_READERS: usize = 2;
/// The search index merges by itself once it has this many parts of one size, as `1.sql` sets.
const AUTOMERGE: i64 = 16;
/// One step of a merge of the search index writes this many pages, which fit in the space that the log keeps.
const MERGE_PAGES: i64 = 32;
/// A database up to this size is rebuilt after a deletion, which holds up writers for well under a second.
const MAX_REBUILT_BYTES: i64 = 32 << 20;

pub struct Sqlite {
    files: Files,
    writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Sqlite> {
        // SQLite gives its journal the mode that the database has.
        let folder = path.parent().map_or(Ok(()), platform::create_private_folder);
        let created = folder.and_then(|()| platform::private_file().append(true).create(true).open(path));
        created.map_err(|error| Problem::new(500, error.to_string()))?;
        let mut writer = connect(path)?;
        version(&writer)?;
        // NORMAL survives the death of the process. A power cut may lose the last moments, and damages nothing.
        writer.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 16777216",
        )?;
        let upgrade = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for (nth, migration) in MIGRATIONS.iter().enumerate().skip(version(&upgrade)?) {
            upgrade.execute_batch(migration)?;
            upgrade
                .execute_batch(&format!("PRAGMA application_id = {APPLICATION}; PRAGMA user_version = {}", nth + 1))?;
        }
        upgrade.commit()?;
        let files = Files::of(&mut writer, path)?;
        Ok(Sqlite { files, writer: Mutex::new(writer), readers: Mutex::default() })
    }

    fn write(&self, writer: &mut Connection, job: Job) -> Result<()> {
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        job(&transaction)?;
        self.files.check_in_place()?;
        files::make_room_for(&transaction)?;
        Ok(transaction.commit()?)
    }

    fn read(&self, job: Job) -> Result<()> {
        let idle = self.readers.lock().pop();
        let mut reader = match idle {
            Some(reader) => reader,
            // Another file at our path must not be read with our log.
            None => self.files.check_in_place().and_then(|()| connect(&self.files.database))?,
        };
        let result = reader.transaction().map_err(Problem::from).and_then(|transaction| job(&transaction));
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS {
            readers.push(reader);
        }
        result
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let connection =
        Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.busy_timeout(PATIENCE)?;
    // What is deleted may have been deleted because it was private.
    connection.execute_batch("PRAGMA secure_delete = ON")?;
    Ok(connection)
}

/// Refuses a database that is not ours to change.
fn version(connection: &Connection) -> Result<usize> {
    let number = |query| connection.query_row(query, [], |row| row.get::<_, i32>(0));
    let version = number("PRAGMA user_version")? as usize;
    if number("PRAGMA application_id")? != APPLICATION && number("SELECT count(*) FROM sqlite_schema")? > 0 {
        return Err(Problem::new(500, "it is another program's database"));
    }
    check_version(version, MIGRATIONS.len())
}

impl Engine for Sqlite {
    fn name(&self) -> &'static str {
        "sqlite"
    }

    fn transaction(&self, writes: bool, job: Job) -> Result<()> {
        if !writes {
            return self.read(job);
        }
        let mut writer = self.writer.lock();
        let written = self.write(&mut writer, job);
        if written.as_ref().is_err_and(Problem::is_disk_full) {
            // The next write then has all of the log's space.
            let _ = writer.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
        }
        written
    }

    fn check(&self) -> Result<()> {
        self.files.check_in_place()
    }

    fn erase_deleted(&self) -> Result<()> {
        let mut writer = self.writer.lock();
        let log_bytes = self.files.log_bytes();
        let is_small = files::database_bytes(&writer)? <= MAX_REBUILT_BYTES;
        if is_small {
            // Other writers can interrupt a merge that is made in steps. A full disk may have no room for this one.
            let _ =
                self.write(&mut writer, Box::new(|sql| sql.run("INSERT INTO terms (terms) VALUES ('optimize')", &[])));
        }
        let is_blocked = files::with_no_spare_bytes(&writer, || {
            if is_small {
                // `secure_delete` misses what was freed while it was off, and scraps of rows that moved between pages.
                let _ = writer.execute_batch("VACUUM");
            }
            writer.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
        })?;
        if is_blocked {
            return Err(super::busy());
        }
        self.files.reserve_log(&mut writer, log_bytes)
    }
}

impl Sql for Transaction<'_> {
    fn query(&self, statement: &str, parameters: &[Cell], each: &mut dyn FnMut(&[Cell]) -> Result<()>) -> Result<()> {
        let mut statement = self.prepare_cached(statement)?;
        let mut rows = statement.query(rusqlite::params_from_iter(parameters))?;
        while let Some(row) = rows.next()? {
            let cell = |nth| match row.get_ref_unwrap(nth) {
                ValueRef::Null => Ok(Cell::Null),
                ValueRef::Integer(number) => Ok(Cell::Int(number)),
                ValueRef::Real(number) => Ok(Cell::Real(number)),
                ValueRef::Text(text) => str::from_utf8(text).map(Cell::Text).map_err(super::damaged),
                ValueRef::Blob(bytes) => Ok(Cell::Blob(bytes)),
            };
            each(&(0..row.as_ref().column_count()).map(cell).collect::<Result<Vec<_>>>()?)?;
        }
        Ok(())
    }

    /// `RETURNING` would open a savepoint, and at each of those the search index writes out all that it holds.
    fn insert(&self, statement: &str, parameters: &[Cell]) -> Result<Option<i64>> {
        let inserted = self.prepare_cached(statement)?.execute(rusqlite::params_from_iter(parameters))?;
        Ok((inserted == 1).then(|| self.last_insert_rowid()))
    }

    fn insert_events(&self, rows: &[NewEventRow]) -> Result<Vec<i64>> {
        let mut insert = self.prepare_cached(&format!(
            "INSERT INTO events ({EVENT_COLUMNS}) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) \
             ON CONFLICT (session, id) DO NOTHING"
        ))?;
        let mut keys = Vec::with_capacity(rows.len());
        for row in rows {
            if insert.execute(rusqlite::params_from_iter(row))? == 0 {
                break;
            }
            keys.push(self.last_insert_rowid());
        }
        Ok(keys)
    }

    fn index(&self, event: i64, terms: &str) -> Result<()> {
        let sql: &dyn Sql = self;
        if terms.is_empty() {
            sql.run("DELETE FROM terms WHERE rowid = ?1", &[Cell::Int(event)])
        } else {
            sql.run("INSERT INTO terms (rowid, list) VALUES (?1, ?2)", &[Cell::Int(event), Cell::Text(terms)])
        }
    }

    fn find(&self, terms: &[String], prefix: Option<&str>, limit: usize) -> Result<Vec<i64>> {
        // A term has no ASCII but letters and digits, so no quote.
        let mut all = Vec::from_iter(terms.iter().map(|term| format!("\"{term}\"")));
        if let Some(prefix) = prefix {
            let any = Vec::from_iter(completions(self, prefix)?.iter().map(|term| format!("\"{term}\"")));
            if any.is_empty() {
                return Ok(Vec::new());
            }
            all.push(format!("({})", any.join(" OR ")));
        }
        let query = all.join(" AND ");
        let statement = "SELECT rowid FROM terms WHERE terms MATCH ?1 ORDER BY rowid DESC LIMIT ?2";
        (self as &dyn Sql).all(statement, &[Cell::Text(&query), Cell::Int(limit as i64)], |row| Ok(row[0].int()))
    }

    fn allow_index_merges(&self, allowed: bool) -> Result<()> {
        // The savepoint writes out what has changed so far, under the setting that it was changed under.
        self.execute_batch("SAVEPOINT merging; RELEASE merging")?;
        let parts = Cell::Int(if allowed { AUTOMERGE } else { 0 });
        (self as &dyn Sql).run("INSERT INTO terms (terms, rank) VALUES ('automerge', ?1)", &[parts])
    }

    /// A negative count of pages tells FTS5 to merge all of the index.
    fn begin_index_merge(&self) -> Result<()> {
        (self as &dyn Sql).run(MERGE, &[Cell::Int(-MERGE_PAGES)])
    }

    fn continue_index_merge(&self) -> Result<bool> {
        let before = self.total_changes();
        (self as &dyn Sql).run(MERGE, &[Cell::Int(MERGE_PAGES)])?;
        // The command itself counts as one change.
        Ok(self.total_changes() - before > 1)
    }

    fn index_merge_steps(&self) -> Result<i64> {
        let pages = (self as &dyn Sql).int("SELECT count(*) FROM terms_data", &[])?.unwrap_or(0);
        Ok(2 * pages / MERGE_PAGES + 2)
    }
}

const MERGE: &str = "INSERT INTO terms (terms, rank) VALUES ('merge', ?1)";

/// FTS5's own `prefix*` gathers every match before it gives the first, which takes seconds for a common start.
fn completions(sql: &dyn Sql, prefix: &str) -> Result<Vec<String>> {
    let mut terms: Vec<String> = Vec::new();
    while terms.len() < MAX_COMPLETIONS {
        let from = terms.last().map_or(prefix.into(), |last| format!("{last}\x01"));
        let next = "SELECT term FROM vocabulary WHERE term >= ?1 ORDER BY term LIMIT 1";
        match sql.one(next, &[Cell::Text(&from)], |row| Ok(row[0].text().to_owned()))? {
            Some(term) if term.starts_with(prefix) => terms.push(term),
            _ => break,
        }
    }
    Ok(terms)
}

impl ToSql for Cell<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        let value = match *self {
            Cell::Null => ValueRef::Null,
            Cell::Int(number) => ValueRef::Integer(number),
            Cell::Real(number) => ValueRef::Real(number),
            Cell::Text(text) => ValueRef::Text(text.as_bytes()),
            Cell::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(assign)
    }
}

impl From<rusqlite::Error> for Problem {
    fn from(error: rusqlite::Error) -> Problem {
        match error.sqlite_error_code() {
            Some(ErrorCode::DiskFull) => super::disk_full(),
            // A quota, or a limit on a file's size.
            _ if error.sqlite_error().is_some_and(|it| it.extended_code.get() == ffi::SQLITE_IOERR_WRITE) => {
                super::disk_full()
            }
            _ => super::unusable(error),
        }
    }
}
