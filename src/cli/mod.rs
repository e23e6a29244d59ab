//! Arguments and printing.

#[cfg(feature = "commands")]
mod commands;
#[cfg(feature = "debugger")]
pub mod debugger;
mod options;
mod quantity;
mod wrap;

use crate::log;
use lexopt::Parser;
use std::io::Write;

const COMMANDS: [&str; 7] = ["show", "export", "replay", "rerun", "diff", "prune", "doctor"];

/// Why a command stops early.
pub enum Stop {
    /// Text for stdout, such as help. The status is 0.
    Print(&'static str),
    /// A mistake in the arguments. The status is 2.
    Usage(String),
    /// The command could not do its job. The status is 2, since 1 is a result for some.
    Trouble(String),
}

impl From<lexopt::Error> for Stop {
    fn from(error: lexopt::Error) -> Stop {
        Stop::Usage(error.to_string())
    }
}

impl Stop {
    /// Says it, and returns the exit status. `invocation` is what to ask for help.
    fn report(self, invocation: &str) -> i32 {
        match self {
            Stop::Print(text) => return i32::from(std::io::stdout().write_all(text.as_bytes()).is_err()),
            Stop::Usage(problem) => log::say(&format!("{problem} (see `{invocation} --help`)")),
            Stop::Trouble(problem) => log::say(&problem),
        }
        2
    }
}

/// Returns the exit status.
pub fn main() -> i32 {
    let mut arguments = Parser::from_env();
    let first =
        arguments.try_raw_args().and_then(|mut raw| raw.next_if(|word| COMMANDS.iter().any(|name| word == *name)));
    let status = match first.as_ref().and_then(|name| name.to_str()) {
        None => wrap::run(arguments).unwrap_or_else(|stop| stop.report("acpscope")),
        #[cfg(feature = "commands")]
        Some(name) => commands::run(name, arguments).unwrap_or_else(|stop| stop.report(&format!("acpscope {name}"))),
        #[cfg(not(feature = "commands"))]
        Some(name) => Stop::Trouble(format!("this build has no `{name}` (the `commands` feature)")).report("acpscope"),
    };
    log::flush();
    status
}
