//! `turn_failed`: the agent answered the prompt with an error.

use super::{Concern, Finding, FindingKind, Severity, saying, with_code};
use crate::conversation::Outcome;
use crate::session::Turn;

pub(super) const KIND: FindingKind = FindingKind {
    name: "turn_failed",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Fix what the error names, and send the prompt again.",
};

pub fn check(turn: &Turn) -> Vec<Finding> {
    let (Some(prompt), Some(details)) = (turn.root(), turn.details()) else { return Vec::new() };
    // An error that ends as `end_turn` is a `hidden_error`.
    if prompt.outcome() != Some(Outcome::Error) || details.stop_reason.as_deref() == Some("end_turn") {
        return Vec::new();
    }
    let reason = if prompt.error.is_empty() { turn.last_words() } else { prompt.error.clone() };
    vec![Finding::of_ending(&KIND, turn, format!("The turn failed{}{}", with_code(prompt), saying(&reason)))]
}
