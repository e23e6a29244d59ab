//! Steps. They are only ever added, many to a row, so that a write costs one statement and they compress well.

use super::sql::Cell::{self, Blob, Int, Text};
use super::{Tx, damaged, deflate, inflate};
use crate::debugger::events::SessionRecord;
use crate::debugger::problem::Result;
use crate::session::Step;

const STEPS_IN_A_ROW: usize = 1000;

impl Tx<'_> {
    /// `origin` is the connection that they come from, or empty for an import.
    pub fn add_steps(&self, session: &mut SessionRecord, origin: &str, steps: &[Step]) -> Result<()> {
        for row in steps.chunks(STEPS_IN_A_ROW) {
            session.revision += 1;
            let list = deflate(&serde_json::to_string(row).map_err(damaged)?);
            self.0.run(
                "INSERT INTO steps (session, revision, origin, list) VALUES (?1, ?2, ?3, ?4)",
                &[Int(session.key), Int(session.revision), Text(origin), Blob(&list)],
            )?;
        }
        Ok(())
    }

    /// Gives `each` the steps that were added or changed after a revision, in the order in which they were.
    pub fn steps_since(&self, session: &SessionRecord, revision: i64, each: &mut dyn FnMut(Step)) -> Result<()> {
        let select = "SELECT list FROM steps WHERE session = ?1 AND revision > ?2 ORDER BY revision";
        self.0.query(select, &[Int(session.key), Int(revision)], &mut |row| {
            read(row)?.into_iter().for_each(&mut *each);
            Ok(())
        })
    }

    pub fn steps_of_origin(&self, session: &SessionRecord, origin: &str) -> Result<Vec<Step>> {
        let select = "SELECT list FROM steps WHERE session = ?1 AND origin = ?2 ORDER BY revision";
        Ok(self.0.all(select, &[Int(session.key), Text(origin)], read)?.concat())
    }

    pub fn remove_steps(&self, session: &mut SessionRecord, origin: &str) -> Result<()> {
        session.note_removal();
        self.0.run("DELETE FROM steps WHERE session = ?1 AND origin = ?2", &[Int(session.key), Text(origin)])
    }
}

fn read(row: &[Cell]) -> Result<Vec<Step>> {
    let Blob(list) = row[0] else { return Err(damaged("a list of steps is no blob")) };
    serde_json::from_str(&inflate(list)?).map_err(damaged)
}
