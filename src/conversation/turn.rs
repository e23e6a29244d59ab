//! A turn. In v1 it runs from `session/prompt` to its answer. In v2 the answer is only a receipt,
//! and the turn runs until the session is idle.

use super::clock::{LongestSilences, TimeSplit, TurnClock, Wait};
use super::table::{OpenStep, key};
use super::{
    Context, Conversation, Detail, Listener, Moment, Note, Outcome, Phase, RpcError, StepHeader, StepId, request,
    subagent,
};
use crate::acp::air::SessionFailure;
use crate::acp::{self, Basis, Blocks, Cost, ModelTokens, Tokens, TraceParent, Usage};
use crate::wire::{self, Json, Loss, Micros, Object, Side};
use std::cell::Cell;
use std::rc::Rc;

#[derive(Clone, Debug, Default)]
pub struct TurnTracker {
    /// Absent for v2 work that no prompt asked for; empty unless content is kept.
    pub prompt: Option<Blocks>,
    pub first_token: Option<Micros>,
    pub stop_reason: Option<String>,
    /// The agent flagged a failure outside the protocol, whatever stop reason it gave.
    pub flagged_failed: bool,
    /// What it told Air of that failure.
    pub air_failure: Option<SessionFailure>,
    /// The agent said, thought or did anything, here or in a turn that answered this prompt too.
    pub has_output: bool,
    pub model: Option<String>,
    pub mode: Option<String>,
    pub usage: Option<Usage>,
    /// While the turn is open, what it has cost so far.
    pub cost: Option<Cost>,
    pub context: Option<Context>,
    /// The session's title when the turn ended; only when content is kept.
    pub session_title: Option<String>,
    /// v2: the prompt has its receipt.
    pub(super) accepted: bool,
    /// The session's running totals, as last reported during the turn.
    pub(super) cost_total: Option<Cost>,
    pub(super) tokens_total: Option<Tokens>,
    running: bool,
    requires_action: bool,
    call_tokens: Option<Tokens>,
    /// What a turn that overlapped this one reported, which some agents then repeat.
    sibling_tokens: Option<Tokens>,
    retry_key: Option<u64>,
}

/// What a turn shares with the steps under it, which may outlive it.
#[derive(Debug)]
pub struct TurnLink {
    pub id: StepId,
    /// Counts from 1 through its session on this connection.
    pub number: u64,
    pub remote_parent: Option<TraceParent>,
    cancel_requested: Cell<bool>,
    end: Cell<Option<(Moment, Outcome)>>,
    clock: Cell<TurnClock>,
}

impl TurnLink {
    pub fn cancel_requested(&self) -> bool {
        self.cancel_requested.get()
    }

    pub fn ended(&self) -> Option<(Moment, Outcome)> {
        self.end.get()
    }

    pub fn split(&self) -> TimeSplit {
        self.clock.get().split
    }

    /// The time up to `t` that was not spent waiting for the user. `t` is no earlier than the last record.
    pub fn working_time(&self, t: Micros) -> Micros {
        let mut clock = self.clock.get();
        clock.skip_to(Moment { t, record: 0 });
        clock.split.tools + clock.split.agent
    }

    pub fn longest_silences(&self) -> LongestSilences {
        self.clock.get().longest
    }

    pub(super) fn count(&self, wait: Wait, change: i32, now: Moment) {
        self.tick(|clock| clock.count(wait, change, now));
    }

    /// Notes whether the session, or a subagent's, is blocked on the user. `was_blocked` is its last such state.
    pub(super) fn set_blocked(&self, was_blocked: &mut bool, is_blocked: bool, now: Moment) {
        if std::mem::replace(was_blocked, is_blocked) != is_blocked {
            self.count(Wait::User, if is_blocked { 1 } else { -1 }, now);
        }
    }

    pub(super) fn waited_for_user(&self, now: Moment) {
        self.tick(|clock| clock.waited_for_user(now));
    }

    /// Counts a tool as open from when the agent's share stood at `agent_time`.
    pub(super) fn count_tool_since(&self, agent_time: Micros, now: Moment) {
        self.count(Wait::Tool, 1, now);
        self.tick(|clock| clock.backdate_tool(agent_time));
    }

