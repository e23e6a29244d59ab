//! One thing that happened in a session. Its body (output, diffs, whole messages) is kept apart, so a step stays small.
//!
//! The debugger stores steps as JSON, so a field may be added, with a default, but never renamed.

use super::prose::Prose;
use super::{FileChange, LineEdit, SnapshotDetails};
use crate::acp::{Answer, Cost, PlanEntry, Tokens, Usage};
use crate::conversation::{Context, Ending, Fault, Moment, Outcome, Role, Silence, TimeSplit};
use crate::wire::{Loss, Micros, Side};
use serde::{Deserialize, Serialize};

/// Times are microseconds since the Unix epoch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    /// Comes from the source, so that reading it again gives the same step.
    pub id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub parent: Option<String>,
    /// Other ids that sources have for it, such as that of the event that ended it.
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub source: StepSource,
    #[serde(skip_serializing_if = "is_default")]
    pub part: Part,
    /// Orders steps that start in the same microsecond.
    pub order: u64,
    /// A tool's name, a method, or a word such as "thought".
    pub name: String,
    /// One line.
    #[serde(skip_serializing_if = "is_default")]
    pub title: String,
    pub start: Moment,
    #[serde(skip_serializing_if = "is_default")]
    pub end: Option<End>,
    /// Its source has no times, so `start` and `end` only keep it in order. No view may show them.
    #[serde(skip_serializing_if = "is_default")]
    pub is_untimed: bool,
    /// The JSON-RPC error's code.
    #[serde(skip_serializing_if = "is_default")]
    pub error_code: Option<i64>,
    /// What it said on failing, in one line.
    #[serde(skip_serializing_if = "is_default")]
    pub error: String,
    /// The same for two ended steps that said or were given the same.
    #[serde(skip_serializing_if = "is_default")]
    pub fingerprint: u64,
    /// A message that its sender cleared.
    #[serde(skip_serializing_if = "is_default")]
    pub retracted: bool,
    /// Of a reply that has ended, of the answer to a program's model call, and of a thought that loops.
    #[serde(skip_serializing_if = "is_default")]
    pub prose: Option<Box<Prose>>,
    /// The files that it names.
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    /// The ids of the steps that the agent says it followed from.
    #[serde(skip_serializing_if = "is_default")]
    pub based_on: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub spend: Option<Box<Spend>>,
    #[serde(skip_serializing_if = "is_default")]
    pub duplicate: Duplicate,
    /// From 0 to 1, by the events API's formula. Only the debugger sets it.
    pub importance: f64,
    pub kind: StepKind,

    /// The user's ACP session, where one reading holds several.
    #[serde(skip)]
    pub session: Option<String>,
    /// The number of its turn. `Turn::new` sets this and `depth`.
    #[serde(skip)]
    pub turn: Option<u64>,
    #[serde(skip)]
    pub depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct End {
    pub at: Moment,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepSource {
    /// ACP traffic, from a tape or from acpscope's own spans.
    #[default]
    Wire,
    /// The agent's own log.
    Log,
    /// Another program's span.
    Span,
    /// The events API.
    Event,
    /// Worked out from the other steps of its turn, and never stored.
    Inferred,
}

impl StepSource {
    /// Whether the debugger stores such steps. The others are made again whenever their session is loaded.
    pub fn is_stored(self) -> bool {
        matches!(self, StepSource::Wire | StepSource::Log)
    }

    /// How a model call from this source is known.
    pub fn name(self) -> &'static str {
        match self {
            StepSource::Wire | StepSource::Inferred => "inferred",
            StepSource::Log => "logged",
            StepSource::Span => "span",
            StepSource::Event => "event",
        }
    }
}

/// How much of a step one copy of it tells. `Joiner` puts the parts together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    #[default]
    Whole,
    Start,
    End,
    /// Only the tokens and cost of its parent.
    Spend,
}

