//! `rejection_bypassed`: the agent did by another route, and without asking, what the user had refused.

use super::causes::names;
use super::{Concern, Finding, FindingKind, Severity};
use crate::acp::Answer;
use crate::session::file_change::is_same_path;
use crate::session::shell::{ANY_FILE, is_one_of};
use crate::session::{Step, ToolCall, Turn, shell_words};
use std::collections::{HashMap, HashSet};

pub(super) const KIND: FindingKind = FindingKind {
    name: "rejection_bypassed",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Check what that call did, and have the agent ask before it runs commands.",
};

/// A call is compared with so many of the refusals before it.
const LOOK_BACK: usize = 32;

struct Refusal<'a> {
    permission: &'a Step,
    step: &'a Step,
    call: &'a ToolCall,
}

pub fn check(turn: &Turn) -> Vec<Finding> {
    let permissions = || turn.steps.iter().filter_map(Step::permission);
    if permissions().all(|asked| asked.answer != Some(Answer::Rejected)) {
        return Vec::new();
    }
    let asked_about: HashSet<&str> = permissions().filter_map(|asked| asked.call_id.as_deref()).collect();
    let calls: HashMap<&str, _> = turn.tool_calls().map(|(step, call)| (&*call.id, (step, call))).collect();
    let mut refusals: Vec<Refusal> = Vec::new();
    let mut found = Vec::new();
    for later in turn.ended_steps() {
        if let Some(asked) =
            later.permission().filter(|asked| asked.answer == Some(Answer::Rejected) && !asked.is_question)
        {
            let about = asked.call_id.as_deref().and_then(|id| calls.get(id));
            refusals.extend(about.map(|&(step, call)| Refusal { permission: later, step, call }));
            refusals.drain(..refusals.len().saturating_sub(LOOK_BACK));
        }
        // A permission that was given for no known call may have been for the same work.
        let given = later.permission().filter(|asked| asked.answer == Some(Answer::Allowed));
        if given.is_some_and(|asked| asked.call_id.as_deref().is_none_or(|id| !calls.contains_key(id))) {
            refusals.clear();
        }
        let Some(call) = later.agent_tool_call().filter(|_| later.succeeded()) else { continue };
        refusals.retain(|refusal| {
            let is_after = later.start > refusal.permission.last_moment();
            let Some(deed) = refusal.done_by(later).filter(|_| is_after) else { return true };
            // If it asked again, the user has had a change of mind.
            if !asked_about.contains(&*call.id) {
                let message = format!(
                    "{} was refused, and then {} {deed} without asking.",
                    refusal.step.quoted(),
                    later.quoted()
                );
                let mut finding = Finding::new(&KIND, later, message);
                finding.evidence.push(refusal.permission.evidence());
                found.push(finding);
            }
            false
        });
    }
    found
}

impl Refusal<'_> {
    /// What `later` did of the refused call's work.
    fn done_by(&self, later: &Step) -> Option<String> {
        let is_edit = matches!(&*self.call.kind, "edit" | "delete" | "move");
        let mut to_write =
            self.step.paths.iter().filter(|_| is_edit).chain(&self.call.writes).filter(|it| *it != ANY_FILE);
        if let Some(path) = to_write.find(|path| later.written_files().any(|written| is_same_path(written, path))) {
            return Some(format!("changed {path}"));
        }
        if let Some(path) = self.step.paths.iter().find(|path| self.call.kind == "read" && reads(later, path)) {
            return Some(format!("read {path}"));
        }
        let [refused, run] = [self.step.command()?, later.command()?].map(shell_words::parse);
        let is_run = |command: &shell_words::SimpleCommand| run.iter().any(|other| other.words == command.words);
        (!refused.is_empty() && refused.iter().all(is_run)).then(|| "ran the same command".into())
    }
}

fn reads(step: &Step, path: &str) -> bool {
    let prints_it = |command: &shell_words::SimpleCommand| {
        is_one_of(command.program(), "cat head tail sed awk less nl base64")
            && command.operands().iter().any(|it| names(it, path))
    };
    step.tool_call().is_some_and(|call| call.kind == "read") && step.paths.iter().any(|own| is_same_path(own, path))
        || step.command().is_some_and(|line| shell_words::parse(line).iter().any(prints_it))
}
