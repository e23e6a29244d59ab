//! Work that follows from what was stored, and that no sender should wait for.

mod quiet_sessions;
mod turn_tallies;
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
                log_failure(turn_totals::price_again(store, cache, &mut |_, _| {}));
            }
            log_failure(turn_totals::bring_up_to_date(store, cache, &mut |_, _| {}));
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

/// For a question that must not be answered from old totals. On a full disk, the old ones have to do.
pub fn catch_up(store: &Store, cache: &SessionCache) -> Result<()> {
    if store.is_full() { Ok(()) } else { turn_totals::bring_up_to_date(store, cache, &mut |_, _| {}) }
}

/// For a command that has no server. `progress` is told how many of how many sessions are done.
pub fn total_turns_once(store: &Store, progress: &mut dyn FnMut(usize, usize)) -> Result<()> {
    let cache = SessionCache::default();
    turn_totals::outdate_those_of_older_rules(store)?;
    turn_totals::bring_up_to_date(store, &cache, progress)?;
    turn_totals::price_again(store, &cache, progress)
}

fn log_failure(result: Result<()>) {
    if let Err(problem) = result {
        report(&problem.detail);
    }
}
