//! `agent_crashed`: the agent exited with an error or in mid-turn, without being told to stop.

use super::causes::MAX_CAUSES;
use super::connection_log::{ConnectionLog, describe_request};
use super::{Cause, Concern, Finding, FindingKind, Rule, Severity};
use crate::session::text::speaks_of_error;
use crate::session::{Step, StepKind, Turn};

pub(super) const KIND: FindingKind = FindingKind {
    name: "agent_crashed",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Read the agent's stderr with `acpscope show --wire`, and report it to the agent's makers.",
};

#[derive(Clone, Default)]
pub struct AgentCrashed {
    log: ConnectionLog,
    /// A reader gives only the last few lines, and only before a bad end.
    stderr: Vec<Step>,
}

impl Rule for AgentCrashed {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        let lines = turn.steps.iter().filter(|step| step.kind == StepKind::Stderr && !step.title.is_empty());
        self.stderr.extend(lines.cloned());
        let Some((step, end)) = self.log.note(turn) else { return Vec::new() };
        let AgentCrashed { log, stderr } = std::mem::take(self);
        let Some(how) = log.crash(step, end) else { return Vec::new() };
        let when = log.owed().map(|open| format!(" during {}", describe_request(open))).unwrap_or_default();
        let mut finding = Finding::new(&KIND, step, format!("The agent {how}{when}."));
        if let Some(owed) = log.owed() {
            (finding.session, finding.turn, finding.position) = (owed.session.clone(), owed.turn, owed.start);
        }
        finding.causes = last_words(&stderr);
        vec![finding]
    }
}

/// The lines that speak of an error, the latest first, or else the last line.
fn last_words(stderr: &[Step]) -> Vec<Cause> {
    let mut lines = Vec::from_iter(stderr.iter().rev().filter(|line| speaks_of_error(&line.title)).take(MAX_CAUSES));
    if lines.is_empty() {
        lines.extend(stderr.last());
    }
    lines.iter().map(|line| line.cause(format!("Its stderr said “{}”.", line.title))).collect()
}
