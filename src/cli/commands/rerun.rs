//! `acpscope rerun`

#[cfg(feature = "snapshots")]
use super::branch::prepare_branch;
use super::diff;
use super::live_agent::LiveAgent;
use super::replay::read_script;
use super::tape_turns::TapeTurns;
use super::tapes::trouble;
use crate::cli::options::{ordinal, parsed, path, text};
use crate::cli::{Stop, wrap};
use crate::tape::ParentTape;
use crate::tape::play::{Branch, MemoryTape, Next, Rerun, RerunOptions, Script};
use crate::{log, platform, tape};
use lexopt::{Arg, Parser};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs, io};

const HELP: &str = "\
Stands in for the client: gives a live agent the prompts, cancels and permission answers of a tape.

Usage: acpscope rerun TAPE [OPTIONS] -- COMMAND [ARGS...]

THE AGENT REALLY ACTS: it calls its model, edits files and runs commands, with your rights and no sandbox.
When it asks, it is allowed only what the tape allowed. Its file and terminal requests are answered from
the tape or with an error; acpscope itself runs and writes nothing for it.

Options:
      --cwd DIR             the folder that the agent works in [a new empty one, never the recorded one]
      --turns N             stop after N turns
      --from-turn N         branch: start at turn N, in a copy of the files as they were then. It needs a
                            tape made with --snapshots, and records the new run beside it. The earlier
                            prompts and replies are added to the first prompt as text
      --prompt TEXT         say this in place of turn N's prompt, and stop after it unless --turns is given
      --session ID          the session to branch, if the tape has several
      --pace                keep the recorded client's pauses [at once]
      --ignore-replies      let the agent word its replies differently
      --timeout DURATION    the longest wait for one answer or turn, such as 90s [10m]
      --tape                record this run in $XDG_STATE_HOME/acpscope/tapes
      --tape-dir DIR        record this run in DIR
  -h, --help

It ends by comparing the two runs, as `acpscope diff` does.
The exit status is 0 for the same behaviour, 1 for a difference and 2 for trouble.
";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Default)]
struct Arguments {
    tape: PathBuf,
    command: Vec<OsString>,
    cwd: Option<PathBuf>,
    turns: Option<usize>,
    pace: bool,
    ignore_replies: bool,
    timeout: Option<Duration>,
    tape_folder: Option<PathBuf>,
    from_turn: Option<u64>,
    prompt: Option<String>,
    session: Option<String>,
}

/// Where a branch leaves its tape.
pub struct BranchPoint {
    pub session: String,
    pub parent: ParentTape,
}

pub fn run(parser: Parser) -> Result<i32, Stop> {
    let arguments = read_arguments(parser)?;
    let script = read_script(&arguments.tape, arguments.pace)?;
    if let (Some(_), Some(folder)) = (arguments.from_turn, &arguments.cwd) {
        fs::create_dir_all(folder).map_err(|error| trouble(folder, error))?;
    }
    let folder = work_folder(arguments.cwd.as_deref())?;
    let prepare = |turn| prepare_branch(&arguments.tape, arguments.session.as_deref(), turn, &folder);
    let point = arguments.from_turn.map(prepare).transpose().inspect_err(|_| {
        if arguments.cwd.is_none() {
            _ = fs::remove_dir(&folder);
        }
    })?;
    let new_tape = play(&arguments, &script, &folder, point.as_ref());
    if arguments.cwd.is_none() && fs::remove_dir(&folder).is_err() {
        log::say(&format!("rerun: the agent's files are in {}", folder.display()));
    }
    let again = new_tape?.into_reader().map_err(|error| Stop::Trouble(format!("rerun: {error}")))?;
    let recorded = TapeTurns::open(&arguments.tape)?;
    diff::compare(
        [recorded, TapeTurns::new(Path::new("the new run"), again)],
        arguments.turns,
        !arguments.ignore_replies,
        point.as_ref(),
    )
}

#[cfg(not(feature = "snapshots"))]
fn prepare_branch(_: &Path, _: Option<&str>, _: u64, _: &Path) -> Result<BranchPoint, Stop> {
    Err(Stop::Trouble("this build has no `--from-turn` (the `snapshots` feature)".into()))
}

fn read_arguments(mut parser: Parser) -> Result<Arguments, Stop> {
    let (mut arguments, mut tape) = (Arguments::default(), None);
    while let Some(argument) = parser.next()? {
        match argument {
            Arg::Value(word) if tape.is_none() => tape = Some(word),
            Arg::Value(program) => arguments.command = std::iter::once(program).chain(parser.raw_args()?).collect(),
            Arg::Long("cwd") => arguments.cwd = Some(path(&mut parser, "--cwd")?),
            Arg::Long("turns") => {
                let parse = |text: &str| text.parse().map_err(|_| format!("'{text}' is not a number of turns"));
                arguments.turns = Some(parsed(&mut parser, "--turns", &parse)?);
            }
            Arg::Long("from-turn") => arguments.from_turn = Some(ordinal(&mut parser, "--from-turn")?),
            Arg::Long("prompt") => arguments.prompt = Some(text(&mut parser, "--prompt")?),
            Arg::Long("session") => arguments.session = Some(text(&mut parser, "--session")?),
            Arg::Long("ignore-replies") => arguments.ignore_replies = true,
            Arg::Long("pace") => arguments.pace = true,
            Arg::Long("timeout") => {
                let parse = |text: &str| {
                    humantime::parse_duration(text).map_err(|_| format!("'{text}' is not a duration such as 90s"))
                };
                arguments.timeout = Some(parsed(&mut parser, "--timeout", &parse)?);
            }
            Arg::Long("tape") => _ = arguments.tape_folder.get_or_insert_with(tape::default_folder),
            Arg::Long("tape-dir") => arguments.tape_folder = Some(path(&mut parser, "--tape-dir")?),
            Arg::Short('h') | Arg::Long("help") => return Err(Stop::Print(HELP)),
            unknown => return Err(unknown.unexpected().into()),
        }
    }
    if arguments.from_turn.is_some() {
        // Beside its parent, the debugger finds both.
        let beside_parent = tape.as_ref().map(|tape| Path::new(".").join(tape).with_file_name(""));
        arguments.tape_folder = arguments.tape_folder.or(beside_parent);
        // The later prompts were replies to another conversation.
        arguments.turns = arguments.turns.or(arguments.prompt.as_ref().map(|_| 1));
    } else if arguments.prompt.is_some() || arguments.session.is_some() {
        return Err(Stop::Usage("--prompt and --session need --from-turn".into()));
    }
    match tape {
        Some(tape) if !arguments.command.is_empty() => Ok(Arguments { tape: tape.into(), ..arguments }),
        _ => Err(Stop::Usage("give a tape, then `--` and the agent's command".into())),
    }
}

