//! `invoke_agent` and `chat` spans.

use super::messages::Transcript;
use super::{Attributes, Instrument, Span, SpanKind, SpanSink, Telemetry, Value, metrics};
use crate::acp::{Cost, Tokens, Usage};
use crate::conversation::{Outcome, Peers, StepUpdate, Subagent, TurnTracker};

/// What a `chat` span tells of: one model call, or else a sum of a turn's tokens.
#[derive(Default)]
pub struct Chat {
    pub model: Option<String>,
    pub tokens: Tokens,
    /// In microseconds since the Unix epoch. Only a model call has it.
    pub time: Option<std::ops::Range<u64>>,
    pub response_id: Option<String>,
}

impl<S: SpanSink> Telemetry<S> {
    pub(super) fn turn(&mut self, event: &StepUpdate, turn: &TurnTracker) {
        let (step, agent) = (event.step, event.peers.agent.name.as_deref());
        let mut span = self.span(event, named("invoke_agent", agent), "session/prompt");
        span.kind = SpanKind::Client;
        let split = self.duration(event).and(step.turn.as_ref()).map(|link| link.split().millis().map(Some));
        let [user_ms, tools_ms, agent_ms] = split.unwrap_or_default();
        let first_token = turn.first_token.filter(|_| !self.identity.is_untimed);
        span.attributes
            .set("gen_ai.operation.name", "invoke_agent")
            .maybe("gen_ai.provider.name", provider(event.peers))
            .maybe("gen_ai.agent.name", agent)
            .maybe("gen_ai.agent.id", agent)
            .maybe("gen_ai.agent.version", event.peers.agent.version.as_deref())
            .maybe("gen_ai.request.model", turn.model.as_deref())
            .maybe("gen_ai.response.finish_reasons", turn.stop_reason.as_deref().map(Value::List))
            .maybe("acp.project", step.project.as_deref().filter(|_| self.level.titles))
            .maybe("acp.mode", turn.mode.as_deref())
            .maybe("acp.session.title", turn.session_title.as_deref().filter(|_| self.level.content))
            .maybe("acp.time_to_first_token_ms", first_token.map(|micros| micros / 1000))
            .maybe("acp.time.user_ms", user_ms)
            .maybe("acp.time.tools_ms", tools_ms)
            .maybe("acp.time.agent_ms", agent_ms)
            .maybe("acp.context.used", turn.context.map(|context| context.used))
            .maybe("acp.context.size", turn.context.and_then(|context| context.size))
            .maybe(
                "acp.turn.cancel_requested",
                step.turn.as_ref().is_some_and(|link| link.cancel_requested()).then_some(true),
            )
            .maybe("acp.turn.empty", (step.outcome == Outcome::Ok && !turn.has_output).then_some(true))
            .maybe("acp.turn.unprompted", turn.prompt.is_none().then_some(true));
        add_peers(&mut span.attributes, event.peers);
        add_cost(&mut span.attributes, turn.cost.as_ref());
        let failure = turn.air_failure.as_ref();
        span.attributes.maybe("acp.failure.category", failure.and_then(|failure| failure.category.as_deref()));
        let reason = failure.filter(|_| self.level.content).map_or("the agent reported a failure", |it| &it.title);
        self.conclude(&mut span, event, Some("session ended unexpectedly"), ("agent_error", reason));
        if let Some(gathered) = self.gathered.get(&step.id).filter(|_| self.level.content) {
            gathered.transcript.add_to_turn(&mut span.attributes, step, turn);
        }
        if let Some(usage) = &turn.usage {
            add_tokens(&mut span.attributes, usage.tokens, "gen_ai.usage.cache_write.input_tokens");
            span.attributes.set("acp.usage.basis", usage.basis.name());
        }
        let sums = turn.usage.as_ref().map(|usage| sums_by_model(usage, turn)).unwrap_or_default();
        let calls = std::mem::take(&mut self.chats_of_next_turn);
        self.chats(event, &span, turn, if calls.is_empty() { &sums } else { &calls });
        sums.iter().for_each(|sum| self.measure_tokens(event, sum.model.as_deref(), sum.tokens));
        self.measure_turn(event, &span, turn);
        self.finish(span, step.id);
    }

