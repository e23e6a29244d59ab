//! The CPU time and the disk that 100,000 events take, by each way in.

use crate::run::{Run, Storage};
use crate::server::{Server, binary};
use crate::workload::{BATCH, EVENTS_IN_A_TURN, post_session, save_tapes};
use fastrand::Rng;
use std::process::Command;

const EVENTS: usize = 100_000;
const TAPES: usize = 100;
const TURNS: usize = (EVENTS / TAPES).div_ceil(EVENTS_IN_A_TURN);

pub fn measure(run: &mut Run) {
    take(run, "posted in batches", |server, _| {
        let mut random = Rng::with_seed(2);
        (0..EVENTS / BATCH).for_each(|nth| post_session(server, &nth.to_string(), BATCH, &mut random));
    });
    take(run, "from tapes", |server, storage| {
        // They appear all at once, so the time that it takes to write them is not counted as the server's.
        let ready = storage.tapes().with_extension("ready");
        std::fs::create_dir(&ready).unwrap();
        save_tapes(&ready, TAPES, TURNS);
        std::fs::rename(ready, storage.tapes()).unwrap();
        server.wait_for_tapes(TAPES);
        assert!(server.count_events("bench") >= EVENTS);
    });
    take(run, "from spans", |server, _| {
        let folder = tempfile::tempdir().unwrap();
        save_tapes(folder.path(), TAPES, TURNS);
        for tape in std::fs::read_dir(&folder).unwrap() {
            let mut export = Command::new(binary("acpscope"));
            export.env_clear().arg("export").arg(tape.unwrap().path());
            let exported = export.args(["--otlp-endpoint", &server.url, "--record-content"]).output().unwrap();
            assert!(exported.status.success(), "{}", String::from_utf8_lossy(&exported.stderr));
        }
        assert!(server.count_events("bench") >= EVENTS);
    });
}

fn take(run: &mut Run, way: &str, send: impl FnOnce(&Server, &Storage)) {
    let storage = run.storage();
    let server = run.start(&storage);
    let cpu_ms = run.cpu_ms_of(&server, || send(&server, &storage));
    run.report(&format!("100,000 events {way}: CPU"), cpu_ms / 1e3, "s");
    run.report(&format!("100,000 events {way}: disk"), run.megabytes_on_disk(&storage), "MB");
}
