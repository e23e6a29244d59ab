//! Failures and compactions as the adapters report them to JetBrains Air.

use super::{Conversation, Listener, Note, table};
use crate::acp::{self, air};
use crate::wire::Object;

impl<L: Listener> Conversation<L> {
    /// A failure in a `session_info_update` ends no turn: one that does comes with the turn's end.
    pub(super) fn air_failure(&mut self, session: u64, update: &Object) {
        let Some(failure) = air::SessionFailure::read(update.get("_meta")) else { return };
        let incident = table::key(session, &failure.id);
        if self.failure_revisions.get(incident).is_some_and(|&seen| seen >= failure.revision) {
            return;
        }
        self.failure_revisions.insert(incident, failure.revision);
        if failure.is_retry() {
            self.note(session, Note::Retry);
        }
        self.note(session, Note::Notice { severity: failure.severity, title: failure.title });
    }

    /// Reads a tool update as a compaction if it is one, and returns whether it was.
    pub(super) fn air_compaction(&mut self, session: u64, update: &Object) -> bool {
        let key = table::key(table::key(session, "air compaction"), update.get("toolCallId").raw());
        let is_known = self.settled.get(key).is_some();
        if !is_known && !air::is_compaction(update.get("_meta")) {
            return false;
        }
        self.settled.insert(key, ());
        if let Some(turn) = self.turn_at_work(session) {
            turn.detail.has_output = true;
        }
        let begun = (!is_known).then(|| "in_progress".to_owned());
        if let Some(status) = acp::label(update.get("status")).or(begun) {
            // A long compaction repeats its status as a sign of life.
            let status_key = table::key(key, &status);
            if self.settled.get(status_key).is_none() {
                self.settled.insert(status_key, ());
                self.note(session, Note::Compaction { status });
            }
        }
        true
    }
}
