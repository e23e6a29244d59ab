//! `acpscope prune`

use crate::support::{Finished, Running, acpscope, run, wrap};
use crate::{V1, files, recording, wait_for_tape};
use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Three tapes of 2,000 bytes, whose names are not in order of age, among older files that are not ours to delete.
#[track_caller]
fn check(options: &str, status: i32, printed: &[&str], deleted: &[&str]) {
    let (folder, tape) = (tempfile::tempdir().unwrap(), format!("{:1999}\n", fs::read_to_string(V1).unwrap()));
    for (name, days, text) in [
        ("new.jsonl", 1, &*tape),
        ("old.jsonl", 30, &tape),
        ("week.jsonl", 7, &tape),
        ("copy.bak", 90, &tape),
        ("notes.jsonl", 90, &format!("# Keep this\n{tape}")),
        ("empty.jsonl", 90, ""),
        ("spans.jsonl", 90, "{\"resourceSpans\":[]}\n"),
        ("jobs.jsonl", 90, "{\"t\":1,\"exit\":0}\n"),
    ] {
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
    }
    std::os::unix::fs::symlink("copy.bak", folder.path().join("link.jsonl")).unwrap();
    let (before, done) = (files(folder.path()), prune(folder.path(), options));
    let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().replace(".jsonl", "");
    assert_eq!(done.code, Some(status), "{done:?}");
    assert_eq!(Vec::from_iter(done.text().lines().map(|line| name(line.as_ref()))), printed);
    assert_eq!(Vec::from_iter(before.iter().filter(|path| !path.exists()).map(|path| name(path))), deleted);
}

fn prune(folder: &Path, options: &str) -> Finished {
    run(acpscope().args(["prune", "--tape-dir"]).arg(folder).args(options.split_whitespace()), b"")
}

#[test]
fn by_age() {
    check("--older-than 5w", 0, &[], &[]);
    check("--older-than 8d", 0, &["old"], &["old"]);
    check("--older-than 36h", 0, &["old", "week"], &["old", "week"]);
}

#[test]
fn by_size_the_oldest_first() {
    check("--max-size 6KB", 0, &[], &[]);
    check("--max-size 5.5KiB", 0, &["old"], &["old"]);
    check("--max-size 0B", 0, &["old", "week", "new"], &["new", "old", "week"]);
}

#[test]
fn either_limit_is_enough() {
    check("--older-than 8d --max-size 1GB", 0, &["old"], &["old"]);
    check("--older-than 8d --max-size 2KB", 0, &["old", "week"], &["old", "week"]);
}

#[test]
fn a_dry_run_deletes_nothing() {
    check("--max-size 2KB --dry-run", 0, &["old", "week"], &[]);
}

#[test]
fn a_missing_or_unclear_limit_deletes_nothing() {
    for options in ["", "--older-than 30", "--older-than 1M", "--older-than -1d", "--max-size 500", "--max-size GB"] {
        check(options, 2, &[], &[]);
    }
}

#[test]
fn a_tape_stays_while_it_is_being_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let mut proxy = Running::start(&mut wrap(&recording(folder.path()), "cat"));
    let tape = wait_for_tape(folder.path(), "command");
    assert_eq!(prune(folder.path(), "--older-than 0s --max-size 0B").code, Some(0));
    assert!(tape.exists());
    proxy.close_stdin();
    proxy.finish();
    prune(folder.path(), "--max-size 0B");
    assert!(!tape.exists());
}
