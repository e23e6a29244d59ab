//! `--otlp-file`.

use crate::session::{Session, turns};
use serde_json::Value;
use std::fs;
use std::path::Path;

#[test]
fn proxies_share_a_file_of_whole_lines_with_one_signal() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("spans.jsonl");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                let mut session = Session::start(&["--otlp-file", path.to_str().unwrap()], &[("WORDS", "4000")]);
                (0..10).for_each(|_| session.turn());
                assert_eq!(session.finish(), "");
            });
        }
    });
    let mut written = Vec::from_iter(lines(&path, "resourceSpans").iter().flat_map(|line| turns(line.as_bytes())));
    written.sort();
    assert_eq!(written, Vec::from_iter((0..10).flat_map(|turn| [turn; 4])));
    assert!(lines(&folder.path().join("spans.metrics.jsonl"), "resourceMetrics").len() >= 4);
}

#[test]
fn spans_wait_for_a_file_that_cannot_be_written_yet() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("later/spans.jsonl");
    let mut session = Session::start(&["--otlp-file", path.to_str().unwrap()], &[]);
    session.turn();
    session.wait_for_log("later/spans.jsonl");
    fs::create_dir(path.parent().unwrap()).unwrap();
    session.finish();
    assert_eq!(turns(lines(&path, "resourceSpans")[0].as_bytes()), [0]);
}

#[track_caller]
fn lines(path: &Path, only_key: &str) -> Vec<String> {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.ends_with('\n'));
    for line in text.lines() {
        let object: Value = serde_json::from_str(line).unwrap();
        assert_eq!(Vec::from_iter(object.as_object().unwrap().keys()), [only_key]);
    }
    text.lines().map(String::from).collect()
}
