//! The totals of each turn, which questions about many sessions are answered from. They can always be made again.

use super::sql::Cell::{self, Int, Real, Text};
use super::{TallyKey, TurnTally, Tx};
use crate::acp::Tokens;
use crate::conversation::TimeSplit;
use crate::debugger::events::Time;
use crate::debugger::problem::Result;
use crate::session::Waste;
use crate::wire::Micros;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A turn, or the steps between two turns. A new column goes here, in `columns` and in both engines' schemas.
pub struct TurnRow {
    /// Among the session's turns and the groups of steps between them, from 0.
    pub place: usize,
    pub number: Option<u64>,
    /// Of its first step.
    pub step_id: String,
    pub started_at: Time,
    pub outcome: Option<&'static str>,
    pub folder: Option<String>,
    pub model: Option<String>,
    pub time: TimeSplit,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    /// A JSON list of `{amount, currency}`.
    pub other_costs: Option<String>,
    pub tool_calls: u64,
    pub failures: u64,
    /// The kind of each finding, with spaces between.
    pub findings: String,
    pub title: String,
    pub model_time: Option<Micros>,
    /// Only if it reported no cost.
    pub estimated_cost_usd: Option<f64>,
    pub unpriced_tokens: u64,
    pub waste: Waste,
    /// A JSON list of `ModelShare`.
    pub other_models: Option<String>,
    pub tallies: BTreeMap<TallyKey, TurnTally>,
}

/// The part of a turn's figures that is due to a model other than its own.
#[derive(Default, Deserialize, Serialize)]
pub struct ModelShare {
    pub model: String,
    pub tokens: Tokens,
    pub estimated_cost_usd: Option<f64>,
    pub unpriced_tokens: u64,
}

impl TurnRow {
    fn columns(&self) -> Vec<(&'static str, Cell<'_>)> {
        let count = Cell::of_count;
        let if_reported = |reported: Option<u64>| Cell::or_null(reported.map(count));
        let share = |share: u64| if_reported(Some(share).filter(|share| *share > 0));
        vec![
            ("place", Int(self.place as i64)),
            ("number", if_reported(self.number)),
            ("step_id", Text(&self.step_id)),
            ("started_at", Int(self.started_at)),
            ("outcome", Cell::or_null(self.outcome.map(Text))),
            ("folder", Cell::or_null(self.folder.as_deref().map(Text))),
            ("model", Cell::or_null(self.model.as_deref().map(Text))),
            ("agent_time", count(self.time.agent)),
            ("tools_time", count(self.time.tools)),
            ("user_time", count(self.time.user)),
            ("input_tokens", if_reported(self.tokens.input)),
            ("output_tokens", if_reported(self.tokens.output)),
            ("cache_read_tokens", share(self.tokens.cache_read)),
            ("cache_write_tokens", share(self.tokens.cache_write)),
            ("reasoning_tokens", share(self.tokens.reasoning)),
            ("cost_usd", Cell::or_null(self.cost_usd.map(Real))),
            ("other_costs", Cell::or_null(self.other_costs.as_deref().map(Text))),
            ("tool_calls", count(self.tool_calls)),
            ("failures", count(self.failures)),
            ("findings", Text(&self.findings)),
            ("title", Text(&self.title)),
            ("model_time", if_reported(self.model_time)),
            ("estimated_cost_usd", Cell::or_null(self.estimated_cost_usd.map(Real))),
            ("unpriced_tokens", share(self.unpriced_tokens)),
            ("waste_time", if_reported(self.waste.time)),
            ("waste_tokens", if_reported(self.waste.tokens)),
            ("waste_usd", Cell::or_null(self.waste.dollars.map(Real))),
            ("other_models", Cell::or_null(self.other_models.as_deref().map(Text))),
        ]
    }
}

