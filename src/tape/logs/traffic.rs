//! Follows a log's requests and answers, to work out what it leaves unsaid: who sent each line, where a new connection
//! begins, and which requests it lacks.

use super::methods::{INITIALIZE, LOAD, PROMPT, has_marked_result, method_with_result, sender_of};
use super::missing_requests::{HeldWork, UNKNOWN_METHOD, stand_in};
use super::{ItemKind, LogEntry, LogRecord, LogSource, LoggedLine, TimedItem};
use crate::acp::Peer;
use crate::wire::{self, Json, Message, Micros, Side, quote};
use std::collections::{HashMap, VecDeque};

/// Beyond these, the oldest request is forgotten, and no further session is remembered.
const MAX_OPEN_REQUESTS: usize = 1000;
const MAX_SESSIONS: usize = 1000;
/// The updates that only a turn, or the replay of one, sends.
const WORK: [&str; 5] =
    ["user_message_chunk", "agent_message_chunk", "agent_thought_chunk", "tool_call", "tool_call_update"];

#[derive(Default)]
pub struct LogTraffic {
    pub source: LogSource,
    pub ready: VecDeque<LogRecord>,
    /// An IDE writes all its connections to one log. In the other formats a new connection ends the last.
    connections_overlap: bool,
    /// The oldest first.
    open: VecDeque<RequestInLog>,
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
}

