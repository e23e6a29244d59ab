//! The model, in the shapes that the page draws. The page has no rules of its own, so all its words and figures are here.

mod branch;
mod comparison;
mod filter;
mod findings;
mod label;
mod offline;
mod outline;
mod overview;
mod row;
mod seek;
mod snapshots;
mod state;
mod step;
mod turn_summary;
mod window;

pub use branch::branching_turn;
pub use comparison::{Comparison, ComparisonOptions};
pub use filter::StepFilter;
pub use label::{events_of_step, problem_of};
pub use offline::OfflineSession;
pub use outline::Outline;
pub use overview::{Overview, successor_of};
pub use seek::{Destinations, step_at_position};
pub use snapshots::{ChangeAtStep, ChangesAtStep, SnapshotAtStep};
pub use step::{StepDetail, answers, figures, slowest_under};
pub use window::{RowWindow, newest_step, step_to_open_at};

use super::event_views::OpenSession;
use super::events::{self, ACP};
use super::problem::{Problem, Result};
use crate::session::{Session, StepSource, Strip};
use crate::wire::Micros;

/// A model call that took this long is worth stopping at.
const SLOW_CALL: Micros = 10_000_000;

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

    /// Whether the step is a model call with no body and nothing to remark on. One comes before nearly every tool
    /// call, so stepping passes over it and it does not break a run of reads.
    fn is_routine(&self, index: usize) -> bool {
        let step = self.session.step(index);
        let went_at_once = step.model_call().is_some_and(|call| call.retries.unwrap_or(0) == 0) && step.succeeded();
        let has_no_body = matches!(step.source, StepSource::Inferred | StepSource::Log);
        went_at_once && has_no_body && step.duration(0) < SLOW_CALL && self.findings_about(index).next().is_none()
    }

    fn is_acp(&self) -> bool {
        self.open.record.framework == ACP
    }
}
