//! Events posted to the API, and the queries over them.

use crate::{Server, median, row, words};
use fastrand::Rng;
use serde_json::{Value, json};
use std::time::{Duration, Instant};

const BATCH: usize = 500;

pub fn one_session(server: &Server) {
    let mut random = Rng::with_seed(1);
    server.post("/api/sessions", &json!({"id": "single"}).to_string());
    let (before, began) = (server.process.cpu_ms(), Instant::now());
    (0..10_000).for_each(|nth| server.post("/api/traces", &event("single", nth, &mut random).to_string()));
    row("The server's CPU for an event posted singly", (server.process.cpu_ms() - before) / 10_000.0, "ms");
    row("Events posted singly", 10_000.0 / began.elapsed().as_secs_f64(), "events/s");
}

pub fn fill(server: &Server, stored: usize) {
    let (mut random, mut posting) = (Rng::with_seed(2), Duration::ZERO);
    for session in (0..stored / BATCH).map(|nth| nth.to_string()) {
        let batch = Value::from_iter((0..BATCH).map(|nth| event(&session, nth, &mut random))).to_string();
        let began = Instant::now();
        server.post("/api/sessions", &json!({"id": session}).to_string());
        server.post("/api/traces", &batch);
        posting += began.elapsed();
    }
    row(&format!("Batches of {BATCH}, up to {stored} events"), stored as f64 / posting.as_secs_f64(), "events/s");
}

pub fn queries(server: &Server) {
    let time = |path: &str| row(&format!("`{path}`"), median(9, |_| drop(server.get(path))), "ms");
    for route in ["traces?limit=10000", "findings", "trace"] {
        time(&format!("/api/sessions/single/{route}"));
    }
    for query in ["word19999", "module", "word1+module", "wor", "module&session_id=0"] {
        time(&format!("/api/traces/search?query={query}"));
    }
    time("/api/sessions?sort_by=total_cost_usd");
}

/// About 400 bytes.
fn event(session: &str, nth: usize, random: &mut Rng) -> Value {
    let text = words(12, random);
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
