//! A PostgreSQL server of our own, on a free loopback port.

use postgres::{Client, NoTls};
use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use tempfile::TempDir;

pub const PASSWORD: &str = "open-sesame";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Cluster {
    pub port: u16,
    pub folder: TempDir,
    server: Option<Child>,
    databases: AtomicU32,
}

impl Cluster {
    /// Made, and not yet started.
    pub fn new() -> Cluster {
        Cluster::authenticating_by("scram-sha-256")
    }

    pub fn authenticating_by(method: &str) -> Cluster {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let cluster = Cluster { port, folder: TempDir::new().unwrap(), server: None, databases: AtomicU32::new(0) };
        std::os::unix::fs::chown(&cluster.folder, is_root().then_some(NOBODY), None).unwrap();
        fs::write(cluster.folder.path().join("password"), PASSWORD).unwrap();
        cluster.run(
            &program("initdb"),
            &format!("-D data -U team --pwfile password -A {method} -E UTF8 --no-locale --no-sync"),
        );
        cluster
    }

    /// Runs a program in the cluster's folder, as the server's user.
    pub fn run(&self, program: &Path, arguments: &str) {
        let done = self.command(program).args(arguments.split(' ')).output().unwrap();
        assert!(done.status.success(), "{}: {}", program.display(), String::from_utf8_lossy(&done.stderr));
    }

    /// Returns once it answers. Each setting is `name=value`.
    pub fn start(&mut self, settings: &[&str]) {
        let (mut command, log) = (self.command(&program("postgres")), self.folder.path().join("log"));
        command.args(["-D", "data", "-h", "127.0.0.1", "-p", &self.port.to_string(), "-k"]).arg(self.folder.path());
        command.args(settings.iter().flat_map(|setting| ["-c", setting])).stderr(File::create(&log).unwrap());
        self.server = Some(command.spawn().unwrap());
        while Client::connect(&self.url("postgres"), NoTls).is_err() {
            let ended = self.server.as_mut().unwrap().try_wait().unwrap();
            assert!(ended.is_none(), "{}", fs::read_to_string(&log).unwrap());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// With no checkpoint, so the next start has to recover as from a crash.
    pub fn crash(&mut self) {
        let Some(mut server) = self.server.take() else { return };
        if server.try_wait().unwrap().is_none() {
            // SAFETY: no memory is involved, and the child is unreaped, so the id is still its own.
            unsafe { libc::kill(server.id() as i32, libc::SIGQUIT) };
        }
        server.wait().unwrap();
    }

    /// Returns its URL.
    pub fn create_database(&self, options: &str) -> String {
        let name = format!("db{}", self.databases.fetch_add(1, Relaxed));
        execute(&self.url("postgres"), &format!("CREATE DATABASE {name} {options}"));
        self.url(&name)
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://team:{PASSWORD}@127.0.0.1:{}/{database}", self.port)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&self.folder);
        if is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash();
    }
}

pub fn execute(url: &str, statements: &str) {
    Client::connect(url, NoTls).unwrap().batch_execute(statements).unwrap();
}

pub fn number(url: &str, query: &str) -> i64 {
    Client::connect(url, NoTls).unwrap().query_one(query, &[]).unwrap().get(0)
}

fn is_root() -> bool {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

/// Debian keeps the server's programs off the `PATH`.
fn program(name: &str) -> PathBuf {
    let folder = Command::new("pg_config").arg("--bindir").output().expect("these tests need PostgreSQL's pg_config");
    Path::new(String::from_utf8(folder.stdout).unwrap().trim()).join(name)
}
