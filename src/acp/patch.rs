//! Splits a patch in Git's format into the parts for each file.

use super::LineCount;
use std::collections::BTreeMap;

const GIT_HEADER: &str = "diff --git ";
/// The most folders in a relative path that is still matched to an absolute one.
const MAX_RELATIVE_DEPTH: usize = 32;

/// The part of a patch that is about one file.
pub struct FilePatch {
    pub text: String,
    /// Absent for a binary file, or a format that we do not know.
    pub lines: Option<LineCount>,
}

impl FilePatch {
    pub fn read(text: &str) -> FilePatch {
        let mut lines = text.starts_with(GIT_HEADER).then(LineCount::default);
        let mut in_hunks = false;
        for line in text.lines() {
            if line.starts_with("@@") {
                in_hunks = true;
                lines.get_or_insert_default();
            } else if line.starts_with(GIT_HEADER) {
                in_hunks = false;
            } else if line.starts_with("Binary files ") || line == "GIT binary patch" {
                return FilePatch { text: text.to_owned(), lines: None };
            } else if in_hunks && let Some(lines) = &mut lines {
                lines.added += u64::from(line.starts_with('+'));
                lines.removed += u64::from(line.starts_with('-'));
            }
        }
        FilePatch { text: text.to_owned(), lines }
    }
}

/// The text for each file, by the path that the patch gives it.
pub struct Patch(BTreeMap<String, String>);

impl Patch {
    pub fn read(text: &str) -> Patch {
        let mut files: BTreeMap<String, String> = BTreeMap::new();
        for section in sections(text) {
            files.entry(path_of(section)).or_default().push_str(section);
        }
        Patch(files)
    }

    /// Takes out the part for the file at this absolute path. Some agents write relative paths in the patch.
    pub fn take(&mut self, path: &str) -> Option<FilePatch> {
        let separators = Vec::from_iter(path.rmatch_indices(['/', '\\']).take(MAX_RELATIVE_DEPTH));
        let relative_paths = separators.iter().rev().map(|(at, _)| &path[at + 1..]);
        let text = [path].into_iter().chain(relative_paths).find_map(|path| self.0.remove(path))?;
        Some(FilePatch::read(&text))
    }

    /// Takes out the only part, whatever path it gives.
    pub fn take_only(&mut self) -> Option<FilePatch> {
        if self.0.len() != 1 {
            return None;
        }
        self.0.pop_first().map(|(_, text)| FilePatch::read(&text))
    }
}

fn sections(text: &str) -> Vec<&str> {
    let has_git_headers = text.lines().any(|line| line.starts_with(GIT_HEADER));
    let mut sections = Vec::new();
    let (mut start, mut at) = (0, 0);
    for line in text.split_inclusive('\n') {
        let begins = if has_git_headers { line.starts_with(GIT_HEADER) } else { begins_unified_diff(&text[at..]) };
        if begins && at > start {
            sections.push(&text[start..at]);
            start = at;
        }
        at += line.len();
    }
    sections.extend(Some(&text[start..]).filter(|rest| !rest.is_empty()));
    sections
}

fn begins_unified_diff(text: &str) -> bool {
    let mut lines = text.lines();
    ["--- ", "+++ ", "@@"].iter().all(|mark| lines.next().is_some_and(|line| line.starts_with(mark)))
}

/// The file's path after the change, or before it if the file was deleted.
fn path_of(section: &str) -> String {
    let header = || section.lines().take_while(|line| !line.starts_with("@@"));
    let after = |mark: &str| header().find_map(|line| line.strip_prefix(mark)).filter(|path| *path != "/dev/null");
    if let Some(path) = after("rename to ").or_else(|| after("copy to ")) {
        return unquote(path);
    }
    // A section with no hunks names its file only in its first line, twice.
    let second_half = || after(GIT_HEADER).and_then(|both| both.get(both.len() / 2 + 1..));
    let path = unquote(after("+++ ").or_else(|| after("--- ")).or_else(second_half).unwrap_or_default());
    path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or(&path).to_owned()
}

/// Git ends a path that has spaces with a tab, and writes one that has unusual characters as a C string.
fn unquote(written: &str) -> String {
    let written = written.split('\t').next().unwrap_or_default();
    let Some(quoted) = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return written.to_owned();
    };
    let mut path = Vec::new();
    let mut bytes = quoted.bytes();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            path.push(byte);
            continue;
        }
        path.push(match bytes.next().unwrap_or(b'\\') {
            first @ b'0'..=b'3' => bytes.by_ref().take(2).fold(first & 7, |value, digit| value * 8 + (digit & 7)),
            b'a' => 0x07,
            b'b' => 0x08,
            b't' => b'\t',
            b'n' => b'\n',
            b'v' => 0x0b,
            b'f' => 0x0c,
            b'r' => b'\r',
            itself => itself,
        });
    }
    String::from_utf8_lossy(&path).into_owned()
}
