//! Why a request cannot be done, with the HTTP status that says so.

use crate::log;
use parking_lot::Mutex;
use std::time::{Duration, Instant};

pub type Result<T> = std::result::Result<T, Problem>;

const REPEAT_AFTER: Duration = Duration::from_secs(300);
/// Within that time.
const MAX_REPORTS: usize = 64;

#[derive(Debug)]
pub struct Problem {
    pub status: u16,
    pub detail: String,
}

impl Problem {
    pub fn new(status: u16, detail: impl Into<String>) -> Problem {
        Problem { status, detail: detail.into() }
    }

    pub fn invalid(field: &str, rule: &str) -> Problem {
        Problem::new(422, format!("{field}: {rule}"))
    }

    pub fn missing(what: &str, id: &str) -> Problem {
        Problem::new(404, format!("there is no {what} '{}'", crate::acp::clip(id)))
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}

/// Logs a trouble. One that lasts or comes back is said again now and then, since a server runs for months.
pub fn report(message: &str) {
    static SAID: Mutex<Vec<(Instant, String)>> = Mutex::new(Vec::new());
    let mut said = SAID.lock();
    said.retain(|(when, _)| when.elapsed() < REPEAT_AFTER);
    if said.len() < MAX_REPORTS && !said.iter().any(|(_, known)| known == message) {
        said.push((Instant::now(), message.into()));
        log::say(message);
    }
}
