//! A progress bar on stderr, for a terminal and for work that takes a while.

use std::io::{IsTerminal, Write};
use std::time::{Duration, Instant};

const WIDTH: usize = 24;
const REDRAW_AFTER: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct ProgressBar {
    is_terminal: bool,
    last_drawn: Instant,
    is_shown: bool,
}

impl ProgressBar {
    pub fn new() -> ProgressBar {
        ProgressBar { is_terminal: std::io::stderr().is_terminal(), last_drawn: Instant::now(), is_shown: false }
    }

    pub fn show(&mut self, what: &str, done: usize, all: usize) {
        if !self.is_terminal || self.last_drawn.elapsed() < REDRAW_AFTER {
            return;
        }
        (self.last_drawn, self.is_shown) = (Instant::now(), true);
        let percent = (done as f64 * 100.0 / all.max(1) as f64).min(100.0) as usize;
        let filled = "#".repeat(WIDTH * percent / 100);
        let _ = write!(std::io::stderr(), "{CLEAR_LINE}{what} [{filled:WIDTH$}] {percent:3}%\r");
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(std::io::stderr(), "{CLEAR_LINE}");
        }
    }
}
