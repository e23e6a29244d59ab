//! The routes that read snapshots. A path is only ever looked up among a snapshot's own files, and nothing is written.

use super::Call;
use crate::debugger::event_views::OpenSession;
use crate::debugger::http::Response;
use crate::debugger::page_views::{ChangeAtStep, ChangesAtStep, SessionNow, SnapshotAtStep};
use crate::debugger::problem::{Problem, Result};
use crate::debugger::render;
use crate::privacy::Scrubber;
use crate::session::FileChange;
use crate::snapshot::{FileMode, SnapshotError, SnapshotRepository, StoredFile, TreeChange, TreeId};
use serde_json::{Value, json};
use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

const MAX_SHOWN_BYTES: usize = 1 << 20;
const PATHS_LISTED: usize = 100;

enum FileContent {
    Text(String),
    /// Why it is not shown.
    Withheld(&'static str),
}

/// The paths that contain `match`, as of a step, with the commands that go back there.
pub fn files<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let snapshot = at_step(call, SnapshotAtStep::new)?;
    let entries = repository(&snapshot.tape, &snapshot.folder).entries(&tree(&snapshot.tree)?).map_err(unreadable)?;
    let wanted = call.text("match").unwrap_or_default().to_lowercase();
    let paths = entries.iter().map(|entry| String::from_utf8_lossy(&entry.path));
    let mut paths = Vec::from_iter(paths.filter(|path| path.to_lowercase().contains(&wanted)));
    let count = paths.len();
    paths.truncate(PATHS_LISTED);
    let reply = json!({"as_of": snapshot.as_of, "paths": paths, "count": count, "commands": snapshot.commands});
    Ok(Response::json(200, reply))
}

pub fn file<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let path = call.text("path").ok_or_else(|| Problem::invalid("path", "it must name a file of the snapshot"))?;
    let snapshot = at_step(call, SnapshotAtStep::new)?;
    let repository = repository(&snapshot.tape, &snapshot.folder);
    let entries = repository.entries(&tree(&snapshot.tree)?).map_err(unreadable)?;
    let entry = entries.iter().find(|entry| String::from_utf8_lossy(&entry.path) == path);
    let entry = entry.ok_or_else(|| Problem::new(404, "the snapshot has no such file"))?;
    let (text, note) = match content(&repository, Some(&entry.file))? {
        FileContent::Text(text) => (Some(text), (entry.file.mode == FileMode::Link).then_some("It is a link to:")),
        FileContent::Withheld(why) => (None, Some(why)),
    };
    Ok(Response::json(200, json!({"path": path, "text": text, "note": note})))
}

/// Where a snapshot cannot be read, a change still has what the tape says of it.
pub fn changes<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let ChangesAtStep { tape, changes, omitted } = at_step(call, |shown, index| Ok(ChangesAtStep::new(shown, index)))?;
    let mut reader = DiffReader { changes_by_trees: HashMap::new(), deadline: render::diff_deadline() };
    let mut listed = Vec::new();
    for change in &changes {
        let diff = match &tape {
            Some(Ok(tape)) => reader.diff(tape, change).map_err(|problem| problem.detail),
            Some(Err(problem)) => Err(problem.detail.clone()),
            None => break,
        };
        let no_diff = diff.as_ref().err().map(|why| format!("No diff: {why}."));
        listed.push(json!({
            "path": change.path, "summary": change.summary, "doubt": change.doubt, "diff": diff.ok(), "no_diff": no_diff,
        }));
    }
    Ok(Response::json(200, json!({"changes": listed, "omitted": omitted})))
}

struct DiffReader {
    changes_by_trees: HashMap<[TreeId; 2], Vec<TreeChange>>,
    deadline: Instant,
}

impl DiffReader {
    fn diff(&mut self, tape: &Path, change: &ChangeAtStep) -> Result<Value> {
        let repository = repository(tape, &change.folder);
        let trees = [tree(&change.tree_before)?, tree(&change.tree_after)?];
        if !self.changes_by_trees.contains_key(&trees) {
            self.changes_by_trees.insert(trees.clone(), repository.changes(&trees[0], &trees[1]).map_err(unreadable)?);
        }
        let is_it = |it: &&TreeChange| FileChange::named(&String::from_utf8_lossy(&it.path), None).path == change.path;
        let found = self.changes_by_trees[&trees].iter().find(is_it);
        let found = found.ok_or_else(|| Problem::new(404, "the snapshots have no such change"))?;
        let operation = match (&found.before, &found.after) {
            (None, _) => Some("added"),
            (_, None) => Some("deleted"),
            _ => None,
        };
        match (content(&repository, found.before.as_ref())?, content(&repository, found.after.as_ref())?) {
            (FileContent::Text(old), FileContent::Text(new)) => {
                Ok(render::file_diff(&change.path, operation, &old, &new, self.deadline))
            }
            _ => Err(Problem::new(404, "the file is not text, or is over 1 MiB")),
        }
    }
}

/// Ends the transaction before git is run.
fn at_step<T>(call: &Call, read: impl FnOnce(&SessionNow, usize) -> Result<T>) -> Result<T> {
    call.store.read(|tx| {
        let record = tx.session(&call.ids[0])?;
        let session = call.cache.get(tx, &record)?;
        let shown = SessionNow::new(OpenSession { tx, record: &record, session: &session });
        read(&shown, shown.require(&call.text("id").unwrap_or_default())?)
    })
}

/// A snapshot holds files as they were, so their secrets are replaced here. A file that is not there is empty.
fn content(repository: &SnapshotRepository, file: Option<&StoredFile>) -> Result<FileContent> {
    let bytes = file.map(|file| repository.read_blob(&file.blob)).transpose().map_err(unreadable)?.unwrap_or_default();
    Ok(if bytes.len() > MAX_SHOWN_BYTES {
        FileContent::Withheld("It is over 1 MiB, so it is not shown.")
    } else if bytes.contains(&0) {
        FileContent::Withheld("It is not text, so it is not shown.")
    } else {
        FileContent::Text(Scrubber::default().text(&String::from_utf8_lossy(&bytes)).into_owned())
    })
}

fn repository(tape: &Path, folder: &str) -> SnapshotRepository {
    SnapshotRepository::for_folder(tape.parent().unwrap_or(tape), Path::new(folder))
}

fn tree(id: &str) -> Result<TreeId> {
    TreeId::parse(id).ok_or_else(|| Problem::new(404, "the tape's snapshot names no tree"))
}

fn unreadable(error: SnapshotError) -> Problem {
    Problem::new(404, format!("its snapshot cannot be read: {error}"))
}
