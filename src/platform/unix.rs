//! Linux, macOS and their kin.

use super::Caught;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use std::ffi::{CStr, OsStr};
use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::os::unix::thread::JoinHandleExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::thread::JoinHandle;
use std::time::Duration;

pub const TERMINATE: i32 = SIGTERM;
pub const KILL: i32 = SIGKILL;

/// The child's exit is signalled, so it need not be polled for.
pub const EXIT_POLL: Option<Duration> = None;

pub fn command(program: &OsStr) -> Command {
    Command::new(program)
}

/// Starts a child that, on Linux, dies with the thread that calls this.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    #[cfg(target_os = "linux")]
    {
        let parent = std::process::id() as libc::pid_t;
        // SAFETY: these three calls are async-signal-safe and touch no memory.
        unsafe {
            command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, SIGKILL);
                if libc::getppid() != parent {
                    libc::raise(SIGKILL);
                }
                Ok(())
            });
        }
    }
    command.spawn()
}

/// Becomes the command. Returns only if that fails.
pub fn hand_over(command: &mut Command) -> io::Result<ExitStatus> {
    Err(command.exec())
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1)
}

/// The child must not have been waited for, or its id may be another's.
pub fn signal(child: &mut Child, signal: i32) {
    // SAFETY: a plain system call.
    unsafe { libc::kill(child.id() as libc::pid_t, signal) };
}

const STOP_SIGNALS: [i32; 4] = [SIGTERM, SIGINT, SIGHUP, SIGQUIT];
/// These report a resource limit that the proxy itself has reached, which must not end the agent.
const LIMIT_SIGNALS: [i32; 2] = [libc::SIGXFSZ, libc::SIGXCPU];

/// The remaining signals that end a process by default, except those that report a fault in its own code.
fn other_signals() -> Vec<i32> {
    let signals = [
        libc::SIGUSR1,
        libc::SIGUSR2,
        libc::SIGALRM,
        libc::SIGVTALRM,
        libc::SIGPROF,
        libc::SIGABRT,
        #[cfg(target_os = "linux")]
        libc::SIGIO,
        #[cfg(target_os = "linux")]
        libc::SIGPWR,
        #[cfg(all(target_os = "linux", not(any(target_arch = "mips", target_arch = "mips64"))))]
        libc::SIGSTKFLT,
    ];
    let signals = signals.into_iter();
    #[cfg(target_os = "linux")]
    let signals = signals.chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
    signals.collect()
}

pub struct SignalWatch(Signals);

impl SignalWatch {
    /// A signal that we were told to ignore, as by `nohup`, stays ignored, and so the agent inherits that.
    pub fn install() -> io::Result<SignalWatch> {
        let signals = Signals::new([SIGCHLD])?;
        for signal in STOP_SIGNALS.into_iter().chain(LIMIT_SIGNALS).chain(other_signals()) {
            if !is_ignored(signal) {
                // An emulator keeps some signals for itself, which is no reason not to run the agent.
                let _ = signals.add_signal(signal);
            }
        }
        Ok(SignalWatch(signals))
    }

    pub fn run(mut self, report: impl Fn(Caught)) {
        for signal in self.0.forever() {
            if STOP_SIGNALS.contains(&signal) {
                report(Caught::Stop(signal));
            } else if signal == SIGCHLD || LIMIT_SIGNALS.contains(&signal) {
                report(Caught::Wake);
            } else {
                report(Caught::Other(signal));
            }
        }
    }
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: with a null new action, `sigaction` only fills in the old one, for which all zeros is valid.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Our stdin (0), stdout (1) or stderr (2), unbuffered.
pub fn standard_stream(number: i32) -> io::Result<File> {
    // SAFETY: the new descriptor is ours alone.
    match unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 3) } {
        -1 => Err(io::Error::last_os_error()),
        copy => Ok(unsafe { File::from_raw_fd(copy) }),
    }
}

