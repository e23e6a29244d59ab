//! PostgreSQL. Writers take turns, across all the servers that share the database, and readers go beside them.

mod address;
mod pool;
mod transaction;

pub use address::Address;

use super::sql::{Engine, Job, check_version};
use crate::debugger::problem::{Problem, Result};
use pool::Pool;
use postgres::{Client, SimpleQueryMessage};
use std::error::Error;
use transaction::Transaction;

/// The schema's version is how many of these have run. A released one never changes.
const MIGRATIONS: [&str; 2] = [include_str!("1.sql"), include_str!("2.sql")];
const READERS: u32 = 8;
/// The lock's number spells "ACPS". At this level each statement sees all that the lock's last holder wrote.
const BEGIN_WRITING: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(1094930515)";
const BEGIN_READING: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

pub struct Postgres {
    writer: Pool,
    readers: Pool,
}

impl Postgres {
    pub fn open(address: &Address) -> Result<Postgres> {
        migrate(&mut pool::connect(address)?)?;
        Ok(Postgres { writer: Pool::new(address, 1), readers: Pool::new(address, READERS) })
    }
}

/// One transaction under the writers' lock, so a server that starts at the same moment finds it all done.
fn migrate(client: &mut Client) -> Result<()> {
    // Another server's migration may take long.
    client.batch_execute(&format!("SET lock_timeout = 0; {BEGIN_WRITING}"))?;
    let encoding = last_value(client, "SHOW server_encoding")?.unwrap_or_default();
    if encoding != "UTF8" && encoding != "SQL_ASCII" {
        return Err(Problem::new(500, format!("its encoding is {encoding}; create the database with ENCODING UTF8")));
    }
    // `IF NOT EXISTS` would need the right to create a schema even where one was made for us.
    if last_value(client, "SELECT to_regnamespace('acpscope')")?.is_none() {
        client.batch_execute("CREATE SCHEMA acpscope")?;
    }
    let is_new = last_value(client, "SELECT to_regclass('acpscope.version')")?.is_none();
    let found = if is_new { 0 } else { version(client, "")? };
    for (nth, migration) in MIGRATIONS.iter().enumerate().skip(found) {
        client.batch_execute(&format!("{migration}; UPDATE version SET number = {}", nth + 1))?;
    }
    Ok(client.batch_execute("COMMIT")?)
}

/// Refuses a newer one. `first` is run in the same round trip.
fn version(client: &mut Client, first: &str) -> Result<usize> {
    let number = last_value(client, &format!("{first}; SELECT number FROM version"))?;
    let version = number.and_then(|it| it.parse().ok()).ok_or_else(|| super::damaged("it has no version"))?;
    check_version(version, MIGRATIONS.len())
}

fn last_value(client: &mut Client, statements: &str) -> Result<Option<String>> {
    let last_row = client.simple_query(statements)?.into_iter().rev().find_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some(row),
        _ => None,
    });
    Ok(last_row.and_then(|row| row.get(0).map(String::from)))
}

impl Engine for Postgres {
    fn name(&self) -> &'static str {
        "postgres"
    }

    fn transaction(&self, writes: bool, job: Job) -> Result<()> {
        let (pool, begin) = if writes { (&self.writer, BEGIN_WRITING) } else { (&self.readers, BEGIN_READING) };
        let mut connection = pool.take()?;
        // A newer server may have migrated the database since we started.
        let result = version(&mut connection.client, begin).and_then(|_| {
            let transaction = Transaction::new(&mut connection);
            job(&transaction)?;
            transaction.commit()
        });
        if result.is_err() {
            // If this fails too, the connection is gone, and the transaction with it.
            let _ = connection.client.batch_execute("ROLLBACK");
        }
        result
    }
}

fn cause(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

impl From<postgres::Error> for Problem {
    fn from(error: postgres::Error) -> Problem {
        let cause = cause(&error);
        match error.code().map_or("", |state| state.code()) {
            "53100" => super::disk_full(),
            // Bad data, a broken constraint or a limit: the same again would fail again.
            state if ["22", "23", "54"].iter().any(|class| state.starts_with(class)) => {
                Problem::new(422, format!("the database refused this: {cause}"))
            }
            _ => super::unusable(cause),
        }
    }
}
