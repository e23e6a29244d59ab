//! `rewind`, `bisect` and `rerun --from-turn`, through the built binary.
#![cfg(all(unix, feature = "snapshots"))]

#[path = "../support/mod.rs"]
mod support;

mod bisect;
mod branch;
mod in_place;
mod into;
mod lost_work;
mod newest;
mod recording;
mod round_trip;
