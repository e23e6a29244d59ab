//! Events to spans and metrics. Only what is named here is exported; `docs/telemetry.md` lists it all.

mod ids;
mod messages;
mod metrics;
mod notes;
mod requests;
mod span;
mod tools;
mod turns;

pub use ids::{ConnectionId, Identity, TracePer};
pub use metrics::{Data, Instrument, Metrics, Series};
pub use span::{Attributes, Link, Span, SpanEvent, SpanKind, Value};
pub use turns::Chat;

pub use crate::conversation::CONTENT_LIMIT;
use crate::conversation::{Detail, Ending, Fault, Listener, Outcome, Phase, StepId, StepUpdate};
use crate::privacy::PrivacyLevel;
use crate::wire::{Loss, Micros};
use messages::Transcript;
use std::collections::BTreeMap;

pub trait SpanSink {
    fn span(&mut self, span: &Span);

    fn lost(&mut self, why: Loss, count: u64);
}

pub struct Telemetry<S> {
    pub sink: S,
    pub metrics: Metrics,
    /// If there are any, they take the place of the `chat` spans that repeat the usage of the next turn to end.
    pub chats_of_next_turn: Vec<Chat>,
    identity: Identity,
    level: PrivacyLevel,
    /// What each open turn, and the connection, has gathered for its span.
    gathered: BTreeMap<StepId, Gathered>,
    noise_lines: u64,
}

#[derive(Default)]
struct Gathered {
    events: Vec<SpanEvent>,
    dropped_events: u32,
    transcript: Transcript,
}

impl<S: SpanSink> Telemetry<S> {
    pub fn new(identity: Identity, level: PrivacyLevel, sink: S) -> Self {
        let gathered = BTreeMap::from([(StepId::default(), Gathered::default())]);
        Telemetry {
            sink,
            metrics: Metrics::default(),
            chats_of_next_turn: Vec::new(),
            identity,
            level,
            gathered,
            noise_lines: 0,
        }
    }

    /// The span of a closed step, with what all spans have.
    fn span<'a>(&self, event: &StepUpdate<'a>, name: String, method: &'a str) -> Span<'a> {
        let mut span = self.identity.place(event.step);
        span.name = name;
        span.attributes.set("network.transport", "pipe").set("acp.method.name", method);
        let (session, root) = (event.step.session.as_deref(), event.step.root_session.as_deref());
        span.attributes.maybe("gen_ai.conversation.id", session).maybe("session.id", root);
        span.attributes.maybe("acp.untimed", self.identity.is_untimed.then_some(true));
        span
    }

    /// Nothing where the records have no times, or stop before the step does.
    fn duration(&self, event: &StepUpdate) -> Option<Micros> {
        (!self.identity.is_untimed && event.step.outcome != Outcome::Unknown).then(|| event.step.duration())
    }

    fn measure_duration(&mut self, instrument: &'static Instrument, labels: &[metrics::Label], event: &StepUpdate) {
        if let Some(duration) = self.duration(event) {
            self.metrics.record(instrument, labels, duration as f64 / 1e6);
        }
    }

    /// Sets the outcome, and the status that goes with it. `unanswered` is the message for a step that is owed an end.
    fn conclude<'a>(
        &self,
        span: &mut Span<'a>,
        event: &StepUpdate<'a>,
        unanswered: Option<&str>,
        fallback: (&'static str, &str),
    ) {
        let step = event.step;
        span.attributes.set("acp.outcome", step.outcome.name());
        span.attributes.maybe(
            "rpc.status_code",
            step.failure.as_ref().and_then(|failure| failure.code).map(|code| code.to_string()),
        );
        let (kind, message) = match (step.outcome, &step.failure, unanswered) {
            (Outcome::Error, Some(failure), _) => {
                let code = failure.code.map(|code| code.to_string());
                let plain = ["JSON-RPC error"].into_iter().chain(code.as_deref()).collect::<Vec<_>>().join(" ");
                (code.unwrap_or("_OTHER".into()), failure.json.clone().filter(|_| self.level.content).unwrap_or(plain))
            }
            (Outcome::Error, None, _) => (fallback.0.into(), fallback.1.into()),
            (Outcome::Unfinished, _, Some(message)) => ("unfinished".into(), message.into()),
            _ => return,
        };
        span.attributes.set("error.type", kind);
        span.error = Some(message);
    }

    fn connection(&mut self, event: &StepUpdate, ending: &Ending) {
        let mut span = self.span(event, "acp_session".into(), "session");
        let peers = event.peers;
        span.attributes
            .maybe("gen_ai.agent.name", peers.agent.name.as_deref())
            .maybe("acp.protocol.version", peers.protocol)
            .maybe("process.exit.code", ending.exit_code.map(i64::from))
            .maybe("acp.noise.lines", Some(self.noise_lines).filter(|&lines| lines > 0));
        turns::add_peers(&mut span.attributes, peers);
        // An agent that dies of the signal that it was sent has not failed.
        if let Some(code) = ending.exit_code.filter(|&code| code != 0 && ending.signal.is_none()) {
            span.attributes.set("error.type", "agent_exited");
            span.error = Some(format!("the agent exited with status {code}"));
        }
        self.finish(span, StepId::default());
    }

    fn finish(&mut self, mut span: Span, owner: StepId) {
        if let Some(gathered) = self.gathered.remove(&owner) {
            (span.events, span.dropped_events) = (gathered.events, gathered.dropped_events);
        }
        self.sink.span(&span);
    }
}

impl<S: SpanSink> Listener for Telemetry<S> {
    fn hear(&mut self, event: &StepUpdate) {
        match (event.phase, event.detail) {
            (Phase::Opened, Detail::Turn(_)) => _ = self.gathered.insert(event.step.id, Gathered::default()),
            (Phase::Opened | Phase::Changed, _) | (_, Detail::Stderr(_) | Detail::Snapshot(_)) => {}
            (_, Detail::Connection(ending)) => self.connection(event, ending),
            (_, Detail::Turn(turn)) => self.turn(event, turn),
            (_, Detail::Tool(tool)) => self.tool(event, tool),
            (_, Detail::Subagent(subagent)) => self.subagent(event, subagent),
            (_, Detail::Request(request)) => self.request(event, request),
            (_, Detail::Message(message)) => {
                self.transcript(event).into_iter().for_each(|it| it.add_message(event.step, message))
            }
            (_, Detail::Note(note)) => self.note(event, note),
            (_, Detail::Fault { fault, .. }) => self.noise_lines += u64::from(fault != Fault::UnmatchedResponse),
            (_, Detail::Lost(why, count)) => self.sink.lost(why, count),
        }
    }
}
