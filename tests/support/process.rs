//! A child that cannot hang a test or outlive it.

use super::DEADLINE;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};

/// One server may see a test through every fixture, so this is several waits long.
const LONGEST_LIFE: std::time::Duration = DEADLINE.saturating_mul(5);

/// Feeds `input` to the command, closes its stdin and waits for it.
pub fn run(command: &mut Command, input: &[u8]) -> Finished {
    let mut running = Running::start(command);
    let mut stdin = running.take_stdin();
    thread::scope(|scope| {
        // A command is free to exit without reading.
        scope.spawn(move || _ = stdin.write_all(input));
        running.finish()
    })
}

#[derive(Debug)]
pub struct Finished {
    /// Absent if the process itself died of a signal.
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Finished {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }
}

/// The leader of a new process group, as an editor starts its agent. The group is killed on drop or at the deadline.
pub struct Running {
    child: Child,
    stdout: Option<BufReader<ChildStdout>>,
    stderr: Option<JoinHandle<Vec<u8>>>,
    watchdog: Option<(Sender<()>, JoinHandle<bool>)>,
}

impl Running {
    pub fn start(command: &mut Command) -> Running {
        Running::start_with(command, Stdio::piped(), Stdio::piped())
    }

    pub fn start_with(command: &mut Command, stdin: impl Into<Stdio>, stdout: impl Into<Stdio>) -> Running {
        // SAFETY: the hook calls only `signal`, which is async-signal-safe.
        unsafe { command.pre_exec(heed_signals) };
        let mut child = command.process_group(0).stdin(stdin).stdout(stdout).stderr(Stdio::piped()).spawn().unwrap();
        // Closes our copies of the child's ends.
        command.stdin(Stdio::null()).stdout(Stdio::null());

        let mut stderr = child.stderr.take().unwrap();
        let stderr = thread::spawn(move || read_all(&mut stderr));
        let (group, (leash, dropped)) = (child.id() as i32, mpsc::channel());
        let watchdog = thread::spawn(move || {
            let hung = dropped.recv_timeout(LONGEST_LIFE) == Err(RecvTimeoutError::Timeout);
            // SAFETY: no memory is involved. The leader is reaped only after this thread ends, so the id is still ours.
            unsafe { libc::killpg(group, libc::SIGKILL) };
            hung
        });
        let stdout = child.stdout.take().map(BufReader::new);
        Running { child, stdout, stderr: Some(stderr), watchdog: Some((leash, watchdog)) }
    }

    pub fn pid(&self) -> i32 {
        self.child.id() as i32
    }

    /// Signals this process alone, not its group.
    pub fn signal(&self, signal: i32) {
        // SAFETY: no memory is involved.
        assert_eq!(unsafe { libc::kill(self.pid(), signal) }, 0);
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn take_stdin(&mut self) -> ChildStdin {
        self.child.stdin.take().unwrap()
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    pub fn close_stdout(&mut self) {
        self.stdout = None;
    }

    #[track_caller]
    pub fn read(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.stdout.as_mut().unwrap().read_exact(&mut bytes).unwrap();
        bytes
    }

    /// The next line of stdout, without its newline.
    #[track_caller]
    pub fn line(&mut self) -> String {
        self.stdout.as_mut().unwrap().lines().next().expect("stdout ended").unwrap()
    }

    /// Waits for the exit, leaving stdin as it is and the process unreaped.
    pub fn wait(&self) -> Option<i32> {
        // SAFETY: zeroes are a valid `siginfo_t`, and a successful `waitid` fills in its status.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            assert_eq!(libc::waitid(libc::P_PID, self.child.id(), &mut info, libc::WEXITED | libc::WNOWAIT), 0);
            (info.si_code == libc::CLD_EXITED).then(|| info.si_status())
        }
    }

    /// Reads the rest of stdout and waits for the exit, leaving stdin as it is.
    pub fn finish(mut self) -> Finished {
        let stdout = self.stdout.as_mut().map(read_all).unwrap_or_default();
        let (code, stderr) = (self.wait(), self.stderr.take().unwrap());
        drop(self);
        Finished { code, stdout, stderr: String::from_utf8_lossy(&stderr.join().unwrap()).into() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let (leash, watchdog) = self.watchdog.take().unwrap();
        drop(leash);
        let hung = watchdog.join().unwrap();
        self.child.wait().unwrap();
        assert!(!hung || thread::panicking(), "the process was still needed after {DEADLINE:?}, and was killed");
    }
}

/// Tests that run under `nohup` or as a background job would pass on signals that are ignored.
fn heed_signals() -> std::io::Result<()> {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
        // SAFETY: no handler is installed.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
    Ok(())
}

fn read_all(source: &mut impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).unwrap();
    bytes
}