fn work_folder(chosen: Option<&Path>) -> Result<PathBuf, Stop> {
    let fresh = env::temp_dir().join(format!("acpscope-{:08x}", platform::random() as u32));
    let folder = chosen.unwrap_or(&fresh);
    let usable =
        if chosen.is_some() { fs::read_dir(folder).map(drop) } else { platform::create_private_folder(folder) };
    usable
        .and_then(|()| folder.canonicalize())
        .map_err(|error| Stop::Trouble(format!("cannot work in {}: {error}", folder.display())))
}

/// Returns the tape of the new run.
fn play(
    arguments: &Arguments,
    script: &Script,
    folder: &Path,
    point: Option<&BranchPoint>,
) -> Result<MemoryTape, Stop> {
    let Arguments { pace, turns, .. } = *arguments;
    let timeout = arguments.timeout.unwrap_or(DEFAULT_TIMEOUT);
    let find_branch = |BranchPoint { session, parent }: &BranchPoint| {
        Branch::new(script, session, parent.turn, arguments.prompt.clone())
            .ok_or_else(|| Stop::Trouble(format!("rerun: the prompt of turn {} is not on the tape", parent.turn)))
    };
    let branch = point.map(find_branch).transpose()?;
    let mut rerun =
        Rerun::new(script, RerunOptions { pace, turns, branch, timeout, folder: folder.to_string_lossy().into() });
    let command = agent_command(&arguments.command, script, folder)
        .map_err(|error| Stop::Trouble(format!("cannot tell the current folder: {error}")))?;
    let mut header = wrap::new_header(&arguments.command);
    header.parent = point.map(|point| point.parent.clone());
    let mut agent = LiveAgent::start(command, header, arguments.tape_folder.as_deref())?;
    let outcome = loop {
        let next = rerun.play(agent.clock.now());
        let output = std::mem::take(&mut rerun.output);
        output.notes.iter().for_each(|note| log::say(&format!("rerun: {note}")));
        agent.send(output.bytes);
        match next {
            Next::End(outcome) => break outcome,
            Next::Wait(_) if agent.has_left() => break rerun.agent_left(),
            Next::Wait(due) => agent.listen(due).iter().for_each(|line| rerun.hear(agent.clock.now(), line)),
        }
    };
    let (status, new_tape) = agent.end();
    outcome
        .map(|()| new_tape)
        .map_err(|problem| Stop::Trouble(format!("rerun: {problem}; its exit status was {status}")))
}

/// The agent starts where we are, so that its command means what it does in a shell. But some agents act where
/// they start, so inside a recorded folder it starts in the new one.
fn agent_command(words: &[OsString], script: &Script, folder: &Path) -> io::Result<Command> {
    let here = env::current_dir()?.canonicalize()?;
    let recorded = script.folders().filter_map(|recorded| fs::canonicalize(recorded).ok());
    let moves = here != folder && recorded.into_iter().any(|recorded| here.starts_with(recorded));
    if !moves {
        let mut command = platform::command(&words[0]);
        command.args(&words[1..]);
        return Ok(command);
    }
    log::say(&format!("rerun: this is the recorded folder, so the agent starts in {}", folder.display()));
    let is_path = Path::new(&words[0]).components().count() > 1;
    let mut command = platform::command(&if is_path { here.join(&words[0]).into() } else { words[0].clone() });
    command.args(words[1..].iter().map(|word| with_absolute_file(word, &here)));
    if let Some(search_path) = env::var_os("PATH") {
        let folders = env::split_paths(&search_path).map(|entry| here.join(entry));
        command.env("PATH", env::join_paths(folders).unwrap_or(search_path));
    }
    command.current_dir(folder).env("PWD", folder);
    Ok(command)
}

/// Makes an argument that names a file in `here`, such as `agent.js` or `--config=agent.toml`, good in any folder.
/// One that names a folder stays as it is, since `--root .` must not lead the agent back to the recorded one.
fn with_absolute_file(word: &OsStr, here: &Path) -> OsString {
    if here.join(word).is_file() {
        return here.join(word).into();
    }
    match word.to_str().and_then(|word| word.split_once('=')) {
        Some((name, value)) if here.join(value).is_file() => {
            let mut argument = OsString::from(format!("{name}="));
            argument.push(here.join(value));
            argument
        }
        _ => word.to_owned(),
    }
}
