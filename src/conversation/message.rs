//! Joins streamed chunks into messages.

use super::table::key;
use super::{Conversation, Detail, Listener, Note, Phase, StepHeader};
use crate::acp::{self, Basis, Blocks, Tokens};
use crate::wire::{self, Json, LineTemplate, Object};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// How many closed messages of a session can still be continued, restated or retracted.
const RESTATABLE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Agent,
    Thought,
}

#[derive(Clone, Debug)]
pub struct StreamedMessage {
    pub role: Role,
    pub blocks: Blocks,
    /// Its sender cleared it.
    pub retracted: bool,
}

/// Who is speaking, and the key of the message if it has an id.
#[derive(Clone, Copy)]
pub struct Voice {
    session: u64,
    role: Role,
    id: Option<u64>,
    /// The update gives the whole message, and is no chunk.
    is_whole: bool,
}

impl Voice {
    fn new(session: u64, role: Role, update: &Object) -> Voice {
        let id = update.get("messageId").given().map(|id| key(role as u64, id.raw()));
        let is_whole = update.get("sessionUpdate").str().is_some_and(|variant| !variant.ends_with("_chunk"));
        Voice { session, role, id, is_whole }
    }
}

/// A session's messages in progress, and its last few that had an id. Several are open only if they interleave.
#[derive(Default)]
pub struct Speech {
    open: Vec<Spoken>,
    closed: VecDeque<Spoken>,
}

struct Spoken {
    key: u64,
    has_id: bool,
    step: StepHeader,
    message: StreamedMessage,
    /// Its text is gone, so a further chunk begins a new step.
    finished: bool,
}

impl Speech {
    /// The place among the open messages of the one with this key, which is opened again if it can be.
    fn resume(&mut self, key: u64, replaces: bool) -> Option<usize> {
        if let Some(place) = self.open.iter().position(|spoken| spoken.key == key) {
            return Some(place);
        }
        let place = self.closed.iter().rposition(|spoken| spoken.key == key)?;
        if self.closed[place].finished && !replaces {
            return None;
        }
        let spoken = Spoken { finished: false, ..self.closed.remove(place)? };
        let place = self.open.partition_point(|earlier| earlier.step.id < spoken.step.id);
        self.open.insert(place, spoken);
        Some(place)
    }
}

impl<L: Listener> Conversation<L> {
    pub(super) fn speech(&mut self, session: u64, role: Role, message: &wire::Message) {
        let update = &message.update;
        let (content, meta) = (update.get("content"), update.get("_meta"));
        let voice = Voice::new(session, role, update);
        self.chunk(voice, content, &meta.object());
        let template = meta.is_absent().then(|| LineTemplate::new(message, content)).flatten();
        self.streaming = template.map(|template| (template, voice));
    }

    /// Takes a line of the agent's if it is the last message again with other content.
    pub(super) fn next_chunk(&mut self, line: &str) -> bool {
        let next = self.streaming.as_ref().and_then(|(template, voice)| Some((*voice, template.read(line)?)));
        next.map(|(voice, content)| self.chunk(voice, content, &Object::default())).is_some()
    }

    fn chunk(&mut self, voice: Voice, content: Json, meta: &Object) {
        let Voice { session, role, .. } = voice;
        let (now, quirks, keeps_content) = (self.now, self.quirks, self.keeps_content());
        let call_tokens =
            (quirks.basis == Basis::SumOfCalls).then(|| Tokens::read(meta.get("usage"), quirks)).flatten();
        // Some agents send empty chunks while they hang.
        let is_sign_of_life = call_tokens.is_some() || !is_empty_chunk(content);
        if is_sign_of_life && let Some(turn) = self.turn_at_work(session) {
            if role == Role::User {
                // An echo of the prompt.
                if turn.detail.prompt.is_some() {
                    return;
                }
            } else if turn.detail.first_token.is_none() && says_something(content) {
                turn.detail.has_output = true;
                let by_subagent = turn.session != Some(session) || acp::parent_call_id(meta).given().is_some();
                turn.detail.first_token = (role == Role::Agent && !by_subagent).then_some(now.t - turn.step.start.t);
            }
            call_tokens.into_iter().for_each(|tokens| turn.detail.add_call(tokens));
        }
        if keeps_content {
            self.keep_speech(voice, content, meta);
        }
        if keeps_content && call_tokens.is_some() {
            let call_duration = meta.get("durationMs").count().map(|millis| millis.saturating_mul(1000));
            let note = Note::Usage { context: None, total: None, call_tokens, call_duration };
            let step = StepHeader { end: Some(now), ..self.begin_under_call(session, acp::parent_call_id(meta)) };
            self.out.emit(Phase::Closed, &step, Detail::Note(&note));
        }
    }

