//! What tokens cost at list prices. An estimate is never added to a cost that was reported.

use super::turn::is_on_wire;
use super::{Step, StepSource, Turn};
use crate::acp::{Cost, ModelTokens, Tokens};
use crate::prices::{self, Price};
use crate::wire::Micros;
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default)]
pub struct Estimate {
    /// Nothing if no token had a price.
    pub price: Option<Price>,
    pub unpriced_tokens: u64,
    /// Leaves out tokens whose model was not named.
    pub unpriced_models: BTreeSet<String>,
}

/// Tokens that one model charges for at the same rates.
pub struct Charge<'a> {
    pub model: Option<&'a str>,
    pub tokens: Tokens,
    written_for_1h: u64,
    /// The input of one request, which decides the tier.
    request_size: u64,
    at: Micros,
}

impl Estimate {
    pub fn cost(&self) -> Option<Cost> {
        self.price.map(|price| Cost::dollars(price.total()))
    }

    pub fn add(&mut self, other: &Estimate) {
        self.price = [self.price, other.price].into_iter().flatten().reduce(Price::plus);
        self.unpriced_tokens = self.unpriced_tokens.saturating_add(other.unpriced_tokens);
        self.unpriced_models.extend(other.unpriced_models.iter().cloned());
    }
}

impl Charge<'_> {
    pub fn estimate(&self) -> Estimate {
        match self.model.and_then(|model| prices::rates(model, self.at, self.request_size)) {
            Some(rates) => {
                Estimate { price: Some(rates.price(self.tokens, self.written_for_1h)), ..Estimate::default() }
            }
            None => Estimate {
                price: None,
                unpriced_tokens: self.tokens.total(),
                unpriced_models: self.model.map(String::from).into_iter().collect(),
            },
        }
    }
}

impl Turn {
    pub fn estimate(&self) -> Estimate {
        let mut sum = Estimate::default();
        for charge in self.charges() {
            sum.add(&charge.estimate());
        }
        sum
    }

    /// Of one of its steps. Nothing if the step has no tokens of its own, or they have no price.
    pub fn estimated_cost_of(&self, step: &Step) -> Option<Cost> {
        self.charge_for(step)?.estimate().cost()
    }

    /// Call by call where calls have tokens, and the rest as one sum for each model.
    pub fn charges(&self) -> Vec<Charge<'_>> {
        let off_wire = self.steps.iter().filter(|step| !is_on_wire(step));
        off_wire.filter_map(|step| self.charge_for(step)).chain(self.charges_beyond_calls()).collect()
    }

    fn charge_for<'a>(&'a self, step: &'a Step) -> Option<Charge<'a>> {
        let (tokens, call) = (step.usage()?.tokens, step.model_call());
        Some(Charge {
            model: self.model_of(step),
            tokens,
            written_for_1h: call.map_or(0, |call| call.cache_write_1h),
            // Any other step's tokens are a sum of requests, whose sizes are not known.
            request_size: call.and(tokens.input).unwrap_or(0),
            at: step.start.t,
        })
    }

    pub fn has_logged_calls(&self) -> bool {
        self.model_calls().any(|(step, _)| step.source == StepSource::Log)
    }

    /// What the wire reports for the turn beyond its logged calls, such as the tokens of a call for a title.
    pub fn unlogged_tokens(&self) -> Option<Tokens> {
        self.tokens_beyond_calls().filter(|_| self.has_logged_calls())
    }

    /// Those same tokens, by model.
    pub fn unlogged_charges(&self) -> Vec<Charge<'_>> {
        if self.has_logged_calls() { self.charges_beyond_calls() } else { Vec::new() }
    }

    fn tokens_beyond_calls(&self) -> Option<Tokens> {
        let reported = self.root().filter(|root| is_on_wire(root))?.usage()?.tokens;
        let of_calls = self.tokens_off_wire(None);
        (reported.total() > of_calls.total()).then(|| reported.minus(of_calls))
    }

    fn charges_beyond_calls(&self) -> Vec<Charge<'_>> {
        let (Some(root), Some(beyond)) = (self.root(), self.tokens_beyond_calls()) else { return Vec::new() };
        let request_size = self.mean_context();
        let charge = |model, tokens| Charge { model, tokens, written_for_1h: 0, request_size, at: root.start.t };
        let mut charges = Vec::new();
        for ModelTokens { model, tokens } in root.usage().into_iter().flat_map(|usage| &usage.by_model) {
            let tokens = tokens.unwrap_or_default().minus(self.tokens_off_wire(Some(model)));
            charges.extend((tokens.total() > 0).then(|| charge(Some(model.as_str()), tokens)));
        }
        // The wire and a log may spell a model's name differently, and the models' shares then do not add up.
        let shared_out = charges.iter().fold(Tokens::default(), |sum, charge| sum.plus(charge.tokens));
        if shared_out.total() == beyond.total() { charges } else { vec![charge(self.model(), beyond)] }
    }

    fn tokens_off_wire(&self, model: Option<&str>) -> Tokens {
        let steps = self.steps.iter().filter(|step| !is_on_wire(step) && (model.is_none() || step.model() == model));
        steps.filter_map(Step::usage).fold(Tokens::default(), |sum, usage| sum.plus(usage.tokens))
    }

    /// The usual size of the requests whose tokens are not known.
    fn mean_context(&self) -> u64 {
        let calls = self.model_calls().filter(|(step, _)| step.usage().is_none());
        let contexts = Vec::from_iter(calls.filter_map(|(_, call)| call.context));
        contexts.iter().fold(0u64, |sum, context| sum.saturating_add(*context)) / contexts.len().max(1) as u64
    }
}
