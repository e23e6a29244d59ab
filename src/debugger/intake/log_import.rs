//! Joins the agent's own log to a tape's turns as they end. What is joined is stored under an origin of its own, so it
//! stays when the tape is read again, by which time the agent may have deleted its log.

use crate::agent_log::{LOG_DELAY, LogJoiner, LogPlaces, LoggedExit, opencode, set_exit};
use crate::debugger::problem::Result;
use crate::debugger::store::Tx;
use crate::session::{MAX_STEPS_IN_A_TURN, Step};
use crate::wire::Micros;
use crate::{log, platform};
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::SystemTime;

/// The wait between two looks at the log for a turn that has just ended.
const PAUSE: Micros = 500_000;

/// A folder of old tapes would otherwise give the same note for each.
static NOTES_SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub struct LogImport {
    joiner: LogJoiner,
    /// The turns that are open, or whose last lines may yet come. The oldest first.
    turns: Vec<AwaitedTurn>,
    /// By the id of its step, how each command failed according to an earlier reading.
    stored_exits: HashMap<String, LoggedExit>,
}

#[derive(Default)]
struct AwaitedTurn {
    /// The turn's own is the first.
    steps: Vec<Step>,
    places: HashMap<String, usize>,
    joined: HashMap<String, Step>,
    joined_at: Option<Micros>,
    is_settled: bool,
}

impl LogImport {
    pub fn new(places: &LogPlaces) -> LogImport {
        let joiner = LogJoiner::new(places.clone(), Some(opencode::read));
        LogImport { joiner, turns: Vec::new(), stored_exits: HashMap::new() }
    }

    /// For a tape that is read again.
    pub fn recall(&mut self, tx: &Tx, connection: &str) -> Result<()> {
        for session in tx.sessions_of(connection)? {
            for step in tx.steps_of_origin(&session, &origin(connection))? {
                if let Some(code) = step.tool_call().and_then(|call| call.exit_code) {
                    self.stored_exits.insert(step.id, LoggedExit { code, last_words: step.error });
                }
            }
        }
        Ok(())
    }

    /// Takes note of steps from the wire, and gives them the exit codes that are stored.
    pub fn hear(&mut self, agent: &str, steps: &mut [Step]) {
        let has_log = !steps.is_empty() && self.joiner.reads(agent);
        for step in steps {
            if let Some(exit) = self.stored_exits.get(&step.id) {
                set_exit(step, exit);
            }
            if has_log {
                self.keep(step);
            }
        }
    }

    fn keep(&mut self, step: &Step) {
        let id_in_turn = if step.is_turn() { Some(&step.id) } else { step.parent.as_ref() };
        let Some(id_in_turn) = id_in_turn else { return };
        match self.turns.iter_mut().rev().find(|turn| turn.places.contains_key(id_in_turn)) {
            Some(turn) => turn.put(step),
            None if step.is_turn() => self.turns.push_mut(AwaitedTurn::default()).put(step),
            None => {}
        }
    }

    /// Whether the log may yet have more for a turn.
    pub fn is_waiting(&self) -> bool {
        self.turns.iter().any(|turn| turn.steps[0].end.is_some())
    }

    /// What the log has for the turns that have ended, and has not given before.
    pub fn new_steps(&mut self, agent: &str) -> Vec<Step> {
        let now = platform::unix_micros(SystemTime::now());
        let (mut new_steps, mut busy_sessions) = (Vec::new(), HashSet::new());
        for turn in &mut self.turns {
            let (session, end) = (turn.steps[0].session.clone(), turn.steps[0].end);
            // Of two turns that overlap, the earlier has the first claim to a call.
            let Some(end) = end.filter(|_| !busy_sessions.contains(&session)) else {
                busy_sessions.insert(session);
                continue;
            };
            if turn.joined_at.is_some_and(|at| now.abs_diff(at) < PAUSE) {
                continue;
            }
            (turn.joined_at, turn.is_settled) = (Some(now), now.abs_diff(end.at.t) > LOG_DELAY);
            let joined = self.joiner.join(agent, &turn.steps);
            for step in joined.calls.into_iter().chain(joined.failed_commands) {
                if turn.joined.insert(step.id.clone(), step.clone()).as_ref() != Some(&step) {
                    new_steps.push(step);
                }
            }
            if let Some(note) = joined.note.filter(|note| turn.is_settled && NOTES_SAID.lock().insert(note.clone())) {
                log::say(&note);
            }
        }
        self.turns.retain(|turn| !turn.is_settled);
        new_steps
    }
}

impl AwaitedTurn {
    fn put(&mut self, step: &Step) {
        match self.places.get(&step.id) {
            Some(&place) => self.steps[place] = step.clone(),
            None if self.steps.len() < 2 * MAX_STEPS_IN_A_TURN => {
                self.places.insert(step.id.clone(), self.steps.len());
                self.steps.push(step.clone());
            }
            None => {}
        }
    }
}

/// Adds joined steps to the sessions that the connection has. One that was deleted takes none.
pub fn store_logged_steps(tx: &Tx, connection: &str, steps: Vec<Step>) -> Result<()> {
    let mut by_session: BTreeMap<String, Vec<Step>> = BTreeMap::new();
    for step in steps {
        by_session.entry(step.session.clone().unwrap_or_default()).or_default().push(step);
    }
    if by_session.is_empty() {
        return Ok(());
    }
    for (name, key) in tx.links(connection)? {
        let Some(steps) = by_session.get(&name) else { continue };
        if let Some(mut session) = tx.session_by_key(key)? {
            tx.add_steps(&mut session, &origin(connection), steps)?;
            tx.save_session(&mut session)?;
        }
    }
    Ok(())
}

fn origin(connection: &str) -> String {
    format!("{connection}.log")
}
