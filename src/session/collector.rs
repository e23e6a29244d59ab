//! Gathers a connection's steps into turns as they come, so that a command holds only the turns that are open.

use super::{AcpReader, Findings, Step, StepKind, Turn};
use crate::conversation::{Detail, Listener, Note, Outcome, Peers, Phase, StepId, StepUpdate};
use crate::telemetry::Identity;
use crate::wire::{Micros, SnapshotReason};
use std::collections::{BTreeMap, HashMap};

/// Beyond this, a turn's further steps are counted and not listed, unless they failed.
pub const MAX_STEPS_IN_A_TURN: usize = 10_000;
/// A turn that never ends holds back all after it. Beyond this many steps, they go first.
const MAX_STEPS_HELD: usize = 2 * MAX_STEPS_IN_A_TURN;
/// An ended turn waits this long, by the tape's clock, for its last snapshot.
const SNAPSHOT_PATIENCE: Micros = 120_000_000;
/// A tape that has had no snapshot after so many turns is taken to have none.
const TURNS_BEFORE_FIRST_SNAPSHOT: u64 = 16;

/// Takes the agent's name and a turn's steps, its own first, and adds what another source knows of them.
pub type Supplement = Box<dyn FnMut(&str, &mut Vec<Step>)>;

pub struct TurnCollector {
    pub supplement: Option<Supplement>,
    pub peers: Peers,
    /// Of the turns that have been taken.
    pub findings: Findings,
    /// The title that a session was given last.
    pub title: Option<String>,
    /// How many of the turns that have been taken have an end that the records tell of.
    pub turns_with_known_end: u64,
    /// How many of those were cancelled.
    pub cancelled_turns: u64,
    reader: AcpReader,
    /// By the id of their first step.
    groups: BTreeMap<StepId, Group>,
    /// The group that takes steps outside any turn, until the next turn begins.
    between_turns: Option<StepId>,
    group_of_open_step: HashMap<StepId, StepId>,
    steps_held: usize,
    turns_begun: u64,
    has_snapshots: bool,
    /// The time of the latest step.
    now: Micros,
}

/// A turn, or the steps between two turns, while more may come.
#[derive(Default)]
struct Group {
    number: Option<u64>,
    steps: BTreeMap<StepId, Step>,
    usage_reports: Vec<Step>,
    snapshots: Vec<Step>,
    has_last_snapshot: bool,
    open: usize,
    omitted: u64,
}

impl TurnCollector {
    pub fn new(identity: Identity) -> TurnCollector {
        TurnCollector {
            supplement: None,
            peers: Peers::default(),
            findings: Findings::default(),
            title: None,
            turns_with_known_end: 0,
            cancelled_turns: 0,
            reader: AcpReader::new(identity),
            groups: BTreeMap::new(),
            between_turns: None,
            group_of_open_step: HashMap::new(),
            steps_held: 0,
            turns_begun: 0,
            has_snapshots: false,
            now: 0,
        }
    }

    /// The next turn in which nothing is open. With `eager`, a turn that has ended does not wait for its tools.
    pub fn next_turn(&mut self, eager: bool) -> Option<Turn> {
        let mut groups = self.groups.iter();
        let (&id, _) = if eager {
            // A live tape's clock stands still while the agent is idle, so only a snapshot that is sure to come is awaited.
            let awaits_snapshot = |group| self.has_snapshots && self.may_get_snapshot(group);
            groups.find(|(id, group)| self.has_ended(**id, group)).filter(|(_, group)| !awaits_snapshot(group))?
        } else if self.steps_held <= MAX_STEPS_HELD {
            groups
                .next()
                .filter(|(id, group)| self.has_ended(**id, group) && group.open == 0 && !self.may_get_snapshot(group))?
        } else {
            groups.find(|(id, group)| self.has_ended(**id, group) || self.between_turns == Some(**id))?
        };
        self.take(id)
    }

    /// The next turn as it stands, for when no more records will come.
    pub fn remaining_turn(&mut self) -> Option<Turn> {
        self.take(*self.groups.first_key_value()?.0)
    }

    /// The step that began last of those that are open.
    pub fn at_work(&self) -> Option<&Step> {
        let (id, group) = self.group_of_open_step.iter().max_by_key(|(id, _)| **id)?;
        self.groups.get(group)?.steps.get(id)
    }

    fn has_ended(&self, id: StepId, group: &Group) -> bool {
        match group.number {
            Some(_) => group.steps.get(&id).is_some_and(|turn| turn.end.is_some()),
            None => group.open == 0 && self.between_turns != Some(id),
        }
    }

