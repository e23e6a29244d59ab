//! `subagent_failed` in an ACP session. Outside ACP, `step_failed` for any failure that is no tool's.

use super::causes::{last_decision_before, stated_causes};
use super::{Finding, MAX_FINDINGS, saying};
use crate::session::{StepKind, StepSource, Turn};

pub fn check(turn: &Turn) -> Vec<Finding> {
    let mut found = Vec::new();
    for step in turn.steps.iter().filter(|step| step.is_failure() && step.tool_call().is_none()) {
        let kind = match (step.source, &step.kind) {
            (StepSource::Wire, StepKind::Agent) => "subagent_failed",
            (StepSource::Wire, _) => continue,
            _ => "step_failed",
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
