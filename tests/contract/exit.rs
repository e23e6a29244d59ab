//! Exit statuses, and how the end of either stream is handled.

use crate::support::{Running, acpscope, run, wrap};
use crate::{IDLE, agent};
use std::time::{Duration, Instant};

#[test]
fn every_exit_code_is_the_agents() {
    for code in 0..=255 {
        let done = run(&mut agent(&format!("exit {code}")), b"");
        assert_eq!((done.code, done.text(), &*done.stderr), (Some(code), "", ""));
    }
}

#[test]
fn death_by_a_signal_is_128_plus_its_number() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGKILL, libc::SIGPIPE, libc::SIGTERM, libc::SIGUSR1] {
        assert_eq!(run(&mut agent(&format!("kill -{signal} $$")), b"").code, Some(128 + signal));
    }
}

#[test]
fn an_agent_that_cannot_start_is_named_with_the_reason() {
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("plain-file"), "#!/bin/sh\n").unwrap();
    std::fs::create_dir(dir.path().join("folder")).unwrap();
    for (program, code, reason) in [
        ("acpscope-no-such-agent", 127, "No such file or directory"),
        ("./missing", 127, "No such file or directory"),
        ("./plain-file", 126, "Permission denied"),
        ("./folder", 126, "Permission denied"),
    ] {
        let done = run(acpscope().args(["--no-export", program]).current_dir(&dir), b"");
        assert_eq!((done.code, done.text()), (Some(code), ""), "{done:?}");
        assert!(done.stderr.contains(program) && done.stderr.contains(reason), "{done:?}");
    }
}

#[test]
fn we_exit_with_the_agent_while_stdin_is_open() {
    assert_eq!(Running::start(&mut agent("exit 3")).finish().code, Some(3));
}

#[test]
fn end_of_input_is_passed_on_and_later_output_still_arrives() {
    let done = run(&mut agent("cat; sleep 1; echo late; exit 4"), b"early\n");
    assert_eq!((done.code, done.text()), (Some(4), "early\nlate\n"));
}

#[test]
fn an_agent_that_ignores_end_of_input_gets_sigterm_then_sigkill() {
    let mut proxy = Running::start(&mut agent(&format!("trap 'echo term' TERM; echo ready; {IDLE}")));
    assert_eq!(proxy.line(), "ready");
    let closed = Instant::now();
    proxy.close_stdin();
    assert_eq!(proxy.line(), "term");
    assert!(closed.elapsed() >= Duration::from_secs(5));
    assert_eq!(proxy.finish().code, Some(128 + libc::SIGKILL));
    assert!(closed.elapsed() >= Duration::from_secs(7));
}

#[test]
fn the_agents_children_are_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let child = "until [ -e ping ]; do sleep 0.05; done; : >pong";
    let mut proxy = Running::start(agent(&format!("({child}) & {IDLE}")).current_dir(&dir));
    proxy.close_stdin();
    assert_eq!(proxy.wait(), Some(128 + libc::SIGTERM));
    std::fs::write(dir.path().join("ping"), "").unwrap();
    crate::support::wait_for("the child's answer", || dir.path().join("pong").exists().then_some(()));
}

#[test]
fn a_grandchild_that_holds_the_pipes_does_not_hold_us() {
    let mut proxy = Running::start(&mut agent("sleep 600 & echo last; exit 5"));
    assert_eq!(proxy.wait(), Some(5));
    assert_eq!(proxy.line(), "last");
}

/// Stderr passes through us only while a tape is recorded.
#[test]
fn a_grandchild_that_holds_a_recorded_stderr_does_not_hold_us() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = wrap(&["--no-export", "--tape-dir", "."], "sleep 600 >/dev/null & echo last >&2; exit 5");
    let done = Running::start(command.current_dir(&dir)).finish();
    assert_eq!((done.code, &*done.stderr), (Some(5), "last\n"));
}

#[test]
fn a_grandchild_that_keeps_writing_does_not_hold_us() {
    assert_eq!(Running::start(&mut agent("yes & sleep 0.1; exit 5")).finish().code, Some(5));
}

#[test]
fn a_slow_client_gets_all_that_the_agent_wrote() {
    // More than one pipe holds and less than two, so that the agent is gone while we still have some of it.
    let done = {
        let proxy = Running::start(&mut agent("head -c 100000 /dev/zero"));
        std::thread::sleep(Duration::from_secs(4));
        proxy.finish()
    };
    assert_eq!((done.code, done.stdout.len()), (Some(0), 100_000));
}

#[test]
fn a_client_that_stops_listening_breaks_the_agents_pipe() {
    let mut proxy = Running::start(&mut agent("exec yes"));
    assert_eq!(proxy.line(), "y");
    proxy.close_stdout();
    assert_eq!(proxy.finish().code, Some(128 + libc::SIGPIPE));
}

#[test]
fn an_agent_that_stops_listening_is_still_heard() {
    let done = run(&mut agent("exec <&-; sleep 0.2; echo heard; exit 6"), &vec![b'\n'; 1 << 20]);
    assert_eq!((done.code, done.text()), (Some(6), "heard\n"));
}

#[test]
fn an_agent_that_closes_its_output_still_gets_input() {
    let mut proxy = Running::start(&mut agent("echo closing; exec >&-; read -r code; exit $code"));
    assert_eq!(proxy.line(), "closing");
    proxy.send("9\n");
    assert_eq!(proxy.finish().code, Some(9));
}
