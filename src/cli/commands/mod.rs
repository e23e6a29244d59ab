//! The subcommands.

mod agent_logs;
#[cfg(feature = "snapshots")]
mod bisect;
#[cfg(feature = "snapshots")]
mod branch;
mod diff;
mod diff_folders;
mod doctor;
mod export;
mod live_agent;
mod logged_telemetry;
mod pipes;
pub(super) mod progress;
mod prune;
mod replay;
mod rerun;
#[cfg(feature = "snapshots")]
mod rewind;
mod show;
#[cfg(feature = "snapshots")]
mod tape_snapshots;
mod tape_turns;
pub(super) mod tapes;
pub(super) mod terminal;

#[cfg(feature = "debugger")]
pub(super) use show::newest::choose as newest_tape;

use super::Stop;
use lexopt::Parser;

pub fn run(name: &str, arguments: Parser) -> Result<i32, Stop> {
    match name {
        #[cfg(feature = "snapshots")]
        "bisect" => bisect::run(arguments),
        #[cfg(feature = "snapshots")]
        "rewind" => rewind::run(arguments),
        #[cfg(not(feature = "snapshots"))]
        "bisect" | "rewind" => Err(Stop::Trouble(format!("this build has no `{name}` (the `snapshots` feature)"))),
        "diff" => diff::run(arguments),
        "doctor" => doctor::run(arguments),
        "export" => export::run(arguments),
        "prune" => prune::run(arguments),
        "replay" => replay::run(arguments),
        "rerun" => rerun::run(arguments),
        "show" => show::run(arguments),
        _ => unreachable!("`{name}` is not one of this binary's commands"),
    }
}
