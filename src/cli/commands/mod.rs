//! The subcommands.

mod agent_logs;
mod diff;
mod diff_folders;
mod doctor;
mod export;
mod live_agent;
mod logged_telemetry;
mod pipes;
mod prune;
mod replay;
mod rerun;
mod show;
mod tape_turns;
mod tapes;
pub(super) mod terminal;

use super::Stop;
use lexopt::Parser;

pub fn run(name: &str, arguments: Parser) -> Result<i32, Stop> {
    match name {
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
