//! A whole tape in memory, with each answer tied to its request and each line to the request that caused it.

use super::open_requests::{Id, OpenRequests, id_of, session_of};
use super::{CANCEL, PROMPT, opens_session};
use crate::tape::Reader;
use crate::wire::{self, Entry, Json, Message, Micros, Record, Side};
use std::collections::HashMap;
use std::io;

#[derive(Default)]
pub struct Script {
    is_untimed: bool,
    pub(super) steps: Vec<ScriptLine>,
    /// When the client hung up, or else when the tape ends.
    pub(super) end: Micros,
    /// The status of an agent that failed before anybody told it to go, and the request that it was working on.
    pub(super) crash: Option<(i32, Option<usize>)>,
    pub(super) is_v2: bool,
}

/// One message, or one line of noise.
pub(super) struct ScriptLine {
    pub t: Micros,
    pub from: Side,
    /// As it crossed the wire, with its line end.
    pub line: Vec<u8>,
    /// The message's JSON. Noise has none.
    pub text: String,
    pub method: Option<String>,
    pub has_id: bool,
    pub session: Option<String>,
    /// A request's answer, or an answer's request.
    pub partner: Option<usize>,
    /// The client's request that this is part of the reply to.
    pub cause: Option<usize>,
}

impl ScriptLine {
    pub fn json(&self) -> Json<'_> {
        Json::parse(&self.text).unwrap_or_default()
    }

    pub fn read(&self, mut then: impl FnMut(&Message)) {
        wire::read_line(&self.text, &mut |message| then(message));
    }

    pub fn is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// Whether a guard added this line, and neither peer sent it.
    pub fn is_from_guard(&self) -> bool {
        let json = self.json();
        crate::acp::is_from_guard(json.get("params").or(json.get("result")).get("_meta"))
    }

    pub fn is_request(&self) -> bool {
        self.has_id && self.method.is_some()
    }
}

impl Script {
    pub fn read(tape: &mut Reader) -> io::Result<Script> {
        let mut draft = ScriptBuilder::default();
        while tape.next(|record, text| draft.record(record, text))?.is_some() {}
        Ok(Script { is_v2: draft.activity.is_v2, is_untimed: tape.header.identity.is_untimed, ..draft.script })
    }

    /// The working folders of the recorded sessions.
    pub fn folders(&self) -> impl Iterator<Item = String> {
        let openings = self.steps.iter().filter(|step| step.method.as_deref().is_some_and(opens_session));
        openings.filter_map(|step| step.json().at(&["params", "cwd"]).str().map(String::from))
    }

    pub(super) fn answer(&self, request: usize) -> Option<&ScriptLine> {
        self.steps[request].partner.map(|answer| &self.steps[answer])
    }

    /// Names a step so that the user can find it on the tape.
    pub(super) fn describe(&self, index: usize) -> String {
        let step = &self.steps[index];
        match (&step.method, step.partner) {
            (None, Some(request)) => format!("the answer to {}", self.describe(request)),
            (method, _) if self.is_untimed => {
                format!("the {} in message {}", method.as_deref().unwrap_or("line"), index + 1)
            }
            (method, _) => format!("the {} at {:.1} s", method.as_deref().unwrap_or("line"), step.t as f64 / 1e6),
        }
    }

    /// The session that a request opened.
    pub(super) fn opened_by(&self, request: usize) -> Option<String> {
        let named = self.answer(request).and_then(|answer| answer.json().at(&["result", "sessionId"]).str());
        named.map(String::from).or_else(|| self.steps[request].session.clone())
    }
}

#[derive(Default)]
struct ScriptBuilder {
    script: Script,
    activity: OpenRequests,
    agent_requests: HashMap<Id, usize>,
    latest_request: Option<usize>,
    /// For each session, its last prompt or else the request that opened it.
    latest_in: HashMap<String, usize>,
    hung_up: bool,
}

impl ScriptBuilder {
    fn record(&mut self, Record { t, entry }: Record, text: &str) {
        if !self.hung_up {
            self.script.end = t;
        }
        match entry {
            Entry::Line { from, bytes, eol } => {
                self.line(t, from, [bytes, if eol { b"\n" } else { b"" }].concat(), text)
            }
            Entry::Eof(Side::Client) | Entry::Signal(_) => self.hung_up = true,
            Entry::Exit(status) if status != 0 && !self.hung_up => {
                self.script.crash = Some((status, self.cause(&None)))
            }
            _ => {}
        }
    }

    fn line(&mut self, t: Micros, from: Side, line: Vec<u8>, text: &str) {
        let first = self.script.steps.len();
        wire::read_line(text, &mut |message| self.message(t, from, message));
        let cause = self.cause(&None).filter(|_| from == Side::Agent);
        match &mut self.script.steps[first..] {
            [] => {
                let (text, method, session, partner) = Default::default();
                self.script.steps.push(ScriptLine {
                    t,
                    from,
                    line,
                    text,
                    method,
                    has_id: false,
                    session,
                    partner,
                    cause,
                });
            }
            [only] => only.line = line,
            // The members of a batch go their own ways.
            batch => batch.iter_mut().for_each(|step| step.line = format!("{}\n", step.text).into_bytes()),
        }
    }

    fn message(&mut self, t: Micros, from: Side, message: &Message) {
        let (index, session, has_id) = (self.script.steps.len(), session_of(message), !message.id.is_absent());
        let method = message.method.as_deref();
        let (mut cause, mut partner) = (None, None);
        match (from, method) {
            (Side::Agent, _) => {
                cause = self.cause(&session);
                partner = self.activity.agent_said(message);
                cause = partner.or(cause);
                if method.is_some() && has_id {
                    self.agent_requests.insert(id_of(message.id), index);
                }
                if let Some((opened, request)) = message.result.get("sessionId").str().zip(partner) {
                    self.latest_in.insert(opened.into(), request);
                }
            }
            (Side::Client, None) => {
                partner = self.agent_requests.remove(&id_of(message.id));
                cause = partner.and_then(|request| self.script.steps[request].cause);
            }
            (Side::Client, Some(method)) => {
                if matches!(method, PROMPT | CANCEL) {
                    cause = self.activity.turn_in(&session);
                }
                if has_id {
                    self.activity.client_asked(index, message);
                    self.latest_request = Some(index);
                    let leads = method == PROMPT || opens_session(method);
                    self.latest_in.extend(session.clone().filter(|_| leads).map(|session| (session, index)));
                }
            }
        }
        if let Some(request) = partner {
            self.script.steps[request].partner = Some(index);
        }
        let (line, text, method) = (Vec::new(), message.json().raw().to_owned(), method.map(String::from));
        self.script.steps.push(ScriptLine { t, from, line, text, method, has_id, session, partner, cause });
    }

    /// The wire does not say what an update is in reply to, so this is the likeliest request.
    fn cause(&self, session: &Option<String>) -> Option<usize> {
        let in_session = || self.latest_in.get(session.as_ref()?).copied();
        let elsewhere = || self.activity.turns().next().or(self.activity.open.last()).map(|open| open.step);
        self.activity.turn_in(session).or_else(in_session).or_else(elsewhere).or(self.latest_request)
    }
}
