//! What each turn had of each tool, finding, failure and permission. These rows are made and replaced with the turn's.

use super::sql::Cell::{self, Blob, Int, Real, Text};
use super::{TurnRow, Tx};
use crate::debugger::events::Time;
use crate::debugger::problem::Result;
use crate::session::Waste;
use crate::wire::Micros;
use std::ops::Range;

/// The numbers are stored, and `delete_tallies` lists them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TallyKind {
    Tool = 1,
    Finding = 2,
    Failure = 3,
    Permission = 4,
    /// A model that the turn used beside its own.
    OtherModel = 5,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TallyKey {
    pub kind: TallyKind,
    pub name: String,
    /// The call that a finding is about, where that tells two of a kind apart. Otherwise empty.
    pub subject: String,
}

#[derive(Default)]
pub struct TurnTally {
    pub count: u64,
    /// Calls that failed, or permissions that were not given.
    pub failures: u64,
    /// Of each call or wait that has ended.
    pub durations: Vec<Micros>,
    pub waste: Waste,
    pub advice: &'static str,
}

/// A tally as it is read back.
pub struct StoredTally<'a> {
    pub session: i64,
    pub place: i64,
    /// That of its turn.
    pub model: Option<&'a str>,
    pub name: &'a str,
    pub subject: &'a str,
    pub count: u64,
    pub failures: u64,
    durations: &'a [u8],
    pub waste: Waste,
    pub advice: &'a str,
}

impl StoredTally<'_> {
    pub fn durations(&self) -> impl Iterator<Item = Micros> {
        self.durations.as_chunks().0.iter().map(|bytes| Micros::from_le_bytes(*bytes))
    }
}

impl Tx<'_> {
    pub(super) fn insert_tallies(&self, session: i64, turn: &TurnRow) -> Result<()> {
        let insert = "INSERT INTO tallies (session, kind, place, name, subject, started_at, model, count, failures, \
                      durations, waste_time, waste_tokens, waste_usd, advice) \
                      VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)";
        for (key, tally) in &turn.tallies {
            let durations = Vec::from_iter(tally.durations.iter().flat_map(|duration| duration.to_le_bytes()));
            let cells = [
                Int(session),
                Int(key.kind as i64),
                Int(turn.place as i64),
                Text(&key.name),
                Text(&key.subject),
                Int(turn.started_at),
                Cell::or_null(turn.model.as_deref().map(Text)),
                Cell::of_count(tally.count),
                Cell::of_count(tally.failures),
                Blob(&durations),
                Cell::or_null(tally.waste.time.map(Cell::of_count)),
                Cell::or_null(tally.waste.tokens.map(Cell::of_count)),
                Cell::or_null(tally.waste.dollars.map(Real)),
                Text(tally.advice),
            ];
            self.0.run(insert, &cells)?;
        }
        Ok(())
    }

    pub(super) fn delete_tallies(&self, session: i64, first_place: usize) -> Result<()> {
        // The key begins with the kind, so naming each lets it be used.
        let delete = "DELETE FROM tallies WHERE kind IN (1, 2, 3, 4, 5) AND session = ?1 AND place >= ?2";
        self.0.run(delete, &[Int(session), Int(first_place as i64)])
    }

    /// Those of the turns that began in the period, in order of session and place.
    pub fn each_tally(&self, kind: TallyKind, period: &Range<Time>, each: &mut dyn FnMut(&StoredTally)) -> Result<()> {
        let select = "SELECT session, place, model, name, subject, count, failures, durations, waste_time, \
                      waste_tokens, waste_usd, advice FROM tallies \
                      WHERE kind = ?1 AND started_at >= ?2 AND started_at < ?3 ORDER BY session, place";
        self.0.query(select, &[Int(kind as i64), Int(period.start), Int(period.end)], &mut |row| {
            each(&StoredTally {
                session: row[0].int(),
                place: row[1].int(),
                model: row[2].text_if_any(),
                name: row[3].text(),
                subject: row[4].text(),
                count: row[5].int() as u64,
                failures: row[6].int() as u64,
                durations: if let Blob(bytes) = row[7] { bytes } else { &[] },
                waste: Waste { time: row[8].count(), tokens: row[9].count(), dollars: row[10].real() },
                advice: row[11].text(),
            });
            Ok(())
        })
    }
}
