//! Export, tested on the built binary against collectors that the tests start on loopback.
//! Tests wait on conditions and put only lower bounds on time, so load cannot fail them.
#![cfg(unix)]

#[path = "../contract/dialogue.rs"]
#[allow(dead_code, reason = "each test crate uses its own part")]
mod dialogue;
#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "commands")]
mod doctor;
#[cfg(feature = "commands")]
mod encodings;
mod failures;
mod file;
#[cfg(feature = "commands")]
mod http_proxy;
mod outage;
mod privacy;
mod session;
#[cfg(feature = "commands")]
mod settings;
