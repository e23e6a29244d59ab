//! The main thread: passes on signals, keeps the timers after end of input, and waits for the agent and its output.

use super::Cue;
use super::forward::{Forwarder, Stream};
use super::queue::Queue;
use crate::platform::{self, Caught};
use crate::wire::{Entry, Side};
use std::process::Child;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

/// Clients kill us 1 to 2 s after they close stdin or signal us, so telemetry cannot wait for the agent.
const LINGER: Duration = Duration::from_millis(500);
/// After the end of input, and then after SIGTERM.
pub const TERMINATE_AFTER: Duration = Duration::from_secs(5);
pub const KILL_AFTER: Duration = Duration::from_secs(2);
/// Time for a pipe to close by itself once the agent has gone.
const CUT_OFF_AFTER: Duration = Duration::from_millis(200);
/// An exit this soon after a client's signal is taken for its result: that client wants us gone, and may not be reading.
const SIGNAL_MEMORY: Duration = Duration::from_secs(5);
/// How long such a client has to take the agent's last output.
const LAST_CALL: Duration = Duration::from_secs(2);

pub enum News {
    Signal(Caught),
    Closed { stream: Stream, source_ended: bool },
}

#[derive(Clone, Copy)]
enum Timer {
    Cue(Cue),
    Signal(i32),
    CutOff,
    /// Stop waiting for a client that does not read.
    GiveUp,
}

pub struct Supervisor {
    child: Child,
    outputs: Vec<Forwarder>,
    queue: Arc<Queue>,
    /// The sender is held so that the channel never reports its end.
    channel: (Sender<News>, Receiver<News>),
    timers: Vec<(Instant, Timer)>,
    status: Option<i32>,
    exit_noted: bool,
    signalled: Option<Instant>,
}

impl Supervisor {
    pub fn new(
        child: Child,
        outputs: Vec<Forwarder>,
        queue: Arc<Queue>,
        channel: (Sender<News>, Receiver<News>),
    ) -> Self {
        Supervisor {
            child,
            outputs,
            queue,
            channel,
            timers: Vec::new(),
            status: None,
            exit_noted: false,
            signalled: None,
        }
    }

    pub fn run(mut self) -> i32 {
        loop {
            if let Some(status) = self.status.filter(|_| self.outputs.is_empty()) {
                self.note_exit();
                return status;
            }
            let next_timer = self.timers.iter().map(|(due, _)| due.saturating_duration_since(Instant::now()));
            let news =
                self.channel.1.recv_timeout(next_timer.chain(platform::EXIT_POLL).min().unwrap_or(Duration::MAX));
            self.check_exit();
            match news {
                // A signal to the whole group may end the agent before we hear of it, so its output still gets a moment.
                Ok(News::Signal(Caught::Stop(signal))) if self.status.is_some() => {
                    self.queue.note(Entry::Signal(signal));
                    self.after(LINGER, Timer::GiveUp);
                }
                Ok(News::Signal(Caught::Stop(signal))) => {
                    self.signalled = Some(Instant::now());
                    self.signal(signal);
                }
                // It leaves no record, since a `signal` record says that the agent was told to end.
                Ok(News::Signal(Caught::Other(signal))) if self.status.is_none() => {
                    platform::signal(&mut self.child, signal);
                }
                Ok(News::Closed { stream: Stream::Wire(Side::Client), source_ended: true }) => {
                    self.after(LINGER, Timer::Cue(Cue::InputLongEnded));
                    self.after(TERMINATE_AFTER, Timer::Signal(platform::TERMINATE));
                    self.after(TERMINATE_AFTER + KILL_AFTER, Timer::Signal(platform::KILL));
                }
                Ok(News::Closed { stream, .. }) => self.outputs.retain(|output| output.stream != stream),
                Ok(News::Signal(_)) | Err(_) => {}
            }
            while let Some(at) = self.timers.iter().position(|(due, _)| *due <= Instant::now()) {
                let (_, timer) = self.timers.remove(at);
                self.fire(timer);
            }
        }
    }

    fn check_exit(&mut self) {
        if self.status.is_none() {
            self.status = self.child.try_wait().map_or(Some(1), |status| status.map(platform::exit_code));
            if self.status.is_some() {
                self.after(CUT_OFF_AFTER, Timer::CutOff);
                if self.signalled.is_some_and(|at| at.elapsed() < SIGNAL_MEMORY) {
                    self.after(LAST_CALL, Timer::GiveUp);
                }
            }
        }
    }

    fn signal(&mut self, signal: i32) {
        self.queue.note(Entry::Signal(signal));
        platform::signal(&mut self.child, signal);
        self.after(LINGER, Timer::Cue(Cue::LongSignalled));
    }

    fn fire(&mut self, timer: Timer) {
        match timer {
            Timer::Cue(cue) => {
                self.note_exit();
                self.queue.cue(cue);
            }
            Timer::Signal(signal) if self.status.is_none() => self.signal(signal),
            Timer::Signal(_) => {}
            Timer::CutOff => {
                self.outputs.iter().for_each(Forwarder::cut_off);
                // Repeated, in case a forwarder was between its check and its read.
                self.after(CUT_OFF_AFTER, Timer::CutOff);
            }
            Timer::GiveUp => self.outputs.clear(),
        }
    }

    /// Left as late as possible, so that the exit follows the agent's last line in the queue.
    fn note_exit(&mut self) {
        if let Some(status) = self.status.filter(|_| !self.exit_noted) {
            self.exit_noted = true;
            self.queue.note(Entry::Exit(status));
        }
    }

    fn after(&mut self, delay: Duration, timer: Timer) {
        self.timers.push((Instant::now() + delay, timer));
    }
}
