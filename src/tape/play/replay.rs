//! Stands in for the agent. Each request of the client's starts the part of the tape that replied to its like,
//! so the client may ask in any order.

use super::activity::{Id, id_of, session_of};
use super::renames::Renames;
use super::script::{Script, Step};
use super::{CANCEL, INTERNAL_ERROR, NEW_SESSION, Next, Output, PERMISSION, PROMPT, QUESTION, SECOND};
use super::{failure, opens_session, success, value};
use crate::acp::{self, METHOD_NOT_FOUND};
use crate::wire::{self, Json, Message, Micros, Reading, Side};
use serde_json::{Value, json};
use std::collections::{HashMap, HashSet, VecDeque};

/// How long the client gets to do what the recorded one did, unless that takes a person.
const PATIENCE: Micros = 3 * SECOND;

/// Requests whose answer says nothing, so that one can be given without a recording.
const FORMALITIES: [&str; 5] = ["authenticate", "auth/login", "session/set_mode", "session/set_model", "session/close"];

pub struct Replay<'s> {
    pub output: Output,
    script: &'s Script,
    pace: bool,
    /// The steps that follow from each request that the client has not made yet.
    replies: HashMap<Option<usize>, VecDeque<usize>>,
    /// Those requests, by method.
    unasked: HashMap<&'s str, VecDeque<usize>>,
    playing: Vec<Exchange>,
    /// The recorded client's steps that the live one has taken, or is excused.
    taken: HashSet<usize>,
    /// Our requests that the client has yet to answer.
    asked: HashMap<Id, usize>,
    capabilities: Value,
    renames: Renames,
    input_ended: bool,
}

/// A request, and what remains of the tape's reply to it. What the agent said unasked has no request.
#[derive(Default)]
struct Exchange {
    request: Option<usize>,
    /// The client's id for the request, until it is answered.
    id: Option<String>,
    session: Option<String>,
    steps: VecDeque<usize>,
    /// When its last step was taken, live and on the tape.
    live: Micros,
    recorded: Micros,
}

impl<'s> Replay<'s> {
    pub fn new(script: &'s Script, pace: bool) -> Self {
        let (mut replies, mut unasked) = (HashMap::<_, VecDeque<_>>::new(), HashMap::<_, VecDeque<_>>::new());
        for (index, step) in script.steps.iter().enumerate() {
            if step.from == Side::Agent || step.cause.is_some() {
                replies.entry(step.cause).or_default().push_back(index);
            }
            if let Some(method) = step.method.as_deref().filter(|_| step.from == Side::Client && step.has_id) {
                unasked.entry(method).or_default().push_back(index);
            }
        }
        let playing = vec![Exchange { steps: replies.remove(&None).unwrap_or_default(), ..Exchange::default() }];
        let (output, taken, asked, capabilities, renames, input_ended) = Default::default();
        Replay { output, script, pace, replies, unasked, playing, taken, asked, capabilities, renames, input_ended }
    }

    pub fn hear(&mut self, now: Micros, line: &str) {
        let reading = wire::read_line(line, &mut |message| match message.method.as_deref() {
            None => self.answered(message),
            Some(CANCEL) if message.id.is_absent() => self.cancelled(&session_of(message)),
            Some(_) if message.id.is_absent() => {}
            Some(method) => self.requested(now, method, message),
        });
        if reading == Reading::Noise {
            self.output.note("the client sent a line that is not a message".into());
        }
    }

    pub fn end_of_input(&mut self) {
        self.input_ended = true;
    }

