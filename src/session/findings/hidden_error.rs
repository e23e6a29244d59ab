//! `hidden_error`: the turn ended as a success, but the agent flagged an error or its reply is one or ends in one.

use super::{Concern, Finding, FindingKind, Replaced, Severity, saying, turn_cut_short};
use crate::conversation::Outcome;
use crate::session::text::error_in_json;
use crate::session::{Step, Turn};

pub(super) const KIND: FindingKind = FindingKind {
    name: "hidden_error",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Treat the turn as failed: fix what the error names, and send the prompt again.",
};

/// How agents begin a reply that is really their model's error, in lower case and without spaces.
const ERROR_OPENINGS: [&str; 6] =
    ["error:", "apierror", "internalerror", "[error", r#"{"error""#, r#"{"type":"error""#];

/// An error about one of these is the provider's or the network's, and not one in the user's code.
const PROVIDER_WORDS: [&str; 12] = [
    "apierror",
    "ratelimit",
    "usagelimit",
    "quota",
    "overloaded",
    "apikey",
    "upstream",
    "stream",
    "connection",
    "econn",
    "fetchfailed",
    "unavailable",
];
/// As `ERROR_OPENINGS`, for a last line that also has one of `PROVIDER_WORDS`.
const LAST_LINE_OPENINGS: [&str; 4] = ["[apierror", "streamerror:", "streamdisconnected", "connectionerror:"];

pub fn check(turn: &Turn) -> Vec<Finding> {
    let (Some(prompt), Some(details)) = (turn.root(), turn.details()) else { return Vec::new() };
    let stop_reason = details.stop_reason.as_deref();
    let is_refusal = stop_reason == Some("refusal");
    let is_answer = prompt.succeeded() && (is_refusal || !turn_cut_short::applies_to(stop_reason));
    let reply = turn.last_reply().filter(|_| is_answer);
    let reason = || if prompt.error.is_empty() { turn.last_words() } else { prompt.error.clone() };
    let (what, reason) = if prompt.outcome() == Some(Outcome::Error) && stop_reason == Some("end_turn") {
        ("the agent flagged an error", reason())
    } else if reply.is_some_and(|reply| is_error(&reply.title)) {
        ("its reply is an error", reason())
    } else if let Some(error) = reply.and_then(closing_error) {
        ("its reply ends in an error", error)
    } else {
        return Vec::new();
    };
    let ending = if is_refusal { "a refusal" } else { "a success" };
    let mut finding =
        Finding::of_ending(&KIND, turn, format!("The turn ended as {ending}, but {what}{}", saying(&reason)));
    finding.replaces.push(Replaced { kind: "turn_cut_short", step: prompt.id.clone() });
    vec![finding]
}

/// The provider's error with which a reply breaks off. One that the agent quotes is part of its answer.
fn closing_error(reply: &Step) -> Option<String> {
    let prose = Some(reply.reply_prose()).filter(|prose| !prose.ends_in_quotation)?;
    // Claude's error may follow the last chunk with no break.
    let joint = prose
        .last_line
        .find("API Error: ")
        .filter(|&at| prose.last_line[..at].ends_with(|c: char| c.is_alphanumeric() || c == '.'));
    let line = &prose.last_line[joint.unwrap_or(0)..];
    let squeezed = line.replace([' ', '_'], "").to_ascii_lowercase();
    let opens_as_error = is_error(line) || LAST_LINE_OPENINGS.iter().any(|opening| squeezed.starts_with(opening));
    (opens_as_error && PROVIDER_WORDS.iter().any(|word| squeezed.contains(word))).then(|| error_in_json(line))
}

fn is_error(reply: &str) -> bool {
    let opening = String::from_iter(reply.chars().filter(|c| *c != ' ').take(20)).to_ascii_lowercase();
    ERROR_OPENINGS.iter().any(|error| opening.starts_with(error))
}
