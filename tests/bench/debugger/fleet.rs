//! A hundred real proxies that report at once, each between a client and an agent played from a tape.

use crate::server::{Server, binary};
use crate::{median, row, words};
use serde_json::{Value, json};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const PROXIES: usize = 100;
const SECONDS: usize = 30;
const TOOLS: usize = 5;

pub fn report(server: &Server) {
    // What one turn gives, and what a connection adds, when nothing else is going on.
    let [one, two] = [1, 2].map(|turns| run(server, &format!("alone-{turns}"), 1, turns, 0.0).stored);
    for pace in [0.2, 1.0, 2.0, 5.0] {
        let turns = (SECONDS as f64 * pace) as usize;
        let sent = (PROXIES * (one + (turns - 1) * (two - one))) as f64;
        let run = run(server, &format!("fleet-{turns}"), PROXIES, turns, 1.0 / pace);
        let name = format!("{PROXIES} proxies, {:.0} events/s", sent / SECONDS as f64);
        row(&format!("{name}: stored"), 100.0 * run.stored as f64 / sent, "%");
        row(&format!("{name}: the run took"), run.seconds, "s");
        row(&format!("{name}: the server's CPU"), run.cpu_ms / run.seconds / 10.0, "% of a core");
        row(&format!("{name}: the session list, 95th percentile"), run.list_ms, "ms");
    }
    row("Memory after that", server.process.rss_kib() / 1024.0, "MiB");
}

struct Run {
    stored: usize,
    seconds: f64,
    cpu_ms: f64,
    list_ms: f64,
}

fn run(server: &Server, agent: &str, proxies: usize, turns: usize, turn_seconds: f64) -> Run {
    let (folder, acpscope) = (tempfile::tempdir().unwrap(), binary("acpscope"));
    let tapes = Vec::from_iter((0..proxies).map(|nth| {
        let path = folder.path().join(format!("{nth}.jsonl"));
        std::fs::write(&path, tape(agent, &format!("{agent}-{nth}"), turns, turn_seconds)).unwrap();
        path
    }));
    let (began, cpu_before) = (Instant::now(), server.process.cpu_ms());
    let mut running = Vec::from_iter(tapes.iter().map(|tape| {
        let mut command = Command::new(&acpscope);
        command.env_clear().arg("rerun").arg(tape).arg("--cwd").arg(folder.path());
        command.args(["--", &acpscope, "--otlp-endpoint", &server.url, "--record-content"]);
        command.args(["--", &acpscope, "replay", "--pace"]).arg(tape);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }));
    let mut lists = Vec::new();
    while !running.is_empty() {
        lists.push(median(1, |_| drop(server.get("/api/sessions"))));
        std::thread::sleep(Duration::from_millis(200));
        running.retain_mut(|client| client.try_wait().unwrap().is_none());
    }
    let (seconds, cpu_ms) = (began.elapsed().as_secs_f64(), server.process.cpu_ms() - cpu_before);
    lists.sort_by(f64::total_cmp);
    Run { stored: settled(server, agent), seconds, cpu_ms, list_ms: lists[lists.len() * 95 / 100] }
}

/// The count of an agent's events, once the server has done the requests whose senders have gone.
fn settled(server: &Server, agent: &str) -> usize {
    let mut last = None;
    loop {
        let list = server.json(&format!("/api/sessions?agent_name={agent}&limit=1000"));
        let count =
            list["sessions"].as_array().unwrap().iter().map(|it| it["event_count"].as_u64().unwrap() as usize).sum();
        if last.replace(count) == Some(count) {
            return count;
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}

/// Each turn has five tool calls, each with 1 KB of output, and a reply.
fn tape(agent: &str, session: &str, turns: usize, turn_seconds: f64) -> String {
    let (mut lines, mut t, mut random) = (String::new(), 0.0, fastrand::Rng::with_seed(3));
    let mut say = |pause: f64, from: &str, mut message: Value| {
        (t, message["jsonrpc"]) = (t + pause, json!("2.0"));
        lines += &format!("{}\n", json!({"t": t, "from": from, "line": message.to_string()}));
    };
    let update = |update| json!({"method": "session/update", "params": {"sessionId": session, "update": update}});
    let text = |text: &str| json!({"type": "text", "text": text});
    say(0.0, "client", json!({"id": "a", "method": "initialize", "params": {"protocolVersion": 1}}));
    say(0.0, "agent", json!({"id": "a", "result": {"protocolVersion": 1, "agentInfo": {"name": agent}}}));
    say(0.0, "client", json!({"id": "b", "method": "session/new", "params": {"cwd": "/project", "mcpServers": []}}));
    say(0.0, "agent", json!({"id": "b", "result": {"sessionId": session}}));
    for turn in 0..turns {
        let prompt = json!({"sessionId": session, "prompt": [text("Find the fault")]});
        say(0.0, "client", json!({"id": turn, "method": "session/prompt", "params": prompt}));
        for id in (0..TOOLS).map(|nth| format!("{turn}-{nth}")) {
            let output = words(125, &mut random);
            let call =
                json!({"sessionUpdate": "tool_call", "toolCallId": id, "kind": "read", "title": format!("Read {id}")});
            let end = json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed", "rawOutput": output});
            say(0.0, "agent", update(call));
            say(turn_seconds / TOOLS as f64, "agent", update(end));
        }
        say(0.0, "agent", update(json!({"sessionUpdate": "agent_message_chunk", "content": text("Found it.")})));
        say(0.0, "agent", json!({"id": turn, "result": {"stopReason": "end_turn"}}));
    }
    lines
}
