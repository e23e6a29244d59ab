//! Which tape `show` takes from a folder.

use crate::dialogue::{DRAIN, Exchange, WHOLE_TURN, talk};
use crate::{V1, recording, show};
use std::fs::{self, File};
use std::time::SystemTime;

#[test]
fn a_newer_tape_is_passed_over_only_if_it_is_idle() {
    let opening = &WHOLE_TURN[..2];
    let refused =
        [WHOLE_TURN[0], (WHOLE_TURN[1].0, r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32603,"message":"no"}}"#)];
    let cases: [(&[Exchange], &str, bool); 4] =
        [(opening, DRAIN, true), (opening, "exit 3", false), (&refused, DRAIN, false), (WHOLE_TURN, DRAIN, false)];
    for (exchanges, afterwards, is_idle) in cases {
        let folder = tempfile::tempdir().unwrap();
        let mut proxy = talk(&recording(folder.path()), exchanges, afterwards);
        proxy.close_stdin();
        proxy.finish();
        assert_eq!(show(&folder).code, Some(0), "alone, any tape is shown");
        let older = folder.path().join("older.jsonl");
        fs::write(&older, fs::read(V1).unwrap()).unwrap();
        File::open(&older).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let done = show(&folder);
        assert_eq!(done.text().contains("older.jsonl"), is_idle, "{}", done.text());
        assert_eq!(done.stderr.contains("passed over 1 newer tape"), is_idle, "{}", done.stderr);
    }
}

#[test]
fn a_tape_that_continues_a_session_says_so() {
    for (tape, continues) in [("claude-load", true), ("claude-tools", false)] {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(format!("fixtures/real/{tape}.jsonl"), folder.path().join("a.jsonl")).unwrap();
        assert_eq!(show(&folder).stderr.contains("continues a session"), continues, "{tape}");
    }
}
