//! What is stored of a session beside its steps and events: what it is listed by, and what the user added.

use super::fields::MAX_NUMBER;
use super::{Event, Fields, Time, format_time};
use crate::debugger::problem::Result;
use crate::tape::LogSource;
use crate::wire::Json;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

/// The framework of a session that the proxy saw.
pub const ACP: &str = "acp";
pub const STATUSES: [&str; 3] = ["running", "completed", "error"];
/// A session is rewritten with each of its events, so it has to stay small.
const MAX_FIELD: usize = 64 << 10;
/// A field can outgrow `MAX_FIELD` in our hands: numbers are written out, and an import adds to what is there.
const MAX_EXPORTED_FIELD: usize = 1 << 20;
/// An id that an agent chose has up to 200 characters, and may get a suffix.
const MAX_EXPORTED_ID: usize = 1024;

/// This is stored as JSON, so its fields keep their names.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct SessionRecord {
    /// The store's own key; 0 until it is stored.
    #[serde(skip)]
    pub key: i64,
    pub id: String,
    pub source: Source,
    pub agent_name: String,
    pub framework: String,
    pub status: String,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    /// The time of its latest event or checkpoint.
    pub updated_at: Time,
    #[serde(deserialize_with = "stored_config")]
    pub config: Map<String, Value>,
    pub tags: Vec<String>,
    pub fix_note: Option<String>,
    /// The first prompt, and its time.
    pub title: Option<(Time, String)>,
    counted: Counters,
    /// Of the events that came as other programs' spans, which `counted` leaves out.
    traced: Counters,
    /// What the sender says, which may include events that it did not send.
    pub stated: Counters,
    pub events: i64,
    pub top_importance: f64,
    pub last_sequence: i64,
    /// Rises with each event or checkpoint that is added or changed.
    pub revision: i64,
    /// The revision at which something was last taken out of it.
    pub last_removal: i64,
    /// None of its events has to be read into a step.
    pub all_events_have_steps: bool,
    /// Some of its turns are known only from the agent's own log.
    pub has_history: bool,
    /// When the last turn ended, and whether it failed.
    last_turn: (Time, bool),
    /// When its last connection began, and whether that ended badly.
    last_start: Time,
    crashed: bool,
    /// Nothing said that it ended, so its next event has it go on.
    is_end_presumed: bool,
}

/// Parses it apart from the session, whose own level would take the deepest config past the parser's limit.
fn stored_config<'de, D: Deserializer<'de>>(session: D) -> std::result::Result<Map<String, Value>, D::Error> {
    serde_json::from_str(Json::deserialize(session)?.raw()).map_err(serde::de::Error::custom)
}

