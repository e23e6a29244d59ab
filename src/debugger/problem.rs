//! Why a request cannot be done, with the HTTP status that says so.

use crate::log;
use parking_lot::Mutex;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

pub type Result<T> = std::result::Result<T, Problem>;

const REPEAT_AFTER: Duration = Duration::from_secs(300);
/// Within that time.
const MAX_REPORTS: usize = 64;

#[derive(Clone, Debug)]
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

    pub fn is_disk_full(&self) -> bool {
        self.status == 507
    }

    /// The same request may succeed later.
    pub fn may_pass(&self) -> bool {
        self.status == 503 || self.is_disk_full()
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.detail)
    }
}

impl std::error::Error for Problem {}

/// Turns a panic in the job into a 500. The caller drops whatever the job may have left half changed.
pub fn catching_panics<T>(job: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Problem::new(500, format!("this met a bug in acpscope: {}", message.unwrap_or("a panic"))))
    })
}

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