    pub(super) fn input_streamed(&self, since: Micros, now: Moment) {
        self.tick(|clock| clock.input_streamed(since, now));
    }

    /// The agent's share up to now.
    pub(super) fn agent_time(&self, now: Moment) -> Micros {
        self.tick(|clock| clock.heard(now));
        self.split().agent
    }

    fn tick(&self, change: impl FnOnce(&mut TurnClock)) {
        if self.ended().is_none() {
            let mut clock = self.clock.get();
            change(&mut clock);
            self.clock.set(clock);
        }
    }
}

impl<L: Listener> Conversation<L> {
    /// The model of a turn that is open.
    pub fn model_of_turn(&self, id: StepId) -> Option<&str> {
        let open = self.turns.get(id)?;
        open.detail.model.as_deref().or_else(|| self.sessions.get(open.session?)?.model.as_deref())
    }

    pub(super) fn prompt(&mut self, message: &wire::Message) {
        let session = self.session(message.params.get("sessionId"));
        let retry_key = message.params.get("idempotencyKey").str().map(|name| key(!session.unwrap_or(0), &name));
        if let Some(retry_key) = retry_key {
            let same = |id: &StepId| self.turns.get(*id).is_some_and(|turn| turn.detail.retry_key == Some(retry_key));
            if self.settled.get(retry_key).is_some()
                || session.and_then(|key| self.turns.first_in(key)).as_ref().is_some_and(same)
            {
                return self.request(Side::Client, "session/prompt", message);
            }
        }
        session.into_iter().for_each(|key| self.end_replay(key));
        let blocks = if self.keeps_content() { message.params.get("prompt") } else { Json::default() };
        let turn = TurnTracker {
            prompt: Some(Blocks::read(blocks, self.options.content_limit)),
            retry_key,
            // Its output may be missing from the log too.
            has_output: message.params.at(&["_meta", acp::NOT_IN_LOG]).given().is_some(),
            ..TurnTracker::default()
        };
        let remote_parent = TraceParent::from_meta(message.params.get("_meta"));
        self.begin_turn(session, request::key(Side::Client, message.id), turn, remote_parent);
    }

    fn begin_turn(
        &mut self,
        session: Option<u64>,
        key: u64,
        mut turn: TurnTracker,
        remote_parent: Option<TraceParent>,
    ) {
        if let Some(session) = session.filter(|&session| self.turns.first_in(session).is_none()) {
            self.finish_messages(session);
        }
        turn.mode = session.and_then(|key| self.sessions.get(key)?.mode.clone());
        let mut step = self.begin(session);
        let turns_begun = match session.and_then(|key| self.sessions.get_mut(key)) {
            Some(session) => &mut session.turns_begun,
            None => &mut self.turns_without_session,
        };
        *turns_begun += 1;
        step.parent = None;
        step.turn = Some(Rc::new(TurnLink {
            id: step.id,
            number: *turns_begun,
            remote_parent,
            cancel_requested: Cell::new(false),
            end: Cell::new(None),
            clock: Cell::new(TurnClock::starting(self.now)),
        }));
        self.out.emit(Phase::Opened, &step, Detail::Turn(&turn));
        if let Some(oldest) = self.turns.insert(Box::new(OpenStep { step, detail: turn, key, session })) {
            self.instant(None, Detail::Lost(Loss::TooManyOpen, 1));
            self.end_turn(oldest, Outcome::Unfinished);
        }
    }

    pub(super) fn prompt_answered(&mut self, id: StepId, message: &wire::Message) {
        let result = message.result.object();
        let is_v2 = self.out.peers.protocol.map_or(result.get("messageId").given().is_some(), |version| version >= 2);
        if is_v2 && message.error.given().is_none() && result.get("stopReason").given().is_none() {
            self.turns.unname(id);
            if let Some(turn) = self.turns.get_mut(id) {
                turn.detail.accepted = true;
                turn.detail.retry_key.map(|key| self.settled.insert(key, ()));
            }
        } else if let Some(turn) = self.turns.take(id) {
            self.settle_turn(turn, &result, message.error, true);
        }
    }

