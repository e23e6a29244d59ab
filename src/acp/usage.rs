//! Tokens in the GenAI conventions' terms, and money.

use super::{Quirks, label};
use crate::wire::{Json, Object};
use serde::{Deserialize, Serialize};

/// `input` includes both cache shares and `output` includes `reasoning`. A share of zero was not reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub input: Option<u64>,
    pub output: Option<u64>,
    pub cache_read: u64,
    pub cache_write: u64,
    pub reasoning: u64,
}

impl Tokens {
    /// Reads `usage`, or a vendor's spelling of it. Agents send zeros for "I do not know", so zeros are no reading.
    pub fn read(usage: Json, quirks: &Quirks) -> Option<Tokens> {
        Tokens::read_total(usage, quirks).filter(|tokens| tokens.total() > 0)
    }

    /// Reads a running total, which does start at zero.
    pub fn read_total(usage: Json, quirks: &Quirks) -> Option<Tokens> {
        let usage = usage.object();
        let first = |keys: &[&str]| keys.iter().find_map(|key| usage.get(key).count());
        let cache_read = first(&["cachedReadTokens", "cachedInputTokens", "cachedTokens"]).unwrap_or(0);
        let cache_write = first(&["cachedWriteTokens"]).unwrap_or(0);
        let reasoning = first(&["thoughtTokens", "reasoningOutputTokens"]).unwrap_or(0);
        let stated_input = first(&["inputTokens", "promptTokens", "input_tokens"]);
        let stated_output = first(&["outputTokens", "completionTokens", "output_tokens"]);
        let cache = cache_read.saturating_add(cache_write);
        // A total that leaves no room for the cache shows that it is a share of the input.
        let total_shows_cache_inside = stated_input.zip(stated_output).is_some_and(|(input, output)| {
            cache <= input && first(&["totalTokens"]) == Some(input.saturating_add(output))
        });
        let cache_apart = if quirks.input_includes_cache || total_shows_cache_inside { 0 } else { cache };
        let reasoning_apart = if quirks.output_includes_reasoning { 0 } else { reasoning };
        let input = stated_input.map(|input| input.saturating_add(cache_apart));
        let output = stated_output.map(|output| output.saturating_add(reasoning_apart));
        input.or(output).map(|_| Tokens { input, output, cache_read, cache_write, reasoning })
    }

    pub fn total(self) -> u64 {
        self.input.unwrap_or(0).saturating_add(self.output.unwrap_or(0))
    }

    pub fn plus(self, other: Tokens) -> Tokens {
        self.combine(other, u64::saturating_add)
    }

    /// No count falls below zero.
    pub fn minus(self, other: Tokens) -> Tokens {
        self.combine(other, u64::saturating_sub)
    }

    /// What was used since `earlier`; nothing if the running total was reset or stood still.
    pub fn since(self, earlier: Tokens) -> Option<Tokens> {
        let rose = self.input >= earlier.input && self.output >= earlier.output && self.total() > earlier.total();
        rose.then(|| self.minus(earlier))
    }

