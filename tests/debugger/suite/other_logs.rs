//! Other tools' logs, sent to the debugger.

use crate::debugger::{DEBUGGER, Debugger};
use crate::support::other_logs::*;
use crate::support::{bare, run};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::{Value, json};
use std::fs;

/// The path of the log's first session.
fn upload(it: &Debugger, log: &str) -> String {
    let (status, reply) = it.upload(log.as_bytes());
    assert_eq!(status, 201, "{reply}");
    format!("/api/sessions/{}", reply["sessions"][0]["id"].as_str().unwrap())
}

#[test]
fn a_log_is_kept_once_without_its_secrets_and_apart_from_the_others() {
    let (it, whole) = (Debugger::start(), traffic("cases/secrets"));
    for (nth, write) in ALL.iter().enumerate() {
        let log = write(&whole);
        let session = upload(&it, &log);
        let events = it.get(&session)["session"]["event_count"].clone();
        assert_eq!(upload(&it, &format!("\u{feff}{}", log.replace('\n', "\r\n"))), session);
        assert_eq!((it.sessions().len(), &it.get(&session)["session"]["event_count"]), (nth + 1, &events));
        assert!(!it.get(&format!("{session}/export")).to_string().contains("CANARY"));
    }
    for tape in fs::read_dir(it.tapes()).unwrap() {
        assert!(!fs::read_to_string(tape.unwrap().path()).unwrap().contains("CANARY"));
    }
    assert_eq!(it.get("/api/stats")["total"]["turns"], 0);
}

#[test]
fn a_log_that_has_grown_takes_the_place_of_its_start() {
    let (it, whole) = (Debugger::start(), traffic("real/claude-tools"));
    let session = upload(&it, &tee(&whole[..whole.len() / 2]));
    let overview = it.get(&format!("{session}/overview"));
    assert_eq!(json!([overview["session"]["status"], overview["findings"]]), json!(["completed", []]));
    assert_eq!(upload(&it, &tee(&whole)), session);
    assert!(it.sessions().len() == 1 && it.get(&session)["session"]["total_tokens"].as_u64() > Some(0));
}

#[test]
fn each_session_of_a_log_has_its_own_agent() {
    let it = Debugger::start();
    upload(&it, &tee(&[traffic("real/claude-tools"), traffic("real/codex-tools")].concat()));
    let mut agents = Vec::from_iter(it.sessions().iter().map(|session| session["agent_name"].to_string()));
    agents.sort();
    assert!(agents.len() == 2 && agents[0].contains("claude") && agents[1].contains("codex"), "{agents:?}");
}

#[test]
fn no_route_gives_a_time_for_a_log_that_has_none() {
    let it = Debugger::start();
    let session = upload(&it, &zed(&traffic("real/codex-reject-fail")));
    let check = |it: &Debugger| {
        let id = session.rsplit('/').next().unwrap();
        for route in ["", "/overview", "/rows", "/steps", "/findings", "/traces"] {
            assert_no_time(&it.get(&format!("{session}{route}")));
        }
        assert_no_time(&it.get(&format!("/api/compare?before={id}&after={id}")));
        let rows = it.get(&format!("{session}/rows"))["rows"].as_array().unwrap().clone();
        assert!(rows.len() > 5 && rows.iter().all(|row| row["at"].is_null() && row["bars"] == json!([])));
        for row in rows {
            assert_no_time(&it.get(&format!("{session}/step?id={}", row["id"].as_str().unwrap())));
        }
        let overview = it.get(&format!("{session}/overview"));
        assert_eq!(json!([overview["shares"], overview["warnings"][0]["text"]]), json!([[], "has no times"]));
    };
    check(&it);
    let event = it.get(&format!("{session}/rows"))["rows"][1]["id"].clone();
    assert_no_time(&it.get(&format!("{session}/traces/{}/wire", event.as_str().unwrap())));

    let (export, other): (Value, _) = (it.get(&format!("{session}/export")), Debugger::start());
    other.call("POST", "/api/import", &export);
    check(&other);
}

#[test]
fn a_shared_file_gives_no_time_either() {
    let folder = tempfile::tempdir().unwrap();
    let (log, page) = (folder.path().join("log"), folder.path().join("page.html"));
    fs::write(&log, zed(&traffic("real/codex-reject-fail"))).unwrap();
    for flags in [&[][..], &["--no-content"]] {
        let done = run(bare(DEBUGGER).arg("share").arg(&log).arg("--output").arg(&page).args(flags), b"");
        assert_eq!(done.code, Some(0), "{done:?}");
        let html = fs::read_to_string(&page).unwrap();
        let packed = html.split_once(r#"id="shared-data">"#).unwrap().1.split_once('<').unwrap().0;
        let data: Value =
            serde_json::from_reader(GzDecoder::new(&BASE64_STANDARD.decode(packed).unwrap()[..])).unwrap();
        assert!(data["sessions"].to_string().contains("has no times"));
        assert_no_time(&data);
    }
}
