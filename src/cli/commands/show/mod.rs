//! `acpscope show`

mod follow;
mod gate;
mod headings;
mod json;
mod list;
mod markdown;
pub(super) mod newest;
mod waterfall;
mod wire;

use super::tape_turns::TapeTurns;
use super::tapes::{refuse_log, tapes_in};
use super::terminal::{Screen, print};
use crate::agent_log::LogPlaces;
use crate::cli::{Stop, options};
use crate::session::{Finding, Step, Totals, Turn};
use crate::tape;
use crate::wire::Micros;
use follow::{Follower, Update};
use gate::Gate;
use lexopt::{Arg, Parser};
use std::io::IsTerminal;
use std::path::PathBuf;

const HELP: &str = "\
Shows each turn of a tape as a waterfall, with its time, tokens, cost and files, and then what went wrong.

Usage: acpscope show [TAPE] [OPTIONS]

With no TAPE, or with a folder, it shows the newest tape that has a turn or failed to start.
TAPE may also be a log of Zed, JetBrains, acpx or acp-devtools, or plain JSON-RPC lines.
#12 is the number of a record, as in --wire.

Options:
      --list                list the tapes, the newest first
  -f, --follow              go on while the tape is being recorded
      --wire                print the lines that crossed the wire, and the agent's stderr
      --markdown            print Markdown, for a bug report
      --json                print JSON
      --fail-on WHAT        exit 1 for a finding that is an `error`, at least a `warning`, or of this kind;
                            give several with commas. Every tape of a folder that you name is judged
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

/// Stdout. With a gate, the tape is read to its end even if nobody reads what is printed.
#[derive(Clone, Copy)]
struct ShowOutput {
    is_gated: bool,
}

impl ShowOutput {
    fn print(self, text: &str) -> Result<(), Stop> {
        match print(text) {
            Err(Stop::Print(_)) if self.is_gated => Ok(()),
            printed => printed,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum ShowForm {
    #[default]
    Waterfall,
    List,
    Wire,
    Markdown,
    Json,
}

#[derive(Default)]
struct ShowArguments {
    path: Option<PathBuf>,
    folder: Option<PathBuf>,
    form: ShowForm,
    follow: bool,
    logs: LogPlaces,
    gate: Option<Gate>,
}

fn parse(mut arguments: Parser) -> Result<ShowArguments, Stop> {
    let (mut given, mut form_flag, mut named) = (ShowArguments::default(), None, None);
    while let Some(argument) = arguments.next()? {
        match argument {
            // A second one is refused, or a gate would pass without having read it.
            Arg::Value(word) if named.is_none() => named = Some(PathBuf::from(word)),
            Arg::Long("tape-dir") => given.folder = Some(options::path(&mut arguments, "--tape-dir")?),
            Arg::Long("fail-on") => {
                given.gate.get_or_insert_with(Gate::default).add(&options::text(&mut arguments, "--fail-on")?)?
            }
            Arg::Long(name @ ("list" | "wire" | "markdown" | "json")) => {
                if let Some(other) = form_flag.replace(name.to_owned()).filter(|other| other != name) {
                    return Err(Stop::Usage(format!("--{other} and --{name} do not go together")));
                }
                given.form = match name {
                    "list" => ShowForm::List,
                    "wire" => ShowForm::Wire,
                    "markdown" => ShowForm::Markdown,
                    _ => ShowForm::Json,
                };
            }
            Arg::Long("prices") => options::use_prices(&mut arguments)?,
            Arg::Short('f') | Arg::Long("follow") => given.follow = true,
            Arg::Long("agent-home") => given.logs = options::agent_home(&mut arguments)?,
            Arg::Long("no-agent-logs") => given.logs = LogPlaces::Nowhere,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    match named {
        Some(folder) if folder.is_dir() => given.folder = Some(folder),
        path => given.path = path,
    }
    if given.form == ShowForm::List && given.gate.is_some() {
        return Err(Stop::Usage("--list and --fail-on do not go together".into()));
    }
    Ok(given)
}

pub fn run(arguments: Parser) -> Result<i32, Stop> {
    let ShowArguments { path, folder, form, follow, logs, gate } = parse(arguments)?;
    let judges_folder = path.is_none() && folder.is_some();
    let folder = folder.unwrap_or_else(tape::default_folder);
    if form == ShowForm::List {
        return list::print_all(&folder, &tapes_in(&folder)?).map(|()| 0);
    }
    let tapes = if path.is_some() { Vec::new() } else { tapes_in(&folder)? };
    let path = match path {
        Some(path) => path,
        // An older run must not pass for one that never got to a turn.
        None if gate.is_some() && !judges_folder => tapes[0].path.clone(),
        None => newest::choose(&tapes, follow),
    };
    let mut tape = TapeTurns::open(&path)?.with_agent_logs(&logs);
    if follow {
        refuse_log(&path, &tape.reader, "which does not say whether it will grow, so --follow cannot work")?;
    } else if gate.is_some() {
        Gate::refuse_if_live(&tape)?;
    }
    // Lines of progress would spoil JSON or Markdown.
    let follower = follow.then(|| Follower::new(form == ShowForm::Waterfall && !std::io::stdout().is_terminal()));
    let output = ShowOutput { is_gated: gate.is_some() };
    match form {
        ShowForm::Wire => wire::print_all(&mut tape, follow, output)?,
        ShowForm::Markdown => print_tape(&mut tape, &mut markdown::Markdown::default(), follower, output)?,
        ShowForm::Json => print_tape(&mut tape, &mut json::JsonView::default(), follower, output)?,
        _ => print_tape(&mut tape, &mut waterfall::Waterfall::new(Screen::of_stdout()), follower, output)?,
    }
    let Some(mut gate) = gate else { return Ok(0) };
    gate.judge(&mut tape);
    for other in tapes.iter().filter(|other| judges_folder && other.path != path) {
        gate.read_and_judge(&other.path, &logs, follow)?;
    }
    Ok(gate.exit_status(if judges_folder { &folder } else { &path }))
}

fn print_tape(
    tape: &mut TapeTurns,
    view: &mut dyn View,
    mut follower: Option<Follower>,
    output: ShowOutput,
) -> Result<(), Stop> {
    let mut next = |tape: &mut TapeTurns| match &mut follower {
        Some(follower) => follower.next(tape),
        None => Ok(tape.next_turn()?.map(Box::new).map(Update::Turn)),
    };
    // The peers are known only once there is something to print.
    let mut update = next(tape)?;
    output.print(&view.begin(tape))?;
    let mut totals = Totals::default();
    while let Some(next_update) = update {
        match next_update {
            Update::Turn(turn) => {
                totals.add(&turn);
                if turn.steps.iter().any(Step::is_listed) {
                    output.print(&view.turn(&turn, tape.now()))?;
                }
            }
            Update::Progress(line) => output.print(&line)?,
        }
        update = next(tape)?;
    }
    let findings = &mut tape.collector().findings;
    output.print(&view.end(&totals, &findings.finish(), findings.omitted))
}
