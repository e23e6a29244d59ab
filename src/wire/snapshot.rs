//! What a tape says of a snapshot of the session's folder. `docs/tapes.md` has the format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub session: String,
    /// The session's folder, as the client named it.
    pub folder: String,
    /// The id of the tree in the folder's repository of snapshots.
    pub tree: String,
    pub reason: SnapshotReason,
    /// The record that called for it. It holds the work of all steps that ended by this one.
    pub record: u64,
    /// The last record that had crossed the wire when the folder had been read. It may hold some of the work of any
    /// step that began by this one.
    pub until: u64,
    /// Against this session's previous snapshot, so absent in the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<SnapshotChange>>,
    #[serde(default)]
    pub changes_omitted: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SnapshotReason {
    TurnStart,
    ToolCall,
    TurnEnd,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SnapshotChange {
    /// Relative to the folder.
    pub path: String,
    pub status: ChangeStatus,
    /// Lines. A binary file has no counts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub removed: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeStatus {
    Added,
    Modified,
    Deleted,
}
