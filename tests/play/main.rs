//! `replay` and `rerun`, through the built binary.
#![cfg(all(unix, feature = "commands"))]

#[path = "../support/mod.rs"]
mod support;

mod fixtures;
mod replay;
mod rerun;
mod tapes;
