//! Follows the open turns and permissions, and decides what to add to the traffic and what to tell the user.

use super::limits::{GuardReport, TurnLimits, TurnUse};
use super::lines::{self, Interjection};
use super::notify::UserNotice;
use crate::conversation::{Detail, Listener, Note, Outcome, Phase, RpcRequest, StepId, StepUpdate, TurnLink};
use crate::prices;
use crate::session::AcpReader;
use crate::session::findings::{CROSSING, TIME_TO_STOP};
use crate::session::text::{duration, error_in_json, one_line};
use crate::telemetry::Identity;
use crate::wire::{self, Micros, Side};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

const LONG_WAIT: Micros = 30_000_000;
/// A turn's clock stands still while it waits for the user, so its limit may stay a moment away for long.
const SHORTEST_SLEEP: Micros = 100_000;
const MAX_ANSWERED_BY_US: usize = 256;

/// What has been decided and not yet done.
#[derive(Default)]
pub struct GuardActions {
    pub to_client: Vec<Interjection>,
    pub to_agent: Vec<Interjection>,
    pub notices: Vec<UserNotice>,
}

pub struct TurnWatch {
    pub actions: GuardActions,
    limits: TurnLimits,
    reader: AcpReader,
    /// Since the Unix epoch.
    started: Micros,
    is_v2: bool,
    turns: BTreeMap<StepId, WatchedTurn>,
    open_calls: HashSet<StepId>,
    permissions: BTreeMap<StepId, OpenPermission>,
    /// The permissions that the current line has opened.
    just_asked: Vec<StepId>,
    answered_by_us: BTreeSet<String>,
    /// The usage reports of the current line, which wait for the name of their model.
    reports: Vec<UsageOfTurn>,
    said_blind: Vec<&'static str>,
    chunks_sent: u64,
    last_place: SessionPlace,
}

#[derive(Clone, Default)]
struct SessionPlace {
    session: Option<Rc<str>>,
    project: Option<Rc<str>>,
}

struct WatchedTurn {
    link: Rc<TurnLink>,
    place: SessionPlace,
    used: TurnUse,
    /// How long it waited behind an earlier prompt of its session.
    queued: Micros,
    last_call_began: Micros,
    cancelled_at: Option<Micros>,
    said_ignored: bool,
}

struct OpenPermission {
    id: String,
    /// As it was spelled, for the answer.
    id_json: Option<String>,
    turn: Option<StepId>,
    place: SessionPlace,
    title: String,
    asked_at: Micros,
    said_waiting: bool,
}

struct UsageOfTurn {
    turn: StepId,
    context: Option<u64>,
    call_tokens: Option<crate::acp::Tokens>,
}

impl TurnWatch {
    pub fn new(limits: TurnLimits, identity: Identity) -> TurnWatch {
        TurnWatch {
            actions: GuardActions::default(),
            limits,
            started: identity.started,
            reader: AcpReader::new(identity),
            is_v2: false,
            turns: BTreeMap::new(),
            open_calls: HashSet::new(),
            permissions: BTreeMap::new(),
            just_asked: Vec::new(),
            answered_by_us: BTreeSet::new(),
            reports: Vec::new(),
            said_blind: Vec::new(),
            chunks_sent: 0,
            last_place: SessionPlace::default(),
        }
    }

    /// Reads how the line that has just been heard spelled the ids of its permissions.
    pub fn read_ids(&mut self, line: &str) {
        for asked in std::mem::take(&mut self.just_asked) {
            let Some(permission) = self.permissions.get_mut(&asked) else { continue };
            wire::read_line(line, &mut |message| {
                if message.method.is_some() && message.id_text() == permission.id {
                    permission.id_json = Some(message.id.raw().into());
                }
            });
        }
    }

    /// The turn whose usage `count_report` will count next.
    pub fn turn_with_report(&self) -> Option<StepId> {
        self.reports.first().map(|report| report.turn)
    }

    pub fn count_report(&mut self, model: Option<&str>) {
        let UsageOfTurn { turn, context, call_tokens } = self.reports.remove(0);
        let Some(turn) = self.turns.get_mut(&turn) else { return };
        let size = call_tokens.and_then(|tokens| tokens.input).or(context).unwrap_or(0);
        // Only a cost guard loads the prices.
        let rates = self.limits.dollars.and(model).and_then(|model| prices::rates(model, self.started, size));
        match (call_tokens, context) {
            (Some(tokens), _) => turn.used.spend.call_reported(tokens, rates),
            (None, Some(context)) => turn.used.spend.context_reported(context, rates),
            (None, None) => {}
        }
    }

