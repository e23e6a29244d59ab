//! The agent that `rerun` talks to: its process, and the record of all that passes.

use super::pipes::{BACKLOG, Stopwatch, read_lines};
use crate::cli::Stop;
use crate::privacy::Scrubber;
use crate::tape::play::MemoryTape;
use crate::tape::{DEFAULT_MAX_SIZE, Header, Recorder};
use crate::wire::{Entry, Micros, Record, Side};
use crate::{log, platform, proxy};
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::{Duration, Instant};

/// The exit is polled for, since a grandchild may hold the pipes open.
const POLL: Duration = Duration::from_millis(20);
/// Time for the last output of an agent that has exited.
const LAST_WORDS: Micros = 500_000;
const TAPE_FLUSH: Duration = Duration::from_secs(10);

enum Said {
    Stdout(Option<Vec<u8>>),
    Stderr(Option<Vec<u8>>),
}

pub struct LiveAgent {
    pub clock: Stopwatch,
    child: Child,
    input: Option<Sender<Vec<u8>>>,
    /// The sender is held so that the channel never reports its end.
    output: (SyncSender<Said>, Receiver<Said>),
    stdout_open: bool,
    stderr_open: bool,
    exit: Option<(Micros, i32)>,
    scrubber: Scrubber,
    tape: MemoryTape,
    recorder: Option<Recorder>,
}

impl LiveAgent {
    pub fn start(mut command: Command, mut header: Header, tape_folder: Option<&Path>) -> Result<LiveAgent, Stop> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            platform::spawn(&mut command).map_err(|error| Stop::Trouble(proxy::explain_failure(&command, &error).1))?;
        let (output, (input, unwritten)) = (mpsc::sync_channel(BACKLOG), mpsc::channel::<Vec<u8>>());
        if let (Some(mut stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        {
            // An agent that does not read must not keep us from the time limit.
            std::thread::spawn(move || unwritten.iter().try_for_each(|bytes| stdin.write_all(&bytes)));
            read_lines(stdout, output.0.clone(), Said::Stdout);
            read_lines(stderr, output.0.clone(), Said::Stderr);
        }
        let scrubber = header.prepare_to_record();
        Ok(LiveAgent {
            clock: Stopwatch::start(),
            child,
            input: Some(input),
            output,
            stdout_open: true,
            stderr_open: true,
            exit: None,
            scrubber,
            tape: MemoryTape::new(&header),
            recorder: tape_folder.map(|folder| Recorder::start(folder, &header, DEFAULT_MAX_SIZE)),
        })
    }

    pub fn send(&mut self, lines: Vec<u8>) {
        for bytes in lines.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
            self.record(Entry::Line { from: Side::Client, bytes, eol: true });
        }
        self.input.as_ref().map(|input| input.send(lines));
    }

    /// Waits a little, and not beyond `due`, for a line of stdout. It comes with its secrets replaced, as on a tape.
    pub fn listen(&mut self, due: Option<Micros>) -> Option<String> {
        if self.exit.is_none() {
            let status = self.child.try_wait().map_or(Some(1), |status| status.map(platform::exit_code));
            self.exit = status.map(|status| (self.clock.now(), status));
        }
        match self.output.1.recv_timeout(self.clock.until(due).min(POLL)).ok()? {
            Said::Stdout(Some(bytes)) => {
                return Some(self.record(Entry::Line { from: Side::Agent, bytes: &bytes, eol: true }));
            }
            Said::Stdout(None) => self.stdout_open = false,
            Said::Stderr(Some(bytes)) => {
                self.record(Entry::Stderr { bytes: &bytes, eol: true });
                _ = std::io::stderr().write_all(&[&bytes[..], b"\n"].concat());
            }
            Said::Stderr(None) => self.stderr_open = false,
        }
        None
    }

    pub fn has_left(&self) -> bool {
        !self.stdout_open || self.is_long_gone()
    }

    /// Closes the agent's input and sees it out. Returns its status and the run's tape.
    pub fn end(mut self) -> (i32, MemoryTape) {
        // On a tape, an exit with no end of input before it is the agent's own doing.
        if !self.has_left() {
            self.record(Entry::Eof(Side::Client));
        }
        self.input = None;
        for (wait, signal) in [(proxy::TERMINATE_AFTER, platform::TERMINATE), (proxy::KILL_AFTER, platform::KILL)] {
            let due = self.clock.now() + wait.as_micros() as Micros;
            while self.exit.is_none() && self.clock.now() < due {
                self.listen(Some(due));
            }
            if self.exit.is_none() {
                self.record(Entry::Signal(signal));
                platform::signal(&mut self.child, signal);
            }
        }
        while self.exit.is_none() || (self.stdout_open || self.stderr_open) && !self.is_long_gone() {
            self.listen(None);
        }
        let status = self.exit.map_or(1, |(_, status)| status);
        self.record(Entry::Exit(status));
        if let Some(recorder) = &mut self.recorder
            && recorder.finish(Instant::now() + TAPE_FLUSH)
        {
            log::say(&format!("rerun: recorded {}", recorder.path.display()));
        }
        (status, self.tape)
    }

    fn is_long_gone(&self) -> bool {
        self.exit.is_some_and(|(at, _)| self.clock.now() > at + LAST_WORDS)
    }

    /// Returns the line as it was recorded.
    fn record(&mut self, entry: Entry) -> String {
        self.scrubber.record(Record { t: self.clock.now(), entry }, |record, text| {
            self.tape.write(record);
            if let Some(recorder) = &mut self.recorder {
                recorder.write(record);
                recorder.flush();
            }
            text.to_owned()
        })
    }
}
