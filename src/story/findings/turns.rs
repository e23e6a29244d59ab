//! Turns that failed, said nothing, stopped short, stalled or ran out of room.

use super::{Evidence, Finding, Findings, saying};
use crate::conversation::{Outcome, Role, Silence};
use crate::story::words::{duration, number, percent, unwrapped};
use crate::story::{About, Row, TurnFacts};
use crate::wire::Micros;
use std::collections::BTreeMap;

/// With no tool open, and with one: a build may rightly take a while.
const LONG_SILENCE: [Micros; 2] = [30_000_000, 120_000_000];
const NEARLY_FULL: f64 = 0.85;
const OPEN_TURNS: usize = 256;
/// How agents begin a reply that is really their model's error.
const ERROR_OPENINGS: [&str; 6] =
    ["error:", "apierror", "internalerror", "[error", r#"{"error""#, r#"{"type":"error""#];

#[derive(Default)]
pub struct Memory {
    open: BTreeMap<u64, Seen>,
    /// The session whose last turn ended with its context nearly full.
    full: Option<Option<String>>,
}

#[derive(Default)]
struct Seen {
    last_reply: Option<Row>,
    slowest_call: Option<Row>,
    retry: Option<Row>,
}

impl Memory {
    pub fn note(&mut self, row: &Row) {
        let Some(turn) = row.turn.filter(|_| !row.is_turn()) else { return };
        let seen = self.open.entry(turn).or_default();
        match row.about {
            About::Message(Role::Agent) if row.retracted => _ = seen.last_reply.take_if(|last| last.id == row.id),
            About::Message(Role::Agent) if seen.last_reply.as_ref().is_none_or(|last| last.id <= row.id) => {
                seen.last_reply = Some(row.clone())
            }
            About::Note if row.name == "retry" => seen.retry = Some(row.clone()),
            About::Tool(_) | About::ClientTool(_)
                if Some(row.duration(0)) > seen.slowest_call.as_ref().map(|call| call.duration(0)) =>
            {
                seen.slowest_call = Some(row.clone())
            }
            _ => {}
        }
        if self.open.len() > OPEN_TURNS {
            self.open.pop_first();
        }
    }
}

impl Findings {
    pub(super) fn turn(&mut self, row: &Row, facts: &TurnFacts) {
        let seen = row.turn.and_then(|turn| self.turns.open.remove(&turn)).unwrap_or_default();
        let silences =
            [false, true].map(|during_tool| silence(row, facts.silences[usize::from(during_tool)], during_tool, &seen));
        let context = self.turns.context(row, facts);
        for finding in silences.into_iter().chain([ending(row, facts, &seen), context]).flatten() {
            self.add(finding);
        }
    }

    pub(super) fn subagent(&mut self, row: &Row) {
        if row.outcome() == Some(Outcome::Error) {
            self.add(Finding::new("subagent_failed", row, format!("{} failed{}", row.quoted(), saying(&row.problem))));
        }
    }
}

fn ending(row: &Row, facts: &TurnFacts, seen: &Seen) -> Option<Finding> {
    let reply = seen.last_reply.as_ref().map_or("", |reply| &reply.title);
    let opening = String::from_iter(reply.chars().filter(|c| *c != ' ').take(20)).to_ascii_lowercase();
    let reply = &unwrapped(reply);
    let reason = if row.problem.is_empty() { reply } else { &row.problem };
    let (kind, message) = match (row.outcome()?, facts.stop_reason.as_deref()) {
        (Outcome::Error, Some("end_turn")) => {
            ("hidden_error", format!("The turn ended as a success, but the agent flagged an error{}", saying(reason)))
        }
        (Outcome::Error, _) => {
            let code = row.error_code.map(|code| format!(" with error {code}")).unwrap_or_default();
            ("turn_failed", format!("The turn failed{code}{}", saying(reason)))
        }
        (Outcome::Ok, Some("max_tokens")) => {
            ("turn_cut_short", "The turn stopped at the model's limit on output.".into())
        }
        (Outcome::Ok, Some("max_turn_requests")) => {
            ("turn_cut_short", "The turn stopped at the agent's limit on model calls.".into())
        }
        (Outcome::Ok, Some("refusal")) => ("turn_cut_short", format!("The agent refused the prompt{}", saying(reply))),
        (Outcome::Ok, _) if ERROR_OPENINGS.iter().any(|error| opening.starts_with(error)) => {
            ("hidden_error", format!("The turn ended as a success, but its reply is an error{}", saying(reply)))
        }
        // A slash command may rightly say nothing.
        (Outcome::Ok, _) if !facts.has_output && !row.title.starts_with('/') => {
            ("empty_turn", "The turn ended as a success with no reply and no call, which often hides a failure.".into())
        }
        _ => return None,
    };
    let mut finding = Finding::new(kind, row, message);
    finding.evidence.extend(seen.last_reply.as_ref().map(Row::evidence));
    finding.evidence.extend(row.end.map(|(end, _)| Evidence { step: row.id, record: end.record }));
    Some(finding)
}

fn silence(row: &Row, silence: Silence, during_tool: bool, seen: &Seen) -> Option<Finding> {
    let length = Some(silence.duration()).filter(|length| *length >= LONG_SILENCE[usize::from(during_tool)])?;
    let state = if during_tool { "while a call was open" } else { "with no call open and no question asked" };
    let mut finding =
        Finding::new("long_silence", row, format!("The agent sent nothing for {}, {state}.", duration(length)));
    finding.evidence = [silence.from, silence.to].map(|at| Evidence { step: row.id, record: at.record }).into();
    let slow = seen.slowest_call.as_ref().filter(|call| during_tool && call.duration(0) >= length);
    finding
        .causes
        .extend(slow.map(|call| call.cause(format!("{}, which took {}.", call.quoted(), duration(call.duration(0))))));
    let retry = seen.retry.as_ref().filter(|_| !during_tool);
    finding.causes.extend(retry.map(|retry| retry.cause("The agent was retrying a model call.".into())));
    Some(finding)
}

impl Memory {
    /// Said when a session's context becomes nearly full, not after every turn that it stays so.
    fn context(&mut self, row: &Row, facts: &TurnFacts) -> Option<Finding> {
        let (used, size) =
            facts.context.and_then(|context| Some((context.used, context.size.filter(|size| *size > 0)?)))?;
        let full = (used as f64 >= NEARLY_FULL * size as f64).then(|| row.session.clone());
        let news = full.is_some() && self.full != full;
        self.full = full;
        let (share, used, size) = (percent(used, size), number(used), number(size));
        let message =
            format!("The context is {share} full ({used} of {size} tokens), so earlier parts may soon be dropped.");
        news.then(|| Finding::new("context_nearly_full", row, message))
    }
}
