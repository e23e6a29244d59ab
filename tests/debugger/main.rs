//! The debugger's server, tested on the built binary, with SQLite.
#![cfg(all(unix, feature = "debugger"))]

#[path = "../support/debugger.rs"]
mod debugger;
#[path = "../support/mod.rs"]
mod support;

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

    fn event_bytes(&self, folder: &Path) -> u64 {
        folder.join("data").read_dir().unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
    }
}