    /// Plays all that is due, in the tape's order. It ends with an exit status.
    pub fn play(&mut self, now: Micros) -> Next<i32> {
        loop {
            let dues = self.playing.iter().enumerate().filter_map(|(at, exchange)| Some((at, self.due(exchange)?)));
            let place = |at: &usize| self.playing[*at].steps.front().copied().unwrap_or(usize::MAX);
            let Some(at) = dues.clone().filter(|(_, due)| *due <= now).map(|(at, _)| at).min_by_key(place) else {
                return if self.input_ended { self.leave() } else { Next::Wait(dues.map(|(_, due)| due).min()) };
            };
            if let Some(index) = self.playing[at].steps.pop_front() {
                self.step(now, at, index);
                continue;
            }
            let exchange = self.playing.remove(at);
            if let Some(status) = self.crash_after(&exchange) {
                self.output.note(format!("the recorded agent exited here, with status {status}"));
                return Next::End(status);
            }
            if let Some((id, request)) = exchange.id.zip(exchange.request).filter(|_| !self.input_ended) {
                let problem = format!("the tape has no answer to {}", self.script.describe(request));
                self.output.send(&failure(&id, INTERNAL_ERROR, &problem));
                self.output.note(problem);
            }
        }
    }

    /// When to take the exchange's next step. Never, while a person is being asked.
    fn due(&self, exchange: &Exchange) -> Option<Micros> {
        let paced = |t: Micros| exchange.live + if self.pace { t.saturating_sub(exchange.recorded) } else { 0 };
        let Some(&index) = exchange.steps.front().filter(|_| !self.input_ended) else {
            return Some(match self.crash_after(exchange) {
                _ if self.input_ended => 0,
                Some(_) => paced(self.script.end),
                None if exchange.id.is_some() => paced(self.script.end) + PATIENCE,
                None => 0,
            });
        };
        let step = &self.script.steps[index];
        let request = step.partner.map(|request| &self.script.steps[request]);
        match step.from {
            Side::Agent => Some(paced(step.t)),
            Side::Client if self.taken.contains(&index) => Some(0),
            Side::Client if request.is_some_and(|request| request.is(PERMISSION) || request.is(QUESTION)) => None,
            Side::Client => Some(paced(step.t) + PATIENCE),
        }
    }

    fn crash_after(&self, exchange: &Exchange) -> Option<i32> {
        self.script.crash.filter(|(_, cause)| *cause == exchange.request).map(|(status, _)| status)
    }

    fn step(&mut self, now: Micros, at: usize, index: usize) {
        let (step, exchange) = (&self.script.steps[index], &mut self.playing[at]);
        // Counting from when the step was due keeps small delays from adding up.
        let on_time = exchange.live + step.t.saturating_sub(exchange.recorded);
        (exchange.live, exchange.recorded) = (if step.from == Side::Agent { on_time.min(now) } else { now }, step.t);
        if step.from == Side::Client {
            if !self.taken.contains(&index) && !self.input_ended {
                self.output.note(format!("the client left out {}; going on without it", self.script.describe(index)));
            }
        } else if step.is_request() {
            self.ask(index);
        } else {
            let id = exchange.id.take_if(|_| step.partner.is_some());
            self.send(step, id.as_deref());
        }
    }

    fn ask(&mut self, index: usize) {
        let step = &self.script.steps[index];
        let needs = match step.method.as_deref().unwrap_or_default() {
            "fs/read_text_file" => Some("/fs/readTextFile"),
            "fs/write_text_file" => Some("/fs/writeTextFile"),
            QUESTION => Some("/elicitation"),
            method => method.starts_with("terminal/").then_some("/terminal"),
        };
        let offered = |path| self.capabilities.pointer(path).is_some_and(|offer| !offer.is_null() && *offer != false);
        if needs.is_none_or(offered) {
            self.asked.insert(id_of(step.json().get("id")), index);
            self.send(step, None);
        } else {
            self.taken.extend(step.partner);
            self.output.note(format!(
                "the client lacks the capability for {}, so that is left out",
                self.script.describe(index)
            ));
        }
    }

