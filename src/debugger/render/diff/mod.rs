//! An event's edits as lines, with the parts that changed marked.

mod line;
mod patch;
mod texts;

use crate::acp::CUT_MARK;
use crate::debugger::events::{Fields, field};
use crate::wire::Json;
use line::DiffLine;
use serde_json::{Value, json};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// Of one file. The event itself has the rest.
const MAX_LINES: usize = 2000;
/// After this, what is left of an event's diffs is still right, but coarser.
const TIME_LIMIT: Duration = Duration::from_millis(500);
/// What tools call the text before and after, where the agent sends no diff.
const ARGUMENTS: [[&str; 2]; 3] = [["old_string", "new_string"], ["oldString", "newString"], ["old_text", "new_text"]];

/// One file's change, worked out.
struct FileDiff {
    /// At most one more than `MAX_LINES`.
    lines: Vec<DiffLine>,
    /// The recording has only the start of the change.
    is_recorded_in_part: bool,
    only_line_endings: bool,
}

pub fn diffs(event: &Fields) -> Value {
    let (deadline, arguments) = (diff_deadline(), field(event, "arguments"));
    let given = field(event, "diffs").items();
    if given.is_empty() {
        return Value::from_iter(from_arguments(event, deadline));
    }
    let signs = SnippetSigns::of(arguments, &given);
    let mut all = Vec::new();
    for diff in given {
        let diff = diff.object();
        let [path, old, new] = ["path", "old", "new"].map(|key| diff.get(key).str().unwrap_or_default());
        let file = match diff.get("patch").str() {
            Some(patch) => patch::read(&patch),
            None => texts::compare(&old, &new, signs.is_whole_file(&path, &old, &new), deadline),
        };
        all.push(file.into_json(&path, diff.get("operation").str().as_deref()));
    }
    all.into()
}

/// For the diffs of one reply.
pub fn diff_deadline() -> Instant {
    Instant::now() + TIME_LIMIT
}

/// The diff of a whole file, in the form of those of `diffs`.
pub fn file_diff(path: &str, operation: Option<&str>, old: &str, new: &str, deadline: Instant) -> Value {
    texts::compare(old, new, true, deadline).into_json(path, operation)
}

/// A tool's arguments say what to replace, and not where in the file it is.
fn from_arguments(event: &Fields, deadline: Instant) -> Option<Value> {
    let arguments = field(event, "arguments").object();
    let (old, new) =
        ARGUMENTS.into_iter().find_map(|[old, new]| arguments.get(old).str().zip(arguments.get(new).str()))?;
    let path = field(event, "summary").get("paths").items().first().and_then(|path| path.str()).unwrap_or_default();
    Some(texts::compare(&old, &new, false, deadline).into_json(&path, None))
}

impl FileDiff {
    fn into_json(mut self, path: &str, operation: Option<&str>) -> Value {
        let is_cut = self.is_recorded_in_part || self.lines.len() > MAX_LINES;
        self.lines.truncate(MAX_LINES);
        line::point_out_changes(&mut self.lines);
        json!({
            "path": path, "operation": operation, "lines": Value::from_iter(self.lines.iter().map(DiffLine::json)),
            "is_cut": is_cut, "only_line_endings": self.only_line_endings && !self.is_recorded_in_part,
        })
    }
}

/// ACP's diff is meant to hold a whole file, but several agents send a snippet in it, whose line numbers are unknown.
#[derive(Default)]
struct SnippetSigns<'a> {
    /// Every string in the tool's arguments.
    arguments: HashSet<Cow<'a, str>>,
    /// An agent that was given a patch may send each hunk as a diff.
    has_patch_argument: bool,
    diffs_of_path: HashMap<Cow<'a, str>, usize>,
}

impl<'a> SnippetSigns<'a> {
    fn of(arguments: Json<'a>, diffs: &[Json<'a>]) -> Self {
        let mut signs = SnippetSigns::default();
        signs.add_argument(arguments);
        for diff in diffs {
            *signs.diffs_of_path.entry(diff.get("path").str().unwrap_or_default()).or_default() += 1;
        }
        signs
    }

    fn add_argument(&mut self, argument: Json<'a>) {
        match argument.str() {
            Some(text) => {
                self.has_patch_argument |= text.starts_with("@@") || text.contains("\n@@");
                self.arguments.insert(text);
            }
            None => argument.for_each(&mut |_, inner| self.add_argument(inner)),
        }
    }

    fn is_whole_file(&self, path: &str, old: &str, new: &str) -> bool {
        if self.has_patch_argument || self.diffs_of_path[path] > 1 {
            return false;
        }
        let ends_like_a_file = |text: &str| text.ends_with('\n') || text.ends_with(CUT_MARK);
        let is_new_file = old.is_empty();
        is_new_file || (!self.arguments.contains(old) && (ends_like_a_file(old) || ends_like_a_file(new)))
    }
}
