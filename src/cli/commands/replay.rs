//! `acpscope replay`

use super::pipes::{BACKLOG, Stopwatch, read_lines};
use super::tapes::{open_tape, refuse_log, trouble, warn_of_damage};
use crate::cli::Stop;
use crate::tape::play::{Next, Replay, Script};
use crate::{log, wire};
use lexopt::{Arg, Parser};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

const HELP: &str = "\
Stands in for the agent: answers a real client from a tape, with no model and no account.

Usage: acpscope replay TAPE [--pace]

Options:
      --pace    keep the recorded times [at once]
  -h, --help

Give this line to the client as its agent's command. Where the client parts from the tape, stderr says so
and the tape goes on. The client really carries out the file writes and commands that the tape asks of it.
The exit status is 0, or that of a recorded agent that crashed, or 2 for trouble.
";

pub fn run(mut arguments: Parser) -> Result<i32, Stop> {
    let (mut tape, mut pace) = (None, false);
    while let Some(argument) = arguments.next()? {
        match argument {
            Arg::Value(path) if tape.is_none() => tape = Some(PathBuf::from(path)),
            Arg::Long("pace") => pace = true,
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    let script = read_script(&tape.ok_or_else(|| Stop::Usage("no tape was given".into()))?, pace)?;
    match serve(Replay::new(&script, pace)) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(0),
        result => result.map_err(|error| Stop::Trouble(format!("cannot write to the client: {error}"))),
    }
}

pub fn read_script(path: &Path, pace: bool) -> Result<Script, Stop> {
    let mut tape = open_tape(path)?;
    let script = Script::read(&mut tape).map_err(|error| trouble(path, error))?;
    if let Some(log) = &tape.header.log {
        if log.only_side.is_some() || log.lacks_requests || log.connections != 1 {
            refuse_log(path, &tape, "and can be played only if it has both sides of one connection from its start")?;
        } else if pace && tape.header.identity.is_untimed {
            refuse_log(path, &tape, "which has no times for --pace to keep")?;
        }
    }
    warn_of_damage(path, &tape);
    Ok(script)
}

fn serve(mut replay: Replay) -> io::Result<i32> {
    let (clock, mut stdout, (sender, lines)) = (Stopwatch::start(), io::stdout().lock(), mpsc::sync_channel(BACKLOG));
    read_lines(io::stdin(), sender, |line| line);
    loop {
        let next = replay.play(clock.now());
        let output = std::mem::take(&mut replay.output);
        output.notes.iter().for_each(|note| log::say(&format!("replay: {note}")));
        stdout.write_all(&output.bytes)?;
        stdout.flush()?;
        match next {
            Next::End(status) => return Ok(status),
            Next::Wait(due) => match lines.recv_timeout(clock.until(due)) {
                Ok(Some(line)) => replay.hear(clock.now(), &wire::decode(&line)),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Ok(None) | Err(_) => replay.end_of_input(),
            },
        }
    }
}