    /// Sends the recorded bytes, changed only in the id and in what was renamed.
    fn send(&mut self, step: &Step, id: Option<&str>) {
        let mut text = step.text.clone();
        if let Some(id) = id {
            let old = step.json().get("id").raw();
            let start = old.as_ptr().addr() - step.text.as_ptr().addr();
            text.replace_range(start..start + old.len(), id);
        }
        let text = self.renames.apply(&text);
        if text == step.text {
            self.output.bytes.extend_from_slice(&step.line);
        } else {
            self.output.bytes.extend_from_slice(wire::decode(&step.line).replacen(&step.text, &text, 1).as_bytes());
        }
    }

    fn requested(&mut self, now: Micros, method: &str, message: &Message) {
        if method == "initialize" {
            self.capabilities = value(message.params.get("clientCapabilities").or(message.params.get("capabilities")));
        }
        let Some(request) = self.claim(method, message) else {
            return self.improvise(method, message.id.raw());
        };
        self.taken.insert(request);
        self.compare(request, message);
        let mut exchange = Exchange {
            request: Some(request),
            id: Some(message.id.raw().to_owned()),
            session: session_of(message),
            steps: self.replies.remove(&Some(request)).unwrap_or_default(),
            live: now,
            recorded: self.script.steps[request].t,
        };
        if opens_session(method) {
            self.open_session(request, method, message, &mut exchange);
        } else if let Some((recorded, live)) =
            self.script.steps[request].session.as_ref().zip(exchange.session.as_ref())
        {
            self.renames.id(recorded, live);
        }
        self.playing.push(exchange);
    }

    /// Takes the first recorded request with the same prompt, or else with the same method, or else to the same end.
    fn claim(&mut self, method: &str, message: &Message) -> Option<usize> {
        let others = [NEW_SESSION, "session/load", "session/resume"].into_iter().filter(|_| opens_session(method));
        let found = std::iter::once(method)
            .chain(others)
            .find(|name| self.unasked.get(name).is_some_and(|all| !all.is_empty()))?;
        let (candidates, prompt) = (self.unasked.get_mut(found)?, value(message.params.get("prompt")));
        let same =
            candidates.iter().position(|&request| recorded_prompt(self.script, &self.renames, request) == prompt);
        candidates.remove(same.unwrap_or(0))
    }

    fn compare(&mut self, request: usize, message: &Message) {
        let version = self.script.answer(request).and_then(|step| step.json().at(&["result", "protocolVersion"]).int());
        if let Some((recorded, offered)) = version.zip(message.params.get("protocolVersion").int())
            && offered < recorded
        {
            self.output.note(format!("the client speaks ACP version {offered}, and the tape is in version {recorded}"));
        }
        if recorded_prompt(self.script, &self.renames, request) != value(message.params.get("prompt")) {
            self.output.note(format!(
                "the client's prompt is not on the tape; playing the reply to {}",
                self.script.describe(request)
            ));
        }
    }

    fn open_session(&mut self, request: usize, method: &str, message: &Message, exchange: &mut Exchange) {
        let (step, recorded) = (&self.script.steps[request], self.script.opened_by(request));
        if let Some((recorded, live)) = step.json().at(&["params", "cwd"]).str().zip(message.params.get("cwd").str()) {
            self.renames.folder(&recorded, &live);
        }
        if let Some((recorded, live)) =
            recorded.as_ref().zip(exchange.session.as_ref()).filter(|_| method != "session/fork")
        {
            self.renames.id(recorded, live);
        }
        if step.is(method) {
            return;
        }
        self.output.note(format!("the client sent {method} in place of {}", self.script.describe(request)));
        // A new session has no history to be told, and needs an id.
        if let Some(answer) = step.partner.filter(|_| method == NEW_SESSION)
            && let Some(result) = self.script.steps[answer].json().get("result").given()
        {
            let mut result = value(result).as_object().cloned().unwrap_or_default();
            result.insert("sessionId".into(), recorded.into());
            self.output.send(&success(message.id.raw(), &Value::from(result).to_string()));
            exchange.id = None;
            exchange.steps.retain(|&index| index > answer);
        }
    }

