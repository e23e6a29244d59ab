//! `tool_rejected`: the user refused a permission.

use super::Finding;
use crate::acp::Answer;
use crate::session::Turn;

pub fn check(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for step in &turn.steps {
        if step.permission().is_some_and(|asked| !asked.is_question && asked.answer == Some(Answer::Rejected)) {
            let subject = if step.title.is_empty() { "a call".into() } else { format!("“{}”", step.title) };
            found.push(Finding::new("tool_rejected", step, format!("Permission for {subject} was refused.")));
        }
    }
    found
}
