//! A live peer's output as lines that can be waited for with a time limit.

use crate::wire::{Lines, Micros};
use std::io::{BufRead, BufReader, Read};
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

/// Lines that may wait for us, after which the peer does.
pub const BACKLOG: usize = 64;

/// Sends each line of `source` as `wrap` makes it, and then `None` for its end. A line over the limit is passed over.
pub fn read_lines<T: Send + 'static>(
    source: impl Read + Send + 'static,
    to: SyncSender<T>,
    wrap: fn(Option<Vec<u8>>) -> T,
) {
    std::thread::spawn(move || {
        let (mut source, mut lines) = (BufReader::new(source), Lines::default());
        let mut pass_on = |line: Option<&[u8]>| _ = line.map(|line| to.send(wrap(Some(line.to_vec()))));
        while let Ok(chunk @ [_, ..]) = source.fill_buf() {
            let length = chunk.len();
            lines.feed(chunk, &mut pass_on);
            source.consume(length);
        }
        lines.finish(&mut pass_on);
        _ = to.send(wrap(None));
    });
}

#[derive(Clone, Copy)]
pub struct Stopwatch(Instant);

impl Stopwatch {
    pub fn start() -> Stopwatch {
        Stopwatch(Instant::now())
    }

    pub fn now(self) -> Micros {
        self.0.elapsed().as_micros() as Micros
    }

    pub fn until(self, due: Option<Micros>) -> Duration {
        due.map_or(Duration::MAX, |due| Duration::from_micros(due.saturating_sub(self.now())))
    }
}
