//! `repeated_call`: one call, made again and again with nothing gained.

use super::{Concern, Evidence, Finding, FindingKind, MAX_EVIDENCE, Replaced, Rule, Severity, saying};
use crate::session::{Step, Turn};
use std::collections::{BTreeMap, VecDeque};

pub(super) const KIND: FindingKind = FindingKind {
    name: "repeated_call",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Stop the turn, and tell the agent what to try instead.",
};

/// This many failures of one call, with no success of it between them, are a loop.
const FAILURES_IN_A_LOOP: usize = 3;
const REMEMBERED: usize = 256;

#[derive(Clone, Default)]
pub struct RepeatedCall {
    /// The latest first.
    streaks: VecDeque<Streak>,
    streaks_begun: u64,
}

#[derive(Clone, Default)]
struct Streak {
    number: u64,
    session: Option<String>,
    fingerprint: u64,
    count: usize,
    /// The latest first.
    failures: Vec<Evidence>,
}

impl Rule for RepeatedCall {
    fn check(&mut self, turn: &Turn) -> Vec<Finding> {
        let mut loops: BTreeMap<u64, Finding> = BTreeMap::new();
        for step in turn.ended_steps().into_iter().filter(|step| step.agent_tool_call().is_some()) {
            if step.succeeded() {
                self.take_streak(step);
            } else if step.is_failure() {
                let streak = self.count_failure(step);
                if streak.count >= FAILURES_IN_A_LOOP {
                    let earlier = loops.remove(&streak.number);
                    loops.insert(streak.number, finding(step, streak, earlier));
                }
            }
        }
        loops.into_values().collect()
    }
}

impl RepeatedCall {
    fn take_streak(&mut self, call: &Step) -> Option<Streak> {
        let is_same = |streak: &Streak| streak.fingerprint == call.fingerprint && streak.session == call.session;
        self.streaks.remove(self.streaks.iter().position(is_same)?)
    }

    fn count_failure(&mut self, call: &Step) -> &Streak {
        let mut streak = self.take_streak(call).unwrap_or_else(|| {
            self.streaks_begun += 1;
            let (number, session) = (self.streaks_begun, call.session.clone());
            Streak { number, session, fingerprint: call.fingerprint, ..Streak::default() }
        });
        streak.count += 1;
        streak.failures.insert(0, call.evidence());
        streak.failures.truncate(MAX_EVIDENCE);
        self.streaks.truncate(REMEMBERED - 1);
        self.streaks.push_front(streak);
        &self.streaks[0]
    }
}

fn finding(call: &Step, streak: &Streak, earlier: Option<Finding>) -> Finding {
    let message =
        format!("{} failed {} times with no success between{}", call.quoted(), streak.count, saying(&call.error));
    let mut replaces = earlier.map(|earlier| earlier.replaces).unwrap_or_default();
    replaces.push(Replaced { kind: "tool_failed", step: call.id.clone() });
    Finding { evidence: streak.failures.clone(), replaces, ..Finding::new(&KIND, call, message) }
}
