//! Says when a conversation calls for a snapshot.

use crate::acp;
use crate::conversation::{Detail, Listener, Note, Phase, StepUpdate};
use crate::wire::SnapshotReason;

pub(super) struct SnapshotRequest {
    pub folder: String,
    /// Absent when a session opens. The folder is then read ahead, so that the first turn's snapshot is quick.
    pub occasion: Option<SnapshotOccasion>,
}

pub(super) struct SnapshotOccasion {
    pub session: String,
    pub reason: SnapshotReason,
    pub record: u64,
}

#[derive(Default)]
pub(super) struct SnapshotTriggers {
    pub requests: Vec<SnapshotRequest>,
}

impl Listener for SnapshotTriggers {
    fn hear(&mut self, &StepUpdate { phase, step, detail, .. }: &StepUpdate) {
        let reason = match (phase, detail) {
            (_, Detail::Note(Note::Folder(folder))) => {
                return self.requests.push(SnapshotRequest { folder: folder.clone(), occasion: None });
            }
            (Phase::Opened, Detail::Turn(_)) => SnapshotReason::TurnStart,
            (Phase::Closed, Detail::Turn(_)) => SnapshotReason::TurnEnd,
            (Phase::Closed, Detail::Tool(tool)) if !acp::only_looks(tool.kind()) => SnapshotReason::ToolCall,
            _ => return,
        };
        if let (Some(folder), Some(session)) = (&step.folder, &step.root_session) {
            let record = step.end.unwrap_or(step.start).record;
            let occasion = SnapshotOccasion { session: session.to_string(), reason, record };
            self.requests.push(SnapshotRequest { folder: folder.to_string(), occasion: Some(occasion) });
        }
    }
}
