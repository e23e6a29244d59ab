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

#[test]
fn a_stderr_that_cannot_be_written_costs_neither_the_agent_nor_the_tape() {
    let mut redirections = vec!["exec 2>&-", "exec 2</dev/null", "mkfifo pipe; exec 3<>pipe 2>pipe 3<&-"];
    if cfg!(target_os = "linux") {
        redirections.push("exec 2>/dev/full");
    }
    for redirection in redirections {
        let dir = tempfile::tempdir().unwrap();
        let mut shell = bare("sh");
        shell.args(["-c", &format!("{redirection}; exec \"$@\""), "sh", ACPSCOPE, "-v", "--no-export"]);
        shell.args(["--tape-dir", "tapes", "sh", "-c", "echo first >&2; sleep 0.3; echo second >&2; cat"]);
        let done = run(shell.current_dir(&dir), b"hi\n");
        assert_eq!((done.code, done.text()), (Some(0), "hi\n"), "{redirection}");
        let tape = dir.path().join("tapes").read_dir().unwrap().next().unwrap().unwrap().path();
        assert!(std::fs::read_to_string(tape).unwrap().contains(r#""line":"second""#), "{redirection}");
    }
}
