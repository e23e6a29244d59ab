//! Recording.

use crate::dialogue::{DRAIN, OPEN_TURN, WHOLE_TURN, talk};
use crate::support::{Running, run, wait_for, wrap};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

#[test]
fn a_tape_is_private_and_opens_with_a_header() {
    let dir = tempfile::tempdir().unwrap();
    run(wrap(&["--no-export", "--tape"], "exit 0").env("XDG_STATE_HOME", dir.path()), b"");
    let tape = only_tape(&dir.path().join("acpscope/tapes"));
    assert_eq!(tape.extension().unwrap(), "jsonl");
    assert_eq!(fs::metadata(&tape).unwrap().permissions().mode() & 0o777, 0o600);
    let header = &records(&tape)[0];
    assert_eq!((&header["tape"], &header["command"]), (&json!(1), &json!(["sh", "-c", "exit 0"])));
    let id = header["id"].as_str().unwrap();
    assert!(id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit()), "{id}");
    humantime::parse_rfc3339(header["started"].as_str().unwrap()).unwrap();
}

#[test]
fn nothing_is_recorded_unless_asked_for() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = wrap(&["--otlp-file", "/dev/null"], "cat");
    run(command.env("XDG_STATE_HOME", dir.path()).env("HOME", dir.path()).current_dir(&dir), b"{}\n");
    assert_eq!(dir.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_tape_holds_the_conversation_in_order_without_its_secrets() {
    let dir = tempfile::tempdir().unwrap();
    talk(&recording(dir.path()), WHOLE_TURN, "exit 3").finish();
    let records = records(&only_tape(dir.path()));
    let sent = WHOLE_TURN.iter().flat_map(|&(said, answer)| [("client", said), ("agent", answer)]);
    let taped = Vec::from_iter(records.iter().filter_map(|it| Some((it["from"].as_str()?, it["line"].as_str()?))));
    assert_eq!(taped.len(), 2 * WHOLE_TURN.len());
    for (taped, sent) in taped.into_iter().zip(sent) {
        match sent.1.contains("planted-secret") {
            true => assert!(taped.1.contains("session/new") && !taped.1.contains("planted-secret"), "{taped:?}"),
            false => assert_eq!(taped, sent),
        }
    }
    assert!(records[1..].iter().map(|record| record["t"].as_f64().unwrap()).is_sorted());
    assert_eq!(records.last().unwrap()["exit"], 3);
}

#[test]
fn odd_lines_and_stderr_are_recorded() {
    let dir = tempfile::tempdir().unwrap();
    let mut command = wrap(&recording(dir.path()), "cat >/dev/null; echo oops >&2; printf half");
    let done = run(&mut command, b"\xff\xfe\nnot json\r\n");
    assert_eq!((done.text(), &*done.stderr), ("half", "oops\n"));
    let mut records = records(&only_tape(dir.path()));
    records.iter_mut().for_each(|record| _ = record.as_object_mut().unwrap().remove("t"));
    for expected in [
        json!({"from": "client", "base64": "//4="}),
        json!({"from": "client", "line": "not json\r"}),
        json!({"from": "stderr", "line": "oops"}),
        json!({"from": "agent", "line": "half", "eol": false}),
    ] {
        assert!(records.contains(&expected), "{expected} is not in {records:#?}");
    }
}

#[test]
fn a_tape_is_appended_as_it_happens() {
    let dir = tempfile::tempdir().unwrap();
    let _proxy = talk(&recording(dir.path()), OPEN_TURN, DRAIN);
    wait_for("the tool call on the tape", || {
        let tape = dir.path().read_dir().unwrap().next()?.unwrap().path();
        let text = String::from_utf8(fs::read(tape).unwrap()).unwrap();
        text.lines().skip(1).any(|record| record.contains("Look around")).then_some(())
    });
}

#[test]
fn a_tape_that_cannot_be_written_is_a_warning() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut proxy = Running::start(&mut wrap(&recording(file.path()), "cat"));
    proxy.send("through\n");
    proxy.close_stdin();
    let done = proxy.finish();
    assert_eq!((done.code, done.text()), (Some(0), "through\n"));
    assert!(done.stderr.contains(file.path().to_str().unwrap()), "{done:?}");
}

#[test]
fn a_flood_stops_at_the_size_limit_with_one_lost_record_and_the_tape_still_ends() {
    for (redirection, reason, keeps_last_line) in [(">&2", "stderr_flood", true), ("", "tape_full", false)] {
        let dir = tempfile::tempdir().unwrap();
        let options = [&recording(dir.path())[..], &["--max-tape-size", "0.05MB"]].concat();
        let script = format!("yes flood | head -n 20000 {redirection}; echo last; exit 3");
        let done = run(&mut wrap(&options, &script), b"");
        assert_eq!(done.text().matches("flood\n").count() + done.stderr.matches("flood\n").count(), 20_000);
        assert_eq!(done.stderr.matches("--max-tape-size").count(), 1);
        let tape = only_tape(dir.path());
        let records = records(&tape);
        assert!(fs::metadata(&tape).unwrap().len() <= 50_000);
        assert_eq!(Vec::from_iter(records.iter().filter_map(|record| record["lost"].as_str())), [reason]);
        assert_eq!(records.iter().any(|record| record["line"] == "last"), keeps_last_line);
        assert_eq!(records.last().unwrap()["exit"], 3);
    }
}

#[test]
fn an_empty_home_counts_as_unset() {
    let (work, temporary) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut command = wrap(&["--no-export", "--tape"], "exit 0");
    run(command.env("HOME", "").env("TMPDIR", temporary.path()).current_dir(&work), b"");
    assert_eq!(work.path().read_dir().unwrap().count(), 0);
    only_tape(&temporary.path().join(".local/state/acpscope/tapes"));
}

fn recording(dir: &Path) -> [&str; 3] {
    ["--no-export", "--tape-dir", dir.to_str().unwrap()]
}

#[track_caller]
fn only_tape(dir: &Path) -> PathBuf {
    let mut tapes = Vec::from_iter(dir.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert_eq!(tapes.len(), 1, "{tapes:?}");
    tapes.remove(0)
}

fn records(tape: &Path) -> Vec<Value> {
    fs::read_to_string(tape).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
