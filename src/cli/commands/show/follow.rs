//! Reading a tape while it is recorded.

use crate::cli::Stop;
use crate::cli::commands::telling::Telling;
use crate::cli::commands::terminal::{Terminal, fit};
use crate::story::{Chapter, words};
use crate::tape;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

/// Waits a moment for the tape to grow. Returns whether it may grow after that.
pub fn pause(path: &Path) -> bool {
    std::thread::sleep(Duration::from_millis(100));
    tape::is_live(path)
}

#[derive(Default)]
pub struct Follower {
    status: String,
}

impl Follower {
    pub fn next_chapter(&mut self, tape: &mut Telling) -> Result<Option<Chapter>, Stop> {
        while tape.live {
            if tape.read_record()? {
                let Some(chapter) = tape.story().next_chapter(true) else { continue };
                self.say(String::new());
                return Ok(Some(chapter));
            }
            let now = tape.now();
            let at_work = tape
                .story()
                .at_work()
                .map(|row| format!("{} so far: {}", words::duration(row.duration(now)), row.label()));
            self.say(at_work.unwrap_or("waiting for a prompt".into()));
            tape.live = pause(&tape.path);
        }
        self.say(String::new());
        tape.next_chapter()
    }

    /// Keeps one line on the terminal that says what is open now.
    fn say(&mut self, status: String) {
        if status != self.status && std::io::stderr().is_terminal() {
            let _ = write!(std::io::stderr(), "\r\x1b[K{}", fit(&status, Terminal::of_stdout().width - 1));
            self.status = status;
        }
    }
}
