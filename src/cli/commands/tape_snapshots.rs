//! A tape's snapshots, and finding the one that the user means.

use super::show::newest;
use super::tape_turns::TapeTurns;
use super::tapes::{open_tape, refuse_log, tapes_in, trouble};
use crate::cli::Stop;
use crate::log;
use crate::session::text::listed;
use crate::session::{BlamedCall, Step};
use crate::snapshot::{SnapshotError, SnapshotRepository, Timeline, TimelinePoint, TreeId};
use crate::tape;
use crate::wire::{Entry, Snapshot, SnapshotReason, to_hex};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const HOW_TO_RECORD: &str = "record with `acpscope --snapshots -- AGENT`, or run `acpscope setup -- --snapshots`";

#[derive(Clone, Copy)]
pub enum RewindTarget {
    BeforeRecord(u64),
    BeforeTurn(u64),
}

/// The snapshots of one session.
pub struct TapeSnapshots {
    pub path: PathBuf,
    pub tape_id: String,
    pub session: String,
    pub has_other_sessions: bool,
    pub repository: SnapshotRepository,
    pub timeline: Timeline,
    /// An agent is in the middle of a turn on this tape.
    pub is_working: bool,
}

/// The snapshot that stands for a target.
pub struct FoundSnapshot {
    pub place: usize,
    pub turn: Step,
}

impl TapeSnapshots {
    /// With no tape named, it is the one that `show` shows, so that the numbers of steps and turns agree.
    pub fn open_or_newest(
        named: Option<&Path>,
        session: Option<&str>,
        target: Option<RewindTarget>,
    ) -> Result<TapeSnapshots, Stop> {
        if let Some(path) = named {
            return TapeSnapshots::open(path, session, target);
        }
        let path = newest::choose(&tapes_in(&tape::default_folder())?, false);
        let snapshots = TapeSnapshots::open(&path, session, target)?;
        // An editor on another project may have recorded since the user last looked.
        let project = snapshots.repository.project();
        if !is_working_folder_in(project) {
            let project = project.display();
            return Err(trouble(&path, format!("the newest tape is of {project}; run this there, or name a tape")));
        }
        log::say(&format!("using the newest tape, {}", path.display()));
        Ok(snapshots)
    }

    /// Of the session that is named, or that has the target's record, or else of the only one.
    pub fn open(path: &Path, session: Option<&str>, target: Option<RewindTarget>) -> Result<TapeSnapshots, Stop> {
        let mut snapshots = read_snapshots(path)?;
        let (mut tape, mut steps, mut session) = (TapeTurns::open(path)?, Vec::new(), session.map(String::from));
        while let Some(turn) = tape.next_turn()? {
            for step in turn.steps {
                if matches!(target, Some(RewindTarget::BeforeRecord(record)) if record == step.start.record) {
                    session = session.or(step.session.clone());
                }
                steps.extend(Some(step).filter(|step| step.is_turn() || step.may_change_files()));
            }
        }
        let session = choose_session(&snapshots, session).map_err(|problem| trouble(path, problem))?;
        let has_other_sessions = snapshots.iter().any(|snapshot| snapshot.session != session);
        snapshots.retain(|snapshot| snapshot.session == session);
        let folder = snapshots[0].folder.clone();
        if snapshots.iter().any(|snapshot| snapshot.folder != folder) {
            return Err(trouble(path, "the session moved to another folder, so its snapshots cannot be compared"));
        }
        // The snapshots are beside the tape itself, not beside a link to it.
        let real_path = path.canonicalize().map_err(|error| trouble(path, error))?;
        let repository = SnapshotRepository::for_folder(&real_path.with_file_name(""), Path::new(&folder));
        if !repository.exists() {
            let place = repository.git_dir().display();
            return Err(trouble(path, format!("its snapshots are not at {place}; was the tape moved without them?")));
        }
        let mut points = Vec::new();
        for snapshot in snapshots {
            let tree =
                TreeId::parse(&snapshot.tree).ok_or_else(|| trouble(path, "a snapshot's `tree` is not an id"))?;
            points.push(TimelinePoint { snapshot, tree });
        }
        Ok(TapeSnapshots {
            path: path.into(),
            tape_id: to_hex(&tape.reader.header.identity.id.0),
            session,
            has_other_sessions,
            repository,
            is_working: tape.live && steps.iter().any(|step| step.is_turn() && step.end.is_none()),
            timeline: Timeline { snapshots: points, steps },
        })
    }

