//! A change to one file: v1 gives the old and new text, v2 an operation and perhaps a patch.

use super::patch::{FilePatch, Patch};
use super::{LineCount, air, append_within, fingerprint, label};
use crate::wire::{Json, Object};

/// The texts may be cut. `lines` and `fingerprint` are of the whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diff {
    pub path: String,
    pub old: Option<String>,
    pub new: Option<String>,
    pub operation: Option<String>,
    /// The part of the patch that is about this file.
    pub patch: Option<String>,
    pub lines: Option<LineCount>,
    /// The same for the same change, in whichever folder the session runs. The path is no part of it.
    pub fingerprint: u64,
}

impl Diff {
    /// Reads a content item of type `diff`, and keeps `limit` bytes of each text. `folder` is the session's.
    pub fn read_all(item: &Object, limit: usize, folder: Option<&str>) -> Vec<Diff> {
        let mut diffs = Vec::new();
        let changes = item.get("changes").items();
        let mut patch = Patch::read(&item.at(&["patch", "text"]).str().unwrap_or_default());
        for change in &changes {
            let path = change.get("path").str().unwrap_or_default();
            let part = if changes.len() == 1 { patch.take_only() } else { None };
            let diff = match part.or_else(|| patch.take(&path)) {
                Some(part) => Diff::of_patch(&part, limit, folder),
                None => Diff::default(),
            };
            diffs.push(Diff { path: cut(&path, limit), operation: label(change.get("operation")), ..diff });
        }
        if let Some(path) = item.get("path").str() {
            // Beside a patch for Air, the two texts are only placeholders.
            let diff = match air::diff_patch(item.get("_meta")).str() {
                Some(text) => Diff::of_patch(&FilePatch::read(&text), limit, folder),
                None => Diff::of_texts(item.get("oldText"), item.get("newText"), limit, folder),
            };
            diffs.push(Diff { path: cut(&path, limit), ..diff });
        }
        diffs
    }

    fn of_patch(patch: &FilePatch, limit: usize, folder: Option<&str>) -> Diff {
        Diff {
            patch: Some(cut(&patch.text, limit)),
            lines: patch.lines,
            fingerprint: fingerprint(&[&patch.text], folder),
            ..Diff::default()
        }
    }

    fn of_texts(old: Json, new: Json, limit: usize, folder: Option<&str>) -> Diff {
        let (old, new) = (old.str(), new.str());
        let (old, new) = (old.as_deref(), new.as_deref());
        Diff {
            old: old.map(|text| cut(text, limit)),
            new: new.map(|text| cut(text, limit)),
            lines: new.and_then(|new| LineCount::between(old.unwrap_or_default(), new)),
            fingerprint: fingerprint(&[old.unwrap_or_default(), new.unwrap_or_default()], folder),
            ..Diff::default()
        }
    }

    /// About how much memory it takes.
    pub(super) fn size(&self) -> usize {
        let texts = [&self.old, &self.new, &self.patch].into_iter().flatten().map(String::len);
        size_of::<Diff>() + self.path.len() + texts.sum::<usize>()
    }
}

fn cut(text: &str, limit: usize) -> String {
    let mut kept = String::new();
    append_within(&mut kept, text, limit);
    kept
}
