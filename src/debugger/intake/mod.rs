//! Tapes and spans are read into the store here. One connection gives the same ids either way.

mod arrivals;
mod duplicates;
mod failures;
mod folder_watch;
mod follow;
mod foreign;
mod history;
mod history_session;
mod identity;
mod log_import;
mod otlp;
mod own_spans;
mod revivals;
mod span;
mod tape;
mod tape_file;
mod tape_import;
mod upload;
mod writer;

pub use failures::tapes_wait_for_room;
pub use follow::{FollowedFolder, follow};
pub use history::{Depth, follow_agent_history, read_agent_history};
pub use otlp::{Encoding, receive_spans};
pub use tape_import::ABANDONED_AFTER;
pub use upload::{Existing, is_uploaded, store_upload};
