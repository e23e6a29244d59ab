//! Stands in for the client: makes the recorded moves, each when the live agent has come as far as the recorded one had.

mod adapt;
mod answers;
mod branch;
mod calls;
mod credentials;
mod moves;

pub use branch::Branch;

use super::open_requests::{OpenRequests, session_of};
use super::renames::Renames;
use super::script::{Script, ScriptLine};
use super::{CANCEL, Next, Output, PERMISSION, PROMPT, SECOND, opens_session, success, value};
use crate::acp;
use crate::wire::{self, Message, Micros, Side};
use answers::{AnswerSource, Answers, CANCELLED_OUTCOME};
use calls::{Calls, Progress};
use moves::{Move, moves};
use std::collections::VecDeque;
use std::time::Duration;

/// A move in mid-turn is made anyway once the agent has been quiet for this much longer than the recorded wait.
const GRACE: Micros = 5 * SECOND;

pub struct RerunOptions {
    pub pace: bool,
    /// Takes the place of every recorded working folder.
    pub folder: String,
    pub turns: Option<usize>,
    pub branch: Option<Branch>,
    /// The longest wait for an answer, or for the end of a turn.
    pub timeout: Duration,
}

pub struct Rerun<'s> {
    pub output: Output,
    script: &'s Script,
    options: RerunOptions,
    moves: VecDeque<Move>,
    answers: Answers<'s>,
    renames: Renames,
    activity: OpenRequests,
    calls: Calls,
    unsent: Vec<Unsent>,
    turn: usize,
    last_move: Micros,
    last_heard: Micros,
    /// When the agent had done all that the next move waits for.
    ready_since: Option<Micros>,
    trouble: Option<String>,
}

/// An answer that waits for its time.
struct Unsent {
    line: String,
    /// Never, if it waits for the next move.
    due: Option<Micros>,
    /// For a permission, which a cancel withdraws: its session and id.
    permission: Option<(Option<String>, String)>,
}

fn is_prompt(step: &ScriptLine) -> bool {
    step.from == Side::Client && step.is(PROMPT)
}

impl<'s> Rerun<'s> {
    pub fn new(script: &'s Script, options: RerunOptions) -> Self {
        let mut renames = Renames::default();
        script.folders().for_each(|recorded| renames.folder(&recorded, &options.folder));
        let is_played = |index: usize| options.branch.as_ref().is_none_or(|branch| branch.plays(script, index));
        let mut prompts = (0..script.steps.len()).filter(|&index| is_prompt(&script.steps[index]) && is_played(index));
        let steps = options.turns.and_then(|turns| prompts.nth(turns)).unwrap_or(script.steps.len());
        let mut moves = moves(script, steps);
        moves.retain(|next| next.step.is_none_or(is_played));
        Rerun {
            output: Output::default(),
            script,
            options,
            moves,
            answers: Answers::new(script, steps, &renames),
            renames,
            activity: OpenRequests::default(),
            calls: Calls::default(),
            unsent: Vec::new(),
            turn: 0,
            last_move: 0,
            last_heard: 0,
            ready_since: None,
            trouble: None,
        }
    }

    pub fn hear(&mut self, now: Micros, line: &str) {
        wire::read_line(line, &mut |message| {
            self.last_heard = now;
            self.calls.agent_said(message);
            if let Some(request) = self.activity.agent_said(message) {
                self.answered(request, message);
            } else if message.method.is_some() && !message.id.is_absent() {
                self.requested(now, message);
            }
        });
    }

    /// Makes the moves that are due. It ends when the time has come to hang up, or with what went wrong.
    pub fn play(&mut self, now: Micros) -> Next<Result<(), String>> {
        if let Some(trouble) = self.trouble.take() {
            return Next::End(Err(trouble));
        }
        loop {
            for answer in self.unsent.extract_if(.., |answer| answer.due.is_some_and(|due| due <= now)) {
                self.output.send(&answer.line);
            }
            let Some(next) = self.moves.front() else { return Next::End(Ok(())) };
            let ready = self.ready_at(next);
            self.ready_since = self.ready_since.or(ready.is_some_and(|ready| ready <= now).then_some(now));
            let deadline =
                self.last_move.saturating_add(self.options.timeout.as_micros().try_into().unwrap_or(Micros::MAX));
            let due = match self.ready_since {
                Some(since) => since + if self.options.pace { next.pause } else { 0 },
                None if now < deadline => ready.unwrap_or(deadline).min(deadline),
                None => {
                    let limit = humantime::format_duration(self.options.timeout);
                    return Next::End(Err(format!("the agent took over {limit} (--timeout) {}", self.whereabouts())));
                }
            };
            if due > now {
                return Next::Wait(self.unsent.iter().filter_map(|answer| answer.due).chain([due]).min());
            }
            if let Some(step) = self.moves.pop_front().and_then(|next| next.step) {
                self.make_move(step);
            }
            (self.last_move, self.ready_since) = (now, None);
        }
    }

