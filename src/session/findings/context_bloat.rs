//! `context_bloat`: one step's large output was sent to the model again with each later call.

use super::{Concern, Finding, FindingKind, Rule, Severity};
use crate::session::text::{count, number};
use crate::session::{SizedCall, Step, Turn, Waste, is_same_file};

pub(super) const KIND: FindingKind = FindingKind {
    name: "context_bloat",
    severity: Severity::Warning,
    concern: Concern::Cost,
    advice: "Have the agent search that output or read a part of it, or leave the reading to a subagent.",
};

/// A smaller output is ordinary work.
const LARGE_OUTPUT: u64 = 8000;
/// An output counts if it is a third of what the later calls were sent, or this large.
const HUGE_OUTPUT: u64 = 25_000;
const FEWEST_CALLS: u64 = 3;
const REMEMBERED: usize = 32;

#[derive(Clone, Default)]
pub struct ContextBloat {
    /// Those of earlier turns have not been carried far enough to be reported yet.
    outputs: Vec<CarriedOutput>,
}

#[derive(Clone)]
struct CarriedOutput {
    tool: Step,
    subagent: Option<String>,
    /// How many tokens come before it in a request.
    offset: u64,
    tokens: u64,
    calls: u64,
    /// All that those calls were sent.
    input_of_calls: u64,
    dollars: Option<f64>,
    /// The context has since shrunk, so it is gone.
    was_dropped: bool,
}

impl Rule for ContextBloat {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        let session = turn.root().map(|root| &root.session);
        for call in turn.sized_calls() {
            if self.outputs.len() < REMEMBERED {
                self.outputs.extend(CarriedOutput::first_sent_in(&call));
            }
            let is_in_context = |output: &&mut CarriedOutput| {
                output.tool.session == call.step.session && output.subagent.as_deref() == call.subagent
            };
            self.outputs.iter_mut().filter(is_in_context).for_each(|output| output.carry(turn, &call));
        }
        // The agent needed a file that it went on to edit.
        for change in turn.steps.iter().flat_map(Step::changes) {
            self.outputs.retain(|output| !output.tool.paths.iter().any(|path| is_same_file(path, &change.path)));
        }
        let is_due = |output: &mut CarriedOutput| Some(&output.tool.session) == session && output.is_bloat();
        let found = Vec::from_iter(self.outputs.extract_if(.., is_due).map(|output| output.finding(turn)));
        // Only an ACP session is known to keep its context from one turn to the next.
        let goes_on = turn.root().is_none() || turn.details().is_some();
        self.outputs.retain(|output| goes_on && output.subagent.is_none() && !output.was_dropped);
        self.outputs.drain(..self.outputs.len().saturating_sub(REMEMBERED / 2));
        found
    }
}

impl CarriedOutput {
    fn first_sent_in(call: &SizedCall) -> Option<CarriedOutput> {
        let growth = call.growth.filter(|growth| growth.at_least >= LARGE_OUTPUT)?;
        Some(CarriedOutput {
            tool: growth.from?.clone(),
            subagent: call.subagent.map(String::from),
            offset: call.input - growth.tokens,
            tokens: growth.tokens,
            calls: 0,
            input_of_calls: 0,
            dollars: None,
            was_dropped: false,
        })
    }

    fn carry(&mut self, turn: &Turn, call: &SizedCall) {
        self.was_dropped |= call.input < self.offset + self.tokens / 2;
        if self.was_dropped {
            return;
        }
        self.calls += 1;
        self.input_of_calls = self.input_of_calls.saturating_add(call.input);
        if let Some(dollars) = turn.cost_of_input(call, self.offset..self.offset + self.tokens) {
            *self.dollars.get_or_insert(0.0) += dollars;
        }
    }

    fn tokens_sent(&self) -> u64 {
        self.tokens.saturating_mul(self.calls)
    }

    fn is_bloat(&self) -> bool {
        self.calls >= FEWEST_CALLS && (self.tokens >= HUGE_OUTPUT || self.tokens_sent() >= self.input_of_calls / 3)
    }

    fn finding(&self, turn: &Turn) -> Finding {
        let (tool, tokens, calls) = (self.tool.quoted(), number(self.tokens), count(self.calls, "model call"));
        let message = format!("{tool} put {tokens} tokens into the context, which were sent with {calls}.");
        let waste = Waste { time: None, tokens: Some(self.tokens_sent()), dollars: self.dollars };
        Finding { waste, turn: turn.number, ..Finding::new(&KIND, &self.tool, message) }
    }
}
