//! `cache_miss`: model calls paid in full for the start of a request that had just been sent.

use super::{Concern, Finding, FindingKind, MAX_EVIDENCE, Rule, Severity};
use crate::acp::Basis;
use crate::session::text::{count, number};
use crate::session::{SizedCall, Step, StepSource, Turn, Waste};
use crate::wire::Micros;
use std::collections::BTreeMap;

pub(super) const KIND: FindingKind = FindingKind {
    name: "cache_miss",
    severity: Severity::Warning,
    concern: Concern::Cost,
    advice: "Look for what changes the start of each request, such as a time in the system prompt, a changing list of \
             tools, or a gateway that drops the cache's markers.",
};

/// Providers keep a prefix for at least this long, so a miss after a longer pause is no fault.
const CACHE_LIFE: Micros = 300_000_000;
/// Providers do not cache a short prefix.
const SHORTEST_PREFIX: u64 = 4096;
const FEWEST_MISSED_TOKENS: u64 = 20_000;
const REMEMBERED_SESSIONS: usize = 256;

#[derive(Clone, Default)]
pub struct CacheMiss {
    /// The last call of each session's own agent.
    last_calls: BTreeMap<Option<String>, SentRequest>,
    /// A zero means "none" only from a source that has shown that it reports its cache.
    reports_cache: bool,
}

#[derive(Clone)]
struct SentRequest {
    model: Option<String>,
    input: u64,
    at: Micros,
}

/// A call that begins with its agent's last request.
struct RepeatingCall<'a> {
    call: SizedCall<'a>,
    prefix: u64,
}

impl Rule for CacheMiss {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        let shows_cache = |step: &Step| {
            let tokens = step.usage().map(|usage| usage.tokens).unwrap_or_default();
            tokens.cache_read > 0 || tokens.cache_write > 0 || step.source == StepSource::Log
        };
        self.reports_cache |= turn.steps.iter().any(shows_cache);
        let repeating = self.repeating_calls(turn);
        if !self.reports_cache || repeating.is_empty() {
            return Vec::new();
        }
        let by_call = repeating.iter().any(|it| it.call.cached.is_some());
        Vec::from_iter(if by_call { check_each_call(turn, &repeating) } else { check_turns_sum(turn, &repeating) })
    }
}

impl CacheMiss {
    fn repeating_calls<'a>(&mut self, turn: &'a Turn) -> Vec<RepeatingCall<'a>> {
        let Some(root) = turn.root() else { return Vec::new() };
        let mut last_calls = BTreeMap::new();
        last_calls.extend(self.last_calls.remove(&root.session).map(|last| (None, last)));
        let mut repeating = Vec::new();
        for call in turn.sized_calls() {
            let sent = SentRequest { model: call.model.map(String::from), input: call.input, at: call.step.start.t };
            let Some(last) = last_calls.insert(call.subagent, sent) else { continue };
            // A program may ask its model unrelated things. A tool's result between two calls shows one conversation.
            let is_one_conversation = turn.details().is_some() || call.growth.is_some_and(|it| it.from.is_some());
            let has_cheaper_cache = call.rates().is_none_or(|rates| rates.cache_read < rates.input);
            if is_one_conversation
                && has_cheaper_cache
                && last.model.as_deref() == call.model
                && (SHORTEST_PREFIX..=call.input).contains(&last.input)
                && !call.step.is_untimed
                && call.step.start.t.saturating_sub(last.at) < CACHE_LIFE
            {
                repeating.push(RepeatingCall { call, prefix: last.input });
            }
        }
        if self.last_calls.len() == REMEMBERED_SESSIONS {
            self.last_calls.pop_first();
        }
        let last_call = last_calls.remove(&None).filter(|_| turn.details().is_some());
        self.last_calls.extend(last_call.map(|last| (root.session.clone(), last)));
        repeating
    }
}

fn check_each_call(turn: &Turn, repeating: &[RepeatingCall]) -> Option<Finding> {
    let mut misses = Vec::new();
    let mut waste = Waste::default();
    for RepeatingCall { call, prefix } in repeating {
        if let Some(cached) = call.cached.filter(|cached| *cached < prefix / 2) {
            misses.push(call.step);
            waste = waste.plus(waste_of(turn, call, prefix - cached));
        }
    }
    let missed = waste.tokens.filter(|missed| *missed >= FEWEST_MISSED_TOKENS)?;
    let calls = count(misses.len() as u64, "model call");
    let message = format!("{calls} paid again for {} tokens that could have come from the cache.", number(missed));
    let evidence = misses.iter().take(MAX_EVIDENCE).map(|call| call.evidence()).collect();
    Some(Finding { evidence, waste, ..Finding::new(&KIND, misses[0], message) })
}

/// The wire gives each call's size, but only the turn's sum of what was cached.
fn check_turns_sum(turn: &Turn, repeating: &[RepeatingCall]) -> Option<Finding> {
    let root = turn.root()?;
    let tokens = root.usage().filter(|usage| usage.basis != Basis::LastCall)?.tokens;
    let repeated = repeating.iter().fold(0u64, |sum, it| sum.saturating_add(it.prefix)).min(tokens.input?);
    let missed = repeated.saturating_sub(tokens.cache_read);
    if missed < FEWEST_MISSED_TOKENS || missed < repeated / 3 {
        return None;
    }
    let (missed_tokens, repeated) = (number(missed), number(repeated));
    let message = format!(
        "The turn's model calls paid again for about {missed_tokens} of the {repeated} tokens that could have come from \
         the cache."
    );
    Some(Finding { waste: waste_of(turn, &repeating[0].call, missed), ..Finding::new(&KIND, root, message) })
}

fn waste_of(turn: &Turn, call: &SizedCall, missed: u64) -> Waste {
    let extra_rate = turn.rate_of_new_input(call).zip(call.rates()).map(|(paid, rates)| paid - rates.cache_read);
    Waste { time: None, tokens: Some(missed), dollars: extra_rate.map(|rate| rate * missed as f64) }
}
