//! All that the page can ask about one session, worked out beforehand, for a file that has no server behind it.
//! `page/shared/` puts the answers together from this.

use super::filter::FilterFacts;
use super::outline::{Outline, OutlineEntry};
use super::row::{Row, RowMaker};
use super::seek::share_a_file;
use super::state::StateView;
use super::step::StepNotes;
use super::turn_summary::TurnSummary;
use super::{Overview, SessionNow, newest_step, step_at_position, step_to_open_at};
use crate::debugger::problem::Result;
use crate::session::{Session, SizedCall, State};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use std::collections::HashMap;
use std::mem::take;

/// The strip can be dragged to so many places, and to its end.
const POSITIONS: usize = 1000;

#[derive(Serialize)]
pub struct OfflineSession<'a> {
    overview: Overview<'a>,
    steps: Vec<OfflineStep<'a>>,
    /// What many steps have in common. They name each by its place here.
    parts: Vec<Box<RawValue>>,
    opens_at: Option<usize>,
    newest: Option<usize>,
    /// The step at each place on the strip.
    positions: Vec<Option<usize>>,
}

#[derive(Serialize)]
struct OfflineStep<'a> {
    /// With nothing filtered or folded, and as if it were in no run of reads.
    row: Row<'a>,
    /// Its row when it begins a run of reads that is folded.
    #[serde(skip_serializing_if = "Option::is_none")]
    folded_run: Option<Row<'a>>,
    /// The first read of its run, if it is a later one.
    #[serde(skip_serializing_if = "Option::is_none")]
    run_start: Option<usize>,
    is_important: bool,
    facts: FilterFacts<'a>,
    #[serde(flatten)]
    on_same_file: SameFileSteps,
    notes: StepNotes<'a>,
    /// Without the members that `parts` names.
    state: StateView<'a>,
    parts: PartsOfStep,
}

#[derive(Clone, Copy, Default, Serialize)]
struct SameFileSteps {
    #[serde(skip_serializing_if = "Option::is_none")]
    last_on_file: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_on_file: Option<usize>,
}

#[derive(Serialize)]
struct PartsOfStep {
    turn: usize,
    plan: usize,
    files: usize,
    context_chart: usize,
}

#[derive(Default)]
struct CommonParts {
    list: Vec<Box<RawValue>>,
    places: HashMap<String, usize>,
}

/// What the steps of one turn are made from.
struct TurnInHand<'s, 'a> {
    first_index: usize,
    entries: Vec<OutlineEntry>,
    rows: RowMaker<'s, 'a>,
    /// Of its model calls, by their ids.
    sizes: HashMap<&'a str, SizedCall<'a>>,
    /// The place of its summary among the common parts.
    summary: usize,
}

impl<'a> OfflineSession<'a> {
    pub fn new(shown: &SessionNow<'a>) -> Result<OfflineSession<'a>> {
        let on_same_file = same_file_steps(shown.session);
        let (mut steps, mut parts) = (Vec::new(), CommonParts::default());
        let mut in_hand: Option<TurnInHand> = None;
        shown.session.each_state(|index, state| -> Result<()> {
            in_hand.take_if(|turn| index >= turn.first_index + turn.entries.len());
            let turn = in_hand.get_or_insert_with(|| TurnInHand::new(shown, index, &mut parts));
            let step = turn.step(shown, index, state, &mut parts)?;
            steps.push(OfflineStep { on_same_file: on_same_file[index], ..step });
            Ok(())
        })?;
        Ok(OfflineSession {
            overview: Overview::new(shown, None, None)?,
            steps,
            parts: parts.list,
            opens_at: step_to_open_at(shown),
            newest: newest_step(shown),
            positions: (0..=POSITIONS).map(|nth| step_at_position(shown, nth as f64 / POSITIONS as f64)).collect(),
        })
    }
}

impl<'s, 'a> TurnInHand<'s, 'a> {
    fn new(shown: &'s SessionNow<'a>, first_index: usize, parts: &mut CommonParts) -> TurnInHand<'s, 'a> {
        let place = shown.session.place_of_turn(first_index);
        let (_, turn) = shown.session.turn(place);
        TurnInHand {
            first_index,
            entries: Outline::default().all_entries(shown, place),
            rows: RowMaker::new(shown, place),
            sizes: turn.sized_calls().into_iter().map(|call| (&*call.step.id, call)).collect(),
            summary: parts.place_of(&TurnSummary::near(shown, first_index)),
        }
    }

    fn step(
        &self,
        shown: &SessionNow<'a>,
        index: usize,
        state: &State,
        parts: &mut CommonParts,
    ) -> Result<OfflineStep<'a>> {
        let entry = self.entries[index - self.first_index];
        let outside_run = OutlineEntry { fold: entry.fold.filter(|fold| !fold.is_run), run_start: None, ..entry };
        let mut state = StateView::of(shown, index, state);
        Ok(OfflineStep {
            row: self.rows.row(outside_run),
            folded_run: entry.fold.filter(|fold| fold.is_run).map(|_| self.rows.row(entry)),
            run_start: entry.run_start,
            is_important: shown.is_important(index),
            facts: FilterFacts::of(shown, index),
            on_same_file: SameFileSteps::default(),
            notes: StepNotes::new(shown, index, self.sizes.get(&*shown.session.step(index).id))?,
            parts: PartsOfStep {
                turn: self.summary,
                plan: parts.place_of(&take(&mut state.plan)),
                files: parts.place_of(&take(&mut state.files)),
                context_chart: parts.place_of(&take(&mut state.context_chart)),
            },
            state,
        })
    }
}

impl CommonParts {
    fn place_of(&mut self, part: &impl Serialize) -> usize {
        let json = to_raw_value(part).expect("its keys are strings");
        if let Some(place) = self.places.get(json.get()) {
            return *place;
        }
        self.places.insert(json.get().into(), self.list.len());
        self.list.push(json);
        self.list.len() - 1
    }
}

/// For each step. Only paths that end in the same name can be of the same file, so no others are compared.
fn same_file_steps(session: &Session) -> Vec<SameFileSteps> {
    let mut by_name = HashMap::<&str, Vec<usize>>::new();
    for (index, step) in session.steps().enumerate() {
        for path in &step.paths {
            by_name.entry(path.rsplit(['/', '\\']).next().unwrap_or_default()).or_default().push(index);
        }
    }
    let mut found = vec![SameFileSteps::default(); session.len()];
    for indexes in by_name.values() {
        for (place, &index) in indexes.iter().enumerate() {
            let is_on_file = |other: &usize| *other != index && share_a_file(session.step(index), session.step(*other));
            let own = &mut found[index];
            own.last_on_file = own.last_on_file.max(indexes[..place].iter().copied().rfind(is_on_file));
            own.next_on_file =
                own.next_on_file.into_iter().chain(indexes[place..].iter().copied().find(is_on_file)).min();
        }
    }
    found
}
