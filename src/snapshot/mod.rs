//! Snapshots of a session's folder, kept with `git` in repositories of our own. `docs/snapshots.md` is the manual.

mod recorder;
mod recorder_thread;
mod recorder_triggers;
mod repository;
mod repository_prune;
mod repository_take;
mod repository_trees;

pub use recorder::SnapshotRecorder;
pub use repository::{BlobId, SnapshotError, SnapshotRepository, TreeId, native_path};
pub use repository_prune::free_snapshots_without_tape;
pub use repository_take::{LeftOut, MAX_FILE_SIZE, MAX_FILES, TakenSnapshot};
pub use repository_trees::{FileMode, StoredFile, TreeChange, TreeEntry};
