//! Records in, events out: what the client and the agent were doing, and how each thing ended.
//! There is no clock and no randomness here, so a tape gives the events that its live run gave.

mod air;
mod clock;
mod event;
mod message;
mod request;
mod session;
mod subagent;
mod table;
mod terminal;
mod tool;
mod turn;
mod update;

pub use clock::{Silence, TimeSplit};
pub use event::{
    Detail, Ending, Fault, Listener, Moment, Note, Outcome, Peers, Phase, RpcError, StepHeader, StepId, StepUpdate,
};
pub use message::{Role, StreamedMessage};
pub use request::{Ask, RpcRequest};
pub use session::Context;
pub use subagent::Subagent;
pub use tool::Tool;
pub use turn::{TurnLink, TurnTracker};

use crate::acp::{Basis, Quirks};
use crate::wire::{self, Entry, Loss, Micros, Reading, Record, Side};
use session::SessionTracker;
use table::{Recent, Table};
use terminal::Terminal;

/// The most bytes kept of a piece of content, and so in an attribute that holds it.
pub const CONTENT_LIMIT: usize = 256 << 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// The most bytes kept of any one piece of content. With 0, content is not even parsed.
    pub content_limit: usize,
    /// Overrides the agent's row in the quirks table.
    pub basis: Option<Basis>,
    /// The records are another tool's, and may stop while the connection goes on.
    pub is_log: bool,
}

impl Options {
    pub fn new(with_content: bool, basis: Option<Basis>) -> Options {
        Options { content_limit: if with_content { CONTENT_LIMIT } else { 0 }, basis, is_log: false }
    }
}

pub struct Conversation<L> {
    out: Reporter<L>,
    options: Options,
    quirks: &'static Quirks,
    now: Moment,
    steps_in_record: u64,
    turns_without_session: u64,
    turns: Table<TurnTracker>,
    tools: Table<Tool>,
    requests: Table<RpcRequest>,
    subagents: Table<Subagent>,
    sessions: Recent<SessionTracker>,
    /// Keys of finished tool calls, accepted prompts and compactions, so that what restates them is not new work.
    settled: Recent<()>,
    terminals: Recent<Terminal>,
    /// The last revision of each failure that was reported to Air.
    failure_revisions: Recent<u64>,
    /// The turn of each URL elicitation that the user agreed to open.
    opened_urls: Recent<StepId>,
    /// Set while the last message was a chunk of speech.
    streaming: Option<(wire::LineTemplate, message::Voice)>,
    ending: Ending,
    connection_closed: bool,
}

struct Reporter<L> {
    listener: L,
    peers: Peers,
}

impl<L: Listener> Reporter<L> {
    fn emit(&mut self, phase: Phase, step: &StepHeader, detail: Detail) {
        self.listener.hear(&StepUpdate { phase, step, detail, peers: &self.peers });
    }
}

impl<L: Listener> Conversation<L> {
    pub fn new(options: Options, listener: L) -> Self {
        Conversation {
            out: Reporter { listener, peers: Peers::default() },
            options,
            quirks: Quirks::of(""),
            now: Moment::default(),
            steps_in_record: 0,
            turns_without_session: 0,
            turns: Table::default(),
            tools: Table::default(),
            requests: Table::default(),
            subagents: Table::default(),
            sessions: Recent::default(),
            settled: Recent::default(),
            terminals: Recent::default(),
            failure_revisions: Recent::default(),
            opened_urls: Recent::default(),
            streaming: None,
            ending: Ending::default(),
            connection_closed: false,
        }
    }

    pub fn listener(&mut self) -> &mut L {
        &mut self.out.listener
    }

    pub fn into_listener(self) -> L {
        self.out.listener
    }

    /// The time and number of the last record.
    pub fn now(&self) -> Moment {
        self.now
    }

    /// Takes the next record, with its line as scrubbed text.
    pub fn feed(&mut self, record: Record, text: &str) {
        self.now =
            Moment { t: record.t.max(self.now.t), record: self.now.record.saturating_add(record.entry.weight()) };
        if record.entry.weight() > 0 {
            self.steps_in_record = 0;
        }
        match record.entry {
            Entry::Line { .. } if wire::too_deep(text) => self.instant(None, Detail::Lost(Loss::LineTooDeep, 1)),
            Entry::Line { from: Side::Agent, .. } if self.next_chunk(text) => {}
            Entry::Line { from, eol, .. } => match wire::read_line(text, &mut |message| self.message(from, message)) {
                Reading::Clean => {}
                Reading::InJunk => self.fault(from, Fault::JunkAroundMessage, text),
                Reading::Noise => self.fault(from, if eol { Fault::Noise } else { Fault::TornLine }, text),
            },
            Entry::Stderr { .. } if self.keeps_content() => self.instant(None, Detail::Stderr(text)),
            Entry::Snapshot(snapshot) if self.keeps_content() => self.instant(None, Detail::Snapshot(snapshot)),
            Entry::Stderr { .. } | Entry::Eof(Side::Agent) | Entry::Snapshot(_) => {}
            Entry::Eof(Side::Client) => self.ending.input_ended = true,
            Entry::Signal(number) => self.ending.signal = Some(number),
            Entry::Exit(code) => self.ending.exit_code = Some(code),
            Entry::Lost { why, count } => self.instant(None, Detail::Lost(why, count)),
            Entry::Restart => self.end_open_steps(),
        }
    }

