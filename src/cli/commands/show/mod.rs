//! `acpscope show`

mod follow;
mod headings;
mod json;
mod list;
mod markdown;
pub(super) mod newest;
mod waterfall;
mod wire;

use super::tape_turns::TapeTurns;
use super::tapes::tapes_in;
use super::terminal::{Screen, print};
use crate::agent_log::LogPlaces;
use crate::cli::{Stop, options};
use crate::session::{Finding, Step, Totals, Turn};
use crate::tape;
use crate::wire::Micros;
use follow::{Follower, Update};
use lexopt::{Arg, Parser};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

const HELP: &str = "\
Shows each turn of a tape as a waterfall, with its time, tokens, cost and files, and then what went wrong.

Usage: acpscope show [TAPE] [OPTIONS]

With no TAPE, or with a folder, it shows the newest tape that has a turn or failed to start.
#12 is the number of a record, as in --wire.

Options:
      --list                list the tapes, the newest first
  -f, --follow              go on while the tape is being recorded
      --wire                print the lines that crossed the wire, and the agent's stderr
      --markdown            print Markdown, for a bug report
      --json                print JSON
      --tape-dir DIR        where the tapes are [$XDG_STATE_HOME/acpscope/tapes]
      --prices FILE         newer or private prices, for the estimates
      --agent-home DIR      look for the agents' own logs here, in place of the home folder
      --no-agent-logs       do not read the agents' own logs
  -h, --help
";

/// A way to print a tape, piece by piece.
trait View {
    fn begin(&mut self, tape: &mut TapeTurns) -> String;

    fn turn(&mut self, turn: &Turn, now: Micros) -> String;

    /// `omitted` more were found.
    fn end(&mut self, totals: &Totals, findings: &[Finding], omitted: u64) -> String;
}

pub fn run(mut arguments: Parser) -> Result<i32, Stop> {
    let (mut path, mut folder, mut form, mut follow) = (None, tape::default_folder(), None, false);
    let mut logs = LogPlaces::default();
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Value(word) if Path::new(&word).is_dir() => folder = word.into(),
            Arg::Value(word) if path.is_none() => path = Some(PathBuf::from(word)),
            Arg::Long("tape-dir") => folder = options::path(&mut arguments, "--tape-dir")?,
            Arg::Long(name @ ("list" | "wire" | "markdown" | "json")) => {
                if let Some(other) = form.replace(name.to_owned()).filter(|other| other != name) {
                    return Err(Stop::Usage(format!("--{other} and --{name} do not go together")));
                }
            }
            Arg::Long("prices") => options::use_prices(&mut arguments)?,
            Arg::Short('f') | Arg::Long("follow") => follow = true,
            Arg::Long("agent-home") => logs = options::agent_home(&mut arguments)?,
            Arg::Long("no-agent-logs") => logs = LogPlaces::Nowhere,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    let mut view: Box<dyn View> = match form.as_deref() {
        Some("list") => return list::print_all(&folder, &tapes_in(&folder)?).map(|()| 0),
        Some("markdown") => Box::new(markdown::Markdown::default()),
        Some("json") => Box::new(json::JsonView::default()),
        _ => Box::new(waterfall::Waterfall::new(Screen::of_stdout())),
    };
    let path = match path {
        Some(path) => path,
        None => newest::choose(&tapes_in(&folder)?, follow),
    };
    // Lines of progress would spoil JSON or Markdown.
    let follower = follow.then(|| Follower::new(form.is_none() && !std::io::stdout().is_terminal()));
    match form.as_deref() {
        Some("wire") => wire::print_all(&path, follow),
        _ => print_tape(TapeTurns::open(&path)?.with_agent_logs(&logs), &mut *view, follower),
    }
    .map(|()| 0)
}

fn print_tape(mut tape: TapeTurns, view: &mut dyn View, mut follower: Option<Follower>) -> Result<(), Stop> {
    let mut next = |tape: &mut TapeTurns| match &mut follower {
        Some(follower) => follower.next(tape),
        None => Ok(tape.next_turn()?.map(Box::new).map(Update::Turn)),
    };
    // The peers are known only once there is something to print.
    let mut update = next(&mut tape)?;
    print(&view.begin(&mut tape))?;
    let mut totals = Totals::default();
    while let Some(next_update) = update {
        match next_update {
            Update::Turn(turn) => {
                totals.add(&turn);
                if turn.steps.iter().any(Step::is_listed) {
                    print(&view.turn(&turn, tape.now()))?;
                }
            }
            Update::Progress(line) => print(&line)?,
        }
        update = next(&mut tape)?;
    }
    let findings = &mut tape.collector().findings;
    print(&view.end(&totals, &findings.finish(), findings.omitted))
}
