//! The tokens and dollars of a turn that is still running. Most agents state these only at its end, so until then they
//! are estimated from the size of the context, which every model call reads whole.

use crate::acp::{Cost, Tokens, USD};
use crate::prices::Rates;

pub struct SoFar<T> {
    pub amount: T,
    pub is_estimate: bool,
}

#[derive(Default)]
pub struct SpendMeter {
    reported_dollars: Option<f64>,
    /// Of the model calls whose tokens the agent stated.
    stated: CallSum,
    /// Of the model calls that are known by their context alone, without the latest.
    inferred: CallSum,
    /// An agent may report one call's context several times, so the last report before a tool ends stands for the call.
    latest: CallSum,
    latest_context: u64,
    previous_context: Option<u64>,
}

#[derive(Clone, Copy, Default)]
struct CallSum {
    tokens: u64,
    dollars: Option<f64>,
}

impl CallSum {
    fn of(tokens: Tokens, rates: Option<Rates>) -> CallSum {
        CallSum { tokens: tokens.total(), dollars: rates.map(|rates| rates.price(tokens, 0).total()) }
    }

    fn plus(self, other: CallSum) -> CallSum {
        let dollars = [self.dollars, other.dollars].into_iter().flatten().reduce(|a, b| a + b);
        CallSum { tokens: self.tokens.saturating_add(other.tokens), dollars }
    }
}

impl SpendMeter {
    /// For a session's first turn, which finds nothing in the cache.
    pub fn with_cold_cache() -> SpendMeter {
        SpendMeter { previous_context: Some(0), ..SpendMeter::default() }
    }

    pub fn cost_reported(&mut self, cost: &Cost) {
        self.reported_dollars = (cost.currency.as_deref() == Some(USD)).then_some(cost.amount);
    }

    pub fn call_reported(&mut self, tokens: Tokens, rates: Option<Rates>) {
        self.stated = self.stated.plus(CallSum::of(tokens, rates));
    }

    /// What the call before it read is taken to come from the cache, and so is all of a later turn's first context.
    pub fn context_reported(&mut self, context: u64, rates: Option<Rates>) {
        if self.previous_context != Some(context) {
            let cache_read = self.previous_context.unwrap_or(context).min(context);
            self.latest = CallSum::of(Tokens { input: Some(context), cache_read, ..Tokens::default() }, rates);
            self.latest_context = context;
        }
    }

    pub fn tool_ended(&mut self) {
        if self.latest.tokens > 0 {
            self.inferred = self.inferred.plus(std::mem::take(&mut self.latest));
            self.previous_context = Some(self.latest_context);
        }
    }

    pub fn tokens(&self) -> Option<SoFar<u64>> {
        let amount = self.best_sum().tokens;
        (amount > 0).then_some(SoFar { amount, is_estimate: self.stated.tokens == 0 })
    }

    pub fn dollars(&self) -> Option<SoFar<f64>> {
        let reported = self.reported_dollars.map(|amount| SoFar { amount, is_estimate: false });
        reported.or(self.best_sum().dollars.map(|amount| SoFar { amount, is_estimate: true }))
    }

    fn best_sum(&self) -> CallSum {
        if self.stated.tokens > 0 { self.stated } else { self.inferred.plus(self.latest) }
    }
}
