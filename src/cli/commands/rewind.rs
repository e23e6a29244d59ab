//! `acpscope rewind`

use super::tape_snapshots::{RewindTarget, TapeSnapshots};
use super::tapes::trouble;
use super::terminal::print;
use crate::cli::Stop;
use crate::cli::options::{ordinal, path, text};
use crate::log::{self, printable};
use crate::session::text::{count, shell_word};
use crate::snapshot::{KeptFile, RestoreReport, RewindJournal, RewindPlan, RewindRequest, SnapshotError};
use lexopt::{Arg, Parser};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const HELP: &str = "\
Gives back the files as they were before a step or a turn, from a tape that was made with --snapshots.

Usage: acpscope rewind [TAPE] (--before RECORD | --turn N) --into DIR
       acpscope rewind [TAPE] (--before RECORD | --turn N) --in-place [--yes]
       acpscope rewind [TAPE] --undo

With no TAPE, it takes the one that `acpscope show` does, if you are in that tape's project.

Options:
      --before RECORD    go back to before this step, as `acpscope show` numbers it
      --turn N           go back to before this turn
      --into DIR         write the files into a new or empty folder
      --in-place         undo in the project what changed during turns; what you changed stays
  -y, --yes              do not ask first
      --undo             put back what the last --in-place changed
      --session ID       the session, if the tape has several
  -h, --help

The exit status is 0 when it is done, 1 if you say no, and 2 for trouble.
";

/// A file's times come from a coarser clock than a tape's.
const CLOCK_SLACK: Duration = Duration::from_millis(10);

#[derive(Default)]
struct RewindArguments {
    tape: Option<PathBuf>,
    targets: Vec<RewindTarget>,
    into: Option<PathBuf>,
    in_place: bool,
    yes: bool,
    undo: bool,
    session: Option<String>,
}

pub fn run(parser: Parser) -> Result<i32, Stop> {
    let arguments = read_arguments(parser)?;
    let open = |target| TapeSnapshots::open_or_newest(arguments.tape.as_deref(), arguments.session.as_deref(), target);
    match (&arguments.targets[..], &arguments.into, arguments.in_place, arguments.undo) {
        ([], None, _, true) => undo(&open(None)?),
        (_, _, _, true) => Err(Stop::Usage("--undo takes no --before, --turn or --into".into())),
        (&[target], Some(folder), false, _) => {
            let snapshots = open(Some(target))?;
            let files = snapshots.write_into(snapshots.find(target)?.place, folder)?;
            let (files, folder) = (count(files, "file"), printable(&folder.to_string_lossy()));
            print(&format!("Wrote {files} into {folder}, from before {}.\n", name_target(target))).map(|()| 0)
        }
        (&[target], None, true, _) => in_place(&open(Some(target))?, target, arguments.yes),
        ([_], ..) => Err(Stop::Usage("give either --into DIR or --in-place".into())),
        _ => Err(Stop::Usage("give either --before RECORD or --turn N".into())),
    }
}

fn read_arguments(mut parser: Parser) -> Result<RewindArguments, Stop> {
    let mut arguments = RewindArguments::default();
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Value(tape) if arguments.tape.is_none() => arguments.tape = Some(tape.into()),
            Arg::Long("before") => {
                arguments.targets.push(RewindTarget::BeforeRecord(ordinal(&mut parser, "--before")?))
            }
            Arg::Long("turn") => arguments.targets.push(RewindTarget::BeforeTurn(ordinal(&mut parser, "--turn")?)),
            Arg::Long("into") => arguments.into = Some(path(&mut parser, "--into")?),
            Arg::Long("in-place") => arguments.in_place = true,
            Arg::Short('y') | Arg::Long("yes") => arguments.yes = true,
            Arg::Long("undo") => arguments.undo = true,
            Arg::Long("session") => arguments.session = Some(text(&mut parser, "--session")?),
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    Ok(arguments)
}

