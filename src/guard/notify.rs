//! Runs the `--notify` command, on a thread for each notice.

use crate::log;
use crate::monitor::Monitor;
use std::io::{self, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

const MAX_RUNNING: usize = 16;
const TIME_TO_RUN: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(50);
const SHELL: [&str; 2] = if cfg!(windows) { ["cmd", "/C"] } else { ["sh", "-c"] };

#[derive(serde::Serialize)]
pub struct UserNotice {
    pub kind: &'static str,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
}

pub struct Notifier {
    command: String,
    runs: Arc<Monitor<NotifyRuns>>,
}

#[derive(Default)]
struct NotifyRuns {
    running: usize,
    awaiting_input: usize,
}

impl Notifier {
    pub fn new(command: String) -> Notifier {
        Notifier { command, runs: Arc::default() }
    }

    pub fn send(&self, notice: &UserNotice) {
        let mut counts = self.runs.lock();
        if counts.running >= MAX_RUNNING {
            return complain(&format!("a notice was dropped, because {MAX_RUNNING} commands are still running"));
        }
        let line = serde_json::to_string(notice).unwrap_or_default() + "\n";
        let (command, runs) = (self.command.clone(), self.runs.clone());
        let started = thread::Builder::new().name("notify".into()).spawn(move || {
            let child = start(&command, &line);
            runs.lock().awaiting_input -= 1;
            runs.notify();
            if let Err(error) = child.and_then(see_out) {
                complain(&error.to_string());
            }
            runs.lock().running -= 1;
        });
        match started {
            Ok(_) => (counts.running, counts.awaiting_input) = (counts.running + 1, counts.awaiting_input + 1),
            Err(error) => complain(&error.to_string()),
        }
    }

    /// Waits until each command has its line. It may then outlive us.
    pub fn finish(&self, deadline: Instant) {
        drop(self.runs.wait(self.runs.lock(), Some(deadline), &|runs| runs.awaiting_input == 0));
    }
}

/// The command gets none of our streams: stdout is the agent's, and a client may wait for stderr to close.
fn start(command: &str, line: &str) -> io::Result<Child> {
    let mut shell = Command::new(SHELL[0]);
    shell.args([SHELL[1], command]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = shell.spawn()?;
    if let Some(mut input) = child.stdin.take() {
        // A command is free not to read it.
        let _ = input.write_all(line.as_bytes());
    }
    Ok(child)
}

fn see_out(mut child: Child) -> io::Result<()> {
    let deadline = Instant::now() + TIME_TO_RUN;
    while Instant::now() < deadline {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => return Err(io::Error::other(format!("the command failed ({status})"))),
            None => thread::sleep(POLL),
        }
    }
    child.kill()?;
    child.wait()?;
    Err(io::Error::other(format!("the command was ended after {} s", TIME_TO_RUN.as_secs())))
}

fn complain(problem: &str) {
    log::once(problem, &format!("--notify: {problem}"));
}
