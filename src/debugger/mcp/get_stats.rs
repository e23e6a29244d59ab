//! The tool that gives totals across sessions.

use super::arguments::ToolArguments;
use super::recordings::ToolContext;
use super::reply::{ReplyObject, as_many_as_fit};
use super::selection::SessionChoice;
use super::tools::{McpTool, choice_schema, limit_schema, offset_schema};
use crate::debugger::events::{Time, now};
use crate::debugger::problem::Result;
use crate::debugger::stats::{Calendar, Grouping, StatsFigures, StatsFilter, overview, stats_table};
use crate::debugger::store::Store;
use serde_json::{Value, json};

const DEFAULT_LIMIT: usize = 10;
const ADVICE_LISTED: usize = 3;
/// Each currency is a name that an agent chose, so there can be any number of them.
const CURRENCIES_LISTED: usize = 5;

pub const TOOL: McpTool = McpTool {
    name: "get_stats",
    title: "Total many sessions",
    description: "Totals the money, tokens, time, failures and waste of many sessions, over the last 30 days unless \
        `since` is given, with the advice that would have saved most. The latest day comes first, and otherwise the row \
        that took most. `cost_usd` is what agents reported. `estimated_cost_usd` is at list prices, for the other turns \
        alone, so the two add up.",
    properties,
    required: &[],
    answer,
};

fn properties() -> Value {
    let mut properties = SessionChoice::properties();
    properties["by"] = choice_schema(&Grouping::ALL.map(Grouping::name), "What each row is of; day if left out");
    properties["limit"] = limit_schema(DEFAULT_LIMIT);
    properties["offset"] = offset_schema();
    properties
}

fn answer(context: &ToolContext, arguments: &ToolArguments, reply: ReplyObject) -> Result<ReplyObject> {
    let (limit, offset) = (arguments.limit(DEFAULT_LIMIT)?, arguments.offset()?);
    let by = arguments.parsed("by", Grouping::CHOICES, Grouping::named)?.unwrap_or_default();
    let SessionChoice { since, until, project, agent } = context.store.read(|tx| SessionChoice::read(tx, arguments))?;
    let calendar = Calendar::Local;
    let filter =
        StatsFilter { period: calendar.period(since, until), calendar, project, agent, model: None, user: None };
    let mut table = stats_table(context.store, &filter, by)?;
    if by == Grouping::Day {
        table.rows.reverse();
    }
    let end_of_period = |time: Time| (Time::MIN < time && time < Time::MAX).then(|| calendar.format(time));
    let mut reply = reply
        .value("now", calendar.format(now()))
        .value("since", end_of_period(filter.period.start))
        .value("until", end_of_period(filter.period.end))
        .value("by", by)
        .object("all", with_figures(ReplyObject::default(), &table.total));
    if offset == 0 {
        let entries = as_many_as_fit(advice(context.store, &filter)?, reply.room() / 3);
        reply = reply.list("advice", &entries);
    }
    let rows = table.rows.iter().skip(offset).take(limit);
    let entries = rows.map(|row| with_figures(ReplyObject::default().line("key", &*row.key), &row.figures));
    Ok(reply.page("rows", entries, offset, table.rows.len()))
}

/// Those of `stats --json`, without the nulls, and with the cost of waste named as the estimate that it is.
fn with_figures(mut entry: ReplyObject, figures: &StatsFigures) -> ReplyObject {
    let Value::Object(fields) = json!(figures) else { return entry };
    for (name, mut value) in fields {
        match &mut value {
            Value::Object(inner) => {
                inner.retain(|_, value| !value.is_null());
                if let Some(dollars) = inner.remove("cost_usd") {
                    inner.insert("estimated_cost_usd".into(), dollars);
                }
            }
            Value::Array(costs) if costs.len() > CURRENCIES_LISTED => {
                entry = entry.value("currencies_left_out", costs.split_off(CURRENCIES_LISTED).len());
            }
            _ => {}
        }
        if value != json!({}) && value != json!([]) {
            entry = entry.value(&name, value);
        }
    }
    entry
}

fn advice(store: &Store, filter: &StatsFilter) -> Result<Vec<ReplyObject>> {
    let overview = overview(store, filter, Grouping::Model)?;
    let mut entries = Vec::new();
    for suggestion in overview["advice"].as_array().into_iter().flatten().take(ADVICE_LISTED) {
        let entry = ReplyObject::default()
            .line("finding", suggestion["filter"]["finding"].as_str())
            .sentences("evidence", suggestion["evidence"].as_str())
            .sentences("advice", suggestion["advice"].as_str())
            .line("saving", suggestion["saving_text"].as_str());
        entries.push(entry);
    }
    Ok(entries)
}
