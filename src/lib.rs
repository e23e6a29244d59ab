//! The inside of the `acpscope` programs. It is a library so that the binaries, tests and fuzzers can share it,
//! and is no public interface. `docs/architecture.md` is the map.
#![doc(hidden)]

pub mod acp;
#[cfg(feature = "commands")]
pub mod agent_log;
pub mod cli;
pub mod conversation;
#[cfg(feature = "debugger")]
pub mod debugger;
#[cfg(feature = "debugger")]
pub mod editor_files;
#[cfg(feature = "guards")]
pub mod guard;
pub mod log;
pub mod monitor;
pub mod otlp;
pub mod platform;
#[cfg(feature = "commands")]
pub mod prices;
pub mod privacy;
pub mod proxy;
#[cfg(feature = "commands")]
pub mod session;
#[cfg(feature = "debugger")]
pub mod setup;
#[cfg(feature = "snapshots")]
pub mod snapshot;
pub mod spool;
pub mod tape;
pub mod telemetry;
pub mod wire;
