//! Where everything is kept. All SQL is in this module, and all that is particular to an engine is behind `Engine`.

mod agent_logs;
mod checkpoints;
mod compression;
mod connections;
mod deletion;
mod events;
mod expiry;
#[cfg(feature = "postgres")]
mod postgres;
mod reindex;
mod search;
mod sessions;
mod sql;
mod sqlite;
mod steps;
mod tallies;
mod terms;
mod turn_figures;
mod turn_filter;
mod turns;

pub use agent_logs::ReadLog;
pub use connections::Connection;
pub use deletion::Deletion;
pub use events::{EventOrigin, EventQuery, ListedEvent, PreparedEvent, Repeat};
#[cfg(feature = "postgres")]
pub use postgres::Address;
pub use search::{Search, UNSEARCHED};
pub use sessions::{ORDERS, SessionFilter, SessionPage};
pub use tallies::{StoredTally, TallyKey, TallyKind, TurnTally};
pub use terms::SearchTerms;
pub use turn_figures::{Facet, SessionLabels, TurnFigures};
pub use turn_filter::TurnFilter;
pub use turns::{ModelShare, TurnRow, TurnsUpdate};

use super::problem::{Problem, Result, catching_panics};
use crate::monitor::Monitor;
use compression::{deflate, inflate};
use parking_lot::{FairMutex, FairMutexGuard};
use sql::{Engine, Sql};
use std::fmt::Display;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// What a project, agent, model or user that no source named is grouped under, and asked for by.
pub const UNKNOWN: &str = "(unknown)";

/// Another server's writes wake nobody here, so a waiter looks this often.
const POLL: Duration = Duration::from_millis(200);
/// For a turn to write, or for a connection.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Store {
    engine: Box<dyn Engine>,
    /// Writers are served as they come. A proxy that is about to exit cannot wait while later ones go first.
    turn: FairMutex<()>,
    writes: Monitor<u64>,
    is_full: AtomicBool,
}

/// One transaction.
pub struct Tx<'a>(&'a dyn Sql);

impl Store {
    pub fn sqlite(path: &Path) -> Result<Store> {
        sqlite::Sqlite::open(path).map(Store::on)
    }

    #[cfg(feature = "postgres")]
    pub fn postgres(address: &Address) -> Result<Store> {
        postgres::Postgres::open(address).map(Store::on)
    }

    fn on(engine: impl Engine + 'static) -> Store {
        let store = Store {
            engine: Box::new(engine),
            turn: FairMutex::default(),
            writes: Monitor::default(),
            is_full: AtomicBool::new(false),
        };
        store.finish_reindexing();
        store
    }

    pub fn engine(&self) -> &'static str {
        self.engine.name()
    }

    /// Fails if the database cannot be reached, or if what is written to it would not last.
    pub fn check(&self) -> Result<()> {
        self.engine.check()?;
        self.read(|tx| tx.session_key("")).map(|_| ())
    }

    /// A write has found the disk full, and none has succeeded since.
    pub fn is_full(&self) -> bool {
        self.is_full.load(Relaxed)
    }

    /// The job sees the store as it was at one moment, and holds up no writer.
    pub fn read<T>(&self, job: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.transaction(false, job)
    }

    /// All of the job is stored, or none of it.
    pub fn write<T>(&self, job: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let _turn = self.take_turn()?;
        let done = self.transaction(true, job).inspect_err(|problem| {
            self.is_full.fetch_or(problem.is_disk_full(), Relaxed);
        })?;
        self.is_full.store(false, Relaxed);
        *self.writes.lock() += 1;
        self.writes.notify();
        Ok(done)
    }

    /// Waits until something may have been written since the count of writes was `seen`. Returns the count.
    pub fn wait_for_write(&self, seen: u64) -> u64 {
        *self.writes.wait(self.writes.lock(), Some(Instant::now() + POLL), &|writes| *writes != seen)
    }

    fn take_turn(&self) -> Result<FairMutexGuard<'_, ()>> {
        self.turn.try_lock_for(PATIENCE).ok_or_else(busy)
    }

    /// A job that panics is rolled back like one that fails, so its connection is fit for the next.
    fn transaction<T>(&self, writes: bool, job: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        let mut result = None;
        let run = |sql: &dyn Sql| catching_panics(|| job(&Tx(sql))).map(|done| result = Some(done));
        self.engine.transaction(writes, Box::new(run))?;
        Ok(result.expect("the job succeeded"))
    }
}

fn damaged(error: impl Display) -> Problem {
    Problem::new(500, format!("the database is damaged: {error}"))
}

fn unusable(cause: impl Display) -> Problem {
    Problem::new(503, format!("the database cannot be used: {cause}"))
}

fn busy() -> Problem {
    unusable("it has been busy for 30 seconds")
}

fn disk_full() -> Problem {
    Problem::new(507, "the database's disk is full or takes no more, so nothing of this was stored")
}