    /// v2's `state_update`.
    pub(super) fn state_update(&mut self, session: u64, update: &Object) {
        let idle = update.get("state").is("idle");
        let was_idle = self.sessions.get_mut(session).is_some_and(|session| std::mem::replace(&mut session.idle, idle));
        if !idle {
            let working = subagent::is_working(update);
            match self.turns.first_in(session).and_then(|id| self.turns.get_mut(id)) {
                Some(turn) => turn.detail.running |= working,
                None if working => self.begin_turn(
                    Some(session),
                    0,
                    TurnTracker { accepted: true, running: true, ..TurnTracker::default() },
                    None,
                ),
                None => {}
            }
            if let Some(open) = self.turns.first_in(session).and_then(|id| self.turns.get_mut(id))
                && let Some(link) = &open.step.turn
            {
                link.set_blocked(&mut open.detail.requires_action, subagent::is_blocked(update), self.now);
            }
            return;
        }
        // A repeated idle restates the last one. Unless it says something new, it ends only a turn that has shown life.
        let differs = self.sessions.get_mut(session).is_some_and(|session| session.note_idle(update));
        let mut news = differs || !was_idle && update.get("stopReason").given().is_some();
        self.spare_background(session, update.get("background"));
        let mut first = true;
        for id in self.turns.all_in(session) {
            let Some(OpenStep { step, detail, key, .. }) = self.turns.get(id) else { continue };
            let cancelled = step.turn.as_ref().is_some_and(|link| link.cancel_requested());
            let lived = detail.running || detail.has_output || cancelled && detail.accepted;
            news |= lived;
            if !detail.accepted && lived {
                // Its receipt is still to come, and is no stray.
                self.settled.insert(*key, ());
            }
            if let Some(turn) = (lived || news && detail.accepted).then(|| self.turns.take(id)).flatten() {
                self.settle_turn(turn, update, update.get("error"), std::mem::take(&mut first));
            }
        }
    }

    /// Ends a turn as its agent reports. Where several prompts fed one stretch of work, one takes the bill.
    fn settle_turn(&mut self, mut open: Box<OpenStep<TurnTracker>>, ending: &Object, error: Json, takes_bill: bool) {
        let turn = &mut open.detail;
        turn.stop_reason = acp::label(ending.get("stopReason"));
        open.step.failure = RpcError::read(error, self.options.content_limit);
        turn.air_failure = SessionFailure::read(ending.get("_meta")).filter(SessionFailure::is_error);
        turn.flagged_failed |= turn.air_failure.is_some();
        let cancelled = open.step.turn.as_ref().is_some_and(|link| link.cancel_requested())
            || open.step.failure.as_ref().is_some_and(|failure| failure.code == Some(acp::CANCELLED));
        let outcome = match turn.stop_reason.as_deref() {
            reason if cancelled || reason == Some("cancelled") => Outcome::Cancelled,
            reason if reason == Some("error") || turn.flagged_failed || open.step.failure.is_some() => Outcome::Error,
            _ => Outcome::Ok,
        };
        if takes_bill {
            self.read_usage(&mut open, ending);
        } else {
            turn.has_output = true;
        }
        self.end_turn(open, outcome);
    }

    fn read_usage(&mut self, open: &mut OpenStep<TurnTracker>, ending: &Object) {
        let turn = &mut open.detail;
        let mut by_model = ModelTokens::read(ending, self.quirks);
        turn.model = turn.model.take().or(by_model.first().map(|first| first.model.clone()));
        let basis = self.options.basis.unwrap_or(self.quirks.basis);
        by_model.retain(|row| row.tokens.is_some() && self.quirks.prefers_model_usage && basis == Basis::Turn);
        let summed = by_model.iter().filter_map(|row| row.tokens).reduce(Tokens::plus);
        let stated = ending.get("usage").or(ending.at(&["_meta", "quota", "token_count"]));
        let Some(reported) = summed.or_else(|| Tokens::read(stated, self.quirks)) else { return };
        let tokens = match (basis, open.session.and_then(|key| self.sessions.get_mut(key))) {
            (Basis::SessionDelta, session) => {
                turn.tokens_total = None;
                session.and_then(|session| session.bill_tokens(reported))
            }
            // The turn before this one answered both prompts, and has the bill.
            _ if turn.sibling_tokens == Some(reported) && !turn.has_output => {
                turn.has_output = true;
                None
            }
            _ => Some(reported),
        };
        if let Some(next) = open.session.and_then(|key| self.turns.get_mut(self.turns.first_in(key)?)) {
            next.detail.sibling_tokens = Some(reported);
        }
        let basis = if basis == Basis::SumOfCalls { Basis::Turn } else { basis };
        turn.usage = tokens.map(|tokens| Usage { tokens, basis, by_model });
    }

