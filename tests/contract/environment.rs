//! What the agent finds around it: variables, descriptors and a terminal.

use crate::agent;
use crate::support::{Running, Sink, acpscope, bare, open_terminal, run, wrap};
use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

#[test]
fn the_environment_is_ours_unchanged() {
    let variables = |command: &mut Command| {
        command.env("TRACEPARENT", "00-e1e1e1e1e1e1e1e1e1e1e1e1e1e1e1e1-e2e2e2e2e2e2e2e2-01");
        command.env("OTEL_SERVICE_NAME", "mine").env("EMPTY", "").env("LATIN", OsStr::from_bytes(b"caf\xe9"));
        let stdout = run(command, b"").stdout;
        let mut lines = Vec::from_iter(stdout.split(|&byte| byte == b'\n').map(|it| it.escape_ascii().to_string()));
        lines.sort();
        lines
    };
    let direct = variables(&mut bare("env"));
    assert!(direct.contains(&r"LATIN=caf\xe9".into()));
    assert_eq!(variables(acpscope().args(["--otlp-file", "/dev/null", "env"])), direct);
}

#[test]
fn propagate_names_the_connections_span_in_traceparent() {
    let sink = Sink::start();
    let done = run(&mut wrap(&[&sink.options()[..], &["--propagate"]].concat(), "printf %s $TRACEPARENT"), b"");
    let span = sink.wait_for_span("acp_session");
    let [trace, id] = ["traceId", "spanId"].map(|key| span[key].as_str().unwrap());
    assert_eq!(done.text(), format!("00-{trace}-{id}-01"));
}

#[test]
fn propagate_says_what_the_sampler_decided() {
    // A ratio of 0.5 keeps a trace whose id ends in low bits, and drops one whose id ends in high bits.
    let parent = |id_byte: &str, flags: &str| format!("00-{}-2222222222222222-{flags}", id_byte.repeat(16));
    for (sampler, inherited, expected) in [
        ("always_off", String::new(), "00"),
        ("always_off", parent("11", "01"), "00"),
        ("always_on", parent("11", "00"), "01"),
        ("parentbased_always_on", parent("11", "00"), "00"),
        ("parentbased_always_off", parent("11", "01"), "01"),
        ("traceidratio", parent("11", "00"), "01"),
        ("traceidratio", parent("ee", "01"), "00"),
    ] {
        let sink = Sink::start();
        let mut command = wrap(&[&sink.options()[..], &["--propagate"]].concat(), "printf %s $TRACEPARENT");
        command.env("OTEL_TRACES_SAMPLER", sampler).env("OTEL_TRACES_SAMPLER_ARG", "0.5");
        let done = run(command.env("TRACEPARENT", &inherited), b"");
        assert_eq!(done.text().rsplit('-').next(), Some(expected), "{sampler} {inherited}");
        assert_eq!(sink.spans().len(), usize::from(expected == "01"), "{sampler} {inherited}");
    }
}

#[test]
fn the_working_folder_is_ours() {
    let dir = tempfile::tempdir().unwrap();
    let done = run(agent("pwd -P").current_dir(&dir), b"");
    assert_eq!(done.text().trim_end(), dir.path().canonicalize().unwrap().to_str().unwrap());
}

#[test]
fn stderr_reaches_ours_and_nothing_is_added() {
    let done = run(&mut agent("echo out; printf 'one\\nhalf' >&2"), b"");
    assert_eq!((done.text(), &*done.stderr), ("out\n", "one\nhalf"));
}

#[test]
fn logs_never_go_to_stdout() {
    let done = run(&mut wrap(&["--otlp-file", "/dev/null", "-vvv"], "cat"), b"{}\n");
    assert_eq!(done.text(), "{}\n");
    assert_ne!(done.stderr, "");
}

#[test]
#[cfg(target_os = "linux")]
fn none_of_our_descriptors_leak_to_the_agent() {
    let dir = tempfile::tempdir().unwrap();
    let mut proxy = acpscope();
    proxy.args(["--otlp-file", "spans", "--tape-dir", "tapes", "ls", "/proc/self/fd"]).current_dir(&dir);
    assert_eq!(run(&mut proxy, b"").text(), run(bare("ls").arg("/proc/self/fd"), b"").text());
}

#[test]
fn with_a_terminal_on_stdin_the_command_runs_unobserved() {
    let (sink, dir) = (Sink::start(), tempfile::tempdir().unwrap());
    let (mut keyboard, terminal) = open_terminal();
    let options = [&sink.options()[..], &["--tape-dir", "."]].concat();
    let mut login = wrap(&options, "test -t 0 && read -r name && echo hello $name; exit 8");
    let proxy = Running::start_with(login.current_dir(&dir), terminal, Stdio::piped());
    keyboard.write_all(b"you\n").unwrap();
    let done = proxy.finish();
    assert_eq!((done.code, done.text(), done.stderr.lines().count()), (Some(8), "hello you\n", 1), "{done:?}");
    assert!(done.stderr.contains("terminal"), "{done:?}");
    assert_eq!((sink.requests().len(), dir.path().read_dir().unwrap().count()), (0, 0));
}
