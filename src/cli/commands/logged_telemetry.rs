//! Telemetry whose `chat` spans are the model calls of the agent's own log.

use super::agent_logs::join_logs;
use crate::agent_log::{LogJoiner, LogPlaces};
use crate::conversation::{Listener, StepUpdate};
use crate::session::{StepSource, Turn, TurnCollector};
use crate::telemetry::{Chat, Identity, SpanSink, Telemetry};

pub struct LoggedTelemetry<S> {
    pub telemetry: Telemetry<S>,
    collector: TurnCollector,
    places: LogPlaces,
    /// Known once the agent has given its name.
    has_log: Option<bool>,
}

impl<S> LoggedTelemetry<S> {
    pub fn new(telemetry: Telemetry<S>, identity: Identity, places: &LogPlaces) -> Self {
        let mut collector = TurnCollector::new(identity);
        join_logs(&mut collector, places);
        LoggedTelemetry { telemetry, collector, places: places.clone(), has_log: None }
    }
}

impl<S: SpanSink> Listener for LoggedTelemetry<S> {
    fn hear(&mut self, event: &StepUpdate) {
        if let (None, Some(agent)) = (self.has_log, &event.peers.agent.name) {
            self.has_log = Some(LogJoiner::new(self.places.clone(), None).reads(agent));
            self.collector.peers = event.peers.clone();
        }
        // A turn's model calls are needed at its end, so it must not wait for a snapshot.
        if self.has_log == Some(true) && !matches!(event.detail, crate::conversation::Detail::Snapshot(_)) {
            self.collector.hear(event);
            while let Some(turn) = self.collector.next_turn(true) {
                if turn.has_logged_calls() {
                    self.telemetry.chats_of_next_turn = chats_of(&turn);
                }
            }
        }
        self.telemetry.hear(event);
    }
}

/// Each logged call, and then what the turn reports beyond them, so that they sum to its tokens.
fn chats_of(turn: &Turn) -> Vec<Chat> {
    let mut chats = Vec::new();
    for (step, call) in turn.model_calls().filter(|(step, _)| step.source == StepSource::Log) {
        chats.extend(step.usage().map(|usage| Chat {
            model: step.model().map(String::from),
            tokens: usage.tokens,
            time: Some(step.start.t..step.last_moment().t),
            response_id: call.response_id.clone(),
        }));
    }
    let beyond = turn.unlogged_charges().into_iter();
    chats.extend(beyond.map(|it| Chat { model: it.model.map(String::from), tokens: it.tokens, ..Chat::default() }));
    chats
}
