//! What is remembered of a session between its turns.

use super::message::Speech;
use super::table::key;
use super::{Conversation, Detail, Listener, Note, Outcome, Phase};
use crate::acp::{self, Basis, Cost, Plans, Selection, Tokens};
use crate::wire::{Json, Object};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Context {
    pub used: u64,
    pub size: Option<u64>,
}

#[derive(Default)]
pub struct SessionTracker {
    pub id: Rc<str>,
    /// The session that has the turns: this one, or for a subagent the one that it works for.
    pub root: u64,
    pub mode: Option<String>,
    pub model: Option<String>,
    pub context: Option<Context>,
    /// The running totals when the last turn ended. Unknown after a load, until the agent states them.
    pub cost_before: Option<Cost>,
    pub tokens_before: Option<Tokens>,
    /// Set while history is replayed: how many updates were passed over.
    pub replayed: Option<u64>,
    pub turns_begun: u64,
    /// It began on this connection, and so did its subagents.
    pub is_new: bool,
    /// v2: the last state was `idle`.
    pub idle: bool,
    /// Keys of the stop reason and the usage that an `idle` last stated.
    last_idle: [Option<u64>; 2],
    /// A subagent's title, which is not repeated when it runs again.
    pub subagent_title: Option<String>,
    /// This and the folder are known only when content is kept.
    pub title: Option<String>,
    pub folder: Option<Rc<str>>,
    pub project: Option<Rc<str>>,
    pub plans: Plans,
    pub speech: Option<Box<Speech>>,
}

impl SessionTracker {
    /// What was spent since the last bill, given the running total.
    pub fn cost_since_bill(&self, total: &Cost) -> Option<Cost> {
        total.since(self.cost_before.as_ref()?)
    }

    /// Returns what was spent since the last bill, and makes `total` the start of the next.
    pub fn bill_cost(&mut self, total: Cost) -> Option<Cost> {
        let spent = self.cost_since_bill(&total);
        self.cost_before = Some(total);
        spent
    }

    /// Likewise for tokens.
    pub fn bill_tokens(&mut self, total: Tokens) -> Option<Tokens> {
        total.since(self.tokens_before.replace(total)?)
    }

    /// Whether an `idle` gives a stop reason and is no mere restatement of the last one.
    pub fn note_idle(&mut self, update: &Object) -> bool {
        let stated = [update.get("stopReason"), update.at(&["usage", "inputTokens"])];
        let stated = stated.map(|value| value.given().map(|value| key(0, value.raw())));
        let differs = |nth: usize| stated[nth].is_some() && stated[nth] != self.last_idle[nth];
        let is_new = stated[0].is_some() && (differs(0) || differs(1));
        self.last_idle = [0, 1].map(|nth| stated[nth].or(self.last_idle[nth]));
        is_new
    }
}

impl<L: Listener> Conversation<L> {
    /// The key of the session that `id` names. A session is known from its first mention, in whatever message.
    pub(super) fn session(&mut self, id: Json) -> Option<u64> {
        let id = id.str()?;
        let key = key(0, &id);
        if self.sessions.get(key).is_none() {
            let session = SessionTracker { id: acp::clip(&id).into(), root: key, ..SessionTracker::default() };
            if let Some(mut forgotten) = self.sessions.insert(key, session) {
                self.close_speech(forgotten.speech.as_deref_mut());
            }
        }
        Some(key)
    }

    /// A new session has spent nothing, so its first turn can be priced.
    pub(super) fn session_created(&mut self, key: u64) {
        if let Some(session) = self.sessions.get_mut(key) {
            session.is_new = true;
            session.cost_before.get_or_insert(Cost { amount: 0.0, currency: None });
            session.tokens_before.get_or_insert_default();
        }
    }

