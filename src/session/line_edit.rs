//! The lines that a diff takes out and puts in, as hashes, by which a later edit is seen to undo it.

use super::FileChange;
use crate::acp::{CUT_MARK, Diff, fingerprint};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Of each side, the lowest hashes are kept, so two edits of the same lines keep the same ones.
const MAX_LINES: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LineEdit {
    pub path: String,
    pub removed: Vec<u64>,
    pub added: Vec<u64>,
    /// Of the diff's old and new text. A patch has neither.
    pub before: Option<u64>,
    pub after: Option<u64>,
}

impl LineEdit {
    /// Nothing if the diff's text is missing or cut.
    pub(super) fn of(diff: &Diff, folder: Option<&str>) -> Option<LineEdit> {
        if [&diff.old, &diff.new, &diff.patch].into_iter().flatten().any(|text| text.ends_with(CUT_MARK)) {
            return None;
        }
        let hash = |text: &str| fingerprint(&[text], None);
        let side = |text: &Option<String>, sign: char| -> Option<BTreeSet<u64>> {
            let Some(patch) = &diff.patch else { return Some(text.as_ref()?.lines().map(hash).collect()) };
            let hunks = patch.lines().skip_while(|line| !line.starts_with("@@"));
            Some(hunks.filter_map(|line| line.strip_prefix(sign)).map(hash).collect())
        };
        let (old, new) = (side(&diff.old, '-')?, side(&diff.new, '+')?);
        Some(LineEdit {
            path: FileChange::named(&diff.path, folder).path,
            removed: old.difference(&new).take(MAX_LINES).copied().collect(),
            added: new.difference(&old).take(MAX_LINES).copied().collect(),
            before: diff.old.as_deref().map(hash),
            after: diff.new.as_deref().map(hash),
        })
    }

    pub fn reverses(&self, earlier: &LineEdit) -> bool {
        self.removed != self.added && self.removed == earlier.added && self.added == earlier.removed
    }

    /// Whether it starts from the text that `earlier` had replaced, and leaves those lines as they were then.
    pub fn overlooks(&self, earlier: &LineEdit) -> bool {
        let are_apart = |a: &[u64], b: &[u64]| a.iter().all(|line| !b.contains(line));
        self.before.is_some()
            && self.before == earlier.before
            && !earlier.removed.is_empty()
            && are_apart(&self.removed, &earlier.removed)
            && are_apart(&self.added, &earlier.added)
    }
}