fn in_place(snapshots: &TapeSnapshots, target: RewindTarget, yes: bool) -> Result<i32, Stop> {
    let TapeSnapshots { repository, timeline, .. } = snapshots;
    refuse_while_working(snapshots)?;
    snapshots.warn_of_missing_end();
    let found = snapshots.find(target)?;
    let present = repository.take().map_err(|error| trouble(repository.project(), error))?;
    let journal = RewindJournal::new(repository, &snapshots.tape_id);
    let request = RewindRequest {
        timeline,
        place: found.place,
        since: SystemTime::UNIX_EPOCH + Duration::from_micros(found.turn.start.t).saturating_sub(CLOCK_SLACK),
        present: &present,
        earlier: &journal.restores().map_err(SnapshotError::Io)?,
    };
    let plan = RewindPlan::new(repository, &request)?;
    let project = printable(&repository.project().to_string_lossy());
    let later_turns = snapshots.turns().filter(|turn| turn.start > found.turn.start).count() as u64;
    let also = if later_turns > 0 {
        format!(", which also undoes {}", count(later_turns, "later turn"))
    } else {
        String::new()
    };
    print(&format!("Back to before {} in {project}{also}:\n{}", name_target(target), list_plan(&plan)))?;
    if plan.restore.files.is_empty() {
        return print("There is nothing to change.\n").map(|()| 0);
    }
    if !yes && !is_confirmed()? {
        return print("Nothing was changed. With --yes, it does not ask.\n").map(|()| 1);
    }
    let report = journal.rewind(plan.restore, &present)?;
    conclude(&[report], "Rewound", &format!("To take that back: {}\n", undo_command(snapshots)))
}

/// It names the tape, which may no longer be the newest by then.
fn undo_command(snapshots: &TapeSnapshots) -> String {
    let mut command = format!("acpscope rewind {} --undo", shell_word(&snapshots.path.to_string_lossy()));
    if snapshots.has_other_sessions {
        command += &format!(" --session {}", shell_word(&snapshots.session));
    }
    printable(&command)
}

fn undo(snapshots: &TapeSnapshots) -> Result<i32, Stop> {
    refuse_while_working(snapshots)?;
    let journal = RewindJournal::new(&snapshots.repository, &snapshots.tape_id);
    let reports = journal.undo()?;
    if reports.is_empty() {
        return Err(trouble(&snapshots.path, "there is no rewind to undo"));
    }
    let has_more = !journal.restores().map_err(SnapshotError::Io)?.is_empty();
    conclude(&reports, "Put back", if has_more { "There is more to undo: run this again.\n" } else { "" })
}

fn refuse_while_working(snapshots: &TapeSnapshots) -> Result<(), Stop> {
    if snapshots.is_working {
        return Err(trouble(&snapshots.path, "the agent is in the middle of a turn; stop it or wait for it first"));
    }
    Ok(())
}

fn name_target(target: RewindTarget) -> String {
    match target {
        RewindTarget::BeforeRecord(record) => format!("#{record}"),
        RewindTarget::BeforeTurn(turn) => format!("turn {turn}"),
    }
}

fn list_plan(plan: &RewindPlan) -> String {
    let mut list = String::new();
    for file in &plan.restore.files {
        let verb = if file.to.is_some() { "restore" } else { "delete" };
        list += &format!("  {verb:8} {}\n", name_file(&file.path));
    }
    list + &list_kept("keep", &plan.kept)
}

fn list_kept(verb: &str, files: &[KeptFile]) -> String {
    files.iter().map(|file| format!("  {verb:8} {}: {}\n", name_file(&file.path), file.reason)).collect()
}

fn name_file(path: &[u8]) -> String {
    printable(&String::from_utf8_lossy(path))
}

/// The end of input is a no.
fn is_confirmed() -> Result<bool, Stop> {
    log::flush();
    print("Go on? [y/N] ")?;
    let mut answer = String::new();
    Ok(std::io::stdin().read_line(&mut answer).is_ok() && matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

fn conclude(reports: &[RestoreReport], verb: &str, advice: &str) -> Result<i32, Stop> {
    let mut text = String::new();
    for report in reports {
        text += &(list_kept("kept", &report.kept) + &list_kept("failed", &report.failed));
    }
    let changed = count(reports.iter().map(|report| report.changed).sum(), "file");
    // The status stands, whether or not anyone reads this.
    _ = print(&format!("{text}{verb} {changed}.\n{advice}"));
    Ok(if reports.iter().all(|report| report.failed.is_empty()) { 0 } else { 2 })
}