struct RequestInLog {
    from: Side,
    /// JSON, as is `alias`.
    id: String,
    /// The id that it was given, because another connection had its own open.
    alias: Option<String>,
    method: String,
    session: Option<String>,
    connection: u64,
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
            let Passed { from, alias } = match &message.method {
                Some(method) => self.take_call(method, message, line.from),
                None => self.take_answer(message, line),
            };
            let mut line = text.to_owned();
            if let Some(alias) = alias {
                line.replace_range(message.id.place_in(text), &alias);
            }
            self.give(LogEntry::Line(from, line));
        });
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
            (Side::Agent, _) => self.hold_work_with_no_request(message, &session),
            _ => {}
        }
        self.note_session(session.clone());
        let Some(id) = id else { return Passed { from, alias: None } };
        let is_taken = self.connections_overlap && self.open.iter().any(|open| open.from == from && open.id == id);
        let alias = is_taken.then(|| {
            self.aliases_made += 1;
            quote(&format!("{}#{}", message.id_text(), self.aliases_made))
        });
        if self.open.len() == MAX_OPEN_REQUESTS {
            self.open.pop_front();
        }
        let (method, connection) = (method.to_owned(), self.source.connections);
        self.open.push_back(RequestInLog { from, id, alias: alias.clone(), method, session, connection });
        Passed { from, alias }
    }

    /// Of a method that either side may send. Outside a turn, an agent seldom asks for anything.
    fn likely_sender(&self, message: &Message) -> Side {
        let cancelled = message.params.get("requestId").given().map(id_json);
        if let Some(request) = self.open.iter().rfind(|open| Some(&open.id) == cancelled.as_ref()) {
            return request.from;
        }
        let is_in_turn = self.held.is_some() || self.open.iter().any(|open| open.method == PROMPT);
        if message.id.given().is_none() || is_in_turn { Side::Agent } else { Side::Client }
    }

    fn take_answer(&mut self, message: &Message, line: &LoggedLine) -> Passed {
        let (id, by_result) = (id_json(message.id), method_with_result(message.result));
        let method = line.answers.as_deref().or(by_result);
        let by_method = method.and_then(|method| sender_of(method, true)).map(Side::other);
        let stated = line.from.or(self.only_side().filter(|side| by_method.is_none_or(|other| other == *side)));
        let request = self.request_answered(&id, stated, method).and_then(|place| self.open.remove(place));
        let from = request.as_ref().map(|request| request.from.other()).or(stated).or(by_method).unwrap_or(Side::Agent);
        self.count_line(Some(from));
        if by_result == Some(INITIALIZE) {
            self.last_agent = Peer::read(&message.result.object()).name;
            self.seen.start_of_turn |= message.result.get("protocolVersion").int() >= Some(2);
        }
        self.note_session(message.result.get("sessionId").str().map(String::from));
        // In a whole conversation, an answer to nothing is a fault that the model should see.
        let may_lack_requests = !self.seen.initialize || self.only_side().is_some();
        if request.is_none() && may_lack_requests && message.id.given().is_some() {
            self.add_missing_request(from.other(), &id, method, message.error.given().is_some());
        }
        Passed { from, alias: request.and_then(|request| request.alias) }
    }

    /// Both sides, and several connections, may have one id open at once. The result's shape then decides. If it does
    /// not, the agent's request is answered before the prompt that waits for it.
    fn request_answered(&self, id: &str, from: Option<Side>, method: Option<&str>) -> Option<usize> {
        let asker = from.map(Side::other).or(method.and_then(|method| sender_of(method, true)));
        let may_be_answered = |open: &RequestInLog| {
            let is_unmarked = from.is_none() && !has_marked_result(&open.method);
            open.id == id && (is_unmarked || asker.is_none_or(|asker| open.from == asker))
        };
        let likelihood = |open: &RequestInLog| {
            let is_of_last_session = open.session.is_none() || open.session == self.last_session;
            let fits = method.map_or(!has_marked_result(&open.method), |method| open.method == method);
            (fits, open.from == Side::Agent, is_of_last_session)
        };
        let candidates = self.open.iter().enumerate().filter(|(_, open)| may_be_answered(open));
        candidates.max_by_key(|(_, open)| likelihood(open)).map(|(place, _)| place)
    }

    fn add_missing_request(&mut self, from: Side, id: &str, method: Option<&str>, is_error: bool) {
        self.source.lacks_requests = true;
        self.seen.answer_to_missing_initialize |= method == Some(INITIALIZE);
        let held = self.held.as_ref().filter(|_| from == Side::Client);
        match held.and_then(|held| held.method_answered(method, is_error)) {
            Some(method) => self.release_after_request(id, method),
            None => {
                let request = stand_in(0, from, id, method.unwrap_or(UNKNOWN_METHOD), self.last_session.as_deref());
                self.give(request.entry);
            }
        }
    }

    fn hold_work_with_no_request(&mut self, message: &Message, session: &Option<String>) {
        let update = message.update.get("sessionUpdate").str().unwrap_or_default();
        if update == "state_update" {
            return self.stop_holding();
        }
        let is_work = WORK.contains(&&*update) || message.id.given().is_some();
        let may_lack_prompt = !self.seen.initialize && !self.seen.start_of_turn;
        let is_asked_for = || self.open.iter().any(|open| open.from == Side::Client && open.session.is_some());
        if let Some(session) = session.clone().filter(|_| is_work && may_lack_prompt && !is_asked_for()) {
            let looks_replayed = update == "user_message_chunk";
            self.held.get_or_insert(HeldWork { session, looks_replayed, records: Vec::new(), bytes: 0 });
        }
    }

    fn release_after_request(&mut self, id: &str, method: &str) {
        let Some(held) = self.held.take() else { return };
        let time = held.records.first().map_or(self.time, |first| first.time);
        self.source.lacks_requests = true;
        self.ready.push_back(stand_in(time, Side::Client, id, method, Some(&held.session)));
        self.ready.extend(held.records);
    }

    /// The log has neither the prompt of the held work nor its answer.
    fn release_as_open_turn(&mut self) {
        self.release_after_request(r#""not-in-log""#, PROMPT);
    }

    fn stop_holding(&mut self) {
        self.seen.start_of_turn = true;
        self.ready.extend(self.held.take().into_iter().flat_map(|held| held.records));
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
        self.open.iter().any(|open| open.method == PROMPT && open.session == *session && is_earlier(open))
    }

    fn restart(&mut self) {
        self.release_as_open_turn();
        self.open.clear();
        self.give(LogEntry::Restart);
    }

    /// The client's own error takes the place of the answer that it was waiting for.
    fn fail_open_request(&mut self, error: String) {
        let place = self.open.iter().position(|open| open.from == Side::Client);
        let Some(request) = place.and_then(|place| self.open.remove(place)) else {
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
        held.bytes += size_of::<LogRecord>();
        if let LogEntry::Line(_, text) | LogEntry::Stderr(text) = &record.entry {
            held.bytes += text.len();
        }
        held.records.push(record);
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

/// The same however the id was spelled.
fn id_json(id: Json) -> String {
    match id.as_id() {
        (true, text) => quote(&text),
        (false, text) => text.into_owned(),
    }
}
