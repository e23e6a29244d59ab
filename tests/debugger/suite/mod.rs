//! The tests that hold on every engine. `tests/postgres` runs them too.

mod dialects;
mod events;
mod guards;
mod keys;
mod page;
mod replay;
mod retention;
mod sources;
mod stream;
