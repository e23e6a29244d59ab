//! `acpscope share`

use crate::agent_log::LogPlaces;
use crate::cli::commands::newest_tape;
use crate::cli::commands::tapes::{open_tape, tapes_in, trouble, warn_of_damage};
use crate::cli::commands::terminal::{Ink, Screen, print};
use crate::cli::{Stop, options};
use crate::debugger::{ShareOptions, SharedFile, share};
use crate::session::text::number;
use crate::{log, platform, tape};
use lexopt::{Arg, Parser};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

const HELP: &str = "\
Writes a tape's sessions as one HTML file, which opens offline as the debugger's page and makes no request.

Usage: acpscope share [TAPE] --output FILE.html [OPTIONS]

With no TAPE, or with a folder, it takes the newest tape that has a turn or failed to start.
Secrets are replaced again. All else that the agent read or wrote is in the file, unless you pass --no-content.

Options:
  -o, --output FILE      where to write it
      --no-content       keep the figures and findings, and leave out all that was said, read and written
      --tape-dir DIR     where the tapes are [$XDG_STATE_HOME/acpscope/tapes]
      --prices FILE      newer or private prices, for the estimates
      --agent-home DIR   look for the agents' own logs here, in place of the home folder
      --no-agent-logs    do not read the agents' own logs
  -h, --help
";

pub fn run(mut arguments: Parser) -> Result<(), Stop> {
    let (mut path, mut folder, mut output) = (None, tape::default_folder(), None);
    let (mut has_content, mut agent_logs) = (true, LogPlaces::default());
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Value(word) if Path::new(&word).is_dir() => folder = word.into(),
            Arg::Value(word) if path.is_none() => path = Some(PathBuf::from(word)),
            Arg::Short('o') | Arg::Long("output") => output = Some(options::path(&mut arguments, "--output")?),
            Arg::Long("no-content") => has_content = false,
            Arg::Long("tape-dir") => folder = options::path(&mut arguments, "--tape-dir")?,
            Arg::Long("prices") => options::use_prices(&mut arguments)?,
            Arg::Long("agent-home") => agent_logs = options::agent_home(&mut arguments)?,
            Arg::Long("no-agent-logs") => agent_logs = LogPlaces::Nowhere,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    let output = output.ok_or_else(|| Stop::Usage("say where to write it, with --output FILE.html".into()))?;
    let path = match path {
        Some(path) => path,
        None => newest_tape(&tapes_in(&folder)?, false),
    };
    let mut reader = open_tape(&path)?;
    let destination = destination(&output, &path).map_err(|error| trouble(&output, error))?;
    platform::survive_file_size_limit();
    let options = ShareOptions { has_content, agent_logs, is_live: tape::is_live(&path) };
    let shared = share(&mut reader, &options).map_err(|problem| trouble(&path, problem))?;
    warn_of_damage(&path, &reader);
    write_whole(&destination, &shared.html).map_err(|error| trouble(&output, error))?;
    print(&report(&shared, &path, &output, has_content))
}

/// The file that `output` leads to. Only an earlier shared file is written over, so a slip of the hand loses nothing.
fn destination(output: &Path, tape: &Path) -> io::Result<PathBuf> {
    let refusal = |why: &str| Err(io::Error::other(format!("{why}; give --output the name of a new file")));
    if output == Path::new("-") {
        return refusal("it cannot go to stdout");
    }
    let existing = match output.canonicalize() {
        // The new file would take the link's own place. `/dev/stdout` is such a link while stdout is a pipe.
        Err(_) if output.is_symlink() => return refusal("this link leads to no file"),
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(output.into()),
        found => found?,
    };
    if tape.canonicalize().is_ok_and(|tape| tape == existing) {
        return refusal("this is the tape itself");
    }
    if !existing.is_file() {
        return refusal("this is not a file");
    }
    let mut start = Vec::new();
    File::open(&existing)?.take(SharedFile::START.len() as u64).read_to_end(&mut start)?;
    if !start.is_empty() && start != SharedFile::START.as_bytes() {
        return refusal("this file exists, and `acpscope share` did not write it");
    }
    Ok(existing)
}

fn write_whole(path: &Path, html: &str) -> io::Result<()> {
    let unfinished = path.with_file_name(format!(".acpscope-share-{:016x}", platform::random()));
    let mut file = platform::private_file().write(true).create_new(true).open(&unfinished)?;
    let written = file.write_all(html.as_bytes()).and_then(|()| file.sync_all());
    written.and_then(|()| fs::rename(&unfinished, path)).inspect_err(|_| _ = fs::remove_file(&unfinished))
}

fn report(shared: &SharedFile, tape: &Path, output: &Path, has_content: bool) -> String {
    let [tape, output] = [tape, output].map(|path| log::printable(&path.display().to_string()));
    let kilobytes = number(shared.html.len().div_ceil(1000) as u64);
    let (screen, mut text) = (Screen::of_stdout(), format!("Wrote {output} ({kilobytes} kB) from {tape}\n"));
    for line in &shared.contents {
        text += &screen.hang(&format!("  {:8} ", line.name), Ink::Dim, &line.text);
    }
    if has_content {
        text += "Read it before you send it. --no-content keeps only the figures and findings.\n";
    }
    text
}
