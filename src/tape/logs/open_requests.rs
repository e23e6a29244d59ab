//! The requests of a log that wait for an answer, and which of them an answer belongs to.

use super::methods::{has_marked_result, sender_of};
use crate::wire::Side;
use std::collections::VecDeque;

/// Beyond this, the oldest is forgotten.
const MAX_OPEN_REQUESTS: usize = 1000;

pub struct RequestInLog {
    pub from: Side,
    /// JSON, as is `alias`.
    pub id: String,
    /// The id that it was given, because another connection had its own open.
    pub alias: Option<String>,
    pub method: String,
    pub session: Option<String>,
    pub connection: u64,
}

/// What is known of an answer before its request is found.
pub struct AnswerClues<'a> {
    /// JSON.
    pub id: &'a str,
    pub from: Option<Side>,
    /// The method that the log, or the result's shape, says that it answers.
    pub method: Option<&'a str>,
    /// The session that spoke last.
    pub last_session: Option<&'a str>,
}

#[derive(Default)]
pub struct UnansweredInLog {
    oldest_first: VecDeque<RequestInLog>,
}

impl UnansweredInLog {
    pub fn add(&mut self, request: RequestInLog) {
        if self.oldest_first.len() == MAX_OPEN_REQUESTS {
            self.oldest_first.pop_front();
        }
        self.oldest_first.push_back(request);
    }

    pub fn newest_first(&self) -> impl Iterator<Item = &RequestInLog> {
        self.oldest_first.iter().rev()
    }

    pub fn take_oldest_from(&mut self, side: Side) -> Option<RequestInLog> {
        let place = self.oldest_first.iter().position(|open| open.from == side)?;
        self.oldest_first.remove(place)
    }

    /// Both sides, and several connections, may have one id open at once.
    pub fn take_answered(&mut self, answer: &AnswerClues) -> Option<RequestInLog> {
        let candidates = self.oldest_first.iter().enumerate().filter(|(_, open)| answer.may_be_to(open));
        let (place, _) = candidates.max_by_key(|(_, open)| answer.likelihood(open))?;
        self.oldest_first.remove(place)
    }
}

/// The first field counts most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likelihood {
    result_fits: bool,
    /// The agent's request is answered before the prompt that waits for it.
    is_from_agent: bool,
    is_of_last_session: bool,
}

impl AnswerClues<'_> {
    fn may_be_to(&self, request: &RequestInLog) -> bool {
        let asker = self.from.map(Side::other).or(self.method.and_then(|method| sender_of(method, true)));
        // The result of a vendor's method may look like any other.
        let fits_any_result = self.from.is_none() && !has_marked_result(&request.method);
        request.id == self.id && (fits_any_result || asker.is_none_or(|asker| request.from == asker))
    }

    fn likelihood(&self, request: &RequestInLog) -> Likelihood {
        Likelihood {
            result_fits: self.method.map_or(!has_marked_result(&request.method), |method| request.method == method),
            is_from_agent: request.from == Side::Agent,
            is_of_last_session: request.session.is_none() || request.session.as_deref() == self.last_session,
        }
    }
}
