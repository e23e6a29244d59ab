//! Runs the command on one snapshot, in a scratch folder that is gone afterwards.

use crate::cli::Stop;
use crate::cli::commands::tape_snapshots::TapeSnapshots;
use crate::cli::commands::tapes::trouble;
use crate::snapshot::{WorkFolder, native_path};
use crate::{log, platform, proxy};
use serde::Serialize;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path};
use std::process::Stdio;

/// So much of the end of a failed run's output is kept.
const OUTPUT_BYTES: u64 = 2000;

/// Something of the project's that snapshots leave out and the command needs.
pub struct Dependency {
    /// From the project's folder, with `/` between names.
    path: Vec<u8>,
    as_link: bool,
}

#[derive(Serialize)]
pub struct FailedTrial {
    pub exit_code: i32,
    /// The end of its stdout and stderr.
    pub output: String,
}

pub struct Trials<'a> {
    pub runs: u64,
    snapshots: &'a TapeSnapshots,
    command: &'a [OsString],
    dependencies: &'a [Dependency],
}

impl Dependency {
    pub fn new(path: &Path, as_link: bool) -> Result<Dependency, Stop> {
        let mut names = Vec::new();
        for part in path.components().filter(|part| *part != Component::CurDir) {
            let Component::Normal(name) = part else {
                return Err(Stop::Usage(format!("{} is not a path from the project's folder", path.display())));
            };
            names.push(name.as_encoded_bytes());
        }
        Ok(Dependency { path: names.join(&b'/'), as_link })
    }
}

impl<'a> Trials<'a> {
    pub fn new(snapshots: &'a TapeSnapshots, command: &'a [OsString], dependencies: &'a [Dependency]) -> Self {
        Trials { runs: 0, snapshots, command, dependencies }
    }

    /// Nothing if the command passes.
    pub fn run(&mut self, place: usize) -> Result<Option<FailedTrial>, Stop> {
        let scratch = std::env::temp_dir().join(format!("acpscope-bisect-{:016x}", platform::random()));
        let scratch = platform::create_private_folder(&scratch)
            .and_then(|()| scratch.canonicalize())
            .map_err(|error| trouble(&scratch, error))?;
        let outcome = self.run_in(&scratch, place);
        if let Err(error) = fs::remove_dir_all(&scratch) {
            log::say(&format!("bisect: cannot remove {}: {error}", scratch.display()));
        }
        let failure = outcome?;
        self.runs += 1;
        let record = self.snapshots.timeline.snapshots[place].snapshot.record;
        log::say(&format!(
            "bisect: it {} in the snapshot of record {record}",
            if failure.is_some() { "fails" } else { "passes" }
        ));
        Ok(failure)
    }

    fn run_in(&self, scratch: &Path, place: usize) -> Result<Option<FailedTrial>, Stop> {
        let project = self.snapshots.repository.project();
        // Some builds go by their folder's name.
        let folder = scratch.join("copy").join(project.file_name().unwrap_or(OsStr::new("project")));
        self.snapshots.write_into(place, &folder)?;
        for Dependency { path, as_link } in self.dependencies {
            let source = project.join(native_path(path));
            let brought = source.canonicalize().and_then(|real| WorkFolder::new(&folder).bring(path, &real, *as_link));
            brought.map_err(|error| trouble(&source, error))?;
        }
        let log_path = scratch.join("output");
        let output = File::create(&log_path).map_err(|error| trouble(&log_path, error))?;
        let (program, arguments) = (&self.command[0], &self.command[1..]);
        let is_path = Path::new(program).components().count() > 1;
        let mut command = platform::command(&if is_path { folder.join(program).into() } else { program.clone() });
        command.args(arguments).current_dir(&folder).env("PWD", &folder).stdin(Stdio::null());
        command.stdout(output.try_clone().map_err(|error| trouble(&log_path, error))?).stderr(output);
        match platform::spawn(&mut command).and_then(|mut child| child.wait()) {
            Ok(status) if status.success() => Ok(None),
            Ok(status) => {
                let output = end_of(&log_path).map_err(|error| trouble(&log_path, error))?;
                Ok(Some(FailedTrial { exit_code: platform::exit_code(status), output }))
            }
            Err(error) => {
                // After the first run, a step must have deleted the script, or taken away the right to run it.
                let (exit_code, output) = proxy::explain_failure(&command, &error);
                if self.runs == 0 { Err(Stop::Trouble(output)) } else { Ok(Some(FailedTrial { exit_code, output })) }
            }
        }
    }
}

fn end_of(path: &Path) -> io::Result<String> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(OUTPUT_BYTES)))?;
    file.take(OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
