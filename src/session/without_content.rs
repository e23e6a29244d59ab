//! Copies a turn with its figures and none of its content. Each copy is built field by field, so a field that is not
//! named here is left out. The names of tools, methods, models and modes stay, and files and commands get numbers.

use super::prose::{Prose, Repetition};
use super::shell::ANY_FILE;
use super::{
    Blame, BlamedCall, Decision, FileChange, LineEdit, ModelCall, NoteKind, Permission, SeenChange, SnapshotDetails,
    Step, StepKind, ToolCall, Turn, TurnDetails,
};
use crate::acp::PlanEntry;
use std::collections::HashMap;

/// Stands for words that a sentence would have quoted.
const LEFT_OUT: &str = "…";
/// Shows that a line is a message that broke off.
const START_OF_A_MESSAGE: &str = r#"{"jsonrpc""#;
const STOP_REASONS: &[&str] = &["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"];
const STATUSES: &[&str] = &["pending", "in_progress", "completed", "failed", "cancelled"];

/// One session's files, folders and commands keep their numbers through all its turns.
#[derive(Default)]
pub(super) struct ContentRemover {
    files: Aliases,
    folders: Aliases,
    commands: Aliases,
}

#[derive(Default)]
struct Aliases(HashMap<String, usize>);

impl Aliases {
    fn of(&mut self, text: &str) -> usize {
        let next = self.0.len() + 1;
        *self.0.entry(text.into()).or_insert(next)
    }
}

impl ContentRemover {
    /// It has no verdict.
    pub(super) fn turn(&mut self, turn: &Turn) -> Turn {
        Turn {
            number: turn.number,
            steps: self.steps(&turn.steps),
            usage_reports: self.steps(&turn.usage_reports),
            snapshots: self.steps(&turn.snapshots),
            seen_changes: turn.seen_changes.iter().map(|seen| self.seen_change(seen)).collect(),
            omitted: turn.omitted,
            ..Turn::default()
        }
    }

    fn steps(&mut self, steps: &[Step]) -> Vec<Step> {
        steps.iter().map(|step| self.step(step)).collect()
    }

    fn step(&mut self, step: &Step) -> Step {
        let (kind, paths) = (self.kind(&step.kind), self.paths(&step.paths));
        Step {
            id: step.id.clone(),
            parent: step.parent.clone(),
            aliases: step.aliases.clone(),
            source: step.source,
            part: step.part,
            order: step.order,
            name: step.name.clone(),
            title: title(&step.title, &kind, &paths),
            start: step.start,
            end: step.end,
            is_untimed: step.is_untimed,
            error_code: step.error_code,
            fingerprint: step.fingerprint,
            retracted: step.retracted,
            prose: step.prose.as_deref().map(prose).map(Box::new),
            paths,
            based_on: step.based_on.clone(),
            spend: step.spend.clone(),
            duplicate: step.duplicate,
            importance: step.importance,
            kind,
            turn: step.turn,
            depth: step.depth,
            ..Step::default()
        }
    }

    fn kind(&mut self, kind: &StepKind) -> StepKind {
        match kind {
            StepKind::Turn(details) => StepKind::Turn(Box::new(turn_details(details))),
            StepKind::ModelCall(call) => StepKind::ModelCall(Box::new(model_call(call))),
            StepKind::ToolCall(call) => StepKind::ToolCall(Box::new(self.tool_call(call))),
            StepKind::Permission(asked) => StepKind::Permission(Box::new(permission(asked))),
            StepKind::Decision(decision) => {
                StepKind::Decision(Box::new(Decision { confidence: decision.confidence, ..Decision::default() }))
            }
            StepKind::Plan(entries) => StepKind::Plan(entries.iter().map(plan_entry).collect()),
            StepKind::Snapshot(snapshot) => StepKind::Snapshot(Box::new(self.snapshot(snapshot))),
            StepKind::Checkpoint(_) => StepKind::Checkpoint(None),
            StepKind::TurnEnd
            | StepKind::Message(_)
            | StepKind::Request(_)
            | StepKind::Agent
            | StepKind::Note(_)
            | StepKind::UsageReport(_)
            | StepKind::ConnectionStart
            | StepKind::ConnectionEnd(_)
            | StepKind::Stderr
            | StepKind::Fault { .. }
            | StepKind::Lost { .. }
            | StepKind::Error
            | StepKind::Other => kind.clone(),
        }
    }

    fn tool_call(&mut self, call: &ToolCall) -> ToolCall {
        let is_signal = |name: &str| name.starts_with("SIG") && name.bytes().all(|byte| byte.is_ascii_uppercase());
        ToolCall {
            id: call.id.clone(),
            kind: call.kind.clone(),
            by_client: call.by_client,
            command: call.command.as_ref().map(|command| format!("command-{}", self.commands.of(command))),
            input_began: call.input_began,
            output_bytes: call.output_bytes,
            exit_code: call.exit_code,
            signal: call.signal.as_deref().map(|name| if is_signal(name) { name } else { "a signal" }.into()),
            changes: call.changes.iter().map(|change| self.change(change)).collect(),
            result_fingerprint: call.result_fingerprint,
            ids_fingerprint: call.ids_fingerprint,
            edits: call.edits.iter().map(|edit| LineEdit { path: self.path(&edit.path), ..edit.clone() }).collect(),
            writes: self.paths(&call.writes),
            files_in_output: self.paths(&call.files_in_output),
            ..ToolCall::default()
        }
    }

