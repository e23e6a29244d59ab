//! What turns took together.

use super::{Estimate, Turn, Waste};
use crate::acp::{Basis, Cost, Costs, Tokens};
use crate::conversation::TimeSplit;
use crate::wire::Micros;

#[derive(Clone, Default)]
pub struct Totals {
    pub turns: u64,
    /// Each session numbers its own turns, so a number alone then names none.
    pub has_several_sessions: bool,
    pub calls: u64,
    pub failures: u64,
    /// Of the turns that have ended.
    pub split: TimeSplit,
    pub tokens: Tokens,
    pub costs: Costs,
    /// Only of the turns that reported no cost.
    pub estimate: Estimate,
    pub waste: Waste,
    /// How many of the turns reported their tokens, and their cost.
    pub with_tokens: u64,
    pub with_cost: u64,
    /// How many of the turns reported the tokens of their last model call alone.
    pub with_last_call_only: u64,
    /// How many of the turns add nothing to `split`, because their time is not known.
    pub without_duration: u64,
    pub has_model: bool,
    pub slowest: Option<Greatest<Micros>>,
    pub most_tokens: Option<Greatest<u64>>,
    /// One for each currency.
    pub dearest: Vec<Greatest<Cost>>,
    last_session: Option<String>,
}

/// The turn that took the most of something.
#[derive(Clone)]
pub struct Greatest<T> {
    pub turn: u64,
    pub session: Option<String>,
    pub amount: T,
}

impl Totals {
    /// Nothing if there are turns, and none has a duration.
    pub fn time(&self) -> Option<TimeSplit> {
        (self.turns == 0 || self.without_duration < self.turns).then_some(self.split)
    }

    pub fn add(&mut self, turn: &Turn) {
        let (usage, costs) = (turn.usage(), turn.costs());
        self.failures += turn.steps.iter().filter(|step| step.is_failure()).count() as u64;
        self.tokens = self.tokens.plus(usage.as_ref().map(|usage| usage.tokens).unwrap_or_default());
        for cost in costs.iter() {
            self.costs.add(cost);
        }
        self.has_model |= turn.model().is_some();
        let (Some(number), Some(root)) = (turn.number, turn.root()) else { return };
        let of_turn = |amount| Greatest { turn: number, session: root.session.clone(), amount };
        self.has_several_sessions |= self.turns > 0 && self.last_session != root.session;
        self.last_session.clone_from(&root.session);
        let split = turn.time_split(0);
        self.turns += 1;
        self.calls += turn.tool_calls().count() as u64;
        self.split = self.split.plus(split);
        if turn.has_duration() {
            keep_greater(&mut self.slowest, of_turn(split.whole()));
        } else {
            self.without_duration += 1;
        }
        if let Some(usage) = usage {
            self.with_tokens += 1;
            self.with_last_call_only += u64::from(usage.basis == Basis::LastCall);
            keep_greater(&mut self.most_tokens, of_turn(usage.tokens.total()));
        }
        self.with_cost += u64::from(!costs.is_empty());
        if costs.is_empty() {
            self.estimate.add(&turn.estimate());
        }
        self.waste = self.waste.plus(turn.verdict.as_ref().map(|verdict| verdict.waste).unwrap_or_default());
        for cost in costs.iter() {
            let candidate = Greatest { turn: number, session: root.session.clone(), amount: cost.clone() };
            match self.dearest.iter_mut().find(|dearest| dearest.amount.currency == cost.currency) {
                Some(dearest) if cost.amount > dearest.amount.amount => *dearest = candidate,
                Some(_) => {}
                None => self.dearest.push(candidate),
            }
        }
    }
}

fn keep_greater(kept: &mut Option<Greatest<u64>>, candidate: Greatest<u64>) {
    if kept.as_ref().is_none_or(|kept| candidate.amount > kept.amount) {
        *kept = Some(candidate);
    }
}