/// Lets the other end of a standard stream see it close. The number stays taken, so that no file lands on it.
pub fn close_standard_stream(number: i32) {
    if let Ok(nothing) = OpenOptions::new().read(true).write(true).open("/dev/null").or_else(|_| File::open("/")) {
        // SAFETY: a plain system call on open descriptors.
        unsafe { libc::dup2(nothing.as_raw_fd(), number) };
    }
}

pub fn pipe_file(pipe: impl Into<OwnedFd>) -> File {
    File::from(pipe.into())
}

/// Clients may hand us non-blocking streams, and their mode is not ours to change.
pub fn wait_until_ready(file: &File, to_write: bool) {
    let mut watched =
        libc::pollfd { fd: file.as_raw_fd(), events: if to_write { libc::POLLOUT } else { libc::POLLIN }, revents: 0 };
    // SAFETY: one valid `pollfd`.
    unsafe { libc::poll(&mut watched, 1, -1) };
}

pub fn bytes_in_pipe(pipe: &File) -> usize {
    let mut count: libc::c_int = 0;
    // SAFETY: FIONREAD writes one int.
    unsafe { libc::ioctl(pipe.as_raw_fd(), libc::FIONREAD, &mut count) };
    count.try_into().unwrap_or(0)
}

/// Ends a read that `reader` is blocked in: the signal restarts it, and by then the pipe no longer blocks.
pub fn interrupt_read(pipe: &File, reader: &JoinHandle<()>) {
    // SAFETY: the descriptor is open, and the thread has not been joined. SIGCHLD has a handler.
    unsafe {
        libc::fcntl(pipe.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK);
        libc::pthread_kill(reader.as_pthread_t() as libc::pthread_t, SIGCHLD);
    }
}

/// Options for a file that only its owner may read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.mode(0o600);
    options
}

/// Marks a file as in use until it is closed, however the process ends. Not every file system can.
pub fn mark_in_use(file: &File) {
    let _ = file.lock();
}

pub fn is_in_use(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

pub(super) fn default_folder(under_home: &str) -> PathBuf {
    let home = std::env::var_os("HOME").filter(|home| !home.is_empty());
    home.map_or_else(std::env::temp_dir, PathBuf::from).join(under_home)
}

/// Makes glibc give large blocks back when they are freed. Left alone, it learns their size and keeps them.
pub fn return_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets a threshold.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}

/// Makes a write past `ulimit -f` fail as one to a full disk does, and not end the process.
pub fn survive_file_size_limit() {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// The program that opens a URL in the user's browser.
pub const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

pub fn host_name() -> Option<String> {
    let mut name = [0u8; 256];
    // SAFETY: the length leaves the last byte zero.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    Some(CStr::from_bytes_until_nul(&name).ok()?.to_str().ok()?.to_owned()).filter(|name| !name.is_empty())
}

pub fn terminal_width() -> Option<usize> {
    // SAFETY: TIOCGWINSZ fills in one `winsize`, for which all zeros is valid.
    unsafe {
        let mut size: libc::winsize = std::mem::zeroed();
        libc::ioctl(1, libc::TIOCGWINSZ, &mut size);
        (size.ws_col > 0).then_some(size.ws_col.into())
    }
}

/// The file in `folder` that running `name` would start.
pub fn program_in(folder: &Path, name: &str) -> Option<std::path::PathBuf> {
    let path = folder.join(name);
    let metadata = path.metadata().ok()?;
    (metadata.is_file() && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 != 0).then_some(path)
}

/// How many seconds the local clock was ahead of UTC, so many seconds after the Unix epoch.
pub fn utc_offset(seconds: i64) -> i64 {
    // SAFETY: all zeros are a valid `tm`, and both pointers are to locals that outlive the call.
    unsafe {
        let mut local: libc::tm = std::mem::zeroed();
        libc::localtime_r(&(seconds as _), &mut local);
        local.tm_gmtoff as _
    }
}
