//! Puts what one connection or trace sent into its sessions.

use super::arrivals::{EventRun, PreparedArrivals, read_event};
use super::duplicates::StoredDuplicates;
use super::history_session::{is_same_agent, yield_to_wire};
use crate::conversation::{Moment, Outcome};
use crate::debugger::events::{ACP, Event, SessionRecord, Source, StepBody, Time, events_of, format_time};
use crate::debugger::problem::Result;
use crate::debugger::store::{Connection, EventOrigin, PreparedEvent, Repeat, Tx};
use crate::session::{End, Step, StepKind};
use crate::tape::{LogSource, ParentTape};
use crate::telemetry::ConnectionId;
use crate::wire::{Side, to_hex};
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

/// The events of a step that can have more than one have its id and one of these.
pub const EVENT_SUFFIXES: [&str; 4] = ["", ".result", ".end", ".edit"];
/// A request of no session is looked for in this many of its connection's latest sessions.
const SESSIONS_SEARCHED: usize = 8;
/// No session has this key, so what is sent to it is dropped.
const NO_SESSION: i64 = 0;

pub struct Origin {
    /// The id of the connection or the trace.
    pub id: String,
    pub source: Source,
    pub framework: &'static str,
    /// Empty while unknown, as are the rest.
    pub agent: String,
    /// Names a session until its agent is known.
    pub service: String,
    pub host: String,
    pub user: String,
}

/// The resource attribute that names a session's user.
pub const USER_ATTRIBUTE: &str = "user.name";

impl Origin {
    pub fn of(connection: &Connection, source: Source, host: Option<String>, user: Option<String>) -> Origin {
        let (id, agent) = (connection.id.clone(), connection.agent.clone());
        Origin {
            id,
            source,
            framework: ACP,
            agent,
            service: String::new(),
            host: host.unwrap_or_default(),
            user: user.unwrap_or_default(),
        }
    }
}

impl Origin {
    fn of_events(&self) -> EventOrigin<'_> {
        EventOrigin { id: &self.id, has_step: self.framework == ACP }
    }
}

/// Each session of an ACP connection has this event.
pub fn start_event_id(connection: &str) -> String {
    format!("{connection}.start")
}

/// Another tool's log, and the agent of each of its sessions.
pub struct LogOrigin<'a> {
    pub source: &'a LogSource,
    pub agents: &'a HashMap<String, String>,
}

pub struct SessionWriter<'a> {
    tx: &'a Tx<'a>,
    origin: &'a Origin,
    /// Whether a session that the origin has no link to is made, or else left out.
    pub adds_sessions: bool,
    /// Where the tape branched off, which its sessions remember.
    pub parent: Option<ParentTape>,
    pub log: Option<LogOrigin<'a>>,
    /// Of the steps that are being put.
    is_untimed: bool,
    /// What the origin calls each session, and its key. The name is empty for the stand-in, which is listed under the
    /// connection's id and holds what happened to no session. The next session that begins takes all of that over.
    links: Vec<(String, i64)>,
    /// `None` for one that was deleted.
    sessions: BTreeMap<i64, Option<SessionRecord>>,
    /// By event id. A step goes where its events went.
    placed: HashMap<String, Placed>,
    /// For each session, the steps that `finish` will add to it.
    steps: BTreeMap<i64, Vec<Step>>,
    /// The first session that is named in what is being put.
    first_named: Option<String>,
    /// The origin is being read from its beginning, so an imported start says nothing of how far it has come.
    begins_again: bool,
}

struct Placed {
    session: i64,
    importance: f64,
}

