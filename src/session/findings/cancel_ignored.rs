//! `cancel_ignored`: the agent went on after the client cancelled the turn.

use super::{Concern, Finding, FindingKind, MAX_EVIDENCE, Severity};
use crate::conversation::Outcome;
use crate::session::text::{count, duration};
use crate::session::{NoteKind, Step, StepKind, Turn};
use crate::wire::Micros;

pub(super) const KIND: FindingKind = FindingKind {
    name: "cancel_ignored",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Check what the agent did after the cancel. To be sure that it stops, end its process.",
};

/// A call that starts so soon may have crossed the cancel.
pub const CROSSING: Micros = 2_000_000;
pub const TIME_TO_STOP: Micros = 15_000_000;

pub fn check(turn: &Turn) -> Vec<Finding> {
    if !turn.has_duration() {
        return Vec::new();
    }
    let cancel = turn.steps.iter().find(|step| step.kind == StepKind::Note(NoteKind::Cancel) && step.depth == 1);
    let (Some(cancel), Some(end)) = (cancel, turn.root().and_then(|root| root.end)) else { return Vec::new() };
    let is_late = |step: &&Step| step.start.t > cancel.start.t + CROSSING;
    let late_calls = Vec::from_iter(turn.tool_calls().map(|(step, _)| step).filter(is_late));
    let overrun = end.at.t.saturating_sub(cancel.start.t);
    // A turn that was never answered is an `unanswered_request`.
    if late_calls.is_empty() && (overrun < TIME_TO_STOP || end.outcome == Outcome::Unfinished) {
        return Vec::new();
    }
    let mut message = format!("The turn went on for {} after the cancel", duration(overrun));
    if !late_calls.is_empty() {
        message += &format!(", and the agent began {}", count(late_calls.len() as u64, "more tool call"));
    }
    let mut finding = Finding::new(&KIND, cancel, message + ".");
    finding.evidence.extend(late_calls.iter().take(MAX_EVIDENCE).map(|call| call.evidence()));
    finding.waste = turn.waste_during(&turn.sized_calls(), cancel.start.t..end.at.t);
    if late_calls.is_empty() {
        finding.severity = Severity::Warning;
    }
    vec![finding]
}
