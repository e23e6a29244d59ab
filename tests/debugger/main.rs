//! The debugger's server, tested on the built binary, with SQLite.
#![cfg(all(unix, feature = "debugger"))]

#[path = "../support/debugger.rs"]
mod debugger;
#[path = "../support/mod.rs"]
mod support;

mod agent_history;
mod agent_logs;
mod disk;
mod manual;
mod mcp_bounds;
mod mcp_protocol;
mod sqlite;
mod suite;

use std::path::Path;

pub struct Database {
    /// From the debugger's own folder.
    pub location: String,
}

impl Database {
    fn new() -> Database {
        Database { location: "data/db".into() }
    }

    fn open(&self, folder: &Path) -> rusqlite::Connection {
        rusqlite::Connection::open(folder.join(&self.location)).unwrap()
    }

    fn execute(&self, folder: &Path, statements: &str) {
        self.open(folder).execute_batch(statements).unwrap();
    }

    /// The statement gives one column of text.
    fn lines(&self, folder: &Path, select: &str) -> Vec<String> {
        let database = self.open(folder);
        let mut statement = database.prepare(select).unwrap();
        statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    fn event_bytes(&self, folder: &Path) -> u64 {
        let select = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        self.open(folder).query_row(select, [], |row| row.get::<_, i64>(0)).unwrap() as u64
    }
}
