//! Tapes and spans become events here. Both go through `steps`, so one connection gives the same ids either way.

mod filing;
mod follow;
mod foreign;
mod otlp;
mod own_spans;
mod reading;
mod span;
mod steps;
mod tape;
mod upload;

pub use follow::follow;
pub use otlp::{Encoding, receive_spans};
pub use steps::FAULTS;
pub use upload::shelve;
