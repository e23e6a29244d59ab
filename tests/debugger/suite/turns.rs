//! The `turns` table, which has no route of its own.

use crate::debugger::Debugger;
use crate::support::{acpscope, run, wait_for};
use expect_test::expect;
use serde_json::{Value, json};
use std::fs;

const COLUMNS: [&str; 10] = [
    "number",
    "outcome",
    "folder",
    "model",
    "input_tokens",
    "output_tokens",
    "cost_usd",
    "tool_calls",
    "failures",
    "findings",
];

/// Runs a query once the table has caught up.
pub fn rows(it: &Debugger, select: &str) -> Vec<String> {
    let lines = |select| it.database.lines(it.folder.path(), select);
    wait_for("the totals", || {
        lines("SELECT id FROM sessions WHERE turns_revision < revision").is_empty().then_some(())
    });
    lines(select)
}

fn table(it: &Debugger) -> String {
    let cells = COLUMNS.map(|column| format!("coalesce(CAST({column} AS text), '-')")).join(" || ' ' || ");
    let lines = rows(it, &format!("SELECT {cells} FROM turns ORDER BY session, place"));
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// A run of an agent with one model call, a minute after the last.
fn run_of_agent(minute: u32) -> Value {
    let (id, timestamp) = (format!("run {minute}"), format!("2026-01-05T10:{minute:02}:00Z"));
    let usage = json!({"input_tokens": 10 * minute, "output_tokens": minute});
    json!([
        {"id": id, "event_type": "agent_start", "timestamp": timestamp},
        {"event_type": "llm_response", "parent_id": id, "timestamp": timestamp, "model": "m", "usage": usage},
        {"event_type": "agent_end", "parent_id": id, "timestamp": timestamp, "status": "completed"},
    ])
}

#[test]
fn every_source_has_its_rows_until_it_is_deleted() {
    let it = Debugger::start();
    it.upload(&fs::read("fixtures/real/claude-tools.jsonl").unwrap());
    run(acpscope().args(["export", "--otlp-endpoint", &it.url, "fixtures/real/codex-reject-fail.jsonl"]), b"");
    it.call(
        "POST",
        "/v1/traces",
        &serde_json::from_slice(&fs::read("fixtures/spans/tool-loop.json").unwrap()).unwrap(),
    );
    it.session("posted", run_of_agent(1));
    it.session("no-agent", json!([{"event_type": "llm_response", "usage": {"input_tokens": 7}, "cost_usd": 0.5}]));
    expect![[r#"
        1 ok /home/user/project claude-opus-5-5 15000 265 0.0596 3 0
        1 cancelled - gpt-5.5 - - - 1 0 tool_rejected
        2 ok - gpt-5.5 19000 269 - 2 2 tool_failed tool_failed
        1 ok - demo-model 5400 150 - 6 0 repeated_call
        1 ok - m 10 1 - 0 0
        - - - - 7 - 0.5 0 0
    "#]]
    .assert_eq(&table(&it));
    for session in it.sessions() {
        it.call("DELETE", &format!("/api/sessions/{}", session["id"].as_str().unwrap()), &Value::Null);
    }
    assert_eq!(table(&it), "");
}

#[test]
fn only_the_turns_that_change_are_written_again() {
    let mut it = Debugger::start();
    it.session("s", json!([]));
    for minutes in [1..=4, 5..=5] {
        minutes.for_each(|minute| it.add("s", run_of_agent(minute)));
        table(&it);
    }
    let mark_rows = |it: &Debugger| it.database.execute(it.folder.path(), "UPDATE turns SET model = 'old'");
    let models = |it: &Debugger| rows(it, "SELECT model FROM turns ORDER BY place").join(" ");
    mark_rows(&it);
    it.add("s", run_of_agent(6));
    assert_eq!(models(&it), "old old old old m m");

    mark_rows(&it);
    it.add("s", json!([{"event_type": "error", "parent_id": "run 3", "timestamp": "2026-01-05T10:03:01Z"}]));
    expect![[r#"
        1 ok - old 10 1 - 0 0
        2 ok - old 20 2 - 0 0
        3 ok - m 30 3 - 0 1 step_failed
        4 ok - m 40 4 - 0 0
        5 ok - m 50 5 - 0 0
        6 ok - m 60 6 - 0 0
    "#]]
    .assert_eq(&table(&it));

    it.database.execute(it.folder.path(), "UPDATE turns_version SET number = 0");
    it.restart();
    wait_for("new rules to make all the rows again", || (models(&it) == "m m m m m m").then_some(()));
}
