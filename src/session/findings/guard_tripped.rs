//! `guard_tripped`: the turn went past a limit, and acpscope cancelled it.

use super::{Concern, Finding, FindingKind, Severity};
use crate::session::{NoteKind, StepKind, Turn};

pub(super) const KIND: FindingKind = FindingKind {
    name: "guard_tripped",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Tell the agent what to do differently, or raise the limit if the work was sound.",
};

pub fn check(turn: &Turn) -> Vec<Finding> {
    let trip = turn.steps.iter().find(|step| step.kind == StepKind::Note(NoteKind::Guard));
    let Some(trip) = trip else { return Vec::new() };
    // A span that was exported without content has only the guard's name.
    let is_name = !trip.title.contains(' ');
    let message = if is_name { format!("The turn went past --{}.", trip.title) } else { trip.title.clone() };
    vec![Finding::new(&KIND, trip, message)]
}
