//! JetBrains' `acp-transport.log`: `2026-03-02 10:00:00,120 [   5230]   FINE - AcpTransport - OUT: JSON`.
//! The time has no zone, and the number in brackets is the milliseconds since the IDE started.

use super::{ItemKind, LoggedLine, TimedItem};
use crate::platform;
use crate::tape::text_lines::TextLine;
use crate::wire::{self, Object, Side, quote};
use chrono::NaiveDateTime;

const CATEGORY: &str = "AcpTransport";
const HOUR_MILLIS: i64 = 3_600_000;
/// Within one run of the IDE, its two clocks differ by no more.
const SLACK_MILLIS: i64 = 2000;

#[derive(Default)]
pub struct JetBrainsLog {
    run: Option<IdeRun>,
}

/// When the IDE started, in milliseconds.
#[derive(Clone, Copy)]
struct IdeRun {
    by_local_clock: i64,
    since_epoch: i64,
}

struct TransportLine<'a> {
    times: LineTimes,
    from: Side,
    message: &'a str,
}

struct LineTimes {
    local_millis: i64,
    uptime_millis: i64,
}

pub fn recognizes(line: &str) -> bool {
    read_line(line).is_some()
}

impl JetBrainsLog {
    /// Nothing for the IDE's other lines.
    pub fn read(&mut self, line: &TextLine) -> Vec<TimedItem> {
        let text = wire::decode(&line.bytes);
        let Some(TransportLine { times, from, message }) = read_line(&text) else {
            let had_message = text.contains(CATEGORY) && text.contains(r#""jsonrpc""#);
            let damage = TimedItem { time: 0, kind: ItemKind::Damaged(Some(line.number)) };
            return Vec::from_iter(had_message.then_some(damage));
        };
        let mut items = Vec::new();
        let run = match self.run {
            Some(run) if run.has(&times) => run,
            earlier => {
                items.extend(earlier.map(|_| TimedItem { time: 0, kind: ItemKind::Restart }));
                *self.run.insert(IdeRun::of(&times))
            }
        };
        let time = (run.since_epoch + times.uptime_millis).max(0) as u64 * 1000;
        items.push(TimedItem { time, kind: ItemKind::Line(LoggedLine::new(Some(from), without_type(message))) });
        items
    }
}

impl IdeRun {
    fn of(times: &LineTimes) -> IdeRun {
        let by_local_clock = times.local_millis - times.uptime_millis;
        let local_seconds = times.local_millis / 1000;
        let offset = platform::utc_offset(local_seconds - platform::utc_offset(local_seconds));
        IdeRun { by_local_clock, since_epoch: by_local_clock - offset * 1000 }
    }

    /// The local clock may have gone to or from summer time meanwhile.
    fn has(self, times: &LineTimes) -> bool {
        let shift = (times.local_millis - times.uptime_millis - self.by_local_clock).abs();
        shift < SLACK_MILLIS || (shift - HOUR_MILLIS).abs() < SLACK_MILLIS
    }
}

fn read_line(line: &str) -> Option<TransportLine<'_>> {
    let (lead, rest) = line.split_once(CATEGORY)?;
    let (direction, message) = rest.split_once(':')?;
    let from = match direction {
        " - OUT" => Side::Client,
        " - IN" => Side::Agent,
        _ => return None,
    };
    Some(TransportLine { times: read_times(lead)?, from, message: message.trim_start() })
}

fn read_times(lead: &str) -> Option<LineTimes> {
    let (time, rest) = lead.split_once('[')?;
    let time = NaiveDateTime::parse_from_str(&time.trim().replace(',', "."), "%Y-%m-%d %H:%M:%S%.f").ok()?;
    let local_millis = Some(time.and_utc().timestamp_millis()).filter(|millis| (0..1 << 47).contains(millis))?;
    let uptime_millis = rest.split_once(']')?.0.trim().parse().ok().filter(|uptime| (0..local_millis).contains(uptime));
    Some(LineTimes { local_millis, uptime_millis: uptime_millis? })
}

/// The IDE may add the name of its own class to a message, as `type`.
fn without_type(message: &str) -> String {
    let is_message = |fields: &Object| fields.get("method").or(fields.get("id")).given().is_some();
    match Object::parse(message).filter(|fields| is_message(fields) && fields.get("type").given().is_some()) {
        Some(fields) => {
            let kept = fields.members().filter(|(key, _)| *key != "type");
            let members = Vec::from_iter(kept.map(|(key, value)| format!("{}:{}", quote(key), value.raw())));
            format!("{{{}}}", members.join(","))
        }
        None => message.into(),
    }
}
