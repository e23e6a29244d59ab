//! Totals across sessions.

use super::Call;
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::stats::{self, Calendar, Grouping, StatsFilter, TIME_FORMS};
use crate::debugger::upkeep;
use serde_json::json;

/// No zone is further from UTC, in minutes.
const LARGEST_OFFSET: i64 = 14 * 60;

pub fn table<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let by = call.parsed("by", Grouping::CHOICES, Grouping::named)?.unwrap_or_default();
    let filter = read_filter(call)?;
    upkeep::catch_up(call.store, call.cache)?;
    Ok(Response::json(200, json!(stats::stats_table(call.store, &filter, by)?)))
}

pub fn overview<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let stack = call.one_of("stack", &["model", "project"])?.and_then(Grouping::named).unwrap_or(Grouping::Model);
    let filter = read_filter(call)?;
    upkeep::catch_up(call.store, call.cache)?;
    Ok(Response::json(200, stats::overview(call.store, &filter, stack)?))
}

fn read_filter(call: &Call) -> Result<StatsFilter> {
    let offset = call.number("utc_offset", -LARGEST_OFFSET..=LARGEST_OFFSET)?;
    let calendar = offset.map_or(Calendar::Local, Calendar::MinutesEast);
    let extent = |name| call.parsed(name, TIME_FORMS, |text| calendar.parse(text));
    let period = calendar.period(extent("since")?.map(|it| it.start), extent("until")?.map(|it| it.end));
    if period.is_empty() {
        return Err(Problem::invalid("since", "it must be before until"));
    }
    Ok(StatsFilter {
        period,
        calendar,
        project: call.text("project"),
        agent: call.text("agent"),
        model: call.text("model"),
        user: call.text("user"),
    })
}
