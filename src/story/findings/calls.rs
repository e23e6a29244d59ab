//! Calls that failed, were refused, or keep failing, and the edits that may be why.

use super::{Cause, Evidence, Finding, Findings, saying};
use crate::acp::{self, Answer};
use crate::conversation::Outcome;
use crate::story::{Call, Row};
use std::collections::VecDeque;

/// This many failures of one call, with no success of it between them, are a loop.
const LOOP: usize = 3;
const REMEMBERED: usize = 256;
const MAX_CAUSES: usize = 3;
const MAX_EVIDENCE: usize = 20;

#[derive(Default)]
pub struct Memory {
    /// Edits and refusals, the latest first.
    deeds: VecDeque<Deed>,
    streaks: VecDeque<Streak>,
    /// The findings of file and terminal requests, which a failure of the call that made them replaces.
    for_a_call: VecDeque<(Row, u64)>,
}

struct Deed {
    /// A path, or the label of what was refused.
    subject: String,
    refused: bool,
    turn: Option<u64>,
    evidence: Evidence,
}

struct Streak {
    call: (Option<String>, u64),
    failures: Vec<Evidence>,
    count: usize,
    finding: Option<u64>,
}

impl Findings {
    pub(super) fn tool(&mut self, row: &Row, call: &Call) {
        let key = (row.session.clone(), row.fingerprint);
        match row.outcome() {
            Some(Outcome::Ok) => {
                self.calls.streaks.retain(|streak| streak.call != key);
                self.calls.edited(row, call);
            }
            Some(Outcome::Error) => {
                let during = |request: &Row| request.turn == row.turn && request.id > row.id;
                for (_, finding) in self.calls.for_a_call.iter().filter(|(request, _)| during(request)) {
                    self.found.remove(finding);
                }
                if !self.loops(row, call, key) {
                    self.add(self.failure(row, call));
                }
            }
            _ => {}
        }
    }

    pub(super) fn client_tool(&mut self, row: &Row, call: &Call) {
        // Agents read a file to learn whether it exists.
        let routine = call.kind == "read" && row.error_code == Some(acp::NOT_FOUND);
        match row.outcome() {
            Some(Outcome::Ok) => self.calls.edited(row, call),
            Some(Outcome::Error) if !routine => {
                let finding = self.add(self.failure(row, call));
                finding.into_iter().for_each(|finding| remember(&mut self.calls.for_a_call, (row.clone(), finding)));
            }
            _ => {}
        }
    }

    pub(super) fn ask(&mut self, row: &Row, answer: Option<Answer>) {
        if answer == Some(Answer::Rejected) && row.name == "permission" {
            let subject = if row.title.is_empty() { "a call".into() } else { format!("“{}”", row.title) };
            self.add(Finding::new("tool_rejected", row, format!("Permission for {subject} was refused.")));
            let deed = Deed { subject: row.title.clone(), refused: true, turn: row.turn, evidence: row.evidence() };
            remember(&mut self.calls.deeds, deed);
        } else {
            self.request(row);
        }
    }

    fn failure(&self, row: &Row, call: &Call) -> Finding {
        let how = match (&call.signal, call.exit_code) {
            (Some(signal), _) => format!("was ended by {signal}"),
            (None, Some(code)) if code != 0 => format!("exited with {code}"),
            _ => "failed".into(),
        };
        let message = format!("{} {how}{}", row.quoted(), saying(&row.problem));
        Finding { causes: self.calls.causes(row, call), ..Finding::new("tool_failed", row, message) }
    }

    /// Counts a failure. Returns whether it is part of a loop, which one finding covers.
    fn loops(&mut self, row: &Row, call: &Call, key: (Option<String>, u64)) -> bool {
        let known = self.calls.streaks.iter().position(|streak| streak.call == key);
        let fresh = Streak { call: key, failures: Vec::new(), count: 0, finding: None };
        let mut streak = known.and_then(|at| self.calls.streaks.remove(at)).unwrap_or(fresh);
        streak.count += 1;
        streak.failures.insert(0, row.evidence());
        streak.failures.truncate(MAX_EVIDENCE);
        let loops = streak.count >= LOOP;
        if loops {
            let message = format!(
                "{} failed {} times with no success between{}",
                row.quoted(),
                streak.count,
                saying(&row.problem)
            );
            let finding = Finding {
                kind: "repeated_call",
                message,
                evidence: streak.failures.clone(),
                ..self.failure(row, call)
            };
            streak.finding.map(|earlier| self.found.remove(&earlier));
            streak.finding = self.add(finding);
        }
        remember(&mut self.calls.streaks, streak);
        loops
    }
}

impl Memory {
    fn edited(&mut self, row: &Row, call: &Call) {
        for change in &call.changes {
            self.deeds.retain(|deed| deed.refused || deed.subject != change.path);
            let deed = Deed { subject: change.path.clone(), refused: false, turn: row.turn, evidence: row.evidence() };
            remember(&mut self.deeds, deed);
        }
    }

    /// What the call names outranks what its output names, which outranks what only came before it in the turn.
    fn causes(&self, row: &Row, call: &Call) -> Vec<Cause> {
        let own = call.command.as_deref().unwrap_or(&row.title);
        let explain = |deed: &Deed, rank| {
            let Deed { subject, refused, .. } = deed;
            let named_in = |text| {
                if *refused { shared_path(subject, text) } else { names(text, subject).then(|| subject.clone()) }
            };
            let message = match (rank, refused) {
                (0, false) => format!("The last edit of {}, which it names.", named_in(own)?),
                (0, true) => format!("The refusal of “{subject}”, which also names {}.", named_in(own)?),
                (1, false) => format!("The last edit of {}, which its output names.", named_in(&row.problem)?),
                (1, true) => format!("The refusal of “{subject}”, since its output names {}.", named_in(&row.problem)?),
                _ if deed.turn != row.turn || call.command.is_none() => return None,
                (_, false) => format!("The edit of {subject}, earlier in the turn."),
                (_, true) => format!("The refusal of “{subject}”, earlier in the turn."),
            };
            Some(Cause { message, evidence: deed.evidence })
        };
        let mut causes: Vec<Cause> = Vec::new();
        for cause in (0..3).flat_map(|rank| self.deeds.iter().filter_map(move |deed| explain(deed, rank))) {
            if causes.len() == MAX_CAUSES {
                break;
            }
            causes.extend(causes.iter().all(|known| known.evidence != cause.evidence).then_some(cause));
        }
        causes
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_alphanumeric() || "/\\._-~@+".contains(c))).map(|word| word.trim_end_matches('.'))
}

/// Whether a word of `text` is `path`, or one of the two is the other's end.
fn names(text: &str, path: &str) -> bool {
    let ends_with = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '\\']))
    };
    text.contains(path) && path.contains(' ')
        || words(text)
            .filter(|word| !word.is_empty())
            .any(|word| ends_with(word, path) || ends_with(path, word.trim_start_matches("./")))
}

fn shared_path(refused: &str, text: &str) -> Option<String> {
    words(refused).find(|word| word.trim_matches('.').contains(['.', '/']) && names(text, word)).map(String::from)
}

fn remember<T>(latest_first: &mut VecDeque<T>, item: T) {
    latest_first.truncate(REMEMBERED - 1);
    latest_first.push_front(item);
}
