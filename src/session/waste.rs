//! What a finding cost. A figure that cannot be worked out is absent, and money is always an estimate.

use super::text::{duration, estimated_money, listed, number};
use super::{SizedCall, Turn};
use crate::acp::Cost;
use crate::wire::Micros;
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
            fields.serialize_entry("ms", &(time.saturating_add(500) / 1000))?;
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

impl Turn {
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
