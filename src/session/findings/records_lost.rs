//! `records_lost`: part of the traffic was not observed, or is not on the tape.

use super::{Concern, Finding, FindingKind, Rule, Severity};
use crate::session::{Step, StepKind, Turn};
use crate::wire::Loss;

pub(super) const KIND: FindingKind = FindingKind {
    name: "records_lost",
    severity: Severity::Warning,
    concern: Concern::Outcome,
    advice: "Record to a faster disk with room on it, or raise --max-tape-size.",
};

/// Each reason has one finding.
#[derive(Clone, Default)]
pub struct RecordsLost(Vec<LostRecords>);

#[derive(Clone)]
struct LostRecords {
    why: Loss,
    first: Step,
    count: u64,
}

impl Rule for RecordsLost {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        for step in &turn.steps {
            let StepKind::Lost { why, count } = step.kind else { continue };
            match self.0.iter_mut().find(|lost| lost.why == why) {
                Some(lost) => lost.count = lost.count.saturating_add(count),
                None => self.0.push(LostRecords { why, first: step.clone(), count }),
            }
        }
        Vec::new()
    }

    fn finish(&mut self) -> Vec<Finding> {
        let mut found = Vec::new();
        for LostRecords { why, first, count } in self.0.drain(..) {
            let message = format!("{count} {}, so the rest may mislead.", why.explain());
            found.push(Finding::new(&KIND, &first, message));
        }
        found
    }
}
