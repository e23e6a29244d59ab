//! Adds turns and tallies up. What nothing reported stays absent.

use crate::acp::{Cost, Costs, Tokens};
use crate::conversation::TimeSplit;
use crate::debugger::store::{StoredTally, TurnFigures};
use crate::session::Waste;
use crate::session::text::{estimated_money, money};
use crate::wire::{Micros, millis};
use serde::Serialize;
use std::collections::BTreeMap;

/// A row or the total, as `stats --json` gives it.
#[derive(Default, Serialize)]
pub struct StatsFigures {
    pub sessions: u64,
    pub turns: u64,
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    /// Of the input, from 0 to 1.
    pub cached_share: Option<f64>,
    pub cost_usd: Option<f64>,
    pub other_costs: Vec<Cost>,
    pub estimated_cost_usd: Option<f64>,
    pub unpriced_tokens: Option<u64>,
    pub time: StatsTimes,
    pub median_ms: Option<u64>,
    pub p95_ms: Option<u64>,
    pub tool_calls: Option<u64>,
    pub failures: Option<u64>,
    /// Only in a row for a kind of finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub findings: Option<u64>,
    pub waste: Waste,
}

#[derive(Default, Serialize)]
pub struct StatsTimes {
    pub agent_ms: Option<u64>,
    pub model_ms: Option<u64>,
    pub tools_ms: Option<u64>,
    pub user_ms: Option<u64>,
}

/// Counts the different values among those that come in order.
#[derive(Default)]
pub(super) struct DistinctCount<T> {
    last: Option<T>,
    pub count: u64,
}

impl<T: PartialEq> DistinctCount<T> {
    fn add(&mut self, value: T) {
        let value = Some(value);
        self.count += u64::from(self.last != value);
        self.last = value;
    }
}

/// Reported and estimated dollars, which are of different turns.
#[derive(Clone, Copy, Default)]
pub(super) struct Spending {
    pub reported: Option<f64>,
    pub estimated: Option<f64>,
}

impl Spending {
    pub fn add(&mut self, turn: &TurnFigures) {
        for (sum, more) in [(&mut self.reported, turn.cost_usd), (&mut self.estimated, turn.estimated_cost_usd)] {
            if let Some(more) = more {
                *sum.get_or_insert(0.0) += more;
            }
        }
    }

    /// For ranking only. A reader is shown the two apart.
    pub fn weight(self) -> f64 {
        self.reported.unwrap_or(0.0) + self.estimated.unwrap_or(0.0)
    }

    pub fn text(self) -> Option<String> {
        let parts = [self.reported.map(|dollars| money(&Cost::dollars(dollars))), self.estimated.map(estimated_money)];
        parts.into_iter().flatten().reduce(|reported, estimated| format!("{reported} + {estimated}"))
    }
}

#[derive(Default)]
pub(super) struct TurnSums {
    pub sessions: DistinctCount<i64>,
    pub turns: u64,
    tokens: Tokens,
    pub spending: Spending,
    other_costs: Costs,
    unpriced_tokens: u64,
    pub time: TimeSplit,
    model_time: Option<Micros>,
    durations: Vec<Micros>,
    tool_calls: u64,
    failures: u64,
    pub waste: Waste,
}

impl TurnSums {
    pub fn add(&mut self, turn: &TurnFigures) {
        self.sessions.add(turn.session);
        self.turns += u64::from(turn.is_turn);
        self.tokens = self.tokens.plus(turn.tokens);
        self.spending.add(turn);
        turn.other_costs.iter().for_each(|cost| self.other_costs.add(cost));
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(turn.unpriced_tokens);
        self.time = self.time.plus(turn.time);
        self.model_time = [self.model_time, turn.model_time].into_iter().flatten().reduce(Micros::saturating_add);
        self.durations.extend(turn.has_ended.then(|| turn.time.whole()));
        self.tool_calls += turn.tool_calls;
        self.failures += turn.failures;
        self.waste = self.waste.plus(turn.waste);
    }