/// What brings a session's rows from one of its revisions to a later one.
pub struct TurnsUpdate {
    pub session: i64,
    pub from_revision: i64,
    pub to_revision: i64,
    /// The rows from this place on are replaced.
    pub first_place: usize,
    pub rows: Vec<TurnRow>,
    /// The fingerprint of the prices that the rows' estimates are at.
    pub prices: i64,
    pub project: Option<String>,
    pub folder: Option<String>,
    pub user: Option<String>,
    pub host: Option<String>,
}

impl Tx<'_> {
    /// The keys of the sessions that have changed since their rows were made.
    pub fn sessions_with_outdated_turns(&self) -> Result<Vec<i64>> {
        self.0.all("SELECT key FROM sessions WHERE turns_revision < revision", &[], |row| Ok(row[0].int()))
    }

    /// The revision that a session's rows were made from, which is negative before the first time.
    pub fn turns_revision(&self, session: i64) -> Result<Option<i64>> {
        self.0.int("SELECT turns_revision FROM sessions WHERE key = ?1", &[Int(session)])
    }

    /// By place, for the rows that have any.
    pub fn findings_of_turns(&self, session: i64) -> Result<BTreeMap<usize, String>> {
        let select = "SELECT place, findings FROM turns WHERE session = ?1 AND findings <> ''";
        let rows = self.0.all(select, &[Int(session)], |row| Ok((row[0].int() as usize, row[1].text().into())))?;
        Ok(rows.into_iter().collect())
    }

    /// Does nothing if the session has been deleted meanwhile, or if another server came first.
    pub fn update_turns(&self, update: &TurnsUpdate) -> Result<()> {
        if self.turns_revision(update.session)? != Some(update.from_revision) {
            return Ok(());
        }
        let session = Int(update.session);
        self.0
            .run("DELETE FROM turns WHERE session = ?1 AND place >= ?2", &[session, Int(update.first_place as i64)])?;
        self.delete_tallies(update.session, update.first_place)?;
        let mut statement = None;
        for row in &update.rows {
            let (names, cells): (Vec<_>, Vec<_>) = [("session", session)].into_iter().chain(row.columns()).unzip();
            self.0.run(statement.get_or_insert_with(|| insert_statement(&names)), &cells)?;
            self.insert_tallies(update.session, row)?;
        }
        let labels = [&update.project, &update.folder, &update.user, &update.host];
        let [project, folder, user, host] = labels.map(|label| Cell::or_null(label.as_deref().map(Text)));
        let set = "UPDATE sessions SET turns_revision = ?2, turns_prices = ?3, project = ?4, folder = ?5, \
                   user_name = ?6, host = ?7 WHERE key = ?1";
        self.0.run(set, &[session, Int(update.to_revision), Int(update.prices), project, folder, user, host])
    }

    pub fn turns_prices(&self, session: i64) -> Result<Option<i64>> {
        self.0.int("SELECT turns_prices FROM sessions WHERE key = ?1", &[Int(session)])
    }

    /// The keys of the sessions whose rows were made at other prices.
    pub fn sessions_priced_otherwise(&self, prices: i64) -> Result<Vec<i64>> {
        let select = "SELECT key FROM sessions WHERE turns_prices < ?1 OR turns_prices > ?1";
        self.0.all(select, &[Int(prices)], |row| Ok(row[0].int()))
    }

    /// The version of the rules that made the rows.
    pub fn turns_version(&self) -> Result<i64> {
        Ok(self.0.int("SELECT number FROM turns_version", &[])?.unwrap_or(0))
    }

    /// Has every session's rows made again, by the rules of this version. The old ones stand until then.
    pub fn outdate_all_turns(&self, version: i64) -> Result<()> {
        self.0.run("UPDATE sessions SET turns_revision = -1 WHERE turns_revision >= 0", &[])?;
        self.0.run("UPDATE turns_version SET number = ?1", &[Int(version)])
    }
}

fn insert_statement(columns: &[&str]) -> String {
    let values = Vec::from_iter((1..=columns.len()).map(|nth| format!("?{nth}")));
    format!("INSERT INTO turns ({}) VALUES ({})", columns.join(", "), values.join(", "))
}
