//! Nothing in the file is lost.

use crate::Database;
use crate::debugger::{DEBUGGER, Debugger, assert_holds_the_fixture};
use crate::suite::formats;
use crate::support::{bare, run};
use serde_json::json;
use std::fs;
use std::os::unix::fs::PermissionsExt;

#[test]
fn what_was_acknowledged_survives_sigkill_and_a_full_disk() {
    let mut it = Debugger::start_with(bare("sh").args(["-c", r#"ulimit -f 2000; exec "$0" "$@""#, DEBUGGER]));
    it.session("s", json!([]));
    let batch = json!(vec![json!({"session_id": "s", "event_type": "x", "content": "word ".repeat(100)}); 100]);
    let post = || it.send("POST", "/api/traces", &[], batch.to_string().as_bytes()).0;
    let statuses = Vec::from_iter((0..20).map(|_| post()));
    let stored = 100 * statuses.iter().filter(|status| **status == 202).count();
    assert!(stored > 0 && statuses.ends_with(&[507, 507]), "{statuses:?}");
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

#[test]
fn a_database_of_each_version_opens_whole() {
    for version in 1..=2 {
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("db");
        fs::copy(format!("fixtures/formats/debugger-v{version}.db"), &copy).unwrap();
        assert_holds_the_fixture(&Debugger::start_on(Database { location: copy.display().to_string() }));
    }
}

#[test]
fn the_database_of_version_0_1_0_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("db");
    fs::copy(format!("{}/debugger.db", formats::FOLDER), &copy).unwrap();
    let mut it = Debugger::start_on(Database { location: copy.display().to_string() });
    formats::assert_holds_the_four_sessions(&it);
    formats::assert_reads_its_tape_again(&mut it);
}

#[test]
#[cfg(not(feature = "postgres"))]
fn a_url_names_the_feature_that_it_needs() {
    let done = run(bare(DEBUGGER).args(["--listen", "0", "--db", "postgres://me:sesame@/db?host=/nowhere"]), b"");
    assert!(done.code == Some(2) && done.stderr.contains("--features postgres") && !done.stderr.contains("sesame"));
}