    /// What a subagent was told reads as its prompt. The same message in the sender's transcript is passed over.
    pub(super) fn message_between_sessions(&mut self, session: u64, update: &Object) {
        if self.keeps_content()
            && self.is_subagent(session)
            && self.session(update.get("recipientSessionId")) == Some(session)
        {
            self.keep_speech(Voice::new(session, Role::User, update), update.get("content"), &Object::default());
        }
    }

    fn keep_speech(&mut self, voice: Voice, content: Json, meta: &Object) {
        let Some(session) = self.sessions.get_mut(voice.session) else { return };
        let mut speech = session.speech.take().unwrap_or_default();
        self.add_to_speech(&mut speech, voice, content, acp::parent_call_id(meta));
        if let Some(session) = self.sessions.get_mut(voice.session) {
            session.speech = Some(speech);
        }
    }

    fn add_to_speech(&mut self, speech: &mut Speech, voice: Voice, content: Json, parent_call: Json) {
        let replaces = content.is_array() || voice.is_whole && content.is_null();
        let is_empty = !says_something(content);
        if is_empty && !replaces {
            return;
        }
        let key = key(voice.id.unwrap_or(voice.role as u64), parent_call.raw());
        let (place, phase) = match speech.resume(key, replaces) {
            Some(place) => (place, Phase::Changed),
            None if is_empty => return,
            None => {
                self.close_speech(Some(speech));
                let step = self.begin_under_call(voice.session, parent_call);
                let message = StreamedMessage { role: voice.role, blocks: Blocks::default(), retracted: false };
                speech.open.push(Spoken { key, has_id: voice.id.is_some(), step, message, finished: false });
                (0, Phase::Opened)
            }
        };
        let Spoken { step, message, .. } = &mut speech.open[place];
        message.retracted = is_empty;
        if is_empty {
            message.blocks = Blocks::default();
        } else if replaces {
            message.blocks = Blocks::read(content, self.options.content_limit);
        } else {
            message.blocks.add_chunk(content, self.options.content_limit);
        }
        // A message ends with its last chunk, however much later that is known.
        step.end = Some(self.now);
        self.out.emit(phase, step, Detail::Message(message));
    }

    /// Other work breaks in. In v2 a message may go on after that; in v1 what follows reads better as a new one.
    pub(super) fn close_message(&mut self, session: u64) {
        self.close_messages_in(session, !self.is_v2());
    }

    /// A turn or a subagent's work begins or ends, and no message goes on past that.
    pub(super) fn finish_messages(&mut self, session: u64) {
        self.close_messages_in(session, true);
    }

    fn close_messages_in(&mut self, session: u64, finish: bool) {
        let Some(mut speech) = self.sessions.get_mut(session).and_then(|session| session.speech.take()) else { return };
        self.close_speech(Some(&mut speech));
        if finish {
            for spoken in &mut speech.closed {
                (spoken.message.blocks, spoken.finished) = (Blocks::default(), true);
            }
        }
        if let Some(session) = self.sessions.get_mut(session) {
            session.speech = Some(speech);
        }
    }

    pub(super) fn close_messages(&mut self) {
        self.sessions.keys().into_iter().for_each(|session| self.finish_messages(session));
    }

    pub(super) fn close_speech(&mut self, speech: Option<&mut Speech>) {
        let Some(speech) = speech else { return };
        for spoken in speech.open.drain(..) {
            self.out.emit(Phase::Closed, &spoken.step, Detail::Message(&spoken.message));
            if spoken.has_id {
                if speech.closed.len() == RESTATABLE {
                    speech.closed.pop_front();
                }
                speech.closed.push_back(spoken);
            }
        }
    }
}

/// This runs for every chunk, so it reads only one that has an empty string.
fn is_empty_chunk(content: Json) -> bool {
    let start = &content.raw()[..content.raw().floor_char_boundary(64)];
    start.contains("\"\"") && !says_something(content)
}

/// `content` is one block or a list of them.
fn says_something(content: Json) -> bool {
    Blocks::says_something(content) || content.items().into_iter().any(Blocks::says_something)
}
