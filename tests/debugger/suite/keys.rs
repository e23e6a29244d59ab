//! API keys, full and ingest-only.

use crate::debugger::{DEBUGGER, Debugger};
use crate::support::{acpscope, bare, run};
use serde_json::{Value, json};
use std::fs;

fn send(it: &Debugger, key: &str, method: &str, path: &str, body: &[u8]) -> (u16, Value) {
    it.send(method, path, &[("authorization", &format!("Bearer {key}")), ("content-type", "application/json")], body)
}

#[test]
fn each_route_needs_the_key_that_the_api_description_says() {
    let it = Debugger::start_with(bare(DEBUGGER).env("ACPSCOPE_API_KEY", "full").env("ACPSCOPE_INGEST_KEY", "ingest"));
    let (description, mut for_ingest) = (send(&it, "full", "GET", "/openapi.json", b"").1, Vec::new());
    for (path, methods) in description["paths"].as_object().unwrap() {
        for (method, route) in methods.as_object().unwrap() {
            let refusal = |key| {
                let status = send(&it, key, &method.to_uppercase(), &path.replace(['{', '}'], ""), b"").0;
                if status == 401 || status == 403 { status } else { 0 }
            };
            let expected = match route["security"].to_string().as_str() {
                "[]" => [0, 0, 0],
                allowed if allowed.contains("ingestKey") => [401, 0, 0],
                _ => [401, 403, 0],
            };
            assert_eq!(["", "ingest", "full"].map(refusal), expected, "{method} {path}");
            for_ingest.extend((expected == [401, 0, 0]).then_some(method.as_str()));
        }
    }
    assert_eq!(for_ingest.len(), 8);
    assert!(for_ingest.iter().all(|method| ["post", "put"].contains(method)));
}

#[test]
fn an_ingest_key_learns_nothing_from_its_answers() {
    let it = Debugger::start_with(bare(DEBUGGER).env("ACPSCOPE_API_KEY", "full").env("ACPSCOPE_INGEST_KEY", "ingest"));
    let (tape, known) = (fs::read("fixtures/real/claude-tools.jsonl").unwrap(), json!({"id": "s"}));
    send(&it, "full", "POST", "/api/sessions", br#"{"id": "s", "config": {"plan": "private"}}"#);
    assert_eq!(send(&it, "ingest", "POST", "/api/sessions", br#"{"id": "s"}"#), (200, known.clone()));
    assert_eq!(send(&it, "ingest", "PUT", "/api/sessions/s", b"{}").1, json!({"session": known}));
    let id = send(&it, "full", "POST", "/api/tapes", &tape).1["sessions"][0]["id"].take();
    assert_eq!(send(&it, "ingest", "POST", "/api/tapes", &tape).1, json!({"sessions": [{"id": id}]}));

    fs::remove_dir_all(it.tapes()).and_then(|()| fs::write(it.tapes(), "no folder")).unwrap();
    let tape = fs::read("fixtures/real/codex-tools.jsonl").unwrap();
    let names_the_path = |key| {
        let (status, reply) = send(&it, key, "POST", "/api/tapes", &tape);
        (status, reply["detail"].as_str().unwrap().contains(".jsonl"))
    };
    assert_eq!(["full", "ingest"].map(names_the_path), [(507, true), (507, false)]);
}

#[test]
fn a_file_holds_several_keys_and_only_a_whole_one_opens() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "\u{feff}# Ours\r\n\r\nsesame\r\n  barley  # until May\r\n").unwrap();
    let it =
        Debugger::start_with(bare(DEBUGGER).arg("--api-key-file").arg(file.path()).env("ACPSCOPE_API_KEY", "other"));
    let opens = |key: &&str| send(&it, key, "GET", "/api/sessions", b"").0 == 200;
    let tries = ["sesame", "barley", "sesam", "sesamesesame", "Sesame", "", "Ours", "May", "other"];
    assert_eq!(Vec::from_iter(tries.into_iter().filter(opens)), ["sesame", "barley"]);
}

#[test]
fn keys_that_would_not_protect_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, text, cause) in [
        ("--listen 0.0.0.0:0", "", "beyond loopback needs an API key"),
        ("--ingest-key-file keys", "sesame", "an ingest key needs an API key"),
        ("--ingest-key-file keys --api-key-file keys", "sesame", "also a full key"),
        ("--api-key-file keys", "# sesame\n\n", "holds no key"),
        ("--api-key-file keys", "one\nopen sesame", "line 2"),
        ("--api-key-file missing", "", "missing"),
    ] {
        fs::write(folder.path().join("keys"), text).unwrap();
        let mut command = bare(DEBUGGER);
        command
            .args(["--listen", "0", "--db", "db", "--tape-dir", "."])
            .args(arguments.split(' '))
            .current_dir(&folder);
        let done = run(&mut command, b"");
        assert!(done.code == Some(2) && done.stderr.contains(cause) && !done.stderr.contains("sesame"), "{done:?}");
    }
}

#[test]
fn an_ingest_key_may_extend_a_tape_and_replaces_nothing() {
    let start =
        || Debugger::start_with(bare(DEBUGGER).env("ACPSCOPE_API_KEY", "full").env("ACPSCOPE_INGEST_KEY", "ingest"));
    let whole = fs::read_to_string("fixtures/formats/tape-v1.jsonl").unwrap();
    let beginning = String::from_iter(whole.split_inclusive('\n').take(6));
    let forged = whole.replace("Look around", "Something else entirely").replace("toy", "forger");
    let upload = |it: &Debugger, key, tape: &str| send(it, key, "POST", "/api/tapes", tape.as_bytes()).0;
    let report = |it: &Debugger, tape: &str| {
        let path = it.folder.path().join("reported.jsonl");
        fs::write(&path, tape).unwrap();
        let mut export = acpscope();
        export.env("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer ingest");
        let done = run(export.args(["export", "--record-content", "--otlp-endpoint", &it.url]).arg(path), b"");
        assert_eq!(done.code, Some(0), "{done:?}");
    };
    let stored = |it: &Debugger| {
        let mut export = send(it, "full", "GET", "/api/sessions/s/export", b"").1;
        export["exported_at"].take();
        export
    };

    let (by_tape, by_spans, by_import) = (start(), start(), start());
    assert_eq!([&beginning, &whole].map(|tape| upload(&by_tape, "ingest", tape)), [201, 201]);
    assert_eq!(stored(&by_tape)["session"]["status"], "completed");
    report(&by_spans, &whole);
    send(&by_import, "full", "POST", "/api/import", stored(&by_tape).to_string().as_bytes());
    for it in [by_tape, by_spans, by_import] {
        let before = stored(&it);
        assert_eq!(upload(&it, "ingest", &forged), 409);
        assert_eq!(stored(&it), before);
        report(&it, &forged);
        let after = stored(&it);
        assert_eq!([&after["session"]["agent_name"], &after["session"]["title"]], ["toy", "Look around"]);
        let events = |export: &Value| export["events"].as_array().unwrap().clone();
        assert!(events(&before).iter().all(|event| events(&after).contains(event)));
        assert_eq!(upload(&it, "full", &forged), 201);
        assert_eq!(
            send(&it, "full", "GET", "/api/traces/search?query=entirely&event_type=llm_request", b"").1["total"],
            1
        );
    }
}
