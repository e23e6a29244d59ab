//! Sessions, events and checkpoints, as the API has them. Every source is read into these by the same rules.

mod checkpoint;
mod event;
mod fields;
mod importance;
mod session;
mod summary;

pub use checkpoint::Checkpoint;
pub use event::{Event, Stored};
pub use fields::{Fields, checked};
pub use session::{Counters, STATUSES, Session, Source};
pub use summary::{digest, field};

use crate::{acp, platform};
use chrono::{DateTime, NaiveDateTime, SecondsFormat};
use std::fmt::{Display, Write};

/// Microseconds since the Unix epoch.
pub type Time = i64;

pub fn now() -> Time {
    platform::unix_micros(std::time::SystemTime::now()) as Time
}

/// A time with no offset is in UTC.
pub fn parse_time(text: &str) -> Option<Time> {
    let time =
        DateTime::parse_from_rfc3339(text).map(|time| time.naive_utc()).or_else(|_| text.parse::<NaiveDateTime>());
    Some(time.ok()?.and_utc().timestamp_micros().clamp(FIRST_TIME, LAST_TIME))
}

/// The years 1 and 9999, beyond which RFC 3339 cannot write a time.
const FIRST_TIME: Time = -62_135_596_800_000_000;
const LAST_TIME: Time = 253_402_300_799_999_999;

pub fn format_time(time: Time) -> String {
    let time = DateTime::from_timestamp_micros(time.clamp(FIRST_TIME, LAST_TIME)).unwrap_or_default();
    time.to_rfc3339_opts(SecondsFormat::Micros, false)
}

pub fn new_id() -> String {
    acp::to_hex(&platform::random_id())
}

/// A JSON object from values that are JSON already, so that stored text is never parsed to be sent.
pub fn object(members: &[(&str, &dyn Display)]) -> String {
    let mut text = String::from("{");
    for (nth, (key, json)) in members.iter().enumerate() {
        let _ = write!(text, "{}\"{key}\":{json}", if nth > 0 { "," } else { "" });
    }
    text + "}"
}

pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut text = String::from("[");
    for (nth, json) in items.into_iter().enumerate() {
        let _ = write!(text, "{}{json}", if nth > 0 { "," } else { "" });
    }
    text + "]"
}