    fn snapshot(&mut self, snapshot: &SnapshotDetails) -> SnapshotDetails {
        SnapshotDetails {
            turn: snapshot.turn,
            record: snapshot.record,
            until: snapshot.until,
            previous: snapshot.previous.clone(),
            changes: snapshot.changes.iter().map(|change| self.change(change)).collect(),
            changes_omitted: snapshot.changes_omitted,
            blame: self.blame(&snapshot.blame),
            ..SnapshotDetails::default()
        }
    }

    fn seen_change(&mut self, seen: &SeenChange) -> SeenChange {
        let (change, blame) = (self.change(&seen.change), self.blame(&seen.blame));
        SeenChange { change, snapshot: seen.snapshot, blame, author: seen.author }
    }

    fn blame(&mut self, blame: &Blame) -> Blame {
        let mut calls = Vec::new();
        for call in &blame.calls {
            let (label, only_files) = (format!("the call at #{}", call.record), self.paths(&call.only_files));
            calls.push(BlamedCall { id: call.id.clone(), record: call.record, label, only_files });
        }
        Blame { calls, between_turns: blame.between_turns }
    }

    fn change(&mut self, change: &FileChange) -> FileChange {
        let mut numbered = change.clone();
        numbered.path = self.path(&change.path);
        numbered
    }

    fn paths(&mut self, paths: &[String]) -> Vec<String> {
        paths.iter().map(|path| self.path(path)).collect()
    }

    /// Each name in it is numbered, so that a whole path and a relative one still show the same file.
    fn path(&mut self, path: &str) -> String {
        if path == ANY_FILE {
            return path.into();
        }
        let mut names = Vec::from_iter(path.split(['/', '\\']));
        let file = names.pop().unwrap_or_default();
        let mut numbered = String::new();
        for folder in names {
            numbered += &if folder.is_empty() { "/".into() } else { format!("folder-{}/", self.folders.of(folder)) };
        }
        format!("{numbered}file-{}", self.files.of(file))
    }
}

/// `kind` and `paths` are those of the copy.
fn title(title: &str, kind: &StepKind, paths: &[String]) -> String {
    match kind {
        StepKind::ToolCall(call) => call.command.as_ref().or(paths.first()).cloned().unwrap_or_default(),
        StepKind::Note(NoteKind::Compaction) => one_of(STATUSES, title),
        StepKind::Note(NoteKind::Guard) => "A guard stopped the turn at a limit.".into(),
        // These are names, or our own words.
        StepKind::Note(NoteKind::Mode | NoteKind::Model | NoteKind::Cancel | NoteKind::Retry)
        | StepKind::Lost { .. } => title.into(),
        StepKind::Fault { .. } if title.starts_with(START_OF_A_MESSAGE) => format!("{START_OF_A_MESSAGE}{LEFT_OUT}"),
        StepKind::Stderr | StepKind::Fault { .. } => LEFT_OUT.into(),
        _ => String::new(),
    }
}

fn turn_details(details: &TurnDetails) -> TurnDetails {
    TurnDetails {
        stop_reason: details.stop_reason.as_deref().map(|reason| one_of(STOP_REASONS, reason)),
        has_output: details.has_output,
        first_token: details.first_token,
        split: details.split,
        idle_silence: details.idle_silence,
        tool_silence: details.tool_silence,
        mode: details.mode.clone(),
        context: details.context,
        ..TurnDetails::default()
    }
}

fn model_call(call: &ModelCall) -> ModelCall {
    ModelCall {
        retries: call.retries,
        retry_time: call.retry_time,
        cache_write_1h: call.cache_write_1h,
        first_context: call.first_context,
        context: call.context,
        ..ModelCall::default()
    }
}

fn permission(asked: &Permission) -> Permission {
    Permission {
        is_question: asked.is_question,
        answer: asked.answer,
        call_id: asked.call_id.clone(),
        options: Decision { chosen: asked.answer.map(|answer| answer.name().into()), ..Decision::default() },
    }
}

fn plan_entry(entry: &PlanEntry) -> PlanEntry {
    PlanEntry { plan_id: None, text: LEFT_OUT.into(), status: one_of(STATUSES, &entry.status) }
}

fn prose(prose: &Prose) -> Prose {
    Prose {
        last_line: LEFT_OUT.into(),
        ends_in_quotation: prose.ends_in_quotation,
        report: prose.report,
        repetition: prose.repetition.as_ref().map(|said| Repetition { phrase: LEFT_OUT.into(), ..*said }),
    }
}

fn one_of(known: &[&str], word: &str) -> String {
    if known.contains(&word) { word } else { "other" }.into()
}
