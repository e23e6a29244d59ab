//! Two sessions side by side, by the alignment and the figures of `acpscope diff`.

use crate::session::text::{count, duration};
use crate::session::{
    AlignedTurn, Figure, Session, Step, StepPair, Totals, Turn, TurnPart, difference_outside_turns, files_changed_in,
};
use serde::Serialize;
use std::collections::BTreeMap;

const ROWS_IN_A_TURN: usize = 300;
const FILES_LISTED: usize = 200;

pub struct ComparisonOptions {
    /// The turns before this one are left out of everything.
    pub from_turn: u64,
    /// The number that each session's first turn goes by. That of a branch is the turn that it stands in for.
    pub first_turns: [u64; 2],
    pub with_replies: bool,
    /// The first turn that is listed. Without it, the list is the one that has the first difference.
    pub list_from: Option<u64>,
    pub turns_listed: u64,
}

#[derive(Serialize)]
pub struct Comparison<'a> {
    from_turn: u64,
    verdict: String,
    difference: Option<DifferenceView>,
    figures: Vec<FigureRow>,
    /// Those that differ come first.
    files: Vec<FileRow>,
    files_omitted: usize,
    turns: Vec<TurnView<'a>>,
    /// The `list_from` of the turns before those listed, and after them.
    earlier: Option<u64>,
    later: Option<u64>,
}

#[derive(Serialize)]
struct DifferenceView {
    turn: Option<u64>,
    what: String,
    sides: [String; 2],
}

#[derive(Serialize)]
struct FigureRow {
    name: &'static str,
    is_part: bool,
    amounts: [Option<f64>; 2],
    sides: [String; 2],
    change: String,
}

#[derive(Serialize)]
struct FileRow {
    path: String,
    sides: [Option<String>; 2],
    is_same: bool,
}

#[derive(Serialize)]
struct TurnView<'a> {
    number: u64,
    rows: Vec<PairRow<'a>>,
    rows_omitted: usize,
}

#[derive(Serialize)]
struct PairRow<'a> {
    part: &'static str,
    sides: [Option<StepCell<'a>>; 2],
    is_same: bool,
    is_first_difference: bool,
}

#[derive(Serialize)]
struct StepCell<'a> {
    step: &'a str,
    text: String,
    lasted: Option<String>,
    failed: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(sessions: [&'a Session; 2], options: &ComparisonOptions) -> Comparison<'a> {
        let &ComparisonOptions { from_turn, first_turns, with_replies, list_from, turns_listed } = options;
        let from_turn = first_turns.into_iter().fold(from_turn, u64::max);
        let runs = [0, 1].map(|side| {
            let turns = sessions[side].turns().map(|(_, turn)| turn);
            Vec::from_iter(turns.filter(|turn| turn.number >= Some(from_turn - first_turns[side] + 1)))
        });
        let turn_count = runs[0].len().max(runs[1].len()) as u64;
        let after_last = from_turn + turn_count;
        let aligned =
            |number: u64| AlignedTurn::new(runs.each_ref().map(|run| run.get((number - from_turn) as usize).copied()));

        let in_turn = |number| {
            let turn = aligned(number);
            Some((Some(number), turn.difference_at(turn.parting(with_replies)?, number)))
        };
        let outside_turns = || Some((None, difference_outside_turns(sessions.map(Session::findings))?));
        let difference = (from_turn..after_last).find_map(in_turn).or_else(outside_turns);
        let difference = difference.map(|(turn, it)| DifferenceView { turn, what: it.what, sides: it.sides });
        let parting_turn = difference.as_ref().and_then(|it| it.turn);

        let start_of_list_with = |number: u64| number - (number - from_turn) % turns_listed;
        let first_listed = list_from.or(parting_turn.map(start_of_list_with)).unwrap_or(0).max(from_turn);
        let after_listed = after_last.min(first_listed + turns_listed);
        let mut turns = Vec::new();
        for number in first_listed..after_listed {
            let turn = aligned(number);
            let parting = turn.parting(with_replies).filter(|_| parting_turn == Some(number));
            turns.push(turn_view(number, &turn, parting));
        }

        let mut files = file_rows(&runs);
        let files_omitted = files.len().saturating_sub(FILES_LISTED);
        files.truncate(FILES_LISTED);
        Comparison {
            from_turn,
            verdict: match &difference {
                Some(difference) => format!("The runs part at {}.", difference.what),
                None if turn_count == 0 => "There are no turns to compare.".into(),
                None => format!("The same behaviour in {}.", count(turn_count, "turn")),
            },
            difference,
            figures: figure_rows(&runs),
            files,
            files_omitted,
            turns,
            earlier: (first_listed > from_turn).then(|| first_listed.saturating_sub(turns_listed).max(from_turn)),
            later: (after_listed < after_last).then_some(after_listed),
        }
    }
}

/// A long turn keeps its first rows, the one at which the runs part, and its end.
fn turn_view<'a>(number: u64, turn: &AlignedTurn<'a>, parting: Option<usize>) -> TurnView<'a> {
    let mut rows = Vec::new();
    for (place, &StepPair { part, steps, is_same }) in turn.pairs.iter().enumerate() {
        let is_first_difference = parting == Some(place);
        if place < ROWS_IN_A_TURN || is_first_difference || part == TurnPart::End {
            let sides = steps.map(|step| step.map(|step| step_cell(part, step)));
            rows.push(PairRow { part: part.name(), sides, is_same, is_first_difference });
        }
    }
    TurnView { number, rows_omitted: turn.pairs.len() - rows.len(), rows }
}

fn step_cell(part: TurnPart, step: &Step) -> StepCell<'_> {
    let has_outcome = matches!(part, TurnPart::Call | TurnPart::End) && step.end.is_some();
    StepCell {
        step: &step.id,
        text: part.describe(step),
        lasted: step.known_duration(0).filter(|_| has_outcome).map(duration),
        failed: has_outcome && step.is_failure(),
    }
}

fn figure_rows(runs: &[Vec<&Turn>; 2]) -> Vec<FigureRow> {
    let totals = runs.each_ref().map(|run| {
        let mut totals = Totals::default();
        run.iter().for_each(|turn| totals.add(turn));
        totals
    });
    let row = |figure: Figure| {
        let amounts = totals.each_ref().map(|run| figure.of(run));
        FigureRow {
            name: figure.name().trim_start(),
            is_part: figure.name().starts_with(' '),
            amounts,
            sides: amounts.map(|amount| figure.text(amount)),
            change: figure.change(amounts),
        }
    };
    Figure::all(&totals).into_iter().map(row).collect()
}

fn file_rows(runs: &[Vec<&Turn>; 2]) -> Vec<FileRow> {
    let mut by_path: BTreeMap<String, [Option<String>; 2]> = BTreeMap::new();
    for (side, run) in runs.iter().enumerate() {
        for file in files_changed_in(run.iter().copied()) {
            let lines = file.lines.map_or("changed".into(), |lines| format!("+{} -{}", lines.added, lines.removed));
            by_path.entry(file.path).or_default()[side] = Some(lines);
        }
    }
    let mut rows =
        Vec::from_iter(by_path.into_iter().map(|(path, sides)| FileRow { path, is_same: sides[0] == sides[1], sides }));
    rows.sort_by_key(|row| row.is_same);
    rows
}
