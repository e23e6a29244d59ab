//! Which of a session's turns and findings most need explaining.

use crate::session::{Finding, Session, Severity, Step, Turn, Waste};
use std::cmp::Reverse;
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub struct NumberedTurn<'a> {
    pub number: u64,
    pub turn: &'a Turn,
    pub root: &'a Step,
    /// That of `root` in the session.
    pub index: usize,
    /// That of its worst finding. A turn that failed or was never answered counts as an error.
    pub severity: Option<Severity>,
}

impl NumberedTurn<'_> {
    pub fn waste(&self) -> Waste {
        self.turn.verdict.as_ref().map(|verdict| verdict.waste).unwrap_or_default()
    }
}

/// The most severe comes first, then the one that wasted most money or time, and then the latest.
pub fn turns_by_need(session: &Session) -> Vec<NumberedTurn<'_>> {
    // A later turn can add a finding to one whose verdict has been given.
    let mut worst_findings: HashMap<Option<u64>, Severity> = HashMap::new();
    for finding in session.findings() {
        let worst = worst_findings.entry(finding.turn).or_insert(finding.severity);
        *worst = finding.severity.max(*worst);
    }
    let mut turns = Vec::new();
    for (index, turn) in session.turns().rev() {
        let (Some(number), Some(root)) = (turn.number, turn.root()) else { continue };
        let severities = [
            worst_findings.get(&turn.number).copied(),
            turn.verdict.as_ref().and_then(|verdict| verdict.severity),
            root.is_failure().then_some(Severity::Error),
        ];
        turns.push(NumberedTurn { number, turn, root, index, severity: severities.into_iter().flatten().max() });
    }
    turns.sort_by(|a, b| {
        let dollars = |turn: &NumberedTurn| turn.waste().dollars.unwrap_or(0.0);
        b.severity.cmp(&a.severity).then(dollars(b).total_cmp(&dollars(a))).then(b.waste().time.cmp(&a.waste().time))
    });
    turns
}

/// Those of the turn with this number, or else those outside all turns. The most severe come first.
pub fn findings_by_need(session: &Session, turn: Option<u64>) -> Vec<&Finding> {
    let mut findings = Vec::from_iter(session.findings().iter().filter(|finding| finding.turn == turn));
    findings.sort_by_key(|finding| Reverse((finding.severity, finding.waste.is_known())));
    findings
}
