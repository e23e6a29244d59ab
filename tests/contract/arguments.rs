//! The command line.

use crate::support::{Sink, acpscope, run, wrap};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

#[test]
fn a_usage_error_exits_2_and_names_its_cause() {
    for (arguments, cause) in [
        (&["--no-export"][..], "command"),
        (&["--no-export", "--"], "command"),
        (&["--no-export", "--frobnicate", "echo"], "--frobnicate"),
        (&["--no-export", "-x", "echo"], "-x"),
        (&["--no-export", "--service-name"], "--service-name"),
        (&["--no-export", "--record-content=yes", "echo"], "--record-content"),
        (&["--no-export", "--otlp-protocol", "pigeon", "echo"], "pigeon"),
        (&["--no-export", "--trace-per", "week", "echo"], "week"),
        (&["--no-export", "--usage", "lots", "echo"], "lots"),
        (&["--otlp-endpoint", "not a url", "echo"], "--otlp-endpoint"),
        (&["--otlp-endpoint", "http://", "echo"], "--otlp-endpoint"),
    ] {
        check_refused(arguments, cause);
    }
}

#[test]
fn an_endpoint_with_the_wrong_scheme_is_refused() {
    let sink = Sink::start();
    check_refused(&["--otlp-endpoint", &sink.url.replace("http", "ftp"), "echo"], "http");
}

#[track_caller]
fn check_refused(arguments: &[&str], cause: &str) {
    let done = run(acpscope().args(arguments), b"");
    assert_eq!((done.code, done.text()), (Some(2), ""), "{arguments:?}: {done:?}");
    assert!(done.stderr.to_lowercase().contains(cause), "{arguments:?}: {done:?}");
}

#[test]
fn help_and_version_go_to_stdout() {
    let version = concat!("acpscope ", env!("CARGO_PKG_VERSION"));
    for (flag, text) in [("-h", "--otlp-endpoint"), ("--help", "--tape-dir"), ("-V", version), ("--version", version)] {
        let done = run(acpscope().arg(flag), b"");
        assert!(done.code == Some(0) && done.text().contains(text), "{flag}: {done:?}");
    }
}

#[test]
#[cfg(all(feature = "debugger", feature = "snapshots"))]
fn each_command_in_the_help_has_its_own() {
    let help = run(acpscope().arg("--help"), b"");
    let rows = help.text().lines().filter_map(|line| line.strip_prefix("  "));
    let names =
        Vec::from_iter(rows.filter(|row| row.starts_with(char::is_lowercase)).flat_map(|row| row.split(' ').next()));
    assert_eq!(names.join(" "), "setup doctor show stats diff bisect mcp rewind rerun replay share export prune");
    for name in names {
        let done = run(acpscope().args([name, "--help"]).env("PATH", ""), b"");
        assert!(done.code == Some(0) && done.text().contains(&format!(" {name}")), "{name}: {done:?}");
    }
}

#[test]
fn all_that_follows_the_command_is_the_agents() {
    let arguments: [&[u8]; 7] = [b"--help", b"-v", b"--", b"", b"two words", b"$HOME", b"caf\xe9\xff"];
    let dir = tempfile::tempdir().unwrap();
    for separator in [&[][..], &["--"]] {
        let mut proxy = acpscope();
        proxy.args(["--no-export", "--tape-dir"]).arg(dir.path()).args(separator).args(["printf", "%s|"]);
        let done = run(proxy.args(arguments.map(OsStr::from_bytes)), b"");
        assert_eq!(done.stdout, b"--help|-v|--||two words|$HOME|caf\xe9\xff|", "{done:?}");
    }
}

#[test]
fn a_bad_variable_is_a_warning_and_the_agent_still_runs() {
    let sink = Sink::start();
    for name in ["OTEL_EXPORTER_OTLP_TIMEOUT", "OTEL_EXPORTER_OTLP_PROTOCOL", "OTEL_EXPORTER_OTLP_COMPRESSION"] {
        let done = run(wrap(&["--otlp-endpoint", &sink.url], "echo ran").env(name, "pigeon"), b"");
        assert_eq!((done.code, done.text()), (Some(0), "ran\n"));
        assert!(done.stderr.contains(name), "{name}: {done:?}");
    }
}

#[test]
fn a_flag_beats_a_variable() {
    let (flagged, other) = (Sink::start(), Sink::start());
    run(wrap(&flagged.options(), ":").env("OTEL_EXPORTER_OTLP_ENDPOINT", &other.url), b"");
    flagged.wait_for_span("acp_session");
    assert_eq!(other.requests().len(), 0);
}

#[test]
#[cfg(not(feature = "guards"))]
fn a_build_without_guards_refuses_them() {
    use crate::support::{run, wrap};
    let by_flag = run(&mut wrap(&["--no-export", "--max-cost", "5"], "true"), b"");
    let by_variable = run(wrap(&["--no-export"], "true").env("ACPSCOPE_MAX_COST", "5"), b"");
    for done in [by_flag, by_variable] {
        assert!(done.code == Some(2) && done.stderr.contains("lacks the `guards` feature"), "{done:?}");
    }
}
