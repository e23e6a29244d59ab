//! `make bench-debugger`: what the server costs. Linux only; `docs/debugger.md` has the method.
//! Its one argument is how many events to store before search and the list are timed.

#[path = "../proxy/process.rs"]
#[allow(dead_code, reason = "the proxy's benchmark uses the rest")]
mod process;

use process::Process;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const BATCH: usize = 500;

struct Server {
    process: Process,
    url: String,
    client: ureq::Agent,
}

fn main() {
    let stored: usize = std::env::args().nth(1).map_or(1_000_000, |count| count.parse().expect("a number of events"));
    let (folder, binary) = (tempfile::tempdir().unwrap(), process::own_path().replace("examples/bench-", "acpscope-"));
    let row = |name: &str, value: f64, unit: &str| println!("| {name} | {value:.2} {unit} |");
    println!("| Figure | Measured |\n|---|--:|");
    row("Binary", std::fs::metadata(&binary).unwrap().len() as f64 / 1e6, "MB");
    row(
        "Ready, with a new database",
        median(9, |nth| drop(Server::start(&binary, &folder.path().join(nth.to_string())))),
        "ms",
    );
    let server = Server::start(&binary, folder.path());
    std::thread::sleep(Duration::from_secs(1));
    row("Memory when idle", server.process.rss_kib() / 1024.0, "MiB");
    row("A tape's new line to the stream, slowest of 20", tape_delay(&server, folder.path()), "ms");

    let mut random = fastrand::Rng::with_seed(1);
    server.post("/api/sessions", &json!({"id": "single"}).to_string());
    let before = server.process.cpu_ms();
    (0..10_000).for_each(|nth| server.post("/api/traces", &event("single", nth, &mut random).to_string()));
    row("CPU for an event posted singly", (server.process.cpu_ms() - before) / 10_000.0, "ms");
    for route in ["traces?limit=10000", "findings", "trace"] {
        row(
            &format!("10,000 events, `/{route}`"),
            median(9, |_| server.get(&format!("/api/sessions/single/{route}"))),
            "ms",
        );
    }

    let mut posting = Duration::ZERO;
    for session in (0..stored / BATCH).map(|nth| nth.to_string()) {
        let batch = Value::from_iter((0..BATCH).map(|nth| event(&session, nth, &mut random))).to_string();
        let began = Instant::now();
        server.post("/api/sessions", &json!({"id": session}).to_string());
        server.post("/api/traces", &batch);
        posting += began.elapsed();
    }
    row(&format!("Batches of {BATCH}, up to {stored} events"), stored as f64 / posting.as_secs_f64(), "events/s");
    for query in ["query=word19999", "query=module", "query=word1+module", "query=wor", "query=module&session_id=0"] {
        row(&format!("Search, `{query}`"), median(5, |_| server.get(&format!("/api/traces/search?{query}"))), "ms");
    }
    row("The session list, by cost", median(5, |_| server.get("/api/sessions?sort_by=total_cost_usd")), "ms");
}

/// About 400 bytes, with twelve words of which the common ones are very common.
fn event(session: &str, nth: usize, random: &mut fastrand::Rng) -> Value {
    let text = String::from_iter((0..12).map(|_| format!("word{} ", 20_000f64.powf(random.f64()) as u32)));
    let path = format!("src/module/part_{}.rs", random.u32(..500));
    let mut event = match nth % 4 {
        0 => {
            json!({"event_type": "llm_response", "content": text, "usage": {"input_tokens": 900, "output_tokens": 40}, "cost_usd": 0.002})
        }
        1 => json!({"event_type": "decision", "reasoning": text, "confidence": 0.8, "chosen_action": "read"}),
        2 => json!({"event_type": "tool_call", "tool_name": "read", "arguments": {"path": path, "why": text}}),
        _ => json!({"event_type": "tool_result", "tool_name": "read", "result": text, "duration_ms": 12}),
    };
    event["id"] = json!(format!("{:032x}", random.u128(..)));
    (event["session_id"], event["name"], event["metadata"]) = (json!(session), json!("step"), json!({"sequence": nth}));
    event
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

impl Server {
    /// Returns once it has answered.
    fn start(binary: &str, folder: &Path) -> Server {
        let mut command = Command::new(binary);
        command.env_clear().args(["--listen", "0", "--tape-dir"]).arg(folder).arg("--db").arg(folder.join("db"));
        let mut process = Process(command.stdout(Stdio::piped()).spawn().unwrap());
        let first = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let client = ureq::Agent::config_builder().proxy(None).build().into();
        let server = Server { process, url: first.strip_prefix("Listening on ").unwrap().into(), client };
        server.get("/health");
        server
    }

    fn get(&self, path: &str) {
        let response = self.client.get(format!("{}{path}", self.url)).call().unwrap();
        std::io::copy(&mut response.into_body().into_reader(), &mut std::io::sink()).unwrap();
    }

    fn post(&self, path: &str, body: &str) {
        self.client.post(format!("{}{path}", self.url)).send(body).unwrap().body_mut().read_to_vec().unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.0.kill().and_then(|()| self.process.0.wait());
    }
}