    pub(super) fn select(&mut self, key: u64, selection: Selection) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        let mode = selection.mode.filter(|mode| session.mode.replace(mode.clone()).as_ref() != Some(mode));
        let model =
            selection.model.filter(|model| std::mem::replace(&mut session.model, model.clone()) != *model).flatten();
        if session.replayed.is_none() {
            mode.into_iter().for_each(|mode| self.note(key, Note::Mode(mode)));
            model.into_iter().for_each(|model| self.note(key, Note::Model(model)));
        }
    }

    pub(super) fn usage_update(&mut self, key: u64, update: &Object) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        let context = update.get("used").count().map(|used| Context { used, size: update.get("size").count() });
        let (total, meta) = (Cost::read(update.get("cost")), update.get("_meta"));
        session.context = context.or(session.context);
        let live = session.replayed.is_none();
        let mut call_tokens = None;
        if live && let Some(subagent) = self.subagents.named(key) {
            subagent.detail.cost_total = total.clone().or(subagent.detail.cost_total.take());
        }
        match self.turns.first_in(key).filter(|_| live).and_then(|id| self.turns.get_mut(id)) {
            Some(open) => {
                let turn = &mut open.detail;
                turn.model = acp::label(meta.get("_claude/model")).or(turn.model.take());
                if self.options.basis.unwrap_or(self.quirks.basis) == Basis::SessionDelta {
                    let (before, now) = (turn.tokens_total, Tokens::read_total(meta, self.quirks));
                    call_tokens = now.zip(before.or(session.tokens_before)).and_then(|(now, before)| now.since(before));
                    turn.tokens_total = now.or(before);
                }
                if let Some(total) = &total {
                    turn.cost_total = Some(total.clone());
                    let spent = session.cost_since_bill(total).filter(|cost| cost.amount > 0.0);
                    if spent != turn.cost {
                        turn.cost = spent;
                        self.out.emit(Phase::Changed, &open.step, Detail::Turn(turn));
                    }
                }
            }
            // Between turns a known baseline stays, so that what was spent there shows in the next turn.
            None => {
                let tokens = Tokens::read_total(meta, self.quirks);
                session.cost_before = session.cost_before.take().filter(|_| live || total.is_none()).or(total.clone());
                session.tokens_before = session.tokens_before.filter(|_| live || tokens.is_none()).or(tokens);
            }
        }
        if live {
            self.note(key, Note::Usage { context, total, call_tokens, call_duration: None });
        }
    }

    /// Kiro's notification of what a turn has used, in credits.
    pub(super) fn metering(&mut self, key: u64, params: &Object) {
        let Some(open) = self.turn_at_work(key) else { return };
        for cost in params.get("meteringUsage").items().into_iter().filter_map(Cost::read_metered) {
            match &mut open.detail.cost {
                Some(sum) if sum.currency == cost.currency => sum.amount += cost.amount,
                Some(_) => {}
                None => open.detail.cost = Some(cost),
            }
        }
    }

    /// A subagent works in the folder of the user's session.
    pub(super) fn folder(&self, key: u64) -> Option<Rc<str>> {
        self.sessions.get(self.sessions.get(key)?.root)?.folder.clone()
    }

    /// A title is content, since agents make it from the prompt.
    pub(super) fn retitle(&mut self, key: u64, title: Option<String>) {
        if self.keeps_content()
            && let Some(session) = self.sessions.get_mut(key)
            && session.title != title
        {
            session.title = title.clone();
            self.note(key, Note::Title(title));
        }
    }

    /// A replay brings the plans up to date and makes no step.
    pub(super) fn plan_update(&mut self, key: u64, update: &Object) {
        let Some(session) = self.sessions.get_mut(key) else { return };
        session.plans.apply(update, self.options.content_limit);
        if session.replayed.is_some() {
            return;
        }
        let entries = session.plans.entries();
        self.close_message(key);
        if let Some(turn) = self.turn_at_work(key) {
            turn.detail.has_output = true;
        }
        self.note(key, Note::Plan(entries));
    }

    pub(super) fn begin_replay(&mut self, key: u64) {
        if let Some(session) = self.sessions.get_mut(key) {
            session.replayed = Some(0);
        }
    }

    pub(super) fn end_replay(&mut self, key: u64) {
        if let Some(count @ 1..) = self.sessions.get_mut(key).and_then(|session| session.replayed.take()) {
            self.note(key, Note::Replayed(count));
        }
    }

    /// `session/close` stops all work in the session, though its turn is still owed an answer.
    pub(super) fn session_closed(&mut self, key: u64) {
        self.close_message(key);
        for id in self.turns.all_in(key) {
            if self.turns.get(id).is_some_and(|turn| turn.detail.accepted)
                && let Some(turn) = self.turns.take(id)
            {
                self.end_turn(turn, Outcome::Cancelled);
            }
        }
        while let Some(tool) = self.tools.take_first_in(key) {
            self.abandon_tool(tool);
        }
        while let Some(subagent) = self.subagents.take_first_in(key) {
            self.abandon_subagent(subagent);
        }
    }

    pub(super) fn note(&mut self, session: u64, note: Note) {
        self.instant(Some(session), Detail::Note(&note));
    }
}
