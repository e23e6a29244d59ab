//! The language of the filter and of breakpoints: words, and tests such as `is:failed` or `file:auth.rs`.
//! A shared file reads it in `page/shared/filter.js`, and a test holds the two equal.

use super::SessionNow;
use super::label::decision_of;
use crate::conversation::Outcome;
use crate::debugger::event_views::sent_checkpoints_by_step;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::Search;
use crate::session::{Step, StepKind};
use crate::wire::Micros;
use serde::Serialize;
use std::collections::HashSet;

/// The most events whose bodies one search looks at. The store counts no further.
const MAX_BODIES: usize = 10_000;

/// A step must pass every test, and have every word.
pub struct StepFilter {
    tests: Vec<StepTest>,
    words: Vec<String>,
    /// The indexes of the steps whose bodies have the words.
    with_words_in_body: HashSet<usize>,
    /// More bodies have the words than were looked at.
    pub is_partial: bool,
}

enum StepTest {
    Failed,
    Running,
    Ended(Outcome),
    /// With the indexes of the steps that a checkpoint was sent for.
    Checkpoint(HashSet<usize>),
    /// Any of these.
    Kind(Vec<String>),
    Tool(String),
    File(String),
    LessSureThan(f64),
    SlowerThan(Micros),
}

/// What the filter tests of one step, for a page that has no server to ask. Each text is in lower case.
#[derive(Serialize)]
pub(super) struct FilterFacts<'a> {
    /// The words after `is:` that it passes, and those after `kind:`.
    is: Vec<&'static str>,
    kinds: Vec<&'a str>,
    label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    paths: Vec<String>,
    micros: Micros,
}

impl<'a> FilterFacts<'a> {
    /// For a step of a tape, to which no checkpoint can have been sent.
    pub(super) fn of(shown: &SessionNow<'a>, index: usize) -> FilterFacts<'a> {
        let step = shown.session.step(index);
        let mut is = vec![shown.status_of(step)];
        for (word, test) in [("failed", StepTest::Failed), ("checkpoint", StepTest::Checkpoint(HashSet::new()))] {
            is.extend(test.passes(shown, index, step).then_some(word));
        }
        let kinds = ["permission", "decision", "message", "subagent", step.kind_name()];
        let kinds = kinds.into_iter().chain(step.tool_call().map(|call| &*call.kind));
        FilterFacts {
            is,
            kinds: kinds.filter(|kind| is_of_kind(step, kind)).collect(),
            label: searched_label(step),
            tool: step.tool_call().map(|_| step.name.to_lowercase()),
            paths: step.paths.iter().map(|path| path.to_lowercase()).collect(),
            micros: step.duration(shown.now),
        }
    }
}

impl StepFilter {
    /// Nothing for a text with no term in it.
    pub fn parse(text: &str, shown: &SessionNow) -> Result<Option<StepFilter>> {
        let (mut tests, mut words) = (Vec::new(), Vec::new());
        for term in text.to_lowercase().split_whitespace() {
            match StepTest::parse(term, shown)? {
                Some(test) => tests.push(test),
                None => words.push(term.to_owned()),
            }
        }
        if tests.is_empty() && words.is_empty() {
            return Ok(None);
        }
        let mut filter = StepFilter { tests, words, with_words_in_body: HashSet::new(), is_partial: false };
        if !filter.words.is_empty() {
            filter.search_bodies(shown)?;
        }
        Ok(Some(filter))
    }

    fn search_bodies(&mut self, shown: &SessionNow) -> Result<()> {
        let (query, session) = (&self.words.join(" "), Some(shown.open.record));
        let (events, total) =
            shown.open.tx.search(&Search { query, session, kind: None, limit: MAX_BODIES, offset: 0 })?;
        for (_, event) in events {
            self.with_words_in_body.extend(event.fields().get("id").str().and_then(|id| shown.find(&id)));
        }
        self.is_partial = total >= MAX_BODIES;
        Ok(())
    }

