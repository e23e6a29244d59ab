//! Counts how often one call has given one result, and says when that is a loop. It needs nothing but `std`.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

const FAILURES_IN_A_LOOP: usize = 3;
/// An agent may well look at one thing a few times, or try a few fixes for one failure.
const CALLS_IN_A_LOOP: usize = 5;
const REMEMBERED: usize = 256;

/// A call that has ended.
pub struct EndedCall {
    /// The same for two calls of one tool with the same arguments.
    pub identity: u64,
    pub result: CallResult,
    pub effect: CallEffect,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CallResult {
    /// With a hash of its output.
    Success(u64),
    /// It gave no output, as many calls that do different work do. This is never a loop.
    Silent,
    Failure(u64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum CallEffect {
    None,
    /// It may have changed something, which is assumed only the first time.
    Unknown,
    ChangedFiles,
}

/// The calls of one identity since their result last differed.
#[derive(Clone, Copy)]
pub struct Streak {
    /// Tells it from every other streak.
    pub number: u64,
    pub count: usize,
    count_since_change: usize,
    identity: u64,
    result: CallResult,
}

#[derive(Clone, Default)]
pub struct Repeats {
    /// The latest first.
    streaks: VecDeque<Streak>,
    streaks_begun: u64,
}

impl CallResult {
    /// Times are left out of the error's line, since they differ in every run.
    pub fn failure(error: &str) -> CallResult {
        let is_time = |word: &&str| {
            let word = word.trim_matches(|c: char| !c.is_alphanumeric());
            word.starts_with(|c: char| c.is_ascii_digit()) && (word.contains(['.', ':']) || word.ends_with('s'))
        };
        let words = Vec::from_iter(error.split_whitespace());
        let mut hasher = DefaultHasher::new();
        for (place, word) in words.iter().enumerate() {
            if !is_time(word) && !words.get(place + 1).is_some_and(|unit| unit.starts_with("ms")) {
                word.hash(&mut hasher);
            }
        }
        CallResult::Failure(hasher.finish())
    }
}

impl Streak {
    pub fn is_failing(&self) -> bool {
        matches!(self.result, CallResult::Failure(_))
    }

    pub fn is_silent(&self) -> bool {
        self.result == CallResult::Silent
    }

    /// With nothing changed between them, two failures are the same whatever they say.
    fn goes_on_with(&self, result: CallResult) -> bool {
        let fails_again = self.is_failing() && matches!(result, CallResult::Failure(_));
        self.result == result && self.count > 0 || fails_again && self.count_since_change > 0
    }

    pub fn is_loop(&self) -> bool {
        match self.result {
            CallResult::Silent => false,
            CallResult::Success(_) => self.count >= CALLS_IN_A_LOOP,
            CallResult::Failure(_) => self.count >= CALLS_IN_A_LOOP || self.count_since_change >= FAILURES_IN_A_LOOP,
        }
    }
}

impl Repeats {
    pub fn count(&mut self, call: &EndedCall) -> Streak {
        let place = self.streaks.iter().position(|streak| streak.identity == call.identity);
        let known = place.and_then(|place| self.streaks.remove(place));
        if call.effect == CallEffect::ChangedFiles || call.effect == CallEffect::Unknown && known.is_none() {
            self.note_change();
        }
        let mut streak = known.filter(|known| known.goes_on_with(call.result)).unwrap_or_else(|| {
            self.streaks_begun += 1;
            let (identity, result) = (call.identity, call.result);
            Streak { number: self.streaks_begun, count: 0, count_since_change: 0, identity, result }
        });
        streak.result = call.result;
        streak.count += 1;
        streak.count_since_change += 1;
        self.streaks.truncate(REMEMBERED - 1);
        self.streaks.push_front(streak);
        streak
    }

    /// After a change, or a new prompt, it is worth asking again.
    pub fn note_change(&mut self) {
        for streak in &mut self.streaks {
            streak.count_since_change = 0;
            if !streak.is_failing() {
                streak.count = 0;
            }
        }
    }
}
