//! The tests that hold on every engine. `tests/postgres` runs them too.

mod connections;
mod cut_diffs;
mod dialects;
mod events;
pub mod formats;
mod fuzz;
mod guards;
mod keys;
pub mod mcp;
mod other_logs;
mod otlp;
mod page;
mod page_views;
mod public_url;
mod rendering;
mod replay;
mod retention;
mod round_trip;
mod search;
mod snapshots;
mod sources;
mod stats;
mod stream;
mod turns;
