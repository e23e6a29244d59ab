//! What a conversation tells its listener. Everything is a step, which opens, may change, and closes once.

use super::{Context, RpcRequest, StreamedMessage, Subagent, Tool, TurnLink, TurnTracker};
use crate::acp::{self, Cost, Peer, PlanEntry, Tokens};
use crate::wire::{Json, Loss, Micros, Side, Snapshot};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

pub trait Listener {
    fn hear(&mut self, event: &StepUpdate);
}

pub struct StepUpdate<'a> {
    pub phase: Phase,
    pub step: &'a StepHeader,
    pub detail: Detail<'a>,
    pub peers: &'a Peers,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Opened,
    Changed,
    /// A step that takes no time has this phase alone.
    Closed,
}

#[derive(Clone, Copy)]
pub enum Detail<'a> {
    Connection(&'a Ending),
    Turn(&'a TurnTracker),
    Tool(&'a Tool),
    Request(&'a RpcRequest),
    Subagent(&'a Subagent),
    /// Only when content is kept. A message with an id may be continued, restated or retracted after it has closed.
    /// It then changes and closes again as the same step.
    Message(&'a StreamedMessage),
    Note(&'a Note),
    /// Only when content is kept.
    Stderr(&'a str),
    Fault {
        from: Side,
        fault: Fault,
        line: &'a str,
    },
    Lost(Loss, u64),
    /// Only when content is kept. Its header names no session or turn, since it may come after its turn has ended.
    Snapshot(&'a Snapshot),
}

#[derive(Clone, Debug, Default)]
pub struct StepHeader {
    pub id: StepId,
    /// The turn, tool or subagent above this; none for what sits directly in the connection.
    pub parent: Option<StepId>,
    pub turn: Option<Rc<TurnLink>>,
    pub session: Option<Rc<str>>,
    /// The user's session, which differs inside a subagent that has one of its own.
    pub root_session: Option<Rc<str>>,
    /// The folder of the user's session; only when content is kept.
    pub folder: Option<Rc<str>>,
    /// The name of that folder, which is known without content.
    pub project: Option<Rc<str>>,
    pub start: Moment,
    pub end: Option<Moment>,
    /// Means nothing until the step has an end.
    pub outcome: Outcome,
    pub failure: Option<RpcError>,
}

impl StepHeader {
    pub fn duration(&self) -> Micros {
        self.end.map_or(0, |end| end.t - self.start.t)
    }
}

/// Made from the number of the record that began the step, so it is the same in every reading and sorts by time.
/// The connection's own id is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StepId(pub u64);

impl StepId {
    pub(super) fn new(record: u64, nth_in_record: u64) -> StepId {
        StepId((record << 22).wrapping_add(nth_in_record))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Moment {
    pub t: Micros,
    /// Records count from 1.
    pub record: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Ok,
    Error,
    Rejected,
    Cancelled,
    Unfinished,
    /// Another tool's log stops before the step does.
    Unknown,
}

impl Outcome {
    pub fn named(name: &str) -> Option<Outcome> {
        use Outcome::{Cancelled, Error, Ok, Rejected, Unfinished, Unknown};
        let all = [Ok, Error, Rejected, Cancelled, Unfinished, Unknown];
        all.into_iter().find(|outcome| outcome.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Outcome::Ok => "ok",
            Outcome::Error => "error",
            Outcome::Rejected => "rejected",
            Outcome::Cancelled => "cancelled",
            Outcome::Unfinished => "unfinished",
            Outcome::Unknown => "unknown",
        }
    }
}

/// A JSON-RPC error object.
#[derive(Clone, Debug, Default)]
pub struct RpcError {
    pub code: Option<i64>,
    /// The whole object, when content is kept.
    pub json: Option<String>,
}

impl RpcError {
    pub(super) fn read(error: Json, content_limit: usize) -> Option<RpcError> {
        let error = error.given()?;
        Some(RpcError {
            code: error.get("code").int(),
            json: (content_limit > 0).then(|| acp::json_within(error, content_limit)),
        })
    }

    /// The message, with the detail that some agents put in `data`.
    pub fn text(&self) -> String {
        let error = self.json.as_deref().and_then(Json::parse).unwrap_or_default();
        let parts = [error.get("message").or(error), reason_in(error.get("data")).unwrap_or_default()];
        parts.into_iter().filter_map(Json::str).collect::<Vec<_>>().join(": ")
    }
}

/// The text in an error's `data` that says why, however deep it is nested.
fn reason_in(data: Json) -> Option<Json> {
    const KEYS: [&str; 7] = ["details", "message", "reason", "detail", "description", "error", "cause"];
    if data.is_object() {
        return KEYS.iter().find_map(|key| reason_in(data.get(key)));
    }
    data.str().map(|_| data)
}

#[derive(Clone, Debug, Default)]
pub struct Peers {
    pub client: Peer,
    pub agent: Peer,
    /// The version in the agent's answer, which governs the connection.
    pub protocol: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub input_ended: bool,
}

#[derive(Clone, Debug)]
pub enum Note {
    /// The entries of all the session's plans, after a change to one of them.
    Plan(Vec<PlanEntry>),
    Mode(String),
    Model(String),
    Cancel,
    /// The cancel that follows is a guard's.
    Guard(acp::GuardTrip),
    Notice {
        severity: String,
        title: String,
    },
    Compaction {
        status: String,
    },
    /// The agent says that it is retrying a model call.
    Retry,
    /// The context's fill, and what the session has cost so far.
    Usage {
        context: Option<Context>,
        total: Option<Cost>,
        /// Of the model call that has just ended, from the agents that say so.
        call_tokens: Option<Tokens>,
        call_duration: Option<Micros>,
    },
    /// The session's folder; only when content is kept.
    Folder(String),
    /// The session's new title, if it has one; only when content is kept.
    Title(Option<String>),
    /// A load or resume replayed this many updates, which made no steps.
    Replayed(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Noise,
    JunkAroundMessage,
    TornLine,
    UnmatchedResponse,
}