    /// The agent has exited, though nobody told it to.
    pub fn agent_exited(&mut self, status: i32) {
        if status != 0 || !self.turns.is_empty() {
            let place = self.turns.values().next().map_or(&self.last_place, |turn| &turn.place).clone();
            let when = if self.turns.is_empty() { "" } else { " during a turn" };
            self.notice("agent_crashed", &place, format!("The agent exited with status {status}{when}."));
        }
    }

    /// Returns when to decide again if nothing happens.
    pub fn decide(&mut self, now: Micros) -> Option<Micros> {
        let mut wake_times = Vec::new();
        let mut sessions_at_work = HashSet::new();
        let mut turns = std::mem::take(&mut self.turns);
        for turn in turns.values_mut() {
            if sessions_at_work.insert(turn.place.session.clone()) {
                wake_times.extend(self.check_turn(turn, now));
            } else {
                turn.queued = turn.link.working_time(now);
            }
        }
        self.turns = turns;
        for (key, mut permission) in std::mem::take(&mut self.permissions) {
            let turn = permission.turn.and_then(|turn| self.turns.get(&turn));
            if turn.is_some_and(|turn| turn.cancelled_at.is_some()) {
                self.cancel_permission(permission);
            } else {
                wake_times.extend(self.check_wait(&mut permission, now));
                self.permissions.insert(key, permission);
            }
        }
        wake_times.into_iter().min()
    }

    fn check_turn(&mut self, turn: &mut WatchedTurn, now: Micros) -> Option<Micros> {
        if let Some(cancelled_at) = turn.cancelled_at {
            return self.check_stopped(turn, cancelled_at, now);
        }
        let worked = turn.link.working_time(now).saturating_sub(turn.queued);
        let Some(report) = self.limits.exceeded(&turn.used, worked) else {
            self.say_blind(turn, false);
            return self.limits.time.map(|limit| now.saturating_add((limit - worked).max(SHORTEST_SLEEP)));
        };
        turn.cancelled_at = Some(now);
        self.say("guard_tripped", &turn.place, format!("{} It is being cancelled.", report.message));
        if let Some(session) = &turn.place.session {
            self.actions.to_agent.push(Interjection::Line(lines::cancel(session, &report)));
        }
        Some(now + TIME_TO_STOP)
    }

    fn check_stopped(&mut self, turn: &mut WatchedTurn, cancelled_at: Micros, now: Micros) -> Option<Micros> {
        if turn.said_ignored {
            return None;
        }
        if now < cancelled_at + TIME_TO_STOP && turn.last_call_began <= cancelled_at + CROSSING {
            return Some(cancelled_at + TIME_TO_STOP);
        }
        turn.said_ignored = true;
        let since = duration(now - cancelled_at);
        let message = format!("The agent is still at work {since} after the cancel. To stop it, end its process.");
        self.say("cancel_ignored", &turn.place, message);
        None
    }

    fn check_wait(&mut self, permission: &mut OpenPermission, now: Micros) -> Option<Micros> {
        let due = permission.asked_at + LONG_WAIT;
        if !permission.said_waiting && now >= due {
            permission.said_waiting = true;
            let waited = duration(now - permission.asked_at);
            let message = format!("The agent has waited {waited} for your permission: {}", permission.title);
            self.notice("permission_waiting", &permission.place, message);
        }
        (!permission.said_waiting).then_some(due)
    }

    /// Whoever cancels a turn owes its open permissions the answer `cancelled`.
    fn cancel_permission(&mut self, permission: OpenPermission) {
        let Some(id_json) = permission.id_json else { return };
        if self.answered_by_us.len() >= MAX_ANSWERED_BY_US {
            self.actions.to_agent.extend(self.answered_by_us.pop_first().map(|id| Interjection::Reused { id }));
        }
        self.answered_by_us.insert(permission.id.clone());
        let line = lines::permission_cancelled(&id_json);
        self.actions.to_agent.push(Interjection::Answer { id: permission.id, line });
        self.actions.to_client.push(Interjection::Line(lines::withdrawal(&id_json)));
    }

    fn say_blind(&mut self, turn: &WatchedTurn, has_ended: bool) {
        for GuardReport { guard, message } in self.limits.blind(&turn.used, has_ended) {
            if !self.said_blind.contains(&guard) {
                self.said_blind.push(guard);
                self.say("guard_blind", &turn.place, message);
            }
        }
    }

    /// Says it in the conversation too, since few clients show stderr.
    fn say(&mut self, kind: &'static str, place: &SessionPlace, message: String) {
        crate::log::say(&message);
        if let Some(session) = &place.session {
            self.chunks_sent += 1;
            let id = self.is_v2.then(|| format!("acpscope-{}-{}", self.started, self.chunks_sent));
            self.actions.to_client.push(Interjection::Line(lines::chunk(session, &message, id)));
        }
        self.notice(kind, place, message);
    }

