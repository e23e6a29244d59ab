//! `acpscope stats`, and the routes that give the same totals.

use crate::debugger::Debugger;
use crate::support::{acpscope, run};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use std::fs;
use std::os::unix::fs::PermissionsExt;

/// Where a figure is in a row of `stats`, and in a turn of `show`.
const FIGURES: [[&str; 2]; 5] = [
    ["/input_tokens", "/usage/input_tokens"],
    ["/output_tokens", "/usage/output_tokens"],
    ["/estimated_cost_usd", "/estimated_cost/amount"],
    ["/cost_usd", "/cost/amount"],
    ["/waste/tokens", "/waste/tokens"],
];

/// Runs beside the server, on its database and tapes.
fn stats(it: &Debugger, options: &[&str]) -> String {
    let mut command = acpscope();
    command.args(["stats", "--since", "all", "--db", &it.database.location, "--tape-dir", "tapes"]);
    let finished = run(command.args(options).current_dir(&it.folder), b"");
    assert_eq!(finished.code, Some(0), "{}", finished.stderr);
    finished.text().into()
}

fn figure(of: &Value, place: &str) -> f64 {
    of.pointer(place).and_then(Value::as_f64).unwrap_or(0.0)
}

#[test]
fn totals_are_the_sum_of_what_show_says_and_each_item_leads_to_its_sessions() {
    let it = Debugger::start();
    let mut turns = Vec::new();
    for entry in ["fixtures/real", "fixtures/planted"].into_iter().flat_map(|it| fs::read_dir(it).unwrap()).flatten() {
        if entry.path().is_file() {
            fs::copy(entry.path(), it.tapes().join(entry.file_name())).unwrap();
            let shown = run(acpscope().args(["show", "--json"]).arg(entry.path()), b"");
            turns.extend(serde_json::from_str::<Value>(shown.text()).unwrap()["turns"].as_array().unwrap().clone());
        }
    }
    for turn in turns.iter_mut().filter(|turn| !turn["cost"].is_null()) {
        turn["estimated_cost"] = Value::Null;
    }
    for by in ["day", "project", "agent", "model", "user"] {
        let table: Value = serde_json::from_str(&stats(&it, &["--json", "--by", by])).unwrap();
        assert_eq!(table["total"]["turns"], turns.len());
        for [in_stats, in_show] in FIGURES {
            let shown: f64 = turns.iter().map(|turn| figure(turn, in_show)).sum();
            let of_rows: f64 = table["rows"].as_array().unwrap().iter().map(|row| figure(row, in_stats)).sum();
            let total = figure(&table["total"], in_stats);
            let agrees = (total - shown).abs() < 1e-4 && (total - of_rows).abs() < 1e-4;
            assert!(shown > 0.0 && agrees, "{in_stats} by {by}: total {total}, rows {of_rows}, show {shown}");
        }
        assert_eq!(it.get(&format!("/api/stats?since=all&by={by}"))["total"]["turns"], turns.len());
    }

    let overview = it.get("/api/stats/overview?since=all");
    for item in ["advice", "failures"].into_iter().flat_map(|list| overview[list].as_array().unwrap()) {
        let mut query = String::new();
        for (name, value) in item["filter"].as_object().unwrap() {
            query += &format!("{name}={}&", utf8_percent_encode(value.as_str().unwrap(), NON_ALPHANUMERIC));
        }
        assert_eq!(it.get(&format!("/api/sessions?{query}"))["total"], item["sessions"], "{item}");
    }
    assert!(overview["advice"].as_array().unwrap().iter().any(|advice| advice["kind"] == "context_bloat"));
}

