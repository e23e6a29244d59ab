//! A bounded buffer with a thread that writes it out, so that a stalled disk or pipe stalls nobody else.

use crate::monitor::Monitor;
use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub struct Spool {
    state: Arc<Monitor<SpoolState>>,
    capacity: usize,
}

#[derive(Default)]
struct SpoolState {
    waiting: Vec<Vec<u8>>,
    waiting_bytes: usize,
    unwritten_lines: usize,
    failing: bool,
}

impl Spool {
    /// A write that fails is tried again, so a full disk acts as a slow one.
    pub fn start(name: &str, capacity: usize, mut out: Box<dyn Write + Send>) -> Spool {
        let state = Arc::new(Monitor::<SpoolState>::default());
        let shared = state.clone();
        let started = std::thread::Builder::new().name(name.into()).spawn(move || {
            loop {
                let mut state = shared.wait(shared.lock(), None, &|state| !state.waiting.is_empty());
                state.waiting_bytes = 0;
                let pieces = std::mem::take(&mut state.waiting);
                drop(state);
                pieces.into_iter().for_each(|piece| write_out(&shared, &mut *out, &piece));
            }
        });
        state.lock().failing = started.is_err();
        Spool { state, capacity }
    }

    /// Takes whole lines, or refuses them if the buffer is full.
    pub fn push(&self, lines: Vec<u8>) -> bool {
        let count = count_lines(&lines);
        let mut state = self.state.lock();
        let has_room = state.waiting_bytes < self.capacity;
        if has_room {
            state.waiting_bytes += lines.capacity();
            state.unwritten_lines += count;
            state.waiting.push(lines);
            self.state.notify();
        }
        has_room
    }

    /// Waits for the writer, and returns how many lines it has not written.
    pub fn drain(&self, deadline: Instant) -> usize {
        self.state
            .wait(self.state.lock(), Some(deadline), &|state| state.unwritten_lines == 0 || state.failing)
            .unwritten_lines
    }
}

fn write_out(shared: &Monitor<SpoolState>, out: &mut dyn Write, mut rest: &[u8]) {
    while !rest.is_empty() {
        let (written, unwritten) = rest.split_at(out.write(rest).unwrap_or(0));
        let lines = count_lines(written);
        let mut state = shared.lock();
        state.unwritten_lines -= lines;
        state.failing = written.is_empty();
        drop(state);
        shared.notify();
        if written.is_empty() {
            std::thread::sleep(RETRY_AFTER);
        }
        rest = unwritten;
    }
}

fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}
