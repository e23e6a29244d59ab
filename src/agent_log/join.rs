//! Puts a log's model calls into the turns that the wire showed.

use super::places::{LogKeeper, LogPlaces};
use super::records::{LogRecords, LoggedCall, LoggedExit};
use super::session_log::{DatabaseReader, LogTrouble, SessionLog};
use crate::acp::{Basis, Usage};
use crate::conversation::{Moment, Outcome};
use crate::platform::unix_micros;
use crate::session::{End, ModelCall, Spend, Step, StepKind, StepSource};
use crate::wire::Micros;
use std::collections::HashMap;
use std::time::SystemTime;

/// An agent may write a turn's last lines until this long after its end.
pub const LOG_DELAY: Micros = 5_000_000;
/// A smaller difference between the log's time and the wire's is the time that a message takes, and no drift.
const LEAST_DRIFT: u64 = 250_000;
/// Of a connection with more sessions, the logs of those that have been quiet the longest are read again when needed.
const SESSIONS_KEPT: usize = 16;

/// Serves one connection.
pub struct LogJoiner {
    places: LogPlaces,
    database_reader: Option<DatabaseReader>,
    /// The last used is last.
    sessions: Vec<JoinedLog>,
}

struct JoinedLog {
    session: String,
    log: SessionLog,
    read_at: Option<Micros>,
    /// What to add to the log's times to get the wire's, as last measured.
    drift: i64,
    /// By a call's key, the id of the turn that took it. Turns can overlap.
    owners: HashMap<u64, String>,
}

#[derive(Default)]
pub struct Joined {
    pub calls: Vec<Step>,
    /// New copies of the commands that only the log shows to have failed.
    pub failed_commands: Vec<Step>,
    /// Why the log gave less than it should.
    pub note: Option<String>,
}

impl LogJoiner {
    pub fn new(places: LogPlaces, database_reader: Option<DatabaseReader>) -> LogJoiner {
        LogJoiner { places, database_reader, sessions: Vec::new() }
    }

    /// Whether it looks for the logs of the agent of that name.
    pub fn reads(&self, agent: &str) -> bool {
        self.keeper(agent).is_some_and(|keeper| self.places.folder_of(keeper).is_some())
    }

    fn keeper(&self, agent: &str) -> Option<LogKeeper> {
        LogKeeper::of(agent).filter(|keeper| *keeper != LogKeeper::OpenCode || self.database_reader.is_some())
    }

    /// `steps` are those of one turn, with its own first. Joining a turn again gives steps with the same ids.
    pub fn join(&mut self, agent: &str, steps: &[Step]) -> Joined {
        self.try_to_join(agent, steps).unwrap_or_default()
    }

    fn try_to_join(&mut self, agent: &str, steps: &[Step]) -> Option<Joined> {
        // Calls are joined to a turn by their times.
        let (keeper, turn) = (self.keeper(agent)?, steps.first().filter(|step| step.is_turn() && step.has_duration())?);
        let folder = self.places.folder_of(keeper)?;
        let session = turn.session.as_deref()?;
        let known = self.sessions.iter().position(|known| known.session == session);
        let mut log = known.map(|place| self.sessions.remove(place)).unwrap_or_else(|| JoinedLog {
            session: session.into(),
            log: SessionLog::new(keeper, folder.clone(), session, self.database_reader),
            read_at: None,
            drift: 0,
            owners: HashMap::new(),
        });
        let mut joined = log.join(&WireTurn::new(steps));
        let has_called_model = turn.usage().is_some() || steps.iter().any(|step| step.agent_tool_call().is_some());
        let problem = match &log.log.trouble {
            Some(LogTrouble::Missing) => Some(format!("was not found in {}", folder.display())),
            Some(LogTrouble::Unreadable(error)) => Some(format!("cannot be read ({error})")),
            Some(LogTrouble::Torn) => Some("has a damaged line".into()),
            None if joined.calls.is_empty() && has_called_model => Some("lacks a turn's model calls".into()),
            None => None,
        };
        joined.note = problem.map(|problem| {
            let unseen = if keeper == LogKeeper::Gemini { ", where failed commands cannot be seen" } else { "" };
            format!("{}'s own log {problem}; what is missing is inferred from the wire{unseen}", keeper.name())
        });
        self.sessions.drain(..self.sessions.len().saturating_sub(SESSIONS_KEPT - 1));
        self.sessions.push(log);
        Some(joined)
    }
}

