//! `acpscope diff`

use super::diff_folders;
use super::rerun::BranchPoint;
use super::tape_turns::TapeTurns;
use super::terminal::{Ink, Screen, print};
use crate::agent_log::LogPlaces;
use crate::cli::{Stop, options};
use crate::log::printable;
use crate::session::text::count;
use crate::session::{AlignedTurn, Difference, Figure, Totals, Turn, difference_outside_turns};
use lexopt::{Arg, Parser};
use std::path::PathBuf;

const HELP: &str = "\
Aligns two tapes by turn and tool, and shows where they first part and how time, tokens and cost changed.

Usage: acpscope diff TAPE TAPE [--ignore-replies]
       acpscope diff FOLDER FOLDER

It compares prompts, calls with their arguments and outcomes, how each turn ended, and the replies.
Ids, timing, the working folder, thoughts and the output of calls are ignored.
Of two folders, it gives the median and the range of each figure over each one's tapes, and exits 0.

Options:
      --ignore-replies      let the agent word its replies differently
      --agent-home DIR      look for the agents' own logs here, in place of the home folder
      --no-agent-logs       do not read the agents' own logs
  -h, --help

The exit status is 0 for the same behaviour, 1 for a difference and 2 for trouble.
";

pub fn run(mut arguments: Parser) -> Result<i32, Stop> {
    let (mut paths, mut with_replies) = (Vec::new(), true);
    let mut logs = LogPlaces::default();
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Value(word) => paths.push(PathBuf::from(word)),
            Arg::Long("ignore-replies") => with_replies = false,
            Arg::Long("agent-home") => logs = options::agent_home(&mut arguments)?,
            Arg::Long("no-agent-logs") => logs = LogPlaces::Nowhere,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    let [before, after] = &paths[..] else { return Err(Stop::Usage("give two tapes, or two folders of tapes".into())) };
    match (before.is_dir(), after.is_dir()) {
        (true, true) => return diff_folders::compare([before, after], &logs),
        (false, false) => {}
        (true, false) => {
            return Err(Stop::Usage(format!("{} is a folder, and {} is not", before.display(), after.display())));
        }
        (false, true) => {
            return Err(Stop::Usage(format!("{} is a folder, and {} is not", after.display(), before.display())));
        }
    }
    let runs = [TapeTurns::open(before)?, TapeTurns::open(after)?];
    compare(runs.map(|run| run.with_agent_logs(&logs)), None, with_replies, None)
}

/// Prints the comparison of all turns, or of the first few, and returns the exit status.
pub fn compare(
    mut runs: [TapeTurns; 2],
    turns: Option<usize>,
    with_replies: bool,
    branch: Option<&BranchPoint>,
) -> Result<i32, Stop> {
    let (mut totals, mut first, mut nth) = ([Totals::default(), Totals::default()], None, 0);
    while turns.is_none_or(|turns| nth < turns) {
        let mut pair = [next_turn_from(&mut runs[0], branch)?, runs[1].next_numbered_turn()?];
        nth += 1;
        if let (Some(_), 1, [Some(recorded), Some(branched)]) = (branch, nth, &mut pair) {
            // A branch's first prompt differs on purpose, if only by its context.
            branched.steps[0].fingerprint = recorded.steps[0].fingerprint;
        }
        if pair.iter().all(Option::is_none) {
            break;
        }
        if first.is_none() {
            let turn = AlignedTurn::new(pair.each_ref().map(Option::as_ref));
            first = turn
                .parting(with_replies)
                .map(|place| turn.difference_at(place, nth as u64 + branch.map_or(0, |branch| branch.parent.turn - 1)));
        }
        totals.iter_mut().zip(&pair).for_each(|(totals, turn)| turn.iter().for_each(|turn| totals.add(turn)));
    }
    if turns.is_none() && branch.is_none() && first.is_none() {
        let [before, after] = runs.each_mut().map(|run| run.collector().findings.finish());
        first = difference_outside_turns([&before, &after]);
    }
    let terminal = Screen::of_stdout();
    let verdict = match &first {
        None => format!("The same behaviour in {}.\n", count(totals[0].turns, "turn")),
        Some(Difference { what, sides: [before, after] }) => {
            let (before, after) =
                (terminal.hang("  before  ", Ink::Red, before), terminal.hang("  after   ", Ink::Green, after));
            format!("{}\n{before}{after}", terminal.paint(Ink::Bold, &format!("The runs part at {what}:")))
        }
    };
    // The status stands, whether or not anyone reads this.
    let _ = print(&format!("{verdict}\n{}", table(&totals)));
    Ok(i32::from(first.is_some()))
}

/// Passes over the turns that a branch did not play.
fn next_turn_from(run: &mut TapeTurns, branch: Option<&BranchPoint>) -> Result<Option<Turn>, Stop> {
    while let Some(turn) = run.next_numbered_turn()? {
        let is_played = |branch: &BranchPoint| {
            turn.number >= Some(branch.parent.turn) && turn.steps[0].session.as_ref() == Some(&branch.session)
        };
        if branch.is_none_or(is_played) {
            return Ok(Some(turn));
        }
    }
    Ok(None)
}

fn table(runs: &[Totals; 2]) -> String {
    let line = |name: &str, cells: [&str; 3]| {
        format!("{name:10} {:>13} {:>13} {:>7}", cells[0], cells[1], cells[2]).trim_end().to_owned() + "\n"
    };
    let mut table = line("", ["before", "after", "change"]);
    for figure in Figure::reported(runs) {
        let amounts = runs.each_ref().map(|run| figure.of(run));
        let [before, after] = amounts.map(|amount| printable(&figure.text(amount)));
        table += &line(figure.name(), [&before, &after, &figure.change(amounts)]);
    }
    table
}
