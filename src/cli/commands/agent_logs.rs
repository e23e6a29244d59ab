//! Joins the agent's own log to the turns of a tape that a command reads.

use crate::agent_log::{LogJoiner, LogPlaces};
use crate::session::{Step, TurnCollector};
use crate::{log, platform};
use std::collections::HashMap;
use std::time::{Duration, SystemTime};

/// A command that follows a tape gives the agent this long to log a turn's last call.
const WAIT_FOR_LOG: u64 = 300_000;

/// The first note is said, and no other.
pub fn join_logs(collector: &mut TurnCollector, places: &LogPlaces) {
    let (mut joiner, mut has_noted) = (LogJoiner::new(places.clone(), None), false);
    collector.supplement = Some(Box::new(move |agent: &str, steps: &mut Vec<Step>| {
        if !joiner.reads(agent) {
            return;
        }
        let now = platform::unix_micros(SystemTime::now());
        if let Some(age) = steps[0].end.and_then(|end| now.checked_sub(end.at.t)) {
            std::thread::sleep(Duration::from_micros(WAIT_FOR_LOG.saturating_sub(age)));
        }
        let joined = joiner.join(agent, steps);
        if let Some(note) = joined.note.filter(|_| !has_noted) {
            log::say(&note);
            has_noted = true;
        }
        let mut failed: HashMap<_, _> = joined.failed_commands.into_iter().map(|it| (it.id.clone(), it)).collect();
        for step in steps.iter_mut() {
            if let Some(failed) = failed.remove(&step.id) {
                *step = failed;
            }
        }
        steps.extend(joined.calls);
    }));
}
