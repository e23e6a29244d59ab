//! Tapes and spans become events here. Both go through `steps`, so one connection gives the same ids either way.

mod failures;
mod filing;
mod follow;
mod foreign;
mod otlp;
mod own_spans;
mod reading;
mod span;
mod steps;
mod tape;
mod tape_file;
mod upload;

pub use failures::tapes_wait_for_room;
pub use follow::follow;
pub use otlp::{Encoding, receive_spans};
pub use steps::FAULTS;
pub use upload::{Existing, shelve};
