//! Events gathered for a person to read: each turn with one row for each of its steps, and what went wrong.

mod changes;
mod chapter;
mod compare;
mod findings;
pub mod fingerprint;
mod row;
mod totals;
pub mod words;

pub use changes::FileChange;
pub use chapter::Chapter;
pub use compare::{Difference, first_difference};
pub use findings::{Cause, Evidence, Finding, Findings};
pub use row::{About, Call, Row, TurnFacts};
pub use totals::Totals;

use crate::conversation::{Detail, Event, Listener, Note, Peers, Phase, StepId};
use std::collections::{BTreeMap, HashMap};

/// Beyond this, a turn's further steps are counted and not listed.
pub const ROWS_IN_A_TURN: usize = 10_000;
/// A turn that never ends holds back all after it. Beyond this many rows, they go first.
const ROWS_HELD: usize = 2 * ROWS_IN_A_TURN;

#[derive(Default)]
pub struct Story {
    pub peers: Peers,
    pub findings: Findings,
    /// The folder of the session that was opened last.
    pub folder: Option<String>,
    /// The title that a session was given last.
    pub title: Option<String>,
    /// By the id of their first step.
    drafts: BTreeMap<StepId, Draft>,
    /// The draft that takes steps outside any turn, until the next turn begins.
    interlude: Option<StepId>,
    /// The draft that each open step is in.
    homes: HashMap<StepId, StepId>,
    held: usize,
}

#[derive(Default)]
struct Draft {
    rows: BTreeMap<StepId, Row>,
    open: usize,
    omitted: u64,
}

impl Story {
    /// The next chapter in which nothing is open. With `eager`, a turn that has ended does not wait for its tools.
    pub fn next_chapter(&mut self, eager: bool) -> Option<Chapter> {
        let over = |id: &StepId, draft: &Draft| match draft.rows.get(id).filter(|row| row.is_turn()) {
            Some(turn) => turn.end.is_some(),
            None => draft.open == 0 && self.interlude != Some(*id),
        };
        let mut drafts = self.drafts.iter();
        let id = if eager {
            *drafts.find(|(id, draft)| over(id, draft))?.0
        } else if self.held <= ROWS_HELD {
            *drafts.next().filter(|(id, draft)| over(id, draft) && draft.open == 0)?.0
        } else if let Some((id, _)) = drafts.find(|(id, draft)| over(id, draft) || self.interlude == Some(**id)) {
            *id
        } else {
            return None;
        };
        self.take(id)
    }

    /// The next chapter as it stands, for when no more records will come.
    pub fn last_chapter(&mut self) -> Option<Chapter> {
        self.take(*self.drafts.first_key_value()?.0)
    }

    /// The step that began last of those that are open.
    pub fn at_work(&self) -> Option<&Row> {
        self.homes.iter().filter_map(|(id, home)| self.drafts.get(home)?.rows.get(id)).max_by_key(|row| row.id)
    }

    fn take(&mut self, id: StepId) -> Option<Chapter> {
        let draft = self.drafts.remove(&id)?;
        self.held -= draft.rows.len();
        self.interlude.take_if(|interlude| *interlude == id);
        draft.rows.keys().for_each(|id| _ = self.homes.remove(id));
        Some(Chapter::new(draft.rows, draft.omitted))
    }

    fn place(&mut self, row: Row, turn: Option<StepId>, phase: Phase) {
        let known = self.homes.get(&row.id).copied();
        if row.is_turn() && phase == Phase::Opened {
            self.interlude = None;
            self.drafts.insert(row.id, Draft::default());
        }
        // A step that outlives its chapter is told among the steps outside turns.
        let home = known.or(turn.filter(|turn| self.drafts.contains_key(turn)));
        let home = home.unwrap_or_else(|| *self.interlude.get_or_insert(row.id));
        let draft = self.drafts.entry(home).or_default();
        let has_room = draft.rows.len() < ROWS_IN_A_TURN && self.held < 2 * ROWS_HELD;
        if !has_room && !row.is_turn() && !draft.rows.contains_key(&row.id) {
            draft.omitted += u64::from(phase == Phase::Closed);
            return;
        }
        match (known, phase) {
            (None, Phase::Opened | Phase::Changed) => {
                self.homes.insert(row.id, home);
                draft.open += 1;
            }
            (Some(_), Phase::Closed) => {
                self.homes.remove(&row.id);
                draft.open -= 1;
            }
            _ => {}
        }
        self.held += usize::from(draft.rows.insert(row.id, row).is_none());
    }
}

impl Listener for Story {
    fn hear(&mut self, event: &Event) {
        match event.detail {
            Detail::Request(request) if request.method == "initialize" => self.peers = event.peers.clone(),
            Detail::Note(Note::Folder(folder)) => self.folder = Some(folder.clone()),
            Detail::Note(Note::Title(title)) => self.title = title.clone(),
            _ => {}
        }
        let Some(row) = Row::of(event, self.folder.as_deref()) else { return };
        if event.phase == Phase::Closed {
            self.findings.see(&row);
        }
        if !matches!(row.about, About::Connection(_) | About::Stderr) {
            self.place(row, event.step.turn.as_ref().map(|turn| turn.id), event.phase);
        }
    }
}