    /// Viewers price only `chat` spans, so the turn's usage is repeated on them.
    fn chats(&mut self, event: &StepUpdate, parent: &Span, turn: &TurnTracker, chats: &[Chat]) {
        for (nth, chat) in chats.iter().enumerate() {
            let model = chat.model.as_deref();
            let mut span = self.span(event, named("chat", model), "session/prompt");
            (span.kind, span.parent_id, span.parent_is_remote) = (SpanKind::Client, Some(parent.span_id), false);
            span.span_id = self.identity.id.extra_span_id(event.step.id, nth);
            span.links.clear();
            span.attributes
                .set("gen_ai.operation.name", "chat")
                .maybe("gen_ai.provider.name", provider(event.peers))
                .maybe("gen_ai.request.model", model)
                .maybe("gen_ai.response.id", chat.response_id.as_deref());
            if let Some(time) = &chat.time {
                (span.start, span.end) = (time.start.saturating_mul(1000), time.end.saturating_mul(1000));
            } else {
                let basis = turn.usage.as_ref().map(|usage| usage.basis.name());
                span.attributes.set("acp.aggregate", true).maybe("acp.usage.basis", basis);
            }
            // Phoenix and Langfuse know only the older name of the cache write.
            add_tokens(&mut span.attributes, chat.tokens, "gen_ai.usage.cache_creation.input_tokens");
            if let Some(gathered) = self.gathered.get(&event.step.id).filter(|_| self.level.content && nth == 0) {
                gathered.transcript.add_to_chat(&mut span.attributes, event.step, turn);
            }
            self.sink.span(&span);
        }
    }

    fn measure_turn(&mut self, event: &StepUpdate, span: &Span, turn: &TurnTracker) {
        let mut labels = labels(event.peers, turn.model.as_deref());
        if let Some(first_token) = turn.first_token.filter(|_| !self.identity.is_untimed) {
            self.metrics.record(&metrics::FIRST_TOKEN, &labels, first_token as f64 / 1e6);
        }
        if let Some(cost) = &turn.cost {
            let currency = cost.currency.as_deref().map(|currency| ("acp.cost.currency", currency));
            self.metrics.record(
                &metrics::COST,
                &Vec::from_iter(labels.iter().cloned().chain(currency.map(owned))),
                cost.amount,
            );
        }
        labels.push(owned(("acp.outcome", event.step.outcome.name())));
        labels.extend(span.attributes.get("error.type").and_then(Value::text).map(|kind| owned(("error.type", kind))));
        for instrument in [&metrics::OPERATION_DURATION, &metrics::TURN_DURATION] {
            self.measure_duration(instrument, &labels, event);
        }
    }

    fn measure_tokens(&mut self, event: &StepUpdate, model: Option<&str>, tokens: Tokens) {
        let with = |label| Vec::from_iter(labels(event.peers, model).into_iter().chain([owned(label)]));
        for (kind, count) in [("input", tokens.input), ("output", tokens.output)] {
            count.into_iter().for_each(|count| {
                self.metrics.record(&metrics::TOKEN_USAGE, &with(("gen_ai.token.type", kind)), count as f64)
            });
        }
        let counts = [
            tokens.input.unwrap_or(0),
            tokens.output.unwrap_or(0),
            tokens.cache_read,
            tokens.cache_write,
            tokens.reasoning,
        ];
        let counters: &'static [Instrument] = &metrics::TOKEN_COUNTERS;
        for (counter, count) in counters.iter().zip(counts).filter(|(_, count)| *count > 0) {
            self.metrics.record(counter, &with(("gen_ai.token.modality", "unknown")), count as f64);
        }
    }

