//! The diff that a unified patch states.

use super::line::{DiffLine, LineRole, NO_ENDING};
use super::{FileDiff, MAX_LINES};
use crate::acp::CUT_MARK;
use std::ops::Range;

pub fn read(patch: &str) -> FileDiff {
    let mut lines: Vec<DiffLine> = Vec::new();
    let mut hunk = HunkNumbers::default();
    let mut is_in_header = patch.starts_with("@@") || patch.contains("\n@@");
    for text in patch.split_inclusive('\n') {
        is_in_header &= !text.starts_with("@@");
        let names_a_file = ["--- ", "+++ ", "diff ", "index ", "Index: ", "==="].iter().any(|it| text.starts_with(it));
        if is_in_header && names_a_file {
            continue;
        }
        if let Some(last) = lines.last_mut().filter(|_| text.starts_with("\\ No newline")) {
            last.ending = NO_ENDING;
        } else if lines.len() > MAX_LINES {
            break;
        } else if text.starts_with("@@") {
            hunk = HunkNumbers::of_header(text).unwrap_or_default();
            lines.push(DiffLine::new(LineRole::Remark, text));
        } else if names_a_file && hunk.has_ended() {
            lines.push(DiffLine::new(LineRole::Remark, text));
        } else {
            lines.push(hunk.next_line(text));
        }
    }
    let only_line_endings = lines.len() <= MAX_LINES && changes_only_line_endings(&lines);
    FileDiff { lines, is_recorded_in_part: patch.ends_with(CUT_MARK), only_line_endings }
}

/// The line numbers that a hunk has left. A header that states none leaves its lines unnumbered.
#[derive(Default)]
struct HunkNumbers {
    old: Range<usize>,
    new: Range<usize>,
}

impl HunkNumbers {
    /// From `@@ -12,3 +12,4 @@`.
    fn of_header(header: &str) -> Option<HunkNumbers> {
        let mut words = header.split(' ').skip(1);
        let old = numbers(words.next()?.strip_prefix('-')?)?;
        let new = numbers(words.next()?.strip_prefix('+')?)?;
        Some(HunkNumbers { old, new })
    }

    fn has_ended(&self) -> bool {
        self.old.is_empty() && self.new.is_empty()
    }

    fn next_line(&mut self, text: &str) -> DiffLine {
        // The patch's own last line may lack the newline that the file's line has.
        let text = if text.ends_with('\n') { text.into() } else { format!("{text}\n") };
        let mut line = match text.split_at_checked(1) {
            Some(("-", rest)) => DiffLine::new(LineRole::Removed, rest),
            Some(("+", rest)) => DiffLine::new(LineRole::Added, rest),
            Some((" ", rest)) => DiffLine::new(LineRole::Unchanged, rest),
            // Some tools leave out the space before an empty line.
            Some(("\n" | "\r", _)) => DiffLine::new(LineRole::Unchanged, &text),
            _ => DiffLine::new(LineRole::Remark, &text),
        };
        if matches!(line.role, LineRole::Removed | LineRole::Unchanged) {
            line.old_number = self.old.next();
        }
        if matches!(line.role, LineRole::Added | LineRole::Unchanged) {
            line.new_number = self.new.next();
        }
        line
    }
}

/// From `12,3`, or `12` for one line.
fn numbers(stated: &str) -> Option<Range<usize>> {
    let (first, count) = stated.split_once(',').unwrap_or((stated, "1"));
    let first: usize = first.parse().ok()?;
    Some(first..first.checked_add(count.parse().ok()?)?)
}

fn changes_only_line_endings(lines: &[DiffLine]) -> bool {
    let without = |role| lines.iter().filter(move |line| line.role != role);
    let (old, new) = (without(LineRole::Added), without(LineRole::Removed));
    let has_same_text = old.clone().map(|line| &line.pieces).eq(new.clone().map(|line| &line.pieces));
    has_same_text && old.map(|line| line.ending).ne(new.map(|line| line.ending))
}
