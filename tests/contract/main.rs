//! The process contract, tested on the built binary: a wrapped agent behaves as if it had been started directly.
//! Agents are `sh` scripts. Tests wait on conditions and put only lower bounds on time, so load cannot fail them.
#![cfg(unix)]

#[path = "../support/mod.rs"]
mod support;

mod arguments;
mod bytes;
mod dialogue;
mod environment;
mod exit;
mod export;
mod guards;
mod secrets;
mod signals;
mod storage;
mod tapes;

/// An agent that is observed, though nothing leaves the process.
fn agent(script: &str) -> std::process::Command {
    support::wrap(&["--otlp-file", "/dev/null"], script)
}

/// Keeps a shell alive, in steps short enough for its traps to run.
const IDLE: &str = "while :; do sleep 0.05; done";
