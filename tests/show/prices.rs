//! Estimated costs, and costs in other units.

use crate::script::{Script, save};
use crate::{call, shown};
use serde_json::{Value, json};

fn turn_of(model: &str) -> Script {
    Script::new().model(model).prompt("Go.")
}

#[track_caller]
fn check(script: Script, flags: &[&str], dollars: Option<f64>) {
    let expected = dollars.map_or(Value::Null, |amount| json!({"amount": amount, "currency": "USD"}));
    let turn = &script.shown(flags)["turns"][0];
    assert_eq!(turn["estimated_cost"], expected);
    assert_eq!(turn["cost"], Value::Null);
}

#[test]
fn the_estimate_equals_what_claude_reports() {
    for name in ["bloat", "cache-miss", "healthy", "long-edit", "loop", "wreck"] {
        let turn = &shown(&format!("fixtures/planted/claude-{name}.jsonl"), &[])["turns"][0];
        assert_eq!(turn["estimated_cost"], turn["cost"], "{name}");
    }
}

const PRICES: &str = r#"[{"id": "acme", "name": "Acme", "api_pattern": "acme", "models": [{
    "id": "big", "match": {"equals": "big"},
    "prices": {
        "input_mtok": {"base": 2, "tiers": [{"start": 200000, "price": 4}]}, "cache_read_mtok": 0.5, "output_mtok": 10
    }
}]}]"#;

#[test]
fn private_prices_with_cache_and_tiers() {
    let prices = save(format!("\u{feff}{}", PRICES.replace('\n', "\r\n")).as_bytes());
    let flags = ["--prices", prices.path()];
    check(turn_of("big").say("Done.").end_using(100_000, 100_000, 1000), &flags, Some(0.26));
    check(turn_of("acme/big[1m]").say("Done.").end_using(100_001, 100_000, 1000), &flags, Some(0.460004));
    // Two requests of 150,000 tokens are each below the tier.
    let two_calls = turn_of("big").context(150_000).read("a").context(150_100).say("Done.");
    check(two_calls.end_using(300_000, 0, 0), &flags, Some(0.6));
}

#[test]
fn an_unknown_model_has_no_price_and_says_so() {
    let script = || turn_of("big").say("Done.").end_using(1000, 0, 10);
    check(script(), &[], None);
    assert_eq!(script().shown(&[])["turns"][0]["unpriced_tokens"], 1010);
    assert!(call(&["show", script().save().path()]).text().contains("no price is known for big"));
}

#[test]
fn a_bad_prices_file_is_named() {
    let prices = save(b"{\"big\": 2}");
    let output = call(&["show", "--prices", prices.path(), "fixtures/real/claude-tools.jsonl"]);
    assert_eq!(output.code, Some(2));
    assert!(output.stderr.contains(prices.path()), "{}", output.stderr);
}

#[test]
fn credits_are_a_cost_in_their_own_unit() {
    let shown = shown("fixtures/cases/credits-only.jsonl", &[]);
    assert_eq!(shown["turns"][0]["cost"], json!({"amount": 0.375, "currency": "credits"}));
    assert_eq!(shown["turns"][1]["cost"], json!({"amount": 0.5, "currency": "credits"}));
}

#[test]
fn a_total_shows_that_the_cache_is_inside_the_input() {
    let usage = &shown("fixtures/cases/cache-inside-input.jsonl", &[])["turns"][0]["usage"];
    assert_eq!([&usage["input_tokens"], &usage["cache_read_tokens"]], [16_000, 11_000]);
}
