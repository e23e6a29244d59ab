//! The inside of the `acpscope` programs. It is a library so that the binaries, tests and fuzzers can share it,
//! and is no public interface. `docs/architecture.md` is the map.
#![doc(hidden)]

pub mod acp;
pub mod conversation;
pub mod privacy;
pub mod telemetry;
pub mod wire;
