//! A subagent that has a session of its own. Each stretch of its work is a step.

use super::table::Open;
use super::{Conversation, Detail, Failure, Listener, Outcome, Phase};
use crate::acp;
use crate::wire::{Loss, Object};
use std::rc::Rc;

#[derive(Clone, Debug, Default)]
pub struct Subagent {
    pub session: Rc<str>,
    pub title: Option<String>,
    pub stop_reason: Option<String>,
}

impl<L: Listener> Conversation<L> {
    pub(super) fn is_subagent(&self, session: u64) -> bool {
        self.sessions.get(session).is_some_and(|known| known.root != session)
    }

    /// Ties the session that a `subagent_update` names to its parent. Returns its key, and whether the tie is new.
    pub(super) fn adopt(&mut self, parent: u64, update: &Object) -> Option<(u64, bool)> {
        let root = self.sessions.get(parent)?.root;
        let child = self.session(update.get("sessionId")).filter(|&child| child != root && child != parent)?;
        let session = self.sessions.get_mut(child)?;
        session.title = acp::label(update.get("title")).or(session.title.take());
        Some((child, std::mem::replace(&mut session.root, root) == child))
    }

    pub(super) fn subagent_update(&mut self, parent: u64, update: &Object) {
        self.turn_at_work(parent).into_iter().for_each(|turn| turn.detail.has_output = true);
        let Some((child, first_sight)) = self.adopt(parent, update) else { return };
        let state = update.get("state").object();
        if self.subagents.find(child).is_none() && (is_working(&state) || first_sight && !state.get("state").is("idle"))
        {
            self.begin_subagent(parent, child);
        } else if let (Some(open), Some(title)) = (self.subagents.named(child), acp::label(update.get("title"))) {
            open.detail.title = Some(title);
            self.out.emit(Phase::Changed, &open.step, Detail::Subagent(&open.detail));
        }
        self.subagent_state(child, &state);
    }

    /// The state may come on the parent's session or, in v2, on the child's own.
    pub(super) fn subagent_state(&mut self, child: u64, state: &Object) {
        if let Some(root) = self.sessions.get(child).map(|session| session.root).filter(|_| is_working(state))
            && self.subagents.find(child).is_none()
        {
            self.begin_subagent(root, child);
        }
        let idle = self.subagents.find(child).filter(|_| state.get("state").is("idle"));
        let Some(mut open) = idle.and_then(|id| self.subagents.take(id)) else { return };
        self.close_message(child);
        open.detail.stop_reason = acp::label(state.get("stopReason"));
        open.step.failure = Failure::read(state.get("error"), self.options.content_limit);
        open.step.end = Some(self.now);
        open.step.outcome = match open.detail.stop_reason.as_deref() {
            Some("cancelled") => Outcome::Cancelled,
            Some("error") => Outcome::Error,
            _ => Outcome::Ok,
        };
        self.out.emit(Phase::Closed, &open.step, Detail::Subagent(&open.detail));
    }

    fn begin_subagent(&mut self, parent: u64, child: u64) {
        self.close_message(parent);
        let (session, title) =
            self.sessions.get(child).map(|known| (known.id.clone(), known.title.clone())).unwrap_or_default();
        let (step, detail) = (self.begin(Some(parent)), Subagent { session, title, stop_reason: None });
        self.out.emit(Phase::Opened, &step, Detail::Subagent(&detail));
        if let Some(oldest) = self.subagents.insert(Box::new(Open { step, detail, key: child, session: Some(parent) }))
        {
            self.instant(None, Detail::Lost(Loss::TooManyOpen, 1));
            self.abandon_subagent(oldest);
        }
    }

    pub(super) fn abandon_subagent(&mut self, mut open: Box<Open<Subagent>>) {
        let (end, outcome) = self.abandoned(&open.step);
        (open.step.end, open.step.outcome) = (Some(end), outcome);
        self.out.emit(Phase::Closed, &open.step, Detail::Subagent(&open.detail));
    }
}

pub(super) fn is_working(state: &Object) -> bool {
    state.get("state").is("running") || state.get("state").is("requires_action")
}
