//! Which tape `show` means when none is named. Editors start agents that are never prompted, and those do not count.

use crate::cli::Stop;
use crate::cli::commands::tape_turns::TapeTurns;
use crate::log;
use crate::session::text::count;
use crate::tape::{self, ListedTape};
use std::path::{Path, PathBuf};

/// The findings that explain why a connection never got as far as a turn.
const FAILURES_TO_START: [&str; 2] = ["agent_crashed", "request_failed"];

/// `tapes` has the newest first, and is not empty. To `follow`, any live tape beats those that have ended.
pub fn choose(tapes: &[ListedTape], follow: bool) -> PathBuf {
    let mut paths: Vec<&Path> = tapes.iter().map(|tape| tape.path.as_path()).collect();
    if follow && paths.iter().any(|path| tape::is_live(path)) {
        paths.retain(|path| tape::is_live(path));
    }
    // A tape that cannot be read is chosen, so that its trouble is told.
    let skipped = paths.iter().position(|path| !is_idle(path).unwrap_or(false)).unwrap_or(0);
    if skipped > 0 {
        log::say(&format!("passed over {} with no turn; --list has them all", count(skipped as u64, "newer tape")));
    }
    paths[skipped].to_owned()
}

fn is_idle(path: &Path) -> Result<bool, Stop> {
    let mut tape = TapeTurns::open(path)?;
    while tape.read_record()? {
        if tape.collector().at_work().is_some_and(|step| step.turn.is_some()) {
            return Ok(false);
        }
    }
    if tape.next_numbered_turn()?.is_some() {
        return Ok(false);
    }
    let findings = tape.collector().findings.finish();
    Ok(!findings.iter().any(|finding| FAILURES_TO_START.contains(&finding.kind)))
}
