//! A message reads as a whole JSON parser reads it. Scrubbing removes a known secret, and keeps the JSON's shape.
#![no_main]

use acpscope::privacy::Scrubber;
use acpscope::wire::{Json, Reading, decode, read_line, too_deep};
use serde_json::Value;

const SECRET: &str = "q8Zk31LmPw";
/// This byte of the input stands for the secret.
const PLANT: u8 = 0xff;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = input.split(|&byte| byte == PLANT).collect::<Vec<_>>().join(SECRET.as_bytes());
    let mut scrubber = Scrubber::default();
    scrubber.learn_variable("API_KEY", SECRET);
    for line in input.split(|&byte| byte == b'\n').map(decode) {
        let scrubbed = scrubber.line(&line);
        if too_deep(&line) {
            continue;
        }
        check_reading(&line);
        if let Ok(before) = serde_json::from_str(&line) {
            check_scrubbing("", &before, &serde_json::from_str(&scrubbed).expect("scrubbing broke the JSON"));
        } else if !line.contains('{') {
            assert!(!scrubbed.contains(SECRET), "the secret is left in {scrubbed}");
        }
    }
});

fn check_reading(line: &str) {
    let expected = serde_json::from_str::<Value>(line).unwrap_or_default();
    let value = |json: Json| serde_json::from_str::<Value>(json.raw()).ok();
    let mut count = 0;
    let reading = read_line(line, &mut |message| {
        count += 1;
        assert!(message.json().is_object(), "a message is an object");
        if expected.is_object() {
            assert_eq!(message.method.as_deref(), expected["method"].as_str());
            assert_eq!(value(message.id).as_ref(), expected.get("id"));
            assert_eq!(value(message.result).as_ref(), expected.get("result"));
            assert_eq!(value(message.error).as_ref(), expected.get("error"));
            assert_eq!(value(message.params.get("sessionId")).as_ref(), expected["params"].get("sessionId"));
            let variant = value(message.update.get("sessionUpdate"));
            assert_eq!(variant.as_ref(), expected["params"]["update"].get("sessionUpdate"));
        }
    });
    assert!(reading != Reading::Noise || count == 0, "noise gave a message");
    if expected["jsonrpc"] == "2.0" && expected["method"].is_string() {
        assert_eq!((reading, count), (Reading::Clean, 1));
    }
}

fn check_scrubbing(key: &str, before: &Value, after: &Value) {
    match (before, after) {
        (Value::Object(before), Value::Object(after)) => {
            assert!(before.keys().eq(after.keys()), "the keys changed");
            before.iter().for_each(|(key, value)| check_scrubbing(key, value, &after[key]));
        }
        (Value::Array(before), Value::Array(after)) => {
            assert_eq!(before.len(), after.len());
            before.iter().zip(after).for_each(|(before, after)| check_scrubbing("", before, after));
        }
        (Value::String(_), Value::String(after)) => {
            let links = matches!(key, "id" | "method" | "sessionUpdate") || key.ends_with("Id") || key.ends_with("_id");
            assert!(links || !after.contains(SECRET), "the secret is left in {after}");
        }
        // An argument is replaced whatever its type.
        (_, Value::String(after)) if key.is_empty() => assert_eq!(after, acpscope::privacy::PLACEHOLDER),
        _ => assert_eq!(before, after),
    }
}
