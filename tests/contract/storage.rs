//! A disk that is full or stalled, and a log that nobody reads, cost only what was to be written there.

use crate::dialogue::{WHOLE_TURN, play, scripted};
use crate::support::{ACPSCOPE, bare, run};
use std::process::Command;

#[test]
fn a_full_disk_is_a_warning() {
    let input = "{\"method\":\"_test/note\",\"id\":1}\n{\"id\":1,\"result\":{}}\n".repeat(2000);
    for options in [&["--no-export", "--tape-dir", "out"][..], &["--otlp-file", "out"]] {
        let dir = tempfile::tempdir().unwrap();
        let mut shell = bare("sh");
        shell.args(["-c", "ulimit -f 1; exec \"$@\"", "sh", ACPSCOPE]).args(options);
        let done = run(shell.args(["sh", "-c", "cat; exit 7"]).current_dir(&dir), input.as_bytes());
        assert!(done.code == Some(7) && done.text() == input, "{options:?}: {:?} {}", done.code, done.stderr);
        assert!(done.stderr.contains("File too large"), "{options:?}: {}", done.stderr);
    }
}

/// Opening a named pipe blocks until somebody reads it, as a file on a lost network mount does.
#[test]
fn a_file_that_never_opens_stalls_neither_the_traffic_nor_our_exit() {
    let dir = tempfile::tempdir().unwrap();
    assert!(Command::new("mkfifo").arg(dir.path().join("stalled")).status().unwrap().success());
    let mut command = scripted(&["--otlp-file", "stalled"], WHOLE_TURN, "exit 7");
    assert_eq!(play(command.current_dir(&dir), WHOLE_TURN).finish().code, Some(7));
}

#[test]
fn a_stderr_that_nobody_reads_stalls_neither_the_traffic_nor_our_exit() {
    let dir = tempfile::tempdir().unwrap();
    // The shell holds the pipe open and never reads it, and `yes` keeps it full.
    let clog = "mkfifo log; exec 2<>log; yes >&2 & sleep 0.2; exec \"$@\"";
    let mut shell = bare("sh");
    shell.args(["-c", clog, "sh", ACPSCOPE, "--otlp-file", "/dev/null", "-vvv", "sh", "-c", "cat; exit 7"]);
    let input = "{\"method\":\"_test/note\"}\n".repeat(20_000);
    let done = run(shell.current_dir(&dir), input.as_bytes());
    assert!(done.code == Some(7) && done.text() == input, "{:?}", done.code);
}
