//! The findings of whole turns, in words that quote none of their content. The rules run on each turn and on its copy
//! with no content. The first run says what was found, and the second gives the sentences, so none can hold content.

use super::{Cause, Finding, Findings};
use crate::session::{Turn, Verdict};
use std::collections::HashMap;

#[derive(Default)]
pub(in crate::session) struct FindingsWithoutContent {
    of_whole: Findings,
    of_copy: Findings,
}

impl FindingsWithoutContent {
    /// Returns the verdict, if the turn has ended.
    pub fn check(&mut self, whole: &Turn, copy: &Turn) -> Option<Verdict> {
        let mut found = self.of_whole.run_rules(whole);
        reword(&mut found, &self.of_copy.run_rules(copy));
        self.of_whole.keep(copy, found)
    }

    pub fn finish(mut self) -> Vec<Finding> {
        let mut last = self.of_whole.finish_rules();
        reword(&mut last, &self.of_copy.finish_rules());
        self.of_whole.in_order_with(last)
    }
}

fn reword(found: &mut [Finding], in_copy: &[Finding]) {
    let mut by_subject = HashMap::<&str, Vec<&Finding>>::new();
    in_copy.iter().for_each(|finding| by_subject.entry(finding.subject()).or_default().push(finding));
    for finding in found {
        let about_same_step = by_subject.get(finding.subject()).map_or(&[][..], Vec::as_slice);
        let is_same = |other: &&&Finding| {
            other.kind == finding.kind && other.evidence == finding.evidence && other.waste == finding.waste
        };
        let same = about_same_step.iter().find(is_same);
        finding.message = same.map_or_else(|| plain_message(finding.kind), |same| same.message.clone());
        for cause in &mut finding.causes {
            let mut causes = about_same_step.iter().flat_map(|other| &other.causes);
            let same = causes.find(|other| other.evidence == cause.evidence);
            cause.message = same.map_or_else(|| plain_cause(cause), |same| same.message.clone());
        }
    }
}

/// For a finding that only the content shows.
fn plain_message(kind: &str) -> String {
    match kind {
        "hidden_error" => "The turn did not end as an error, but its reply tells of one.".into(),
        "ended_failing" => "The turn ended as a success, but a check had failed.".into(),
        "rejection_bypassed" => "A call was refused, and then another did the same without asking.".into(),
        _ => format!("This was found in content that is left out: {}.", kind.replace('_', " ")),
    }
}

fn plain_cause(cause: &Cause) -> String {
    format!("The step at #{}.", cause.evidence.at.record)
}
