//! A hundred real proxies that report at once, each between a client and an agent played from a tape.

use crate::run::{Run, elapsed_ms};
use crate::server::{Server, binary};
use crate::workload::Tape;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const PROXIES: usize = 100;
const SECONDS: f64 = 30.0;

pub fn measure(run: &mut Run) {
    let storage = run.storage();
    let server = run.start(&storage);
    // What one turn gives, and what a connection adds, when nothing else is going on.
    let [one, two] = [1, 2].map(|turns| play(&server, &format!("alone-{turns}"), 1, turns, 0.0).stored);
    for &pace in &run.options.paces {
        let turns = (SECONDS * pace) as usize;
        let sent = (PROXIES * (one + (turns - 1) * (two - one))) as f64;
        let cpu_before = run.cpu_ms(&server);
        let played = play(&server, &format!("fleet-{turns}"), PROXIES, turns, 1.0 / pace);
        let cpu_ms = run.cpu_ms(&server) - cpu_before;
        let name = format!("{PROXIES} proxies, {:.0} events/s", (sent / SECONDS / 10.0).round() * 10.0);
        run.report(&format!("{name}: stored"), 100.0 * played.stored as f64 / sent, "%");
        run.report(&format!("{name}: the run took"), played.seconds, "s");
        run.report(&format!("{name}: CPU for a stored event"), 1e3 * cpu_ms / played.stored as f64, "µs");
        run.report(&format!("{name}: the session list, 95th percentile"), played.list_ms, "ms");
    }
    run.report("Memory after that", server.process.rss_kib() / 1024.0, "MiB");
}

struct Played {
    stored: usize,
    seconds: f64,
    list_ms: f64,
}

fn play(server: &Server, agent: &str, proxies: usize, turns: usize, turn_seconds: f64) -> Played {
    let (folder, acpscope) = (tempfile::tempdir().unwrap(), binary("acpscope"));
    let tapes = Vec::from_iter((0..proxies).map(|nth| {
        let path = folder.path().join(format!("{nth}.jsonl"));
        Tape { agent, session: &format!("{agent}-{nth}"), turns, turn_seconds }.save(&path);
        path
    }));
    let began = Instant::now();
    let mut running = Vec::from_iter(tapes.iter().map(|tape| {
        let mut command = Command::new(&acpscope);
        command.env_clear().arg("rerun").arg(tape).arg("--cwd").arg(folder.path());
        command.args(["--", &acpscope, "--otlp-endpoint", &server.url, "--record-content"]);
        command.args(["--", &acpscope, "replay", "--pace"]).arg(tape);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }));
    let mut lists = Vec::new();
    while !running.is_empty() {
        lists.push(list_ms(server));
        std::thread::sleep(Duration::from_millis(200));
        running.retain_mut(|client| client.try_wait().unwrap().is_none());
    }
    let seconds = began.elapsed().as_secs_f64();
    lists.sort_by(f64::total_cmp);
    Played { stored: settled(server, agent), seconds, list_ms: lists[lists.len() * 95 / 100] }
}

/// A server that has run out of connections refuses the list, which counts as waiting for ever.
fn list_ms(server: &Server) -> f64 {
    let mut is_refused = false;
    let millis = elapsed_ms(|| is_refused = server.try_get("/api/sessions").is_err());
    if is_refused { f64::INFINITY } else { millis }
}

/// The count of an agent's events, once the server has done the requests whose senders have gone.
fn settled(server: &Server, agent: &str) -> usize {
    let mut last = None;
    loop {
        if list_ms(server).is_finite() {
            let count = server.count_events(agent);
            if last.replace(count) == Some(count) {
                return count;
            }
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}