    /// Answers a request that the tape does not have, or has no more of.
    fn improvise(&mut self, method: &str, id: &str) {
        let alike =
            |&request: &usize| self.script.steps[request].from == Side::Client && self.script.steps[request].is(method);
        let last = (0..self.script.steps.len()).rfind(alike);
        let remedy = if let Some(answer) = last.filter(|_| method != PROMPT).and_then(|last| self.script.answer(last)) {
            self.send(answer, Some(id));
            "the last such answer again"
        } else if FORMALITIES.contains(&method) {
            self.output.send(&success(id, "{}"));
            "an empty answer"
        } else {
            let code = if method == PROMPT { INTERNAL_ERROR } else { METHOD_NOT_FOUND };
            self.output.send(&failure(id, code, &format!("the tape has no further {method}")));
            "an error"
        };
        self.output.note(format!("the client sent a {method} that is not on the tape, and got {remedy}"));
    }

    fn answered(&mut self, message: &Message) {
        let Some(request) = self.asked.remove(&id_of(message.id)) else { return };
        let Some(answer) = self.script.steps[request].partner else { return };
        self.taken.insert(answer);
        let recorded = self.script.steps[answer].json().get("result");
        if let Some((recorded, live)) = recorded.get("terminalId").str().zip(message.result.get("terminalId").str()) {
            self.renames.id(&recorded, &live);
        }
        let gist = |result: Json| {
            (result.is_absent(), acp::label(result.at(&["outcome", "optionId"]).or(result.get("action"))))
        };
        if gist(recorded) != gist(message.result) {
            self.output.note(format!(
                "the client answered {} differently; the tape goes on as recorded",
                self.script.describe(request)
            ));
        }
    }

    /// A turn that was cancelled on the tape too plays on to its recorded end. Any other stops here.
    fn cancelled(&mut self, session: &Option<String>) {
        let script = self.script;
        let is_end = |step: &Step| step.json().at(&["params", "update", "state"]).is("idle");
        let is_turn = |exchange: &Exchange| {
            let working = exchange.id.is_some() || exchange.steps.iter().any(|&index| is_end(&script.steps[index]));
            exchange.session == *session
                && working
                && exchange.request.is_some_and(|request| script.steps[request].is(PROMPT))
        };
        let turns = self.playing.iter().filter(|exchange| is_turn(exchange));
        let mut cancels =
            turns.flat_map(|turn| &turn.steps).filter(|&&index| script.steps[index].is(CANCEL)).peekable();
        if cancels.peek().is_some() {
            let first = cancels.find(|index| !self.taken.contains(index)).copied();
            return self.taken.extend(first);
        }
        for turn in self.playing.extract_if(.., |exchange| is_turn(exchange)) {
            let result = if script.is_v2 { r#"{"messageId":"cancelled"}"# } else { r#"{"stopReason":"cancelled"}"# };
            turn.id.iter().for_each(|id| self.output.send(&success(id, result)));
            if script.is_v2 {
                let update = json!({"sessionUpdate": "state_update", "state": "idle", "stopReason": "cancelled"});
                let params = json!({"sessionId": session, "update": update});
                self.output.send(&json!({"jsonrpc": "2.0", "method": "session/update", "params": params}).to_string());
            }
            self.output.note("the client cancelled a turn that goes on in the tape; the rest of it is left out".into());
        }
    }

    fn leave(&mut self) -> Next<i32> {
        let unasked = self.unasked.values().flatten();
        if let Some(&first) = unasked.clone().min() {
            let (count, first) = (unasked.count(), self.script.describe(first));
            self.output.note(format!("the client never made {count} of the tape's requests, the first being {first}"));
        }
        Next::End(0)
    }
}

fn recorded_prompt(script: &Script, renames: &Renames, request: usize) -> Value {
    serde_json::from_str(&renames.apply(script.steps[request].json().at(&["params", "prompt"]).raw()))
        .unwrap_or_default()
}
