//! What turns took together.

use super::Chapter;
use crate::acp::{Cost, Tokens};
use crate::conversation::TimeSplit;
use crate::wire::Micros;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Totals {
    pub turns: u64,
    pub calls: u64,
    pub split: TimeSplit,
    pub tokens: Tokens,
    /// By currency, since amounts in two of them can be neither added nor compared.
    pub costs: BTreeMap<Option<String>, CostTotal>,
    /// How many of the turns reported their tokens, and their cost.
    pub with_tokens: u64,
    pub with_cost: u64,
    /// The number of the turn that took the most, and how much.
    pub slowest: Option<(u64, Micros)>,
    pub most_tokens: Option<(u64, u64)>,
}

pub struct CostTotal {
    pub sum: Cost,
    /// The number of the turn that cost the most, and how much.
    pub dearest: Option<(u64, Cost)>,
}

impl Totals {
    pub fn add(&mut self, chapter: &Chapter) {
        let (Some(number), Some(facts)) = (chapter.turn.as_ref().and_then(|row| row.turn), chapter.facts()) else {
            return;
        };
        self.turns += 1;
        self.calls += chapter.tools().count() as u64;
        self.split.agent += facts.split.agent;
        self.split.tools += facts.split.tools;
        self.split.user += facts.split.user;
        keep_greater(&mut self.slowest, (number, facts.split.whole()), |time| *time);
        if let Some(usage) = &facts.usage {
            self.with_tokens += 1;
            self.tokens = self.tokens.plus(usage.tokens);
            keep_greater(&mut self.most_tokens, (number, usage.tokens.total()), |tokens| *tokens);
        }
        if let Some(cost) = &facts.cost {
            self.with_cost += 1;
            let nothing = CostTotal { sum: Cost { amount: 0.0, ..cost.clone() }, dearest: None };
            let total = self.costs.entry(cost.currency.clone()).or_insert(nothing);
            total.sum.amount += cost.amount;
            keep_greater(&mut total.dearest, (number, cost.clone()), |cost| cost.amount);
        }
    }
}

fn keep_greater<T, Size: PartialOrd>(kept: &mut Option<(u64, T)>, other: (u64, T), size: fn(&T) -> Size) {
    if kept.as_ref().is_none_or(|kept| size(&other.1) > size(&kept.1)) {
        *kept = Some(other);
    }
}
