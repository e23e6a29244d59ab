//! `tool_rejected`: the user refused a permission.

use super::{Concern, Finding, FindingKind, Severity};
use crate::acp::Answer;
use crate::session::Turn;

pub(super) const KIND: FindingKind = FindingKind {
    name: "tool_rejected",
    severity: Severity::Note,
    concern: Concern::Outcome,
    advice: "If you always refuse this, say so in the agent's instructions.",
};

pub fn check(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for step in &turn.steps {
        if step.permission().is_some_and(|asked| !asked.is_question && asked.answer == Some(Answer::Rejected)) {
            let subject = if step.title.is_empty() { "a call".into() } else { format!("“{}”", step.title) };
            found.push(Finding::new(&KIND, step, format!("Permission for {subject} was refused.")));
        }
    }
    found
}
