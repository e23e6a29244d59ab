//! `make postgres`: the debugger's own tests with PostgreSQL under them, and what is particular to it.
#![cfg(unix)]

#[path = "../support/cluster.rs"]
mod cluster;
#[path = "../support/debugger.rs"]
mod debugger;
#[path = "../support/mod.rs"]
mod support;

#[path = "../debugger/suite/mod.rs"]
mod suite;

mod connecting;
mod outage;
mod sharing;
mod versions;

use cluster::Cluster;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};

/// An empty database, in a cluster that lives as long as some test uses it.
#[derive(Clone)]
pub struct Database {
    pub location: String,
    cluster: Option<Arc<Cluster>>,
}

impl Database {
    fn new() -> Database {
        Database::with("")
    }

    fn with(options: &str) -> Database {
        static SHARED: Mutex<Weak<Cluster>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap();
        let cluster = shared.upgrade().unwrap_or_else(|| {
            // SCRAM takes a debug build a large part of a second for each connection. `connecting` tests it.
            let mut cluster = Cluster::authenticating_by("password");
            cluster.start(&["fsync=off", "max_connections=500"]);
            Arc::new(cluster)
        });
        *shared = Arc::downgrade(&cluster);
        Database { location: cluster.create_database(options), cluster: Some(cluster) }
    }

    fn at(location: &str) -> Database {
        Database { location: location.into(), cluster: None }
    }

    fn execute(&self, _: &Path, statements: &str) {
        cluster::execute(&self.location, &format!("SET search_path = acpscope; {statements}"));
    }

    /// The statement gives one column of text.
    fn lines(&self, _: &Path, select: &str) -> Vec<String> {
        let mut client = postgres::Client::connect(&self.location, postgres::NoTls).unwrap();
        client.batch_execute("SET search_path = acpscope").unwrap();
        client.query(select, &[]).unwrap().iter().map(|row| row.get(0)).collect()
    }

    fn event_bytes(&self, _: &Path) -> u64 {
        cluster::number(&self.location, "SELECT pg_total_relation_size('acpscope.events')") as u64
    }
}

/// What the debugger says as it refuses to start.
#[track_caller]
fn refusal(url: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let mut command = support::bare(debugger::DEBUGGER);
    let done = support::run(command.args(["--listen", "0", "--db", url, "--tape-dir"]).arg(folder.path()), b"");
    assert!(done.code == Some(2) && !done.stderr.contains("sesame"), "{done:?}");
    done.stderr
}
