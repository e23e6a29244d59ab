//! What went wrong, in sentences that point at their evidence. It reads only rows, so the debugger can use it too.

mod calls;
mod connection;
mod turns;

use super::{About, Row};
use crate::conversation::StepId;
use std::collections::BTreeMap;

/// Beyond this, findings about calls and turns are counted and not listed.
pub const MAX_FINDINGS: usize = 1000;

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: &'static str,
    pub message: String,
    pub turn: Option<u64>,
    /// The step that it is about comes first.
    pub evidence: Vec<Evidence>,
    /// The likeliest comes first.
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub message: String,
    pub evidence: Evidence,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    pub step: StepId,
    pub record: u64,
}

#[derive(Default)]
pub struct Findings {
    pub omitted: u64,
    /// By the order in which they were found, so that one can be reworded or withdrawn.
    found: BTreeMap<u64, Finding>,
    count: u64,
    calls: calls::Memory,
    turns: turns::Memory,
    connection: connection::Memory,
}

impl Findings {
    /// Takes each step once, as it ends.
    pub fn see(&mut self, row: &Row) {
        match &row.about {
            About::Tool(call) => self.tool(row, call),
            About::ClientTool(call) => self.client_tool(row, call),
            About::Ask(answer, _) => self.ask(row, *answer),
            About::Request(_) => self.request(row),
            About::Turn(facts) => self.turn(row, facts),
            About::Subagent => self.subagent(row),
            About::Fault(from, fault) => self.fault(row, *from, *fault),
            About::Lost(why, count) => self.lost(row, *why, *count),
            About::Connection(ending) => self.connection_ended(row, ending),
            About::Message(_) | About::Note | About::Stderr => {}
        }
        self.turns.note(row);
        self.connection.note(row);
    }

    /// In the order of their evidence.
    pub fn finish(&mut self) -> Vec<Finding> {
        self.unanswered(None);
        let by_evidence = std::mem::take(&mut self.found).into_iter().map(|(nth, it)| ((it.evidence[0].step, nth), it));
        let mut ordered = BTreeMap::new();
        ordered.extend(by_evidence);
        ordered.into_values().collect()
    }

    /// Returns the finding's key, if there was room for it.
    fn add(&mut self, finding: Finding) -> Option<u64> {
        self.omitted += u64::from(self.found.len() >= MAX_FINDINGS);
        (self.found.len() < MAX_FINDINGS).then(|| self.add_anyway(finding))
    }

    fn add_anyway(&mut self, finding: Finding) -> u64 {
        self.count += 1;
        self.found.insert(self.count, finding);
        self.count
    }
}

impl Finding {
    fn new(kind: &'static str, row: &Row, message: String) -> Finding {
        Finding { kind, message, turn: row.turn, evidence: vec![row.evidence()], causes: Vec::new() }
    }
}

impl Row {
    fn evidence(&self) -> Evidence {
        Evidence { step: self.id, record: self.start.record }
    }

    fn cause(&self, message: String) -> Cause {
        Cause { message, evidence: self.evidence() }
    }

    fn quoted(&self) -> String {
        format!("“{}”", self.label())
    }
}

/// Ends a sentence with what was said, if anything was.
fn saying(words: &str) -> String {
    if words.is_empty() { ".".into() } else { format!(", saying “{words}”.") }
}
