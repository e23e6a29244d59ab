//! `long_silence`: the agent sent nothing for a long time, while it was not waiting for the user.

use super::{Concern, Evidence, Finding, FindingKind, Severity, slow_request, slow_tool};
use crate::conversation::Silence;
use crate::session::text::duration;
use crate::session::{NoteKind, Step, StepKind, Turn, Waste};
use crate::wire::{Micros, Side};

pub(super) const IN_MODEL_CALL: FindingKind = FindingKind {
    name: "long_silence",
    severity: Severity::Warning,
    concern: Concern::Time,
    advice: "Try less reasoning effort or a faster model, and check the provider's status and your network.",
};
const IN_AGENT: FindingKind = FindingKind {
    advice: "The agent itself stalled. Read its stderr with `acpscope show --wire`, and restart it.",
    ..IN_MODEL_CALL
};
const IN_CLIENT: FindingKind =
    FindingKind { advice: "The editor did not answer, so look in its log.", ..IN_MODEL_CALL };
const IN_TOOL: FindingKind =
    FindingKind { advice: "Give that call a timeout, or have it run in the background.", ..IN_MODEL_CALL };

const LONG_WHILE_IDLE: Micros = 30_000_000;

pub fn check(turn: &Turn) -> Vec<Finding> {
    let (Some(prompt), Some(details)) = (turn.root(), turn.details().filter(|_| turn.has_ended())) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    // A silence that a slow request or a slow tool fills is reported as that.
    let is_slow_request = |silence: Silence| {
        turn.steps.iter().any(|step| slow_request::is_slow(step) && overlap(step, silence) > silence.duration() / 2)
    };
    let is_slow_tool =
        |silence: Silence| slow_tool::slow_calls(turn).iter().any(|call| call.time > silence.duration() / 2);
    if details.idle_silence.duration() >= LONG_WHILE_IDLE && !is_slow_request(details.idle_silence) {
        found.push(while_idle(turn, prompt, details.idle_silence));
    }
    if details.tool_silence.duration() >= slow_tool::SLOW
        && !is_slow_tool(details.tool_silence)
        && !is_slow_request(details.tool_silence)
    {
        let mut finding = finding(&IN_TOOL, prompt, details.tool_silence, "while a call was open");
        let calls = turn.steps.iter().filter(|step| step.tool_call().is_some());
        let slowest = calls.max_by_key(|call| call.duration(0));
        if let Some(call) = slowest.filter(|call| call.duration(0) >= details.tool_silence.duration()) {
            finding.causes.push(call.cause(format!("{}, which took {}.", call.quoted(), duration(call.duration(0)))));
        }
        found.push(finding);
    }
    found
}

fn overlap(step: &Step, silence: Silence) -> Micros {
    step.last_moment().t.min(silence.to.t).saturating_sub(step.start.t.max(silence.from.t))
}

fn while_idle(turn: &Turn, prompt: &Step, silence: Silence) -> Finding {
    let is_awaited =
        |step: &&Step| step.kind == StepKind::Request(Side::Agent) && overlap(step, silence) > silence.duration() / 2;
    if let Some(request) = turn.steps.iter().find(is_awaited) {
        return finding(&IN_CLIENT, prompt, silence, &format!("while the client did not answer {}", request.quoted()));
    }
    let Some((step, call)) = turn.model_calls().find(|(step, _)| overlap(step, silence) > silence.duration() / 2)
    else {
        return finding(&IN_AGENT, prompt, silence, "with no call open and no question asked");
    };
    let model = step.model().map(|model| format!(" to {model}")).unwrap_or_default();
    let mut finding = finding(&IN_MODEL_CALL, prompt, silence, &format!("during a model call{model}"));
    let is_retry = |note: &&Step| {
        note.kind == StepKind::Note(NoteKind::Retry) && (step.start.t..=step.last_moment().t).contains(&note.start.t)
    };
    let retry = turn.steps.iter().rfind(is_retry).or((call.retries > Some(0)).then_some(step));
    match retry {
        Some(retry) => finding.causes.push(retry.cause("The agent was retrying a model call.".into())),
        None => finding.causes.push(step.cause(format!("The model call, which took {}.", duration(step.duration(0))))),
    }
    // `model_retries` has that time already.
    if call.retry_time.is_some() {
        finding.waste = Waste::default();
    }
    finding
}

fn finding(kind: &FindingKind, prompt: &Step, silence: Silence, state: &str) -> Finding {
    let message = format!("The agent sent nothing for {}, {state}.", duration(silence.duration()));
    let evidence = [silence.from, silence.to].map(|at| Evidence { step: prompt.id.clone(), at }).into();
    Finding { evidence, waste: Waste::of_time(silence.duration()), ..Finding::new(kind, prompt, message) }
}