    /// Nothing until a turn has ended.
    pub fn whole_time(&self) -> Option<Micros> {
        (!self.durations.is_empty()).then(|| self.time.whole())
    }

    pub fn figures(mut self) -> StatsFigures {
        let has_time = self.whole_time().is_some();
        let time = |time| has_time.then(|| millis(time));
        let input = self.tokens.input;
        StatsFigures {
            sessions: self.sessions.count,
            turns: self.turns,
            input_tokens: input,
            output_tokens: self.tokens.output,
            cache_read_tokens: input.map(|_| self.tokens.cache_read),
            cached_share: input.filter(|input| *input > 0).map(|input| self.tokens.cache_read as f64 / input as f64),
            cost_usd: self.spending.reported.map(rounded_dollars),
            other_costs: self.other_costs.iter().cloned().collect(),
            estimated_cost_usd: self.spending.estimated.map(rounded_dollars),
            unpriced_tokens: Some(self.unpriced_tokens),
            time: StatsTimes {
                agent_ms: time(self.time.agent),
                model_ms: self.model_time.map(millis),
                tools_ms: time(self.time.tools),
                user_ms: time(self.time.user),
            },
            median_ms: percentile(&mut self.durations, 50).map(millis),
            p95_ms: percentile(&mut self.durations, 95).map(millis),
            tool_calls: Some(self.tool_calls),
            failures: Some(self.failures),
            findings: None,
            waste: self.waste,
        }
    }
}

#[derive(Default)]
pub(super) struct TallySums {
    pub sessions: DistinctCount<i64>,
    /// By session and place.
    turns: DistinctCount<[i64; 2]>,
    pub count: u64,
    pub failures: u64,
    durations: Vec<Micros>,
    pub waste: Waste,
    pub advice: String,
}

impl TallySums {
    pub fn add(&mut self, tally: &StoredTally) {
        self.sessions.add(tally.session);
        self.turns.add([tally.session, tally.place]);
        self.count += tally.count;
        self.failures += tally.failures;
        self.durations.extend(tally.durations());
        self.waste = self.waste.plus(tally.waste);
        if self.advice.is_empty() {
            self.advice.push_str(tally.advice);
        }
    }

    pub fn time(&self) -> Option<Micros> {
        self.durations.iter().copied().reduce(Micros::saturating_add)
    }

    pub fn figures_of_tool(mut self) -> StatsFigures {
        StatsFigures {
            sessions: self.sessions.count,
            turns: self.turns.count,
            time: StatsTimes { tools_ms: self.time().map(millis), ..StatsTimes::default() },
            median_ms: percentile(&mut self.durations, 50).map(millis),
            p95_ms: percentile(&mut self.durations, 95).map(millis),
            tool_calls: Some(self.count),
            failures: Some(self.failures),
            ..StatsFigures::default()
        }
    }

    pub fn figures_of_finding(self) -> StatsFigures {
        StatsFigures {
            sessions: self.sessions.count,
            turns: self.turns.count,
            findings: Some(self.count),
            waste: self.waste,
            ..StatsFigures::default()
        }
    }
}

/// As `entry(key).or_default()`, but the key is copied only the first time.
pub(super) fn group_of<'a, T: Default>(groups: &'a mut BTreeMap<String, T>, key: &str) -> &'a mut T {
    if !groups.contains_key(key) {
        groups.insert(key.into(), T::default());
    }
    groups.get_mut(key).expect("it is there now")
}

pub(super) fn rounded_dollars(dollars: f64) -> f64 {
    Cost::dollars(dollars).amount
}

/// By nearest rank, so it is always one of the durations.
fn percentile(durations: &mut [Micros], percent: usize) -> Option<Micros> {
    let rank = (durations.len() * percent).div_ceil(100).checked_sub(1)?;
    Some(*durations.select_nth_unstable(rank).1)
}
