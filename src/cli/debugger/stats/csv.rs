//! The rows as CSV. There is no row for the total, so that a column can be summed.

use crate::debugger::stats::StatsTable;
use crate::log::printable;
use crate::session::text::money;
use serde_json::{Value, json};

/// Each column's heading, and where its figure is in a row's JSON.
const COLUMNS: [[&str; 2]; 21] = [
    ["sessions", "/sessions"],
    ["turns", "/turns"],
    ["input_tokens", "/input_tokens"],
    ["output_tokens", "/output_tokens"],
    ["cache_read_tokens", "/cache_read_tokens"],
    ["cached_share", "/cached_share"],
    ["cost_usd", "/cost_usd"],
    ["estimated_cost_usd", "/estimated_cost_usd"],
    ["unpriced_tokens", "/unpriced_tokens"],
    ["agent_ms", "/time/agent_ms"],
    ["model_ms", "/time/model_ms"],
    ["tools_ms", "/time/tools_ms"],
    ["user_ms", "/time/user_ms"],
    ["median_ms", "/median_ms"],
    ["p95_ms", "/p95_ms"],
    ["tool_calls", "/tool_calls"],
    ["failures", "/failures"],
    ["findings", "/findings"],
    ["waste_ms", "/waste/ms"],
    ["waste_tokens", "/waste/tokens"],
    ["waste_estimated_cost_usd", "/waste/cost_usd"],
];

pub fn render(stats: &StatsTable) -> String {
    let mut csv = format!("{},{},other_costs\n", stats.by.name(), COLUMNS.map(|[heading, _]| heading).join(","));
    for row in &stats.rows {
        let figures = json!(row.figures);
        let numbers = COLUMNS.map(|[_, place]| figures.pointer(place).and_then(Value::as_number));
        let numbers = numbers.map(|number| number.map(ToString::to_string).unwrap_or_default()).join(",");
        let other_costs = Vec::from_iter(row.figures.other_costs.iter().map(money)).join(" + ");
        csv += &format!("{},{numbers},{}\n", text_cell(&row.key), text_cell(&other_costs));
    }
    csv
}

/// A spreadsheet runs a cell that begins like a formula, even in quotes, unless an apostrophe comes first.
fn text_cell(text: &str) -> String {
    if text.is_empty() {
        return String::new();
    }
    let text = printable(text);
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("\"{guard}{}\"", text.replace('"', "\"\""))
}
