//! Joins streamed chunks into messages.

use super::table::key;
use super::{Conversation, Detail, Listener, Phase, Step};
use crate::acp::{self, Basis, Blocks, Tokens};
use crate::wire::{self, Json, Object, Stencil};
use std::collections::VecDeque;

/// How many closed messages of a session can still be restated.
const RESTATABLE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    User,
    Agent,
    Thought,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub role: Role,
    pub blocks: Blocks,
}

/// Who is speaking, and the key of the message if it has an id.
#[derive(Clone, Copy)]
pub struct Voice {
    session: u64,
    role: Role,
    id: Option<u64>,
}

impl Voice {
    fn new(session: u64, role: Role, update: &Object) -> Voice {
        Voice { session, role, id: update.get("messageId").given().map(|id| key(role as u64, id.raw())) }
    }
}

/// A session's message in progress, and the steps of its last few by their keys.
#[derive(Default)]
pub struct Speech {
    open: Option<(u64, Step, Message)>,
    closed: VecDeque<(u64, Step)>,
}

impl<L: Listener> Conversation<L> {
    pub(super) fn speech(&mut self, session: u64, role: Role, message: &wire::Message) {
        let update = &message.update;
        let (content, meta) = (update.get("content"), update.get("_meta"));
        let voice = Voice::new(session, role, update);
        self.chunk(voice, content, &meta.object());
        let stencil = meta.is_absent().then(|| Stencil::new(message, content)).flatten();
        self.streaming = stencil.map(|stencil| (stencil, voice));
    }

    /// Takes a line of the agent's if it is the last message again with other content.
    pub(super) fn next_chunk(&mut self, line: &str) -> bool {
        let next = self.streaming.as_ref().and_then(|(stencil, voice)| Some((*voice, stencil.read(line)?)));
        next.map(|(voice, content)| self.chunk(voice, content, &Object::default())).is_some()
    }

    fn chunk(&mut self, voice: Voice, content: Json, meta: &Object) {
        let Voice { session, role, .. } = voice;
        let (now, quirks, keeps_content) = (self.now, self.quirks, self.keeps_content());
        let says_something =
            || Blocks::says_something(content) || content.items().into_iter().any(Blocks::says_something);
        if let Some(turn) = self.turn_at_work(session) {
            if role == Role::User {
                // An echo of the prompt.
                if turn.detail.prompt.is_some() {
                    return;
                }
            } else if turn.detail.first_token.is_none() && says_something() {
                turn.detail.has_output = true;
                let by_subagent = turn.session != Some(session) || acp::parent_call_id(meta).given().is_some();
                turn.detail.first_token = (role == Role::Agent && !by_subagent).then_some(now.t - turn.step.start.t);
            }
            if quirks.basis == Basis::SumOfCalls {
                Tokens::read(meta.get("usage"), quirks).into_iter().for_each(|tokens| turn.detail.add_call(tokens));
            }
        }
        if keeps_content && says_something() {
            self.keep_speech(voice, content, meta);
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

    fn keep_speech(&mut self, Voice { session, role, id }: Voice, content: Json, meta: &Object) {
        let parent_call = acp::parent_call_id(meta);
        let message_key = key(id.unwrap_or(role as u64), parent_call.raw());
        let Some(mut speech) = self.sessions.get_mut(session).map(|session| session.speech.take().unwrap_or_default())
        else {
            return;
        };
        let mut phase = Phase::Changed;
        if speech.open.as_ref().is_none_or(|(open_key, ..)| *open_key != message_key) {
            self.close_speech(Some(&mut speech));
            let restated =
                speech.closed.iter().rfind(|(known, _)| *known == message_key && content.is_array() && id.is_some());
            let step = restated.map(|(_, step)| step.clone()).unwrap_or_else(|| {
                phase = Phase::Opened;
                self.begin_under_call(session, parent_call)
            });
            speech.open = Some((message_key, step, Message { role, blocks: Blocks::default() }));
        }
        if let Some((_, step, message)) = &mut speech.open {
            if content.is_array() {
                message.blocks = Blocks::read(content, self.options.content_limit);
            } else {
                message.blocks.add_chunk(content, self.options.content_limit);
            }
            // A message ends with its last chunk, however much later that is known.
            step.end = Some(self.now);
            self.out.emit(phase, step, Detail::Message(message));
        }
        if let Some(session) = self.sessions.get_mut(session) {
            session.speech = Some(speech);
        }
    }

    pub(super) fn close_message(&mut self, session: u64) {
        if self.keeps_content() {
            let mut speech = self.sessions.get_mut(session).and_then(|session| session.speech.take());
            self.close_speech(speech.as_deref_mut());
            self.sessions.get_mut(session).into_iter().for_each(|session| session.speech = speech.take());
        }
    }

    pub(super) fn close_messages(&mut self) {
        self.sessions.keys().into_iter().for_each(|session| self.close_message(session));
    }

    pub(super) fn close_speech(&mut self, speech: Option<&mut Speech>) {
        let Some(speech) = speech else { return };
        if let Some((message_key, step, message)) = speech.open.take() {
            self.out.emit(Phase::Closed, &step, Detail::Message(&message));
            if speech.closed.len() == RESTATABLE {
                speech.closed.pop_front();
            }
            speech.closed.push_back((message_key, step));
        }
    }
}
