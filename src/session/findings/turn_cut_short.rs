//! `turn_cut_short`: the turn stopped at a limit, or the agent refused it.

use super::{Finding, saying};
use crate::session::{Step, Turn};

pub fn check(turn: &Turn) -> Vec<Finding> {
    let Some(details) = turn.details().filter(|_| turn.root().is_some_and(Step::succeeded)) else { return Vec::new() };
    let message = match details.stop_reason.as_deref() {
        Some("max_tokens") => "The turn stopped at the model's limit on output.".into(),
        Some("max_turn_requests") => "The turn stopped at the agent's limit on model calls.".into(),
        Some("refusal") => format!("The agent refused the prompt{}", saying(&turn.last_words())),
        _ => return Vec::new(),
    };
    vec![Finding::of_ending("turn_cut_short", turn, message)]
}

pub fn applies_to(stop_reason: Option<&str>) -> bool {
    matches!(stop_reason, Some("max_tokens" | "max_turn_requests" | "refusal"))
}
