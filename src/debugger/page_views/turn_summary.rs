//! What leads a turn on the page: its verdict, and a chart of what each model call was sent.

use super::SessionNow;
use super::findings::tone_of;
use super::label::Tone;
use crate::session::summary::{self, Line, dotted};
use crate::session::text::number;
use crate::session::{SizedCall, Turn};
use serde::Serialize;

const MAX_COLUMNS: usize = 60;
/// A call's input has jumped if it grew by this many tokens, and they are a fifth of it.
const SMALLEST_JUMP: u64 = 2000;

#[derive(Serialize)]
pub struct TurnSummary<'a> {
    /// The id of the turn's own step.
    step: &'a str,
    name: String,
    /// That of its worst finding.
    tone: Tone,
    /// The lines that `show` begins the turn with. None until it has ended.
    verdict: Vec<Line>,
    chart: Option<CallChart<'a>>,
}

#[derive(Serialize)]
struct CallChart<'a> {
    caption: String,
    /// Whether any column is split into cached and new.
    has_split: bool,
    peak: u64,
    columns: Vec<CallColumn<'a>>,
    jump: Option<Jump<'a>>,
}

#[derive(Serialize)]
struct CallColumn<'a> {
    step: &'a str,
    input: u64,
    /// Absent where only the context's size is known.
    cached: Option<u64>,
    is_jump: bool,
    text: String,
}

#[derive(Serialize)]
struct Jump<'a> {
    /// The id of the step that caused it, or else of the call.
    step: &'a str,
    text: String,
}

impl<'a> TurnSummary<'a> {
    /// Of the turn that has the step at `index`. A step between turns takes the one before, or else the one after.
    pub fn near(shown: &SessionNow<'a>, index: usize) -> Option<TurnSummary<'a>> {
        let session = shown.session;
        let own = session.place_of_turn(index);
        let places = (0..=own).rev().chain(own + 1..session.turn_count());
        let turn = places.map(|place| session.turn(place).1).find(|turn| turn.number.is_some())?;
        Some(TurnSummary {
            step: &turn.root()?.id,
            name: format!("Turn {}", turn.number?),
            tone: turn.verdict.as_ref().and_then(|verdict| verdict.severity).map_or(Tone::Good, tone_of),
            verdict: summary::of_verdict(turn),
            chart: chart(turn),
        })
    }
}

fn chart(turn: &Turn) -> Option<CallChart<'_>> {
    let calls = turn.sized_calls();
    let peak = calls.iter().map(|call| call.input).max().filter(|peak| *peak > 0)?;
    let jumped = calls.iter().filter(|call| has_jumped(call)).max_by_key(|call| call.growth.map(|it| it.tokens));
    let is_jump = |call: &SizedCall| jumped.is_some_and(|jumped| jumped.step.id == call.step.id);
    let calls_a_column = calls.len().div_ceil(MAX_COLUMNS);
    let mut columns = Vec::new();
    for group in calls.chunks(calls_a_column) {
        let call = group.iter().max_by_key(|call| (is_jump(call), call.input))?;
        let text = dotted([Some(summary::of_model_call(turn, call.step)), summary::growth(call)]);
        columns.push(CallColumn {
            step: &call.step.id,
            input: call.input,
            cached: call.cached,
            is_jump: is_jump(call),
            text,
        });
    }
    let has_split = columns.iter().any(|column| column.cached.is_some());
    let caption = dotted([
        Some(format!("{} of each model call, up to {}", if has_split { "Input" } else { "Context" }, number(peak))),
        (calls_a_column > 1).then(|| format!("one call in {calls_a_column}")),
    ]);
    Some(CallChart { caption, has_split, peak, columns, jump: jumped.and_then(jump) })
}

fn has_jumped(call: &SizedCall) -> bool {
    call.growth.is_some_and(|growth| growth.at_least >= SMALLEST_JUMP.max(call.input / 5))
}

fn jump<'a>(call: &SizedCall<'a>) -> Option<Jump<'a>> {
    Some(Jump { step: &call.growth?.from.unwrap_or(call.step).id, text: summary::growth(call)? })
}
