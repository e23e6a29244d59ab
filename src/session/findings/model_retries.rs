//! `model_retries`: the provider refused or failed a model call, and the agent tried again.

use super::{Concern, Evidence, Finding, FindingKind, MAX_EVIDENCE, Replaced, Severity, saying};
use crate::session::text::{count, duration};
use crate::session::{NoteKind, Step, StepKind, StepSource, Turn, Waste};
use crate::wire::Micros;

pub(super) const KIND: FindingKind = FindingKind {
    name: "model_retries",
    severity: Severity::Warning,
    concern: Concern::Time,
    advice: "Check the provider's status and your rate limit. Run fewer agents at once, or use another model.",
};

/// Retries that cost less than this are a note.
const NOTICEABLE: Micros = 5_000_000;

#[derive(Default)]
struct Retries<'a> {
    count: u64,
    time: Micros,
    calls: Vec<&'a Step>,
    /// Attempts that are steps of their own.
    failed_attempts: Vec<&'a Step>,
}

pub fn check(turn: &Turn) -> Vec<Finding> {
    let found = [logged(turn), announced(turn), failed_attempts(turn)].into_iter().find(|retries| retries.count > 0);
    Vec::from_iter(found.map(finding))
}

/// From the agent's log.
fn logged(turn: &Turn) -> Retries<'_> {
    let mut retries = Retries::default();
    for (step, call) in turn.model_calls() {
        if let Some(count @ 1..) = call.retries {
            retries.count += u64::from(count);
            retries.time += call.retry_time.unwrap_or(0);
            retries.calls.push(step);
        }
    }
    retries
}

/// From the wire, where the time lost runs from a call's start to the last word of a retry in it.
fn announced(turn: &Turn) -> Retries<'_> {
    let mut retries = Retries::default();
    let (mut last_call, mut counted_until) = (None, 0);
    for step in &turn.steps {
        if step.model_call().is_some() {
            (last_call, counted_until) = (Some(step), step.start.t);
        } else if step.kind == StepKind::Note(NoteKind::Retry) {
            let call = last_call.filter(|call| call.end.is_none_or(|end| end.at.t >= step.start.t));
            retries.count += 1;
            retries.time += call.map_or(0, |_| step.start.t.saturating_sub(counted_until));
            retries.calls.push(call.unwrap_or(step));
            counted_until = step.start.t;
        }
    }
    retries.calls.dedup_by_key(|call| &call.id);
    retries
}

/// From a program's spans or events, where a call that failed is followed at once by another.
fn failed_attempts(turn: &Turn) -> Retries<'_> {
    let is_work = |step: &&Step| step.model_call().is_some() && !step.duplicate.call || step.tool_call().is_some();
    let work = Vec::from_iter(turn.steps.iter().filter(|step| step.source != StepSource::Inferred).filter(is_work));
    let mut retries = Retries::default();
    for pair in work.windows(2) {
        let [failed, next] = [pair[0], pair[1]];
        let are_calls = failed.model_call().is_some() && next.model_call().is_some();
        if are_calls && failed.is_failure() && failed.parent == next.parent && failed.last_moment().t <= next.start.t {
            retries.count += 1;
            retries.time += next.start.t - failed.start.t;
            retries.calls.push(failed);
            retries.failed_attempts.push(failed);
        }
    }
    retries
}

fn finding(mut retries: Retries) -> Finding {
    if !retries.calls[0].has_duration() {
        retries.time = 0;
    }
    let lost = if retries.time > 0 { format!(", which cost {}", duration(retries.time)) } else { String::new() };
    let error = retries.calls.iter().map(|call| call.error.as_str()).rfind(|error| !error.is_empty());
    let attempts = count(retries.count, "attempt");
    let message = format!("The provider failed {attempts} at a model call{lost}{}", saying(error.unwrap_or_default()));
    let evidence: Vec<Evidence> = retries.calls.iter().take(MAX_EVIDENCE).map(|call| call.evidence()).collect();
    let replaces = retries.failed_attempts.iter().map(|call| Replaced { kind: "step_failed", step: call.id.clone() });
    Finding {
        evidence,
        replaces: replaces.collect(),
        severity: if retries.time >= NOTICEABLE { KIND.severity } else { Severity::Note },
        waste: Waste { time: Some(retries.time).filter(|time| *time > 0), ..Waste::default() },
        ..Finding::new(&KIND, retries.calls[0], message)
    }
}