    fn combine(self, other: Tokens, op: fn(u64, u64) -> u64) -> Tokens {
        let known = |a: Option<u64>, b: Option<u64>| a.or(b).map(|_| op(a.unwrap_or(0), b.unwrap_or(0)));
        Tokens {
            input: known(self.input, other.input),
            output: known(self.output, other.output),
            cache_read: op(self.cache_read, other.cache_read),
            cache_write: op(self.cache_write, other.cache_write),
            reasoning: op(self.reasoning, other.reasoning),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelTokens {
    pub model: String,
    pub tokens: Option<Tokens>,
}

impl ModelTokens {
    /// The models that the end of a turn names, the most used first.
    pub fn read(ending: &Object, quirks: &Quirks) -> Vec<ModelTokens> {
        const MAX_MODELS: usize = 16;
        let mut models: Vec<ModelTokens> = Vec::new();
        for row in ending.at(&["_meta", "quota", "model_usage"]).items().into_iter().take(MAX_MODELS) {
            let Some(model) = label(row.get("model")) else { continue };
            let tokens = Tokens::read(row.get("token_count"), quirks);
            let place = models.partition_point(|known| known.tokens.map(Tokens::total) >= tokens.map(Tokens::total));
            models.insert(place, ModelTokens { model, tokens });
        }
        models
    }
}

/// How a turn's figure was arrived at.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Turn,
    SessionDelta,
    SumOfCalls,
    LastCall,
}

impl Basis {
    /// Reads the value of `--usage`.
    pub fn named(name: &str) -> Option<Basis> {
        match name {
            "turn" => Some(Basis::Turn),
            "session" => Some(Basis::SessionDelta),
            _ => None,
        }
    }

    /// The reverse of `name`.
    pub fn of_name(name: &str) -> Option<Basis> {
        [Basis::Turn, Basis::SessionDelta, Basis::SumOfCalls, Basis::LastCall].into_iter().find(|it| it.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Basis::Turn => "turn",
            Basis::SessionDelta => "session_delta",
            Basis::SumOfCalls => "sum_of_calls",
            Basis::LastCall => "last_call",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: Tokens,
    pub basis: Basis,
    /// The same tokens split by model, where the agent says so.
    pub by_model: Vec<ModelTokens>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub amount: f64,
    pub currency: Option<String>,
}

impl Cost {
    pub fn read(cost: Json) -> Option<Cost> {
        let amount = cost.get("amount").float().filter(|amount| (0.0..1e15).contains(amount))?;
        Some(Cost { amount, currency: label(cost.get("currency")) })
    }

    /// Reads an amount in a vendor's own unit, such as credits.
    pub fn read_metered(item: Json) -> Option<Cost> {
        let amount = item.get("value").float().filter(|amount| (0.0..1e15).contains(amount))?;
        Some(Cost { amount, currency: Some(label(item.get("unitPlural").or(item.get("unit")))?) })
    }

    /// What was spent since `earlier`; nothing if the running total was reset or changed currency.
    pub fn since(&self, earlier: &Cost) -> Option<Cost> {
        let comparable = self.amount >= earlier.amount && (earlier.amount == 0.0 || self.currency == earlier.currency);
        comparable.then(|| Cost { amount: rounded(self.amount - earlier.amount), currency: self.currency.clone() })
    }

    pub fn dollars(amount: f64) -> Cost {
        Cost { amount: rounded(amount), currency: Some(USD.into()) }
    }
}

pub const USD: &str = "USD";

/// Takes off the noise of adding or subtracting floats.
fn rounded(amount: f64) -> f64 {
    (amount * 1e9).round() / 1e9
}

/// A sum for each currency, since amounts in two of them can be neither added nor compared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Costs(Vec<Cost>);

impl Costs {
    pub fn add(&mut self, cost: &Cost) {
        match self.0.binary_search_by(|sum| sum.currency.cmp(&cost.currency)) {
            Ok(place) => self.0[place].amount = rounded(self.0[place].amount + cost.amount),
            Err(place) => self.0.insert(place, cost.clone()),
        }
    }

    pub fn amount(&self, currency: Option<&str>) -> Option<f64> {
        self.iter().find(|sum| sum.currency.as_deref() == currency).map(|sum| sum.amount)
    }

    pub fn dollars(&self) -> Option<f64> {
        self.amount(Some(USD))
    }

    /// In the order of their currencies.
    pub fn iter(&self) -> impl Iterator<Item = &Cost> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> FromIterator<&'a Cost> for Costs {
    fn from_iter<I: IntoIterator<Item = &'a Cost>>(costs: I) -> Costs {
        let mut sums = Costs::default();
        costs.into_iter().for_each(|cost| sums.add(cost));
        sums
    }
}
