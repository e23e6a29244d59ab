//! The arguments of `acpscope setup`, and the options that it passes on to the proxy.

use crate::cli::Stop;
use crate::cli::guard_flags::GuardFlags;
use crate::cli::options::{self, SharedFlags};
use crate::setup::paste::EditorPlugin;
use crate::setup::{AgentChoice, EarlierOptions, Editor, MARK};
use lexopt::{Arg, Parser, ValueExt};
use std::path::Path;
use std::process::{Command, Stdio};

const HELP: &str = "\
Wraps the agents that are set up in Zed, JetBrains, VS Code and acpx, so that each records a tape. It shows the change
and asks first. For Neovim and Emacs it prints the lines to paste.

Usage: acpscope setup [OPTIONS] [-- WRAPPING OPTIONS]
       acpscope setup --undo [OPTIONS]

Options:
  -y, --yes           do not ask
      --undo          take out what setup put in
      --status        only say what is wrapped, and whether each command exists
      --editor NAME   only zed, jetbrains, vscode, acpx, neovim or emacs; repeatable
      --agent NAME    only the agent with this key or registry id; repeatable
      --project       also wrap the agents in ./.acpxrc.json
      --export        also export OTLP, as the OTEL_* variables say; an --otlp-* option implies it
  -h, --help

Wrapping options are those of `acpscope --help`, as in: acpscope setup -- --snapshots --max-repeats 3
They replace the options of agents that setup wrapped earlier. With no `--`, those agents keep theirs.

The exit status is 1 if a file could not be read or changed, or --status finds a command missing.
";

/// The options whose value is a path.
const PATH_OPTIONS: [&str; 3] = ["--tape-dir", "--otlp-file", "--prices"];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum SetupMode {
    #[default]
    Wrap,
    Undo,
    Status,
}

#[derive(Default)]
pub struct SetupArguments {
    pub mode: SetupMode,
    pub is_confirmed: bool,
    pub editors: Vec<String>,
    pub choice: AgentChoice,
    pub includes_project: bool,
    exports: bool,
    /// The words after `--`.
    passed: Option<Vec<String>>,
}

impl SetupArguments {
    pub fn read(mut arguments: Parser) -> Result<SetupArguments, Stop> {
        let mut read = SetupArguments::default();
        loop {
            if let Some(mut raw) = arguments.try_raw_args()
                && raw.next_if(|word| word == "--").is_some()
            {
                read.passed = Some(raw.map(ValueExt::string).collect::<Result<_, _>>()?);
            }
            match arguments.next()? {
                None => break,
                Some(Arg::Short('y') | Arg::Long("yes")) => read.is_confirmed = true,
                Some(Arg::Long("undo")) if read.mode != SetupMode::Status => read.mode = SetupMode::Undo,
                Some(Arg::Long("status")) if read.mode != SetupMode::Undo => read.mode = SetupMode::Status,
                Some(Arg::Long("undo" | "status")) => {
                    return Err(Stop::Usage("give --undo or --status, not both".into()));
                }
                Some(Arg::Long("editor")) => {
                    read.editors.push(options::parsed(&mut arguments, "--editor", &editor_name)?)
                }
                Some(Arg::Long("agent")) => read.choice.0.push(options::text(&mut arguments, "--agent")?),
                Some(Arg::Long("project")) => read.includes_project = true,
                Some(Arg::Long("export")) => read.exports = true,
                Some(Arg::Short('h') | Arg::Long("help")) => return Err(Stop::Print(HELP)),
                Some(Arg::Long(name)) => {
                    return Err(Stop::Usage(format!("setup has no option --{name}; wrapping options go after `--`")));
                }
                Some(unknown) => return Err(unknown.unexpected().into()),
            }
        }
        if read.mode != SetupMode::Wrap && read.earlier_options() != EarlierOptions::Keep {
            return Err(Stop::Usage("--undo and --status take no wrapping options".into()));
        }
        check_options(read.passed.as_deref().unwrap_or_default())?;
        Ok(read)
    }

    pub fn wants_editor(&self, name: &str) -> bool {
        self.editors.is_empty() || self.editors.iter().any(|wanted| wanted == name)
    }

    pub fn earlier_options(&self) -> EarlierOptions {
        match self.passed {
            Some(_) => EarlierOptions::Replace,
            None if self.exports => EarlierOptions::KeepAndExport,
            None => EarlierOptions::Keep,
        }
    }

    /// A newcomer has no collector, and the debugger reads tapes, so nothing is exported unless that is asked for.
    pub fn wrapping_options(&self) -> Vec<String> {
        let passed = self.passed.as_deref().unwrap_or_default();
        let has = |start: &str| passed.iter().any(|word| word.starts_with(start));
        let mut options = Vec::new();
        if !has("--tape") {
            options.push("--tape".to_owned());
        }
        if !self.exports && !has("--otlp-") && !has("--no-export") {
            options.push("--no-export".to_owned());
        }
        options.extend_from_slice(passed);
        options
    }
}

fn editor_name(text: &str) -> Result<String, String> {
    let mut names = Editor::ALL.map(Editor::name).to_vec();
    names.extend(EditorPlugin::ALL.map(EditorPlugin::editor));
    names.dedup();
    let name = text.to_lowercase();
    if names.contains(&&*name) { Ok(name) } else { Err(format!("'{text}' is not one of {}", names.join(", "))) }
}

/// An option that the proxy refuses would stop the agent from starting.
fn check_options(words: &[String]) -> Result<(), Stop> {
    let (mut shared, mut guards) = (SharedFlags::default(), GuardFlags::default());
    let stray = shared.read_with(&mut Parser::from_args(words), HELP, &mut |name, it| guards.read_flag(name, it))?;
    let own = words.iter().find(|word| *word == "--" || word.starts_with(MARK)).cloned();
    if let Some(word) = stray.map(|word| word.display().to_string()).or(own) {
        return Err(Stop::Usage(format!("'{word}' is not a wrapping option; choose agents with --agent")));
    }
    for (index, word) in words.iter().enumerate() {
        let next = words.get(index + 1).map_or("", String::as_str);
        let (name, value) = word.split_once('=').unwrap_or((word, next));
        if PATH_OPTIONS.contains(&name) && (!Path::new(value).is_absolute() || value.starts_with("/dev/")) {
            return Err(Stop::Usage(format!(
                "{name}: give a file's or folder's full path, since agents start anywhere"
            )));
        }
    }
    #[cfg(feature = "guards")]
    guards.into_guarding()?;
    Ok(())
}

/// The proxy may be of another version than this program, or built without a feature that an option needs.
pub fn check_proxy(proxy: &Path, options: &[String]) -> Result<(), Stop> {
    let asked = Command::new(proxy).arg(MARK).args(options).arg("--version").stdin(Stdio::null()).output();
    let answer = asked.map_err(|error| Stop::Trouble(format!("cannot run {}: {error}", proxy.display())))?;
    if answer.status.success() {
        return Ok(());
    }
    let said = String::from_utf8_lossy(&answer.stderr);
    Err(Stop::Trouble(format!("{} does not take what setup would write: {}", proxy.display(), said.trim())))
}
