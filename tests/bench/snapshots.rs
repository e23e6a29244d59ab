//! `make bench-snapshots`: how long a snapshot of a large project takes. `docs/snapshots.md` has the method.

use acpscope::snapshot::{SnapshotRepository, TreeId};
use std::fs;
use std::time::{Duration, Instant};

const FILES: usize = 20_000;
const FILES_IN_A_FOLDER: usize = 20;
const EDITS: usize = 11;

fn main() {
    let root = tempfile::tempdir().unwrap();
    let project = root.path().join("project");
    let file = |nth: usize| project.join(format!("part_{}/file_{nth}.rs", nth / FILES_IN_A_FOLDER));
    for nth in 0..FILES {
        fs::create_dir_all(file(nth).parent().unwrap()).unwrap();
        fs::write(file(nth), format!("pub fn item_{nth}() -> usize {{ {nth} }}\n").repeat(50)).unwrap();
    }
    fs::write(project.join(".gitignore"), "target/\n*.log\n").unwrap();
    // Git reads a file again if it was written in the same second as the index.
    std::thread::sleep(Duration::from_secs(1));

    let repository = SnapshotRepository::for_folder(&root.path().join("tapes"), &project);
    let take = || -> TreeId { repository.take_for_tape(Some("bench"), &mut || {}).unwrap().tree };
    let began = Instant::now();
    let mut previous = take();
    let first = began.elapsed();
    let mut times = Vec::new();
    for nth in 0..EDITS {
        fs::write(file(nth * 1000), "edited\n").unwrap();
        let began = Instant::now();
        let tree = take();
        assert_eq!(repository.real_changes(&previous, &tree).unwrap().len(), 1);
        times.push(began.elapsed());
        previous = tree;
    }
    times.sort();
    println!("| A snapshot of {FILES} files | ms |\n|---|--:|");
    println!("| The first | {} |", first.as_millis());
    println!("| After one edit, the median (the goal is under 300) | {} |", times[EDITS / 2].as_millis());
    println!("| After one edit, the slowest | {} |", times[EDITS - 1].as_millis());
}
