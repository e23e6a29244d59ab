//! Follows a log's requests and answers, to work out what it leaves unsaid: who sent each line, where a new connection
//! begins, and which requests it lacks.

use super::agent_marks::marked_agent;
use super::methods::{INITIALIZE, LOAD, PROMPT, method_with_result, sender_of};
use super::missing_requests::{HeldWork, UNKNOWN_ID, UNKNOWN_METHOD, introduction, is_work, stand_in};
use super::open_requests::{AnswerClues, RequestInLog, UnansweredInLog};
use super::{ItemKind, LogEntry, LogRecord, LogSource, LoggedLine, TimedItem};
use crate::acp::Peer;
use crate::wire::{self, Json, Message, Micros, Side, quote};
use std::collections::{HashMap, VecDeque};

/// Beyond this, no further session is remembered.
const MAX_SESSIONS: usize = 1000;

#[derive(Default)]
pub struct LogTraffic {
    pub source: LogSource,
    pub ready: VecDeque<LogRecord>,
    /// An IDE writes all its connections to one log. In the other formats a new connection ends the last.
    connections_overlap: bool,
    open: UnansweredInLog,
    held: Option<HeldWork>,
    seen: SeenSoFar,
    time: Micros,
    last_session: Option<String>,
    last_agent: Option<String>,
    /// By session, the agent that had started last when it was first named.
    agent_of_session: HashMap<String, String>,
    aliases_made: u64,
}

#[derive(Default)]
struct SeenSoFar {
    /// Of the lines whose sender is certain.
    client_lines: u64,
    agent_lines: u64,
    stated_direction: bool,
    initialize: bool,
    /// From here on, the log itself marks where turns begin.
    start_of_turn: bool,
    answer_to_missing_initialize: bool,
    /// In an answer to `initialize`, or by its mark.
    which_agent: bool,
}

impl LogTraffic {
    pub fn new(source: LogSource, connections_overlap: bool) -> LogTraffic {
        LogTraffic { source, connections_overlap, ..LogTraffic::default() }
    }

    pub fn take(&mut self, item: TimedItem) {
        self.time = self.time.max(item.time);
        match item.kind {
            ItemKind::Line(line) => self.take_line(&line),
            ItemKind::Stderr(text) => self.give(LogEntry::Stderr(text)),
            ItemKind::GaveUp(error) => self.fail_open_request(error),
            ItemKind::Restart => self.restart(),
            ItemKind::Damaged(number) => self.give(LogEntry::Damaged(number)),
        }
        self.source.only_side = self.only_side();
    }

    pub fn finish(&mut self) {
        self.release_as_open_turn();
        if !self.seen.stated_direction && self.seen.client_lines == 0 && self.seen.agent_lines > 0 {
            self.source.only_side = Some(Side::Agent);
        }
    }

    /// No client goes on without an answer to `initialize`, and no agent gives one unasked.
    fn only_side(&self) -> Option<Side> {
        let SeenSoFar { client_lines, agent_lines, initialize, answer_to_missing_initialize, .. } = self.seen;
        if initialize && client_lines > self.source.connections && agent_lines == 0 {
            Some(Side::Client)
        } else {
            (answer_to_missing_initialize && client_lines == 0 && !self.seen.stated_direction).then_some(Side::Agent)
        }
    }

    fn take_line(&mut self, line: &LoggedLine) {
        self.seen.stated_direction |= line.from.is_some();
        let mut messages = Vec::new();
        if !wire::too_deep(&line.text) {
            wire::read_line(&line.text, &mut |message| messages.push(message.json().raw()));
        }
        match messages[..] {
            [] => self.give(LogEntry::Line(line.from.unwrap_or(Side::Agent), line.text.clone())),
            [_] => self.take_message(&line.text, line),
            _ => messages.into_iter().for_each(|message| self.take_message(message, line)),
        }
    }

    /// `text` holds one message of the line.
    fn take_message(&mut self, text: &str, line: &LoggedLine) {
        wire::read_line(text, &mut |message| {
            self.name_agent_by_mark(message);
            let passed = match &message.method {
                Some(method) => Some(self.take_call(method, message, line.from)),
                None => self.take_answer(message, line),
            };
            let Some(Passed { from, alias }) = passed else { return };
            let mut line = text.to_owned();
            if let Some(alias) = alias {
                line.replace_range(message.id.place_in(text), &alias);
            }
            self.give(LogEntry::Line(from, line));
        });
    }

