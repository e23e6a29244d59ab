//! What the page's overview draws, with its texts. `docs/api.md` describes the reply.

use super::advice::{how_often, ranked_advice};
use super::calendar::DayFinder;
use super::groups::tallies_by_name;
use super::selection::{SelectedTurns, or_unknown};
use super::sums::{Spending, TurnSums, group_of, rounded_dollars};
use super::{Calendar, Grouping, StatsFilter};
use crate::debugger::events::{Time, format_time};
use crate::debugger::problem::Result;
use crate::debugger::store::{Store, TallyKind};
use crate::session::text::{count, duration, number, percent};
use crate::wire::{Micros, millis};
use serde_json::{Value, json};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const LISTED: usize = 10;
const LISTED_TOOLS: usize = 20;

#[derive(Default)]
struct DaySums {
    whole: TurnSums,
    parts: BTreeMap<String, TurnSums>,
}

#[derive(Clone, Copy)]
struct RankedTurn {
    session: i64,
    place: i64,
    started_at: Time,
    spending: Spending,
    time: Option<Micros>,
}

/// The greatest comes first.
struct TopTurns {
    measure: fn(&RankedTurn) -> f64,
    turns: Vec<RankedTurn>,
}

impl TopTurns {
    fn add(&mut self, turn: RankedTurn) {
        let amount = (self.measure)(&turn);
        let place = self.turns.partition_point(|known| (self.measure)(known) >= amount);
        if amount > 0.0 && place < LISTED {
            self.turns.insert(place, turn);
            self.turns.truncate(LISTED);
        }
    }

    fn json(&self, selected: &SelectedTurns) -> Result<Vec<Value>> {
        let mut listed = Vec::new();
        for turn in &self.turns {
            let Some(heading) = selected.tx.turn_heading(turn.session, turn.place)? else { continue };
            let labels = selected.labels_of(turn.session);
            listed.push(json!({
                "session_id": heading.session_id,
                "step": heading.step_id,
                "turn": heading.number,
                "title": heading.title,
                "project": or_unknown(&labels.project),
                "agent": or_unknown(&labels.agent),
                "started_at": format_time(turn.started_at),
                "spend_text": turn.spending.text(),
                "time_text": turn.time.map(duration),
            }));
        }
        Ok(listed)
    }
}

/// `stack` is `Model` or `Project`.
pub fn overview(store: &Store, filter: &StatsFilter, stack: Grouping) -> Result<Value> {
    store.read(|tx| overview_of(&SelectedTurns::new(tx, filter)?, stack))
}

fn overview_of(selected: &SelectedTurns, stack: Grouping) -> Result<Value> {
    let mut total = TurnSums::default();
    let mut days: BTreeMap<i64, DaySums> = BTreeMap::new();
    let mut series: BTreeMap<String, Spending> = BTreeMap::new();
    let mut costliest = TopTurns { measure: |turn| turn.spending.weight(), turns: Vec::new() };
    let mut slowest = TopTurns { measure: |turn| turn.time.unwrap_or(0) as f64, turns: Vec::new() };
    let mut day_finder = DayFinder::new(selected.filter.calendar);
    selected.each_turn(|labels, shares| {
        let first = &shares[0];
        let day = days.entry(day_finder.day_of(first.started_at)).or_default();
        let mut spending = Spending::default();
        for share in shares {
            let name = if stack == Grouping::Project { &labels.project } else { share.model.unwrap_or_default() };
            total.add(share);
            day.whole.add(share);
            group_of(&mut day.parts, or_unknown(name)).add(share);
            group_of(&mut series, or_unknown(name)).add(share);
            spending.add(share);
        }
        let time = first.has_ended.then(|| first.time.whole());
        let turn =
            RankedTurn { session: first.session, place: first.place, started_at: first.started_at, spending, time };
        costliest.add(turn);
        slowest.add(turn);
    })?;
    let mut names = Vec::from_iter(series.keys().map(String::as_str));
    names.sort_by(|a, b| series[*b].weight().total_cmp(&series[*a].weight()));
    Ok(json!({
        "stack": stack,
        "totals": {
            "sessions": total.sessions.count,
            "turns": total.turns,
            "spend_text": total.spending.text(),
            "time_text": total.whole_time().map(duration),
            "waste_text": total.waste.describe(),
        },
        "series": names,
        "days": Vec::from_iter(days.iter().map(|(day, sums)| day_json(selected.filter, *day, sums, stack, &names))),
        "costliest_turns": costliest.json(selected)?,
        "slowest_turns": slowest.json(selected)?,
        "failures": recurring_failures(selected)?,
        "tools": tools(selected)?,
        "advice": ranked_advice(selected, &total)?,
    }))
}

fn day_json(filter: &StatsFilter, day: i64, sums: &DaySums, stack: Grouping, series: &[&str]) -> Value {
    let of_day = filter.for_session_list(&filter.calendar.extent_of(day));
    let mut parts = Vec::new();
    for name in series {
        let Some(part_sums) = sums.parts.get(*name) else { continue };
        let mut part = bar(part_sums, &of_day);
        part["name"] = json!(name);
        part["filter"][stack.name()] = json!(name);
        parts.push(part);
    }
    let mut whole = bar(&sums.whole, &of_day);
    whole["day"] = json!(Calendar::name_of(day));
    whole["parts"] = json!(parts);
    whole
}

fn bar(sums: &TurnSums, filter: &Value) -> Value {
    json!({
        "cost_usd": sums.spending.reported.map(rounded_dollars),
        "estimated_cost_usd": sums.spending.estimated.map(rounded_dollars),
        "ms": sums.whole_time().map(millis),
        "spend_text": sums.spending.text(),
        "time_text": sums.whole_time().map(duration),
        "filter": filter,
    })
}

fn recurring_failures(selected: &SelectedTurns) -> Result<Vec<Value>> {
    let mut failures = Vec::from_iter(tallies_by_name(selected, TallyKind::Failure)?);
    failures.retain(|(_, sums)| sums.count > 1);
    failures.sort_by_key(|(_, sums)| Reverse((sums.sessions.count, sums.count)));
    let mut listed = Vec::new();
    for (title, sums) in failures.into_iter().take(LISTED) {
        let mut filter = selected.filter.for_session_list(&selected.filter.period);
        filter["failure"] = json!(title);
        let (sessions, text) = (sums.sessions.count, how_often(&sums));
        listed.push(json!({"title": title, "count": sums.count, "sessions": sessions, "text": text, "filter": filter}));
    }
    Ok(listed)
}

fn tools(selected: &SelectedTurns) -> Result<Vec<Value>> {
    let mut tools = Vec::from_iter(tallies_by_name(selected, TallyKind::Tool)?);
    tools.sort_by_cached_key(|(_, sums)| Reverse(sums.time()));
    let mut listed = Vec::new();
    for (name, sums) in tools.into_iter().take(LISTED_TOOLS) {
        let mut filter = selected.filter.for_session_list(&selected.filter.period);
        filter["tool"] = json!(name);
        let (failed, calls) = (number(sums.failures), count(sums.count, "call"));
        listed.push(json!({
            "name": name,
            "calls": sums.count,
            "failures": sums.failures,
            "failure_rate": sums.failures as f64 / sums.count as f64,
            "ms": sums.time().map(millis),
            "time_text": sums.time().map(duration),
            "failure_text": format!("{failed} of {calls} failed ({})", percent(sums.failures, sums.count)),
            "filter": filter,
        }));
    }
    Ok(listed)
}
