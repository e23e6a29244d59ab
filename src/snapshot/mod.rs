//! Snapshots of a session's folder, kept with `git` in repositories of our own. `docs/snapshots.md` is the manual.

mod recorder;
mod recorder_thread;
mod recorder_triggers;
mod repository;
mod repository_prune;
mod repository_take;
mod repository_trees;
mod restore;
mod rewind_journal;
mod rewind_plan;
mod stored_bytes;
mod timeline;
mod work_folder;

pub use recorder::SnapshotRecorder;
pub use repository::{BlobId, SnapshotError, SnapshotRepository, TreeId, native_path};
pub use repository_prune::free_snapshots_without_tape;
pub use repository_take::{LeftOut, MAX_FILE_SIZE, MAX_FILES, TakenSnapshot};
pub use repository_trees::{FileMode, StoredFile, TreeChange, TreeEntry};
pub use restore::{KeptFile, RestoreReport};
pub use rewind_journal::RewindJournal;
pub use rewind_plan::{RewindPlan, RewindRequest};
pub use timeline::{Timeline, TimelinePoint};
pub use work_folder::WorkFolder;