    /// The introduction goes before all that has not been passed on yet.
    fn name_agent_by_mark(&mut self, message: &Message) {
        if self.seen.which_agent || self.seen.initialize {
            return;
        }
        let Some(agent) = marked_agent(message) else { return };
        (self.seen.which_agent, self.source.lacks_agent) = (true, false);
        let earliest = self.ready.front().map(|first| first.time).or(self.held.as_ref().and_then(HeldWork::began));
        for entry in introduction(agent).into_iter().rev() {
            self.ready.push_front(LogRecord { time: earliest.unwrap_or(self.time), entry });
        }
    }

    /// A request or a notification.
    fn take_call(&mut self, method: &str, message: &Message, stated: Option<Side>) -> Passed {
        let id = message.id.given().map(id_json);
        let certain = stated.or(sender_of(method, id.is_some()));
        self.count_line(certain);
        let from = certain.or(self.only_side()).unwrap_or_else(|| self.likely_sender(message));
        let session = message.params.get("sessionId").str().map(String::from);
        match (from, method) {
            (Side::Client, INITIALIZE) => self.begin_connection(),
            (Side::Client, PROMPT) => self.stop_holding(),
            (Side::Client, LOAD | "session/resume") if self.has_turn_of_earlier_connection(&session) => self.restart(),
            (Side::Agent, _) => self.hold_work_with_no_request(message, session.as_deref()),
            _ => {}
        }
        self.note_session(session.clone());
        let Some(id) = id else { return Passed { from, alias: None } };
        let is_taken =
            self.connections_overlap && self.open.newest_first().any(|open| open.from == from && open.id == id);
        let alias = is_taken.then(|| {
            self.aliases_made += 1;
            quote(&format!("{}#{}", message.id_text(), self.aliases_made))
        });
        let (method, connection) = (method.to_owned(), self.source.connections);
        self.open.add(RequestInLog { from, id, alias: alias.clone(), method, session, connection });
        Passed { from, alias }
    }

    /// Of a method that either side may send. Outside a turn, an agent seldom asks for anything.
    fn likely_sender(&self, message: &Message) -> Side {
        let cancelled = message.params.get("requestId").given().map(id_json);
        if let Some(request) = self.open.newest_first().find(|open| Some(&open.id) == cancelled.as_ref()) {
            return request.from;
        }
        let is_in_turn = self.held.is_some() || self.open.newest_first().any(|open| open.method == PROMPT);
        if message.id.given().is_none() || is_in_turn { Side::Agent } else { Side::Client }
    }

    /// Nothing if the answer is left out.
    fn take_answer(&mut self, message: &Message, line: &LoggedLine) -> Option<Passed> {
        let (id, by_result) = (id_json(message.id), method_with_result(message.result));
        let method = line.answers.as_deref().or(by_result);
        let by_method = method.and_then(|method| sender_of(method, true)).map(Side::other);
        let stated = line.from.or(self.only_side().filter(|side| by_method.is_none_or(|other| other == *side)));
        let clues = AnswerClues { id: &id, from: stated, method, last_session: self.last_session.as_deref() };
        let request = self.open.take_answered(&clues);
        let from = request.as_ref().map(|request| request.from.other()).or(stated).or(by_method).unwrap_or(Side::Agent);
        self.count_line(Some(from));
        if by_result == Some(INITIALIZE) {
            self.seen.which_agent = true;
            self.last_agent = Peer::read(&message.result.object()).name;
            self.seen.start_of_turn |= message.result.get("protocolVersion").int() >= Some(2);
        }
        self.source.lacks_agent |= from == Side::Agent && !self.seen.which_agent && by_result == Some(PROMPT);
        self.note_session(message.result.get("sessionId").str().map(String::from));
        // In a whole conversation, an answer to nothing is a fault that the model should see.
        let may_lack_requests = !self.seen.initialize || self.only_side().is_some();
        if request.is_none() && may_lack_requests && message.id.given().is_some() {
            self.source.lacks_requests = true;
            // Without its request, the client's answer is of no call, and its error would be blamed on the connection.
            // A receipt is not needed, since in v2 the session's state tells where a turn begins.
            if from == Side::Client || is_receipt(message) {
                return None;
            }
            self.add_missing_request(&id, method, message);
        }
        Some(Passed { from, alias: request.and_then(|request| request.alias) })
    }

