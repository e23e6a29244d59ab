//! `acpscope export`

use super::logged_telemetry::LoggedTelemetry;
use super::progress::ProgressBar;
use super::tapes::{open_tape, tapes_in, trouble, warn_of_damage};
use crate::agent_log::LogPlaces;
use crate::cli::Stop;
use crate::cli::options::{SharedFlags, agent_home};
use crate::conversation::Conversation;
use crate::log;
use crate::otlp::{Exporter, Patience, Settings, Tally};
use crate::telemetry::Telemetry;
use lexopt::{Arg, Parser};
use std::path::{Path, PathBuf};

const HELP: &str = "\
Sends tapes as OTLP spans and metrics, with the ids of their live runs and their original times.

Usage: acpscope export TAPE... [OPTIONS]

A folder stands for the tapes in it, the oldest first.

The options are those of `acpscope --help` that shape an export, such as --otlp-endpoint, --otlp-file
and --record-content. --trace-per, --usage, the service name and the resource attributes are as recorded,
unless given.

Where the agent's own log is found, each model call is a `chat` span.

      --agent-home DIR      look for the agents' own logs here, in place of the home folder
      --no-agent-logs       do not read the agents' own logs

The exit status is 0 if all was accepted, 1 if some was not, and 2 if a tape could not be read.
";

pub fn run(mut arguments: Parser) -> Result<i32, Stop> {
    let (mut options, mut paths) = (SharedFlags::default(), Vec::new());
    let mut logs = LogPlaces::default();
    let mut read_log_option = |name: &str, arguments: &mut Parser| {
        logs = match name {
            "agent-home" => agent_home(arguments)?,
            "no-agent-logs" => LogPlaces::Nowhere,
            _ => return Err(Arg::Long(name).unexpected().into()),
        };
        Ok(())
    };
    while let Some(word) = options.read_with(&mut arguments, HELP, &mut read_log_option)? {
        paths.extend(tapes_at(word.into())?);
    }
    check(&options, &paths)?;
    let settings = Settings::from_environment(&options.export);
    settings.warnings.iter().for_each(|warning| log::say(warning));
    let mut status = 0;
    for (nth, path) in paths.iter().enumerate() {
        let [spans, metrics] = match send(path, &options, &logs, settings.clone(), (nth + 1, paths.len())) {
            Ok(tallies) => tallies,
            Err(stop) => {
                status = stop.report("acpscope export");
                continue;
            }
        };
        let (accepted, failed) = (spans.accepted + metrics.accepted, spans.failed + metrics.failed);
        if accepted + failed == 0 {
            log::say(&format!("{}: nothing was sent; `acpscope doctor` prints the settings in force", path.display()));
        } else {
            log::say(&format!("{}: {} spans and {} metrics accepted", path.display(), share(spans), share(metrics)));
        }
        status = status.max(i32::from(failed > 0 || accepted == 0));
        // Each further tape would wait out the same retries.
        if accepted == 0 && failed > 0 && nth + 1 < paths.len() {
            log::say(&format!("stopped, with {} more tape(s) not sent", paths.len() - nth - 1));
            break;
        }
    }
    Ok(status)
}

/// The file itself, or the tapes in a folder, the oldest first.
fn tapes_at(path: PathBuf) -> Result<Vec<PathBuf>, Stop> {
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    Ok(tapes_in(&path)?.into_iter().rev().map(|tape| tape.path).collect())
}

fn check(options: &SharedFlags, paths: &[PathBuf]) -> Result<(), Stop> {
    let output = options.export.file.as_ref().and_then(|file| file.canonicalize().ok());
    let problem = if paths.is_empty() {
        "no tape was given"
    } else if options.tape || options.tape_dir.is_some() || options.propagate || options.export.no_export {
        "--tape, --tape-dir, --snapshots, --propagate and --no-export are only for wrapping an agent"
    } else if output.is_some() && paths.iter().any(|path| path.canonicalize().ok() == output) {
        "--otlp-file names one of the tapes"
    } else {
        return Ok(());
    };
    Err(Stop::Usage(problem.into()))
}

/// Returns how the spans and the metrics fared.
fn send(
    path: &Path,
    options: &SharedFlags,
    logs: &LogPlaces,
    mut settings: Settings,
    place: (usize, usize),
) -> Result<[Tally; 2], Stop> {
    let mut reader = open_tape(path)?;
    let (mut identity, level) = (reader.header.identity.clone(), options.level);
    identity.trace_per = options.trace_per.unwrap_or(identity.trace_per);
    // What is given to this command comes last, and so wins over what was recorded.
    settings.resource = [reader.header.resource.clone(), settings.resource].concat();
    let exporter = Exporter::new(settings, &identity, reader.header.host.as_deref(), Patience::Tape);
    reader.header.basis = options.basis.or(reader.header.basis);
    let reading = reader.header.reading(level.content);
    let telemetry = Telemetry::new(identity.clone(), level, exporter);
    let mut conversation = Conversation::new(reading, LoggedTelemetry::new(telemetry, identity.clone(), logs));
    let (mut progress, label) = (ProgressBar::new(), format!("Tape {} of {}", place.0, place.1));
    // A pipe has no length, and so no bar.
    let length = path.metadata().ok().map(|file| file.len()).filter(|length| *length > 0);
    while reader.next(|record, text| conversation.feed(record, text)).map_err(|error| trouble(path, error))?.is_some() {
        length.into_iter().for_each(|length| progress.show(&label, reader.position as usize, length as usize));
    }
    let end = conversation.now().t;
    conversation.close(end);
    let telemetry = &mut conversation.listener().telemetry;
    log::take_losses().for_each(|(why, count)| telemetry.metrics.dropped(why, count));
    telemetry.sink.metrics_until(&mut telemetry.metrics, identity.nanos(end));
    let tallies = telemetry.sink.finish(None);
    drop(progress);
    warn_of_damage(path, &reader);
    Ok(tallies)
}

fn share(Tally { accepted, failed }: Tally) -> String {
    if failed == 0 { accepted.to_string() } else { format!("{accepted} of {}", accepted + failed) }
}
