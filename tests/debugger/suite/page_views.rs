//! `/overview`, `/rows`, `/step` and `/seek`, which the page is drawn from.

use crate::debugger::{Debugger, each};
use serde_json::{Value, json};

/// A tape of the session `s`, from seconds, sides and messages.
#[derive(Default)]
struct InventedTape(String);

impl InventedTape {
    fn line(&mut self, t: f64, from: &str, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.0 += &format!("{}\n", json!({"t": t, "from": from, "line": message.to_string()}));
    }

    fn prompt(&mut self, t: f64, id: u64) {
        let params = json!({"sessionId": "s", "prompt": [{"type": "text", "text": "Go"}]});
        self.line(t, "client", json!({"id": id, "method": "session/prompt", "params": params}));
    }

    fn update(&mut self, t: f64, update: Value) {
        self.line(t, "agent", json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}));
    }

    fn read(&mut self, t: f64, seconds: f64, path: &str) {
        let (id, locations) = (format!("{t}"), json!([{"path": path}]));
        self.update(t, json!({"sessionUpdate": "tool_call", "toolCallId": id, "kind": "read", "locations": locations}));
        self.update(t + seconds, json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed"}));
    }

    fn answer(&mut self, t: f64, id: u64) {
        self.line(t, "agent", json!({"id": id, "result": {"stopReason": "end_turn"}}));
    }

    fn open(&self) -> Debugger {
        let it = Debugger::start();
        assert_eq!(it.upload(self.0.as_bytes()).0, 201);
        it
    }
}

/// Each turn reads `a.rs` in 0.1 s, `db.rs` in 0.7 s and `c.rs` in 70 s.
fn turns_of_reads(turns: u64) -> Debugger {
    let mut tape = InventedTape::default();
    for turn in 1..=turns {
        let t = 100.0 * turn as f64;
        tape.prompt(t, turn);
        tape.read(t + 1.0, 0.1, "a.rs");
        tape.read(t + 2.0, 0.7, "db.rs");
        tape.read(t + 3.0, 70.0, "c.rs");
        tape.answer(t + 80.0, turn);
    }
    tape.open()
}

fn get(it: &Debugger, route: &str) -> Value {
    it.get(&format!("/api/sessions/s/{route}"))
}

fn detail_of_first(it: &Debugger, filter: &str) -> Value {
    let found = get(it, &format!("seek?filter={filter}"));
    get(it, &format!("step?id={}", found["step"]["id"].as_str().unwrap()))
}

#[test]
fn money_keeps_its_currency_and_its_first_digit() {
    for (amount, currency, expected) in [(0.42, "EUR", "0.4200 EUR"), (0.000008, "USD", "$0.000008")] {
        let mut tape = InventedTape::default();
        let cost = json!({"amount": amount, "currency": currency});
        // A cost is a running total, so it counts only from a session's known start.
        tape.line(0.1, "client", json!({"id": 0, "method": "session/new", "params": {"cwd": "/work"}}));
        tape.line(0.2, "agent", json!({"id": 0, "result": {"sessionId": "s"}}));
        tape.prompt(1.0, 1);
        tape.update(2.0, json!({"sessionUpdate": "usage_update", "used": 10, "size": 100, "cost": cost}));
        tape.answer(3.0, 1);
        let detail = detail_of_first(&tape.open(), "kind:end");
        assert_eq!(detail["state"]["brief"], json!([expected, "context 10%"]));
    }
}

