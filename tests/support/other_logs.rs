//! Writes a tape's traffic as each of the other tools would have logged it.

use serde_json::{Value, json};
use std::collections::HashMap;

#[derive(Clone)]
pub struct Sent {
    pub millis: u64,
    pub by_client: bool,
    pub message: Value,
}

/// The messages of `fixtures/NAME.jsonl`.
pub fn traffic(name: &str) -> Vec<Sent> {
    let tape = std::fs::read_to_string(format!("{}/fixtures/{name}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut traffic = Vec::new();
    for record in tape.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        if let (Some(from @ ("client" | "agent")), Some(line)) = (record["from"].as_str(), record["line"].as_str()) {
            let millis = (record["t"].as_f64().unwrap() * 1e3).round() as u64;
            traffic.push(Sent { millis, by_client: from == "client", message: serde_json::from_str(line).unwrap() });
        }
    }
    traffic
}

pub fn tee(traffic: &[Sent]) -> String {
    traffic.iter().map(|sent| format!("{}\n", sent.message)).collect()
}

pub fn zed(traffic: &[Sent]) -> String {
    let (mut entries, mut methods) = (Vec::new(), HashMap::new());
    for Sent { by_client, message, .. } in traffic {
        let (id, method) = (&message["id"], &message["method"]);
        let (kind, method, params) = if method.is_null() {
            let method = methods.remove(&(!by_client, id.to_string())).unwrap_or(json!("[unrecognized response]"));
            ("response", method, message.get("error").unwrap_or(&message["result"]))
        } else {
            methods.insert((*by_client, id.to_string()), method.clone());
            (if id.is_null() { "notification" } else { "request" }, method.clone(), &message["params"])
        };
        let direction = if *by_client { "outgoing" } else { "incoming" };
        entries.push(json!({"_direction": direction, "_type": kind, "id": id, "method": method, "params": params}));
    }
    serde_json::to_string_pretty(&entries).unwrap()
}

pub fn jetbrains(traffic: &[Sent]) -> String {
    let mut log = String::new();
    for Sent { millis, by_client, mut message } in traffic.iter().cloned() {
        if by_client {
            message["type"] = json!("com.agentclientprotocol.rpc.JsonRpcMessage");
        }
        let (seconds, direction) = (millis / 1000, if by_client { "OUT" } else { "IN" });
        let time = format!("{:02}:{:02}:{:02},{:03}", seconds / 3600, seconds / 60 % 60, seconds % 60, millis % 1000);
        log += &format!("2026-03-02 {time} [{:7}]   FINE - AcpTransport - {direction}: {message}\n", millis + 5000);
    }
    log
}

pub fn devtools(traffic: &[Sent]) -> String {
    let messages = traffic.iter().map(|sent| {
        let direction = if sent.by_client { "editor-to-agent" } else { "agent-to-editor" };
        json!({"timestamp": 1_772_445_600_000 + sent.millis, "direction": direction, "raw": sent.message.to_string()})
    });
    json!({"version": 1, "session": {"agentCommand": "agent --token CANARY99abcdef"}, "messages": Vec::from_iter(messages)})
        .to_string()
}

pub const UNTIMED: [fn(&[Sent]) -> String; 2] = [tee, zed];
pub const ALL: [fn(&[Sent]) -> String; 4] = [tee, zed, jetbrains, devtools];

/// Fails if the JSON has a time under a key, or a duration in a sentence.
#[track_caller]
pub fn assert_no_time(json: &Value) {
    match json {
        Value::Object(fields) => {
            for (key, value) in fields.iter().filter(|(_, value)| !value.is_null() && *value != "") {
                let names =
                    ["ms", "t", "time", "busy", "lasted", "split", "started", "started_at", "ended_at", "start"];
                assert!(!key.ends_with("_ms") && !names.contains(&&**key), "{key}: {value}");
                assert_no_time(value);
            }
        }
        Value::Array(items) => items.iter().for_each(assert_no_time),
        Value::String(text) => assert_no_duration(text),
        _ => {}
    }
}

#[track_caller]
pub fn assert_no_duration(text: &str) {
    let words = Vec::from_iter(text.split_whitespace().map(|word| word.trim_matches(['(', ')', ',', '.'])));
    let has_duration = words.windows(2).any(|pair| pair[0].parse::<f64>().is_ok() && ["ms", "s"].contains(&pair[1]));
    assert!(!has_duration && !text.contains("Most time") && !text.contains(" UTC"), "{text}");
}
