//! A session that `rerun --from-turn` made, and the session that it branched from.

use crate::debugger::event_views::OpenSession;
use crate::debugger::events::SessionRecord;
use crate::debugger::problem::Result;
use crate::debugger::store::Tx;
use crate::tape::ParentTape;
use serde::Serialize;

#[derive(Serialize)]
pub struct ParentView {
    /// As its tape numbers it.
    turn: u64,
    /// The sessions of that tape that the debugger has.
    sessions: Vec<String>,
}

impl ParentView {
    pub fn of(tx: &Tx, branch: &SessionRecord) -> Result<Option<ParentView>> {
        let Some(parent) = parent_tape(branch) else { return Ok(None) };
        let ids = tx.sessions_of(&parent.tape)?.into_iter().map(|session| session.id);
        Ok(Some(ParentView { turn: parent.turn, sessions: ids.filter(|id| *id != branch.id).collect() }))
    }
}

/// The number of the turn of `other` that the first turn of `branch` stands in for, if it is a branch of that session.
/// A session that was resumed numbers its turns through all its tapes.
pub fn branching_turn(branch: &SessionRecord, other: OpenSession) -> Result<Option<u64>> {
    let Some(parent) = parent_tape(branch).filter(|_| branch.key != other.record.key) else { return Ok(None) };
    if !other.tx.links(&parent.tape)?.iter().any(|(_, key)| *key == other.record.key) {
        return Ok(None);
    }
    let mut turns_on_tape = 0;
    for (_, turn) in other.session.turns() {
        let Some(prompt) = turn.root() else { continue };
        if other.tx.connection_of(other.record, &prompt.id)?.is_some_and(|connection| connection.id == parent.tape) {
            turns_on_tape += 1;
            if turns_on_tape == parent.turn {
                return Ok(turn.number);
            }
        }
    }
    Ok(None)
}

fn parent_tape(session: &SessionRecord) -> Option<ParentTape> {
    let parent = session.config.get("parent")?;
    Some(ParentTape { tape: parent["tape"].as_str()?.into(), turn: parent["turn"].as_u64()? })
}