    /// Judges an agent that went away by itself. That is no trouble where the tape breaks off too.
    pub fn agent_left(&self) -> Result<(), String> {
        let awaited = self.activity.open.iter().any(|open| self.script.answer(open.step).is_some());
        if self.moves.len() > 1 || awaited && self.script.crash.is_none() {
            return Err(format!("the agent left {}", self.whereabouts()));
        }
        Ok(())
    }

    fn whereabouts(&self) -> String {
        match self.activity.open.first() {
            Some(open) if open.is_prompt => format!("in turn {}", self.turn),
            Some(open) => format!("on {}", self.script.describe(open.step)),
            None => "before the tape's end".into(),
        }
    }

    /// Not known while a request is open that the recorded client waited for.
    fn ready_at(&self, next: &Move) -> Option<Micros> {
        if !self.activity.open.iter().all(|open| next.overtakes.contains(&open.step)) {
            return None;
        }
        let held = self.unsent.iter().any(|answer| answer.due.is_none());
        let behind = next.interrupts.is_some_and(|progress| !self.calls.progress.has_reached(progress));
        let waits = behind && !held && self.activity.turns().next().is_some();
        Some(if waits { self.last_heard.max(self.last_move) + next.gap + GRACE } else { 0 })
    }

    fn make_move(&mut self, index: usize) {
        let message = match self.adapt(index) {
            Ok(message) => message.to_string(),
            Err(reason) => return self.output.note(format!("left out {}: {reason}", self.script.describe(index))),
        };
        self.output.send(&message);
        wire::read_line(&message, &mut |sent| {
            if !sent.id.is_absent() {
                self.activity.client_asked(index, sent);
            }
            match sent.method.as_deref() {
                Some(PROMPT) => {
                    // The tape's count, since a branch leaves turns out.
                    self.turn = self.script.steps[..=index].iter().filter(|step| is_prompt(step)).count();
                    self.calls.progress = Progress::default();
                }
                Some(CANCEL) => self.withdraw_permissions(&session_of(sent)),
                _ => {}
            }
        });
    }

    fn withdraw_permissions(&mut self, session: &Option<String>) {
        for answer in &mut self.unsent {
            match &answer.permission {
                Some((asked_in, id)) if asked_in == session || answer.due.is_none() => {
                    (answer.line, answer.due) = (success(id, CANCELLED_OUTCOME), Some(0));
                }
                _ => {}
            }
        }
    }

    fn answered(&mut self, request: usize, answer: &Message) {
        let method = self.script.steps[request].method.as_deref().unwrap_or_default();
        let recorded = self.script.answer(request).map(|step| step.json().get("result")).unwrap_or_default();
        let versions = (recorded.get("protocolVersion").int(), answer.result.get("protocolVersion").int());
        if answer.error.given().is_some() && !recorded.is_absent() {
            let reason = acp::label(answer.error.get("message")).unwrap_or_else(|| value(answer.error).to_string());
            let problem = format!("the agent refused {}: {reason}", self.script.describe(request));
            if method == "initialize" || opens_session(method) {
                self.trouble = Some(problem);
            } else {
                self.output.note(problem);
            }
        } else if let (Some(recorded), Some(live)) = versions
            && recorded != live
        {
            self.output.note(format!("the agent speaks ACP version {live}, and the tape is in version {recorded}"));
        } else if let Some((recorded, live)) = self.script.opened_by(request).zip(answer.result.get("sessionId").str())
            && opens_session(method)
        {
            self.renames.id(&recorded, &live);
        }
    }

    fn requested(&mut self, now: Micros, request: &Message) {
        let reply = self.answers.reply(request, &self.calls.meaning(request), self.turn, &self.renames);
        if reply.source == AnswerSource::NotOnTape {
            self.output.note(format!(
                "turn {}: refused {}, which the tape does not grant",
                self.turn,
                self.calls.title(request)
            ));
        }
        let interrupts =
            |next: &Move| next.interrupts.is_some() && next.step.is_none_or(|step| self.script.steps[step].is(CANCEL));
        let held = reply.source == AnswerSource::Interrupted && self.moves.front().is_some_and(interrupts);
        let due = (!held).then_some(now + if self.options.pace { reply.delay } else { 0 });
        let permission =
            (request.method.as_deref() == Some(PERMISSION)).then(|| (session_of(request), request.id.raw().into()));
        self.unsent.push(Unsent { line: reply.line, due, permission });
    }
}
