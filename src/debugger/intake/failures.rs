//! The tapes that could not be read into the store, and when each is tried again.

use crate::debugger::problem::{Problem, report};
use crate::tape::ListedTape;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const FIRST_DELAY: Duration = Duration::from_secs(1);
const LONGEST_DELAY: Duration = Duration::from_secs(30);

/// The thread that follows the folder writes this. An upload and `/health` read it.
static FAILURES: Mutex<BTreeMap<PathBuf, FailedTape>> = Mutex::new(BTreeMap::new());

struct FailedTape {
    problem: Problem,
    /// As it was when it failed.
    tape: ListedTape,
    when: Instant,
    delay: Duration,
}

/// Logs the problem. Each failure in a row doubles the tape's wait.
pub fn record(tape: &ListedTape, problem: &Problem) {
    report(&format!("{}: {problem}", tape.path.display()));
    let mut failures = FAILURES.lock();
    let delay = failures.get(&tape.path).map_or(FIRST_DELAY, |last| LONGEST_DELAY.min(2 * last.delay));
    let failure = FailedTape { problem: problem.clone(), tape: tape.clone(), when: Instant::now(), delay };
    failures.insert(tape.path.clone(), failure);
}

pub fn forget(tape: &Path) {
    FAILURES.lock().remove(tape);
}

pub fn forget_removed_tapes() {
    FAILURES.lock().retain(|tape, _| tape.exists());
}

/// The same bytes would fail in the same way, unless the trouble was in the disk or the database.
pub fn may_try(tape: &ListedTape) -> bool {
    FAILURES.lock().get(&tape.path).is_none_or(|failure| {
        let has_changed = (tape.bytes, tape.modified) != (failure.tape.bytes, failure.tape.modified);
        failure.when.elapsed() >= failure.delay && (failure.problem.may_pass() || has_changed)
    })
}

pub fn problem_with(tape: &Path) -> Option<Problem> {
    FAILURES.lock().get(tape).map(|failure| failure.problem.clone())
}

pub fn tapes_wait_for_room() -> bool {
    FAILURES.lock().values().any(|failure| failure.problem.is_disk_full())
}
