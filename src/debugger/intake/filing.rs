//! Puts what one connection or trace sent into its sessions.

use crate::debugger::model::{ACP, Event, Session, Source, Time, format_time, within_depth};
use crate::debugger::problem::Result;
use crate::debugger::store::{Connection, Repeat, Tx};
use crate::privacy::Scrubber;
use crate::telemetry::ConnectionId;
use crate::wire::to_hex;
use serde_json::{Value, json};
use std::collections::BTreeMap;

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
}

impl Origin {
    pub fn of(connection: &Connection, source: Source, host: Option<String>) -> Origin {
        let (id, agent) = (connection.id.clone(), connection.agent.clone());
        Origin { id, source, framework: ACP, agent, service: String::new(), host: host.unwrap_or_default() }
    }
}

/// Each session of an ACP connection has this event.
pub fn start_event_id(connection: &str) -> String {
    format!("{connection}.start")
}

pub struct Filing<'a> {
    tx: &'a Tx<'a>,
    origin: &'a Origin,
    /// What the origin calls each session, and its key. The name is empty for the stand-in, which holds the
    /// events of a connection that has no session yet.
    links: Vec<(String, i64)>,
    /// `None` for one that was deleted.
    sessions: BTreeMap<i64, Option<Session>>,
}

impl<'a> Filing<'a> {
    pub fn new(tx: &'a Tx, origin: &'a Origin) -> Result<Filing<'a>> {
        Ok(Filing { tx, origin, links: tx.links(&origin.id)?, sessions: BTreeMap::new() })
    }

    /// Removes all that the origin has sent so far.
    pub fn withdraw(&mut self) -> Result<()> {
        for (_, key) in &self.links {
            if let Some(mut session) = self.tx.session_by_key(*key)? {
                let withdrawn = self.tx.take_events(&mut session, &self.origin.id)?;
                let ended = session.ended_at.map(format_time).unwrap_or_default();
                if withdrawn.iter().any(|event| event.fields().get("timestamp").is(&ended)) {
                    (session.status, session.ended_at) = ("running".into(), None);
                }
                self.tx.save_session(&mut session)?;
            }
        }
        Ok(())
    }

    /// An event of no session goes to the latest; the connection's end goes to all.
    pub fn put(&mut self, session: Option<&str>, event: &Value, scrubber: Option<&mut Scrubber>) -> Result<()> {
        let (text, ends_all) = (event.to_string(), event["acp"]["step"] == "connection");
        let text = within_depth(&text);
        let event = Event::of_text(&scrubber.map_or((&*text).into(), |scrubber| scrubber.line(&text)))?;
        let keys = match (session.filter(|name| !name.is_empty()), self.links.last()) {
            (None, Some(_)) if ends_all => self.links.iter().map(|(_, key)| *key).collect(),
            (None, Some((_, latest))) => vec![*latest],
            (name, _) => vec![self.key_of(name.unwrap_or_default(), event.time)?],
        };
        keys.into_iter().try_for_each(|key| self.put_in(key, &event))
    }

    pub fn put_all(&mut self, mut events: Vec<(Option<String>, Value)>, scrubber: &mut Scrubber) -> Result<()> {
        events.sort_by(|(_, a), (_, b)| a["timestamp"].as_str().cmp(&b["timestamp"].as_str()));
        events.iter().try_for_each(|(session, event)| self.put(session.as_deref(), event, Some(scrubber)))
    }

    /// The sessions that have been given something.
    pub fn touched(&mut self) -> impl Iterator<Item = &mut Session> {
        self.sessions.values_mut().flatten()
    }

    pub fn finish(self) -> Result<()> {
        self.sessions.into_values().flatten().try_for_each(|mut session| self.tx.save_session(&mut session))
    }

    fn put_in(&mut self, key: i64, event: &Event) -> Result<()> {
        if !self.sessions.contains_key(&key) {
            let mut session = self.tx.session_by_key(key)?;
            session.iter_mut().try_for_each(|session| self.introduce(session, event.time))?;
            self.sessions.insert(key, session);
        }
        let session = self.sessions.get_mut(&key).and_then(Option::as_mut);
        // A step on a tape changes as it goes on. A span has ended, and whoever may send one may not rewrite another.
        let repeat = if self.origin.source == Source::Tape { Repeat::Replace } else { Repeat::Ignore };
        session.map_or(Ok(()), |session| self.tx.put_event(session, event, &self.origin.id, repeat))
    }

    /// Tells a session who its agent is, and gives it the start of an ACP connection if it lacks that.
    fn introduce(&self, session: &mut Session, time: Time) -> Result<()> {
        let Origin { id, source, framework, agent, host, .. } = self.origin;
        if *framework != ACP && !session.is_only_traced() {
            return Ok(());
        }
        let only_adds = *source == Source::Spans && session.framework == ACP;
        if !agent.is_empty() && (!only_adds || session.agent_name.is_empty()) {
            session.agent_name = agent.clone();
        }
        if !host.is_empty() && (!only_adds || !session.config.contains_key("host")) {
            session.config.insert("host".into(), json!(host));
        }
        if *framework != ACP {
            return Ok(());
        }
        if session.is_only_traced() {
            // The agent's own spans came first, and their end is not the connection's.
            (session.framework, session.status, session.ended_at) = (ACP.into(), "running".into(), None);
        }
        session.source = if session.source == Source::Tape { Source::Tape } else { *source };
        let start = json!({
            "id": start_event_id(id), "event_type": "agent_start", "name": "connection", "timestamp": format_time(time),
            "acp": {"step": "connection", "connection": id},
        });
        self.tx.put_event(session, &Event::of_text(&start.to_string())?, id, Repeat::Ignore)
    }

    fn key_of(&mut self, name: &str, time: Time) -> Result<i64> {
        let name = &crate::log::printable(crate::acp::first_chars(name, 200));
        if let Some((_, key)) = self.links.iter().find(|(known, _)| known == name) {
            return Ok(*key);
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
            let events = self.tx.take_events(&mut stand_in, &self.origin.id)?;
            events.iter().try_for_each(|event| self.put_in(key, &Event::of_text(&event.text)?))?;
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
        let is_anothers = |session: &Session| {
            let their_host = session.config.get("host").and_then(Value::as_str).unwrap_or_default();
            *framework == ACP
                && (session.source == Source::Api
                    || session.framework == ACP && (differ(agent, &session.agent_name) || differ(host, their_host)))
        };
        let mut id = name.to_owned();
        let mut found = self.tx.find_session(&id)?;
        if found.as_ref().is_some_and(is_anothers) {
            id += &format!("~{}", to_hex(&ConnectionId::of_bytes(format!("{agent}\n{host}").as_bytes()).0[..4]));
            found = self.tx.find_session(&id)?;
        }
        if let Some(session) = found {
            return Ok(session.key);
        }
        let mut session = Session::new(id, *source, time);
        (session.agent_name, session.framework) = (service.clone(), (*framework).into());
        self.tx.save_session(&mut session)?;
        Ok(session.key)
    }
}
