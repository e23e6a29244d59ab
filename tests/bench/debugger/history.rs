//! `stats --agent-history` on 500 sessions that it has not seen, and then again.

use crate::process::Process;
use crate::run::{Run, elapsed_ms, median_of_nine};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

const SESSIONS: usize = 500;
const BYTES: usize = 28_000_000;
const HOME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/agent-logs/home");

struct Sample {
    /// Up to the session's id.
    path: &'static str,
    id: &'static str,
}

const SAMPLES: [Sample; 2] = [
    Sample { path: ".claude/projects/-home-user-project/", id: "a5ec86fe-0556-4b00-8022-f430fabf53d0" },
    Sample {
        path: ".codex/sessions/2026/12/26/rollout-2026-12-26T19-37-20-",
        id: "01a2b3db-8e2d-7660-bbc9-2aa36ebebc3b",
    },
];

pub fn measure(run: &mut Run) {
    let (home, storage, debugger) = (tempfile::tempdir().unwrap(), run.storage(), run.debugger);
    save_logs(home.path());
    let stats = || {
        let mut command = Command::new(debugger);
        command.env_clear().args(["stats", "--by", "model", "--since", "2026-12-01", "--db", &storage.database]);
        command.arg("--tape-dir").arg(storage.tapes()).args(["--agent-history", "--agent-home"]).arg(home.path());
        Process(command.stdout(Stdio::null()).spawn().unwrap()).wait()
    };
    let first = stats();
    run.report("500 sessions of agent history (28 MB): CPU", first.cpu_ms, "ms");
    run.report("Its peak memory", first.peak_rss_kib / 1024.0, "MiB");
    run.report("Again, with nothing new", median_of_nine(|| elapsed_ms(|| _ = stats())), "ms");
}

/// A session repeats its sample's turn, a minute apart and with other ids, until it has its share of the bytes.
fn save_logs(home: &Path) {
    let mut bytes = 0;
    for nth in 0..SESSIONS {
        let Sample { path, id } = SAMPLES[nth % SAMPLES.len()];
        let own_id = format!("{}{nth:04}", &id[..id.len() - 4]);
        let turn = fs::read_to_string(format!("{HOME}/{path}{id}.jsonl")).unwrap().replace(id, &own_id);
        let hour_and_minute = &turn.split_once("\"2026-12-26T").unwrap().1[..6];
        let (mut log, mut minute) = (String::new(), 10);
        while bytes + log.len() < (nth + 1) * BYTES / SESSIONS {
            let later = turn.replace(&format!("T{hour_and_minute}"), &format!("T20:{minute}:"));
            log += &later.replace("950_", &format!("9{minute}_")).replace("459_", &format!("4{minute}_"));
            minute += 1;
        }
        bytes += log.len();
        let file = home.join(format!("{path}{own_id}.jsonl"));
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, log).unwrap();
    }
}
