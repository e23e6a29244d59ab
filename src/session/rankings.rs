//! The few steps or turns that took the most of something.

use super::Turn;

const LISTED: usize = 5;

#[derive(Clone, Copy)]
struct Ranked {
    index: usize,
    amount: f64,
}

#[derive(Clone, Default)]
pub struct Ranking(Vec<Ranked>);

impl Ranking {
    /// Takes a step's index. A step that took nothing is not ranked.
    pub fn add(&mut self, index: usize, amount: f64) {
        let place = self.0.partition_point(|known| known.amount >= amount);
        if amount > 0.0 && place < LISTED {
            self.0.insert(place, Ranked { index, amount });
            self.0.truncate(LISTED);
        }
    }

    /// The greatest comes first.
    pub fn indexes(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|ranked| ranked.index)
    }
}

#[derive(Clone, Default)]
pub struct TurnRankings {
    pub turns: u64,
    pub slowest: Ranking,
    most_tokens: Ranking,
    dearest: Ranking,
    /// That of the first cost.
    currency: Option<Option<String>>,
    has_several_currencies: bool,
}

impl TurnRankings {
    pub(super) fn add(&mut self, first_index: usize, turn: &Turn) {
        let Some(root) = turn.root() else { return };
        self.turns += 1;
        self.slowest.add(first_index, root.duration(0) as f64);
        self.most_tokens.add(first_index, turn.usage().map_or(0, |usage| usage.tokens.total()) as f64);
        for cost in turn.costs().iter() {
            self.has_several_currencies |= *self.currency.get_or_insert(cost.currency.clone()) != cost.currency;
            self.dearest.add(first_index, cost.amount);
        }
    }

    /// By cost where the costs can be compared, and else by tokens.
    pub fn costliest(&self) -> &Ranking {
        if self.dearest.0.is_empty() || self.has_several_currencies { &self.most_tokens } else { &self.dearest }
    }
}
