//! What a call did to files, as seen on the wire or by a snapshot.

use super::text::{one_line, relative};
use crate::acp::{Diff, LineCount};
use crate::conversation::Tool;
use crate::wire::{ChangeStatus, SnapshotChange};
use serde::{Deserialize, Serialize};

const MAX_FILES_IN_A_CALL: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    /// Absent unless the lines were seen and could be counted.
    pub lines: Option<LineCount>,
    /// Only a snapshot says this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<ChangeStatus>,
    /// A diff of the file has no count, so a sum of the others would be too low.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_uncounted_diff: bool,
}

impl FileChange {
    pub fn named(path: &str, folder: Option<&str>) -> FileChange {
        FileChange { path: one_line(&relative(path, folder)), lines: None, status: None, has_uncounted_diff: false }
    }

    fn of_diff(diff: &Diff, folder: Option<&str>) -> FileChange {
        FileChange {
            lines: diff.lines,
            has_uncounted_diff: diff.lines.is_none(),
            ..FileChange::named(&diff.path, folder)
        }
    }

    pub(super) fn in_snapshot(change: &SnapshotChange) -> FileChange {
        let lines = change.added.zip(change.removed).map(|(added, removed)| LineCount { added, removed });
        let named = FileChange::named(&change.path, None);
        FileChange { lines, status: Some(change.status), has_uncounted_diff: lines.is_none(), ..named }
    }

    /// What a snapshot saw happen to it, in a word.
    pub fn status_name(&self) -> Option<&'static str> {
        self.status.map(|status| match status {
            ChangeStatus::Added => "added",
            ChangeStatus::Modified => "modified",
            ChangeStatus::Deleted => "deleted",
        })
    }

    pub(super) fn by_tool(tool: &Tool, folder: Option<&str>) -> Vec<FileChange> {
        let diffs = tool.content.diffs.iter().take(MAX_FILES_IN_A_CALL);
        let shown = diffs.map(|diff| FileChange::of_diff(diff, folder));
        let blind = tool.content.diffs.is_empty() && matches!(tool.kind(), "edit" | "delete" | "move");
        shown.chain(tool.locations.iter().filter(|_| blind).map(|path| FileChange::named(path, folder))).collect()
    }

    pub(super) fn add(&mut self, later: &FileChange) {
        self.has_uncounted_diff |= later.has_uncounted_diff;
        let sum = self.lines.into_iter().chain(later.lines).reduce(LineCount::plus);
        self.lines = sum.filter(|_| !self.has_uncounted_diff);
        self.status = match (self.status, later.status) {
            (Some(ChangeStatus::Added), Some(ChangeStatus::Modified) | None) => self.status,
            (Some(ChangeStatus::Deleted), Some(ChangeStatus::Added)) => Some(ChangeStatus::Modified),
            _ => later.status,
        };
    }
}

impl std::fmt::Display for FileChange {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.path)?;
        self.lines.map_or(Ok(()), |LineCount { added, removed }| write!(f, " +{added} -{removed}"))?;
        f.write_str(if self.status == Some(ChangeStatus::Deleted) { " (deleted)" } else { "" })
    }
}

/// A path may be given from the session's folder in one place, and whole in another.
pub fn is_same_file(a: &str, b: &str) -> bool {
    let ends_with = |long: &str, short: &str| {
        long.strip_suffix(short).is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', '\\']))
    };
    !a.is_empty() && !b.is_empty() && (ends_with(a, b) || ends_with(b, a))
}

/// Paths within the session's folder are relative to it, so two that are both relative must be equal.
pub fn is_same_path(a: &str, b: &str) -> bool {
    a == b || a.starts_with('/') != b.starts_with('/') && is_same_file(a, b)
}
