//! `turn_cut_short`: the turn stopped at a limit, or the agent refused it.

use super::{Concern, Finding, FindingKind, Severity, saying};
use crate::session::{Step, Turn};

pub(super) const KIND: FindingKind = FindingKind {
    name: "turn_cut_short",
    severity: Severity::Warning,
    concern: Concern::Outcome,
    advice: "Ask the agent to go on, or split the task.",
};

pub fn check(turn: &Turn) -> Vec<Finding> {
    let Some(details) = turn.details().filter(|_| turn.root().is_some_and(Step::succeeded)) else { return Vec::new() };
    let message = match details.stop_reason.as_deref() {
        Some("max_tokens") => "The turn stopped at the model's limit on output.".into(),
        Some("max_turn_requests") => "The turn stopped at the agent's limit on model calls.".into(),
        Some("refusal") => format!("The agent refused the prompt{}", saying(&turn.last_words())),
        _ => return Vec::new(),
    };
    vec![Finding::of_ending(&KIND, turn, message)]
}

pub fn applies_to(stop_reason: Option<&str>) -> bool {
    matches!(stop_reason, Some("max_tokens" | "max_turn_requests" | "refusal"))
}
