//! Stands in for the agent. Each request of the client's starts the part of the tape that replied to its like,
//! so the client may ask in any order.

mod client;

use super::open_requests::{Id, id_of};
use super::renames::Renames;
use super::script::{Script, ScriptLine};
use super::{INTERNAL_ERROR, Next, Output, PERMISSION, QUESTION, SECOND, failure};
use crate::wire::{self, Micros, Side};
use serde_json::Value;
use std::collections::{HashMap, HashSet, VecDeque};

/// How long the client gets to do what the recorded one did, unless that takes a person.
const PATIENCE: Micros = 3 * SECOND;

pub struct Replay<'s> {
    pub output: Output,
    script: &'s Script,
    pace: bool,
    /// The steps that follow from each request that the client has not made yet.
    replies: HashMap<Option<usize>, VecDeque<usize>>,
    /// Those requests, by method.
    unasked: HashMap<&'s str, VecDeque<usize>>,
    playing: Vec<Exchange>,
    /// The recorded client's steps that the live one has taken, or is excused.
    taken: HashSet<usize>,
    /// Our requests that the client has yet to answer.
    asked: HashMap<Id, usize>,
    /// What the live client offers, and what the recorded one did.
    capabilities: [Value; 2],
    renames: Renames,
    input_ended: bool,
}

/// A request, and what remains of the tape's reply to it. What the agent said unasked has no request.
#[derive(Default)]
struct Exchange {
    request: Option<usize>,
    /// The client's id for the request, until it is answered.
    id: Option<String>,
    session: Option<String>,
    steps: VecDeque<usize>,
    /// When its last step was taken, live and on the tape.
    live: Micros,
    recorded: Micros,
}

impl<'s> Replay<'s> {
    pub fn new(script: &'s Script, pace: bool) -> Self {
        let (mut replies, mut unasked) = (HashMap::<_, VecDeque<_>>::new(), HashMap::<_, VecDeque<_>>::new());
        for (index, step) in script.steps.iter().enumerate() {
            if step.from == Side::Agent || step.cause.is_some() {
                replies.entry(step.cause).or_default().push_back(index);
            }
            if let Some(method) = step.method.as_deref().filter(|_| step.from == Side::Client && step.has_id) {
                unasked.entry(method).or_default().push_back(index);
            }
        }
        let playing = vec![Exchange { steps: replies.remove(&None).unwrap_or_default(), ..Exchange::default() }];
        let by_guard =
            |index: &usize| script.steps[*index].from == Side::Client && script.steps[*index].is_from_guard();
        let taken = (0..script.steps.len()).filter(by_guard).collect();
        let (output, asked, capabilities, renames, input_ended) = Default::default();
        Replay { output, script, pace, replies, unasked, playing, taken, asked, capabilities, renames, input_ended }
    }

    pub fn end_of_input(&mut self) {
        self.input_ended = true;
    }

    /// Plays all that is due, in the tape's order. It ends with an exit status.
    pub fn play(&mut self, now: Micros) -> Next<i32> {
        loop {
            let dues = self.playing.iter().enumerate().filter_map(|(at, exchange)| Some((at, self.due(exchange)?)));
            let place = |at: &usize| self.playing[*at].steps.front().copied().unwrap_or(usize::MAX);
            let Some(at) = dues.clone().filter(|(_, due)| *due <= now).map(|(at, _)| at).min_by_key(place) else {
                return if self.input_ended { self.leave() } else { Next::Wait(dues.map(|(_, due)| due).min()) };
            };
            if let Some(index) = self.playing[at].steps.pop_front() {
                self.step(now, at, index);
                continue;
            }
            let exchange = self.playing.remove(at);
            if let Some(status) = self.crash_after(&exchange) {
                self.output.note(format!("the recorded agent exited here, with status {status}"));
                return Next::End(status);
            }
            if let Some((id, request)) = exchange.id.zip(exchange.request).filter(|_| !self.input_ended) {
                let problem = format!("the tape has no answer to {}", self.script.describe(request));
                self.output.send(&failure(&id, INTERNAL_ERROR, &problem));
                self.output.note(problem);
            }
        }
    }

