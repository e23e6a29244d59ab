//! The reader's days, and the ways to write the ends of a period.

use crate::debugger::events::{Time, format_time, now, parse_time};
use crate::platform;
use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat};
use std::ops::Range;

pub const TIME_FORMS: &str = "it must be a day such as 2026-01-05, a time such as 2026-01-05T10:00:00Z, an age such as 7d, today, yesterday or all";

const SECOND: Time = 1_000_000;
const DAY: Time = 86_400 * SECOND;
const DEFAULT_DAYS: i64 = 30;

/// A day is a number, counted from 1 January 1970.
#[derive(Clone, Copy, Default)]
pub enum Calendar {
    /// This machine's zone, with its summer time.
    #[default]
    Local,
    MinutesEast(i64),
}

impl Calendar {
    fn offset_at(self, time: Time) -> Time {
        match self {
            Calendar::Local => platform::utc_offset(time.div_euclid(SECOND)) * SECOND,
            Calendar::MinutesEast(minutes) => minutes * 60 * SECOND,
        }
    }

    pub(super) fn day_of(self, time: Time) -> i64 {
        time.saturating_add(self.offset_at(time)).div_euclid(DAY)
    }

    pub(super) fn extent_of(self, day: i64) -> Range<Time> {
        self.start_of(day)..self.start_of(day + 1)
    }

    /// Near a change of the clocks, midnight may come twice or not at all, so both offsets are tried.
    fn start_of(self, day: i64) -> Time {
        let midnight = day.saturating_mul(DAY);
        let around = [midnight.saturating_sub(DAY), midnight.saturating_add(DAY)];
        let candidates = around.map(|time| midnight.saturating_sub(self.offset_at(time)));
        candidates.into_iter().filter(|time| self.day_of(*time) >= day).min().unwrap_or(candidates[0])
    }

    pub(super) fn name_of(day: i64) -> String {
        DateTime::from_timestamp_micros(day.saturating_mul(DAY)).unwrap_or_default().date_naive().to_string()
    }

    /// To the second, as the reader's clock showed it, with the offset.
    pub fn format(self, time: Time) -> String {
        let zone = FixedOffset::east_opt((self.offset_at(time) / SECOND) as i32);
        match DateTime::from_timestamp_micros(time).zip(zone) {
            Some((time, zone)) => time.with_timezone(&zone).to_rfc3339_opts(SecondsFormat::Secs, false),
            None => format_time(time),
        }
    }

    /// The last 30 days, of which today is one. With `until`, the 30 days up to it.
    pub fn period(self, since: Option<Time>, until: Option<Time>) -> Range<Time> {
        let last_day = self.day_of(until.map_or(now(), |until| now().min(until.saturating_sub(1))));
        since.unwrap_or_else(|| self.start_of(last_day + 1 - DEFAULT_DAYS))..until.unwrap_or(Time::MAX)
    }

    /// All the time that a text stands for. `since` takes its start and `until` its end, so both include a day.
    pub fn parse(self, text: &str) -> Option<Range<Time>> {
        let today = self.day_of(now());
        match text {
            "all" => return Some(Time::MIN..Time::MAX),
            "today" => return Some(self.extent_of(today)),
            "yesterday" => return Some(self.extent_of(today - 1)),
            _ => {}
        }
        if let Ok(date) = text.parse::<NaiveDate>() {
            return Some(self.extent_of(date.and_time(NaiveTime::MIN).and_utc().timestamp_micros().div_euclid(DAY)));
        }
        let moment = if let Ok(age) = humantime::parse_duration(text) {
            now().checked_sub(age.as_micros().try_into().ok()?)?
        } else if let Ok(on_the_clock) = text.replacen(' ', "T", 1).parse::<NaiveDateTime>() {
            let time = on_the_clock.and_utc().timestamp_micros();
            time - self.offset_at(time - self.offset_at(time))
        } else {
            parse_time(text)?
        };
        Some(moment..moment)
    }
}

/// Remembers the last day, since the turns of a session mostly fall on one.
pub(super) struct DayFinder {
    calendar: Calendar,
    day: i64,
    extent: Range<Time>,
}

impl DayFinder {
    pub fn new(calendar: Calendar) -> DayFinder {
        DayFinder { calendar, day: 0, extent: 0..0 }
    }

    pub fn day_of(&mut self, time: Time) -> i64 {
        if !self.extent.contains(&time) {
            self.day = self.calendar.day_of(time);
            self.extent = self.calendar.extent_of(self.day);
        }
        self.day
    }
}