    /// Snapshots are taken beside the traffic, so a turn's last one reaches the tape after its answer.
    fn may_get_snapshot(&self, group: &Group) -> bool {
        let Some(turn) = group.number.and(group.steps.values().next()) else { return false };
        let may_have_snapshots = self.has_snapshots || self.turns_begun <= TURNS_BEFORE_FIRST_SNAPSHOT;
        may_have_snapshots
            && !group.has_last_snapshot
            && self.now.saturating_sub(turn.last_moment().t) < SNAPSHOT_PATIENCE
    }

    fn place_snapshot(&mut self, snapshot: Step, reason: SnapshotReason) {
        self.has_snapshots = true;
        let is_its_turn =
            |group: &&mut Group| group.steps.values().next().map(|turn| &turn.id) == snapshot.parent.as_ref();
        let Some(group) = self.groups.values_mut().rfind(is_its_turn) else { return };
        group.has_last_snapshot |= reason == SnapshotReason::TurnEnd;
        group.snapshots.extend((group.snapshots.len() < MAX_STEPS_IN_A_TURN).then_some(snapshot));
    }

    fn take(&mut self, id: StepId) -> Option<Turn> {
        let group = self.groups.remove(&id)?;
        self.steps_held -= group.steps.len();
        self.between_turns.take_if(|between| *between == id);
        for id in group.steps.keys() {
            self.group_of_open_step.remove(id);
        }
        let mut steps = group.steps.into_values().chain(group.usage_reports).chain(group.snapshots).collect();
        if let (Some(supplement), Some(_), Some(agent)) = (&mut self.supplement, group.number, &self.peers.agent.name) {
            supplement(agent, &mut steps);
        }
        let mut turn = Turn { omitted: group.omitted, ..Turn::new(group.number, steps) };
        turn.verdict = self.findings.check(&turn);
        let outcome = turn.root().and_then(Step::outcome);
        self.turns_with_known_end += u64::from(outcome.is_some_and(|outcome| outcome != Outcome::Unknown));
        self.cancelled_turns += u64::from(outcome == Some(Outcome::Cancelled));
        Some(turn)
    }

    fn place(&mut self, mut step: Step, event: &StepUpdate) {
        let id = StepId(step.order);
        let turn = event.step.turn.as_ref();
        step.turn = turn.map(|turn| turn.number);
        if step.is_turn() && event.phase == Phase::Opened {
            self.between_turns = None;
            self.turns_begun += 1;
            self.groups.insert(id, Group { number: turn.map(|turn| turn.number), ..Group::default() });
        }
        let known_group = self.group_of_open_step.get(&id).copied();
        // A step that outlives its turn's group goes among the steps outside turns.
        let group_id = known_group.or(turn.map(|turn| turn.id).filter(|turn| self.groups.contains_key(turn)));
        let group_id = group_id.unwrap_or_else(|| *self.between_turns.get_or_insert(id));
        let group = self.groups.entry(group_id).or_default();
        if matches!(step.kind, StepKind::UsageReport(_)) {
            group.usage_reports.extend((group.usage_reports.len() < MAX_STEPS_IN_A_TURN).then_some(step));
            return;
        }
        // Findings need what went wrong, and how the connection ended.
        let is_needed = step.end.is_some() && !step.succeeded()
            || matches!(step.kind, StepKind::ConnectionEnd(_) | StepKind::Stderr | StepKind::Lost { .. });
        let room = if is_needed { 2 * MAX_STEPS_IN_A_TURN } else { MAX_STEPS_IN_A_TURN };
        let has_room = group.steps.len() < room && self.steps_held < 2 * MAX_STEPS_HELD;
        if !has_room && !step.is_turn() && !group.steps.contains_key(&id) {
            group.omitted += u64::from(event.phase == Phase::Closed);
            return;
        }
        match (known_group, event.phase) {
            (None, Phase::Opened | Phase::Changed) => {
                self.group_of_open_step.insert(id, group_id);
                group.open += 1;
            }
            (Some(_), Phase::Closed) => {
                self.group_of_open_step.remove(&id);
                group.open -= 1;
            }
            _ => {}
        }
        self.steps_held += usize::from(group.steps.insert(id, step).is_none());
    }
}

impl Listener for TurnCollector {
    fn hear(&mut self, event: &StepUpdate) {
        match event.detail {
            Detail::Request(request) if request.method == "initialize" => self.peers = event.peers.clone(),
            Detail::Note(Note::Title(title)) => self.title = title.clone(),
            _ => {}
        }
        let Some(step) = self.reader.read(event) else { return };
        self.now = self.now.max(step.last_moment().t);
        if let Detail::Snapshot(snapshot) = event.detail {
            return self.place_snapshot(step, snapshot.reason);
        }
        // The connection's end comes first, so that a group that it begins follows every turn.
        let stderr = self.reader.stderr_before(&step);
        for step in std::iter::once(step).chain(stderr) {
            self.place(step, event);
        }
    }
}
