//! Decides what a rewind of the project does to each file. In doubt, the file stays.

use super::restore::{FileSwap, FolderSwap, KeptFile, Restore};
use super::stored_bytes::StoredBytes;
use super::timeline::Timeline;
use super::work_folder::{OnDisk, WorkFolder, folders_above};
use super::{FileMode, LeftOut, SnapshotError, SnapshotRepository, StoredFile, TreeId};
use crate::platform::files;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::time::SystemTime;

const CHANGED_BY_BOTH: &str = "changed both during a turn and by you";
const CHANGED_IN_DOUBT: &str = "a snapshot was late, so the change may be yours";
const LEFT_OUT_THEN: &str = "the snapshot left it out, so its earlier state is not known";
const LEFT_OUT_NOW: &str = "it is ignored, too large or unreadable now";
const IN_NESTED_REPOSITORY: &str = "it is in a nested repository";
const FOLDER_IN_THE_WAY: &str = "a folder has taken its place";
const FILE_IN_THE_WAY: &str = "a file or a link has taken the place of its folder";

pub struct RewindRequest<'a> {
    pub timeline: &'a Timeline,
    /// The place of the snapshot to go back to.
    pub place: usize,
    /// When its turn began. A folder that is older stays, even if it ends up empty.
    pub since: SystemTime,
    /// A snapshot of the project as it is now.
    pub present: &'a TreeId,
    /// This tape's rewinds that have not been undone, the oldest first.
    pub earlier: &'a [Restore],
}

#[derive(Default)]
pub struct RewindPlan {
    pub restore: Restore,
    pub kept: Vec<KeptFile>,
}

/// What has happened to one file since the snapshot.
#[derive(Default)]
struct FileHistory {
    changed_in_turn: bool,
    /// Why it may hold the user's work.
    users_part: Option<&'static str>,
    /// What we know it may hold now without the user's doing: the last snapshot's version, or an earlier rewind's.
    expected: Vec<Option<StoredFile>>,
}

enum FileDecision {
    AlreadyThere,
    Swap(FileSwap),
    Keep(&'static str),
}

struct RewindPlanner {
    folder: WorkFolder,
    stored: StoredBytes,
    left_out_then: LeftOut,
    left_out_now: LeftOut,
}

impl RewindPlan {
    pub fn new(repository: &SnapshotRepository, request: &RewindRequest) -> Result<RewindPlan, SnapshotError> {
        let tree = &request.timeline.snapshots[request.place].tree;
        let wanted = BTreeMap::from_iter(repository.entries(tree)?.into_iter().map(|entry| (entry.path, entry.file)));
        let mut planner = RewindPlanner {
            folder: WorkFolder::new(repository.project()),
            stored: StoredBytes::open(repository)?,
            left_out_then: repository.left_out(tree)?,
            left_out_now: repository.left_out(request.present)?,
        };
        let mut plan = RewindPlan::default();
        for (path, history) in histories(repository, request, &wanted)? {
            match planner.decide(&path, &history, wanted.get(&path)) {
                Ok(FileDecision::AlreadyThere) => {}
                Ok(FileDecision::Swap(swap)) => plan.restore.files.push(swap),
                Ok(FileDecision::Keep(reason)) => plan.kept.push(KeptFile { path, reason: reason.into() }),
                Err(error) => plan.kept.push(KeptFile { path, reason: error.to_string() }),
            }
        }
        plan.keep_blocked_files(&planner.folder)?;
        plan.add_folders(&planner.folder, request.since)?;
        Ok(plan)
    }

    /// A file comes back only if what is in its way is to be removed.
    fn keep_blocked_files(&mut self, folder: &WorkFolder) -> io::Result<()> {
        let removals = self.restore.files.iter().filter(|file| file.to.is_none());
        let removed = BTreeSet::from_iter(removals.map(|file| file.path.clone()));
        let emptied = BTreeSet::from_iter(removed.iter().flat_map(|path| folders_above(path)));
        for file in std::mem::take(&mut self.restore.files) {
            let reason = match folder.look(&file.path)? {
                OnDisk::Behind(blocker) if !removed.contains(&blocker) => FILE_IN_THE_WAY,
                OnDisk::Folder(_) if !emptied.contains(&file.path[..]) => FOLDER_IN_THE_WAY,
                _ => {
                    self.restore.files.push(file);
                    continue;
                }
            };
            self.kept.push(KeptFile { path: file.path, reason: reason.into() });
        }
        Ok(())
    }

