//! What becomes of a tape, through the built binary: crashes, bad input, `export` and `prune`.
#![cfg(all(unix, feature = "commands"))]

#[path = "../contract/dialogue.rs"]
#[allow(dead_code, reason = "shared with the contract's tests")]
mod dialogue;
#[path = "../support/mod.rs"]
mod support;

mod bad_input;
mod crashes;
mod export;
mod follow;
mod format;
mod newest;
mod prune;
#[cfg(feature = "snapshots")]
mod snapshots;

use std::path::{Path, PathBuf};
use support::{Finished, Sink, acpscope, run};

const V1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/formats/tape-v1.jsonl");

fn show(tape: impl AsRef<Path>) -> Finished {
    run(acpscope().arg("show").arg(tape.as_ref()), b"")
}

/// Exports to a new collector that accepts everything.
fn export(tape: impl AsRef<Path>, options: &[&str]) -> (Finished, Sink) {
    let sink = Sink::start();
    (run(acpscope().arg("export").arg(tape.as_ref()).args(sink.options()).args(options), b""), sink)
}

fn recording(folder: &Path) -> [&str; 3] {
    ["--no-export", "--tape-dir", folder.to_str().unwrap()]
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    paths
}

fn wait_for_tape(folder: &Path, holding: &str) -> PathBuf {
    let holds =
        |path: &PathBuf| std::fs::read_to_string(path).is_ok_and(|it| it.ends_with('\n') && it.contains(holding));
    support::wait_for(holding, || files(folder).into_iter().find(holds))
}
