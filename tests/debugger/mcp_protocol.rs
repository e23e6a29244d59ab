//! What `acpscope mcp` makes of lines that no good client sends. `tests/peers` has the official client.

use crate::debugger::DEBUGGER;
use crate::suite::mcp::{folder_with_tapes, items};
use crate::support::{Running, bare, run};
use serde_json::{Value, json};
use std::process::Command;
use tempfile::TempDir;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
const NOTIFICATION: &str = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

fn server(folder: &TempDir, database: &str) -> Command {
    let mut command = bare(DEBUGGER);
    command.args(["mcp", "--db", database, "--tape-dir", "tapes"]).current_dir(folder);
    command
}

fn request(method: &str, params: Value) -> String {
    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()
}

fn in_version(version: &str) -> Value {
    json!({"_meta": {"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}}})
}

/// Its id, and then its error's code or what its result says of the version.
fn in_brief(response: &Value) -> String {
    if response.is_array() {
        return format!("[{}]", Vec::from_iter(items(response).iter().map(in_brief)).join(", "));
    }
    assert_eq!(response["jsonrpc"], "2.0");
    let places = ["/id", "/error/code", "/error/data/supported/0", "/result/protocolVersion", "/result/resultType"];
    let parts = Vec::from_iter(places.iter().filter_map(|place| Some(response.pointer(place)?.to_string())));
    parts.join(" ").replace('"', "")
}

#[test]
fn each_line_gets_what_the_specification_asks_and_the_next_is_still_answered() {
    let only_version = json!({"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    let cases: Vec<(Vec<u8>, &str)> = vec![
        (format!("\u{feff}{PING}\r").into(), "1"),
        (b"\r\n \t".into(), ""),
        (NOTIFICATION.into(), ""),
        (br#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"get_stats"}}"#.into(), ""),
        (br#"{"jsonrpc":"2.0","id":1,"result":{}}"#.into(), ""),
        (b"{\"jsonrpc\":".into(), "-32700"),
        (b"\"\xff\"".into(), "-32700"),
        ("[".repeat(100_000).into(), "-32700"),
        (b"7".into(), "-32600"),
        (br#"{"id":"a","method":"ping"}"#.into(), "a -32600"),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.into(), "-32600"),
        (PING.replace('1', &format!("\"{}\"", "i".repeat(300))).into(), "-32600"),
        ((" ".repeat((1 << 20) - PING.len()) + PING).into(), "1"),
        ((" ".repeat((1 << 20) - PING.len() + 1) + PING).into(), "-32600"),
        (b"[]".into(), "-32600"),
        (format!("[{NOTIFICATION}]").into(), ""),
        (format!("[{PING},{NOTIFICATION},7]").into(), "[1, -32600]"),
        (format!("[{}]", [PING; 17].join(",")).into(), "-32600"),
        (request("resources/list", json!({})).into(), "1 -32601"),
        (request("tools/list", json!([])).into(), "1 -32602"),
        (request("tools/call", json!({"name": "delete_session"})).into(), "1 -32602"),
        (request("tools/call", json!({"name": "get_stats", "arguments": 7})).into(), "1 -32602"),
        (request("initialize", json!({"protocolVersion": "2024-11-05"})).into(), "1 2024-11-05"),
        (request("initialize", json!({"protocolVersion": "2030-01-01"})).into(), "1 2025-11-25"),
        (request("tools/list", json!({})).into(), "1"),
        (request("tools/list", in_version("2026-07-28")).into(), "1 complete"),
        (request("tools/list", only_version).into(), "1 -32602"),
        (request("server/discover", in_version("2026-07-28")).into(), "1 complete"),
        (request("server/discover", in_version("2030-01-01")).into(), "1 -32022 2026-07-28"),
        (request("server/discover", json!({})).into(), "1 -32602"),
    ];
    let folder = folder_with_tapes();
    std::fs::copy("fixtures/real/claude-tools.jsonl", folder.path().join("tapes/unread.jsonl")).unwrap();
    for (line, expected) in cases {
        // The last line has no line end.
        let input = [&line[..], b"\n", PING.replace('1', "2").as_bytes()].concat();
        let finished = run(&mut server(&folder, "db"), &input);
        let responses = finished.text().lines().map(|line| in_brief(&serde_json::from_str(line).unwrap()));
        let start = String::from_utf8_lossy(&line[..line.len().min(200)]);
        assert_eq!(Vec::from_iter(responses).join(" "), format!("{expected} 2").trim_start(), "{start}");
        assert!(finished.code == Some(0) && finished.stderr.is_empty(), "{start}: {}", finished.stderr);
    }
    // So however many tapes are unread, none of these waits for them.
    assert!(!folder.path().join("db").exists());
}

#[test]
fn it_ends_quietly_when_nobody_reads_its_output() {
    let folder = folder_with_tapes();
    let mut process = Running::start(&mut server(&folder, "db"));
    process.close_stdout();
    // Another test's child may hold the pipe for a moment, between its fork and its exec.
    let mut stdin = process.take_stdin();
    while std::io::Write::write_all(&mut stdin, format!("{PING}\n").as_bytes()).is_ok() {}
    let finished = process.finish();
    assert!(finished.code == Some(0) && finished.stderr.is_empty(), "{finished:?}");
}

#[test]
fn a_database_that_cannot_be_opened_is_named_to_the_agent() {
    let folder = folder_with_tapes();
    std::fs::write(folder.path().join("notes.txt"), "Not a database. ".repeat(100)).unwrap();
    let finished =
        run(&mut server(&folder, "notes.txt"), request("tools/call", json!({"name": "get_stats"})).as_bytes());
    let result = &serde_json::from_str::<Value>(finished.text()).unwrap()["result"];
    assert!(result["isError"] == true && result["content"][0]["text"].to_string().contains("notes.txt: "), "{result}");
}
