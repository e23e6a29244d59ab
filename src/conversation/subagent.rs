//! A subagent that has a session of its own. Each stretch of its work is a step.

use super::table::OpenStep;
use super::{Context, Conversation, Detail, Listener, Moment, Outcome, Phase, RpcError};
use crate::acp::{self, Basis, Cost, Tokens, Usage};
use crate::wire::{Json, Loss, Object};
use std::rc::Rc;

#[derive(Clone, Debug, Default)]
pub struct Subagent {
    pub session: Rc<str>,
    pub title: Option<String>,
    pub stop_reason: Option<String>,
    /// What the subagent's own session reported. It is not added to the turn's figures, which may include it.
    pub usage: Option<Usage>,
    pub cost: Option<Cost>,
    pub context: Option<Context>,
    /// Its session's running total, as last reported during this stretch of work.
    pub(super) cost_total: Option<Cost>,
    requires_action: bool,
}

impl<L: Listener> Conversation<L> {
    pub(super) fn is_subagent(&self, session: u64) -> bool {
        self.sessions.get(session).is_some_and(|known| known.root != session)
    }

    /// Ties the session that a `subagent_update` names to its parent. Returns its key, and whether the tie is new.
    pub(super) fn adopt(&mut self, parent: u64, update: &Object) -> Option<(u64, bool)> {
        let root = self.sessions.get(parent)?.root;
        let child = self.session(child_id(update)).filter(|&child| child != root && child != parent)?;
        let session = self.sessions.get_mut(child)?;
        session.subagent_title =
            acp::label(update.get("title").or(update.get("name"))).or(session.subagent_title.take());
        Some((child, std::mem::replace(&mut session.root, root) == child))
    }

    pub(super) fn subagent_update(&mut self, parent: u64, update: &Object) {
        self.turn_at_work(parent).into_iter().for_each(|turn| turn.detail.has_output = true);
        let Some((child, first_sight)) = self.adopt(parent, update) else { return };
        if first_sight && self.sessions.get(parent).is_some_and(|session| session.is_new) {
            self.session_created(child);
        }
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
        if let Some(open) = self.subagents.named(child).filter(|_| state.get("state").given().is_some())
            && let Some(turn) = &open.step.turn
        {
            turn.set_blocked(&mut open.detail.requires_action, is_blocked(state), self.now);
        }
        let idle = self.subagents.find(child).filter(|_| state.get("state").is("idle"));
        let Some(mut open) = idle.and_then(|id| self.subagents.take(id)) else { return };
        open.detail.stop_reason = acp::label(state.get("stopReason"));
        open.detail.usage = self.subagent_usage(child, state);
        open.step.failure = RpcError::read(state.get("error"), self.options.content_limit);
        let outcome = match open.detail.stop_reason.as_deref() {
            Some("cancelled") => Outcome::Cancelled,
            Some("error") => Outcome::Error,
            _ => Outcome::Ok,
        };
        self.finish_messages(child);
        self.end_subagent(open, outcome, self.now);
    }

    /// `subagent_state_update`, by which the adapters tell Air that a subagent has ended.
    pub(super) fn air_subagent_state(&mut self, update: &Object) {
        let outcome = match update.get("state").str().as_deref() {
            Some("completed") => Outcome::Ok,
            Some("failed") => Outcome::Error,
            Some("cancelled") => Outcome::Cancelled,
            Some("disconnected") => Outcome::Unfinished,
            _ => return,
        };
        let Some(child) = self.session(child_id(update)) else { return };
        if let Some(open) = self.subagents.find(child).and_then(|id| self.subagents.take(id)) {
            self.finish_messages(child);
            self.end_subagent(open, outcome, self.now);
        }
    }

    fn subagent_usage(&mut self, child: u64, idle: &Object) -> Option<Usage> {
        let reported = Tokens::read(idle.get("usage"), self.quirks)?;
        let (tokens, basis) = match self.options.basis.unwrap_or(self.quirks.basis) {
            Basis::SessionDelta => (self.sessions.get_mut(child)?.bill_tokens(reported)?, Basis::SessionDelta),
            Basis::LastCall => (reported, Basis::LastCall),
            Basis::Turn | Basis::SumOfCalls => (reported, Basis::Turn),
        };
        Some(Usage { tokens, basis, by_model: Vec::new() })
    }

    fn begin_subagent(&mut self, parent: u64, child: u64) {
        self.close_message(parent);
        let (session, title) =
            self.sessions.get(child).map(|known| (known.id.clone(), known.subagent_title.clone())).unwrap_or_default();
        let (step, detail) = (self.begin(Some(parent)), Subagent { session, title, ..Subagent::default() });
        self.out.emit(Phase::Opened, &step, Detail::Subagent(&detail));
        if let Some(oldest) =
            self.subagents.insert(Box::new(OpenStep { step, detail, key: child, session: Some(parent) }))
        {
            self.instant(None, Detail::Lost(Loss::TooManyOpen, 1));
            self.abandon_subagent(oldest);
        }
    }

    pub(super) fn abandon_subagent(&mut self, open: Box<OpenStep<Subagent>>) {
        let (end, outcome) = self.abandoned(&open.step);
        self.end_subagent(open, outcome, end);
    }

    fn end_subagent(&mut self, mut open: Box<OpenStep<Subagent>>, outcome: Outcome, end: Moment) {
        let subagent = &mut open.detail;
        if let Some(turn) = &open.step.turn {
            turn.set_blocked(&mut subagent.requires_action, false, self.now);
        }
        if let Some(session) = self.sessions.get_mut(open.key) {
            subagent.context = session.context;
            subagent.cost = subagent.cost_total.take().and_then(|total| session.bill_cost(total));
        }
        (open.step.end, open.step.outcome) = (Some(end), outcome);
        self.out.emit(Phase::Closed, &open.step, Detail::Subagent(&open.detail));
    }
}

/// Updates for Air have another name for the child's session.
fn child_id<'a>(update: &Object<'a>) -> Json<'a> {
    update.get("sessionId").or(update.get("subagentSessionId"))
}

pub(super) fn is_working(state: &Object) -> bool {
    state.get("state").is("running") || is_blocked(state)
}

/// Whether the work cannot go on without the user.
pub(super) fn is_blocked(state: &Object) -> bool {
    state.get("state").is("requires_action")
}
