//! Reads the rows of turns back, for questions about many sessions.

use super::sql::Cell::{Int, Text};
use super::{ModelShare, Tx, damaged};
use crate::acp::{Cost, Tokens};
use crate::conversation::TimeSplit;
use crate::debugger::events::Time;
use crate::debugger::problem::Result;
use crate::session::Waste;
use crate::wire::Micros;
use std::collections::HashMap;
use std::ops::Range;

/// What a turn took, or what one of its models did.
#[derive(Default)]
pub struct TurnFigures<'a> {
    pub session: i64,
    pub place: i64,
    pub started_at: Time,
    /// False for the steps between two turns, and for another model's share of a turn.
    pub is_turn: bool,
    pub has_ended: bool,
    pub model: Option<&'a str>,
    pub time: TimeSplit,
    pub model_time: Option<Micros>,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    pub other_costs: Vec<Cost>,
    pub estimated_cost_usd: Option<f64>,
    pub unpriced_tokens: u64,
    pub tool_calls: u64,
    pub failures: u64,
    pub waste: Waste,
    /// The figures above include these.
    pub other_models: Vec<ModelShare>,
}

/// What sessions are grouped by. What is not known is empty.
#[derive(Default)]
pub struct SessionLabels {
    pub agent: String,
    pub project: String,
    pub user: String,
}

/// What names a turn to a reader.
pub struct TurnHeading {
    pub session_id: String,
    pub step_id: String,
    pub number: Option<u64>,
    pub title: String,
}

/// What a session's turns add to its record.
#[derive(Default)]
pub struct SessionExtras {
    pub project: Option<String>,
    pub folder: Option<String>,
    pub estimated_cost_usd: Option<f64>,
}

#[derive(Clone, Copy)]
pub enum Facet {
    Project,
    User,
    Host,
}

impl Tx<'_> {
    /// Those that began in the period, in order of session and place.
    pub fn each_turn(&self, period: &Range<Time>, each: &mut dyn FnMut(TurnFigures)) -> Result<()> {
        let select = "SELECT session, place, started_at, outcome, model, agent_time, tools_time, user_time, model_time, \
                      input_tokens, output_tokens, cache_read_tokens, cost_usd, other_costs, estimated_cost_usd, \
                      unpriced_tokens, tool_calls, failures, waste_time, waste_tokens, waste_usd, other_models \
                      FROM turns WHERE started_at >= ?1 AND started_at < ?2 ORDER BY session, place";
        self.0.query(select, &[Int(period.start), Int(period.end)], &mut |row| {
            let count = |column: usize| row[column].count().unwrap_or(0);
            let outcome = row[3].text_if_any();
            each(TurnFigures {
                session: row[0].int(),
                place: row[1].int(),
                started_at: row[2].int(),
                is_turn: outcome.is_some(),
                has_ended: outcome.is_some_and(|outcome| outcome != "running"),
                model: row[4].text_if_any(),
                time: TimeSplit { agent: count(5), tools: count(6), user: count(7) },
                model_time: row[8].count(),
                tokens: Tokens {
                    input: row[9].count(),
                    output: row[10].count(),
                    cache_read: count(11),
                    ..Tokens::default()
                },
                cost_usd: row[12].real(),
                other_costs: list_in(row[13].text_if_any())?,
                estimated_cost_usd: row[14].real(),
                unpriced_tokens: count(15),
                tool_calls: count(16),
                failures: count(17),
                waste: Waste { time: row[18].count(), tokens: row[19].count(), dollars: row[20].real() },
                other_models: list_in(row[21].text_if_any())?,
            });
            Ok(())
        })
    }

    /// By the sessions' keys.
    pub fn session_labels(&self) -> Result<HashMap<i64, SessionLabels>> {
        let mut labels = HashMap::new();
        self.0.query("SELECT key, agent_name, project, user_name FROM sessions", &[], &mut |row| {
            let [agent, project, user] = [row[1], row[2], row[3]].map(|cell| cell.text().to_owned());
            labels.insert(row[0].int(), SessionLabels { agent, project, user });
            Ok(())
        })?;
        Ok(labels)
    }

    pub fn turn_heading(&self, session: i64, place: i64) -> Result<Option<TurnHeading>> {
        let select = "SELECT id, step_id, number, title FROM turns JOIN sessions ON key = session WHERE session = ?1 AND place = ?2";
        self.0.one(select, &[Int(session), Int(place)], |row| {
            let [session_id, step_id, title] = [row[0], row[1], row[3]].map(|cell| cell.text().to_owned());
            Ok(TurnHeading { session_id, step_id, number: row[2].count(), title })
        })
    }

    pub fn session_extras(&self, session: i64) -> Result<SessionExtras> {
        let select = "SELECT project, folder, (SELECT sum(estimated_cost_usd) FROM turns WHERE session = ?1) \
                      FROM sessions WHERE key = ?1";
        let extras = self.0.one(select, &[Int(session)], |row| {
            let [project, folder] = [row[0], row[1]].map(|cell| cell.text_if_any().map(String::from));
            Ok(SessionExtras { project, folder, estimated_cost_usd: row[2].real() })
        })?;
        Ok(extras.unwrap_or_default())
    }

    /// The values that any session has, in order.
    pub fn facet(&self, facet: Facet) -> Result<Vec<String>> {
        let column = match facet {
            Facet::Project => "project",
            Facet::User => "user_name",
            Facet::Host => "host",
        };
        let select = format!("SELECT DISTINCT {column} FROM sessions WHERE {column} <> ?1 ORDER BY {column}");
        self.0.all(&select, &[Text("")], |row| Ok(row[0].text().into()))
    }
}

fn list_in<T: serde::de::DeserializeOwned>(json: Option<&str>) -> Result<Vec<T>> {
    json.map_or(Ok(Vec::new()), |json| serde_json::from_str(json).map_err(damaged))
}
