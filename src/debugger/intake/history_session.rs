//! One session from an agent's own log, on its way to the store. A turn that was also wrapped is kept as the wire
//! showed it, whichever of the two comes first.

use super::arrivals::Arrivals;
use super::history::Depth;
use super::tape::TapeListener;
use crate::agent_log::LogKeeper;
use crate::agent_log::history::{LoggedSession, LoggedTurn, TrafficLine};
use crate::conversation::{Conversation, Options, Silence};
use crate::debugger::events::{ACP, Counters, Event, SessionRecord, Source, Time};
use crate::debugger::problem::Result;
use crate::debugger::store::{EventOrigin, PreparedEvent, Repeat, Tx};
use crate::privacy::Scrubber;
use crate::session::{Step, StepKind, usage_of};
use crate::telemetry::{ConnectionId, Identity};
use crate::wire::{Entry, Micros, Record};
use std::collections::{HashMap, HashSet};

const ORIGIN: EventOrigin<'static> = EventOrigin { id: "history", has_step: true };
/// An agent logs a prompt within this long of getting it.
const PROMPT_DELAY: Micros = 30_000_000;

pub struct PreparedSession {
    id: String,
    agent: &'static str,
    turns: Vec<PreparedTurn>,
}

struct PreparedTurn {
    /// The turn's own is the first.
    steps: Vec<Step>,
    events: Vec<PreparedEvent>,
}

impl PreparedSession {
    pub fn new(session: &LoggedSession, may_be_running: bool, depth: Depth) -> Result<PreparedSession> {
        let (mut turns, mut scrubber) = (Vec::new(), Scrubber::default());
        for (place, turn) in session.turns.iter().enumerate() {
            let seed = format!("{} {place} {}", session.id, turn.start);
            let identity =
                Identity { id: ConnectionId::of_bytes(seed.as_bytes()), started: turn.start, ..Identity::default() };
            let mut listener = TapeListener::new(identity);
            listener.makes_events = depth == Depth::Events;
            let mut conversation = Conversation::new(Options::new(true, None), listener);
            session.retell(turn, &mut |TrafficLine { t, from, text }| {
                let record = Record { t, entry: Entry::Line { from, bytes: text.as_bytes(), eol: true } };
                scrubber.record(record, |record, text| conversation.feed(record, text));
            });
            if !may_be_running || place + 1 < session.turns.len() {
                conversation.close(0);
            }
            turns.extend(PreparedTurn::new(session, turn, conversation.listener().take())?);
        }
        Ok(PreparedSession { id: session.id.clone(), agent: session.agent_name(), turns })
    }

    pub fn step_count(&self) -> usize {
        self.turns.iter().map(|turn| turn.steps.len()).sum()
    }

    /// Replaces what an earlier reading stored. A session that has expired begins again only if its log `has_changed`.
    pub fn save(mut self, tx: &Tx, has_changed: bool) -> Result<()> {
        let Some(mut session) = self.claim(tx, has_changed)? else { return Ok(()) };
        if session.has_history {
            tx.take_events(&mut session, ORIGIN.id)?;
            tx.remove_steps(&mut session, ORIGIN.id)?;
        }
        if session.source != Source::Log {
            let mut wrapped = WrappedTurns::default();
            tx.steps_since(&session, 0, &mut |step| wrapped.add(&step))?;
            self.turns.retain(|turn| !wrapped.has(&turn.steps));
        }
        let (mut steps, mut events) = (Vec::new(), Vec::new());
        for turn in self.turns {
            steps.extend(turn.steps);
            events.extend(turn.events);
        }
        store(tx, &mut session, &steps, &events)?;
        tx.save_session(&mut session)
    }

    fn is_anothers(&self, session: &SessionRecord) -> bool {
        let is_other_agent = !session.agent_name.is_empty() && !is_same_agent(&session.agent_name, self.agent);
        session.source == Source::Api || session.framework == ACP && is_other_agent
    }

    /// Nothing for a session that was deleted, or has no turn.
    fn claim(&self, tx: &Tx, may_begin: bool) -> Result<Option<SessionRecord>> {
        let Some(first) = self.turns.first() else { return Ok(None) };
        if let Some(key) = tx.linked_session(ORIGIN.id, &self.id)? {
            return tx.session_by_key(key);
        }
        if !may_begin || tx.was_session_deleted(&self.id)? {
            return Ok(None);
        }
        let mut id = self.id.clone();
        let mut found = tx.find_session(&id)?;
        if found.as_ref().is_some_and(|it| self.is_anothers(it)) {
            id += "~log";
            found = tx.find_session(&id)?;
        }
        let mut session = found.unwrap_or_else(|| SessionRecord::new(id, Source::Log, first.steps[0].start.t as Time));
        if session.key == 0 || session.is_only_traced() {
            (session.source, session.agent_name, session.framework) = (Source::Log, self.agent.into(), ACP.into());
            tx.save_session(&mut session)?;
        }
        tx.link(ORIGIN.id, &self.id, session.key)?;
        Ok(Some(session))
    }
}

