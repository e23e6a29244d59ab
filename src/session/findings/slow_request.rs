//! `slow_request`: a request that should be quick, such as `session/new` or a file's read, was long in being answered.

use super::{Concern, Finding, FindingKind, Severity};
use crate::conversation::Outcome;
use crate::session::text::duration;
use crate::session::{Step, StepKind, Turn, Waste};
use crate::wire::{Micros, Side};

pub(super) const OF_AGENT: FindingKind = FindingKind {
    name: "slow_request",
    severity: Severity::Warning,
    concern: Concern::Time,
    advice: "Read the agent's stderr with `acpscope show --wire`. An MCP server that does not start is a common cause.",
};
const OF_CLIENT: FindingKind = FindingKind { advice: "The editor was slow to answer, so look in its log.", ..OF_AGENT };

const SLOW: Micros = 30_000_000;
/// `initialize` also waits for the agent to be fetched and started.
const SLOW_START: Micros = 60_000_000;

pub fn check(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for step in turn.steps.iter().filter(|step| is_slow(step)) {
        let (kind, peer) = match step.kind {
            StepKind::Request(Side::Client) => (&OF_AGENT, "agent"),
            _ => (&OF_CLIENT, "client"),
        };
        let message = format!("The {peer} took {} to answer {}.", duration(step.duration(0)), step.quoted());
        found.push(Finding { waste: Waste::of_time(step.duration(0)), ..Finding::new(kind, step, message) });
    }
    found
}

pub fn is_slow(step: &Step) -> bool {
    let is_request = match &step.kind {
        // A login waits for the user.
        StepKind::Request(_) => !step.name.starts_with("auth"),
        StepKind::ToolCall(call) => call.by_client && step.name.starts_with("fs/"),
        _ => false,
    };
    let limit = if step.name == "initialize" { SLOW_START } else { SLOW };
    is_request && step.outcome() != Some(Outcome::Unfinished) && step.duration(0) >= limit
}
