//! A point to go back to, with the agent's state and memory.

use super::{Fields, Time, format_time, new_id, now};
use crate::debugger::problem::Result;
use crate::wire::{Json, object, quote};
use serde_json::json;

pub struct Checkpoint {
    pub id: String,
    pub event_id: Option<String>,
    pub sequence: i64,
    pub time: Time,
    pub importance: f64,
    /// JSON, as is `memory`.
    pub state: String,
    pub memory: String,
    /// Its state is worked out from the events before it, and is not stored.
    pub derived: bool,
}

impl Checkpoint {
    pub fn read(fields: &Fields) -> Result<Checkpoint> {
        let text = |key| fields.get(key).given().map_or("{}", Json::raw).replace(['\n', '\r'], "");
        Ok(Checkpoint {
            id: fields.id("id")?.unwrap_or_else(new_id),
            event_id: fields.id("event_id")?,
            sequence: fields.number("sequence")?.unwrap_or(0.0) as i64,
            time: fields.time("timestamp")?.unwrap_or_else(now),
            importance: fields.fraction("importance")?.unwrap_or(0.6),
            state: text("state"),
            memory: text("memory"),
            derived: fields.get("derived").raw() == "true",
        })
    }

    pub fn json(&self, session_id: &str) -> String {
        object(&[
            ("id", &quote(&self.id)),
            ("session_id", &quote(session_id)),
            ("event_id", &json!(self.event_id)),
            ("sequence", &self.sequence),
            ("timestamp", &quote(&format_time(self.time))),
            ("importance", &json!(self.importance)),
            ("derived", &self.derived),
            ("state", &self.state),
            ("memory", &self.memory),
        ])
    }
}
