//! Planted secrets reach the peer, and nothing that we write.

use crate::support::{Running, wrap};
use serde_json::Value;
use std::fs;

const TAPES: [&str; 6] = [
    "cases/secrets",
    "cases/secrets-in-text",
    "real/claude-mcp-traceparent",
    "real/gemini-mcp-traceparent",
    "real/codex-auth",
    "real/gemini-auth",
];
const PLANTED: [&str; 2] = ["CANARY", "FAKE-SECRET"];

#[test]
fn no_planted_secret_is_in_a_span_a_log_or_a_tape() {
    for (tape, level) in
        TAPES.into_iter().flat_map(|tape| ["--hide-titles", "-v", "--record-content"].map(|it| (tape, it)))
    {
        let recorded = fs::read_to_string(format!("{}/fixtures/{tape}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let records = recorded.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let lines = Vec::from_iter(records.filter_map(|it| {
            Some((it["from"] == "client", it["line"].as_str().filter(|_| it["from"] != "stderr")?.to_owned()))
        }));
        assert!(lines.iter().any(|(_, line)| PLANTED.iter().any(|planted| line.contains(planted))), "{tape}");

        let dir = tempfile::tempdir().unwrap();
        let step = |(from_client, line): &(bool, String)| match from_client {
            true => "read -r line; printf '%s\\n' \"$line\" >>heard\n".into(),
            false => format!("printf '%s\\n' '{}'\n", line.replace('\'', r"'\''")),
        };
        fs::write(dir.path().join("agent"), String::from_iter(lines.iter().map(step))).unwrap();
        let mut command = wrap(&["-vvv", level, "--otlp-file", "spans", "--tape-dir", "tapes"], ". ./agent");
        let mut proxy = Running::start(command.current_dir(&dir));
        for (from_client, line) in &lines {
            if *from_client { proxy.send(format!("{line}\n")) } else { assert_eq!(proxy.line(), *line) }
        }
        let log = proxy.finish().stderr;

        let sent = lines.iter().filter(|(from_client, _)| *from_client).map(|(_, line)| format!("{line}\n"));
        assert_eq!(fs::read_to_string(dir.path().join("heard")).unwrap(), String::from_iter(sent));
        let new_tape = dir.path().join("tapes").read_dir().unwrap().next().unwrap().unwrap().path();
        let files = [new_tape, dir.path().join("spans")].map(|path| fs::read_to_string(path).unwrap());
        assert!(files[0].contains("[redacted]") && files[1].contains("initialize"), "{tape}");
        assert_eq!(files[0].matches("KEEP").count(), recorded.matches("KEEP").count(), "{tape}");
        for written in files.iter().chain([&log]) {
            assert!(!PLANTED.iter().any(|planted| written.contains(planted)), "{tape} with {level}: {written}");
        }
    }
}

#[test]
fn credentials_in_the_environment_and_the_command_stay_off_the_tape() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = wrap(&["--no-export", "--tape-dir", "."], "echo \"bad key $MODEL_API_KEY for $1\" >&2");
    command.args(["--token", "CANARY01"]).env("MODEL_API_KEY", "CANARY02").current_dir(&dir);
    assert_eq!(Running::start(&mut command).finish().stderr, "bad key CANARY02 for CANARY01\n");
    let tape = fs::read_to_string(dir.path().read_dir().unwrap().next().unwrap().unwrap().path()).unwrap();
    assert!(tape.contains("bad key [redacted] for [redacted]") && !tape.contains("CANARY"), "{tape}");
}

#[test]
fn deep_json_after_a_stray_quote_is_forwarded_and_taped() {
    let line = format!("\" {{\"env\":{}{}}}", "[".repeat(6000), "]".repeat(6000));
    let dir = tempfile::tempdir().unwrap();
    let mut proxy = Running::start(wrap(&["--no-export", "--tape-dir", "."], "head -n 1").current_dir(&dir));
    proxy.send(format!("{line}\n"));
    assert_eq!(proxy.line(), line);
    assert_eq!(proxy.finish().stderr, "");
    let tape = fs::read_to_string(dir.path().read_dir().unwrap().next().unwrap().unwrap().path()).unwrap();
    assert_eq!(tape.matches(&serde_json::to_string(&line).unwrap()).count(), 2);
}
