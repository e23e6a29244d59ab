//! Findings for the page, which knows no kind of finding by name.

use super::SessionNow;
use super::label::{StepLabel, Tone, failure_event};
use crate::session::{Finding, Severity, StepKind};
use serde::Serialize;

#[derive(Serialize)]
pub struct FindingView<'a> {
    kind: &'static str,
    message: &'a str,
    turn: Option<u64>,
    severity: &'static str,
    tone: Tone,
    waste: Option<String>,
    advice: &'static str,
    /// The id of the step to go to.
    step: &'a str,
    /// The ids of all the steps that it cites.
    evidence: Vec<&'a str>,
    /// The likeliest comes first.
    causes: Vec<CauseView<'a>>,
    failure_event: Option<String>,
}

#[derive(Serialize)]
pub struct CauseView<'a> {
    message: &'a str,
    step: StepLabel<'a>,
}

pub fn tone_of(severity: Severity) -> Tone {
    match severity {
        Severity::Error => Tone::Bad,
        Severity::Warning => Tone::Warn,
        Severity::Note => Tone::Quiet,
    }
}

impl<'a> SessionNow<'a> {
    pub(super) fn finding_view(&self, finding: &'a Finding) -> FindingView<'a> {
        let session = self.session;
        let subject = session.index_of(finding.subject()).map(|index| session.step(index));
        let failed = subject.filter(|step| step.is_failure());
        let end_of_failed_turn =
            failed.filter(|step| step.is_turn()).and_then(|it| self.find(&format!("{}.end", it.id)));
        let mut causes = Vec::new();
        for cause in session.causes_of(finding) {
            let step = session.index_of(&cause.evidence.step).map(|index| self.label(index));
            causes.extend(step.map(|step| CauseView { message: &cause.message, step }));
        }
        FindingView {
            kind: finding.kind,
            message: &finding.message,
            turn: finding.turn,
            severity: finding.severity.name(),
            tone: tone_of(finding.severity),
            waste: finding.waste.describe(),
            advice: finding.advice,
            step: end_of_failed_turn.map_or(finding.subject(), |index| &session.step(index).id),
            evidence: finding.evidence.iter().map(|evidence| &*evidence.step).collect(),
            causes,
            failure_event: failed.and_then(failure_event),
        }
    }

    /// Those about the step at `index`. A turn's end has those of its turn.
    pub fn findings_about(&self, index: usize) -> impl Iterator<Item = &'a Finding> {
        let step = self.session.step(index);
        let turn = step.parent.as_deref().filter(|_| step.kind == StepKind::TurnEnd);
        self.session.findings().iter().filter(move |it| it.subject() == step.id || Some(it.subject()) == turn)
    }
}
