//! The files that `acpscope rerun --from-turn` starts from.

use super::rerun::BranchPoint;
use super::tape_snapshots::{RewindTarget, TapeSnapshots};
use crate::cli::Stop;
use crate::tape::ParentTape;
use std::path::Path;

/// Fills an empty folder with the files as they were before the turn.
pub fn prepare_branch(tape: &Path, session: Option<&str>, turn: u64, folder: &Path) -> Result<BranchPoint, Stop> {
    let snapshots = TapeSnapshots::open(tape, session, None)?;
    snapshots.write_into(snapshots.find(RewindTarget::BeforeTurn(turn))?.place, folder)?;
    Ok(BranchPoint { session: snapshots.session, parent: ParentTape { tape: snapshots.tape_id, turn } })
}
