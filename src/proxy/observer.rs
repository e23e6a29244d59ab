//! The observer's thread: cuts the copies into records.

use super::forward::Stream;
use super::queue::{Queue, QueuedBatch, QueuedItem};
use super::{MakeObserver, panics};
use crate::log;
use crate::wire::{Entry, Lines, Loss, Micros, Record};
use std::sync::Arc;
use std::time::Instant;

pub(super) const THREAD: &str = "observer";

/// An observer must not block: it leaves I/O to other threads.
pub trait Observer {
    fn record(&mut self, record: Record);

    fn cue(&mut self, cue: Cue, t: Micros);

    /// Called once, first. With `mark`, another thread finds out how far the traffic has got: each call leads to one
    /// of `reach_mark`, after all the records that had crossed the wire by then.
    fn start(&mut self, _mark: Box<dyn Fn() + Send>) {}

    fn reach_mark(&mut self) {}

    /// Called after each batch of records. Returns when to call it again if nothing happens.
    fn rest(&mut self) -> Option<Instant>;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub stderr: bool,
    /// Without this, long strings reach the observer shortened.
    pub whole_strings: bool,
}

/// Warnings that we may be killed at any moment. They are not part of the conversation, so no tape has them.
#[derive(Clone, Copy, Debug)]
pub enum Cue {
    InputLongEnded,
    LongSignalled,
    /// The last call. The process exits at this deadline.
    Finish(Instant),
}

pub(super) fn start(queue: Arc<Queue>, needs: Needs, make_observer: MakeObserver) {
    let shared = queue.clone();
    let started = std::thread::Builder::new().name(THREAD.into()).spawn(move || {
        panics::contain(shared.clone());
        observe(&shared, needs, make_observer);
        shared.observer_has_gone();
    });
    if let Err(error) = started {
        log::say(&format!("running unobserved: cannot start a thread: {error}"));
        queue.observer_has_gone();
    }
}

fn observe(queue: &Arc<Queue>, needs: Needs, make_observer: MakeObserver) {
    let mut batch = QueuedBatch::default();
    // Set-up waits out the first gathering, so that it takes no CPU from the agent's start.
    queue.take(&mut batch, Some(Instant::now()));
    let mut observer = make_observer();
    let marked = queue.clone();
    observer.start(Box::new(move || marked.mark()));
    let mut lines = Stream::ALL.map(|stream| Lines::new(!needs.whole_strings && stream != Stream::Stderr));
    loop {
        let mut bytes = &batch.bytes[..];
        for &(t, item) in &batch.items {
            let mut record = |entry: Entry| {
                observer.record(Record { t, entry });
                queue.made_progress();
            };
            match item {
                QueuedItem::Bytes { stream, length } => {
                    let chunk = bytes.split_off(..length).unwrap_or_default();
                    lines[stream.number()].feed(chunk, &mut |line| record(entry(stream, line, true)));
                    queue.made_progress();
                }
                QueuedItem::Gap { stream, gap } => {
                    let count = lines[stream.number()].gap(gap.line_ends, gap.mid_line);
                    if count > 0 {
                        record(Entry::Lost { why: Loss::ObserverBehind, count });
                    }
                }
                QueuedItem::End(stream) => {
                    lines[stream.number()].finish(&mut |line| record(entry(stream, line, false)));
                    if let Stream::Wire(side) = stream {
                        record(Entry::Eof(side));
                    }
                }
                QueuedItem::Mark => observer.reach_mark(),
                QueuedItem::Entry(entry) => record(entry),
                QueuedItem::Cue(cue @ Cue::Finish(_)) => {
                    for (stream, lines) in Stream::ALL.into_iter().zip(&mut lines) {
                        lines.finish(&mut |line| record(entry(stream, line, false)));
                    }
                    return observer.cue(cue, t);
                }
                QueuedItem::Cue(cue) => observer.cue(cue, t),
            }
        }
        let wake_at = observer.rest();
        queue.take(&mut batch, wake_at);
    }
}

fn entry(stream: Stream, line: Option<&[u8]>, eol: bool) -> Entry<'_> {
    match (line, stream) {
        (None, _) => Entry::Lost { why: Loss::LineTooLong, count: 1 },
        (Some(bytes), Stream::Wire(from)) => Entry::Line { from, bytes, eol },
        (Some(bytes), Stream::Stderr) => Entry::Stderr { bytes, eol },
    }
}
