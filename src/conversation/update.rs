//! Routes notifications. One that we do not know is normal, and makes no step.

use super::{Conversation, Listener, Note, Role, request, table};
use crate::acp::{self, Selection};
use crate::wire::{self, Object, Side};

impl<L: Listener> Conversation<L> {
    pub(super) fn update(&mut self, message: &wire::Message) {
        let update = &message.update;
        let (Some(key), Some(variant)) =
            (self.session(message.params.get("sessionId")), update.get("sessionUpdate").str())
        else {
            return;
        };
        // A subagent's history is replayed with its parent's.
        let root = self.sessions.get(key).map_or(key, |session| session.root);
        let owner = if self.sessions.get(key).is_some_and(|session| session.replayed.is_some()) { key } else { root };
        let replayed = self.sessions.get_mut(owner).and_then(|session| session.replayed.as_mut());
        let is_history = !matches!(&*variant, "replay_complete" | "notice");
        let replaying = replayed.filter(|_| is_history).map(|count| *count += 1).is_some();
        match &*variant {
            "subagent_update" | "subagent_spawned" if replaying => _ = self.adopt(key, update),
            _ if replaying && owner != key && !variant.starts_with("tool_call") => {}
            "usage_update" => self.usage_update(key, update),
            "current_mode_update" | "config_option_update" => self.select(key, Selection::read(update, self.quirks)),
            "replay_complete" => self.end_replay(key),
            "state_update" if self.is_subagent(key) => self.subagent_state(key, update),
            "state_update" if self.out.peers.protocol != Some(1) => self.state_update(key, update),
            "tool_call" | "tool_call_update" if replaying => self.tool_replayed(key, update),
            "plan" | "plan_update" | "plan_removed" => self.plan_update(key, update),
            "session_info_update" => self.session_info(key, update, replaying),
            _ if replaying => {}
            "agent_message_chunk" if acp::is_from_guard(message.params.get("_meta")) => {}
            "agent_message_chunk" | "agent_message" => self.speech(key, Role::Agent, message),
            "agent_thought_chunk" | "agent_thought" => self.speech(key, Role::Thought, message),
            "user_message_chunk" | "user_message" => self.speech(key, Role::User, message),
            "session_message_chunk" | "session_message" => self.message_between_sessions(key, update),
            "tool_call" | "tool_call_update" if self.air_compaction(key, update) => {}
            "tool_call" => self.tool_update(key, update, true),
            "tool_call_update" => self.tool_update(key, update, false),
            "tool_call_content_chunk" => self.tool_content_chunk(key, update),
            "terminal_update" | "terminal_output_chunk" => self.terminal_update(key, update),
            "subagent_update" | "subagent_spawned" => self.subagent_update(key, update),
            "subagent_state_update" => self.air_subagent_state(update),
            "notice" => {
                let [severity, title] =
                    ["severity", "title"].map(|field| acp::label(update.get(field)).unwrap_or_default());
                self.note(key, Note::Notice { severity, title });
            }
            "compaction_update" | "compaction_summary_chunk" => self.compaction(key, update),
            _ => _ = self.turn_at_work(key),
        }
    }

    fn session_info(&mut self, session: u64, update: &Object, replaying: bool) {
        // An absent title stays as it was, and null clears it.
        if !update.get("title").is_absent() {
            self.retitle(session, acp::label(update.get("title")));
        }
        if replaying {
            return;
        }
        let flagged = self.quirks.failure_flag.is_some_and(|(path, flag)| update.at(path).is(flag));
        if let Some(turn) = self.turn_at_work(session) {
            turn.detail.flagged_failed |= flagged;
        }
        self.air_failure(session, update);
    }

    /// A chunk of the summary, or an update with no status, may be the first sign of a compaction.
    fn compaction(&mut self, session: u64, update: &Object) {
        self.turn_at_work(session);
        let key = table::key(table::key(session, "compaction"), update.get("compactionId").raw());
        let begun = self.settled.get(key).is_none().then(|| "in_progress".to_owned());
        self.settled.insert(key, ());
        if let Some(status) = acp::label(update.get("status")).or(begun) {
            self.note(session, Note::Compaction { status });
        }
    }

    pub(super) fn notification(&mut self, from: Side, method: &str, message: &wire::Message) {
        match (method, self.session(message.params.get("sessionId"))) {
            ("session/cancel", Some(key)) if from == Side::Client => {
                if let Some(trip) = acp::GuardTrip::read(message.params.get("_meta")) {
                    self.note(key, Note::Guard(trip));
                }
                self.cancel_session(key)
            }
            ("_session/retrying", Some(key)) => self.note(key, Note::Retry),
            ("_kiro.dev/metadata", Some(key)) => self.metering(key, &message.params),
            ("elicitation/complete", _) => self.elicitation_completed(&message.params),
            ("$/cancel_request", _) => {
                if let Some(turn) = self.turns.find(request::key(from, message.params.get("requestId"))) {
                    self.cancel_turn(turn);
                }
            }
            _ => {}
        }
    }
}
