//! Windows has no signals to pass on: a console's Ctrl+C reaches the agent directly.

use super::Caught;
use std::ffi::{OsStr, c_void};
use std::fs::{File, OpenOptions};
use std::io;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle, RawHandle};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::ptr::null_mut;
use std::thread::JoinHandle;
use std::time::Duration;

pub const TERMINATE: i32 = 15;
pub const KILL: i32 = 9;
pub const EXIT_POLL: Option<Duration> = Some(Duration::from_millis(100));
pub const OPENER: &str = "explorer";

#[link(name = "kernel32")]
unsafe extern "system" {
    fn CancelIoEx(file: RawHandle, overlapped: *mut c_void) -> i32;
    fn CloseHandle(handle: RawHandle) -> i32;
    fn SetStdHandle(which: u32, handle: RawHandle) -> i32;
    fn PeekNamedPipe(
        pipe: RawHandle,
        buffer: *mut c_void,
        size: u32,
        read: *mut u32,
        available: *mut u32,
        left: *mut u32,
    ) -> i32;
}

/// The standard library tries only `.exe`, but `npx` and its kin are `.cmd` shims.
pub fn command(program: &OsStr) -> Command {
    let path = Path::new(program);
    let found = if path.components().count() > 1 {
        with_runnable_extension(path)
    } else {
        // An empty entry, as a trailing `;` leaves, would find a program in the folder that the agent works in.
        std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .filter(|folder| !folder.as_os_str().is_empty())
            .find_map(|folder| with_runnable_extension(&folder.join(path)))
    };
    Command::new(found.as_deref().unwrap_or(path))
}

/// Not `PATHEXT`, which also lists kinds that only a shell can start, such as `.js`.
fn with_runnable_extension(path: &Path) -> Option<PathBuf> {
    [".com", ".exe", ".bat", ".cmd"]
        .into_iter()
        .map(|extension| PathBuf::from([path.as_os_str(), OsStr::new(extension)].join(OsStr::new(""))))
        .find(|candidate| candidate.is_file())
}

/// Starts a child that dies with this process.
pub fn spawn(command: &mut Command) -> io::Result<Child> {
    super::windows_job::end_children_with_us();
    command.spawn()
}

pub fn hand_over(command: &mut Command) -> io::Result<ExitStatus> {
    command.status()
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}

pub fn signal(child: &mut Child, _signal: i32) {
    let _ = child.kill();
}

pub struct SignalWatch;

impl SignalWatch {
    pub fn install() -> io::Result<SignalWatch> {
        Ok(SignalWatch)
    }

    pub fn run(self, _report: impl Fn(Caught)) {}
}

fn standard_handle(number: i32) -> RawHandle {
    match number {
        0 => io::stdin().as_raw_handle(),
        1 => io::stdout().as_raw_handle(),
        _ => io::stderr().as_raw_handle(),
    }
}

pub fn standard_stream(number: i32) -> io::Result<File> {
    // SAFETY: a standard handle is open or null, and either may be borrowed.
    unsafe { BorrowedHandle::borrow_raw(standard_handle(number)) }.try_clone_to_owned().map(File::from)
}

pub fn close_standard_stream(number: i32) {
    let handle = standard_handle(number);
    // SAFETY: the handle is taken out of the process's table before it is closed.
    unsafe {
        SetStdHandle((-10 - number) as u32, null_mut());
        CloseHandle(handle);
    }
}

pub fn pipe_file(pipe: impl Into<OwnedHandle>) -> File {
    File::from(pipe.into())
}

pub fn wait_until_ready(_file: &File, _to_write: bool) {
    std::thread::sleep(Duration::from_millis(1));
}

pub fn bytes_in_pipe(pipe: &File) -> usize {
    let mut available = 0;
    // SAFETY: with no buffer, only `available` is written.
    unsafe { PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &mut available, null_mut()) };
    available as usize
}

pub fn interrupt_read(pipe: &File, _reader: &JoinHandle<()>) {
    // SAFETY: the handle is open.
    unsafe { CancelIoEx(pipe.as_raw_handle(), null_mut()) };
}

/// Files inherit the access list of the user's profile.
pub fn private_file() -> OpenOptions {
    OpenOptions::new()
}

/// Having it open for writing is mark enough, and a lock would keep readers out.
pub fn mark_in_use(_file: &File) {}

pub fn is_in_use(path: &Path) -> bool {
    const SHARE_READ: u32 = 1;
    const SHARING_VIOLATION: i32 = 32;
    let opened = std::os::windows::fs::OpenOptionsExt::share_mode(OpenOptions::new().read(true), SHARE_READ).open(path);
    opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
}

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    std::fs::create_dir_all(path)
}

pub(super) fn default_folder(_under_home: &str) -> PathBuf {
    let folder = std::env::var_os("LOCALAPPDATA").filter(|folder| !folder.is_empty());
    folder.map_or_else(std::env::temp_dir, PathBuf::from)
}

pub fn return_freed_memory() {}

pub fn survive_file_size_limit() {}

pub fn host_name() -> Option<String> {
    std::env::var("COMPUTERNAME").ok()
}

pub fn terminal_width() -> Option<usize> {
    None
}

/// The file in `folder` that running `name` would start.
pub fn program_in(folder: &Path, name: &str) -> Option<std::path::PathBuf> {
    let mut paths = ["exe", "com", "cmd", "bat"].into_iter().map(|ending| folder.join(name).with_extension(ending));
    paths.find(|path| path.is_file())
}

/// The local zone is not read here, so days are those of UTC.
pub fn utc_offset(_seconds: i64) -> i64 {
    0
}