impl JoinedLog {
    fn join(&mut self, wire: &WireTurn) -> Joined {
        if self.read_at.is_none_or(|read_at| read_at < wire.end.saturating_add(LOG_DELAY)) {
            self.read_at = Some(unix_micros(SystemTime::now()));
            self.log.read_on();
        }
        let (turn, records) = (&wire.steps[0], &self.log.records);
        self.drift = wire.drift_of(records).unwrap_or(self.drift);
        let by_log = |t: Micros| t.saturating_add_signed(-self.drift);
        let launchers = wire.launchers(records);
        let results = wire.late_results(records, self.drift);
        let mut joined = Joined::default();
        for &place in self.log.calls_during(by_log(turn.start.t)..=by_log(wire.end)) {
            let call = &records.calls[place];
            if *self.owners.entry(call.key).or_insert_with(|| turn.id.clone()) == turn.id {
                let call = LoggedCall { start: start_after(&results, call), ..call.clone() };
                joined.calls.push(wire.placed_step_of(&call, self.drift, &launchers));
            }
        }
        for (id, &step) in &wire.tools {
            let exit = records.only_tool(id).and_then(|tool| tool.exit.as_ref());
            if let Some(exit) = exit.filter(|_| step.succeeded()) {
                let mut failed = step.clone();
                set_exit(&mut failed, exit);
                joined.failed_commands.push(failed);
            }
        }
        joined
    }
}

/// A tool's result that the log noted a moment before the wire carried it. Both times are by the log's clock.
struct LateResult {
    logged: Micros,
    on_wire: Micros,
}

/// A call that was sent a result must not begin before it, or it would be taken for the call that asked for that tool.
/// `results` are in the order in which they were logged.
fn start_after(results: &[LateResult], call: &LoggedCall) -> Micros {
    let sent = &results[..results.partition_point(|result| result.logged <= call.start)];
    let recent = sent.iter().rev().take_while(|result| call.start - result.logged < LEAST_DRIFT);
    recent.map(|result| result.on_wire).fold(call.start, Micros::max).min(call.end)
}

/// For a turn whose `steps` came from the log too, and so have its clock.
#[cfg(feature = "debugger")]
pub fn steps_of_calls(steps: &[Step], calls: &[LoggedCall], records: &LogRecords) -> Vec<Step> {
    let mut turn = WireTurn::new(steps);
    if steps[0].end.is_none() {
        turn.end = calls.iter().map(|call| call.end).fold(turn.end, Micros::max);
    }
    let launchers = turn.launchers(records);
    calls.iter().map(|call| turn.placed_step_of(call, 0, &launchers)).collect()
}

/// Makes a failure of a command that the wire showed as a success.
pub fn set_exit(step: &mut Step, exit: &LoggedExit) {
    if let (StepKind::ToolCall(call), Some(end)) = (&mut step.kind, &mut step.end) {
        (call.exit_code, call.result_fingerprint) = (Some(exit.code), None);
        end.outcome = Outcome::Error;
        step.error = exit.last_words.clone();
    }
}

/// A turn as the wire showed it.
struct WireTurn<'a> {
    steps: &'a [Step],
    /// While it is open, the last that was heard of it.
    end: Micros,
    /// Where its steps start and end, in order.
    moments: Vec<Moment>,
    /// By the agent's id for each.
    tools: HashMap<&'a str, &'a Step>,
}

