//! `show` on a large tape: a real turn, repeated with new times and new ids for its calls.

use crate::process::Process;
use crate::scenarios::{Figures, Run};
use serde_json::Value;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use tempfile::TempDir;

const TAPE: &str = include_str!("../../../fixtures/real/claude-tools.jsonl");
/// Longer than that tape's turn.
const SECONDS_BETWEEN_TURNS: f64 = 11.0;

pub fn measure(run: &Run) -> Figures {
    // The other wrappers are the same program, or have no `show`.
    if run.wrapper.name != "acpscope" {
        return Vec::new();
    }
    let folder = TempDir::new().unwrap();
    let (tape, output) = (folder.path().join("tape.jsonl"), folder.path().join("output"));
    write_tape(&tape, run.count);
    let mut show = Command::new(&run.wrapper.words[0]);
    // With a home of its own, it finds no agent's log.
    show.arg("show").arg(&tape).env_clear().env("HOME", folder.path()).stdout(File::create(&output).unwrap());
    let usage = Process(show.spawn().unwrap()).wait();
    let shown = std::fs::read_to_string(output).unwrap();
    assert!(shown.matches("Fix the t").count() >= run.count, "show left out turns");
    let megabytes = tape.metadata().unwrap().len() as f64 / 1e6;
    vec![
        ("cpu_ms", usage.cpu_ms),
        ("mb_per_cpu_s", megabytes / usage.cpu_ms * 1e3),
        ("peak_rss_kib", usage.peak_rss_kib),
    ]
}

fn write_tape(path: &Path, turns: usize) {
    let records: Vec<Value> = TAPE.lines().map(|line| line.parse().unwrap()).collect();
    let is_prompt = |record: &Value| record["line"].as_str().is_some_and(|line| line.contains("session/prompt"));
    let (opening, turn) = records.split_at(records.iter().position(is_prompt).unwrap());
    let mut tape = BufWriter::new(File::create(path).unwrap());
    let mut write = |record: &Value, nth: usize| {
        let t = record["t"].as_f64().unwrap() + nth as f64 * SECONDS_BETWEEN_TURNS;
        let line = record["line"].to_string().replace("toolu_", &format!("toolu_{nth}_"));
        writeln!(tape, r#"{{"t":{t:.6},"from":{},"line":{line}}}"#, record["from"]).unwrap();
    };
    opening.iter().for_each(|record| write(record, 0));
    for nth in 0..turns {
        turn.iter().for_each(|record| write(record, nth));
    }
    tape.flush().unwrap();
}
