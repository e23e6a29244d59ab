//! The model, in the shapes that the events API gives: by event, where the model goes by step.

mod findings;
mod index;
mod replay;
mod similar;
mod state;
mod steps;
mod tree;

pub use findings::findings;
pub use index::step_of_event;
pub use replay::{Breakpoints, ReplayMode, ReplayRequest, find_checkpoint, write_replay};
pub use similar::similar_failures;
pub use state::{derived_checkpoints, sent_checkpoints_by_step, state_after, write_checkpoints};
pub use steps::write_steps;
pub use tree::write_tree;

use super::events::SessionRecord;
use super::problem::Result;
use super::store::{EventQuery, Tx};
use crate::session::Session;

/// One session, as it is stored and as the model has it.
#[derive(Clone, Copy)]
pub struct OpenSession<'a> {
    pub tx: &'a Tx<'a>,
    pub record: &'a SessionRecord,
    pub session: &'a Session,
}

type SendPiece<'a> = &'a dyn Fn(&str) -> Result<()>;

/// Takes JSON piece by piece, so that a long reply is never whole in memory.
pub struct JsonOut<'a> {
    pending: String,
    send: Option<SendPiece<'a>>,
}

impl<'a> JsonOut<'a> {
    const PIECE: usize = 64 << 10;

    /// With no `send`, all is kept for `finish` to return.
    pub fn new(send: Option<SendPiece<'a>>) -> JsonOut<'a> {
        JsonOut { pending: String::new(), send }
    }

    pub fn write(&mut self, json: &str) -> Result<()> {
        self.pending += json;
        if let Some(send) = self.send.filter(|_| self.pending.len() >= JsonOut::PIECE) {
            send(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }

    /// Writes a list of whatever `items` gives to its argument.
    pub fn list(&mut self, items: impl FnOnce(&mut dyn FnMut(&str) -> Result<()>) -> Result<()>) -> Result<()> {
        let mut separator = "";
        self.write("[")?;
        items(&mut |item| {
            self.write(std::mem::replace(&mut separator, ","))?;
            self.write(item)
        })?;
        self.write("]")
    }

    /// Returns what has not been sent.
    pub fn finish(self) -> String {
        self.pending
    }
}

pub fn write_events(tx: &Tx, record: &SessionRecord, selection: EventQuery, out: &mut JsonOut) -> Result<()> {
    out.list(|item| tx.each_event(record, selection, &mut |event| item(&event.json(&record.id))))
}
