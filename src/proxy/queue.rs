//! The bounded queue from the forwarders to the observer. It is two buffers that change hands, so a copy costs
//! one lock and one `memcpy`, and the observer is woken once for many.

use super::Cue;
use super::forward::Stream;
use crate::monitor::Monitor;
use crate::wire::{Entry, Micros};
use std::sync::MutexGuard;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long the observer lets copies gather.
const GATHER: Duration = Duration::from_millis(20);
/// At this size it is woken early.
const WAKE_AT: usize = 128 << 10;
/// At this size a forwarder waits, for as long as the observer makes progress.
const FULL: usize = 512 << 10;
const STALL: Duration = Duration::from_millis(50);
/// A stalled observer may only be busy with one huge line, so copies are kept up to this size before any is lost.
const OVERFULL: usize = 8 << 20;

#[derive(Clone, Copy)]
pub enum QueuedItem {
    /// The next `length` bytes of the batch.
    Bytes {
        stream: Stream,
        length: usize,
    },
    Gap {
        stream: Stream,
        gap: Gap,
    },
    End(Stream),
    Entry(Entry<'static>),
    Cue(Cue),
    Mark,
}

/// Bytes that were forwarded without a copy.
#[derive(Clone, Copy, Default)]
pub struct Gap {
    pub line_ends: u64,
    pub mid_line: bool,
}

#[derive(Default)]
pub struct QueuedBatch {
    pub items: Vec<(Micros, QueuedItem)>,
    pub bytes: Vec<u8>,
}

impl QueuedBatch {
    fn size(&self) -> usize {
        self.bytes.len() + self.items.len() * size_of::<(Micros, QueuedItem)>()
    }
}

#[derive(Default)]
struct QueueState {
    batch: QueuedBatch,
    gaps: [Option<Gap>; 3],
    /// The observer is asleep with no timer.
    parked: bool,
    urgent: bool,
    stalled: bool,
    /// A forwarder is waiting for room.
    blocked: bool,
    observer_gone: bool,
}

pub struct Queue {
    state: Monitor<QueueState>,
    progress: AtomicUsize,
    started: Instant,
}

impl Queue {
    pub fn new() -> Queue {
        Queue { state: Monitor::default(), progress: AtomicUsize::new(0), started: Instant::now() }
    }

    pub fn copy(&self, stream: Stream, bytes: &[u8]) {
        let mut state = self.wait_for_room();
        if state.observer_gone {
            return;
        }
        if state.batch.size() >= OVERFULL {
            let gap = state.gaps[stream.number()].get_or_insert_default();
            gap.line_ends += memchr::memchr_iter(b'\n', bytes).count() as u64;
            gap.mid_line = !bytes.ends_with(b"\n");
            return;
        }
        state.batch.bytes.extend_from_slice(bytes);
        let urgent = state.batch.size() >= WAKE_AT;
        self.push(state, QueuedItem::Bytes { stream, length: bytes.len() }, urgent);
    }

    pub fn end(&self, stream: Stream) {
        self.push(self.state.lock(), QueuedItem::End(stream), true);
    }

    pub fn note(&self, entry: Entry<'static>) {
        self.push(self.state.lock(), QueuedItem::Entry(entry), true);
    }

    pub fn cue(&self, cue: Cue) {
        self.push(self.state.lock(), QueuedItem::Cue(cue), true);
    }

    pub fn mark(&self) {
        self.push(self.state.lock(), QueuedItem::Mark, true);
    }

    fn wait_for_room(&self) -> MutexGuard<'_, QueueState> {
        let has_room = |state: &QueueState| state.batch.size() < FULL || state.stalled || state.observer_gone;
        let mut state = self.state.lock();
        while !has_room(&state) {
            let before = self.progress.load(Relaxed);
            state.blocked = true;
            state = self.state.wait(state, Some(Instant::now() + STALL), &has_room);
            state.stalled |= !has_room(&state) && self.progress.load(Relaxed) == before;
        }
        state
    }

    /// The time is read under the lock, so that the queue is in order of time.
    fn push(&self, mut state: MutexGuard<QueueState>, item: QueuedItem, urgent: bool) {
        if state.observer_gone {
            return;
        }
        let t = self.started.elapsed().as_micros() as Micros;
        for stream in Stream::ALL {
            if let Some(gap) = state.gaps[stream.number()].take() {
                state.batch.items.push((t, QueuedItem::Gap { stream, gap }));
            }
        }
        state.batch.items.push((t, item));
        let wake = std::mem::take(&mut state.parked) || urgent && !state.urgent;
        state.urgent |= urgent;
        drop(state);
        if wake {
            self.state.notify();
        }
    }

    /// Swaps a batch that has been read for the next. After an empty one, it sleeps until a copy or `wake_at`.
    pub fn take(&self, batch: &mut QueuedBatch, wake_at: Option<Instant>) {
        let was_quiet = batch.items.is_empty();
        batch.items.clear();
        batch.bytes.clear();
        batch.items.shrink_to(if was_quiet { 0 } else { FULL / size_of::<(Micros, QueuedItem)>() });
        batch.bytes.shrink_to(if was_quiet { 0 } else { 2 * FULL });
        let mut state = self.state.lock();
        if was_quiet {
            state.parked = state.batch.items.is_empty();
            state = self.state.wait(state, wake_at, &|state| !state.batch.items.is_empty());
            state.parked = false;
        }
        state = self.state.wait(state, Some(Instant::now() + GATHER), &|state| state.urgent);
        std::mem::swap(&mut state.batch, batch);
        (state.urgent, state.stalled) = (false, false);
        if std::mem::take(&mut state.blocked) {
            self.state.notify();
        }
    }

    /// Only the observer calls this.
    pub fn made_progress(&self) {
        self.progress.store(self.progress.load(Relaxed).wrapping_add(1), Relaxed);
    }

    pub fn observer_has_gone(&self) {
        *self.state.lock() = QueueState { observer_gone: true, ..QueueState::default() };
        self.state.notify();
    }

    pub fn wait_for_observer(&self, deadline: Instant) {
        drop(self.state.wait(self.state.lock(), Some(deadline), &|state| state.observer_gone));
    }
}