/// What a step repeats of another, and so must not be counted again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Duplicate {
    pub call: bool,
    pub spend: bool,
    pub failure: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spend {
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub usage: Option<Usage>,
    #[serde(skip_serializing_if = "is_default")]
    pub cost: Option<Cost>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// The prompt, and all until its answer.
    Turn(Box<TurnDetails>),
    /// The moment after a turn, so that there is a step to stand on there.
    TurnEnd,
    Message(Role),
    ModelCall(Box<ModelCall>),
    ToolCall(Box<ToolCall>),
    /// A permission request, or a question to the user.
    Permission(Box<Permission>),
    /// Any other JSON-RPC request, and who sent it.
    Request(Side),
    Decision(Box<Decision>),
    /// A subagent, or a run of a program's agent.
    Agent,
    Plan(Vec<PlanEntry>),
    Note(NoteKind),
    /// Never listed: it only brings figures up to date.
    UsageReport(Box<UsageReport>),
    /// Never listed: it says what changed in the files.
    Snapshot(Box<SnapshotDetails>),
    ConnectionStart,
    ConnectionEnd(Box<ConnectionEnd>),
    Stderr,
    Fault {
        from: Side,
        fault: Fault,
    },
    Lost {
        why: Loss,
        count: u64,
    },
    /// With the id of the checkpoint that it announces.
    Checkpoint(Option<String>),
    /// An error that a program reported by itself.
    Error,
    /// A span or an event of no kind that we know.
    #[default]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnDetails {
    pub stop_reason: Option<String>,
    pub has_output: bool,
    /// How long after the prompt the first words came.
    pub first_token: Option<Micros>,
    pub split: TimeSplit,
    /// The longest silence with no tool open.
    pub idle_silence: Silence,
    /// The longest silence with a tool open.
    pub tool_silence: Silence,
    pub mode: Option<String>,
    pub context: Option<Context>,
    pub session_title: Option<String>,
    /// That of its session. Only a tape has it.
    pub folder: Option<String>,
    /// The folder's name, from a source that does not have its path.
    #[serde(skip_serializing_if = "is_default")]
    pub project: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolCall {
    pub id: String,
    /// ACP's kind, such as `read`, `edit` or `execute`. Empty for a program's own tool.
    pub kind: String,
    /// A file, terminal or MCP request, which the client carries out for the agent.
    #[serde(skip_serializing_if = "is_default")]
    pub by_client: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<String>,
    /// The start of its arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub input: String,
    /// When the model began to stream its arguments, if that was before the step's start.
    #[serde(skip_serializing_if = "is_default")]
    pub input_began: Option<Micros>,
    /// The size of its result, as far as the source shows it.
    #[serde(skip_serializing_if = "is_default")]
    pub output_bytes: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub exit_code: Option<i64>,
    /// The signal that ended its command.
    #[serde(skip_serializing_if = "is_default")]
    pub signal: Option<String>,
    /// Known once it has ended.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<FileChange>,
    /// The same for two calls that gave the same result. Nothing if it gave none, or none was recorded.
    #[serde(skip_serializing_if = "is_default")]
    pub result_fingerprint: Option<u64>,
    /// Of the arguments that are ids, which the step's fingerprint leaves out.
    #[serde(skip_serializing_if = "is_default")]
    pub ids_fingerprint: u64,
    /// The lines of its diffs, once it has succeeded.
    #[serde(skip_serializing_if = "is_default")]
    pub edits: Vec<LineEdit>,
    /// The files that its command would write, by the command's words.
    #[serde(skip_serializing_if = "is_default")]
    pub writes: Vec<String>,
    /// The files that its output names, if it failed.
    #[serde(skip_serializing_if = "is_default")]
    pub files_in_output: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelCall {
    /// The provider's id, by which two reports of one call are known.
    pub response_id: Option<String>,
    /// The attempts that failed before the last one, where the source records them. The step's `error` says why.
    #[serde(skip_serializing_if = "is_default")]
    pub retries: Option<u32>,
    /// From the start of the first attempt to that of the last.
    #[serde(skip_serializing_if = "is_default")]
    pub retry_time: Option<Micros>,
    /// The part of its cache writes that is kept for an hour, which costs more.
    #[serde(skip_serializing_if = "is_default")]
    pub cache_write_1h: u64,
    /// The first and the last context that the agent reported for it.
    #[serde(skip_serializing_if = "is_default")]
    pub first_context: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub context: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Permission {
    pub is_question: bool,
    pub answer: Option<Answer>,
    /// The call that it is about.
    pub call_id: Option<String>,
    /// The option that was taken, and the others.
    pub options: Decision,
}

/// Each text is one line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decision {
    #[serde(skip_serializing_if = "is_default")]
    pub reasoning: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub confidence: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub chosen: Option<String>,
    pub alternatives: Vec<String>,
    pub evidence: Vec<String>,
}

/// The note's title has its text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    Mode,
    Model,
    Cancel,
    Guard,
    Compaction,
    Retry,
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UsageReport {
    pub context: Option<Context>,
    /// What the turn has cost so far.
    pub turn_cost: Option<Cost>,
    /// Of the model call that has just ended.
    #[serde(skip_serializing_if = "is_default")]
    pub call_tokens: Option<Tokens>,
    #[serde(skip_serializing_if = "is_default")]
    pub call_duration: Option<Micros>,
    /// The agent reports a model call only once that call's tools have ended.
    #[serde(skip_serializing_if = "is_default")]
    pub follows_tools: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConnectionEnd {
    pub ending: Ending,
    /// How long the connection lasted.
    pub duration: Micros,
    /// The session had finished its work, so how the agent ended says nothing about it.
    pub session_was_idle: bool,
}

impl Step {
    /// Nothing while it is open.
    pub fn outcome(&self) -> Option<Outcome> {
        self.end.map(|end| end.outcome)
    }

    pub fn status(&self) -> &'static str {
        self.outcome().map_or("running", Outcome::name)
    }

    pub fn succeeded(&self) -> bool {
        self.outcome() == Some(Outcome::Ok)
    }

    /// Whether it counts as a failure of its own. A turn that was never answered does.
    pub fn is_failure(&self) -> bool {
        match self.outcome() {
            Some(Outcome::Error) => !self.duplicate.failure && !self.is_probe(),
            Some(Outcome::Unfinished) => matches!(self.kind, StepKind::Turn(_)),
            _ => false,
        }
    }

    /// Agents read a file to learn whether it exists.
    pub fn is_probe(&self) -> bool {
        self.error_code == Some(crate::acp::NOT_FOUND)
            && self.tool_call().is_some_and(|call| call.by_client && call.kind == "read")
    }

    /// False if its source has no times, or stops before the step does.
    pub fn has_duration(&self) -> bool {
        !self.is_untimed && self.outcome() != Some(Outcome::Unknown)
    }

    /// For views. What is open has lasted until `now`.
    pub fn known_duration(&self, now: Micros) -> Option<Micros> {
        self.has_duration().then(|| self.end.map_or(now, |end| end.at.t).saturating_sub(self.start.t))
    }

    /// For sums and thresholds, to which a step with no known duration adds nothing.
    pub fn duration(&self, now: Micros) -> Micros {
        self.known_duration(now).unwrap_or(0)
    }

    /// Its end, or its start while it is open.
    pub fn last_moment(&self) -> Moment {
        self.end.map_or(self.start, |end| end.at)
    }

    /// Whether `show` lists it. It tells of stderr and of the connection's end only in findings.
    pub fn is_listed(&self) -> bool {
        !matches!(self.kind, StepKind::TurnEnd | StepKind::Stderr | StepKind::ConnectionEnd(_))
    }

    /// An ACP session has a checkpoint after each edit and at the end of each turn.
    pub fn is_checkpoint(&self) -> bool {
        let is_edit = self.source == StepSource::Wire && self.agent_tool_call().is_some() && !self.changes().is_empty();
        is_edit || self.kind == StepKind::TurnEnd
    }

    /// What the page and its filter call its kind.
    pub fn kind_name(&self) -> &'static str {
        match self.kind {
            StepKind::Turn(_) => "turn",
            StepKind::TurnEnd => "end",
            StepKind::Message(Role::User) => "prompt",
            StepKind::Message(Role::Agent) => "reply",
            StepKind::Message(Role::Thought) => "thought",
            StepKind::ModelCall(_) => "model",
            StepKind::ToolCall(_) => "tool",
            StepKind::Permission(_) => "wait",
            StepKind::Request(_) => "request",
            StepKind::Decision(_) => "decision",
            StepKind::Agent => "agent",
            StepKind::Plan(_) => "plan",
            StepKind::Checkpoint(_) => "checkpoint",
            StepKind::Error => "error",
            StepKind::Other => "span",
            StepKind::Note(_)
            | StepKind::UsageReport(_)
            | StepKind::Snapshot(_)
            | StepKind::ConnectionStart
            | StepKind::ConnectionEnd(_)
            | StepKind::Stderr
            | StepKind::Fault { .. }
            | StepKind::Lost { .. } => "note",
        }
    }

    pub fn turn_details(&self) -> Option<&TurnDetails> {
        match &self.kind {
            StepKind::Turn(details) => Some(details),
            _ => None,
        }
    }

    pub fn is_turn(&self) -> bool {
        self.turn_details().is_some()
    }

    pub fn tool_call(&self) -> Option<&ToolCall> {
        match &self.kind {
            StepKind::ToolCall(call) => Some(call),
            _ => None,
        }
    }

    /// A call that the agent reported. What it asked the client to do for that call is not one.
    pub fn agent_tool_call(&self) -> Option<&ToolCall> {
        self.tool_call().filter(|call| !call.by_client && !self.duplicate.call)
    }

    /// A second instrumentation's span of the tool call above it, which has no row of its own.
    pub fn is_copy_of_tool_call(&self) -> bool {
        self.duplicate.call && self.tool_call().is_some()
    }

    pub fn model_call(&self) -> Option<&ModelCall> {
        match &self.kind {
            StepKind::ModelCall(call) => Some(call),
            _ => None,
        }
    }

    pub fn usage_report(&self) -> Option<&UsageReport> {
        match &self.kind {
            StepKind::UsageReport(report) => Some(report),
            _ => None,
        }
    }

    pub fn snapshot(&self) -> Option<&SnapshotDetails> {
        match &self.kind {
            StepKind::Snapshot(snapshot) => Some(snapshot),
            _ => None,
        }
    }

    pub fn permission(&self) -> Option<&Permission> {
        match &self.kind {
            StepKind::Permission(permission) => Some(permission),
            _ => None,
        }
    }

    /// The files that the wire shows it changing. A call that failed changed none.
    pub fn changes(&self) -> &[FileChange] {
        self.tool_call().filter(|_| self.succeeded()).map_or(&[], |call| &call.changes)
    }

    pub fn model(&self) -> Option<&str> {
        self.spend.as_ref()?.model.as_deref()
    }

    pub fn usage(&self) -> Option<&Usage> {
        self.spend.as_ref().filter(|_| !self.duplicate.spend)?.usage.as_ref()
    }

    pub fn cost(&self) -> Option<&Cost> {
        self.spend.as_ref().filter(|_| !self.duplicate.spend)?.cost.as_ref()
    }

    pub fn reopens_session(&self) -> bool {
        matches!(self.kind, StepKind::Request(_)) && matches!(&*self.name, "session/load" | "session/resume")
    }

    /// The title, unless it only repeats the name.
    pub fn subtitle(&self) -> &str {
        let rest = self.title.strip_prefix(&self.name).filter(|rest| rest.is_empty() || rest.starts_with(' '));
        rest.unwrap_or(&self.title).trim_start()
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.name, self.subtitle()).trim().into()
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl NoteKind {
    /// The kind of a note whose step has this name.
    pub fn named(name: &str) -> NoteKind {
        match name {
            "mode" => NoteKind::Mode,
            "model" => NoteKind::Model,
            "cancel" => NoteKind::Cancel,
            "guard" | "guard_tripped" => NoteKind::Guard,
            "compaction" => NoteKind::Compaction,
            "retry" => NoteKind::Retry,
            _ => NoteKind::Other,
        }
    }
}
