//! Stops a turn that goes past a limit, and tells the user what needs them. It reads the observer's records, and leaves
//! the writing of its lines to the proxy.

mod limits;
mod lines;
mod notify;
mod spend;
mod watch;

pub use limits::TurnLimits;
pub use lines::Interjection;

use crate::conversation::{Conversation, Options};
use crate::tape::Header;
use crate::wire::{Entry, Micros, Record, Side};
use notify::Notifier;
use std::time::Instant;
use watch::TurnWatch;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GuardSettings {
    pub limits: TurnLimits,
    /// A line for the shell.
    pub notify: Option<String>,
}

pub struct Guards {
    conversation: Conversation<TurnWatch>,
    notifier: Option<Notifier>,
    /// The client has closed its output, or the agent has been told to end.
    is_ending: bool,
}

impl Guards {
    pub fn new(settings: GuardSettings, header: &Header) -> Guards {
        let watch = TurnWatch::new(settings.limits, header.identity.clone());
        Guards {
            conversation: Conversation::new(Options::new(true, header.basis), watch),
            notifier: settings.notify.map(Notifier::new),
            is_ending: false,
        }
    }

    /// Takes the next record, with its line as scrubbed text.
    pub fn feed(&mut self, record: Record, text: &str) {
        self.conversation.feed(record, text);
        self.conversation.listener().read_ids(text);
        while let Some(turn) = self.conversation.listener().turn_with_report() {
            let model = self.conversation.model_of_turn(turn).map(String::from);
            self.conversation.listener().count_report(model.as_deref());
        }
        match record.entry {
            Entry::Eof(Side::Client) | Entry::Signal(_) => self.is_ending = true,
            Entry::Exit(status) if !self.is_ending => {
                self.is_ending = true;
                self.conversation.listener().agent_exited(status);
            }
            _ => {}
        }
    }

    /// Acts on all that it has been fed, so a turn that is known to have ended is never cancelled. `interject` is told
    /// which side the line is to come from. Returns when to act again if nothing happens.
    pub fn act(&mut self, now: Micros, interject: &dyn Fn(Side, Interjection)) -> Option<Micros> {
        let now = now.max(self.conversation.now().t);
        let watch = self.conversation.listener();
        let wake_at = if self.is_ending { None } else { watch.decide(now) };
        // The client's lines go first, so that the reason reaches it before the turn's end.
        for interjection in watch.actions.to_client.drain(..) {
            interject(Side::Agent, interjection);
        }
        for interjection in watch.actions.to_agent.drain(..) {
            interject(Side::Client, interjection);
        }
        self.send_notices();
        wake_at
    }

    pub fn finish(&mut self, deadline: Instant) {
        self.send_notices();
        if let Some(notifier) = &self.notifier {
            notifier.finish(deadline);
        }
    }

    fn send_notices(&mut self) {
        for notice in self.conversation.listener().actions.notices.drain(..) {
            if let Some(notifier) = &self.notifier {
                notifier.send(&notice);
            }
        }
    }
}