    pub(super) fn end_turn(&mut self, mut open: Box<OpenStep<TurnTracker>>, outcome: Outcome) {
        let next = open.session.and_then(|key| self.turns.get(self.turns.first_in(key)?));
        // Updates go to the session's oldest turn, so only its end is a break in them.
        if next.is_none_or(|next| next.step.id > open.step.id) {
            let queued = next.and_then(|next| next.step.turn.as_ref());
            queued.into_iter().for_each(|link| link.tick(|clock| clock.skip_to(self.now)));
            open.session.into_iter().for_each(|key| self.finish_messages(key));
        }
        let OpenStep { step, detail: turn, session, .. } = &mut *open;
        // A turn whose end states no usage, such as one that was killed, has what it reported on the way.
        let calls = turn.call_tokens.map(|tokens| Usage { tokens, basis: Basis::SumOfCalls, by_model: Vec::new() });
        turn.usage = turn.usage.take().or(calls);
        if let Some(session) = session.and_then(|key| self.sessions.get_mut(key)) {
            if let Some(tokens) = turn.tokens_total.take().and_then(|total| session.bill_tokens(total)) {
                turn.usage = Some(Usage { tokens, basis: Basis::SessionDelta, by_model: Vec::new() });
            }
            turn.session_title = session.title.clone();
            turn.model = turn.model.take().or(session.model.clone());
            turn.context = session.context;
            if let Some(total) = turn.cost_total.take() {
                turn.cost = session.bill_cost(total);
            }
            // A total that stood still through a turn with no tokens is no proof that the turn was free.
            turn.cost.take_if(|cost| cost.amount == 0.0 && turn.usage.is_none());
        }
        if let Some(link) = &step.turn {
            link.tick(|clock| clock.heard(self.now));
            link.end.set(Some((self.now, outcome)));
        }
        (step.end, step.outcome) = (Some(self.now), outcome);
        self.out.emit(Phase::Closed, step, Detail::Turn(turn));
    }

    /// The turn that a session's updates belong to, which is its oldest. Notes that the agent was heard from.
    pub(super) fn turn_at_work(&mut self, session: u64) -> Option<&mut OpenStep<TurnTracker>> {
        let turn = self.turns.get_mut(self.turns.first_in(self.sessions.get(session)?.root)?)?;
        turn.step.turn.as_ref()?.tick(|clock| clock.heard(self.now));
        Some(turn)
    }

    pub(super) fn cancel_session(&mut self, session: u64) {
        for id in self.turns.all_in(session) {
            self.cancel_turn(id);
        }
    }

    pub(super) fn cancel_turn(&mut self, id: StepId) {
        let Some(turn) = self.turns.get(id).map(|turn| turn.step.clone()) else { return };
        if turn.turn.as_ref().is_some_and(|link| !link.cancel_requested.replace(true)) {
            let step = StepHeader {
                parent: Some(id),
                turn: turn.turn,
                session: turn.session,
                root_session: turn.root_session,
                end: Some(self.now),
                ..self.begin(None)
            };
            self.out.emit(Phase::Closed, &step, Detail::Note(&Note::Cancel));
        }
    }
}

impl TurnTracker {
    /// Adds the usage of one model call.
    pub(super) fn add_call(&mut self, tokens: Tokens) {
        self.call_tokens = Some(self.call_tokens.map_or(tokens, |sum| sum.plus(tokens)));
    }
}
