//! Finds what the live client says on the tape, and makes do where it is not there.

use super::{Exchange, Replay};
use crate::acp::{self, METHOD_NOT_FOUND};
use crate::tape::play::open_requests::{id_of, session_of};
use crate::tape::play::renames::Renames;
use crate::tape::play::script::{Script, ScriptLine};
use crate::tape::play::{CANCEL, INTERNAL_ERROR, NEW_SESSION, PROMPT, failure, opens_session, success, value};
use crate::wire::{self, Json, Message, Micros, Reading, Side};
use serde_json::{Value, json};

/// Requests whose answer says nothing, so that one can be given without a recording.
const FORMALITIES: [&str; 5] = ["authenticate", "auth/login", "session/set_mode", "session/set_model", "session/close"];

impl Replay<'_> {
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

    fn requested(&mut self, now: Micros, method: &str, message: &Message) {
        let Some(request) = self.claim(method, message) else {
            return self.improvise(method, message.id.raw());
        };
        self.taken.insert(request);
        if method == "initialize" {
            let offers = |params: Json| value(params.get("clientCapabilities").or(params.get("capabilities")));
            self.capabilities =
                [message.json(), self.script.steps[request].json()].map(|json| offers(json.get("params")));
        }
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
        let is_end = |step: &ScriptLine| step.json().at(&["params", "update", "state"]).is("idle");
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
}

fn recorded_prompt(script: &Script, renames: &Renames, request: usize) -> Value {
    serde_json::from_str(&renames.apply(script.steps[request].json().at(&["params", "prompt"]).raw()))
        .unwrap_or_default()
}
