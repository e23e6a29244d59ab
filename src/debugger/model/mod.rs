//! Sessions, events and checkpoints, as the API has them. Every source is read into these by the same rules.

mod checkpoint;
mod event;
mod fields;
mod importance;
mod session;
mod share;
mod summary;

pub use checkpoint::Checkpoint;
pub use event::{Event, Stored};
pub use fields::{Fields, checked};
pub use session::{ACP, Counters, STATUSES, Session, Source};
pub use share::Share;
pub use summary::{PATH_KEYS, digest, field};

use crate::platform;
use crate::wire::to_hex;
use chrono::{DateTime, NaiveDateTime, SecondsFormat};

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
    to_hex(&platform::random_id())
}
