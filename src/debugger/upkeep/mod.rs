//! Work that follows from what was stored, and that no sender should wait for.

mod quiet_sessions;
mod turn_totals;

use super::cache::SessionCache;
use super::problem::{Result, report};
use super::store::Store;
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Runs for as long as the process lives.
pub fn run(store: &Store, cache: &SessionCache) {
    let (mut writes, mut next_full_round) = (0, Instant::now());
    loop {
        let began = Instant::now();
        // On a full disk, what room there is belongs to senders and to deletions.
        if !store.is_full() {
            if began >= next_full_round {
                log_failure(quiet_sessions::end(store));
                log_failure(turn_totals::outdate_those_of_older_rules(store));
            }
            log_failure(turn_totals::bring_up_to_date(store, cache));
        }
        if began >= next_full_round {
            next_full_round = began + LONGEST_PAUSE;
        }
        // The longer a round takes, the longer the pause, so that this stays a small part of a busy server's work.
        std::thread::sleep((20 * began.elapsed()).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
        let seen = writes;
        while writes == seen && Instant::now() < next_full_round {
            writes = store.wait_for_write(seen);
        }
    }
}

fn log_failure(result: Result<()>) {
    if let Err(problem) = result {
        report(&problem.detail);
    }
}
