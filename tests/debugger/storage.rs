//! Nothing is lost.

use crate::debugger::{DEBUGGER, Debugger, each};
use crate::support::{bare, run};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[test]
fn what_was_acknowledged_survives_sigkill_and_a_full_disk() {
    let mut it = Debugger::start_with(bare("sh").args(["-c", r#"ulimit -f 2000; exec "$0" "$@""#, DEBUGGER]));
    it.session("s", json!([]));
    let post = |_: &u32| it.send("POST", "/api/traces", &[], br#"{"session_id":"s","event_type":"x"}"#).0;
    let stored = (0..).take_while(|nth| post(nth) == 202).count();
    assert!(stored > 0 && matches!(post(&0), 503 | 507));
    assert_eq!(it.get("/api/sessions/s")["session"]["event_count"], stored);
    for file in it.folder.path().join("data").read_dir().unwrap() {
        assert_eq!(file.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    it.restart();
    assert_eq!(it.get("/api/sessions/s/traces?limit=10000")["traces"].as_array().unwrap().len(), stored);
}

#[test]
fn a_database_that_is_not_ours_to_change_is_refused_untouched() {
    let dir = tempfile::tempdir().unwrap();
    let [newer, foreign, text] = ["newer", "foreign", "text"].map(|name| dir.path().join(name));
    fs::copy("fixtures/formats/debugger-v1.db", &newer).unwrap();
    rusqlite::Connection::open(&newer).unwrap().execute_batch("PRAGMA user_version = 99").unwrap();
    rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE mine (x)").unwrap();
    fs::write(&text, "my notes\n".repeat(200)).unwrap();
    for (path, cause) in [(newer, "newer version (99)"), (foreign, "another program's"), (text, "not a database")] {
        let before = fs::read(&path).unwrap();
        let done =
            run(bare(DEBUGGER).args(["--listen", "0", "--tape-dir"]).arg(dir.path()).arg("--db").arg(&path), b"");
        assert!(done.code == Some(2) && done.stderr.contains(cause), "{done:?}");
        assert!(fs::read(&path).unwrap() == before);
    }
}

/// The fixture has a session from a tape, and one from the API with a large event and a checkpoint.
#[test]
fn a_version_1_database_opens_whole_and_its_exports_import_the_same() {
    let (mut it, elsewhere) = (Debugger::start(), Debugger::start());
    it.process = None;
    fs::remove_dir_all(it.folder.path().join("data")).unwrap();
    fs::create_dir(it.folder.path().join("data")).unwrap();
    fs::copy("fixtures/formats/debugger-v1.db", it.folder.path().join("data/db")).unwrap();
    it.restart();
    assert_eq!(each(&json!(it.sessions()), "source"), "api tape");
    assert_eq!(it.get("/api/sessions/posted/traces/large")["result"], "word ".repeat(1000));
    assert_eq!(it.get("/api/checkpoints/kept")["state"], json!({"step": 1}));
    assert_eq!(each(&it.get("/api/traces/search?query=word")["results"], "id"), "large");
    for session in it.sessions() {
        let path = format!("/api/sessions/{}", session["id"].as_str().unwrap());
        let export = |it: &Debugger| {
            let mut export = it.get(&format!("{path}/export"));
            export["exported_at"] = Value::Null;
            export
        };
        assert_eq!(export(&it)["events"].as_array().unwrap().len(), session["event_count"]);
        (0..2).for_each(|_| _ = elsewhere.call("POST", "/api/import", &export(&it)));
        assert_eq!(export(&elsewhere), export(&it));
    }
}
