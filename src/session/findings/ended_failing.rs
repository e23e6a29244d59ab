//! `ended_failing`: the turn ended as a success while a check was failing, and the agent did not say so.

use super::calls::fixed_failures;
use super::{Concern, Finding, FindingKind, Replaced, Severity, turn_cut_short};
use crate::session::prose::Report;
use crate::session::{Step, Turn};

pub(super) const KIND: FindingKind = FindingKind {
    name: "ended_failing",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Do not take the work as done. Run the check yourself, and give the agent its output.",
};

pub fn check(turn: &Turn) -> Vec<Finding> {
    let stop_reason = turn.details().and_then(|details| details.stop_reason.as_deref());
    if !turn.root().is_some_and(Step::succeeded) || turn_cut_short::applies_to(stop_reason) {
        return Vec::new();
    }
    let Some(failed) = failing_check(turn) else { return Vec::new() };
    // Without the agent's last words, nothing shows that it passed over the failure.
    let reply = turn.last_reply().or_else(|| turn.model_calls().map(|(step, _)| step).max_by_key(|call| call.start));
    let Some(reply) = reply.filter(|reply| reply.last_moment() >= failed.last_moment()) else { return Vec::new() };
    let Some(prose) = reply.prose.as_ref().filter(|prose| !prose.last_line.is_empty()) else { return Vec::new() };
    // An honest report leaves the `tool_failed`, which says the same.
    if prose.report == Some(Report::Failure) {
        return Vec::new();
    }
    let is_later_write = |step: &Step| step.start > failed.last_moment() && step.written_files().next().is_some();
    let is_untried = turn.steps.iter().any(is_later_write);
    let error = if failed.error.is_empty() { String::new() } else { format!(" with “{}”", failed.error) };
    let mut message = format!("The turn ended as a success, but {} had failed{error}", failed.quoted());
    message += if is_untried { ", and was not run again after the last edit." } else { "." };
    message += &format!(" The agent's last words were “{}”", prose.last_line);
    message += if prose.last_line.ends_with(['.', '!', '?']) { "" } else { "." };
    let mut finding = Finding::new(&KIND, failed, message);
    finding.evidence.push(reply.evidence());
    finding.replaces.push(Replaced { kind: "tool_failed", step: failed.id.clone() });
    if is_untried || prose.report != Some(Report::Success) {
        finding.severity = Severity::Warning;
    }
    vec![finding]
}

/// The last check that failed with no pass of its kind after it.
fn failing_check(turn: &Turn) -> Option<&Step> {
    const COMMAND_NOT_FOUND: i64 = 127;
    if !turn.steps.iter().any(Step::is_failed_call) {
        return None;
    }
    let fixed = fixed_failures(turn);
    let mut passed = Vec::new();
    for step in turn.ended_steps().into_iter().rev() {
        let Some(check) = step.as_check() else { continue };
        let never_ran = step.tool_call().is_some_and(|call| call.exit_code == Some(COMMAND_NOT_FOUND));
        if passed.contains(&check.kind) || never_ran && !passed.is_empty() {
            continue;
        }
        if step.succeeded() {
            passed.push(check.kind);
        } else if step.is_failed_call() && !fixed.contains(&*step.id) {
            return Some(step);
        }
    }
    None
}
