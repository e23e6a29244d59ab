//! The checkpoints that were sent to us. Those of ACP sessions are derived from events instead.

use super::sql::Cell::{self, Blob, Int, Text};
use super::{Tx, deflate, inflate};
use crate::debugger::events::{Checkpoint, Fields, SessionRecord, checked};
use crate::debugger::problem::Result;

impl Tx<'_> {
    /// One whose id is stored already changes nothing.
    pub fn put_checkpoint(&self, session: &mut SessionRecord, checkpoint: &Checkpoint) -> Result<()> {
        session.revision += 1;
        session.updated_at = session.updated_at.max(checkpoint.time);
        self.0.run(
            "INSERT INTO checkpoints (session, id, revision, time, doc) VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING",
            &[
                Int(session.key),
                Text(&checkpoint.id),
                Int(session.revision),
                Int(checkpoint.time),
                Blob(&deflate(&checkpoint.json(&session.id))),
            ],
        )
    }

    /// Those stored after a revision, in order of time, each with its own.
    pub fn checkpoints(&self, session: &SessionRecord, after: i64) -> Result<Vec<(i64, Checkpoint)>> {
        let select =
            "SELECT revision, doc FROM checkpoints WHERE session = ?1 AND revision > ?2 ORDER BY time, revision";
        self.0.all(select, &[Int(session.key), Int(after)], read)
    }

    /// The session that has a checkpoint of this id, sent or derived.
    pub fn session_of_checkpoint(&self, id: &str) -> Result<Option<SessionRecord>> {
        let select = "SELECT session FROM checkpoints WHERE id = ?1 \
                      UNION ALL SELECT session FROM events WHERE id = ?1 AND type = 'checkpoint' LIMIT 1";
        self.0.int(select, &[Text(id)])?.map_or(Ok(None), |key| self.session_by_key(key))
    }
}

fn read(row: &[Cell]) -> Result<(i64, Checkpoint)> {
    let doc = if let Blob(doc) = row[1] { inflate(doc)? } else { String::new() };
    Ok((row[0].int(), Checkpoint::read(&Fields::of(checked(&doc)?, "checkpoint")?)?))
}
