//! Reading a tape while it is recorded.

use crate::cli::Stop;
use crate::cli::commands::tape_turns::TapeTurns;
use crate::cli::commands::terminal::{Screen, fit};
use crate::session::{Step, Turn, text};
use crate::tape;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::Duration;

/// Waits a moment for the tape to grow. Returns whether it may grow after that.
pub fn pause(path: &Path) -> bool {
    std::thread::sleep(Duration::from_millis(100));
    tape::is_live(path)
}

pub enum Update {
    Turn(Box<Turn>),
    /// A line that names a step which is running.
    Progress(String),
}

pub struct Follower {
    /// A pipe cannot redraw a status line, so it gets a line for each step that is seen running.
    lists_steps: bool,
    listed: Option<ListedStep>,
    status: String,
}

struct ListedStep {
    order: u64,
    label: String,
}

impl Follower {
    pub fn new(lists_steps: bool) -> Follower {
        Follower { lists_steps, listed: None, status: String::new() }
    }

    pub fn next(&mut self, tape: &mut TapeTurns) -> Result<Option<Update>, Stop> {
        while tape.live {
            if tape.read_record()? {
                let Some(turn) = tape.collector().next_turn(true) else { continue };
                self.say(String::new());
                return Ok(Some(Update::Turn(Box::new(turn))));
            }
            let now = tape.now();
            let at_work = tape.collector().at_work();
            if !self.lists_steps {
                let status =
                    at_work.map(|step| format!("{} so far: {}", text::duration(step.duration(now)), step.label()));
                self.say(status.unwrap_or("waiting for a prompt".into()));
            } else if let Some(line) = at_work.and_then(|step| self.list(step)) {
                return Ok(Some(Update::Progress(line)));
            }
            tape.live = pause(&tape.path);
        }
        self.say(String::new());
        Ok(tape.next_turn()?.map(Box::new).map(Update::Turn))
    }

    /// The line for a step of a turn, if it is newer than the last one listed, or is that call under a new title.
    fn list(&mut self, step: &Step) -> Option<String> {
        let (turn, label) = (step.turn?, step.label());
        if let Some(listed) = &self.listed {
            let is_retitled = step.order == listed.order && label != listed.label && step.agent_tool_call().is_some();
            if step.order <= listed.order && !is_retitled {
                return None;
            }
        }
        let line = format!("running in turn {turn}: #{} {label}", step.start.record);
        self.listed = Some(ListedStep { order: step.order, label });
        Some(fit(&line, Screen::of_stdout().width) + "\n")
    }

    /// Keeps one line on the terminal that says what is open now.
    fn say(&mut self, status: String) {
        if status != self.status && std::io::stderr().is_terminal() {
            let _ = write!(std::io::stderr(), "\r\x1b[K{}", fit(&status, Screen::of_stdout().width - 1));
            self.status = status;
        }
    }
}
