//! `show --fail-on`: turns findings into an exit status, for CI.

use super::follow::Follower;
use crate::agent_log::LogPlaces;
use crate::cli::Stop;
use crate::cli::commands::tape_turns::TapeTurns;
use crate::cli::commands::tapes::trouble;
use crate::log;
use crate::session::Severity;
use crate::session::findings::{FindingCount, KINDS};
use crate::session::text::{count, listed};
use std::path::Path;

#[derive(Default)]
pub struct Gate {
    /// Findings that are this severe, or more, fail.
    severity: Option<Severity>,
    kinds: Vec<&'static str>,
    has_failed: bool,
    tapes: u64,
    /// Those that ended, and among them those that were cancelled.
    turns: u64,
    cancelled_turns: u64,
}

impl Gate {
    /// Takes the value of one `--fail-on`.
    pub fn add(&mut self, words: &str) -> Result<(), Stop> {
        for word in words.split(',').map(str::trim) {
            let severity = [Severity::Error, Severity::Warning].into_iter().find(|severity| severity.name() == word);
            match (severity, KINDS.into_iter().find(|kind| *kind == word)) {
                (Some(severity), _) => self.severity = Some(self.severity.map_or(severity, |set| set.min(severity))),
                (None, Some(kind)) => self.kinds.push(kind),
                (None, None) => {
                    let kinds = KINDS.join(", ");
                    return Err(Stop::Usage(format!("--fail-on: '{word}' is not error, warning or one of {kinds}")));
                }
            }
        }
        Ok(())
    }

    /// A turn that is still running could yet fail.
    pub fn refuse_if_live(tape: &TapeTurns) -> Result<(), Stop> {
        if tape.live {
            return Err(trouble(&tape.path, "it is still being recorded; add --follow to judge it when it ends"));
        }
        Ok(())
    }

    /// Judges a tape that is not printed.
    pub fn read_and_judge(&mut self, path: &Path, logs: &LogPlaces, follow: bool) -> Result<(), Stop> {
        let mut tape = TapeTurns::open(path)?.with_agent_logs(logs);
        if !follow {
            Gate::refuse_if_live(&tape)?;
        }
        let mut follower = Follower::new(false);
        while follower.next(&mut tape)?.is_some() {}
        tape.collector().findings.finish();
        self.judge(&mut tape);
        Ok(())
    }

    /// Judges a tape whose findings are finished, and says which of them fail.
    pub fn judge(&mut self, tape: &mut TapeTurns) {
        let failing = tape.collector().findings.counts.iter().filter(|found| self.fails_on(found));
        let failing = listed(failing.map(describe));
        if !failing.is_empty() {
            self.has_failed = true;
            log::say(&format!("--fail-on: {} has {failing}", tape.path.display()));
        }
        self.tapes += 1;
        self.turns += tape.collector().turns_with_known_end;
        self.cancelled_turns += tape.collector().cancelled_turns;
    }

    /// `judged` is the tape or the folder.
    pub fn exit_status(&self, judged: &Path) -> i32 {
        let judged = judged.display();
        if self.turns == 0 {
            log::say(&format!("--fail-on: {judged} has no turn that ended, so there is nothing that could pass"));
            return 1;
        }
        if self.has_failed {
            return 1;
        }
        // A cancel is no finding, but an interrupted run must not pass.
        if self.turns == self.cancelled_turns {
            log::say(&format!("--fail-on: {judged} has only cancelled turns, so there is nothing that could pass"));
            return 1;
        }
        let (turns, tapes) = (count(self.turns, "turn"), count(self.tapes, "tape"));
        log::say(&format!("--fail-on: {judged} passed, with {turns} in {tapes}"));
        0
    }

    fn fails_on(&self, found: &FindingCount) -> bool {
        self.kinds.contains(&found.kind) || self.severity.is_some_and(|least| found.severity >= least)
    }
}

/// "2 tool_failed warnings".
fn describe(found: &FindingCount) -> String {
    count(found.count, &format!("{} {}", found.kind, found.severity.name()))
}
