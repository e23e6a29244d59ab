//! A turn in a line or two: the largest cause of its going wrong, of its time and of its cost, and what to do.

use super::findings::{Concern, Severity};
use super::text::{count, duration, percent};
use super::{Activity, Finding, Step, Turn, Waste};
use crate::conversation::Outcome;
use crate::wire::Micros;

/// A finding explains a turn's time or cost if it wasted this share of it.
const LARGE_SHARE: f64 = 0.2;

/// Each text is one or more whole sentences.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    pub wrong: Option<String>,
    pub time: Option<String>,
    pub cost: Option<String>,
    pub advice: Option<&'static str>,
    /// That of the turn's worst finding.
    pub severity: Option<Severity>,
    /// Of all its findings. They may overlap, so no figure is more than the turn's own.
    pub waste: Waste,
}

impl Verdict {
    /// Nothing until the turn has ended. Of two findings that are as severe, the first in `findings` is named.
    pub fn of(turn: &Turn, findings: &[Finding]) -> Option<Verdict> {
        let root = turn.root().filter(|_| turn.has_ended())?;
        let whole = Waste {
            time: root.known_duration(0),
            tokens: turn.usage().map(|usage| usage.tokens.total()),
            dollars: turn.estimate().price.map(|price| price.total()),
        };
        let faults = findings.iter().filter(|it| it.concern == Concern::Outcome && it.severity > Severity::Note);
        let wrong = faults.rev().max_by_key(|finding| finding.severity);
        let slow = largest(findings, Concern::Time, |waste| time_share(waste, whole));
        let dear = largest(findings, Concern::Cost, |waste| cost_share(waste, whole));
        let is_more_slow = slow.map(|it| time_share(it.waste, whole)) >= dear.map(|it| cost_share(it.waste, whole));
        let to_act_on = wrong.or(if is_more_slow { slow } else { dear });
        let missing_end = match root.outcome() {
            Some(Outcome::Unfinished) => Some("The turn was never answered."),
            Some(Outcome::Unknown) => Some("The log does not say how the turn ended."),
            _ => None,
        };
        Some(Verdict {
            wrong: wrong.map(explain).or_else(|| missing_end.map(String::from)),
            time: slow.map(|finding| finding.message.clone()).or_else(|| most_time(turn)),
            cost: dear.map(explain).or_else(|| most_cost(turn)),
            advice: to_act_on.map(|finding| finding.advice),
            severity: findings.iter().map(|finding| finding.severity).max(),
            waste: total_waste(findings, whole),
        })
    }

    pub fn causes(&self) -> String {
        Vec::from_iter([&self.wrong, &self.time, &self.cost].into_iter().flatten().map(String::as_str)).join(" ")
    }
}

fn largest(findings: &[Finding], concern: Concern, share: impl Fn(Waste) -> f64) -> Option<&Finding> {
    let large = findings.iter().filter(|it| it.concern == concern && share(it.waste) >= LARGE_SHARE);
    large.max_by(|a, b| share(a.waste).total_cmp(&share(b.waste)))
}

fn time_share(waste: Waste, whole: Waste) -> f64 {
    waste.time.zip(whole.time).map_or(0.0, |(part, whole)| part as f64 / whole.max(1) as f64)
}

/// By money or by tokens, whichever is more. Where the turn's own figures are unknown, any such waste counts.
fn cost_share(waste: Waste, whole: Waste) -> f64 {
    let by_dollars = waste.dollars.zip(whole.dollars).map_or(0.0, |(part, whole)| part / whole);
    let by_tokens = waste.tokens.map_or(0.0, |part| part as f64 / whole.tokens.unwrap_or(part).max(1) as f64);
    by_dollars.max(by_tokens)
}

fn total_waste(findings: &[Finding], whole: Waste) -> Waste {
    let sum = findings.iter().fold(Waste::default(), |sum, finding| sum.plus(finding.waste));
    Waste {
        time: sum.time.map(|time| time.min(whole.time.unwrap_or(time))),
        tokens: sum.tokens.map(|tokens| tokens.min(whole.tokens.unwrap_or(tokens))),
        dollars: sum.dollars.map(|dollars| dollars.min(whole.dollars.unwrap_or(dollars))),
    }
}

fn explain(finding: &Finding) -> String {
    let mut text = finding.message.clone();
    if let Some(cause) = finding.causes.first() {
        text += &format!(" Likely cause: {}", cause.message);
    }
    if let Some(waste) = finding.waste.describe() {
        text += &format!(" That wasted {waste}.");
    }
    text
}

fn most_time(turn: &Turn) -> Option<String> {
    let split = turn.time_split(0);
    let in_model = turn.model_time(0).unwrap_or(0);
    let of_activity = |activity| turn.inner_steps().iter().filter(move |step| step.activity() == Some(activity));
    let most =
        [in_model, split.tools, split.user, split.agent - in_model].into_iter().max().filter(|most| *most > 0)?;
    let place = if most == in_model {
        name_steps(turn.model_calls().map(|(step, _)| step), "model call", most)
    } else if most == split.tools {
        name_steps(of_activity(Activity::Tools).filter(|step| step.agent_tool_call().is_some()), "tool call", most)
    } else if most == split.user {
        "waiting for you".into()
    } else {
        "the agent's own work".into()
    };
    Some(format!("Most time ({}, {}) went to {place}.", duration(most), percent(most, split.whole())))
}

/// Counts the steps, and names one that took most of their `time`.
fn name_steps<'a>(steps: impl Iterator<Item = &'a Step>, noun: &str, time: Micros) -> String {
    let steps = Vec::from_iter(steps);
    let Some(longest) = steps.iter().max_by_key(|step| step.duration(0)) else { return format!("{noun}s") };
    let name = match longest.model_call() {
        Some(_) if longest.start.record > 0 => format!("the one at #{}", longest.start.record),
        Some(_) => "one".into(),
        None => format!("“{}”", longest.label()),
    };
    match steps.len() {
        1 if longest.model_call().is_some() => "the model call".into(),
        1 => name,
        all if longest.duration(0) > time / 2 => {
            format!("{}, of which {name} took {}", count(all as u64, noun), duration(longest.duration(0)))
        }
        all => count(all as u64, noun),
    }
}

fn most_cost(turn: &Turn) -> Option<String> {
    let price = turn.estimate().price.filter(|price| price.total() > 0.0)?;
    let most = price.new_input.max(price.cached_input).max(price.output);
    let place = match most {
        _ if most == price.new_input => "input that was not cached",
        _ if most == price.cached_input => "reading the context again from the cache",
        _ => "output",
    };
    Some(format!("Most cost (an estimated {:.0}%) went to {place}.", 100.0 * most / price.total()))
}
