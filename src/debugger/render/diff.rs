//! An edit as numbered lines, with the words that changed marked.

use crate::acp::CUT_MARK;
use crate::debugger::events::{Fields, field};
use crate::wire::Json;
use serde_json::{Value, json};
use similar::{DiffTag, TextDiff};
use std::time::{Duration, Instant};

const CONTEXT_LINES: usize = 3;
/// Of one file. The event itself has the rest.
const MAX_LINES: usize = 2000;
/// After this, what is left of an event's diffs is still right, but coarser.
const TIME_LIMIT: Duration = Duration::from_millis(500);
/// What tools call the text before and after, where the agent sends no diff.
const ARGUMENTS: [[&str; 2]; 3] = [["old_string", "new_string"], ["oldString", "newString"], ["old_text", "new_text"]];

/// A line is `[sign, old number, new number, pieces]`, and every second piece is a changed one. `@` parts two hunks.
pub fn diffs(event: &Fields) -> Value {
    let (deadline, arguments) = (Instant::now() + TIME_LIMIT, field(event, "arguments").object());
    let text = |json: Json| json.str().unwrap_or_default().into_owned();
    let file = |path: Json, operation: Json, mut lines: Vec<Value>, text_is_cut: bool| {
        let is_cut = text_is_cut || lines.len() > MAX_LINES;
        lines.truncate(MAX_LINES);
        json!({"path": text(path), "operation": operation.str(), "lines": lines, "is_cut": is_cut})
    };
    let mut all = Vec::from_iter(field(event, "diffs").items().into_iter().map(|diff| {
        let diff = diff.object();
        let is_cut =
            ["old", "new", "patch"].iter().any(|key| diff.get(key).str().is_some_and(|it| it.ends_with(CUT_MARK)));
        let lines = match diff.get("patch").str() {
            Some(patch) => {
                // What comes before the first hunk only names the file again.
                let hunks = &patch[patch.find("\n@@").filter(|_| !patch.starts_with("@@")).map_or(0, |end| end + 1)..];
                hunks.lines().take(MAX_LINES + 1).map(patch_line).collect()
            }
            None => compare(&text(diff.get("old")), &text(diff.get("new")), deadline),
        };
        file(diff.get("path"), diff.get("operation"), lines, is_cut)
    }));
    let mut pairs =
        ARGUMENTS.into_iter().filter_map(|[old, new]| arguments.get(old).str().zip(arguments.get(new).str()));
    if let Some((old, new)) = pairs.next().filter(|_| all.is_empty()) {
        let path = field(event, "summary").get("paths").items().first().copied().unwrap_or_default();
        all.push(file(path, Json::default(), compare(&old, &new, deadline), false));
    }
    all.into()
}

fn compare(old: &str, new: &str, deadline: Instant) -> Vec<Value> {
    let (diff, mut lines) = (TextDiff::configure().deadline(deadline).diff_lines(old, new), Vec::new());
    let mut edits = diff.ops().to_vec();
    if old.ends_with(CUT_MARK) || new.ends_with(CUT_MARK) {
        // What differs after the last common line is only where each text was cut.
        edits
            .truncate(edits.iter().rposition(|edit| edit.tag() == DiffTag::Equal).map_or(edits.len(), |last| last + 1));
    }
    for hunk in similar::group_diff_ops(edits, CONTEXT_LINES) {
        lines.extend((!lines.is_empty()).then(|| json!(["@", null, null, ["…"]])));
        let changes = hunk.iter().flat_map(|edit| diff.iter_inline_changes_deadline(edit, Some(deadline)));
        for change in changes.take((MAX_LINES + 1).saturating_sub(lines.len())) {
            let mut pieces = vec![String::new()];
            for (is_changed, piece) in change.values() {
                pieces.extend((*is_changed == (pieces.len() % 2 == 1)).then(String::new));
                pieces.last_mut().expect("it began with one").push_str(piece.trim_end_matches(['\r', '\n']));
            }
            let [old, new] = [change.old_index(), change.new_index()].map(|index| Some(index? + 1));
            lines.push(json!([change.tag().to_string(), old, new, pieces]));
        }
    }
    lines
}

fn patch_line(line: &str) -> Value {
    match line.split_at_checked(1) {
        Some((sign @ ("+" | "-" | " "), rest)) if !line.starts_with("+++ ") && !line.starts_with("--- ") => {
            json!([sign, null, null, [rest]])
        }
        _ => json!(["@", null, null, [line]]),
    }
}
