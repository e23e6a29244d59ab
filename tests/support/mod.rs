//! What the black-box test crates share: the built binary, a guard for a running one, and a collector.
#![allow(dead_code, unused_imports, reason = "each test crate uses its own part")]

pub mod agent_logs;
pub mod other_logs;
mod process;
mod sink;
mod terminal;

pub use process::{Finished, Running, run};
pub use sink::{Answer, Closed, Request, Sink, Vacant, attribute};
pub use terminal::open_terminal;

use std::process::Command;
use std::time::{Duration, Instant};

/// Far longer than anything takes on a loaded machine: only a hang reaches it.
pub const DEADLINE: Duration = Duration::from_secs(60);

pub const ACPSCOPE: &str = env!("CARGO_BIN_EXE_acpscope");

/// The binary, with `PATH` as its whole environment, so that no `OTEL_*` or proxy setting of the developer's
/// reaches it. The caller names an endpoint of its own, or passes `--no-export`.
pub fn acpscope() -> Command {
    bare(ACPSCOPE)
}

pub fn bare(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command
}

/// `acpscope OPTIONS -- sh -c SCRIPT`.
pub fn wrap(options: &[&str], script: &str) -> Command {
    let mut command = acpscope();
    command.args(options).args(["--", "sh", "-c", script]);
    command
}

#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < DEADLINE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