    pub(super) fn subagent(&mut self, event: &StepUpdate, subagent: &Subagent) {
        let mut span = self.span(event, "invoke_agent subagent".into(), "session/update");
        span.attributes
            .set("gen_ai.operation.name", "invoke_agent")
            .set("gen_ai.agent.name", "subagent")
            .set("acp.subagent.session_id", &*subagent.session)
            .maybe("acp.subagent.title", subagent.title.as_deref().filter(|_| self.level.titles))
            .maybe("gen_ai.response.finish_reasons", subagent.stop_reason.as_deref().map(Value::List))
            .maybe("acp.context.used", subagent.context.map(|context| context.used))
            .maybe("acp.context.size", subagent.context.and_then(|context| context.size));
        add_cost(&mut span.attributes, subagent.cost.as_ref());
        if let Some(usage) = &subagent.usage {
            add_tokens(&mut span.attributes, usage.tokens, "gen_ai.usage.cache_write.input_tokens");
            span.attributes.set("acp.usage.basis", usage.basis.name());
        }
        self.conclude(&mut span, event, None, ("agent_error", "the subagent reported a failure"));
        self.sink.span(&span);
    }

    /// The transcript that a step belongs in: its turn's, unless a subagent did it.
    pub(super) fn transcript(&mut self, event: &StepUpdate) -> Option<&mut Transcript> {
        let turn = event
            .step
            .turn
            .as_ref()
            .map(|turn| turn.id)
            .filter(|&turn| self.level.content && event.step.parent == Some(turn))?;
        self.gathered.get_mut(&turn).map(|gathered| &mut gathered.transcript)
    }
}

fn sums_by_model(usage: &Usage, turn: &TurnTracker) -> Vec<Chat> {
    let split = usage.by_model.iter().filter_map(|row| Some((Some(row.model.clone()), row.tokens?)));
    let whole = usage.by_model.is_empty().then(|| (turn.model.clone(), usage.tokens));
    split.chain(whole).map(|(model, tokens)| Chat { model, tokens, ..Chat::default() }).collect()
}

pub(super) fn add_peers<'a>(attributes: &mut Attributes<'a>, peers: &'a Peers) {
    attributes
        .maybe("acp.agent.version", peers.agent.version.as_deref())
        .maybe("acp.client.name", peers.client.name.as_deref())
        .maybe("acp.client.version", peers.client.version.as_deref());
}

fn add_tokens(attributes: &mut Attributes, tokens: Tokens, cache_write_key: &'static str) {
    let reported = |share: u64| (share > 0).then_some(share);
    attributes
        .maybe("gen_ai.usage.input_tokens", tokens.input)
        .maybe("gen_ai.usage.output_tokens", tokens.output)
        .maybe("gen_ai.usage.cache_read.input_tokens", reported(tokens.cache_read))
        .maybe(cache_write_key, reported(tokens.cache_write))
        .maybe("gen_ai.usage.reasoning.output_tokens", reported(tokens.reasoning));
}

fn add_cost<'a>(attributes: &mut Attributes<'a>, cost: Option<&'a Cost>) {
    attributes.maybe("acp.cost.amount", cost.map(|cost| cost.amount));
    attributes.maybe("acp.cost.currency", cost.and_then(|cost| cost.currency.as_deref()));
}

fn named(operation: &str, subject: Option<&str>) -> String {
    subject.map_or(operation.to_owned(), |subject| format!("{operation} {subject}"))
}

fn provider(peers: &Peers) -> Option<String> {
    peers.agent.name.as_ref().map(|name| format!("acp.{name}"))
}

fn labels(peers: &Peers, model: Option<&str>) -> Vec<metrics::Label<'static>> {
    let known = [
        ("gen_ai.operation.name", Some("invoke_agent".to_owned())),
        ("gen_ai.provider.name", provider(peers)),
        ("gen_ai.agent.name", peers.agent.name.clone()),
        ("gen_ai.request.model", model.map(String::from)),
    ];
    known.into_iter().filter_map(|(key, value)| Some((key, value?.into()))).collect()
}

fn owned((key, value): (&'static str, &str)) -> metrics::Label<'static> {
    (key, value.to_owned().into())
}
