//! Runs the agent as if it had been started directly, and copies its traffic to an observer.

mod forward;
#[cfg(feature = "guards")]
mod guarded;
mod observer;
#[cfg(feature = "guards")]
mod outlet;
mod panics;
mod queue;
mod supervise;
mod tracer;

#[cfg(feature = "guards")]
pub use guarded::Guarding;
pub use observer::{Cue, Needs, Observer};
pub use supervise::{KILL_AFTER, TERMINATE_AFTER};
pub use tracer::{Tracer, Tracing};

use crate::log;
use crate::platform::{self, SignalWatch};
use crate::wire::{Entry, Side};
use forward::{Forwarder, Outlets, Stream};
use queue::Queue;
use std::io;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};
use supervise::{News, Supervisor};

/// With the log's own flush, this keeps our exit within 2 s of the agent's.
const FLUSH_TIME: Duration = Duration::from_millis(1600);

pub type MakeObserver = Box<dyn FnOnce() -> Box<dyn Observer> + Send>;

/// Returns the agent's exit status. The observer is made on its own thread, after the agent has started.
pub fn run(command: Command, needs: Needs, make_observer: MakeObserver) -> i32 {
    run_through(Outlets::default(), command, needs, make_observer)
}

/// As `run`, with the product's own observer and its guards.
pub fn trace(command: Command, tracing: Tracing) -> i32 {
    let outlets = Outlets {
        #[cfg(feature = "guards")]
        by_side: tracing.guarding.as_ref().and_then(|guarding| guarding.outlets.clone()),
    };
    run_through(outlets, command, tracing.needs(), Box::new(|| Box::new(Tracer::new(tracing))))
}

fn run_through(outlets: Outlets, mut command: Command, needs: Needs, make_observer: MakeObserver) -> i32 {
    let queue = Arc::new(Queue::new());
    let running = start(&mut command, needs, &queue, &outlets);
    platform::return_freed_memory();
    observer::start(queue.clone(), needs, make_observer);
    let status = running.map_or_else(|error| failed_to_start(&command, &error, &queue), Supervisor::run);
    let deadline = Instant::now() + FLUSH_TIME;
    queue.cue(Cue::Finish(deadline));
    queue.wait_for_observer(deadline + Duration::from_millis(50));
    status
}

/// The shell's status for a command that could not be started, and the reason in words.
pub fn explain_failure(command: &Command, error: &io::Error) -> (i32, String) {
    let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
    (status, format!("cannot run {}: {error}", command.get_program().display()))
}

fn start(command: &mut Command, needs: Needs, queue: &Arc<Queue>, outlets: &Outlets) -> io::Result<Supervisor> {
    let signals = SignalWatch::install()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    if needs.stderr {
        command.stderr(Stdio::piped());
    }
    let mut child: Child = platform::spawn(command)?;
    let (news, inbox) = mpsc::channel();
    let forward = |stream, pipe| Forwarder::start(stream, pipe, outlets.clone(), queue.clone(), news.clone());
    child.stdin.take().map(|pipe| forward(Stream::Wire(Side::Client), platform::pipe_file(pipe))).transpose()?;
    let stdout = child.stdout.take().map(|pipe| forward(Stream::Wire(Side::Agent), platform::pipe_file(pipe)));
    let stderr = child.stderr.take().map(|pipe| forward(Stream::Stderr, platform::pipe_file(pipe)));
    let outputs = stdout.into_iter().chain(stderr).collect::<io::Result<_>>()?;
    let report = news.clone();
    thread::Builder::new()
        .name("signals".into())
        .spawn(move || signals.run(|signal| _ = report.send(News::Signal(signal))))?;
    Ok(Supervisor::new(child, outputs, queue.clone(), (news, inbox)))
}

fn failed_to_start(command: &Command, error: &io::Error, queue: &Queue) -> i32 {
    let (status, reason) = explain_failure(command, error);
    log::say(&reason);
    queue.copy(Stream::Stderr, format!("acpscope: {reason}\n").as_bytes());
    queue.note(Entry::Exit(status));
    status
}
