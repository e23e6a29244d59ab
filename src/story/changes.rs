//! What a call did to files, as seen on the wire. A command may change others unseen.

use super::words::{one_line, relative};
use crate::acp::Diff;
use crate::conversation::Tool;
use similar::{Algorithm, DiffTag};

/// Comparing takes time in the square of the lines that differ, so a longer stretch counts as replaced whole.
const MAX_COMPARED_LINES: usize = 4_000;
const MAX_FILES_IN_A_CALL: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    pub path: String,
    /// Lines added and removed, if the wire showed them.
    pub lines: Option<(u64, u64)>,
}

impl FileChange {
    pub fn named(path: &str, folder: Option<&str>) -> FileChange {
        FileChange { path: one_line(&relative(path, folder)), lines: None }
    }

    pub(super) fn by_tool(tool: &Tool, folder: Option<&str>) -> Vec<FileChange> {
        let diffs = tool.content.diffs.iter().take(MAX_FILES_IN_A_CALL);
        let shown = diffs.map(|diff| FileChange { lines: count(diff), ..FileChange::named(&diff.path, folder) });
        let blind = tool.content.diffs.is_empty() && matches!(tool.kind(), "edit" | "delete" | "move");
        shown.chain(tool.locations.iter().filter(|_| blind).map(|path| FileChange::named(path, folder))).collect()
    }

    pub(super) fn add(&mut self, later: &FileChange) {
        let both = self.lines.zip(later.lines).map(|(first, then)| (first.0 + then.0, first.1 + then.1));
        self.lines = both.or(self.lines).or(later.lines);
    }
}

impl std::fmt::Display for FileChange {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.path)?;
        self.lines.map_or(Ok(()), |(added, removed)| write!(f, " +{added} -{removed}"))
    }
}

fn count(diff: &Diff) -> Option<(u64, u64)> {
    if let Some(patch) = &diff.patch {
        let marked = |mark: &str, header: &str| {
            patch.lines().filter(|line| line.starts_with(mark) && !line.starts_with(header)).count() as u64
        };
        return Some((marked("+", "+++ "), marked("-", "--- ")));
    }
    let old = Vec::from_iter(diff.old.as_deref().unwrap_or_default().lines());
    let new = Vec::from_iter(diff.new.as_deref()?.lines());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old, new) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    let kept: usize = if old.len() + new.len() > MAX_COMPARED_LINES {
        0
    } else {
        let edits = similar::capture_diff_slices(Algorithm::Myers, old, new);
        edits.iter().filter(|edit| edit.tag() == DiffTag::Equal).map(|edit| edit.old_range().len()).sum()
    };
    Some(((new.len() - kept) as u64, (old.len() - kept) as u64))
}
