//! PostgreSQL goes away under load.

use crate::Database;
use crate::cluster::Cluster;
use crate::debugger::{Debugger, each};
use crate::support::wait_for;
use serde_json::json;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Left to itself, a server with these settings acknowledges a commit before it has logged it.
const CARELESS: [&str; 3] = ["fsync=off", "synchronous_commit=off", "wal_writer_delay=10s"];

#[test]
fn a_crash_gives_503_and_then_recovery_and_nothing_acknowledged_is_lost() {
    let mut cluster = Cluster::new();
    cluster.start(&CARELESS);
    let it = Debugger::start_on(Database::at(&cluster.create_database("")));
    it.session("s", json!([]));
    let (answers, done) = (Mutex::new(Vec::new()), AtomicBool::new(false));
    let send = |sender| {
        for id in (0..).map(|nth| format!("{sender}-{nth}")).take_while(|_| !done.load(Relaxed)) {
            let event = json!({"session_id": "s", "id": id, "event_type": "x", "content": "findable"});
            let status = it.send("POST", "/api/traces", &[], event.to_string().as_bytes()).0;
            answers.lock().unwrap().push((status, id));
        }
    };
    let wait_for_more = |status, count| {
        let seen = || answers.lock().unwrap().iter().filter(|answer| answer.0 == status).count();
        let before = seen();
        wait_for("answers", || (seen() >= before + count).then_some(()));
    };
    std::thread::scope(|scope| {
        (0..4).for_each(|sender| _ = scope.spawn(move || send(sender)));
        for _ in 0..2 {
            wait_for_more(202, 50);
            cluster.crash();
            wait_for_more(503, 8);
            assert_eq!(it.send("GET", "/health", &[], b"").0, 503);
            cluster.start(&CARELESS);
        }
        wait_for_more(202, 50);
        done.store(true, Relaxed);
    });
    wait_for("readers", || (it.send("GET", "/health", &[], b"").0 == 200).then_some(()));

    let stored = each(&it.get("/api/sessions/s/tree")["events"], "id");
    let stored = BTreeSet::from_iter(stored.split(' '));
    for (status, id) in answers.into_inner().unwrap() {
        assert!(status == 503 || status == 202 && stored.contains(&*id), "{id} was answered {status}");
    }
    assert_eq!(it.get("/api/sessions/s")["session"]["event_count"], stored.len());
    assert_eq!(it.get("/api/traces/search?query=findable")["total"], stored.len().min(10_000));
}
