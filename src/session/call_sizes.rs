//! How much each model call was sent, and which step made that grow.

use super::{Step, StepKind, Turn};
use crate::prices::{self, Rates};
use std::collections::HashMap;

/// No model writes faster. It bounds how much of a reported context can be the call's own output.
const MAX_TOKENS_A_SECOND: u64 = 200;
/// Of several results, one is named only if it has this share of their bytes.
const DOMINANT_SHARE: f64 = 0.6;

/// A model call whose size is known.
#[derive(Clone, Copy)]
pub struct SizedCall<'a> {
    pub step: &'a Step,
    /// The id of the subagent, or of the tool that runs one, if the call is not the turn's own.
    pub subagent: Option<&'a str>,
    pub model: Option<&'a str>,
    /// Its input, or else the context that the agent reported during it.
    pub input: u64,
    /// The part of the input that was read from the cache. Known only if the call has its own tokens.
    pub cached: Option<u64>,
    /// Nothing for an agent's first call in the turn.
    pub growth: Option<Growth<'a>>,
}

/// What a call was sent beyond the input and output of its agent's last one.
#[derive(Clone, Copy)]
pub struct Growth<'a> {
    pub tokens: u64,
    /// Without what may be the call's own output.
    pub at_least: u64,
    /// The tool call whose result that is, if one stands out.
    pub from: Option<&'a Step>,
}

/// One agent's conversation with its model, as far as it has been followed.
#[derive(Default)]
struct AgentContext<'a> {
    size: Option<u64>,
    /// The tool calls since its last model call began.
    tools: Vec<&'a Step>,
}

impl Turn {
    /// In the order of the steps, so each agent's are in order of time.
    pub fn sized_calls(&self) -> Vec<SizedCall<'_>> {
        let mut calls = Vec::new();
        let mut contexts: HashMap<Option<&str>, AgentContext> = HashMap::new();
        let mut holders: Vec<&Step> = Vec::new();
        for step in self.inner_steps() {
            holders.truncate(holders.partition_point(|holder| holder.depth < step.depth));
            let subagent = holders.last().map(|holder| holder.id.as_str());
            if step.agent_tool_call().is_some() {
                contexts.entry(subagent).or_default().tools.push(step);
            }
            if matches!(step.kind, StepKind::Agent | StepKind::ToolCall(_)) {
                holders.push(step);
            }
            if step.model_call().is_some() && !step.duplicate.call {
                calls.extend(self.size_call(step, subagent, contexts.entry(subagent).or_default()));
            }
        }
        calls
    }

    /// Nothing if the step is no model call, or its size is not known.
    pub fn sized_call(&self, step: &Step) -> Option<SizedCall<'_>> {
        step.model_call()?;
        self.sized_calls().into_iter().find(|call| call.step.id == step.id)
    }

    fn size_call<'a>(
        &'a self,
        step: &'a Step,
        subagent: Option<&'a str>,
        context: &mut AgentContext<'a>,
    ) -> Option<SizedCall<'a>> {
        let call = step.model_call()?;
        let tokens = step.usage().map(|usage| usage.tokens).filter(|tokens| tokens.input.is_some());
        let input = tokens.and_then(|tokens| tokens.input).or(call.first_context)?;
        let own_output = match tokens {
            Some(_) => 0,
            None => {
                let millis = step.known_duration(0).map_or(u64::MAX, |duration| duration / 1000);
                let by_time = millis.saturating_mul(MAX_TOKENS_A_SECOND) / 1000;
                let turns_output = self.root().and_then(Step::usage).and_then(|usage| usage.tokens.output);
                turns_output.map_or(by_time, |output| output.min(by_time))
            }
        };
        let growth = context.size.map(|before| {
            let tokens = input.saturating_sub(before);
            Growth { tokens, at_least: tokens.saturating_sub(own_output), from: largest_result(&context.tools) }
        });
        *context = AgentContext { size: tokens.map(|tokens| tokens.total()).or(call.context), tools: Vec::new() };
        let model = self.model_of(step);
        Some(SizedCall { step, subagent, model, input, cached: tokens.map(|tokens| tokens.cache_read), growth })
    }
}

fn largest_result<'a>(tools: &[&'a Step]) -> Option<&'a Step> {
    let bytes = |step: &Step| step.tool_call().map_or(0, |call| call.output_bytes);
    let largest = tools.iter().copied().max_by_key(|step| bytes(step))?;
    let all: u64 = tools.iter().map(|step| bytes(step)).sum();
    // Some agents show no result for a read, and such a result may be the largest.
    let is_hidden = |step: &&Step| bytes(step) == 0 && step.tool_call().is_some_and(|call| call.kind == "read");
    let stands_out = all > 0 && bytes(largest) as f64 >= DOMINANT_SHARE * all as f64 && !tools.iter().any(is_hidden);
    (tools.len() == 1 || stands_out).then_some(largest)
}

impl SizedCall<'_> {
    pub fn rates(&self) -> Option<Rates> {
        prices::rates(self.model?, self.step.start.t, self.input)
    }
}

impl Turn {
    /// What the call paid for a token that it did not read from the cache. An agent that writes to a cache pays more.
    pub fn rate_of_new_input(&self, call: &SizedCall) -> Option<f64> {
        let rates = call.rates()?;
        let usage = call.step.usage().or_else(|| self.root()?.usage());
        Some(match call.step.model_call() {
            Some(call) if call.cache_write_1h > 0 => rates.cache_write_1h,
            _ if usage.is_some_and(|usage| usage.tokens.cache_write > 0) => rates.cache_write,
            _ => rates.input,
        })
    }

    /// What the call paid for these tokens of its input, counted from the start of the request.
    pub fn cost_of_input(&self, call: &SizedCall, tokens: std::ops::Range<u64>) -> Option<f64> {
        let cached_until = call.cached.unwrap_or_else(|| self.likely_cached(call));
        let cached = cached_until.clamp(tokens.start, tokens.end.max(tokens.start)) - tokens.start;
        let new = tokens.end.saturating_sub(tokens.start) - cached;
        Some(cached as f64 * call.rates()?.cache_read + new as f64 * self.rate_of_new_input(call)?)
    }

    /// With only the turn's sum to go by, a call is taken to find its last call's input in the cache, unless the sum
    /// shows that little was cached.
    fn likely_cached(&self, call: &SizedCall) -> u64 {
        let tokens = self.root().and_then(Step::usage).map(|usage| usage.tokens);
        let was_little_cached = tokens.is_some_and(|tokens| tokens.cache_read < tokens.input.unwrap_or(0) / 4);
        match call.growth {
            Some(growth) if !was_little_cached => call.input - growth.tokens,
            _ => 0,
        }
    }
}