impl PreparedTurn {
    fn new(session: &LoggedSession, turn: &LoggedTurn, mut arrivals: Arrivals) -> Result<Option<PreparedTurn>> {
        // The handshake and the connection's end were made up, to carry the turn.
        let mut steps = std::mem::take(&mut arrivals.steps);
        steps.retain(|step| step.is_turn() || step.parent.is_some());
        let Some(StepKind::Turn(details)) = steps.first_mut().map(|step| &mut step.kind) else { return Ok(None) };
        // A log has each message whole, so it cannot show when the agent was silent.
        (details.first_token, details.idle_silence, details.tool_silence) =
            (None, Silence::default(), Silence::default());
        let mut events = Vec::from_iter(arrivals.prepare(None)?.runs.into_iter().flat_map(|run| run.events));
        let ids = ids_of(&steps);
        events.retain(|prepared| ids.contains(step_of_event(&prepared.event.id)));
        let importances: HashMap<&str, f64> = events.iter().map(|it| (&*it.event.id, it.event.importance)).collect();
        for step in &mut steps {
            let of_events = super::writer::EVENT_SUFFIXES
                .iter()
                .filter_map(|suffix| importances.get(&*format!("{}{suffix}", step.id)));
            step.importance = of_events.copied().fold(0.0, f64::max);
        }
        steps.extend(session.model_calls(turn, &steps));
        Ok(Some(PreparedTurn { steps, events }))
    }
}

/// A log names no adapter, so it is that of any agent whose name has Claude or Codex in it.
pub fn is_same_agent(one: &str, other: &str) -> bool {
    LogKeeper::of(one).is_some() && LogKeeper::of(one) == LogKeeper::of(other)
}

/// Removes the turns from the agent's log that `steps`, which have just come from the wire, tell of too.
pub fn yield_to_wire(tx: &Tx, session: &mut SessionRecord, steps: &[Step]) -> Result<()> {
    if !session.has_history || !steps.iter().any(Step::is_turn) {
        return Ok(());
    }
    let mut wrapped = WrappedTurns::default();
    steps.iter().for_each(|step| wrapped.add(step));
    let logged = tx.steps_of_origin(session, ORIGIN.id)?;
    let kept = Vec::from_iter(turns_in(&logged).filter(|turn| !wrapped.has(turn))).concat();
    if kept.len() == logged.len() {
        return Ok(());
    }
    let (ids, mut events) = (ids_of(&kept), Vec::new());
    for stored in tx.take_events(session, ORIGIN.id)? {
        let event = Event::of_text(&stored.text)?;
        if ids.contains(step_of_event(&event.id)) {
            events.push(PreparedEvent::new(event));
        }
    }
    tx.remove_steps(session, ORIGIN.id)?;
    store(tx, session, &kept, &events)
}

fn store(tx: &Tx, session: &mut SessionRecord, steps: &[Step], events: &[PreparedEvent]) -> Result<()> {
    tx.put_events(session, events, ORIGIN, Repeat::Replace)?;
    tx.add_steps(session, ORIGIN.id, steps)?;
    session.has_history = !steps.is_empty();
    // Counters come from events, which may not be there yet, and which lack the tokens of a turn that failed.
    session.stated = Counters::default();
    for turn in turns_in(steps) {
        let counters = Counters {
            total_tokens: usage_of(turn).map_or(0, |usage| usage.tokens.total() as i64),
            tool_calls: turn.iter().filter_map(Step::agent_tool_call).count() as i64,
            llm_calls: 1,
            errors: turn.iter().filter(|step| step.is_failure()).count() as i64,
            total_cost_usd: 0.0,
        };
        session.stated.add(counters, 1);
    }
    let (Some(first), Some(last)) = (steps.first(), turns_in(steps).next_back()) else { return Ok(()) };
    let start = first.start.t as Time;
    session.started_at = session.started_at.min(start);
    session.updated_at = last.iter().map(|step| step.last_moment().t as Time).fold(session.updated_at, Time::max);
    if !first.title.is_empty() && session.title.as_ref().is_none_or(|(time, _)| start < *time) {
        session.title = Some((start, first.title.clone()));
    }
    if session.source == Source::Log {
        session.ended_at = last[0].end.map(|end| end.at.t as Time);
        let ending = if last[0].is_failure() { "error" } else { "completed" };
        session.status = session.ended_at.map_or("running", |_| ending).into();
    }
    Ok(())
}

fn turns_in(steps: &[Step]) -> impl DoubleEndedIterator<Item = &[Step]> {
    steps.chunk_by(|_, next| !next.is_turn())
}

fn ids_of(steps: &[Step]) -> HashSet<&str> {
    steps.iter().map(|step| step.id.as_str()).collect()
}

fn step_of_event(id: &str) -> &str {
    id.split('.').next().unwrap_or(id)
}

/// What a tape or a proxy's spans have of a session.
#[derive(Default)]
struct WrappedTurns {
    /// By id, the latest copy of each turn's own step.
    turns: HashMap<String, Step>,
}

impl WrappedTurns {
    fn add(&mut self, step: &Step) {
        if step.is_turn() {
            self.turns.insert(step.id.clone(), step.clone());
        }
    }

    /// `logged` has the steps of one turn. Like a model call, it is placed by its middle.
    fn has(&self, logged: &[Step]) -> bool {
        let start = logged[0].start.t;
        let middle = start.midpoint(logged[0].last_moment().t);
        self.turns.values().any(|turn| match turn.end {
            Some(end) => (turn.start.t..=end.at.t).contains(&middle),
            None => middle >= turn.start.t && start < turn.start.t.saturating_add(PROMPT_DELAY),
        })
    }
}
