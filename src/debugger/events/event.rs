//! An event. Its own fields are kept as the JSON text that they came in, whatever they are.

use super::summary::Summary;
use super::{Counters, Fields, Time, format_time, importance, new_id, now};
use crate::debugger::problem::Result;
use crate::wire::{Json, Object, quote};
use std::cmp::Reverse;

/// An event longer than this is stored compressed, and lists leave its longest fields out.
const LARGE: usize = 1024;
/// A field this short always stays.
const SMALL: usize = 256;
/// The fields that we work out or normalise.
const OURS: [&str; 10] = [
    "id",
    "session_id",
    "sequence",
    "parent_id",
    "event_type",
    "timestamp",
    "name",
    "importance",
    "summary",
    "omitted",
];

#[derive(Clone)]
pub struct Event {
    pub id: String,
    pub kind: String,
    pub time: Time,
    pub title: String,
    pub importance: f64,
    pub counters: Counters,
    /// It came as another program's span.
    pub is_traced: bool,
    /// It is the end of a call that was the root of its trace, with no agent around it.
    pub ends_trace: bool,
    /// Set for a failure.
    pub signature: Option<i64>,
    /// What lists show.
    pub head: String,
    /// All of it, if that is more than the head.
    pub whole: Option<String>,
}

impl Event {
    pub fn read(fields: &Fields) -> Result<Event> {
        let (id, kind) = (fields.id("id")?.unwrap_or_else(new_id), fields.required("event_type", Fields::id)?);
        let time = fields.time("timestamp")?.unwrap_or_else(now);
        let (data, metadata) = (fields.object("data")?, fields.object("metadata")?);
        fields.fraction("confidence")?;
        fields.number("duration_ms")?;
        fields.number("cost_usd")?;
        let summary = Summary::of(&kind, fields);
        let importance = importance::of(&kind, fields, summary.failed);
        let start = format!(
            r#"{{"id":{},"parent_id":{},"event_type":{},"timestamp":"{}","importance":{importance:?},"summary":{}"#,
            quote(&id),
            fields.id("parent_id")?.as_deref().map_or("null".into(), quote),
            quote(&kind),
            format_time(time),
            serde_json::to_string(&summary).expect("it has only strings"),
        );
        let name = quote(&fields.text("name")?.unwrap_or_default());
        let own =
            fields.members.iter().filter(|(key, _)| !OURS.contains(&&***key) && *key != "data" && *key != "metadata");
        let mut members = Vec::from_iter(own.map(|(key, value)| (&**key, value.raw())));
        if members.len() > 1000 {
            return Err(fields.invalid(members[1000].0, "an event may have at most 1000 fields of its own"));
        }
        members.extend([
            ("name", &*name),
            ("data", data.map_or("{}", Json::raw)),
            ("metadata", metadata.map_or("{}", Json::raw)),
        ]);
        let whole = join(&start, &members);
        let head = (whole.len() > LARGE).then(|| without_large_fields(&start, members, whole.len()));
        Ok(Event {
            counters: Counters::of_event(&kind, fields, summary.failed),
            is_traced: fields.get("otel").is_object(),
            ends_trace: fields.get("otel").get("root").raw() == "true",
            signature: summary.signature(fields),
            whole: head.as_ref().map(|_| whole.clone()),
            head: head.unwrap_or(whole),
            title: summary.title,
            id,
            kind,
            time,
            importance,
        })
    }

    /// Reads one that we made ourselves.
    pub fn of_text(text: &str) -> Result<Event> {
        Event::read(&Fields::of(Json::parse(text).unwrap_or_default(), "event")?)
    }

    pub fn text(&self) -> &str {
        self.whole.as_ref().unwrap_or(&self.head)
    }
}

fn join(start: &str, members: &[(&str, &str)]) -> String {
    let mut text = String::from(start);
    for (key, json) in members {
        // Line breaks can stand only between tokens, where they mean nothing; they would break the stream.
        text.extend([",", &quote(key), ":"].into_iter().chain(json.split(['\n', '\r'])));
    }
    text + "}"
}

fn without_large_fields(start: &str, mut members: Vec<(&str, &str)>, mut size: usize) -> String {
    members.sort_by_key(|(_, json)| Reverse(json.len()));
    let mut omitted = Vec::new();
    for (key, json) in
        members.iter_mut().filter(|(key, json)| json.len() > SMALL && !matches!(*key, "acp" | "files" | "usage"))
    {
        if size > LARGE {
            size -= json.len();
            omitted.push(quote(key));
            *json = match *key {
                "data" | "metadata" => "{}",
                "name" => r#""""#,
                _ => "null",
            };
        }
    }
    let names = crate::wire::list(&omitted);
    join(start, &[&members[..], &[("omitted", &*names)][..omitted.len().min(1)]].concat())
}

/// An event as the store gives it back: its head, or all of it.
pub struct StoredEvent {
    /// Counts the session's events in the order in which they arrived.
    pub sequence: i64,
    pub text: String,
}

impl StoredEvent {
    pub fn fields(&self) -> Object<'_> {
        Object::parse(&self.text).unwrap_or_default()
    }

    pub fn json(&self, session_id: &str) -> String {
        format!(r#"{{"session_id":{},"sequence":{},{}"#, quote(session_id), self.sequence, &self.text[1..])
    }
}
