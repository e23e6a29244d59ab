//! Which tape `show` means when none is named. Editors start agents that are never prompted, and those do not count.

use crate::cli::Stop;
use crate::cli::commands::tape_turns::TapeTurns;
use crate::log;
use crate::session::text::count;
use crate::tape::{self, ListedTape};
use std::path::{Path, PathBuf};

/// The findings that explain why a connection never got as far as a turn.
const FAILURES_TO_START: [&str; 2] = ["agent_crashed", "request_failed"];

const EARLIER_TURNS: &str = "the newest tape continues a session, and counts its turns from 1 again; \
    the earlier ones are in older tapes, which `acpscope show --list` names and the debugger joins";

/// `tapes` has the newest first, and is not empty. To `follow`, any live tape beats those that have ended.
pub fn choose(tapes: &[ListedTape], follow: bool) -> PathBuf {
    let mut paths: Vec<&Path> = tapes.iter().map(|tape| tape.path.as_path()).collect();
    if follow && paths.iter().any(|path| tape::is_live(path)) {
        paths.retain(|path| tape::is_live(path));
    }
    for (skipped, path) in paths.iter().enumerate() {
        // A tape that cannot be read is chosen, so that its trouble is told.
        let opening = read_opening(path).unwrap_or_default();
        if opening.is_idle {
            continue;
        }
        if skipped > 0 {
            log::say(&format!("passed over {} with no turn; --list has them all", count(skipped as u64, "newer tape")));
        }
        if opening.continues_session {
            log::say(EARLIER_TURNS);
        }
        return path.to_path_buf();
    }
    paths[0].to_owned()
}

/// What a tape holds up to its first turn.
#[derive(Default)]
struct TapeOpening {
    is_idle: bool,
    continues_session: bool,
}

fn read_opening(path: &Path) -> Result<TapeOpening, Stop> {
    let (mut tape, mut opening) = (TapeTurns::open(path)?, TapeOpening::default());
    let mut is_in_turn = false;
    while !is_in_turn && tape.read_record()? {
        is_in_turn = tape.collector().at_work().is_some_and(|step| step.turn.is_some());
    }
    loop {
        let next = if is_in_turn { tape.collector().remaining_turn() } else { tape.next_turn()? };
        let Some(turn) = next else { break };
        is_in_turn |= turn.number.is_some();
        opening.continues_session |= turn.steps.iter().any(|step| step.reopens_session() && step.succeeded());
    }
    let findings = tape.collector().findings.finish();
    opening.is_idle = !is_in_turn && !findings.iter().any(|finding| FAILURES_TO_START.contains(&finding.kind));
    Ok(opening)
}
