//! What a finding cost. A figure that cannot be worked out is absent, and money is always an estimate.

use super::text::{duration, estimated_money, listed, number};
use super::{SizedCall, Step, Turn};
use crate::acp::Cost;
use crate::wire::{Micros, millis};
use serde::ser::{Serialize, SerializeMap, Serializer};
use std::ops::{Add, Range};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Waste {
    pub time: Option<Micros>,
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
}

impl Waste {
    pub fn of_time(time: Micros) -> Waste {
        Waste { time: Some(time), ..Waste::default() }
    }

    pub fn is_known(self) -> bool {
        self != Waste::default()
    }

    pub fn plus(self, other: Waste) -> Waste {
        Waste {
            time: sum(self.time, other.time),
            tokens: sum(self.tokens, other.tokens),
            dollars: sum(self.dollars, other.dollars),
        }
    }

    /// Such as "12.0 s, 60,000 tokens and $0.21 (estimated)".
    pub fn describe(self) -> Option<String> {
        let parts = [
            self.time.map(duration),
            self.tokens.map(|tokens| format!("{} tokens", number(tokens))),
            self.dollars.map(estimated_money),
        ];
        self.is_known().then(|| listed(parts.into_iter().flatten()))
    }
}

/// As `show --json` and the API give it.
impl Serialize for Waste {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        if let Some(time) = self.time {
            fields.serialize_entry("ms", &millis(time))?;
        }
        if let Some(tokens) = self.tokens {
            fields.serialize_entry("tokens", &tokens)?;
        }
        if let Some(dollars) = self.dollars {
            fields.serialize_entry("cost_usd", &Cost::dollars(dollars).amount)?;
        }
        fields.end()
    }
}

fn sum<T: Add<Output = T>>(a: Option<T>, b: Option<T>) -> Option<T> {
    [a, b].into_iter().flatten().reduce(T::add)
}

/// Works out what some of a turn's tool calls cost.
pub struct WasteMeter<'a> {
    turn: &'a Turn,
    /// Both are in order of time.
    model_calls: Vec<SizedCall<'a>>,
    tool_ends: Vec<Micros>,
}

impl WasteMeter<'_> {
    /// Each call counts from the end of the tool call before it, so with the model call that asked for it.
    /// `calls` are in the order of their ends.
    pub fn of_calls(&self, calls: &[&Step]) -> Waste {
        let (mut waste, mut counted_until) = (Waste::default(), self.turn.steps.first().map_or(0, |it| it.start.t));
        let first_from = |t| self.model_calls.partition_point(|call| call.step.start.t < t);
        for call in calls {
            let end = call.last_moment().t;
            let earlier_ends = &self.tool_ends[..self.tool_ends.partition_point(|t| *t <= call.start.t && *t < end)];
            let start = earlier_ends.last().map_or(counted_until, |t| counted_until.max(*t)).min(end);
            let model_calls = &self.model_calls[first_from(start)..first_from(end)];
            waste = waste.plus(self.turn.waste_during(model_calls, start..end));
            counted_until = end;
        }
        Waste { time: waste.time.filter(|time| *time > 0), ..waste }
    }
}

impl Turn {
    pub fn waste_meter(&self) -> WasteMeter<'_> {
        let mut model_calls = self.sized_calls();
        model_calls.sort_by_key(|call| call.step.start.t);
        let mut tool_ends = Vec::from_iter(self.tool_calls().map(|(step, _)| step.last_moment().t));
        tool_ends.sort();
        WasteMeter { turn: self, model_calls, tool_ends }
    }

    /// A period in which nothing was gained: its length, and the model calls that began in it.
    /// `calls` are the turn's `sized_calls`.
    pub fn waste_during(&self, calls: &[SizedCall], period: Range<Micros>) -> Waste {
        let mut waste = Waste::of_time(period.end.saturating_sub(period.start));
        for call in calls.iter().filter(|call| period.contains(&call.step.start.t)) {
            let tokens = call.step.usage().map_or(call.input, |usage| usage.tokens.total());
            let dollars = match call.step.usage() {
                Some(_) => self.estimated_cost_of(call.step).map(|cost| cost.amount),
                None => self.cost_of_input(call, 0..call.input),
            };
            waste = waste.plus(Waste { time: None, tokens: Some(tokens), dollars });
        }
        waste
    }
}
