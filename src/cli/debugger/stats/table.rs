//! The rows as a table for people.

use crate::acp::Cost;
use crate::cli::commands::terminal::{fit, pad};
use crate::debugger::stats::{Grouping, StatsFigures, StatsTable};
use crate::session::text::{duration, money, number};
use unicode_width::UnicodeWidthStr;

const WIDEST_KEY: usize = 40;
const NO_TURNS: &str = "No turns match. Try --since all, or record some with: acpscope --tape -- AGENT\n";

struct StatsColumn {
    heading: &'static str,
    cell: fn(&StatsFigures) -> Option<String>,
}

/// A column in which no row has a figure is left out.
const COLUMNS: [StatsColumn; 16] = [
    StatsColumn { heading: "sessions", cell: |it| Some(number(it.sessions)) },
    StatsColumn { heading: "turns", cell: |it| Some(number(it.turns)) },
    StatsColumn { heading: "found", cell: |it| it.findings.map(number) },
    StatsColumn { heading: "calls", cell: |it| it.tool_calls.map(number) },
    StatsColumn { heading: "failures", cell: |it| it.failures.map(number) },
    StatsColumn { heading: "input", cell: |it| it.input_tokens.map(number) },
    StatsColumn { heading: "cached", cell: |it| it.cached_share.map(|share| format!("{:.0}%", 100.0 * share)) },
    StatsColumn { heading: "output", cell: |it| it.output_tokens.map(number) },
    StatsColumn { heading: "reported", cell: |it| it.cost_usd.map(dollars) },
    StatsColumn { heading: "other costs", cell: |it| it.other_costs.iter().map(money).reduce(|a, b| a + " + " + &b) },
    StatsColumn { heading: "estimated", cell: |it| it.estimated_cost_usd.map(dollars) },
    StatsColumn { heading: "time", cell: whole_time },
    StatsColumn { heading: "median", cell: |it| it.median_ms.map(time) },
    StatsColumn { heading: "p95", cell: |it| it.p95_ms.map(time) },
    StatsColumn { heading: "time lost", cell: |it| it.waste.time.map(duration) },
    StatsColumn { heading: "waste (est.)", cell: |it| it.waste.dollars.map(dollars) },
];

pub fn render(stats: &StatsTable) -> String {
    if stats.total.sessions == 0 {
        return NO_TURNS.into();
    }
    if stats.rows.is_empty() {
        return format!("These turns have no {}s.\n", stats.by.name());
    }
    let mut keys = vec![stats.by.name().to_owned()];
    keys.extend(stats.rows.iter().map(|row| fit(&row.key, WIDEST_KEY)));
    let mut rows = Vec::from_iter(stats.rows.iter().map(|row| &row.figures));
    // The total is of whole turns, so it is not the sum of tools or findings.
    let has_total = !matches!(stats.by, Grouping::Tool | Grouping::Finding);
    if has_total {
        keys.push("total".into());
        rows.push(&stats.total);
    }
    let key_width = keys.iter().map(|key| key.width()).max().unwrap_or(0);
    let mut lines = Vec::from_iter(keys.iter().map(|key| pad(key, key_width)));
    for column in COLUMNS.iter().filter(|column| rows.iter().any(|row| (column.cell)(row).is_some())) {
        let mut cells = vec![column.heading.to_owned()];
        cells.extend(rows.iter().map(|row| fit(&(column.cell)(row).unwrap_or("-".into()), WIDEST_KEY)));
        let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &format!("  {}{cell}", " ".repeat(width - cell.width()));
        }
    }
    if has_total {
        lines.extend(notes(&stats.total));
    }
    lines.join("\n") + "\n"
}

fn notes(total: &StatsFigures) -> Vec<String> {
    let mut notes = Vec::new();
    if let [Some(agent), Some(tools), Some(user)] = [total.time.agent_ms, total.time.tools_ms, total.time.user_ms] {
        notes.push(format!("\nTime: agent {}, tools {}, waiting for you {}.", time(agent), time(tools), time(user)));
    }
    if total.estimated_cost_usd.is_some() {
        notes.push("The estimate is at list prices, and only of the turns that reported no cost.".into());
    }
    if let Some(tokens) = total.unpriced_tokens.filter(|tokens| *tokens > 0) {
        notes.push(format!("{} tokens have no known price; --prices takes your own.", number(tokens)));
    }
    notes
}

fn whole_time(figures: &StatsFigures) -> Option<String> {
    let parts = [figures.time.agent_ms, figures.time.tools_ms, figures.time.user_ms];
    parts.into_iter().flatten().reduce(u64::saturating_add).map(time)
}

fn time(millis: u64) -> String {
    duration(millis.saturating_mul(1000))
}

fn dollars(amount: f64) -> String {
    money(&Cost::dollars(amount))
}
