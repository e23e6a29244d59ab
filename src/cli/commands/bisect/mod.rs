//! `acpscope bisect`

mod report;
mod trial;

use super::tape_snapshots::TapeSnapshots;
use super::tapes::open_tape;
use super::terminal::print;
use crate::cli::Stop;
use crate::cli::options::{path, text};
use crate::log;
use lexopt::{Arg, Parser};
use report::{BisectOutcome, BisectReport};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use trial::{Dependency, Trials};

const HELP: &str = "\
Finds the step after which a command fails, from a tape that was made with --snapshots.

Usage: acpscope bisect [TAPE] [OPTIONS] -- COMMAND [ARGS...]

With no TAPE, it takes the one that `acpscope show` does, if you are in that tape's project.
The command runs in scratch copies of the project, with your rights and no sandbox. Any status but 0 is a failure.

Options:
      --copy PATH     copy an ignored file or folder of the project, such as node_modules, into each copy
      --link PATH     link to it instead, which is quick, but lets the command change the project's own
      --linear        try every snapshot in order, for a command that may have failed and then passed again
      --session ID    the session, if the tape has several
      --json          print JSON
  -h, --help

The exit status is 0 if it finds the change, 1 if the command fails at the start or passes at the end,
and 2 for trouble.
";

#[derive(Default)]
struct BisectArguments {
    tape: Option<PathBuf>,
    command: Vec<OsString>,
    dependencies: Vec<Dependency>,
    linear: bool,
    session: Option<String>,
    json: bool,
}

pub fn run(parser: Parser) -> Result<i32, Stop> {
    let arguments = read_arguments(parser)?;
    let snapshots = TapeSnapshots::open_or_newest(arguments.tape.as_deref(), arguments.session.as_deref(), None)?;
    snapshots.warn_of_missing_end();
    let project = snapshots.repository.project().to_string_lossy();
    if arguments.command.iter().any(|word| word.to_string_lossy().contains(&*project)) {
        log::say(&format!("bisect: the command names {project}, which is the project and not the scratch copy"));
    }
    let timeline = &snapshots.timeline;
    let places = Vec::from_iter((0..timeline.snapshots.len()).filter(|&place| timeline.differs_from_previous(place)));
    let mut trials = Trials::new(&snapshots, &arguments.command, &arguments.dependencies);
    let outcome = search(&mut trials, &places, arguments.linear)?;
    let status = i32::from(!matches!(outcome, BisectOutcome::Found { .. }));
    let report = BisectReport::new(&snapshots, outcome, trials.runs)?;
    log::flush();
    print(&if arguments.json { report.json() } else { report.text() }).map(|()| status)
}

/// `places` are those of the first snapshot and of each that differs from the one before it.
fn search(trials: &mut Trials, places: &[usize], linear: bool) -> Result<BisectOutcome, Stop> {
    if let Some(failure) = trials.run(places[0])? {
        return Ok(BisectOutcome::FailsAtStart(failure));
    }
    let (mut passing, mut failing) = (0, places.len() - 1);
    let at_end = if failing > passing { trials.run(places[failing])? } else { None };
    let Some(mut failure) = at_end else { return Ok(BisectOutcome::PassesAtEnd) };
    while failing - passing > 1 {
        let next = if linear { passing + 1 } else { passing.midpoint(failing) };
        match trials.run(places[next])? {
            Some(earlier) => (failing, failure) = (next, earlier),
            None => passing = next,
        }
    }
    Ok(BisectOutcome::Found { place: places[failing], failure })
}

fn read_arguments(mut parser: Parser) -> Result<BisectArguments, Stop> {
    let mut arguments = BisectArguments::default();
    loop {
        let is_after_dashes = parser.try_raw_args().is_some_and(|raw| raw.peek().is_some_and(|word| word == "--"));
        let Some(argument) = parser.next()? else { break };
        match argument {
            // `-- TAPE COMMAND` is how to name a tape that begins with a dash.
            Arg::Value(word) if arguments.tape.is_none() && (!is_after_dashes || is_tape(Path::new(&word))) => {
                arguments.tape = Some(word.into())
            }
            Arg::Value(program) => arguments.command = std::iter::once(program).chain(parser.raw_args()?).collect(),
            Arg::Long("copy") => arguments.dependencies.push(Dependency::new(&path(&mut parser, "--copy")?, false)?),
            Arg::Long("link") => arguments.dependencies.push(Dependency::new(&path(&mut parser, "--link")?, true)?),
            Arg::Long("linear") => arguments.linear = true,
            Arg::Long("session") => arguments.session = Some(text(&mut parser, "--session")?),
            Arg::Long("json") => arguments.json = true,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    if arguments.command.is_empty() {
        return Err(Stop::Usage("give `--` and then the command to try".into()));
    }
    Ok(arguments)
}

fn is_tape(path: &Path) -> bool {
    path.is_file() && open_tape(path).is_ok_and(|reader| reader.header.log.is_none())
}
