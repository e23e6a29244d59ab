//! `context_nearly_full`: said when a session's context becomes so, not after every turn that it stays so.

use super::{Finding, Rule};
use crate::conversation::Context;
use crate::session::Turn;
use crate::session::text::{number, percent};
use std::collections::BTreeSet;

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
        let (share, used, size) = (percent(used, size), number(used), number(size));
        let message =
            format!("The context is {share} full ({used} of {size} tokens), so earlier parts may soon be dropped.");
        vec![Finding::new("context_nearly_full", prompt, message)]
    }
}
