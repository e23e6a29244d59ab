//! The diff of a text before and after.

use super::line::{DiffLine, LineRole};
use super::{FileDiff, MAX_LINES};
use crate::acp::CUT_MARK;
use similar::{ChangeTag, DiffTag, InlineChange, TextDiff};
use std::time::Instant;

const CONTEXT_LINES: usize = 3;

/// Only the lines of a whole file are numbered.
pub fn compare(old: &str, new: &str, is_whole_file: bool, deadline: Instant) -> FileDiff {
    let diff = TextDiff::configure().deadline(deadline).diff_lines(old, new);
    let mut edits = diff.ops().to_vec();
    let is_recorded_in_part = old.ends_with(CUT_MARK) || new.ends_with(CUT_MARK);
    if is_recorded_in_part {
        // What differs after the last common line is only where each text was cut.
        let last_common = edits.iter().rposition(|edit| edit.tag() == DiffTag::Equal);
        edits.truncate(last_common.map_or(edits.len(), |last| last + 1));
    }
    let mut lines = Vec::new();
    for hunk in similar::group_diff_ops(edits, CONTEXT_LINES) {
        if lines.len() > MAX_LINES {
            break;
        }
        lines.extend((!lines.is_empty()).then(|| DiffLine::new(LineRole::Remark, "…")));
        let changes = hunk.iter().flat_map(|edit| diff.iter_inline_changes_deadline(edit, Some(deadline)));
        for change in changes.take(MAX_LINES + 1 - lines.len()) {
            let mut line = line_of(&change);
            if is_whole_file {
                line.old_number = change.old_index().map(|index| index + 1);
                line.new_number = change.new_index().map(|index| index + 1);
            }
            lines.push(line);
        }
    }
    FileDiff { lines, is_recorded_in_part, only_line_endings: differ_only_in_line_endings(old, new) }
}

fn line_of(change: &InlineChange<str>) -> DiffLine {
    let role = match change.tag() {
        ChangeTag::Equal => LineRole::Unchanged,
        ChangeTag::Delete => LineRole::Removed,
        ChangeTag::Insert => LineRole::Added,
    };
    let mut line = DiffLine::new(role, &String::from_iter(change.values().iter().map(|(_, piece)| *piece)));
    line.pieces = vec![String::new()];
    for (is_changed, piece) in change.values() {
        let last_is_changed = line.pieces.len().is_multiple_of(2);
        let text = piece.trim_end_matches(['\r', '\n']);
        match line.pieces.last_mut() {
            Some(last) if *is_changed == last_is_changed => last.push_str(text),
            _ => line.pieces.push(text.into()),
        }
    }
    line
}

/// Whether the texts differ, but only in how their lines end.
fn differ_only_in_line_endings(old: &str, new: &str) -> bool {
    let [old_lines, new_lines] = [old, new].map(|text| text.replace("\r\n", "\n").replace('\r', "\n"));
    old != new && old_lines.lines().eq(new_lines.lines())
}