#[test]
fn a_long_thought_is_among_the_slowest_steps() {
    let mut tape = InventedTape::default();
    let thought = json!({"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "Hm. "}});
    tape.prompt(1.0, 1);
    tape.update(2.0, thought.clone());
    tape.update(82.0, thought);
    tape.read(82.0, 1.0, "a.rs");
    tape.answer(84.0, 1);
    let slowest = &detail_of_first(&tape.open(), "kind:turn")["lists"][0]["steps"];
    assert_eq!((each(slowest, "kind"), &slowest[0]["lasted"]), ("thought tool model".into(), &json!("1m 20s")));
}

#[test]
fn a_filter_reads_units_and_refuses_what_it_cannot_read() {
    let it = turns_of_reads(1);
    for (time, matches) in [("50ms", 3), ("500ms", 2), ("2", 1), ("1m", 1), ("2m", 0)] {
        assert_eq!(get(&it, &format!("rows?filter=kind:read+slower:{time}"))["matches"], matches, "{time}");
    }
    for filter in ["slower:soon", "is:broken", "below:x"] {
        assert_eq!(it.send("GET", &format!("/api/sessions/s/rows?filter={filter}"), &[], b"").0, 422, "{filter}");
    }
}

#[test]
fn a_seek_finds_a_folded_read_and_a_pin_shows_it() {
    let it = turns_of_reads(1);
    let read = get(&it, "seek?filter=file:db.rs")["step"]["id"].as_str().unwrap().to_owned();
    let has_row = |query: &str| each(&get(&it, &format!("rows?step={read}&{query}"))["rows"], "id").contains(&read);
    assert!(!has_row("") && !has_row("filter=file:a.rs"));
    assert!(has_row(&format!("pinned={read}")) && has_row(&format!("pinned={read}&filter=file:a.rs")));
}

#[test]
fn a_window_has_only_the_rows_around_its_centre() {
    let it = turns_of_reads(20);
    let shape = |query: &str| {
        let window = get(&it, &format!("rows?limit=5&{query}"));
        json!([window["rows"].as_array().unwrap().len(), window["has_earlier"], window["has_later"]])
    };
    assert_eq!(shape("around=0"), json!([5, false, true]));
    assert_eq!(shape("around=50"), json!([10, true, true]));
    assert_eq!(shape("around=9999"), json!([6, true, false]));
}

#[test]
fn an_overview_leaves_out_what_its_asker_has() {
    let it = Debugger::start();
    it.session("s", json!([{"id": "a", "event_type": "error", "error_message": "first"}]));
    let since = format!("overview?since={}", get(&it, "overview")["revision"]);
    assert!(get(&it, &since)["findings"].is_null());
    let second = json!({"id": "b", "session_id": "s", "event_type": "error", "error_message": "second"});
    it.call("POST", "/api/traces", &second);
    assert_eq!(each(&get(&it, &since)["findings"], "step"), "b a");
}

#[test]
fn findings_are_sent_again_only_when_they_change() {
    let it = Debugger::start();
    it.session("s", json!([{"id": "a", "event_type": "error", "error_message": "first"}]));
    let first = get(&it, "overview");
    let version = first["findings_version"].as_str().unwrap();
    let since = format!("overview?since={}&findings_version={version}", first["revision"]);
    it.call("POST", "/api/traces", &json!({"id": "b", "session_id": "s", "event_type": "checkpoint"}));
    let reply = get(&it, &since);
    assert_eq!((&reply["totals"]["steps"], &reply["findings"]), (&json!(2), &Value::Null));
    it.call("POST", "/api/traces", &json!({"id": "c", "session_id": "s", "event_type": "error", "error_message": "x"}));
    assert_eq!(each(&get(&it, &since)["findings"], "step"), "c a");
}

#[test]
fn a_slow_model_call_is_not_folded_away_or_passed_over() {
    for (pause, kinds) in
        [(1.0, "turn model tool model end"), (15.0, "turn model tool model tool model tool model end")]
    {
        let mut tape = InventedTape::default();
        tape.prompt(1.0, 1);
        tape.read(2.0, 0.1, "a.rs");
        tape.read(3.0, 0.1, "b.rs");
        tape.read(3.0 + pause, 0.1, "c.rs");
        tape.answer(4.0 + pause, 1);
        let window = get(&tape.open(), "rows");
        let rows = Vec::from_iter(window["rows"].as_array().unwrap().iter().filter(|row| row["turn"] == 1));
        assert_eq!(each(&json!(rows), "kind"), kinds);
        let stops = rows.iter().filter(|row| row["kind"] == "model" && row["is_routine"].is_null());
        assert_eq!(stops.count(), usize::from(pause > 10.0));
    }
}