/// Refuses one that could not be parsed again once it is stored.
fn sent_config(config: Json) -> serde_json::Result<Map<String, Value>> {
    let config: Map<String, Value> = serde_json::from_str(config.raw())?;
    serde_json::from_str::<Map<String, Value>>(&serde_json::to_string(&config)?).map(|_| config)
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    #[default]
    Api,
    Spans,
    Tape,
    /// The agent's own log, and nothing else.
    Log,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Counters {
    pub total_tokens: i64,
    pub total_cost_usd: f64,
    pub tool_calls: i64,
    pub llm_calls: i64,
    pub errors: i64,
}

impl Counters {
    /// `sign` is 1 or -1.
    pub fn add(&mut self, other: Counters, sign: i64) {
        self.total_tokens = self.total_tokens.saturating_add(sign * other.total_tokens);
        // Rounding keeps the sum of many small amounts from drifting.
        self.total_cost_usd = ((self.total_cost_usd + sign as f64 * other.total_cost_usd) * 1e9).round() / 1e9;
        self.tool_calls += sign * other.tool_calls;
        self.llm_calls += sign * other.llm_calls;
        self.errors += sign * other.errors;
    }

    /// An ACP agent's own spans tell again what the wire told, in part or with more, so the larger figure stands.
    pub fn with_traced(mut self, traced: Counters, framework: &str) -> Counters {
        if framework == ACP {
            return self.max(traced);
        }
        self.add(traced, 1);
        self
    }

    fn max(self, other: Counters) -> Counters {
        Counters {
            total_tokens: self.total_tokens.max(other.total_tokens).min(MAX_NUMBER as i64),
            total_cost_usd: self.total_cost_usd.max(other.total_cost_usd).min(MAX_NUMBER),
            tool_calls: self.tool_calls.max(other.tool_calls),
            llm_calls: self.llm_calls.max(other.llm_calls),
            errors: self.errors.max(other.errors),
        }
    }
}

impl SessionRecord {
    /// Its `project`, `user` or `host`, which a source or a sender put in its config.
    pub fn label(&self, name: &str) -> Option<&str> {
        self.config.get(name)?.as_str().filter(|label| !label.is_empty())
    }

    /// Set if it was read from another tool's log.
    pub fn log(&self) -> Option<LogSource> {
        LogSource::deserialize(self.config.get("log").filter(|_| self.source == Source::Tape)?).ok()
    }

    pub fn set_log(&mut self, log: &LogSource) {
        self.config.insert("log".into(), json!(log));
    }

    /// Its source has no times, so all that it has here only tells when it came to us.
    pub fn is_untimed(&self) -> bool {
        self.source != Source::Api && self.config.contains_key("untimed")
    }

    pub fn set_untimed(&mut self) {
        self.config.insert("untimed".into(), json!(true));
    }

    pub fn keep_only_log_in_config(&mut self) {
        self.config.retain(|key, _| key == "log" || key == "untimed");
    }

    pub fn new(id: String, source: Source, started_at: Time) -> SessionRecord {
        SessionRecord {
            id,
            source,
            status: "running".into(),
            started_at,
            updated_at: started_at,
            all_events_have_steps: true,
            ..SessionRecord::default()
        }
    }

    pub fn read(fields: &Fields) -> Result<SessionRecord> {
        let mut session = SessionRecord::new(fields.id("id")?.unwrap_or_else(super::new_id), Source::Api, super::now());
        session.update(fields)?;
        session.updated_at = session.started_at;
        Ok(session)
    }

    /// Reads the `session` of an export, which may hold more than a sender may say.
    pub fn read_exported(fields: &Fields) -> Result<SessionRecord> {
        let id = fields.id_within("id", MAX_EXPORTED_ID)?.unwrap_or_else(super::new_id);
        let source = serde_json::from_str(fields.get("source").raw()).unwrap_or_default();
        let mut session = SessionRecord::new(id, source, super::now());
        session.update_within(fields, MAX_EXPORTED_FIELD)?;
        session.updated_at = session.started_at;
        Ok(session)
    }

    /// Takes the fields that are given, and leaves the rest.
    pub fn update(&mut self, fields: &Fields) -> Result<()> {
        self.update_within(fields, MAX_FIELD)
    }

    fn update_within(&mut self, fields: &Fields, max_field: usize) -> Result<()> {
        for key in ["agent_name", "framework", "config", "tags", "fix_note"] {
            if fields.get(key).raw().len() > max_field {
                return Err(fields.invalid(key, &format!("it must be at most {} KiB", max_field >> 10)));
            }
        }
        if let Some(status) = fields.text("status")? {
            if !STATUSES.contains(&&*status) {
                return Err(fields.invalid("status", "it must be running, completed or error"));
            }
            self.ended_at = self.ended_at.or(Some(super::now())).filter(|_| status != "running");
            (self.status, self.is_end_presumed) = (status, false);
        }
        if let Some(config) = fields.object("config")? {
            self.config = sent_config(config).map_err(|error| fields.invalid("config", &error.to_string()))?;
        }
        for (key, name) in [("agent_name", &mut self.agent_name), ("framework", &mut self.framework)] {
            if let Some(given) = fields.text(key)?.filter(|given| !given.is_empty()) {
                *name = given;
            }
        }
        fields.texts("tags")?.into_iter().for_each(|tags| self.tags = tags);
        self.started_at = fields.time("started_at")?.unwrap_or(self.started_at);
        self.ended_at = fields.time("ended_at")?.or(self.ended_at);
        self.fix_note = fields.text("fix_note")?.or(self.fix_note.take());
        let stated = &mut self.stated;
        stated.total_cost_usd = fields.number("total_cost_usd")?.unwrap_or(stated.total_cost_usd);
        let counts = [&mut stated.total_tokens, &mut stated.tool_calls, &mut stated.llm_calls, &mut stated.errors];
        for (key, count) in ["total_tokens", "tool_calls", "llm_calls", "errors"].into_iter().zip(counts) {
            *count = fields.number(key)?.map_or(*count, |number| number as i64);
        }
        Ok(())
    }

    /// Catches up with a later copy of itself.
    pub fn end_as(&mut self, later: &SessionRecord) {
        (self.status, self.ended_at, self.stated) = (later.status.clone(), later.ended_at, later.stated);
        self.config.extend(later.config.clone());
        self.tags.extend(Vec::from_iter(later.tags.iter().filter(|tag| !self.tags.contains(tag)).cloned()));
        self.fix_note = self.fix_note.take().or(later.fix_note.clone());
    }

    pub fn note_removal(&mut self) {
        self.revision += 1;
        self.last_removal = self.revision;
        self.all_events_have_steps |= self.events == 0;
    }

    /// Ends it with the last that was heard of it.
    pub fn presume_ended(&mut self) {
        (self.ended_at, self.is_end_presumed) = (Some(self.updated_at), true);
        self.work_out_status();
    }

    /// Whether a turn was still open at this time, when its connection ended.
    pub fn was_cut_off_at(&self, time: Time) -> bool {
        self.last_turn.1 && self.last_turn.0 >= time
    }

    /// `sign` is 1 or -1.
    pub fn count(&mut self, event: &Event, sign: i64) {
        self.events += sign;
        if event.is_traced { &mut self.traced } else { &mut self.counted }.add(event.counters, sign);
    }

    /// Notes an event that was stored. They may come in any order.
    pub fn take(&mut self, event: &Event) {
        self.count(event, 1);
        self.top_importance = self.top_importance.max(event.importance);
        if (event.kind == "llm_request" || event.kind == "agent_start" && self.framework != ACP)
            && !event.title.is_empty()
            && self.title.as_ref().is_none_or(|(time, _)| event.time < *time)
        {
            self.title = Some((event.time, event.title.clone()));
        }
        if self.source != Source::Api {
            self.started_at = self.started_at.min(event.time);
        }
        self.updated_at = self.updated_at.max(event.time);
        if std::mem::take(&mut self.is_end_presumed) {
            self.ended_at = None;
            self.work_out_status();
        }
        let is_milestone = matches!(&*event.kind, "agent_start" | "checkpoint" | "agent_end") || event.ends_trace;
        if is_milestone && (!event.is_traced || self.is_only_traced()) {
            self.take_milestone(event);
        }
    }

    fn take_milestone(&mut self, event: &Event) {
        let fields = Json::parse(&event.head).unwrap_or_default().object();
        let (step, status) = (fields.at(&["acp", "step"]), fields.get("status").or(fields.at(&["data", "status"])));
        if step.is("connection") && event.kind == "agent_start" && event.time >= self.last_start {
            // A session that is loaded again goes on.
            (self.last_start, self.crashed) = (event.time, false);
            self.ended_at.take_if(|ended| *ended <= event.time);
        } else if step.is("turn") && event.time >= self.last_turn.0 {
            let outcome = fields.at(&["acp", "outcome"]);
            self.last_turn = (event.time, outcome.is("error") || outcome.is("unfinished"));
        } else if event.kind == "agent_end"
            && (status.is("completed") || status.is("error"))
            && event.time >= self.last_start
            // Of nested agents, the outermost ends last.
            && (!event.is_traced || Some(event.time) >= self.ended_at)
        {
            (self.ended_at, self.crashed) = (self.ended_at.max(Some(event.time)), status.is("error"));
        } else if event.ends_trace && Some(event.time) >= self.ended_at {
            (self.ended_at, self.crashed) =
                (Some(event.time), event.signature.is_some() || fields.get("outcome").is("error"));
        } else {
            return;
        }
        self.work_out_status();
    }

    fn work_out_status(&mut self) {
        let ending = if self.crashed || self.last_turn.1 { "error" } else { "completed" };
        self.status = self.ended_at.map_or("running", |_| ending).into();
    }

    pub fn counters(&self) -> Counters {
        self.counted.with_traced(self.traced, &self.framework).max(self.stated)
    }

    /// Nothing but other programs' spans tells of it.
    pub fn is_only_traced(&self) -> bool {
        self.source != Source::Api && self.framework != ACP
    }

    pub fn json(&self) -> Value {
        let counters = self.counters();
        json!({
            "id": self.id,
            "source": self.source,
            "agent_name": self.agent_name,
            "framework": self.framework,
            "title": self.title.as_ref().map(|(_, title)| title),
            "status": self.status,
            "started_at": (!self.is_untimed()).then(|| format_time(self.started_at)),
            "ended_at": self.ended_at.filter(|_| !self.is_untimed()).map(format_time),
            "updated_at": format_time(self.updated_at),
            "event_count": self.events,
            "total_tokens": counters.total_tokens,
            "total_cost_usd": counters.total_cost_usd,
            "tool_calls": counters.tool_calls,
            "llm_calls": counters.llm_calls,
            "errors": counters.errors,
            "replay_value": self.top_importance,
            "config": self.config,
            "tags": self.tags,
            "fix_note": self.fix_note,
        })
    }
}
