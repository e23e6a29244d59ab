//! `/steps`, uploads, bodies, wire lines and the page's files. `tests/page` tests the page itself.

use crate::debugger::{DEBUGGER, Debugger, each};
use crate::support::{bare, wait_for};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::PermissionsExt;

fn upload(it: &Debugger, tape: &[u8]) -> String {
    let (status, reply) = it.upload(tape);
    assert_eq!(status, 201, "{reply}");
    format!("/api/sessions/{}", reply["sessions"][0]["id"].as_str().unwrap())
}

/// Each step as its depth, kind, events and outcome.
#[track_caller]
fn check(events: &[(&str, &str, &str)], expected: &str) {
    let it = Debugger::start();
    let event = |(id, kind, parent): &(&str, &str, &str)| json!({"id": id, "event_type": kind, "parent_id": parent});
    it.session("s", events.iter().map(event).collect());
    let line = |step: &Value| {
        let ids = Vec::from_iter(step["events"].as_array().unwrap().iter().map(|id| id.as_str().unwrap()));
        format!("{} {} {} {}", step["depth"], step["kind"], ids.join("+"), step["outcome"]).replace('"', "")
    };
    let steps = it.get("/api/sessions/s/steps");
    assert_eq!(Vec::from_iter(steps["steps"].as_array().unwrap().iter().map(line)).join(", "), expected);
}

#[test]
fn events_fold_into_steps() {
    check(
        &[("a", "agent_start", ""), ("c", "tool_call", "a"), ("q", "llm_request", "a"), ("r", "tool_result", "a")],
        "0 agent a running, 1 tool c+r ok, 1 model q running",
    );
    check(
        &[("r", "tool_result", "c"), ("c", "tool_call", ""), ("d", "decision", "r"), ("x", "llm_response", "gone")],
        "0 tool c+r ok, 1 decision d ok, 0 model x ok",
    );
    check(&[("a", "x", "b"), ("b", "x", "a"), ("e", "error", "e")], "0 error e error, 0 span a ok, 1 span b ok");
}

#[test]
fn every_event_of_every_tape_is_in_one_step() {
    let it = Debugger::start();
    for tape in ["real", "cases"].iter().flat_map(|folder| fs::read_dir(format!("fixtures/{folder}")).unwrap()) {
        let session = upload(&it, &fs::read(tape.unwrap().path()).unwrap());
        let reply = it.get(&format!("{session}/steps"));
        let steps = reply["steps"].as_array().unwrap();
        let events = steps.iter().map(|step| step["events"].as_array().unwrap().len()).sum::<usize>();
        let failures = steps.iter().filter(|step| step["failure"].is_string()).count();
        assert_eq!(json!([events, failures]), json!([reply["session"]["event_count"], reply["session"]["errors"]]));
        assert!(steps.iter().all(|step| step["outcome"] != "running"), "{session}");
    }
}

#[test]
fn a_tape_that_is_sent_is_kept_once_without_its_secrets_and_opens_again_once_deleted() {
    let (it, tape) = (Debugger::start(), fs::read_to_string("fixtures/cases/secrets.jsonl").unwrap());
    let session = upload(&it, tape.as_bytes());
    assert_eq!(upload(&it, tape.as_bytes()), session);
    let kept = Vec::from_iter(fs::read_dir(it.tapes()).unwrap().map(|entry| entry.unwrap().path()));
    assert_eq!((kept.len(), kept[0].metadata().unwrap().permissions().mode() & 0o777), (1, 0o600));
    assert!(!fs::read_to_string(&kept[0]).unwrap().contains("CANARY"));

    let count = it.get(&session)["session"]["event_count"].clone();
    it.call("DELETE", &session, &Value::Null);
    let saved_on_windows = format!("\u{feff}{}", tape.replace('\n', "\r\n\r\n"));
    for again in [&tape, &saved_on_windows] {
        assert_eq!(it.get(&upload(&it, again.as_bytes()))["session"]["event_count"], count);
        it.call("DELETE", &session, &Value::Null);
    }
    let (status, reply) = it.upload(b"my notes\n");
    assert!(status == 422 && reply["detail"].as_str().unwrap().contains("not a tape"), "{reply}");
}