impl<'a> WireTurn<'a> {
    fn new(steps: &'a [Step]) -> WireTurn<'a> {
        let mut moments = Vec::from_iter(steps.iter().flat_map(|step| [step.start, step.last_moment()]));
        moments.sort();
        let end = steps[0].end.map_or(moments[moments.len() - 1], |end| end.at).t.max(steps[0].start.t);
        let tools = steps.iter().filter_map(|step| Some((step.agent_tool_call()?.id.as_str(), step))).collect();
        WireTurn { steps, end, moments, tools }
    }

    /// The median of what the tool calls that both know say of the two clocks.
    fn drift_of(&self, records: &LogRecords) -> Option<i64> {
        let drift_by = |(id, step): (&&str, &&Step)| {
            let logged = records.only_tool(id)?;
            let at_start = step.start.t.checked_signed_diff(logged.called?)?;
            let at_end = step.end?.at.t.checked_signed_diff(logged.ended?)?;
            // Either end alone can be late for other reasons, such as a permission or a command left running.
            Some(if at_start.unsigned_abs().min(at_end.unsigned_abs()) < LEAST_DRIFT { 0 } else { at_end })
        };
        let mut drifts = Vec::from_iter(self.tools.iter().filter_map(drift_by));
        drifts.sort_by_key(|drift| (drift.unsigned_abs(), *drift));
        drifts.get(drifts.len().checked_sub(1)? / 2).copied()
    }

    fn late_results(&self, records: &LogRecords, drift: i64) -> Vec<LateResult> {
        let mut results = Vec::new();
        for (id, step) in &self.tools {
            let logged = records.only_tool(id).and_then(|tool| tool.ended);
            let (Some(logged), Some(end)) = (logged, step.end) else { continue };
            let on_wire = end.at.t.saturating_add_signed(-drift);
            // One that is much later is of a command that was left running.
            if on_wire > logged && on_wire - logged < LEAST_DRIFT {
                results.push(LateResult { logged, on_wire });
            }
        }
        results.sort_by_key(|result| result.logged);
        results
    }

    /// By subagent, the step that ran it: the one that holds its tools, or else the call that started it.
    fn launchers<'r>(&self, records: &'r LogRecords) -> HashMap<&'r str, &'a str> {
        let mut launchers = HashMap::new();
        for (subagent, tool) in &records.launchers {
            launchers.extend(self.tools.get(tool.as_str()).map(|step| (subagent.as_str(), step.id.as_str())));
        }
        for step in self.steps {
            let subagent = step.agent_tool_call().and_then(|call| records.tools.get(&call.id)?.subagent.as_deref());
            launchers.extend(subagent.zip(step.parent.as_deref().filter(|parent| *parent != self.steps[0].id)));
        }
        launchers
    }

    /// The last subagent or tool call to begin of those that were open all through a model call.
    fn work_around(&self, call: &Step) -> Option<&'a str> {
        let is_work = |step: &&Step| step.kind == StepKind::Agent || step.agent_tool_call().is_some();
        let is_around =
            |step: &&Step| step.start.t <= call.start.t && step.end.is_none_or(|end| end.at.t >= call.last_moment().t);
        self.steps.iter().filter(is_work).filter(is_around).max_by_key(|step| step.start).map(|step| step.id.as_str())
    }

    /// A time of the log's, inside the turn and with the last record before it.
    fn moment(&self, logged: Micros, drift: i64) -> Moment {
        let t = logged.saturating_add_signed(drift).clamp(self.steps[0].start.t, self.end);
        let before = self.moments.partition_point(|moment| moment.t <= t).saturating_sub(1);
        Moment { t, record: self.moments[before].record }
    }

    /// Under the step that ran its subagent, if it is a subagent's.
    fn placed_step_of(&self, call: &LoggedCall, drift: i64, launchers: &HashMap<&str, &'a str>) -> Step {
        let mut step = self.step_of(call, drift);
        step.id = format!("{}.log{:x}", self.steps[0].id, call.key);
        if let Some(subagent) = &call.subagent {
            let launcher = launchers.get(subagent.as_str()).copied().or_else(|| self.work_around(&step));
            step.parent = launcher.map(String::from).or(step.parent);
        }
        step
    }

    fn step_of(&self, call: &LoggedCall, drift: i64) -> Step {
        let turn = &self.steps[0];
        let usage = call.tokens.map(|tokens| Usage { tokens, basis: Basis::SumOfCalls, by_model: Vec::new() });
        let outcome = if usage.is_some() { Outcome::Ok } else { Outcome::Error };
        let retries = call.retries.as_deref();
        let mut step = Step {
            parent: Some(turn.id.clone()),
            source: StepSource::Log,
            name: "model call".into(),
            start: self.moment(call.start, drift),
            end: Some(End { at: self.moment(call.end, drift), outcome }),
            error: retries.map(|retries| retries.last_error.clone()).unwrap_or_default(),
            spend: Spend { model: call.model.clone(), usage, cost: call.cost.as_deref().cloned() }.if_any(),
            kind: StepKind::ModelCall(Box::new(ModelCall {
                response_id: call.response_id.clone(),
                retries: retries.map(|retries| retries.count),
                retry_time: retries.map(|retries| retries.time).filter(|time| *time > 0),
                cache_write_1h: call.cache_write_1h,
                ..ModelCall::default()
            })),
            session: turn.session.clone(),
            ..Step::default()
        };
        // If it failed, that is the turn's failure.
        step.duplicate.failure = true;
        step
    }
}
