//! `make bench-debugger`: what the server costs. Linux only; `docs/debugger.md` has the method.
//! Its arguments are how many events to store before the queries are timed, and the engines.

#[path = "../../support/cluster.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod cluster;
#[path = "../proxy/process.rs"]
#[allow(dead_code, reason = "the proxy's benchmark uses the rest")]
mod process;

mod fleet;
mod server;
mod store;

use serde_json::{Value, json};
use server::Server;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::time::{Duration, Instant};

fn main() {
    let mut arguments = std::env::args().skip(1);
    let stored = arguments.next().and_then(|count| count.parse().ok()).expect("a number of events");
    for engine in arguments {
        println!("\n| Figure | {engine} |\n|---|--:|");
        let folder = tempfile::tempdir().unwrap();
        let mut cluster = (engine == "postgres").then(cluster::Cluster::new);
        cluster.iter_mut().for_each(|cluster| cluster.start(&[]));
        let create = |nth| match &cluster {
            Some(cluster) => cluster.create_database(""),
            None => folder.path().join(format!("db{nth}")).display().to_string(),
        };
        let databases = Vec::from_iter((0..9).map(create));
        row("Ready, with a new database", median(9, |nth| drop(Server::start(&databases[nth], folder.path()))), "ms");

        let server = Server::start(&databases[0], folder.path());
        std::thread::sleep(Duration::from_secs(1));
        row("Memory when idle", server.process.rss_kib() / 1024.0, "MiB");
        row("A tape's new line to the stream, slowest of 20", tape_delay(&server, folder.path()), "ms");
        store::one_session(&server);
        store::fill(&server, stored);
        let bytes = match cluster {
            Some(_) => cluster::number(&databases[0], "SELECT pg_database_size(current_database())") as u64,
            None => std::fs::metadata(&databases[0]).unwrap().len(),
        };
        row("On disk", bytes as f64 / 1e6, "MB");
        store::queries(&server);
        fleet::report(&server);
    }
}

fn row(name: &str, value: f64, unit: &str) {
    println!("| {name} | {value:.2} {unit} |");
}

/// Of which the common ones are very common.
fn words(count: usize, random: &mut fastrand::Rng) -> String {
    (0..count).map(|_| format!("word{} ", 20_000f64.powf(random.f64()) as u32)).collect()
}

fn median(runs: usize, mut work: impl FnMut(usize)) -> f64 {
    let mut times = Vec::from_iter((0..runs).map(|nth| {
        let began = Instant::now();
        work(nth);
        began.elapsed()
    }));
    times.sort();
    times[runs / 2].as_secs_f64() * 1e3
}

fn tape_delay(server: &Server, folder: &Path) -> f64 {
    let mut tape = std::fs::File::create(folder.join("live.jsonl")).unwrap();
    let mut append = |from: &str, message: Value| {
        writeln!(tape, "{}", json!({"t": 0, "from": from, "line": message.to_string()})).unwrap()
    };
    append("client", json!({"id": 1, "method": "session/prompt", "params": {"sessionId": "live"}}));
    std::thread::sleep(Duration::from_secs(1));
    let stream = server.client.get(format!("{}/api/sessions/live/stream", server.url)).call().unwrap();
    let mut lines = BufReader::new(stream.into_body().into_reader()).lines();
    let delay = |nth: u64| {
        std::thread::sleep(Duration::from_millis(7 * nth));
        let (began, update) = (Instant::now(), json!({"sessionUpdate": "tool_call", "toolCallId": nth.to_string()}));
        append("agent", json!({"method": "session/update", "params": {"sessionId": "live", "update": update}}));
        assert!(lines.any(|line| line.unwrap() == "event: trace"));
        began.elapsed()
    };
    (0..20).map(delay).max().unwrap().as_secs_f64() * 1e3
}