    fn notice(&mut self, kind: &'static str, place: &SessionPlace, message: String) {
        let [session, project] = [&place.session, &place.project].map(|text| text.as_deref().map(String::from));
        self.actions.notices.push(UserNotice { kind, message, session, project });
    }

    fn turn_of(&mut self, event: &StepUpdate) -> Option<&mut WatchedTurn> {
        self.turns.get_mut(&event.step.turn.as_ref()?.id)
    }

    fn turn_opened(&mut self, event: &StepUpdate) {
        let Some(link) = event.step.turn.clone() else { return };
        self.is_v2 = event.peers.protocol >= Some(2);
        self.last_place = SessionPlace::of(event);
        let turn = WatchedTurn {
            used: TurnUse::of_turn(link.number),
            link,
            place: SessionPlace::of(event),
            queued: 0,
            last_call_began: 0,
            cancelled_at: None,
            said_ignored: false,
        };
        self.turns.insert(event.step.id, turn);
    }

    fn turn_closed(&mut self, event: &StepUpdate, has_output: bool) {
        let Some(turn) = self.turns.remove(&event.step.id) else { return };
        match event.step.outcome {
            Outcome::Ok if has_output => self.say_blind(&turn, true),
            Outcome::Error => {
                let reason = event.step.failure.as_ref().map(|failure| one_line(&error_in_json(&failure.text())));
                let message = reason.map_or("The turn failed.".into(), |reason| format!("The turn failed: {reason}"));
                self.notice("turn_failed", &turn.place, message);
            }
            _ => {}
        }
    }

    fn tool_changed(&mut self, event: &StepUpdate) {
        // A call that is announced as finished is never heard to open.
        let is_new = self.open_calls.insert(event.step.id);
        let has_ended = event.phase == Phase::Closed;
        if has_ended {
            self.open_calls.remove(&event.step.id);
        }
        let Some(turn) = self.turn_of(event) else { return };
        if is_new {
            turn.used.call_began();
            turn.last_call_began = event.step.start.t;
        }
        if has_ended {
            turn.used.call_ended();
        }
    }

    fn agent_request(&mut self, event: &StepUpdate, request: &RpcRequest) {
        let id = request.id.clone();
        if event.phase == Phase::Closed {
            self.permissions.remove(&event.step.id);
            return self.actions.to_agent.push(Interjection::Answered { id });
        }
        if self.answered_by_us.remove(&id) {
            self.actions.to_agent.push(Interjection::Reused { id: id.clone() });
        }
        if request.is_permission() {
            let permission = OpenPermission {
                id,
                id_json: None,
                turn: event.step.turn.as_ref().map(|turn| turn.id),
                place: SessionPlace::of(event),
                title: one_line(request.ask.as_ref().and_then(|ask| ask.title.as_deref()).unwrap_or("a tool call")),
                asked_at: event.step.start.t,
                said_waiting: false,
            };
            self.permissions.insert(event.step.id, permission);
            self.just_asked.push(event.step.id);
        }
    }
}

impl SessionPlace {
    fn of(event: &StepUpdate) -> SessionPlace {
        SessionPlace { session: event.step.root_session.clone(), project: event.step.project.clone() }
    }
}

impl Listener for TurnWatch {
    fn hear(&mut self, event: &StepUpdate) {
        match (event.detail, event.phase) {
            (Detail::Turn(_), Phase::Opened) => self.turn_opened(event),
            (Detail::Turn(turn), Phase::Changed) => {
                if let (Some(watched), Some(cost)) = (self.turn_of(event), &turn.cost) {
                    watched.used.spend.cost_reported(cost);
                }
            }
            (Detail::Turn(turn), Phase::Closed) => self.turn_closed(event, turn.has_output),
            (Detail::Tool(_), _) => self.tool_changed(event),
            (Detail::Request(request), _) if request.from == Side::Agent => self.agent_request(event, request),
            (Detail::Note(&Note::Usage { context, call_tokens, .. }), _) => {
                let context = context.map(|context| context.used);
                let report = event.step.turn.as_ref().map(|turn| UsageOfTurn { turn: turn.id, context, call_tokens });
                self.reports.extend(report);
            }
            (Detail::Lost(..), _) if self.limits != TurnLimits::default() => {
                crate::log::once("guards", "some traffic went unobserved, so the guards may count too little")
            }
            _ => {}
        }
        let is_ended_call =
            event.phase == Phase::Closed && matches!(event.detail, Detail::Tool(_) | Detail::Request(_));
        if is_ended_call
            && self.limits.repeats.is_some()
            && let Some(step) = self.reader.read(event)
            && let Some(turn) = self.turn_of(event)
        {
            turn.used.count_repeats(&step);
        }
    }
}
