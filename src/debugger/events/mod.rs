//! The events API's own shapes, and the adapter between them and the model: `to_step` and `from_step`.

mod acp_to_step;
mod checkpoint;
mod counters;
mod depth;
mod event;
mod fields;
mod from_step;
mod importance;
mod session_record;
mod summary;
mod to_step;

pub use checkpoint::Checkpoint;
pub use depth::within_depth;
pub use event::{Event, StoredEvent};
pub use fields::{Fields, checked, parsed};
pub use from_step::{StepBody, events_of, merge, spend_fields};
pub use session_record::{ACP, Counters, STATUSES, SessionRecord, Source};
pub use summary::{digest, field};
pub use to_step::EventMembers;

use crate::platform;
use crate::wire::to_hex;
use chrono::{DateTime, FixedOffset, SecondsFormat};

/// Microseconds since the Unix epoch.
pub type Time = i64;

pub fn now() -> Time {
    platform::unix_micros(std::time::SystemTime::now()) as Time
}

/// RFC 3339, and what Python, `date` and SQL print: a space for the `T`, and an offset such as `+0100` or `+01`.
/// A time with no offset is in UTC.
pub fn parse_time(text: &str) -> Option<Time> {
    let with_ending = |ending| format!("{text}{ending}").parse::<DateTime<FixedOffset>>();
    let time = text.parse().or_else(|_| with_ending("Z")).or_else(|_| with_ending(":00"));
    Some(time.ok()?.timestamp_micros().clamp(FIRST_TIME, LAST_TIME))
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
