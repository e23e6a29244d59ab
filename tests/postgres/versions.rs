//! What was stored stays readable, and moves here from SQLite.

use crate::cluster::{execute, number};
use crate::debugger::{Debugger, assert_holds_the_fixture};
use crate::suite::formats;
use crate::support::{bare, run};
use crate::{Database, refusal};
use serde_json::json;
use std::fs;

#[test]
fn a_version_1_database_opens_whole() {
    let database = Database::new();
    execute(&database.location, &fs::read_to_string("fixtures/formats/debugger-postgres-v1.sql").unwrap());
    assert_holds_the_fixture(&Debugger::start_on(database));
}

#[test]
fn the_database_of_version_0_1_0_opens_whole() {
    let database = Database::new();
    execute(&database.location, &fs::read_to_string(format!("{}/debugger-postgres.sql", formats::FOLDER)).unwrap());
    let mut it = Debugger::start_on(database);
    formats::assert_holds_the_four_sessions(&it);
    formats::assert_reads_its_tape_again(&mut it);
}

#[test]
fn a_newer_database_is_refused_untouched_even_by_a_server_that_is_running() {
    let it = Debugger::start();
    let url = &it.database.location;
    execute(url, "UPDATE acpscope.version SET number = 99");
    assert!(refusal(url).contains("newer version (99)"));
    let (status, reply) = it.send("POST", "/api/sessions", &[], b"{}");
    assert!(status == 503 && reply["detail"].as_str().unwrap().contains("newer version (99)"), "{reply}");
    assert_eq!(number(url, "SELECT number + (SELECT count(*) FROM acpscope.sessions) FROM acpscope.version"), 99);
}

#[test]
fn the_manuals_script_moves_sessions_from_sqlite() {
    let (sqlite, postgres) = (Debugger::start_on(Database::at("db")), Debugger::start());
    sqlite.upload(&fs::read("fixtures/real/claude-tools.jsonl").unwrap());
    sqlite.session("a/b ?#$(x) é", json!([{"event_type": "x", "content": "word ".repeat(1000)}]));
    // More than a page of the list.
    (0..50).for_each(|nth| sqlite.session(&nth.to_string(), json!([])));

    let manual = fs::read_to_string("docs/team.md").unwrap();
    let script = manual.split("```sh\n").find(|block| block.contains("/api/import")).unwrap().split("```").next();
    let copy =
        |from: &str| run(bare("sh").args(["-c", script.unwrap()]).env("FROM", from).env("TO", &postgres.url), b"");
    assert_ne!(copy(&format!("{}/nothing", sqlite.url)).code, Some(0));
    copy(&sqlite.url);
    sqlite.add("7", json!([{"event_type": "x"}]));
    sqlite.call("PUT", "/api/sessions/7", &json!({"status": "completed", "tags": ["later"], "total_tokens": 5}));
    let done = copy(&sqlite.url);
    assert_eq!((done.code, &*done.stderr), (Some(0), ""));
    assert_eq!(postgres.sessions().len(), 52);
    for session in sqlite.sessions() {
        assert_eq!(postgres.export(&session), sqlite.export(&session));
    }
}
