//! `acpscope prune`

use super::tapes::trouble;
use crate::cli::quantity::{BYTES, SECONDS, quantity};
use crate::cli::{Stop, options};
use crate::log;
use crate::tape::{self, ListedTape, Reader};
use lexopt::{Arg, Parser};
use std::io::Write;

const HELP: &str = "\
Deletes tapes, the oldest first, and prints their paths. Other files and tapes still being recorded stay.
Snapshots are deleted once their tape is no longer in the folder.

Usage: acpscope prune [--older-than DURATION] [--max-size SIZE] [--dry-run] [--tape-dir DIR]

      --older-than DURATION   delete those last written longer ago than this, such as 90m, 12h, 30d or 2w
      --max-size SIZE         delete until the rest fit in this, such as 500MB or 2GiB
      --dry-run               print what would go, and delete nothing
      --tape-dir DIR          [$XDG_STATE_HOME/acpscope/tapes]

At least one of --older-than and --max-size is needed. With both, a tape goes if either says so.
";

pub fn run(mut arguments: Parser) -> Result<i32, Stop> {
    let (mut max_age, mut max_size, mut dry_run, mut folder) = (None, None, false, tape::default_folder());
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Long("older-than") => max_age = Some(quantity(&mut arguments, "--older-than", SECONDS)?),
            Arg::Long("max-size") => max_size = Some(quantity(&mut arguments, "--max-size", BYTES)?),
            Arg::Long("dry-run") => dry_run = true,
            Arg::Long("tape-dir") => folder = options::path(&mut arguments, "--tape-dir")?,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    if max_age.or(max_size).is_none() {
        return Err(Stop::Usage("say what to delete, with --older-than or --max-size".into()));
    }
    let mut tapes = tape::list_tapes(&folder).map_err(|error| trouble(&folder, error))?;
    tapes.retain(is_ours);
    let total: u64 = tapes.iter().map(|tape| tape.bytes).sum();
    let (mut deleted, mut freed, mut status) = (0, 0, 0);
    for tape in tapes.iter().rev() {
        let too_old = max_age.is_some_and(|limit| tape.modified.elapsed().is_ok_and(|age| age.as_secs() >= limit));
        let too_much = max_size.is_some_and(|limit| total - freed > limit);
        if !(too_old || too_much) || tape::is_live(&tape.path) {
            continue;
        }
        if !dry_run && let Err(error) = std::fs::remove_file(&tape.path) {
            status = trouble(&tape.path, error).report("acpscope prune");
            continue;
        }
        (deleted, freed) = (deleted + 1, freed + tape.bytes);
        let _ = writeln!(std::io::stdout(), "{}", log::printable(&tape.path.to_string_lossy()));
    }
    let verb = if dry_run { "would delete" } else { "deleted" };
    log::say(&format!("{verb} {deleted} of {} tape(s) in {}, {freed} of {total} bytes", tapes.len(), folder.display()));
    #[cfg(feature = "snapshots")]
    if !dry_run {
        match crate::snapshot::free_snapshots_without_tape(&folder) {
            Ok(0) => {}
            Ok(count) => log::say(&format!("deleted the snapshots of {count} tape(s)")),
            Err(error) => {
                return Err(Stop::Trouble(format!("cannot delete snapshots in {}: {error}", folder.display())));
            }
        }
    }
    Ok(status)
}

/// The proxy always writes a header first. Any other file may be another program's log, and a link is the user's.
fn is_ours(file: &ListedTape) -> bool {
    !file.path.is_symlink()
        && Reader::open(&file.path).is_ok_and(|reader| reader.has_header && reader.damaged.is_empty())
}
