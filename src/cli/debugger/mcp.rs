//! `acpscope mcp`

use super::database;
use super::sources::{SourceOptions, source_options_help};
use crate::cli::Stop;
use crate::debugger::mcp::{self, Recordings};
use crate::debugger::{Depth, Problem, Store};
use crate::{log, platform};
use lexopt::{Arg, Parser};
use std::io::{self, ErrorKind, IsTerminal};
use std::path::Path;

const HELP: &str = concat!(
    "\
Lets an agent ask why an earlier run failed, was slow or was expensive. It is a read-only MCP server on stdin and stdout,
which the agent starts. It reads new tapes as it is asked, and needs no running debugger.

Usage: acpscope mcp [OPTIONS]

To register it:
  claude mcp add --scope user acpscope -- acpscope-debugger mcp
  codex mcp add acpscope -- acpscope-debugger mcp

Options:
",
    source_options_help!()
);

pub fn run(mut arguments: Parser) -> Result<(), Stop> {
    let mut source_options = SourceOptions::new();
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            Arg::Long(name) => source_options.read(name.into(), &mut arguments)?,
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    let sources = source_options.sources(Depth::Events)?;
    if io::stdin().is_terminal() {
        log::say(
            "this is an MCP server, which waits for an agent's requests; `acpscope mcp --help` says how to register it",
        );
    }
    platform::survive_file_size_limit();
    platform::return_freed_memory();
    let recordings = Recordings::new(Box::new(move || open_store(&source_options.database)), sources);
    match mcp::serve(io::stdin().lock(), io::stdout().lock(), recordings) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Stop::Trouble(error.to_string())),
        _ => Ok(()),
    }
}

/// The trouble goes to the agent as a tool's error, since few users see a server's stderr.
fn open_store(location: &Path) -> Result<Store, Problem> {
    match database::open(location) {
        Ok((store, _)) => Ok(store),
        Err(Stop::Usage(trouble) | Stop::Trouble(trouble)) => Err(Problem::new(503, trouble)),
        Err(Stop::Print(text)) => Err(Problem::new(503, text)),
    }
}
