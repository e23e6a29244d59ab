//! A server that has little or nothing to do.

use crate::run::{Run, elapsed_ms, median_of_nine};
use crate::server::Server;
use crate::workload::save_tapes;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::Duration;

const IDLE_TAPES: usize = 3000;
const IDLE: Duration = Duration::from_secs(20);

pub fn start(run: &mut Run) {
    let ready = median_of_nine(|| {
        let storage = run.storage();
        elapsed_ms(|| drop(run.start(&storage)))
    });
    run.report("Ready, with a new database", ready, "ms");
    let storage = run.storage();
    let server = run.start(&storage);
    sleep(Duration::from_secs(1));
    run.report("Memory when idle", server.process.rss_kib() / 1024.0, "MiB");
    run.report("A tape's new line to the stream, slowest of 20", tape_delay_ms(&server, &storage.tapes()), "ms");
}

pub fn idle(run: &mut Run) {
    let storage = run.storage();
    save_tapes(&storage.tapes(), IDLE_TAPES, 1);
    let server = run.start(&storage);
    server.wait_for_tapes(IDLE_TAPES);
    sleep(Duration::from_secs(3));
    let before = server.process.cpu_ms();
    let elapsed = elapsed_ms(|| sleep(IDLE));
    run.report("Idle with 3,000 tapes: CPU", 100.0 * (server.process.cpu_ms() - before) / elapsed, "% of a core");
    run.report("A new line beside those tapes, slowest of 20", tape_delay_ms(&server, &storage.tapes()), "ms");
}

fn tape_delay_ms(server: &Server, folder: &Path) -> f64 {
    let mut tape = std::fs::File::create(folder.join("live.jsonl")).unwrap();
    let mut append = |from: &str, message: Value| {
        writeln!(tape, "{}", json!({"t": 0, "from": from, "line": message.to_string()})).unwrap()
    };
    append("client", json!({"id": 1, "method": "session/prompt", "params": {"sessionId": "live"}}));
    while server.json("/api/sessions?status=running")["total"] == 0 {
        sleep(Duration::from_millis(100));
    }
    let stream = server.client.get(format!("{}/api/sessions/live/stream", server.url)).call().unwrap();
    let mut lines = BufReader::new(stream.into_body().into_reader()).lines();
    let delay = |nth: u64| {
        sleep(Duration::from_millis(7 * nth));
        let update = json!({"sessionUpdate": "tool_call", "toolCallId": nth.to_string()});
        elapsed_ms(|| {
            append("agent", json!({"method": "session/update", "params": {"sessionId": "live", "update": update}}));
            assert!(lines.any(|line| line.unwrap() == "event: trace"));
        })
    };
    (0..20).map(delay).fold(0.0, f64::max)
}
