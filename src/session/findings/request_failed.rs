//! `request_failed`: a request that is no prompt and no call got an error for an answer.

use super::{Concern, Finding, FindingKind, MAX_FINDINGS, Rule, Severity, saying, with_code};
use crate::acp;
use crate::session::{StepKind, Turn};

pub(super) const KIND: FindingKind = FindingKind {
    name: "request_failed",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Fix what the error names, and try again.",
};
/// Clients go on in a new session, and acpx does so whenever its session has had no prompt yet.
const NOT_REOPENED: FindingKind = FindingKind {
    severity: Severity::Warning,
    advice: "If the session had earlier turns, the agent has lost them. Tell it again what it needs to know.",
    ..KIND
};

#[derive(Clone, Default)]
pub struct RequestFailed {
    /// A request that wanted a login is no failure if the same method succeeds later.
    awaiting_login: Vec<AwaitingLogin>,
}

#[derive(Clone)]
struct AwaitingLogin {
    method: String,
    finding: Finding,
}

impl Rule for RequestFailed {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        let mut found = Vec::new();
        for step in turn.ended_steps() {
            if !matches!(step.kind, StepKind::Request(_) | StepKind::Permission(_)) {
                continue;
            }
            if step.succeeded() {
                self.awaiting_login.retain(|awaiting| awaiting.method != step.name);
            }
            // Peers try extensions on each other, and "method not found" is the proper answer.
            let is_optional = step.error_code == Some(acp::METHOD_NOT_FOUND) && !step.name.starts_with("session/");
            if !step.is_failure() || is_optional {
                continue;
            }
            let message = format!("{} failed{}{}", step.quoted(), with_code(step), saying(&step.error));
            let needs_login = step.error_code == Some(acp::LOGIN_NEEDED);
            let kind = if step.reopens_session() && !needs_login { &NOT_REOPENED } else { &KIND };
            let finding = Finding::new(kind, step, message);
            if needs_login && self.awaiting_login.len() < MAX_FINDINGS {
                self.awaiting_login.push(AwaitingLogin { method: step.name.clone(), finding });
            } else {
                found.push(finding);
            }
        }
        found
    }

    fn finish(&mut self) -> Vec<Finding> {
        self.awaiting_login.drain(..).map(|awaiting| awaiting.finding).collect()
    }
}
