//! What several rules ask about a tool call: what it wrote, whether it is a check, and whether it really failed.

use crate::conversation::Outcome;
use crate::session::shell::{self, Check, CheckKind};
use crate::session::text::speaks_of_error;
use crate::session::{Step, Turn};
use std::collections::{HashMap, HashSet};

/// So many of the checks that passed later are held against a failure.
const PASSES_COMPARED: usize = 64;

impl Step {
    pub(super) fn command(&self) -> Option<&str> {
        self.tool_call()?.command.as_deref()
    }

    /// The same for two calls of one tool with the same arguments.
    pub(super) fn call_identity(&self) -> u64 {
        let session = crate::acp::fingerprint(&[self.session.as_deref().unwrap_or_default()], None);
        self.fingerprint ^ session ^ self.tool_call().map_or(0, |call| call.ids_fingerprint)
    }

    /// The files that its command wrote. One that failed may have got that far.
    pub(super) fn shell_writes(&self) -> &[String] {
        let has_run = matches!(self.outcome(), Some(Outcome::Ok | Outcome::Error));
        self.tool_call().filter(|_| has_run).map_or(&[], |call| &call.writes)
    }

    /// By an edit or by a command.
    pub(super) fn written_files(&self) -> impl Iterator<Item = &str> {
        self.changes().iter().map(|change| &change.path).chain(self.shell_writes()).map(String::as_str)
    }

    /// A search that found nothing has given its answer, though it exits with 1.
    pub(super) fn answered_no(&self) -> bool {
        let Some(call) = self.tool_call() else { return false };
        let is_question = call.kind == "search" || self.command().is_some_and(shell::asks_yes_or_no);
        call.exit_code == Some(1) && is_question && !speaks_of_error(&self.error)
    }

    pub fn is_failed_call(&self) -> bool {
        self.tool_call().is_some() && self.is_failure() && !self.answered_no()
    }

    /// A program's own tool is known by its name, in which "check" and "build" could mean anything.
    pub(super) fn as_check(&self) -> Option<Check> {
        let call = self.agent_tool_call()?;
        if let Some(command) = &call.command {
            return Check::of(command);
        }
        let kind = CheckKind::named_by(&self.name).filter(|kind| matches!(kind, CheckKind::Test | CheckKind::Lint))?;
        self.name.starts_with("run").then(|| Check { kind, targets: Vec::new() })
    }
}

/// The ids of the failed calls that the agent put right: the same call, a check that covers it, or an edit of the same
/// file succeeded later in the turn.
pub fn fixed_failures(turn: &Turn) -> HashSet<&str> {
    let mut fixed = HashSet::new();
    if !turn.steps.iter().any(Step::is_failed_call) {
        return fixed;
    }
    let mut succeeded = HashSet::new();
    let mut passed: Vec<Check> = Vec::new();
    let mut kinds_by_path: HashMap<&str, HashSet<&str>> = HashMap::new();
    for step in turn.ended_steps().into_iter().rev() {
        let Some(call) = step.tool_call() else { continue };
        let path = step.paths.first().filter(|_| matches!(&*call.kind, "edit" | "read"));
        if step.succeeded() {
            succeeded.extend((!call.by_client).then(|| step.call_identity()));
            passed.extend(step.as_check().filter(|check| passed.len() < PASSES_COMPARED && !passed.contains(check)));
            if let Some(path) = path.filter(|_| !call.by_client) {
                kinds_by_path.entry(path).or_default().insert(&call.kind);
            }
        } else if step.is_failed_call() && !call.by_client {
            let is_covered = step.as_check().is_some_and(|check| passed.iter().any(|later| later.covers(&check)));
            let is_redone = path.and_then(|path| kinds_by_path.get(&**path)).is_some_and(|it| it.contains(&*call.kind));
            if is_covered || is_redone || succeeded.contains(&step.call_identity()) {
                fixed.insert(&*step.id);
            }
        }
    }
    fixed
}
