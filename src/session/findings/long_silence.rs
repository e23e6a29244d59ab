//! `long_silence`: the agent sent nothing for a long time, while it was not waiting for the user.

use super::{Evidence, Finding};
use crate::conversation::Silence;
use crate::session::text::duration;
use crate::session::{NoteKind, Step, StepKind, Turn};
use crate::wire::Micros;

const LONG_WHILE_IDLE: Micros = 30_000_000;
/// A build may rightly take a while.
const LONG_DURING_A_CALL: Micros = 120_000_000;

pub fn check(turn: &Turn) -> Vec<Finding> {
    let (Some(prompt), Some(details)) = (turn.root(), turn.details().filter(|_| turn.has_ended())) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    if details.idle_silence.duration() >= LONG_WHILE_IDLE {
        let mut finding = finding(prompt, details.idle_silence, "with no call open and no question asked");
        let retry = turn.steps.iter().rfind(|step| step.kind == StepKind::Note(NoteKind::Retry));
        finding.causes.extend(retry.map(|retry| retry.cause("The agent was retrying a model call.".into())));
        found.push(finding);
    }
    if details.tool_silence.duration() >= LONG_DURING_A_CALL {
        let mut finding = finding(prompt, details.tool_silence, "while a call was open");
        let calls = turn.steps.iter().filter(|step| step.tool_call().is_some());
        let slowest = calls.max_by_key(|call| call.duration(0));
        if let Some(call) = slowest.filter(|call| call.duration(0) >= details.tool_silence.duration()) {
            finding.causes.push(call.cause(format!("{}, which took {}.", call.quoted(), duration(call.duration(0)))));
        }
        found.push(finding);
    }
    found
}

fn finding(prompt: &Step, silence: Silence, state: &str) -> Finding {
    let message = format!("The agent sent nothing for {}, {state}.", duration(silence.duration()));
    let evidence = [silence.from, silence.to].map(|at| Evidence { step: prompt.id.clone(), at }).into();
    Finding { evidence, ..Finding::new("long_silence", prompt, message) }
}
