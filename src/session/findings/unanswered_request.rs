//! `unanswered_request`: a prompt or a request had no answer when its connection ended.

use super::causes::MAX_CAUSES;
use super::connection_log::{ConnectionLog, asker, describe_request};
use super::{Cause, Concern, Finding, FindingKind, Rule, Severity};
use crate::session::text::duration;
use crate::session::{Step, StepSource, Turn};
use crate::wire::Side;

pub(super) const KIND: FindingKind = FindingKind {
    name: "unanswered_request",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "See what crossed the wire last with `acpscope show --wire`.",
};

#[derive(Clone, Default)]
pub struct UnansweredRequest {
    log: ConnectionLog,
}

/// What ended the connection. A crash explains more than what was open does, and a hang-up less.
#[derive(Default)]
struct EndCauses {
    crash: Option<Cause>,
    hang_up: Option<Cause>,
}

impl Rule for UnansweredRequest {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        let Some((step, end)) = self.log.note(turn) else { return Vec::new() };
        let mut causes = EndCauses::default();
        if let Some(how) = self.log.crash(step, end) {
            causes.crash = Some(step.cause(format!("The agent {how}.")));
        } else if end.ending.input_ended {
            causes.hang_up = Some(step.cause("The client closed the connection.".into()));
        } else if let Some(signal) = end.ending.signal {
            causes.hang_up = Some(step.cause(format!("The agent was sent signal {signal}.")));
        }
        unanswered(&std::mem::take(&mut self.log).left_open, &causes)
    }

    fn finish(&mut self) -> Vec<Finding> {
        unanswered(&self.log.left_open, &EndCauses::default())
    }
}

fn unanswered(left_open: &[Step], end: &EndCauses) -> Vec<Finding> {
    let mut found = Vec::new();
    for request in left_open {
        let Some(from) = asker(request) else { continue };
        let message = format!(
            "The {} never answered {}, which was open for {}.",
            from.other().name(),
            describe_request(request),
            duration(request.duration(0))
        );
        let mut causes = Vec::from_iter(end.crash.clone());
        if request.is_turn() {
            causes.extend(open_within(request, left_open));
        }
        causes.extend(end.hang_up.clone());
        causes.truncate(MAX_CAUSES);
        found.push(Finding { causes, ..Finding::new(&KIND, request, message) });
    }
    found
}

/// What a turn was waiting for: first the client's answers, then its own calls.
fn open_within(turn: &Step, left_open: &[Step]) -> Vec<Cause> {
    let within = || left_open.iter().filter(|open| (&open.session, open.turn) == (&turn.session, turn.turn));
    let mut causes = Vec::new();
    for request in within().filter(|open| asker(open) == Some(Side::Agent)) {
        causes.push(request.cause(format!("It was waiting for the client to answer {}.", describe_request(request))));
    }
    for call in within().filter(|open| asker(open).is_none() && open.source != StepSource::Inferred) {
        causes.push(call.cause(format!("{} was still running.", call.quoted())));
    }
    causes
}
