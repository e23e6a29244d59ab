//! `empty_turn`: the turn succeeded with no reply and no call.

use super::{Concern, Finding, FindingKind, Severity, turn_cut_short};
use crate::session::Turn;

pub(super) const KIND: FindingKind = FindingKind {
    name: "empty_turn",
    severity: Severity::Warning,
    concern: Concern::Outcome,
    advice: "Check the agent's login and its stderr, and send the prompt again.",
};

pub fn check(turn: &Turn) -> Vec<Finding> {
    let (Some(prompt), Some(details)) = (turn.root(), turn.details()) else { return Vec::new() };
    // A slash command may rightly say nothing.
    let has_reason = prompt.title.starts_with('/') || turn_cut_short::applies_to(details.stop_reason.as_deref());
    if !prompt.succeeded() || details.has_output || has_reason {
        return Vec::new();
    }
    let message = "The turn ended as a success with no reply and no call, which often hides a failure.";
    vec![Finding::of_ending(&KIND, turn, message.into())]
}