    pub fn turns(&self) -> impl Iterator<Item = &Step> {
        self.timeline.steps.iter().filter(|step| step.is_turn() && step.session.as_ref() == Some(&self.session))
    }

    /// A proxy that was killed leaves a turn with no snapshot of its end.
    pub fn warn_of_missing_end(&self) {
        let last = self.timeline.snapshots.last().map(|point| &point.snapshot);
        if let Some(last) = last.filter(|last| last.reason != SnapshotReason::TurnEnd) {
            log::say(&format!("the snapshots stop in mid-turn, so changes after record {} are not known", last.record));
        }
    }

    /// Warns if the snapshot may not be of just that moment.
    pub fn find(&self, target: RewindTarget) -> Result<FoundSnapshot, Stop> {
        let (turn, record) = match target {
            RewindTarget::BeforeTurn(number) => {
                let missing =
                    || format!("there is no turn {number}; on this tape the session has {}", self.turns().count());
                let turn = self.turns().find(|turn| turn.turn == Some(number));
                let turn = turn.ok_or_else(|| trouble(&self.path, missing()))?;
                (turn, turn.start.record)
            }
            RewindTarget::BeforeRecord(record) => {
                let holds =
                    |turn: &&Step| turn.start.record <= record && turn.end.is_none_or(|end| record <= end.at.record);
                let missing = || format!("#{record} is in no turn; `acpscope show` gives each step's number");
                (self.turns().filter(holds).last().ok_or_else(|| trouble(&self.path, missing()))?, record)
            }
        };
        let point = self.timeline.before(record, turn.start.record);
        let point = point.ok_or_else(|| trouble(&self.path, "no snapshot was taken at the start of that turn"))?;
        if !point.may_hold.is_empty() {
            log::say(&format!("the snapshot was late, so it may hold some work of {}", name_calls(&point.may_hold)));
        }
        if !point.may_lack.is_empty() {
            let calls = name_calls(&point.may_lack);
            log::say(&format!("no snapshot falls just before #{record}, so the files may lack the work of {calls}"));
        }
        Ok(FoundSnapshot { place: point.place, turn: turn.clone() })
    }

    /// The folder must be new or empty. Returns the number of files.
    pub fn write_into(&self, place: usize, folder: &Path) -> Result<u64, Stop> {
        match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
            Ok(true) => {}
            Ok(false) => return Err(trouble(folder, "it is not empty; give a new folder")),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(folder).map_err(|error| trouble(folder, error))?;
            }
            Err(error) => return Err(trouble(folder, error)),
        }
        Ok(self.repository.write_tree_into(&self.timeline.snapshots[place].tree, folder)?)
    }
}

impl From<SnapshotError> for Stop {
    fn from(error: SnapshotError) -> Stop {
        Stop::Trouble(error.to_string())
    }
}

fn is_working_folder_in(project: &Path) -> bool {
    match (Path::new(".").canonicalize(), project.canonicalize()) {
        (Ok(here), Ok(project)) => here.starts_with(project),
        _ => false,
    }
}

fn name_call(call: &BlamedCall) -> String {
    format!("#{} {}", call.record, call.label)
}

fn name_calls(calls: &[BlamedCall]) -> String {
    listed(calls.iter().map(name_call))
}

fn read_snapshots(path: &Path) -> Result<Vec<Snapshot>, Stop> {
    let (mut reader, mut snapshots) = (open_tape(path)?, Vec::new());
    refuse_log(path, &reader, &format!("which has no snapshots; {HOW_TO_RECORD}"))?;
    loop {
        let read = reader.next(|record, _| {
            if let Entry::Snapshot(snapshot) = record.entry {
                snapshots.push(snapshot.clone());
            }
        });
        if read.map_err(|error| trouble(path, error))?.is_none() {
            return Ok(snapshots);
        }
    }
}

fn choose_session(snapshots: &[Snapshot], named: Option<String>) -> Result<String, String> {
    let sessions = std::collections::BTreeSet::from_iter(snapshots.iter().map(|snapshot| &snapshot.session[..]));
    match (&Vec::from_iter(sessions)[..], named) {
        ([], _) => Err(format!("it has no snapshots; {HOW_TO_RECORD}")),
        ([only], None) => Ok((*only).into()),
        (all, Some(named)) if all.contains(&&named[..]) => Ok(named),
        (all, Some(named)) => Err(format!("session {named} has no snapshots; these have: {}", all.join(", "))),
        (all, None) => Err(format!("several sessions have snapshots; give one with --session: {}", all.join(", "))),
    }
}
