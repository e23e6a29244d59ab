//! Who may have made the changes between two snapshots. A snapshot is taken beside the traffic, so it can be late, and
//! one call is named only when no other could have done it.

use super::Step;
use super::file_change::is_same_path;
use crate::conversation::Outcome;
use serde::{Deserialize, Serialize};

/// All who may have made some changes. With no call and no time between turns, they were made during a turn, by a
/// process that an earlier call left running or by somebody else.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Blame {
    /// In the order in which they began.
    pub calls: Vec<BlamedCall>,
    /// The snapshots span time between turns, in which changes are the user's.
    pub between_turns: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BlamedCall {
    /// The id of its step.
    pub id: String,
    /// The record that began it, which is its number in `show`.
    pub record: u64,
    pub label: String,
    /// The files that an edit names. Empty for a call that may change any, such as a command.
    pub only_files: Vec<String>,
}

impl Blame {
    /// `after` is the earlier snapshot's `record`, and `until` is the later one's `until`. `steps` are those of the
    /// connection, with the turns' own, in any order. Those that lie outside that stretch make no difference.
    pub fn between<'a>(after: u64, until: u64, steps: impl IntoIterator<Item = &'a Step>) -> Blame {
        let (mut spans_a_prompt, mut turn_had_ended, mut turn_was_open) = (false, false, false);
        let mut calls = Vec::new();
        for step in steps.into_iter().filter(|step| step.start.record <= until) {
            if step.is_turn() {
                spans_a_prompt |= step.start.record > after;
                turn_had_ended |= last_record(step) <= after;
                turn_was_open |= step.start.record <= after && last_record(step) > after;
            }
            if step.may_change_files() && last_record(step) > after {
                calls.push(step);
            }
        }
        calls.sort_by_key(|step| (step.start.record, step.order));
        let mut blamed = Vec::new();
        let mut agents_calls_last_until = 0;
        for step in calls {
            if step.agent_tool_call().is_some() {
                agents_calls_last_until = agents_calls_last_until.max(last_record(step));
            } else if step.start.record <= agents_calls_last_until {
                // What the client does during one of the agent's calls is part of that call.
                continue;
            }
            blamed.push(BlamedCall::of(step));
        }
        // A call that outlives its turn calls for a snapshot between turns.
        let begins_between_turns = turn_had_ended && !turn_was_open;
        Blame { calls: blamed, between_turns: spans_a_prompt || begins_between_turns }
    }

    /// Leaves out the edits of other files. `path` is from the session's folder.
    pub fn for_file(&self, path: &str) -> Blame {
        let could_change = |call: &&BlamedCall| call.only_files.is_empty() || call.names(path);
        Blame { calls: self.calls.iter().filter(could_change).cloned().collect(), between_turns: self.between_turns }
    }

    /// The call that made the changes, if nothing else could have.
    pub fn only_call(&self) -> Option<&BlamedCall> {
        self.calls.first().filter(|_| self.calls.len() == 1 && !self.between_turns)
    }

    /// Whether the changes were made between turns, with no call at work.
    pub fn is_users(&self) -> bool {
        self.between_turns && self.calls.is_empty()
    }
}

impl BlamedCall {
    fn of(step: &Step) -> BlamedCall {
        // A step keeps only so many paths, so a full list may lack some.
        let is_edit = step.tool_call().is_some_and(|call| call.kind == "edit" && call.command.is_none());
        let names_all = is_edit && step.paths.len() < super::from_acp::MAX_PATHS;
        BlamedCall {
            id: step.id.clone(),
            record: step.start.record,
            label: step.label(),
            only_files: if names_all { step.paths.clone() } else { Vec::new() },
        }
    }

    /// Whether it is an edit of that file.
    pub fn names(&self, path: &str) -> bool {
        self.only_files.iter().any(|named| is_same_path(named.trim_start_matches("./"), path))
    }
}

impl Step {
    /// A call that failed or was cancelled may have got part of the way. One that was rejected never ran.
    pub fn may_change_files(&self) -> bool {
        let Some(call) = self.tool_call().filter(|_| !self.duplicate.call) else { return false };
        let only_looks = crate::acp::only_looks(&call.kind);
        (!only_looks || !call.writes.is_empty()) && self.outcome() != Some(Outcome::Rejected)
    }
}

/// A step that is open may go on for ever.
fn last_record(step: &Step) -> u64 {
    step.end.map_or(u64::MAX, |end| end.at.record)
}
