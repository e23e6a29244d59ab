//! `acpscope diff`

use super::tape_turns::TapeTurns;
use super::terminal::{Ink, Screen, print};
use crate::agent_log::LogPlaces;
use crate::cli::{Stop, options};
use crate::log::printable;
use crate::session::text::{count, duration, money, number};
use crate::session::{Difference, Totals, Turn, first_difference};
use lexopt::{Arg, Parser};
use std::collections::BTreeSet;
use std::path::PathBuf;

const HELP: &str = "\
Aligns two tapes by turn and tool, and shows where they first part and how time, tokens and cost changed.

Usage: acpscope diff TAPE TAPE [--ignore-replies]

It compares prompts, calls with their arguments and outcomes, how each turn ended, and the replies.
Ids, timing, the working folder, thoughts and the output of calls are ignored.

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
    let [before, after] = &paths[..] else { return Err(Stop::Usage("give two tapes".into())) };
    let runs = [TapeTurns::open(before)?, TapeTurns::open(after)?];
    compare(runs.map(|run| run.with_agent_logs(&logs)), None, with_replies)
}

/// Prints the comparison of all turns, or of the first few, and returns the exit status.
pub fn compare(mut runs: [TapeTurns; 2], turns: Option<usize>, with_replies: bool) -> Result<i32, Stop> {
    let (mut totals, mut first, mut nth) = ([Totals::default(), Totals::default()], None, 0);
    while turns.is_none_or(|turns| nth < turns) {
        let pair = [runs[0].next_numbered_turn()?, runs[1].next_numbered_turn()?];
        nth += 1;
        let difference = match &pair {
            [None, None] => break,
            [Some(a), Some(b)] => first_difference([a, b], with_replies),
            _ => {
                let prompt = |turn: &Option<Turn>| Some(turn.as_ref()?.root()?.title.clone());
                Some(Difference {
                    what: "the prompt".into(),
                    sides: pair.each_ref().map(|it| prompt(it).unwrap_or("no such turn".into())),
                })
            }
        };
        first = first.or(difference.map(|it| Difference { what: format!("turn {nth}, {}", it.what), ..it }));
        totals.iter_mut().zip(&pair).for_each(|(totals, turn)| turn.iter().for_each(|turn| totals.add(turn)));
    }
    if turns.is_none() {
        first = first.or_else(|| outside_turns(&mut runs));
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

/// A crash or a failed set-up is a difference, though no turn shows it.
fn outside_turns(runs: &mut [TapeTurns; 2]) -> Option<Difference> {
    let troubles = runs.each_mut().map(|run| {
        let mut findings = run.collector().findings.finish().into_iter();
        findings.find(|it| it.kind == "agent_crashed" || it.kind == "request_failed" && it.turn.is_none())
    });
    let [before, after] = troubles.each_ref().map(|trouble| trouble.as_ref().map(|it| it.kind));
    let sides = troubles.map(|trouble| trouble.map_or("no trouble".into(), |it| it.message));
    (before != after).then(|| Difference { what: "the connection".into(), sides })
}

/// Each figure's name, its size and how it reads.
fn figures(totals: &Totals, currencies: &BTreeSet<Option<String>>) -> Vec<(&'static str, Option<(f64, String)>)> {
    let shown = |value: u64, show: fn(u64) -> String| (value as f64, show(value));
    let mut figures = vec![
        ("calls", Some(shown(totals.calls, number))),
        ("time", Some(shown(totals.split.whole(), duration))),
        ("  agent", Some(shown(totals.split.agent, duration))),
        ("  tools", Some(shown(totals.split.tools, duration))),
        ("  you", Some(shown(totals.split.user, duration))),
        ("tokens in", totals.tokens.input.map(|tokens| shown(tokens, number))),
        ("tokens out", totals.tokens.output.map(|tokens| shown(tokens, number))),
    ];
    for currency in currencies {
        let sum = totals.costs.iter().find(|sum| sum.currency == *currency);
        figures.push(("cost", sum.map(|cost| (cost.amount, printable(&money(cost))))));
    }
    if currencies.is_empty() {
        figures.push(("cost", None));
    }
    figures
}

fn table([before, after]: &[Totals; 2]) -> String {
    let line = |name: &str, cells: [&str; 3]| {
        format!("{name:10} {:>13} {:>13} {:>7}", cells[0], cells[1], cells[2]).trim_end().to_owned() + "\n"
    };
    let mut table = line("", ["before", "after", "change"]);
    let currencies = before.costs.iter().chain(after.costs.iter()).map(|sum| sum.currency.clone()).collect();
    for ((name, before), (_, after)) in figures(before, &currencies).into_iter().zip(figures(after, &currencies)) {
        let both = before.as_ref().zip(after.as_ref()).filter(|(before, after)| before.0 > 0.0 && before.1 != after.1);
        let change = both.map(|(before, after)| format!("{:+.0}%", 100.0 * (after.0 / before.0 - 1.0)));
        let [before, after] = [before, after].map(|figure| figure.map_or("not reported".into(), |(_, text)| text));
        table += &line(name, [&before, &after, &change.unwrap_or_default()]);
    }
    table
}
