//! What version 0.1.0 stored opens whole. `fixtures/README.md` says what its files hold.

use crate::debugger::{Debugger, each};
use crate::support::wait_for;
use serde_json::{Value, json};
use std::fs;

pub const FOLDER: &str = "fixtures/formats/0.1.0";
const SOURCES: [&str; 4] = ["tape", "own-spans", "other-spans", "api"];

fn export_of(source: &str) -> Value {
    serde_json::from_slice(&fs::read(format!("{FOLDER}/export-{source}.json")).unwrap()).unwrap()
}

/// A later version may add fields, and work a summary out by its own rules.
#[track_caller]
fn assert_has_all_of(found: &Value, old: &Value, place: &str) {
    match old {
        Value::Object(fields) => {
            for (key, old) in fields.iter().filter(|(key, _)| !["exported_at", "summary"].contains(&key.as_str())) {
                assert_has_all_of(&found[key], old, &format!("{place}.{key}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(found.as_array().map(Vec::len), Some(items.len()), "{place}");
            for (nth, old) in items.iter().enumerate() {
                assert_has_all_of(&found[nth], old, &format!("{place}[{nth}]"));
            }
        }
        _ => assert_eq!(found, old, "{place}"),
    }
}

pub fn assert_holds_the_four_sessions(it: &Debugger) {
    assert_eq!(it.sessions().len(), SOURCES.len());
    for source in SOURCES {
        let old = export_of(source);
        assert_has_all_of(&it.export(&old["session"]), &old, source);
    }
    for (word, source) in ["greet", "directory", "barometer", "東京"].into_iter().zip(SOURCES) {
        let word = percent_encoding::utf8_percent_encode(word, percent_encoding::NON_ALPHANUMERIC);
        let session = export_of(source)["session"]["id"].take();
        let found = it.get(&format!("/api/traces/search?query={word}&session_id={}", session.as_str().unwrap()));
        assert!(found["total"].as_u64() > Some(0), "{source}");
    }
    assert_eq!(it.get("/api/checkpoints/after")["memory"], json!({"seen": ["ledger.csv"]}));
    assert_eq!(each(&it.get("/api/sessions?tag=nightly")["sessions"], "fix_note"), "Skip rows with no amount.");
    it.add("posted", json!([{"id": "later", "event_type": "x"}]));
    assert_eq!(it.get("/api/sessions/posted/traces/later")["sequence"], 10);
}

/// `it` has opened the database of that version, and is now given its tape.
pub fn assert_reads_its_tape_again(it: &mut Debugger) {
    let old = export_of("tape");
    let path = format!("/api/sessions/{}", old["session"]["id"].as_str().unwrap());
    it.call("PUT", &path, &json!({"tags": ["kept"], "fix_note": "Mine."}));
    let totals = "SELECT source || ' ' || CAST(tokens AS text) FROM (\
        SELECT id AS source, sum(input_tokens + output_tokens) AS tokens FROM turns JOIN sessions ON key = session \
        GROUP BY id) AS sums ORDER BY tokens";
    let expected = [
        "posted 48",
        "traced 150",
        "3d3d9845-f31c-4002-94ae-e6ba976bc552 15265",
        "01a2ae14-f362-7021-bf4e-9096daf4e260 19269",
    ];
    assert_eq!(super::turns::rows(it, totals), expected);

    fs::copy(format!("{FOLDER}/tape.jsonl"), it.tapes().join("moved.jsonl")).unwrap();
    let is_read = "SELECT id FROM connections WHERE reader_version > 0 AND closed = 1";
    wait_for("the tape", || it.database.lines(it.folder.path(), is_read).pop());
    let new = it.export(&old["session"]);
    let mut expected = old["session"].clone();
    (expected["tags"], expected["fix_note"]) = (json!(["kept"]), json!("Mine."));
    assert_has_all_of(&new["session"], &expected, "session");
    assert_eq!(each(&new["events"], "id"), each(&old["events"], "id"));
    // Only today's readers know a turn's folder.
    assert_eq!(super::turns::rows(it, "SELECT folder FROM turns WHERE folder IS NOT NULL").len(), 1);

    // Once is enough. By the time that a later tape has been read, this one has been looked at.
    it.restart();
    it.upload(&fs::read("fixtures/cases/string-ids.jsonl").unwrap());
    assert_eq!(it.export(&old["session"]), new);
}

#[test]
fn its_export_and_its_tape_are_one_copy() {
    let (it, old) = (Debugger::start(), export_of("tape"));
    it.call("POST", "/api/import", &old);
    it.upload(&fs::read(format!("{FOLDER}/tape.jsonl")).unwrap());
    assert_has_all_of(&json!(it.sessions()), &json!([old["session"]]), "sessions");
}

#[test]
fn its_exports_import_whole() {
    let it = Debugger::start();
    for source in SOURCES {
        it.call("POST", "/api/import", &export_of(source));
    }
    assert_holds_the_four_sessions(&it);
}

#[test]
fn its_tape_gives_the_session_that_it_gave_then() {
    let (it, old) = (Debugger::start(), export_of("tape"));
    assert_eq!(it.upload(&fs::read(format!("{FOLDER}/tape.jsonl")).unwrap()).0, 201);
    let new = it.export(&old["session"]);
    assert_has_all_of(&new["session"], &old["session"], "session");
    for key in ["event_type", "arguments", "content"] {
        assert_eq!(each(&new["events"], key), each(&old["events"], key));
    }
    // That version started a tool call while the model was still writing its input.
    let times = |export: &Value| {
        let events = export["events"].as_array().unwrap().iter().filter(|event| event["event_type"] != "tool_call");
        Vec::from_iter(events.map(|event| event["timestamp"].clone()))
    };
    assert_eq!(times(&new), times(&old));
}
