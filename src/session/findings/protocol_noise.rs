//! `protocol_noise`: lines that are not JSON-RPC, junk around a message, and answers to nothing.

use super::{Concern, Finding, FindingKind, Rule, Severity};
use crate::acp::first_chars;
use crate::conversation::Fault;
use crate::session::text::count;
use crate::session::{Step, StepKind, Turn};
use crate::wire::Side;

pub(super) const KIND: FindingKind = FindingKind {
    name: "protocol_noise",
    severity: Severity::Warning,
    concern: Concern::Outcome,
    advice: "Find what prints to stdout, such as a shell profile or a launcher, and send it to stderr.",
};

/// Each side has one finding for each sort of noise.
#[derive(Clone, Default)]
pub struct ProtocolNoise(Vec<Noise>);

#[derive(Clone)]
struct Noise {
    from: Side,
    sort: &'static str,
    first: Step,
    lines: u64,
}

impl Rule for ProtocolNoise {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        for step in &turn.steps {
            let StepKind::Fault { from, fault } = step.kind else { continue };
            let sort = match fault {
                Fault::Noise | Fault::TornLine => "other than JSON-RPC",
                Fault::JunkAroundMessage => "with junk around the message, which a strict peer cannot read",
                Fault::UnmatchedResponse => "answering no request",
            };
            match self.0.iter_mut().find(|noise| noise.from == from && noise.sort == sort) {
                Some(noise) => noise.lines += 1,
                None => self.0.push(Noise { from, sort, first: step.clone(), lines: 1 }),
            }
        }
        Vec::new()
    }

    fn finish(&mut self) -> Vec<Finding> {
        let mut found = Vec::new();
        for Noise { from, sort, first, lines } in self.0.drain(..) {
            let (lines, start) = (count(lines, "line"), first_chars(&first.title, 80));
            let message = format!("The {} wrote {lines} {sort}, starting with “{start}”.", from.name());
            found.push(Finding::new(&KIND, &first, message));
        }
        found
    }
}
