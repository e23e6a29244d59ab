//! The options of the commands that read new tapes into the database, and then answer from it.

use super::database;
use crate::agent_log::LogPlaces;
use crate::cli::{Stop, options};
use crate::debugger::{Depth, LocalSources};
use crate::tape;
use lexopt::{Arg, Parser};
use std::path::PathBuf;

/// A macro, so that `concat!` can put it into a command's help.
macro_rules! source_options_help {
    () => {
        "      --db PATH|URL      the debugger's database [$ACPSCOPE_DB, or $XDG_DATA_HOME/acpscope/debugger.db]
      --tape-dir DIR     the tapes to read [$XDG_STATE_HOME/acpscope/tapes]
      --prices FILE      newer or private prices, for the estimates
      --agent-history    also read the sessions in Claude's and Codex's own logs that have no tape
      --agent-home DIR   look for the agents' own logs here, in place of the home folder
      --no-agent-logs    do not read the agents' own logs
  -h, --help
"
    };
}
pub(super) use source_options_help;

pub struct SourceOptions {
    pub database: PathBuf,
    tape_folder: Option<PathBuf>,
    agent_logs: LogPlaces,
    reads_history: bool,
}

impl SourceOptions {
    pub fn new() -> SourceOptions {
        SourceOptions {
            database: database::default_location(),
            tape_folder: None,
            agent_logs: LogPlaces::default(),
            reads_history: false,
        }
    }

    /// Takes the long option of this name, and refuses any other.
    pub fn read(&mut self, name: String, arguments: &mut Parser) -> Result<(), Stop> {
        match name.as_str() {
            "db" => self.database = options::path(arguments, "--db")?,
            "tape-dir" => self.tape_folder = Some(options::path(arguments, "--tape-dir")?),
            "prices" => options::use_prices(arguments)?,
            "agent-history" => self.reads_history = true,
            "agent-home" => self.agent_logs = options::agent_home(arguments)?,
            "no-agent-logs" => self.agent_logs = LogPlaces::Nowhere,
            unknown => return Err(Arg::Long(unknown).unexpected().into()),
        }
        Ok(())
    }

    /// `depth` is how much the command needs of the agents' history.
    pub fn sources(&self, depth: Depth) -> Result<LocalSources, Stop> {
        super::check_history(self.reads_history, &self.agent_logs)?;
        if let Some(folder) = self.tape_folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Stop::Trouble(format!("--tape-dir {}: there is no such folder", folder.display())));
        }
        let tape_folder = std::path::absolute(self.tape_folder.clone().unwrap_or_else(tape::default_folder));
        Ok(LocalSources {
            tape_folder: tape_folder.map_err(|error| Stop::Trouble(error.to_string()))?,
            agent_logs: self.agent_logs.clone(),
            history: self.reads_history.then_some(depth),
        })
    }
}
