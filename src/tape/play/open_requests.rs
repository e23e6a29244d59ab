//! Which of the client's requests the agent is still working on, on the tape or live.

use super::PROMPT;
use crate::wire::{Json, Message};

/// Whether it is a string, and its text.
pub type Id = (bool, String);

pub fn id_of(id: Json) -> Id {
    let (is_string, text) = id.as_id();
    (is_string, text.into_owned())
}

pub fn session_of(message: &Message) -> Option<String> {
    message.params.get("sessionId").str().map(String::from)
}

pub struct OpenRequest {
    /// The request's place in the script.
    pub step: usize,
    pub session: Option<String>,
    pub is_prompt: bool,
    /// Gone once the request is answered.
    id: Option<Id>,
    work: Work,
}

/// A v2 prompt's answer is only a receipt: its turn lasts until the session is idle.
#[derive(PartialEq)]
enum Work {
    Expected,
    Running,
    Over,
}

#[derive(Default)]
pub struct OpenRequests {
    /// The oldest first.
    pub open: Vec<OpenRequest>,
    pub is_v2: bool,
}

impl OpenRequests {
    pub fn client_asked(&mut self, step: usize, request: &Message) {
        let is_prompt = request.method.as_deref() == Some(PROMPT);
        let work = if is_prompt && self.is_v2 { Work::Expected } else { Work::Over };
        self.open.push(OpenRequest {
            step,
            session: session_of(request),
            is_prompt,
            id: Some(id_of(request.id)),
            work,
        });
    }

    /// Returns the request that the message answers.
    pub fn agent_said(&mut self, message: &Message) -> Option<usize> {
        let mut answered = None;
        if message.method.is_none() {
            let id = Some(id_of(message.id));
            let open = self.open.iter_mut().find(|open| open.id == id)?;
            (open.id, answered) = (None, Some(open.step));
            if message.error.given().is_some() {
                open.work = Work::Over;
            }
            self.is_v2 |= message.result.get("protocolVersion").int() == Some(2);
        } else if message.update.get("sessionUpdate").is("state_update") {
            let (session, idle) = (session_of(message), message.update.get("state").is("idle"));
            for open in self.open.iter_mut().filter(|open| open.session == session && open.work != Work::Over) {
                if !idle {
                    open.work = Work::Running;
                } else if open.work == Work::Running || open.id.is_none() {
                    open.work = Work::Over;
                }
            }
        }
        self.open.retain(|open| open.id.is_some() || open.work != Work::Over);
        answered
    }

    pub fn turns(&self) -> impl Iterator<Item = &OpenRequest> {
        self.open.iter().filter(|open| open.is_prompt)
    }

    /// The prompt that the agent is working on in that session.
    pub fn turn_in(&self, session: &Option<String>) -> Option<usize> {
        self.turns().find(|open| open.session == *session).map(|open| open.step)
    }
}
