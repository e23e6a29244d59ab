//! The routes that answer for all of a long session.

use crate::run::{Run, Storage, median_of_nine};
use crate::server::Server;
use crate::workload::{EVENTS_IN_A_TURN, STEPS_IN_A_TURN, post_session, save_tapes};
use fastrand::Rng;

const EVENTS: usize = 10_000;
const STEPS: usize = 50_000;
/// Under `/api/sessions/ID/`. `LAST` stands for the id of the last event.
const ROUTES: [&str; 11] = [
    "trace",
    "export",
    "tree",
    "steps",
    "findings",
    "checkpoints",
    "replay",
    "replay?mode=failure",
    "traces?limit=10000&full=true",
    "traces/LAST/state",
    "traces/LAST/similar",
];

/// A store with one session, whose id is 0.
struct Stored {
    how: &'static str,
    storage: Storage,
}

fn posted_and_taped(run: &Run, events_posted: usize, turns_taped: usize) -> [Stored; 2] {
    let (posted, taped) = (run.storage(), run.storage());
    post_session(&run.start(&posted), "0", events_posted, &mut Rng::with_seed(1));
    save_tapes(&taped.tapes(), 1, turns_taped);
    run.start(&taped).wait_for_tapes(1);
    [Stored { how: "posted", storage: posted }, Stored { how: "from a tape", storage: taped }]
}

/// The first request is to a server that has just started, with the database in the system's cache.
pub fn steps(run: &mut Run) {
    for Stored { how, storage } in posted_and_taped(run, EVENTS, EVENTS.div_ceil(EVENTS_IN_A_TURN)) {
        let ask = |server: &Server| {
            run.cpu_ms_of(server, || {
                ["/api/sessions/0/steps", "/api/sessions/0/findings"].into_iter().for_each(|path| server.get(path))
            })
        };
        let first = median_of_nine(|| ask(&run.start(&storage)));
        let server = run.start(&storage);
        let repeated = median_of_nine(|| ask(&server));
        run.report(&format!("`/steps` and `/findings` of 10,000 events {how}, first: CPU"), first, "ms");
        run.report(&format!("`/steps` and `/findings` of 10,000 events {how}, repeated: CPU"), repeated, "ms");
    }
}

/// Each route has a new server, since a process's peak never falls.
pub fn memory(run: &mut Run) {
    for Stored { how, storage } in posted_and_taped(run, (STEPS * 4).div_ceil(3), STEPS / STEPS_IN_A_TURN) {
        let last = last_event_id(&run.start(&storage));
        for route in ROUTES {
            let server = run.start(&storage);
            server.get(&format!("/api/sessions/0/{}", route.replace("LAST", &last)));
            run.report(
                &format!("`/{route}` of 50,000 steps {how}: peak"),
                server.process.peak_rss_kib().unwrap() / 1024.0,
                "MiB",
            );
        }
    }
}

fn last_event_id(server: &Server) -> String {
    let events = server.json("/api/sessions/0")["session"]["event_count"].as_u64().unwrap();
    let last = server.json(&format!("/api/sessions/0/traces?offset={}", events - 1));
    last["traces"][0]["id"].as_str().unwrap().into()
}
