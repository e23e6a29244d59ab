//! Arguments and printing.

#[cfg(feature = "commands")]
mod commands;
#[cfg(feature = "debugger")]
pub mod debugger;
mod dispatch;
mod guard_flags;
mod options;
mod quantity;
mod wrap;

use crate::log;
use dispatch::{Binary, Subcommand};
use lexopt::Parser;
use std::io::Write;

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
    let subcommand = arguments.try_raw_args().and_then(|mut raw| {
        let subcommand = dispatch::subcommand(raw.peek()?)?;
        raw.next();
        Some(subcommand)
    });
    let status = match subcommand {
        None => wrap::run(arguments).unwrap_or_else(|stop| stop.report("acpscope")),
        Some(it) => run(it, arguments).unwrap_or_else(|stop| stop.report(&format!("acpscope {}", it.name))),
    };
    log::flush();
    status
}

fn run(Subcommand { name, binary }: Subcommand, arguments: Parser) -> Result<i32, Stop> {
    match binary {
        Binary::Debugger => dispatch::run_in_debugger(name, arguments),
        #[cfg(feature = "commands")]
        Binary::Proxy => commands::run(name, arguments),
        #[cfg(not(feature = "commands"))]
        Binary::Proxy => Err(Stop::Trouble(format!("this build has no `{name}` (the `commands` feature)"))),
    }
}