    fn add_folders(&mut self, folder: &WorkFolder, since: SystemTime) -> io::Result<()> {
        let Restore { files, folders_removed, folders_made } = &mut self.restore;
        let (written, removed): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.to.is_some());
        let needed = BTreeSet::from_iter(written.iter().flat_map(|file| folders_above(&file.path)));
        let emptied = BTreeSet::from_iter(removed.iter().flat_map(|file| folders_above(&file.path)));
        let written = BTreeSet::from_iter(written.iter().map(|file| &file.path[..]));
        for &path in emptied.difference(&needed) {
            let OnDisk::Folder(metadata) = folder.look(path)? else { continue };
            let is_in_the_way = folders_above(path).chain([path]).any(|it| written.contains(it));
            if is_in_the_way || metadata.created().is_ok_and(|created| created >= since) {
                folders_removed.push(FolderSwap { path: path.into(), permissions: files::permission_bits(&metadata) });
            }
        }
        for path in needed {
            if !matches!(folder.look(path)?, OnDisk::Folder(_)) {
                folders_made.push(FolderSwap { path: path.into(), permissions: None });
            }
        }
        Ok(())
    }
}

/// Leaves out the files that only the user has changed.
fn histories(
    repository: &SnapshotRepository,
    request: &RewindRequest,
    wanted: &BTreeMap<Vec<u8>, StoredFile>,
) -> Result<BTreeMap<Vec<u8>, FileHistory>, SnapshotError> {
    let points = &request.timeline.snapshots;
    let mut histories = BTreeMap::<_, FileHistory>::new();
    for place in (request.place + 1..points.len()).filter(|&place| request.timeline.differs_from_previous(place)) {
        let blame = request.timeline.blame(place);
        for change in repository.changes(&points[place - 1].tree, &points[place].tree)? {
            let is_users = blame.for_file(&String::from_utf8_lossy(&change.path)).is_users();
            let history = histories.entry(change.path).or_default();
            history.expected = vec![change.after];
            history.changed_in_turn |= !is_users;
            if is_users {
                history.users_part = Some(CHANGED_BY_BOTH);
            } else if blame.between_turns {
                history.users_part.get_or_insert(CHANGED_IN_DOUBT);
            }
        }
        // A file that was the user's while snapshots left it out is not the agent's for having come into view.
        let left_out = repository.left_out(&points[place - 1].tree)?;
        for (path, history) in histories.iter_mut().filter(|(path, _)| left_out.covers(path)) {
            if !wanted.contains_key(path) || history.expected.iter().any(Option::is_some) {
                history.users_part.get_or_insert(LEFT_OUT_THEN);
            }
        }
    }
    for swap in request.earlier.iter().flat_map(|restore| &restore.files) {
        let history = histories.entry(swap.path.clone()).or_default();
        history.changed_in_turn = true;
        history.expected.push(swap.to.clone());
    }
    histories.retain(|_, history| history.changed_in_turn);
    Ok(histories)
}

impl RewindPlanner {
    fn decide(&mut self, path: &[u8], history: &FileHistory, wanted: Option<&StoredFile>) -> io::Result<FileDecision> {
        let metadata = match self.folder.look(path)? {
            OnDisk::InNestedRepository => return Ok(FileDecision::Keep(IN_NESTED_REPOSITORY)),
            OnDisk::File(metadata) => Some(metadata),
            _ => None,
        };
        if self.folder.holds(path, wanted, &mut self.stored)? {
            return Ok(FileDecision::AlreadyThere);
        }
        if wanted.is_none() && self.left_out_then.covers(path) {
            return Ok(FileDecision::Keep(LEFT_OUT_THEN));
        }
        if metadata.is_some() && self.left_out_now.covers(path) {
            return Ok(FileDecision::Keep(LEFT_OUT_NOW));
        }
        if let Some(reason) = history.users_part {
            return Ok(FileDecision::Keep(reason));
        }
        for expected in &history.expected {
            if self.folder.holds(path, expected.as_ref(), &mut self.stored)? {
                let permissions = metadata.filter(|it| it.is_file()).and_then(|it| files::permission_bits(&it));
                return Ok(FileDecision::Swap(FileSwap {
                    path: path.into(),
                    from: expected.clone(),
                    to: wanted.cloned(),
                    from_permissions: permissions,
                    to_permissions: permissions.zip(wanted).map(|(bits, wanted)| with_mode(bits, wanted.mode)),
                }));
            }
        }
        Ok(FileDecision::Keep(CHANGED_BY_BOTH))
    }
}

/// A snapshot knows only whether a file could be run, so the other permissions stay as they are.
fn with_mode(bits: u32, mode: FileMode) -> u32 {
    match (mode == FileMode::Executable, bits & 0o100 != 0) {
        (true, false) => bits | 0o100 | (bits & 0o444) >> 2,
        (false, true) => bits & !0o111,
        _ => bits,
    }
}