impl<'a> SessionWriter<'a> {
    pub fn new(tx: &'a Tx, origin: &'a Origin) -> Result<SessionWriter<'a>> {
        let links = tx.links(&origin.id)?;
        Ok(SessionWriter {
            tx,
            origin,
            links,
            sessions: BTreeMap::new(),
            placed: HashMap::new(),
            steps: BTreeMap::new(),
            adds_sessions: true,
            parent: None,
            log: None,
            is_untimed: false,
            first_named: None,
            begins_again: false,
        })
    }

    /// Removes all that the origin has sent so far.
    pub fn withdraw(&mut self) -> Result<()> {
        self.begins_again = true;
        for (_, key) in &self.links {
            if let Some(mut session) = self.tx.session_by_key(*key)? {
                let withdrawn = self.tx.take_events(&mut session, &self.origin.id)?;
                self.tx.remove_steps(&mut session, &self.origin.id)?;
                let ended = session.ended_at.map(format_time).unwrap_or_default();
                if withdrawn.iter().any(|event| event.fields().get("timestamp").is(&ended)) {
                    (session.status, session.ended_at) = ("running".into(), None);
                }
                self.tx.save_session(&mut session)?;
            }
        }
        Ok(())
    }

    pub fn put(&mut self, arrivals: PreparedArrivals) -> Result<()> {
        let ids_of = |is_wanted: fn(&Step) -> bool| -> HashSet<&str> {
            arrivals.steps.iter().filter(|step| is_wanted(step)).map(|step| &*step.id).collect()
        };
        let (openings, stderr) = (ids_of(opens_no_session), ids_of(|step| step.kind == StepKind::Stderr));
        let end = arrivals.steps.iter().find(|step| matches!(step.kind, StepKind::ConnectionEnd(_)));
        let unanswered = arrivals.steps.iter().filter(|step| was_left_unanswered(step));
        let cut_off = Vec::from_iter(
            unanswered.filter_map(|step| step.session.clone().or(opens_no_session(step).then(String::new))),
        );
        self.is_untimed = arrivals.steps.iter().any(|step| step.is_untimed);
        self.first_named = arrivals.runs.iter().find_map(|run| run.session.clone().filter(|name| !name.is_empty()));
        for EventRun { session, events } in &arrivals.runs {
            let first = &events[0].event;
            let key = match end {
                _ if openings.contains(&*first.id) => self.key_of("", first.time)?,
                Some(end) if stderr.contains(&*first.id) => self.sessions_hit_by(end, &cut_off)?[0],
                _ => self.key_for(session.as_deref(), &first.id, first.time)?,
            };
            self.put_events(key, events)?;
        }
        let mut failed_calls: Option<RangeInclusive<Time>> = None;
        for step in arrivals.steps {
            if step.agent_tool_call().is_some() && step.is_failure() {
                let (start, end) = (step.start.t as Time, step.last_moment().t as Time);
                let (from, to) = failed_calls.map_or((start, end), RangeInclusive::into_inner);
                failed_calls = Some(from.min(start)..=to.max(end));
            }
            match step.kind {
                StepKind::ConnectionEnd(_) => self.end_connection(&step, &cut_off)?,
                _ => self.put_step(step)?,
            }
        }
        failed_calls.map_or(Ok(()), |during| self.for_duplicates(|stored| stored.mark_client_requests(&during)))
    }

    /// Runs `mark` for each session that has been given something.
    pub fn for_duplicates(&mut self, mark: impl Fn(&mut StoredDuplicates) -> Result<()>) -> Result<()> {
        for session in self.sessions.values_mut().flatten() {
            mark(&mut StoredDuplicates { tx: self.tx, session, origin: self.origin.of_events() })?;
        }
        Ok(())
    }

    /// Whether any session took something. One that was deleted takes nothing.
    pub fn has_stored(&self) -> bool {
        self.sessions.values().any(Option::is_some)
    }

    pub fn finish(mut self) -> Result<()> {
        for mut session in self.sessions.into_values().flatten() {
            let steps = self.steps.remove(&session.key).unwrap_or_default();
            yield_to_wire(self.tx, &mut session, &steps)?;
            self.tx.add_steps(&mut session, &self.origin.id, &steps)?;
            self.tx.save_session(&mut session)?;
        }
        Ok(())
    }

    /// What belongs to no session stays where it began, or else goes to the latest.
    fn key_for(&mut self, session: Option<&str>, id: &str, time: Time) -> Result<i64> {
        let (None, Some(&(_, latest))) = (session.filter(|name| !name.is_empty()), self.links.last()) else {
            return self.key_of(session.unwrap_or_default(), time);
        };
        let recent = Vec::from_iter(self.links.iter().rev().take(SESSIONS_SEARCHED).map(|(_, key)| *key));
        for &key in &recent[1..] {
            if self.tx.session_has_event(key, id)? {
                return Ok(key);
            }
        }
        if self.origin.source != Source::Tape {
            return Ok(latest);
        }
        // A tape that is read again is linked already to the sessions that it has not come to yet.
        for key in recent {
            let has_begun = self.sessions.get(&key).is_some_and(Option::is_some);
            if has_begun || !self.begins_again && self.tx.session_has_event(key, &start_event_id(&self.origin.id))? {
                return Ok(key);
            }
        }
        match self.first_named.clone() {
            Some(name) => self.key_of(&name, time),
            None => Ok(self.links[0].1),
        }
    }

    /// Nothing for a session that was deleted.
    fn session(&mut self, key: i64, time: Time) -> Result<Option<&mut SessionRecord>> {
        if !self.sessions.contains_key(&key) {
            let mut session = self.tx.session_by_key(key)?;
            if let Some(session) = &mut session {
                self.introduce(session, time)?;
            }
            self.sessions.insert(key, session);
        }
        Ok(self.sessions.get_mut(&key).and_then(Option::as_mut))
    }

    fn put_events(&mut self, key: i64, events: &[PreparedEvent]) -> Result<()> {
        let (tx, origin) = (self.tx, self.origin);
        let Some(first) = events.first() else { return Ok(()) };
        let Some(session) = self.session(key, first.event.time)? else { return Ok(()) };
        // A step on a tape changes as it goes on. A span has ended, and whoever may send one may not rewrite another.
        let repeat = if origin.source == Source::Tape { Repeat::Replace } else { Repeat::Ignore };
        let changed = tx.put_events(session, events, origin.of_events(), repeat)?;
        for (PreparedEvent { event, .. }, has_changed) in events.iter().zip(changed) {
            if has_changed || repeat == Repeat::Replace {
                self.placed.insert(event.id.clone(), Placed { session: key, importance: event.importance });
            }
        }
        Ok(())
    }

    fn put_event(&mut self, key: i64, event: &Event) -> Result<()> {
        self.put_events(key, &[PreparedEvent::new(event.clone())])
    }

    fn put_step(&mut self, mut step: Step) -> Result<()> {
        let mut key = None;
        for placed in EVENT_SUFFIXES.iter().filter_map(|suffix| self.placed.get(&format!("{}{suffix}", step.id))) {
            (key, step.importance) = (Some(placed.session), step.importance.max(placed.importance));
        }
        // Some steps of a tape have no event. A span with no new event has been sent before.
        if key.is_none() && self.origin.source == Source::Tape {
            key = Some(self.key_for(step.session.as_deref(), &step.id, step.start.t as Time)?);
        }
        if let Some(key) = key
            && self.session(key, step.start.t as Time)?.is_some()
        {
            self.steps.entry(key).or_default().push(step);
        }
        Ok(())
    }

    /// The sessions that the connection's end is about, of which there is at least one. They are those in which it cut
    /// something off. A crash that cut nothing off is the only session's, or with several the connection's own.
    fn sessions_hit_by(&mut self, end: &Step, cut_off: &[String]) -> Result<Vec<i64>> {
        let time = end.start.t as Time;
        let mut hit = Vec::new();
        for name in cut_off {
            hit.push(self.key_of(name, time)?);
        }
        // The span of a turn may have come before that of its connection.
        for (_, key) in self.links.clone() {
            if self.session(key, time)?.is_some_and(|session| session.was_cut_off_at(time)) {
                hit.push(key);
            }
        }
        if hit.is_empty() {
            hit.push(match self.links.last() {
                Some(&(_, latest)) if self.links.len() == 1 || !end.is_failure() => latest,
                _ => self.key_of("", time)?,
            });
        }
        Ok(hit)
    }

    /// Every session of the connection ends. `cut_off` names those in which a request was left unanswered.
    fn end_connection(&mut self, step: &Step, cut_off: &[String]) -> Result<()> {
        let hit = self.sessions_hit_by(step, cut_off)?;
        for (_, key) in self.links.clone() {
            let step = if hit.contains(&key) { step.clone() } else { for_idle_session(step) };
            for fields in events_of(&step, StepBody::default()) {
                self.placed.remove(&step.id);
                self.put_event(key, &read_event(&fields, None)?)?;
            }
            if self.placed.contains_key(&step.id) {
                self.put_step(step)?;
            }
        }
        Ok(())
    }

    /// Tells a session who its agent is, and gives it the start of an ACP connection if it lacks that.
    fn introduce(&mut self, session: &mut SessionRecord, time: Time) -> Result<()> {
        let Origin { id, source, framework, agent, host, user, .. } = self.origin;
        if *framework != ACP && !session.is_only_traced() {
            return Ok(());
        }
        let only_adds = *source == Source::Spans && session.framework == ACP && session.source != Source::Log;
        if !agent.is_empty() && (!only_adds && self.log.is_none() || session.agent_name.is_empty()) {
            session.agent_name = agent.clone();
        }
        for (name, label) in [("host", host), ("user", user)] {
            if !label.is_empty() && (!only_adds || !session.config.contains_key(name)) {
                session.config.insert(name.into(), json!(label));
            }
        }
        if *framework != ACP {
            return Ok(());
        }
        if let Some(ParentTape { tape, turn, .. }) = &self.parent {
            session.config.insert("parent".into(), json!({"tape": tape, "turn": turn}));
        }
        if let Some(log) = &self.log {
            session.set_log(log.source);
        }
        if self.is_untimed {
            session.set_untimed();
        }
        if session.is_only_traced() {
            // The agent's own spans came first, and their end is not the connection's.
            (session.framework, session.status, session.ended_at) = (ACP.into(), "running".into(), None);
        }
        session.source = if session.source == Source::Tape { Source::Tape } else { *source };
        let at = Moment { t: time as u64, record: 0 };
        let mut start =
            Step { id: start_event_id(id), start: at, end: Some(End { at, outcome: Outcome::Ok }), ..Step::default() };
        start.is_untimed = self.is_untimed;
        start.set(StepKind::ConnectionStart, "connection", String::new());
        for fields in events_of(&start, StepBody::default()) {
            let event = read_event(&fields, None)?;
            if self.tx.put_event(session, &event, self.origin.of_events(), Repeat::Ignore)? {
                self.steps.entry(session.key).or_default().push(Step { importance: event.importance, ..start.clone() });
            }
        }
        Ok(())
    }

    fn key_of(&mut self, name: &str, time: Time) -> Result<i64> {
        let name = &crate::log::printable(crate::acp::first_chars(name, 200));
        if let Some((_, key)) = self.links.iter().find(|(known, _)| known == name) {
            return Ok(*key);
        }
        if !self.adds_sessions && !name.is_empty() {
            return Ok(NO_SESSION);
        }
        let key = self.claim(if name.is_empty() { &self.origin.id } else { name }, time)?;
        self.tx.link(&self.origin.id, name, key)?;
        let stand_in = self.links.pop_if(|(name, _)| name.is_empty()).map(|(_, key)| key);
        self.links.push((name.into(), key));
        let Some(stand_in) = stand_in.filter(|stand_in| *stand_in != key) else { return Ok(key) };
        self.tx.unlink(&self.origin.id, "")?;
        if let Some(mut stand_in) = self
            .sessions
            .remove(&stand_in)
            .flatten()
            .map_or_else(|| self.tx.session_by_key(stand_in), |it| Ok(Some(it)))?
        {
            let mut steps = self.tx.steps_of_origin(&stand_in, &self.origin.id)?;
            steps.extend(self.steps.remove(&stand_in.key).unwrap_or_default());
            // A `session/new` that is still open may be another session's. It comes again when it is answered.
            let mut open = HashSet::new();
            for step in steps.iter().filter(|step| opens_no_session(step)) {
                if step.end.is_none() {
                    open.insert(step.id.clone())
                } else {
                    open.remove(&step.id)
                };
            }
            steps.retain(|step| !open.contains(&step.id));
            for stored in self.tx.take_events(&mut stand_in, &self.origin.id)? {
                let event = Event::of_text(&stored.text)?;
                if !open.contains(&event.id) {
                    self.put_events(key, &[PreparedEvent::new(event)])?;
                }
            }
            self.steps.entry(key).or_default().extend(steps);
            self.tx.remove_steps(&mut stand_in, &self.origin.id)?;
            // Others may have added to it, or have had its id first.
            let is_empty = stand_in.events == 0 && self.tx.checkpoints(&stand_in, 0)?.is_empty();
            if is_empty && stand_in.source != Source::Api && stand_in.fix_note.is_none() {
                self.tx.delete_session(stand_in.key)?;
            } else {
                self.tx.save_session(&mut stand_in)?;
            }
        }
        Ok(key)
    }

    /// The session of that id, unless another agent or host has it.
    fn claim(&self, name: &str, time: Time) -> Result<i64> {
        let Origin { source, framework, agent, service, host, .. } = self.origin;
        let differ = |ours: &str, theirs: &str| !ours.is_empty() && !theirs.is_empty() && ours != theirs;
        let is_anothers = |session: &SessionRecord| {
            let their_host = session.config.get("host").and_then(Value::as_str).unwrap_or_default();
            let is_own_log = session.source == Source::Log && is_same_agent(agent, &session.agent_name);
            *framework == ACP
                && !is_own_log
                && (session.source == Source::Api
                    || session.framework == ACP && (differ(agent, &session.agent_name) || differ(host, their_host)))
        };
        let mut id = name.to_owned();
        if (self.log.is_some() || self.is_untimed) && name != self.origin.id {
            // A tape, or another copy of the log, may tell of the same turns, and there is no telling which are the same.
            id += &format!("~{}", crate::acp::first_chars(&self.origin.id, 8));
        }
        let mut found = self.tx.find_session(&id)?;
        if found.as_ref().is_some_and(is_anothers) {
            id += &format!("~{}", to_hex(&ConnectionId::of_bytes(format!("{agent}\n{host}").as_bytes()).0[..4]));
            found = self.tx.find_session(&id)?;
        }
        if let Some(session) = found {
            return Ok(session.key);
        }
        let mut session = SessionRecord::new(id, *source, time);
        (session.agent_name, session.framework) = (service.clone(), (*framework).into());
        if let Some(agent) = self.log.as_ref().and_then(|log| log.agents.get(name)) {
            session.agent_name = agent.clone();
        }
        self.tx.save_session(&mut session)?;
        Ok(session.key)
    }
}

/// A `session/new` that has failed, or has no answer yet, is no part of the sessions before it.
fn opens_no_session(step: &Step) -> bool {
    step.session.is_none() && step.kind == StepKind::Request(Side::Client) && step.name == "session/new"
}

fn was_left_unanswered(step: &Step) -> bool {
    step.outcome() == Some(Outcome::Unfinished) && (step.is_turn() || step.kind == StepKind::Request(Side::Client))
}

fn for_idle_session(connection_end: &Step) -> Step {
    let mut step = Step { error: String::new(), ..connection_end.clone() };
    step.end = Some(End { at: step.start, outcome: Outcome::Ok });
    if let StepKind::ConnectionEnd(end) = &mut step.kind {
        end.session_was_idle = true;
    }
    step
}
