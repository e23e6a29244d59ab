//! `context_nearly_full`: said when a session's context becomes so, not after every turn that it stays so.

use super::{Concern, Finding, FindingKind, Rule, Severity};
use crate::conversation::Context;
use crate::session::Turn;
use crate::session::text::{number, percent};
use std::collections::BTreeSet;

pub(super) const KIND: FindingKind = FindingKind {
    name: "context_nearly_full",
    severity: Severity::Warning,
    concern: Concern::Cost,
    advice: "Compact the conversation, or start a new session for the next task.",
};

const NEARLY_FULL: f64 = 0.85;

#[derive(Clone, Default)]
pub struct ContextNearlyFull {
    /// The sessions whose last turn ended so.
    already_said: BTreeSet<Option<String>>,
}

impl Rule for ContextNearlyFull {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        let (Some(prompt), Some(Context { used, size: Some(size @ 1..) })) = (turn.root(), turn.context()) else {
            return Vec::new();
        };
        if (used as f64) < NEARLY_FULL * size as f64 {
            self.already_said.remove(&prompt.session);
            return Vec::new();
        }
        if !self.already_said.insert(prompt.session.clone()) {
            return Vec::new();
        }
        let context_size = used;
        let (share, used, size) = (percent(used, size), number(used), number(size));
        let blame = largest_output(turn, context_size).unwrap_or_default();
        let message = format!(
            "The context is {share} full ({used} of {size} tokens), so earlier parts may soon be dropped.{blame}"
        );
        vec![Finding::new(&KIND, prompt, message)]
    }
}

/// Names the step whose output is a quarter of the context or more.
fn largest_output(turn: &Turn, context: u64) -> Option<String> {
    let calls = turn.sized_calls().into_iter().filter(|call| call.subagent.is_none());
    let growth = calls.filter_map(|call| call.growth).max_by_key(|growth| growth.at_least)?;
    let tool = growth.from.filter(|_| growth.at_least >= context / 4)?;
    Some(format!(" {} put {} of them there.", tool.quoted(), number(growth.tokens)))
}
