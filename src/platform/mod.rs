//! All that differs between operating systems.

#[cfg(feature = "debugger")]
mod app_folders;
#[cfg(feature = "snapshots")]
#[cfg_attr(unix, path = "unix_files.rs")]
#[cfg_attr(windows, path = "windows_files.rs")]
pub mod files;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;
#[cfg(windows)]
mod windows_job;

#[cfg(feature = "debugger")]
pub use app_folders::*;
pub use os::*;

use std::hash::{BuildHasher, Hasher, RandomState};
use std::path::PathBuf;
use std::time::SystemTime;

/// What a signal to the proxy means.
#[derive(Clone, Copy, Debug)]
pub enum Caught {
    /// A request that the agent end, such as SIGTERM.
    Stop(i32),
    /// A signal whose meaning is the agent's own, such as SIGUSR1. The connection goes on.
    Other(i32),
    /// Nothing to pass on, but the agent may have exited.
    Wake,
}

/// The standard library seeds each `RandomState` from the operating system.
pub fn random() -> u64 {
    RandomState::new().build_hasher().finish()
}

pub fn random_id() -> [u8; 16] {
    (u128::from(random()) << 64 | u128::from(random())).to_be_bytes()
}

pub fn unix_micros(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

/// `acpscope` under the folder that an XDG variable names, or under that variable's default.
pub fn user_folder(variable: &str, under_home: &str) -> PathBuf {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    named.unwrap_or_else(|| default_folder(under_home)).join("acpscope")
}
