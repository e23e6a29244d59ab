//! `acpscope diff FOLDER FOLDER`. An agent varies from run to run, so many runs tell more than one.

use super::tape_turns::TapeTurns;
use super::tapes::{tapes_in, trouble};
use super::terminal::print;
use crate::agent_log::LogPlaces;
use crate::cli::Stop;
use crate::log::{self, printable};
use crate::session::text::count;
use crate::session::{Figure, Spread, Totals};
use std::path::Path;

pub fn compare(folders: [&Path; 2], logs: &LogPlaces) -> Result<i32, Stop> {
    let sides = [read_folder(folders[0], logs)?, read_folder(folders[1], logs)?];
    let [before, after] = sides.each_ref().map(|runs| count(runs.len() as u64, "tape"));
    let mut rows = vec![["", "before", "after", "change"].map(String::from)];
    for figure in Figure::all(sides.iter().flatten()) {
        let spreads = sides.each_ref().map(|runs| figure.spread(runs));
        let medians = spreads.map(|spread| spread.map(|it| it.median));
        let [before, after] = medians.map(|median| printable(&figure.text(median)));
        rows.push([figure.name().into(), before, after, figure.change(medians)]);
        let ranges = spreads.map(|spread| spread.and_then(|it| figure.range(it)).map(|range| printable(&range)));
        let coverage = [0, 1].map(|side| describe_coverage(spreads[side], sides[side].len()));
        for notes in [ranges, coverage] {
            if notes.iter().any(Option::is_some) {
                let [before, after] = notes.map(Option::unwrap_or_default);
                rows.push([String::new(), before, after, String::new()]);
            }
        }
    }
    let heading = format!("The median of {before} before and {after} after, with the range below it if they vary.");
    let _ = print(&format!("{heading}\n\n{}", table(&rows)));
    Ok(0)
}

/// The totals of each tape. One that cannot be read, or has no turn, is named and left out.
fn read_folder(folder: &Path, logs: &LogPlaces) -> Result<Vec<Totals>, Stop> {
    let mut runs = Vec::new();
    for tape in tapes_in(folder)? {
        match read_tape(&tape.path, logs) {
            Ok(totals) => runs.push(totals),
            Err(Stop::Trouble(problem)) => log::say(&format!("skipped {problem}")),
            Err(other) => return Err(other),
        }
    }
    if runs.is_empty() { Err(trouble(folder, "none of its tapes has a turn that can be read")) } else { Ok(runs) }
}

fn read_tape(path: &Path, logs: &LogPlaces) -> Result<Totals, Stop> {
    let mut run = TapeTurns::open(path)?.with_agent_logs(logs);
    let mut totals = Totals::default();
    while let Some(turn) = run.next_numbered_turn()? {
        totals.add(&turn);
    }
    if totals.turns == 0 { Err(trouble(path, "it has no turn")) } else { Ok(totals) }
}

/// Nothing if all the tapes have the figure, or none has.
fn describe_coverage(spread: Option<Spread>, tapes: usize) -> Option<String> {
    spread.filter(|it| it.runs < tapes).map(|it| format!("in {} of {tapes}", it.runs))
}

fn table(rows: &[[String; 4]]) -> String {
    let width = rows.iter().flat_map(|row| &row[1..3]).map(|cell| cell.chars().count()).max().unwrap_or(0);
    let mut table = String::new();
    for [name, before, after, change] in rows {
        table += format!("{name:10}  {before:>width$}  {after:>width$} {change:>7}").trim_end();
        table.push('\n');
    }
    table
}
