//! The logs that agents keep on disk, which have each model call exactly. They are only ever read, and never by the
//! live proxy. `docs/agent-logs.md` is the manual.

mod claude;
mod codex;
mod gemini;
#[cfg(feature = "debugger")]
pub mod history;
mod join;
mod log_file;
#[cfg(feature = "debugger")]
pub mod opencode;
mod places;
mod qwen;
mod records;
mod session_log;

pub use join::{LOG_DELAY, LogJoiner, set_exit};
pub use places::{LogKeeper, LogPlaces};
pub use records::{LogRecords, LoggedCall, LoggedExit};
pub use session_log::{LogTrouble, SessionLog};
