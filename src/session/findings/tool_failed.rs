//! `tool_failed`: a call failed, or exited with a status other than 0.

use super::calls::fixed_failures;
use super::causes::{MAX_CAUSES, Suspects, last_decision_before, stated_causes};
use super::{Concern, Finding, FindingKind, MAX_FINDINGS, Rule, Severity, saying};
use crate::session::{SeenChange, Step, Turn};
use std::collections::HashMap;

pub(super) const KIND: FindingKind = FindingKind {
    name: "tool_failed",
    severity: Severity::Warning,
    concern: Concern::Outcome,
    advice: "Read the call's output, and look first at its likely cause.",
};

#[derive(Clone, Default)]
pub struct ToolFailed {
    suspects: Suspects,
}

impl Rule for ToolFailed {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        let mut found = Vec::new();
        let fixed = fixed_failures(turn);
        let mut seen_by_call: HashMap<&str, Vec<&SeenChange>> = HashMap::new();
        for seen in &turn.seen_changes {
            for call in &seen.blame.calls {
                seen_by_call.entry(&call.id).or_default().push(seen);
            }
        }
        self.suspects.note_users_changes(turn);
        for step in turn.ended_steps() {
            self.suspects.note(turn, step, seen_by_call.get(&*step.id).map_or(&[], Vec::as_slice));
            let Some(call) = step.tool_call().filter(|_| step.is_failed_call()) else { continue };
            let how = match (&call.signal, call.exit_code) {
                (Some(signal), _) => format!("was ended by {signal}"),
                (None, Some(code)) if code != 0 => format!("exited with {code}"),
                _ => "failed".into(),
            };
            let mut finding = Finding::new(&KIND, step, format!("{} {how}{}", step.quoted(), saying(&step.error)));
            if found.len() < MAX_FINDINGS {
                finding.causes = self.causes(turn, step);
            }
            if fixed.contains(&*step.id) {
                finding.severity = Severity::Note;
                finding.message += " The agent went on to fix it.";
            }
            found.push(finding);
        }
        found
    }
}

impl ToolFailed {
    fn causes(&self, turn: &Turn, failed: &Step) -> Vec<super::Cause> {
        let mut causes = stated_causes(failed);
        causes.extend(self.suspects.causes_of(failed));
        causes.truncate(MAX_CAUSES);
        if causes.is_empty() {
            causes.extend(last_decision_before(turn, failed));
        }
        causes
    }
}
