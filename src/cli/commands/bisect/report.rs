//! What a bisection found, as text and as JSON.

use super::trial::FailedTrial;
use crate::cli::Stop;
use crate::cli::commands::tape_snapshots::TapeSnapshots;
use crate::log::printable;
use serde::Serialize;

const OUTPUT_LINES: usize = 10;

pub enum BisectOutcome {
    /// It fails at the snapshot at `place`, and passes at the one before.
    Found {
        place: usize,
        failure: FailedTrial,
    },
    FailsAtStart(FailedTrial),
    PassesAtEnd,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum BisectResult {
    Found,
    FailsAtStart,
    PassesAtEnd,
}

#[derive(Serialize)]
pub struct BisectReport {
    result: BisectResult,
    #[serde(flatten)]
    change: Option<BreakingChange>,
    #[serde(flatten)]
    failure: Option<FailedTrial>,
    runs: u64,
}

#[derive(Serialize)]
struct BreakingChange {
    /// Only if nothing but this step could have made the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    turn: Option<u64>,
    /// All that could have.
    steps: Vec<SuspectStep>,
    /// The user could have, too.
    between_turns: bool,
    files: Vec<String>,
    diff: String,
}

#[derive(Serialize)]
struct SuspectStep {
    record: u64,
    label: String,
}

impl BisectReport {
    pub fn new(snapshots: &TapeSnapshots, outcome: BisectOutcome, runs: u64) -> Result<BisectReport, Stop> {
        let (result, change, failure) = match outcome {
            BisectOutcome::Found { place, failure } => {
                (BisectResult::Found, Some(BreakingChange::at(snapshots, place)?), Some(failure))
            }
            BisectOutcome::FailsAtStart(failure) => (BisectResult::FailsAtStart, None, Some(failure)),
            BisectOutcome::PassesAtEnd => (BisectResult::PassesAtEnd, None, None),
        };
        Ok(BisectReport { result, change, failure, runs })
    }

    pub fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default() + "\n"
    }

    pub fn text(&self) -> String {
        let mut text = match (&self.change, self.result) {
            (Some(change), _) => format!("{}\n{}", change.heading(), printable_lines(change.diff.lines(), "")),
            (None, BisectResult::FailsAtStart) => "The command fails at the start, before any step.\n\
                If it needs ignored files, such as node_modules, bring them with --copy or --link.\n"
                .into(),
            (None, _) => "The command passes at the end, so there is no step to blame.\n".into(),
        };
        if let Some(FailedTrial { exit_code, output }) = &self.failure {
            let earlier_lines = output.lines().count().saturating_sub(OUTPUT_LINES);
            text += &format!("\nIts exit status was {exit_code}.\n");
            text += &printable_lines(output.lines().skip(earlier_lines), "  ");
        }
        text
    }
}

impl BreakingChange {
    fn at(snapshots: &TapeSnapshots, place: usize) -> Result<BreakingChange, Stop> {
        let TapeSnapshots { timeline, repository, .. } = snapshots;
        let (before, after) = (&timeline.snapshots[place - 1], &timeline.snapshots[place]);
        let mut blame = timeline.blame(place);
        blame.calls = timeline.calls_that_changed(place);
        let record = blame.only_call().map(|call| call.record);
        let moment = record.unwrap_or(after.snapshot.record);
        let changes = repository.changes(&before.tree, &after.tree)?;
        Ok(BreakingChange {
            record,
            turn: snapshots.turns().filter(|turn| turn.start.record <= moment).filter_map(|turn| turn.turn).max(),
            between_turns: blame.between_turns,
            steps: blame.calls.into_iter().map(|call| SuspectStep { record: call.record, label: call.label }).collect(),
            files: changes.iter().map(|change| String::from_utf8_lossy(&change.path).into_owned()).collect(),
            diff: repository.unified_diff(&before.tree, &after.tree)?,
        })
    }

    fn heading(&self) -> String {
        let turn = self.turn.map_or("a turn".into(), |turn| format!("turn {turn}"));
        let mut heading = match (self.record, self.steps.is_empty(), self.between_turns) {
            (Some(_), ..) => format!("The command starts to fail after this step of {turn}:\n"),
            (None, true, true) => format!("The command starts to fail after a change between turns, before {turn}.\n"),
            (None, true, false) => format!("The command starts to fail in {turn}, after a change that no call made.\n"),
            (None, false, _) => "The command starts to fail after one of these, which one snapshot covers:\n".into(),
        };
        for step in &self.steps {
            heading += &format!("  #{} {}\n", step.record, printable(&step.label));
        }
        if self.between_turns && !self.steps.is_empty() {
            heading += "  a change between turns\n";
        }
        heading
    }
}

fn printable_lines<'a>(lines: impl Iterator<Item = &'a str>, indent: &str) -> String {
    lines.map(|line| format!("{indent}{}\n", printable(&line.replace('\t', "    ")))).collect()
}
