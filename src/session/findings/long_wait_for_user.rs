//! `long_wait_for_user`: a permission request or a question stood open for a long time.

use super::{Concern, Finding, FindingKind, Severity};
use crate::acp::Answer;
use crate::session::text::duration;
use crate::session::{Turn, Waste};
use crate::wire::Micros;

pub(super) const ANSWERED: FindingKind = FindingKind {
    name: "long_wait_for_user",
    severity: Severity::Note,
    concern: Concern::Time,
    advice: "Turn on the editor's notifications, or allow such calls in advance.",
};
const UNANSWERED: FindingKind = FindingKind {
    severity: Severity::Warning,
    advice: "If you never saw the question, the editor did not show it. The agent was not at fault.",
    ..ANSWERED
};

const LONG: Micros = 120_000_000;

pub fn check(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    // Questions that are open together are one wait.
    let mut counted_until = 0;
    for step in turn.ended_steps() {
        let Some(asked) = step.permission() else { continue };
        let wait = step.last_moment().t.saturating_sub(step.start.t.max(counted_until));
        if wait < LONG {
            continue;
        }
        counted_until = step.last_moment().t;
        let is_answered =
            step.succeeded() && asked.answer != Some(Answer::Cancelled) || asked.answer == Some(Answer::Rejected);
        let (kind, ending) = if is_answered { (&ANSWERED, "") } else { (&UNANSWERED, ", and got none") };
        let subject = if step.title.is_empty() { String::new() } else { format!(" about “{}”", step.title) };
        let message = format!("The agent waited {} for your answer{subject}{ending}.", duration(wait));
        found.push(Finding { waste: Waste::of_time(wait), ..Finding::new(kind, step, message) });
    }
    found
}
