//! Decides what `acpscope NAME` means: a command of this binary, one of the debugger's, or an agent to wrap.

use super::Stop;
use crate::platform;
use lexopt::Parser;
use std::ffi::OsStr;
use std::io::IsTerminal;
use std::path::PathBuf;

const DEBUGGER: &str = "acpscope-debugger";

#[derive(Clone, Copy)]
pub enum Binary {
    Proxy,
    Debugger,
}

#[derive(Clone, Copy)]
pub struct Subcommand {
    pub name: &'static str,
    pub binary: Binary,
}

/// The first release took these names for itself.
const RESERVED: [&str; 7] = ["show", "export", "replay", "rerun", "diff", "prune", "doctor"];

/// The first release wrapped a program with one of these names, and an editor may still be set up to have it do so.
const ADDED: &[Subcommand] = &[
    Subcommand { name: "bisect", binary: Binary::Proxy },
    Subcommand { name: "mcp", binary: Binary::Debugger },
    Subcommand { name: "rewind", binary: Binary::Proxy },
    Subcommand { name: "share", binary: Binary::Debugger },
    Subcommand { name: "setup", binary: Binary::Debugger },
    Subcommand { name: "stats", binary: Binary::Debugger },
];

/// Nothing if the word is an option, or an agent to wrap.
pub fn subcommand(word: &OsStr) -> Option<Subcommand> {
    if let Some(name) = RESERVED.into_iter().find(|name| word == *name) {
        return Some(Subcommand { name, binary: Binary::Proxy });
    }
    let added = *ADDED.iter().find(|added| word == added.name)?;
    let is_agent = !std::io::stdin().is_terminal() && on_path(added.name).is_some();
    (!is_agent).then_some(added)
}

/// Runs `acpscope-debugger NAME` with the rest of the arguments, and returns its exit status.
pub fn run_in_debugger(name: &str, mut arguments: Parser) -> Result<i32, Stop> {
    let Some(debugger) = find_debugger() else {
        return Err(Stop::Trouble(format!(
            "`{name}` needs {DEBUGGER}, which is neither beside acpscope nor on the PATH; \
             acpscope's wheel and its `acpscope-full` archive have both programs, \
             and `cargo install --locked --path .` in its source builds both"
        )));
    };
    let mut command = std::process::Command::new(&debugger);
    command.arg(name).args(arguments.raw_args()?);
    platform::hand_over(&mut command)
        .map(platform::exit_code)
        .map_err(|error| Stop::Trouble(format!("cannot run {}: {error}", debugger.display())))
}

pub fn find_debugger() -> Option<PathBuf> {
    let beside = std::env::current_exe().ok().and_then(|own| platform::program_in(own.parent()?, DEBUGGER));
    beside.or_else(|| on_path(DEBUGGER))
}

fn on_path(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).find_map(|folder| platform::program_in(&folder, name))
}
