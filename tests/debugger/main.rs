//! The debugger's server, tested on the built binary.
#![cfg(all(unix, feature = "debugger"))]

#[path = "../support/debugger.rs"]
mod debugger;
#[path = "../support/mod.rs"]
mod support;

mod dialects;
mod events;
mod guards;
mod page;
mod replay;
mod sources;
mod storage;
mod stream;
