//! `repeated_call`: one call, made again and again with nothing gained. `session::repeats` says what a loop is.

use super::calls::fixed_failures;
use super::{Concern, Finding, FindingKind, Replaced, Rule, Severity, latest_first, saying};
use crate::session::repeats::{CallEffect, CallResult, EndedCall, Repeats, Streak};
use crate::session::{Step, Turn, shell};
use std::collections::BTreeMap;

pub(super) const FAILING: FindingKind = FindingKind {
    name: "repeated_call",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Tell the agent what to try instead. With --max-repeats, acpscope stops such a turn.",
};
const SUCCEEDING: FindingKind = FindingKind {
    severity: Severity::Warning,
    advice: "Tell the agent what to do with that result. If it is waiting for a job, have it wait in one call.",
    ..FAILING
};

#[derive(Clone, Default)]
pub struct RepeatedCall {
    repeats: Repeats,
}

/// A streak, and those of its calls that are in this turn.
struct Run<'a> {
    streak: Streak,
    is_loop: bool,
    calls: Vec<&'a Step>,
}

impl Rule for RepeatedCall {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        self.repeats.note_change();
        let mut runs: BTreeMap<u64, Run> = BTreeMap::new();
        for step in turn.ended_steps() {
            let Some(streak) = self.repeats.count_step(step) else { continue };
            let run = runs.entry(streak.number).or_insert(Run { streak, is_loop: false, calls: Vec::new() });
            run.streak = streak;
            run.is_loop |= streak.is_loop();
            run.calls.push(step);
        }
        runs.retain(|_, run| run.is_loop);
        if runs.is_empty() {
            return Vec::new();
        }
        let (fixed, meter) = (fixed_failures(turn), turn.waste_meter());
        let mut found = Vec::new();
        for run in runs.values() {
            let mut finding = finding(run);
            let first_repeat = usize::from(run.calls.len() == run.streak.count);
            finding.waste = meter.of_calls(&run.calls[first_repeat..]);
            if fixed.contains(finding.subject()) {
                finding.severity = Severity::Note;
            }
            found.push(finding);
        }
        found
    }
}

impl Repeats {
    /// Takes each step as it ends. Returns the streak of one that is a call of the agent's with a result.
    pub fn count_step(&mut self, step: &Step) -> Option<Streak> {
        let call = ended_call(step);
        if call.is_none() && !step.changes().is_empty() {
            self.note_change();
        }
        Some(self.count(&call?))
    }
}

fn ended_call(step: &Step) -> Option<EndedCall> {
    let call = step.agent_tool_call()?;
    let result = match call.result_fingerprint {
        _ if step.answered_no() => CallResult::Success(0),
        _ if step.is_failure() => CallResult::failure(&step.error),
        _ if !step.succeeded() => return None,
        Some(output) => CallResult::Success(output),
        None => CallResult::Silent,
    };
    let effect = match step.command() {
        _ if step.written_files().next().is_some() => CallEffect::ChangedFiles,
        Some(command) if step.succeeded() && !shell::only_looks(command) => CallEffect::Unknown,
        _ => CallEffect::None,
    };
    Some(EndedCall { identity: step.call_identity(), result, effect })
}

fn finding(run: &Run) -> Finding {
    let (last, count) = (run.calls[run.calls.len() - 1], run.streak.count);
    let mut finding = if run.streak.is_failing() {
        let message = format!("{} failed {count} times with no success between{}", last.quoted(), saying(&last.error));
        Finding::new(&FAILING, last, message)
    } else {
        let message = format!("{} was called {count} times, and gave the same result each time.", last.quoted());
        Finding::new(&SUCCEEDING, last, message)
    };
    finding.evidence = latest_first(&run.calls);
    finding.replaces = run.calls.iter().map(|call| Replaced { kind: "tool_failed", step: call.id.clone() }).collect();
    finding
}
