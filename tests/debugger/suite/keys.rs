//! API keys, full and ingest-only.

use crate::debugger::{DEBUGGER, Debugger};
use crate::support::{bare, run};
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