    pub(super) fn passes(&self, shown: &SessionNow, index: usize, step: &Step) -> bool {
        self.tests.iter().all(|test| test.passes(shown, index, step)) && self.has_words(index, step)
    }

    fn has_words(&self, index: usize, step: &Step) -> bool {
        if self.words.is_empty() || self.with_words_in_body.contains(&index) {
            return true;
        }
        let label = searched_label(step);
        self.words.iter().all(|word| label.contains(word))
    }
}

impl StepTest {
    /// Nothing for a plain word.
    fn parse(term: &str, shown: &SessionNow) -> Result<Option<StepTest>> {
        let Some((name, value)) = term.split_once(':') else { return Ok(None) };
        let refuse = |choices: &str| Problem::invalid("filter", &format!("{name}: takes {choices}"));
        Ok(Some(match (name, value) {
            ("is", "failed") => StepTest::Failed,
            ("is", "running") => StepTest::Running,
            ("is", "checkpoint") => StepTest::Checkpoint(sent_checkpoints_by_step(shown.open)?.into_keys().collect()),
            ("is", _) => StepTest::Ended(
                Outcome::named(value)
                    .ok_or_else(|| refuse("failed, running, ok, rejected, cancelled, unfinished or checkpoint"))?,
            ),
            ("kind", _) => StepTest::Kind(value.split(',').map(String::from).collect()),
            ("tool", _) => StepTest::Tool(value.into()),
            ("file", _) => StepTest::File(value.into()),
            ("below", _) => StepTest::LessSureThan(value.parse().map_err(|_| refuse("a number such as 0.5"))?),
            ("slower", _) => {
                StepTest::SlowerThan(micros(value).ok_or_else(|| refuse("a time such as 500ms, 2s or 1m"))?)
            }
            _ => return Ok(None),
        }))
    }

    fn passes(&self, shown: &SessionNow, index: usize, step: &Step) -> bool {
        match self {
            StepTest::Failed => shown.has_failed_at(index),
            StepTest::Running => step.end.is_none() && shown.is_running,
            StepTest::Ended(outcome) => shown.status_of(step) == outcome.name(),
            StepTest::Checkpoint(sent) => {
                step.is_checkpoint() || matches!(step.kind, StepKind::Checkpoint(_)) || sent.contains(&index)
            }
            StepTest::Kind(kinds) => kinds.iter().any(|kind| is_of_kind(step, kind)),
            StepTest::Tool(name) => step.tool_call().is_some() && step.name.to_lowercase().contains(name),
            StepTest::File(part) => step.paths.iter().any(|path| path.to_lowercase().contains(part)),
            StepTest::LessSureThan(limit) => {
                decision_of(step).and_then(|it| it.confidence).is_some_and(|it| it < *limit)
            }
            StepTest::SlowerThan(limit) => step.duration(shown.now) > *limit,
        }
    }
}

fn searched_label(step: &Step) -> String {
    format!("{} {}", step.name, step.title).to_lowercase()
}

fn is_of_kind(step: &Step, kind: &str) -> bool {
    match kind {
        "permission" => step.permission().is_some(),
        "decision" => decision_of(step).is_some(),
        "message" => matches!(step.kind, StepKind::Message(_)),
        "subagent" => step.kind == StepKind::Agent && step.depth > 0,
        _ => step.kind_name() == kind || step.tool_call().is_some_and(|call| call.kind == kind),
    }
}

/// A bare number is in seconds.
fn micros(text: &str) -> Option<Micros> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let scale = match &text[number.len()..] {
        "ms" => 1e3,
        "" | "s" => 1e6,
        "m" | "min" => 60e6,
        "h" => 3600e6,
        _ => return None,
    };
    number.parse::<f64>().ok().filter(|number| *number >= 0.0).map(|number| (number * scale) as Micros)
}
