//! One scenario's run, for one build on one engine.

use crate::Options;
use crate::cluster::{self, Cluster};
use crate::server::Server;
use std::fs;
use std::path::PathBuf;
use std::time::Instant;
use tempfile::TempDir;

pub struct Run<'a> {
    pub options: &'a Options,
    pub figures: Vec<Figure>,
    pub debugger: &'a str,
    /// Nothing for SQLite.
    cluster: Option<&'a Cluster>,
}

pub struct Figure {
    pub name: String,
    pub value: f64,
    pub unit: &'static str,
}

/// A new database and an empty folder of tapes.
pub struct Storage {
    folder: TempDir,
    pub database: String,
}

impl Storage {
    pub fn tapes(&self) -> PathBuf {
        self.folder.path().join("tapes")
    }
}

impl<'a> Run<'a> {
    pub fn new(debugger: &'a str, cluster: Option<&'a Cluster>, options: &'a Options) -> Run<'a> {
        Run { options, figures: Vec::new(), debugger, cluster }
    }

    pub fn report(&mut self, name: &str, value: f64, unit: &'static str) {
        self.figures.push(Figure { name: name.into(), value, unit });
    }

    pub fn storage(&self) -> Storage {
        let folder = tempfile::tempdir().unwrap();
        let database = match self.cluster {
            Some(cluster) => cluster.create_database(""),
            None => folder.path().join("db").display().to_string(),
        };
        let storage = Storage { folder, database };
        fs::create_dir(storage.tapes()).unwrap();
        storage
    }

    pub fn start(&self, storage: &Storage) -> Server {
        Server::start(self.debugger, storage)
    }

    /// The server's and PostgreSQL's together.
    pub fn cpu_ms(&self, server: &Server) -> f64 {
        server.process.cpu_ms() + self.cluster.map_or(0.0, cluster_cpu_ms)
    }

    pub fn cpu_ms_of(&self, server: &Server, work: impl FnOnce()) -> f64 {
        let before = self.cpu_ms(server);
        work();
        self.cpu_ms(server) - before
    }

    /// With all that has been committed, and without the write-ahead log, whose size is bounded.
    pub fn megabytes_on_disk(&self, storage: &Storage) -> f64 {
        let bytes = match self.cluster {
            Some(_) => cluster::number(&storage.database, "SELECT pg_database_size(current_database())"),
            None => {
                let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
                rusqlite::Connection::open(&storage.database).unwrap().query_row(size, [], |row| row.get(0)).unwrap()
            }
        };
        bytes as f64 / 1e6
    }
}

/// Of PostgreSQL's first process and all its children, whether they have ended or not.
fn cluster_cpu_ms(cluster: &Cluster) -> f64 {
    const MILLIS_IN_A_TICK: f64 = 10.0;
    let lock_file = fs::read_to_string(cluster.folder.path().join("data/postmaster.pid")).unwrap();
    let first = lock_file.lines().next().unwrap();
    let mut ticks = 0.0;
    for process in fs::read_dir("/proc").unwrap().flatten() {
        let Ok(stat) = fs::read_to_string(process.path().join("stat")) else { continue };
        // After the name come the state and the parent's id, and from the twelfth field on, four CPU times.
        let fields = Vec::from_iter(stat.rsplit(')').next().unwrap().split_whitespace());
        if process.file_name() == first || fields[1] == first {
            ticks += fields[11..15].iter().map(|field| field.parse::<f64>().unwrap()).sum::<f64>();
        }
    }
    ticks * MILLIS_IN_A_TICK
}

pub fn elapsed_ms(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64() * 1e3
}

pub fn median_of_nine(mut measure: impl FnMut() -> f64) -> f64 {
    let mut values = [(); 9].map(|()| measure());
    values.sort_by(f64::total_cmp);
    values[4]
}