    fn add_missing_request(&mut self, id: &str, method: Option<&str>, answer: &Message) {
        self.seen.answer_to_missing_initialize |= method == Some(INITIALIZE);
        if let Some(held) = &mut self.held
            && let Some(method) = held.method_answered(answer, method)
        {
            if answer.result.get("stopReason").is("cancelled") {
                held.add_cancel();
            }
            self.release_after_request(id, method);
        } else {
            self.give(stand_in(id, method.unwrap_or(UNKNOWN_METHOD), self.last_session.as_deref()));
        }
    }

    fn hold_work_with_no_request(&mut self, message: &Message, session: Option<&str>) {
        if message.update.get("sessionUpdate").is("state_update") {
            return self.stop_holding();
        }
        let may_lack_prompt = !self.seen.initialize && !self.seen.start_of_turn;
        let Some(session) = session.filter(|_| may_lack_prompt && is_work(message)) else { return };
        let is_asked_for = self.open.newest_first().any(|open| open.from == Side::Client && open.session.is_some());
        if !is_asked_for {
            self.held.get_or_insert_with(|| HeldWork::new(session, message)).note_work(message);
        }
    }

    fn release_after_request(&mut self, id: &str, method: &str) {
        let Some(held) = self.held.take() else { return };
        self.source.lacks_requests = true;
        self.ready.extend(held.after_request(id, method));
    }

    /// The log has neither the prompt of the held work nor its answer.
    fn release_as_open_turn(&mut self) {
        self.release_after_request(UNKNOWN_ID, PROMPT);
    }

    fn stop_holding(&mut self) {
        self.seen.start_of_turn = true;
        self.ready.extend(self.held.take().into_iter().flat_map(HeldWork::into_records));
    }

    fn begin_connection(&mut self) {
        self.release_as_open_turn();
        if !self.connections_overlap && self.seen.client_lines + self.seen.agent_lines > 1 {
            self.restart();
        }
        self.seen.initialize = true;
        self.source.connections += 1;
    }

    fn has_turn_of_earlier_connection(&self, session: &Option<String>) -> bool {
        let is_earlier = |open: &RequestInLog| open.connection < self.source.connections;
        self.open.newest_first().any(|open| open.method == PROMPT && open.session == *session && is_earlier(open))
    }

    fn restart(&mut self) {
        self.release_as_open_turn();
        self.open = UnansweredInLog::default();
        self.give(LogEntry::Restart);
    }

    /// The client's own error takes the place of the answer that it was waiting for.
    fn fail_open_request(&mut self, error: String) {
        let Some(request) = self.open.take_oldest_from(Side::Client) else {
            return self.give(LogEntry::Stderr(error));
        };
        self.count_line(Some(Side::Agent));
        self.give(LogEntry::Line(Side::Agent, format!(r#"{{"jsonrpc":"2.0","id":{},"error":{error}}}"#, request.id)));
    }

    fn note_session(&mut self, session: Option<String>) {
        let Some(session) = session else { return };
        if let Some(agent) = self.last_agent.as_ref().filter(|_| self.connections_overlap) {
            match self.agent_of_session.get(&session) {
                Some(own) => self.source.mixes_agents |= own != agent,
                None if self.agent_of_session.len() < MAX_SESSIONS => {
                    self.agent_of_session.insert(session.clone(), agent.clone());
                }
                None => {}
            }
        }
        self.last_session = Some(session);
    }

    fn count_line(&mut self, from: Option<Side>) {
        self.seen.client_lines += u64::from(from == Some(Side::Client));
        self.seen.agent_lines += u64::from(from == Some(Side::Agent));
    }

    fn give(&mut self, entry: LogEntry) {
        let record = LogRecord { time: self.time, entry };
        let Some(held) = &mut self.held else { return self.ready.push_back(record) };
        held.add(record);
        if held.is_full() {
            self.stop_holding();
        }
    }
}

/// How a message is passed on.
struct Passed {
    from: Side,
    /// The id to give it in place of its own.
    alias: Option<String>,
}

/// In ACP v2, a prompt is answered as soon as it is accepted.
fn is_receipt(answer: &Message) -> bool {
    answer.result.get("messageId").given().is_some() && answer.result.get("stopReason").given().is_none()
}

/// The same however the id was spelled.
fn id_json(id: Json) -> String {
    match id.as_id() {
        (true, text) => quote(&text),
        (false, text) => text.into_owned(),
    }
}