    /// Ends the connection and all that is open in it.
    pub fn close(&mut self, t: Micros) {
        self.now.t = self.now.t.max(t);
        self.end_open_steps();
        self.close_connection(t);
    }

    /// The outcome of what is open when the records stop.
    fn left_open(&self) -> Outcome {
        if self.options.is_log { Outcome::Unknown } else { Outcome::Unfinished }
    }

    fn end_open_steps(&mut self) {
        self.streaming = None;
        self.close_messages();
        while let Some(request) = self.requests.take_oldest() {
            self.end_request(request, self.left_open());
        }
        while let Some(turn) = self.turns.take_oldest() {
            self.end_turn(turn, self.left_open());
        }
        self.release_held();
        while let Some(tool) = self.tools.take_oldest() {
            self.abandon_tool(tool);
        }
        while let Some(subagent) = self.subagents.take_oldest() {
            self.abandon_subagent(subagent);
        }
    }

    /// Ends the connection's own step, and the calls that ended turns left open. A turn may still be answered.
    pub fn close_connection(&mut self, t: Micros) {
        if !std::mem::replace(&mut self.connection_closed, true) {
            self.now.t = self.now.t.max(t);
            self.release_held();
            let step = StepHeader { end: Some(self.now), ..StepHeader::default() };
            self.out.emit(Phase::Closed, &step, Detail::Connection(&self.ending));
        }
    }

    fn release_held(&mut self) {
        let held = |step: &StepHeader| step.turn.as_ref().is_some_and(|turn| turn.ended().is_some());
        for tool in self.tools.take_where(held) {
            self.abandon_tool(tool);
        }
    }

    fn message(&mut self, from: Side, message: &wire::Message) {
        self.streaming = None;
        match (message.method.as_deref(), from) {
            (None, _) => self.response(from, message),
            (Some("session/update"), Side::Agent) if message.id.given().is_none() => self.update(message),
            (Some(method @ ("session/cancel" | "$/cancel_request")), _) if message.id.is_null() => {
                self.notification(from, method, message)
            }
            (Some(method), _) if message.id.is_absent() => self.notification(from, method, message),
            (Some("session/prompt"), Side::Client) => self.prompt(message),
            (Some(method), _) => self.request(from, method, message),
        }
    }

    fn response(&mut self, from: Side, message: &wire::Message) {
        let key = request::key(from.other(), message.id);
        // An id may be reused while it is still open; the older request gets the first answer.
        let (turn, request) = (self.turns.find(key), self.requests.find(key));
        match (turn, request) {
            (Some(turn), _) if request.is_none_or(|request| turn < request) => self.prompt_answered(turn, message),
            (_, Some(request)) => self.request_answered(request, message),
            _ if self.settled.get(key).is_some() => {}
            _ => self.fault(from, Fault::UnmatchedResponse, message.json().raw()),
        }
    }

    fn keeps_content(&self) -> bool {
        self.options.content_limit > 0
    }

    fn is_v2(&self) -> bool {
        self.out.peers.protocol >= Some(2)
    }

    fn fault(&mut self, from: Side, fault: Fault, line: &str) {
        let line = if self.keeps_content() { crate::acp::clip(line) } else { "" };
        self.instant(None, Detail::Fault { from, fault, line });
    }

    /// Emits something that takes no time.
    fn instant(&mut self, session: Option<u64>, detail: Detail) {
        let step = StepHeader { end: Some(self.now), ..self.begin(session) };
        self.out.emit(Phase::Closed, &step, detail);
    }

    /// A step that starts now, under whatever is at work in the session.
    fn begin(&mut self, session: Option<u64>) -> StepHeader {
        self.steps_in_record += 1;
        let mut step = StepHeader {
            id: StepId::new(self.now.record, self.steps_in_record),
            start: self.now,
            ..StepHeader::default()
        };
        let Some(key) = session else { return step };
        let known = self.sessions.get(key);
        step.session = known.map(|session| session.id.clone());
        let root = known.map(|own| self.sessions.get(own.root).unwrap_or(own));
        step.root_session = root.map(|root| root.id.clone());
        step.project = root.and_then(|root| root.project.clone());
        step.folder = root.and_then(|root| root.folder.clone());
        let subagent = self.subagents.find(key).and_then(|id| self.subagents.get(id));
        let turn = || self.turns.get(self.turns.first_in(known?.root)?);
        if let Some(owner) = subagent.map(|open| &open.step).or_else(|| turn().map(|open| &open.step)) {
            step.parent = Some(owner.id);
            step.turn = owner.turn.clone();
        }
        step
    }
}
