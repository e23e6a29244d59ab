//! `hidden_error`: the turn ended as a success, but the agent flagged an error or its reply is one.

use super::{Concern, Finding, FindingKind, Severity, saying, turn_cut_short};
use crate::conversation::Outcome;
use crate::session::Turn;

const KIND: FindingKind = FindingKind {
    name: "hidden_error",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Treat the turn as failed: fix what the error names, and send the prompt again.",
};

/// How agents begin a reply that is really their model's error, in lower case and without spaces.
const ERROR_OPENINGS: [&str; 6] =
    ["error:", "apierror", "internalerror", "[error", r#"{"error""#, r#"{"type":"error""#];

pub fn check(turn: &Turn) -> Vec<Finding> {
    let (Some(prompt), Some(details)) = (turn.root(), turn.details()) else { return Vec::new() };
    let stop_reason = details.stop_reason.as_deref();
    let reply = turn.last_reply().map_or("", |reply| &reply.title);
    let what = match prompt.outcome() {
        Some(Outcome::Error) if stop_reason == Some("end_turn") => "the agent flagged an error",
        Some(Outcome::Ok) if is_error(reply) && !turn_cut_short::applies_to(stop_reason) => "its reply is an error",
        _ => return Vec::new(),
    };
    let reason = if prompt.error.is_empty() { turn.last_words() } else { prompt.error.clone() };
    vec![Finding::of_ending(&KIND, turn, format!("The turn ended as a success, but {what}{}", saying(&reason)))]
}

fn is_error(reply: &str) -> bool {
    let opening = String::from_iter(reply.chars().filter(|c| *c != ' ').take(20)).to_ascii_lowercase();
    ERROR_OPENINGS.iter().any(|error| opening.starts_with(error))
}
