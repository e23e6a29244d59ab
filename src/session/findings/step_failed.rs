//! `subagent_failed` in an ACP session. Outside ACP, `step_failed` for any failure that is no tool's.

use super::causes::{last_decision_before, stated_causes};
use super::{Concern, Finding, FindingKind, MAX_FINDINGS, Severity, saying};
use crate::session::{StepKind, StepSource, Turn};

pub(super) const KIND: FindingKind = FindingKind {
    name: "step_failed",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Read the step's error, and look first at its likely cause.",
};
pub(super) const OF_SUBAGENT: FindingKind = FindingKind { name: "subagent_failed", ..KIND };

pub fn check(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for step in turn.steps.iter().filter(|step| step.is_failure() && step.tool_call().is_none()) {
        let kind = match (step.source, &step.kind) {
            (StepSource::Wire, StepKind::Agent) => &OF_SUBAGENT,
            (StepSource::Wire, _) => continue,
            _ => &KIND,
        };
        let mut finding = Finding::new(kind, step, format!("{} failed{}", step.quoted(), saying(&step.error)));
        finding.causes = stated_causes(step);
        if finding.causes.is_empty() && found.len() < MAX_FINDINGS {
            finding.causes.extend(last_decision_before(turn, step));
        }
        found.push(finding);
    }
    found
}
