//! The pure core, from a tape to its spans. `UPDATE_EXPECT=1` rewrites the expected trees; read each change.
#![cfg(feature = "commands")]

mod agents;
mod air;
mod any_order;
mod cases;
mod context;
mod cuts;
mod harness;
mod hostile_input;
mod limits;
mod line_count;
mod metrics;
mod orders;
mod privacy;
mod secrets_in_text;
mod sessions;
mod shortcuts;
mod telemetry;
mod tools;
mod tree;
mod turns;
mod v2;
