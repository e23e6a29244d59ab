//! One line of a diff, and the marks that show how it differs from its counterpart.

use serde_json::{Value, json};
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq)]
pub enum LineRole {
    Unchanged,
    Removed,
    Added,
    /// A hunk's header, or anything else that is not in the file.
    Remark,
}

pub struct DiffLine {
    pub role: LineRole,
    pub old_number: Option<usize>,
    pub new_number: Option<usize>,
    /// The text without its ending. Every second piece is a changed one.
    pub pieces: Vec<String>,
    pub ending: &'static str,
    shows_ending: bool,
}

pub const NO_ENDING: &str = "no newline";
const ENDINGS: [(&str, &str); 3] = [("\r\n", "CRLF"), ("\n", "LF"), ("\r", "CR")];

impl DiffLine {
    /// `text` has its line ending.
    pub fn new(role: LineRole, text: &str) -> DiffLine {
        let stripped = ENDINGS.iter().find_map(|(ending, name)| Some((text.strip_suffix(ending)?, *name)));
        let (text, ending) = stripped.unwrap_or((text, NO_ENDING));
        DiffLine { role, old_number: None, new_number: None, pieces: vec![text.into()], ending, shows_ending: false }
    }

    /// `[sign, old number, new number, pieces]`, and then the ending's name if that is what changed.
    pub fn json(&self) -> Value {
        let sign = match self.role {
            LineRole::Unchanged => " ",
            LineRole::Removed => "-",
            LineRole::Added => "+",
            LineRole::Remark => "@",
        };
        let mut fields = vec![json!(sign), json!(self.old_number), json!(self.new_number), json!(self.pieces)];
        fields.extend(self.shows_ending.then(|| json!(self.ending)));
        fields.into()
    }

    fn is_change(&self) -> bool {
        matches!(self.role, LineRole::Removed | LineRole::Added)
    }
}

/// Marks the differences that a comparison of words leaves unmarked.
pub fn point_out_changes(lines: &mut [DiffLine]) {
    for run in lines.chunk_by_mut(|one, next| one.is_change() && next.is_change()) {
        let removed_count = run.iter().take_while(|line| line.role == LineRole::Removed).count();
        let (removed, added) = run.split_at_mut(removed_count);
        show_changed_endings(removed, added);
        show_changed_endings(added, removed);
        if removed.len() == added.len() {
            removed.iter_mut().zip(added).for_each(|(old, new)| mark_middles(old, new));
        }
    }
}

fn show_changed_endings(lines: &mut [DiffLine], counterparts: &[DiffLine]) {
    let texts: HashSet<_> = counterparts.iter().map(|line| line.pieces.concat()).collect();
    let with_endings: HashSet<_> = counterparts.iter().map(|line| (line.pieces.concat(), line.ending)).collect();
    for line in lines {
        let text = line.pieces.concat();
        line.shows_ending = texts.contains(&text) && !with_endings.contains(&(text, line.ending));
    }
}

/// Marks what lies between the common start and end of two lines that are mostly the same.
fn mark_middles(old: &mut DiffLine, new: &mut DiffLine) {
    let ([old_text], [new_text]) = (&old.pieces[..], &new.pieces[..]) else { return };
    let start = common_bytes(old_text.chars(), new_text.chars());
    let end = common_bytes(old_text[start..].chars().rev(), new_text[start..].chars().rev());
    if old_text == new_text || 2 * (start + end) <= old_text.len().min(new_text.len()) {
        return;
    }
    for line in [old, new] {
        let text = &line.pieces[0];
        let middle_end = text.len() - end;
        line.pieces = [&text[..start], &text[start..middle_end], &text[middle_end..]].map(String::from).into();
    }
}

fn common_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(same, _)| same.len_utf8()).sum()
}
