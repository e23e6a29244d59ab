//! The figures by which runs are compared, and their median and spread over many runs.

use super::Totals;
use super::text::{duration, estimated_money, money, number};
use crate::acp::Cost;
use std::collections::BTreeSet;

const NOT_REPORTED: &str = "not reported";

#[derive(Clone, PartialEq)]
pub enum Figure {
    Calls,
    Time,
    AgentTime,
    ToolTime,
    UserTime,
    TokensIn,
    TokensOut,
    /// Reported, in this currency.
    Cost(Option<String>),
    /// Of the turns that reported no cost.
    Estimate,
    Failures,
}

impl Figure {
    /// What the agents reported, with a cost for each currency that any of the runs has.
    pub fn reported<'a>(runs: impl IntoIterator<Item = &'a Totals>) -> Vec<Figure> {
        use Figure::{AgentTime, Calls, Time, TokensIn, TokensOut, ToolTime, UserTime};
        let costs = runs.into_iter().flat_map(|run| run.costs.iter());
        let mut currencies = BTreeSet::from_iter(costs.map(|cost| cost.currency.clone()));
        if currencies.is_empty() {
            currencies.insert(None);
        }
        let mut figures = vec![Calls, Time, AgentTime, ToolTime, UserTime, TokensIn, TokensOut];
        figures.extend(currencies.into_iter().map(Figure::Cost));
        figures
    }

    /// Those, the estimate if any run has one, and the failures.
    pub fn all<'a>(runs: impl IntoIterator<Item = &'a Totals> + Clone) -> Vec<Figure> {
        let mut figures = Figure::reported(runs.clone());
        figures.extend(runs.into_iter().any(|run| run.estimate.cost().is_some()).then_some(Figure::Estimate));
        figures.push(Figure::Failures);
        figures
    }

    /// A part of the figure before it is indented.
    pub fn name(&self) -> &'static str {
        match self {
            Figure::Calls => "calls",
            Figure::Time => "time",
            Figure::AgentTime => "  agent",
            Figure::ToolTime => "  tools",
            Figure::UserTime => "  you",
            Figure::TokensIn => "tokens in",
            Figure::TokensOut => "tokens out",
            Figure::Cost(_) => "cost",
            Figure::Estimate => "estimate",
            Figure::Failures => "failures",
        }
    }

    pub fn of(&self, run: &Totals) -> Option<f64> {
        let whole = match self {
            Figure::Calls => run.calls,
            Figure::Time => run.time()?.whole(),
            Figure::AgentTime => run.time()?.agent,
            Figure::ToolTime => run.time()?.tools,
            Figure::UserTime => run.time()?.user,
            Figure::TokensIn => run.tokens.input?,
            Figure::TokensOut => run.tokens.output?,
            Figure::Failures => run.failures,
            Figure::Cost(currency) => return Some(run.costs.iter().find(|sum| sum.currency == *currency)?.amount),
            Figure::Estimate => return Some(run.estimate.cost()?.amount),
        };
        Some(whole as f64)
    }

    pub fn text(&self, amount: Option<f64>) -> String {
        let Some(amount) = amount else {
            return if *self == Figure::Estimate { "none" } else { NOT_REPORTED }.into();
        };
        match self {
            Figure::Time | Figure::AgentTime | Figure::ToolTime | Figure::UserTime => duration(amount as u64),
            Figure::Cost(currency) => money(&Cost { amount, currency: currency.clone() }),
            Figure::Estimate => estimated_money(amount),
            // The median of an even number of runs may lie between two counts.
            _ if amount.fract() > 0.0 => format!("{}.5", number(amount as u64)),
            _ => number(amount as u64),
        }
    }

    /// In per cent. Empty if the two read the same, or if there is nothing to measure from.
    pub fn change(&self, amounts: [Option<f64>; 2]) -> String {
        match amounts {
            [Some(before), Some(after)] if before > 0.0 && self.text(Some(before)) != self.text(Some(after)) => {
                format!("{:+.0}%", 100.0 * (after / before - 1.0))
            }
            _ => String::new(),
        }
    }

    /// Nothing if the least and the most read the same.
    pub fn range(&self, Spread { least, most, .. }: Spread) -> Option<String> {
        let [from, to] = [least, most].map(|amount| self.text(Some(amount)));
        // One mark, at the end, says that both are estimates.
        let unmarked = if *self == Figure::Estimate { money(&Cost::dollars(least)) } else { from.clone() };
        (from != to).then(|| format!("{unmarked} to {to}"))
    }

    /// Over the runs that have the figure.
    pub fn spread(&self, runs: &[Totals]) -> Option<Spread> {
        let mut amounts = Vec::from_iter(runs.iter().filter_map(|run| self.of(run)));
        amounts.sort_by(f64::total_cmp);
        let (least, most, runs) = (*amounts.first()?, *amounts.last()?, amounts.len());
        Some(Spread { median: amounts[(runs - 1) / 2].midpoint(amounts[runs / 2]), least, most, runs })
    }
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub median: f64,
    pub least: f64,
    pub most: f64,
    pub runs: usize,
}
