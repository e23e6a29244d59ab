//! `repeated_text`: a reply or a thought says one phrase over and over.

use super::{Concern, Finding, FindingKind, Severity};
use crate::session::text::number;
use crate::session::{Turn, Waste};

pub(super) const KIND: FindingKind = FindingKind {
    name: "repeated_text",
    severity: Severity::Warning,
    concern: Concern::Outcome,
    advice: "Send the prompt again, in a new session or to another model.",
};

const BYTES_IN_A_TOKEN: u64 = 4;

pub fn check(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for step in &turn.steps {
        let Some(repetition) = step.prose.as_ref().and_then(|prose| prose.repetition.as_ref()) else { continue };
        let what = if step.model_call().is_some() { "model's answer" } else { &step.name };
        let message = format!("A {what} said “{}” {} times in a row.", repetition.phrase, number(repetition.times));
        let share = repetition.bytes as f64 / repetition.message_bytes as f64;
        let waste = Waste {
            time: Some((step.duration(0) as f64 * share) as u64).filter(|time| *time > 0),
            tokens: Some(repetition.bytes / BYTES_IN_A_TOKEN),
            dollars: None,
        };
        found.push(Finding { waste, ..Finding::new(&KIND, step, message) });
    }
    found
}