    /// When to take the exchange's next step. Never, while a person is being asked.
    fn due(&self, exchange: &Exchange) -> Option<Micros> {
        let paced = |t: Micros| exchange.live + if self.pace { t.saturating_sub(exchange.recorded) } else { 0 };
        let Some(&index) = exchange.steps.front().filter(|_| !self.input_ended) else {
            return Some(match self.crash_after(exchange) {
                _ if self.input_ended => 0,
                Some(_) => paced(self.script.end),
                None if exchange.id.is_some() => paced(self.script.end) + PATIENCE,
                None => 0,
            });
        };
        let step = &self.script.steps[index];
        let request = step.partner.map(|request| &self.script.steps[request]);
        match step.from {
            Side::Agent => Some(paced(step.t)),
            Side::Client if self.taken.contains(&index) => Some(0),
            Side::Client if request.is_some_and(|request| request.is(PERMISSION) || request.is(QUESTION)) => None,
            Side::Client => Some(paced(step.t) + PATIENCE),
        }
    }

    fn crash_after(&self, exchange: &Exchange) -> Option<i32> {
        self.script.crash.filter(|(_, cause)| *cause == exchange.request).map(|(status, _)| status)
    }

    fn step(&mut self, now: Micros, at: usize, index: usize) {
        let (step, exchange) = (&self.script.steps[index], &mut self.playing[at]);
        // Counting from when the step was due keeps small delays from adding up.
        let on_time = exchange.live + step.t.saturating_sub(exchange.recorded);
        (exchange.live, exchange.recorded) = (if step.from == Side::Agent { on_time.min(now) } else { now }, step.t);
        if step.from == Side::Client {
            if !self.taken.contains(&index) && !self.input_ended {
                self.output.note(format!("the client left out {}; going on without it", self.script.describe(index)));
            }
        } else if step.is_request() {
            self.ask(index);
        } else {
            let id = exchange.id.take_if(|_| step.partner.is_some());
            self.send(step, id.as_deref());
        }
    }

    fn ask(&mut self, index: usize) {
        let step = &self.script.steps[index];
        let needs = match step.method.as_deref().unwrap_or_default() {
            "fs/read_text_file" => Some("/fs/readTextFile"),
            "fs/write_text_file" => Some("/fs/writeTextFile"),
            QUESTION => Some("/elicitation"),
            method => method.starts_with("terminal/").then_some("/terminal"),
        };
        let [live, recorded] = self.capabilities.each_ref().map(|offers| {
            needs.and_then(|path| offers.pointer(path)).is_some_and(|offer| !offer.is_null() && *offer != false)
        });
        // An agent that asked for what was not on offer has a fault worth repeating.
        if live || !recorded {
            self.asked.insert(id_of(step.json().get("id")), index);
            self.send(step, None);
        } else {
            self.taken.extend(step.partner);
            self.output.note(format!(
                "the client lacks the capability for {}, so that is left out",
                self.script.describe(index)
            ));
        }
    }

    /// Sends the recorded bytes, changed only in the id and in what was renamed.
    fn send(&mut self, step: &ScriptLine, id: Option<&str>) {
        let mut text = step.text.clone();
        if let Some(id) = id {
            let old = step.json().get("id").raw();
            let start = old.as_ptr().addr() - step.text.as_ptr().addr();
            text.replace_range(start..start + old.len(), id);
        }
        let text = self.renames.apply(&text);
        if text == step.text {
            self.output.bytes.extend_from_slice(&step.line);
        } else {
            self.output.bytes.extend_from_slice(wire::decode(&step.line).replacen(&step.text, &text, 1).as_bytes());
        }
    }

    fn leave(&mut self) -> Next<i32> {
        let unasked = self.unasked.values().flatten();
        if let Some(&first) = unasked.clone().min() {
            let (count, first) = (unasked.count(), self.script.describe(first));
            self.output.note(format!("the client never made {count} of the tape's requests, the first being {first}"));
        }
        Next::End(0)
    }
}
