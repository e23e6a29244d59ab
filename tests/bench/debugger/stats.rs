//! Totals over 100,000 turns, each with a model call and a tool call.

use crate::run::{Run, elapsed_ms, median_of_nine};
use serde_json::json;
use std::process::Command;

const SESSIONS: usize = 1000;
const TURNS: usize = 100;

pub fn measure(run: &mut Run) {
    let storage = run.storage();
    let server = run.start(&storage);
    if server.try_get("/api/stats").is_err() {
        // A baseline may be older than the route.
        return;
    }
    for session in 0..SESSIONS {
        server.post("/api/traces", &batch(session));
    }
    let mut command = Command::new(run.debugger);
    command.args(["stats", "--since", "all", "--db", &storage.database, "--tape-dir"]).arg(storage.tapes());
    let mut stats = || assert!(command.output().unwrap().status.success());
    stats();
    assert_eq!(server.json("/api/stats?since=all")["total"]["turns"], SESSIONS * TURNS);
    for by in ["day", "project", "agent", "model", "user", "tool", "finding"] {
        let time = median_of_nine(|| elapsed_ms(|| server.get(&format!("/api/stats?since=all&by={by}"))));
        run.report(&format!("100,000 turns by {by} (goal: 200 ms)"), time, "ms");
    }
    let time = median_of_nine(|| elapsed_ms(|| server.get("/api/stats/overview?since=all")));
    run.report("The overview of 100,000 turns", time, "ms");
    run.report("A second `stats` of 100,000 turns (goal: 100 ms)", median_of_nine(|| elapsed_ms(&mut stats)), "ms");
}

fn batch(number: usize) -> String {
    let session = format!("s{number}");
    let mut events = Vec::new();
    for turn in 0..TURNS {
        let timestamp = format!("2026-01-{:02}T{:02}:{:02}:00Z", 1 + number % 30, turn / 60, turn % 60);
        let id = format!("{session}.{turn}");
        for mut event in [
            json!({"id": id, "event_type": "agent_start"}),
            json!({"event_type": "llm_response", "parent_id": id, "model": "gpt-5", "usage": {"input_tokens": 900}}),
            json!({"event_type": "tool_call", "parent_id": id, "tool_name": format!("tool{}", turn % 8)}),
            json!({"event_type": "agent_end", "parent_id": id}),
        ] {
            (event["session_id"], event["timestamp"]) = (json!(session), json!(timestamp));
            events.push(event);
        }
    }
    let config = json!({"project": format!("project{}", number % 20), "user": format!("user{}", number % 7)});
    json!({"sessions": [{"id": session, "agent_name": "bench", "config": config}], "events": events}).to_string()
}
