//! Events posted to the API, and the queries over them.

use crate::run::{Run, elapsed_ms, median_of_nine};
use crate::workload::{BATCH, event, post_session};
use fastrand::Rng;
use serde_json::json;

const SINGLY: usize = 10_000;
const PATHS: [&str; 8] = [
    "/api/sessions/single/traces?limit=10000",
    "/api/sessions/single/trace",
    "/api/traces/search?query=word19999",
    "/api/traces/search?query=module",
    "/api/traces/search?query=word1+module",
    "/api/traces/search?query=wor",
    "/api/traces/search?query=module&session_id=0",
    "/api/sessions?sort_by=total_cost_usd",
];

pub fn measure(run: &mut Run) {
    let (storage, mut random, stored) = (run.storage(), Rng::with_seed(1), run.options.events);
    let server = run.start(&storage);

    server.post("/api/sessions", &json!({"id": "single"}).to_string());
    let cpu_ms = run.cpu_ms_of(&server, || {
        (0..SINGLY).for_each(|nth| server.post("/api/traces", &event("single", nth, &mut random).to_string()))
    });
    run.report("An event posted singly: CPU", cpu_ms / SINGLY as f64, "ms");

    let millis =
        elapsed_ms(|| (0..stored / BATCH).for_each(|nth| post_session(&server, &nth.to_string(), BATCH, &mut random)));
    run.report(&format!("Batches of {BATCH}, up to {stored} events"), stored as f64 / millis * 1e3, "events/s");
    run.report("Those on disk", run.megabytes_on_disk(&storage), "MB");

    for path in PATHS {
        run.report(&format!("`{path}`"), median_of_nine(|| elapsed_ms(|| server.get(path))), "ms");
    }
}
