//! What `show` prints, tested on the built binary.
#![cfg(all(unix, feature = "commands"))]

#[path = "../support/mod.rs"]
mod support;

mod agent_logs;
mod calls;
mod diff;
mod edits;
mod figures;
mod findings;
mod forms;
mod gate;
mod other_logs;
#[cfg(feature = "prices")]
mod prices;
mod quiet_faults;
mod right_answers;
mod script;
mod snapshots;
#[cfg(feature = "prices")]
mod waste;
mod waterfall;

use support::{Finished, acpscope, run};

/// Runs the binary in the repository, with stdout 80 columns wide.
fn call(arguments: &[&str]) -> Finished {
    run(acpscope().args(arguments).env("COLUMNS", "80").current_dir(env!("CARGO_MANIFEST_DIR")), b"")
}

fn shown(tape: &str, flags: &[&str]) -> serde_json::Value {
    serde_json::from_str(call(&[&["show", "--json", tape], flags].concat()).text()).unwrap()
}