#[test]
fn estimates_follow_the_prices_and_a_name_never_becomes_a_formula() {
    let mut it = Debugger::start();
    let config = json!({"project": "=1+1", "user": "ci"});
    it.call("POST", "/api/sessions", &json!({"id": "s", "agent_name": "a", "config": config}));
    let (timestamp, usage) = ("2026-01-05T23:30:00Z", json!({"input_tokens": 1_000_000}));
    it.add(
        "s",
        json!([
            {"id": "run", "event_type": "agent_start", "timestamp": timestamp},
            {"event_type": "llm_response", "parent_id": "run", "timestamp": timestamp, "model": "ours", "usage": usage},
            {"event_type": "agent_end", "parent_id": "run", "timestamp": timestamp},
        ]),
    );
    assert!(stats(&it, &["--csv", "--by", "project"]).contains("\n\"'=1+1\",1,1,1000000,"));
    assert_eq!(it.get("/api/stats?since=all&utc_offset=60")["rows"][0]["key"], "2026-01-06");
    assert_eq!(it.get("/api/sessions?user=ci&facets=true")["facets"]["projects"], json!(["=1+1"]));

    it.process = None;
    let model = json!({"id": "ours", "match": {"equals": "ours"}, "prices": {"input_mtok": 2}});
    let prices = json!([{"id": "acme", "name": "Acme", "api_pattern": "acme", "models": [model]}]);
    fs::write(it.folder.path().join("prices"), prices.to_string()).unwrap();
    let total = |options| serde_json::from_str::<Value>(&stats(&it, options)).unwrap()["total"].take();
    assert_eq!(total(&["--json", "--prices", "prices"])["estimated_cost_usd"], 2.0);
    assert_eq!(total(&["--json"])["unpriced_tokens"], 1_000_000);
}

#[test]
fn a_permission_that_is_always_given_is_advice_as_soon_as_its_tape_is_read() {
    let it = Debugger::start();
    let always_allowed = |tape: &str| {
        assert_eq!(it.upload(&fs::read(format!("fixtures/planted/{tape}.jsonl")).unwrap()).0, 201);
        let overview = it.get("/api/stats/overview?since=all");
        let advice = overview["advice"].as_array().unwrap().iter().find(|advice| advice["kind"] == "always_allowed");
        advice.map(|advice| advice["evidence"].as_str().unwrap().to_owned())
    };
    assert_eq!(always_allowed("claude-wreck"), None);
    let evidence = always_allowed("claude-loop").unwrap();
    assert!(evidence.contains("python3 check.py” was asked 5 times in 1 session"), "{evidence}");
}

#[test]
fn days_are_the_users_own_and_a_bad_choice_names_the_good_ones() {
    let it = Debugger::start();
    assert_eq!(it.upload(&fs::read("fixtures/planted/codex-healthy.jsonl").unwrap()).0, 201);
    let stats_in = |zone: &str, options: &[&str]| {
        let mut command = acpscope();
        command.args(["stats", "--db", &it.database.location, "--tape-dir", "tapes"]).args(options);
        run(command.env("TZ", zone).current_dir(&it.folder), b"")
    };
    // The turn ran on the evening of 26 December, by UTC.
    for (zone, day) in [("UTC0", "2026-12-26"), ("JST-9", "2026-12-27")] {
        let table: Value = serde_json::from_str(stats_in(zone, &["--since", day, "--json"]).text()).unwrap();
        assert_eq!(table["rows"][0]["key"], day);
    }
    for (options, choice) in [(["--since", "2026-02-30"], "yesterday"), (["--by", "week"], "project")] {
        let refused = stats_in("UTC0", &options);
        assert!(refused.code == Some(2) && refused.stderr.contains(choice), "{}", refused.stderr);
    }
}

#[test]
fn a_program_with_a_new_commands_name_is_still_wrapped() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("stats");
    fs::write(&program, "#!/bin/sh\necho agent\n").unwrap();
    let help = || {
        let mut command = acpscope();
        command.env("PATH", folder.path()).env("OTEL_SDK_DISABLED", "true");
        run(command.args(["stats", "--help"]), b"").text().to_owned()
    };
    assert!(help().starts_with("Totals"));
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(help(), "agent\n");
}