#[test]
fn wire_lines_come_from_the_tape_for_as_long_as_it_is_there() {
    let it = Debugger::start();
    let session = upload(&it, &fs::read("fixtures/real/claude-tools.jsonl").unwrap());
    let call = &it.get(&format!("{session}/traces?event_type=tool_call"))["traces"][0];
    let wire = format!("{session}/traces/{}/wire", call["id"].as_str().unwrap());
    let page = it.get(&format!("{wire}?first=13&last=20&limit=2"));
    assert_eq!((each(&page["lines"], "record"), &page["has_more"]), ("13 14".into(), &json!(true)));
    assert!(it.get(&wire)["lines"][0]["text"].as_str().unwrap().contains(call["acp"]["call_id"].as_str().unwrap()));

    let (tape, elsewhere) = (page["tape"].as_str().unwrap(), it.folder.path().join("moved"));
    fs::rename(it.folder.path().join(tape), &elsewhere).unwrap();
    assert_eq!(it.send("GET", &wire, &[], b"").0, 404);
    fs::rename(elsewhere, it.tapes().join("back.jsonl")).unwrap();
    wait_for("the tape under its new name", || (it.send("GET", &wire, &[], b"").0 == 200).then_some(()));
}

#[test]
fn markdown_and_diffs_come_as_data() {
    let it = Debugger::start();
    let diffs = json!([{"path": "a", "old": "x\nsay no\n", "new": "x\nsay yes\n"}, {"path": "b", "patch": "--- b\n+++ b\n@@\n-p\n+q"}]);
    let (content, reasoning) = ("*a* <b> [c](d)", ">".repeat(10_000) + " deep");
    it.session(
        "s",
        json!([{"id": "e", "event_type": "x", "content": content, "reasoning": reasoning, "diffs": diffs}]),
    );
    let view = it.get("/api/sessions/s/traces/e/view");
    assert_eq!(view["markdown"]["content"], json!(["div", ["p", ["em", "a"], " ", "<b>", " ", ["a", "d", "c"]]]));
    assert_eq!(view["markdown"]["reasoning"].to_string().matches("blockquote").count(), 32);
    let lines = json!([[" ", 1, 1, ["x"]], ["-", 2, null, ["say ", "no", ""]], ["+", null, 2, ["say ", "yes", ""]]]);
    assert_eq!(view["diffs"][0]["lines"], lines);
    assert_eq!(view["diffs"][1]["lines"][2], json!(["+", null, null, ["q"]]));
}

#[test]
fn each_of_the_pages_files_is_served_without_a_key() {
    let it = Debugger::start_with(bare(DEBUGGER).env("ACPSCOPE_API_KEY", "sesame"));
    let mut paths = vec![std::path::PathBuf::from("src/debugger/page")];
    while let Some(path) = paths.pop() {
        match fs::read_dir(&path) {
            Ok(entries) => paths.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                let url = format!("/{}", path.strip_prefix("src/debugger").unwrap().display());
                assert_eq!(it.send("GET", &url, &[], b"").0, 200, "{url}");
            }
        }
    }
    assert_eq!(
        ["/", "/page/../api/sessions", "/openapi.json"].map(|path| it.send("GET", path, &[], b"").0),
        [200, 401, 401]
    );
}

#[test]
#[cfg(target_os = "linux")]
fn open_hands_the_address_to_the_browser() {
    let programs = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink("/bin/echo", programs.path().join("xdg-open")).unwrap();
    let mut it = Debugger::start_with(bare(DEBUGGER).arg("--open").env("PATH", programs.path()));
    let process = it.process.as_mut().unwrap();
    assert_eq!(std::iter::repeat_with(|| process.line()).nth(3).unwrap(), it.url);
}
