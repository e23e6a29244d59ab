//! The model, in the shapes that the page draws. The page has no rules of its own, so all its words and figures are here.

mod filter;
mod findings;
mod label;
mod outline;
mod overview;
mod row;
mod seek;
mod state;
mod step;
mod window;

pub use filter::StepFilter;
pub use outline::Outline;
pub use overview::{Overview, successor_of};
pub use seek::{Destinations, step_at_position};
pub use step::StepDetail;
pub use window::{RowWindow, newest_step, step_to_open_at};

use super::event_views::OpenSession;
use super::events::{self, ACP};
use super::problem::{Problem, Result};
use crate::session::{Session, Strip};
use crate::wire::Micros;

/// A session at the time of one request.
pub struct SessionNow<'a> {
    open: OpenSession<'a>,
    session: &'a Session,
    is_running: bool,
    /// What is open lasts until then.
    now: Micros,
    strip: Strip<'a>,
}

impl<'a> SessionNow<'a> {
    pub fn new(open: OpenSession<'a>) -> SessionNow<'a> {
        let is_running = open.record.status == "running";
        // The sender's clock may be ahead of ours.
        let now = open.record.updated_at.max(if is_running { events::now() } else { 0 }).max(0) as Micros;
        SessionNow { open, session: open.session, is_running, now, strip: open.session.strip(now) }
    }

    /// The index of the step that has this id, or that an event with this id is part of.
    pub fn find(&self, id: &str) -> Option<usize> {
        // An ACP step's later events have its id and a suffix. A turn's error is shown at its end.
        let end_of_turn = || self.session.index_of(&format!("{}.end", id.strip_suffix(".error")?));
        end_of_turn().or_else(|| self.session.index_of(id)).or_else(|| self.session.index_of(id.rsplit_once('.')?.0))
    }

    pub fn require(&self, id: &str) -> Result<usize> {
        self.find(id).ok_or_else(|| Problem::missing("step", id))
    }

    fn has_failed_at(&self, index: usize) -> bool {
        self.session.failures().binary_search(&index).is_ok()
    }

    fn is_acp(&self) -> bool {
        self.open.record.framework == ACP
    }
}
