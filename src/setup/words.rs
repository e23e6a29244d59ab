//! A command as a list of words: whether it is wrapped, and by whom.

pub const PROXY: &str = "acpscope";
/// The program that starts a registry's agent.
pub const LAUNCHER: &str = "acpscope-debugger";
/// The option that tells our entries from those that the user wrapped. The proxy ignores it.
pub const MARK: &str = "--by-setup";

/// Programs that run another, which is named in their arguments.
const RUNNERS: &[&str] =
    &["uvx", "uv", "pipx", "npx", "env", "sh", "bash", "zsh", "fish", "cmd", "powershell", "pwsh", "wsl", "mise"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WrappedBy {
    Nobody,
    User,
    Setup,
}

/// What wrapping did beside putting words in front, and so what undoing must reverse.
#[derive(Clone, Copy, Default)]
pub struct SetupMark {
    /// The entry had no `args`.
    pub added_args: bool,
    /// The program's path began with `~`.
    pub expanded_home: bool,
}

impl SetupMark {
    fn word(self) -> String {
        match (self.added_args, self.expanded_home) {
            (false, false) => MARK.into(),
            (true, false) => format!("{MARK}=no-args"),
            (false, true) => format!("{MARK}=tilde"),
            (true, true) => format!("{MARK}=no-args,tilde"),
        }
    }

    fn read(word: &str) -> Option<SetupMark> {
        let rest = word.strip_prefix(MARK).filter(|rest| rest.is_empty() || rest.starts_with('='))?;
        Some(SetupMark { added_args: rest.contains("no-args"), expanded_home: rest.contains("tilde") })
    }
}

/// `PROXY MARK OPTIONS... -- AGENT...`
#[derive(Clone)]
pub struct WrappedCommand {
    pub proxy: String,
    pub mark: SetupMark,
    pub options: Vec<String>,
    pub agent: Vec<String>,
}

impl WrappedCommand {
    /// Nothing unless `setup` wrote it. The user may have added options since.
    pub fn read(words: &[String]) -> Option<WrappedCommand> {
        let (proxy, rest) = words.split_first().filter(|(proxy, _)| program_name(proxy) == PROXY)?;
        let dashes = rest.iter().position(|word| word == "--").filter(|&dashes| dashes + 1 < rest.len())?;
        let mut options = rest[..dashes].to_vec();
        let mark = options.remove(options.iter().position(|word| SetupMark::read(word).is_some())?);
        let agent = rest[dashes + 1..].to_vec();
        Some(WrappedCommand { proxy: proxy.clone(), mark: SetupMark::read(&mark)?, options, agent })
    }

    /// The words between the proxy and the `--`.
    pub fn marked_options(&self) -> Vec<String> {
        [&[self.mark.word()], &self.options[..]].concat()
    }

    /// The words before the agent's.
    pub fn prefix(&self) -> Vec<String> {
        [vec![self.proxy.clone()], self.marked_options(), vec!["--".into()]].concat()
    }

    pub fn words(&self) -> Vec<String> {
        [self.prefix(), self.agent.clone()].concat()
    }
}

pub fn wrapped_by(words: &[String]) -> WrappedBy {
    if WrappedCommand::read(words).is_some() {
        return WrappedBy::Setup;
    }
    // A word may be a script, as after `sh -c`.
    let is_gap = |c: char| c.is_whitespace() || "'\";&".contains(c);
    let pieces = Vec::from_iter(words.iter().flat_map(|word| word.split(is_gap)));
    let Some(at) = pieces.iter().position(|piece| program_name(piece) == PROXY) else { return WrappedBy::Nobody };
    let program = program_name(&words[0]);
    // Otherwise it is an argument of the agent, such as a folder that has our name.
    let is_run = at == 0 || program == PROXY || RUNNERS.contains(&&*program) || pieces[at..].contains(&"--");
    if is_run { WrappedBy::User } else { WrappedBy::Nobody }
}

pub fn names_tape_folder(options: &[String]) -> bool {
    options.iter().any(|option| option.starts_with("--tape-dir"))
}

/// Without its folder, Windows' ending, or a version such as `uvx` takes.
pub fn program_name(word: &str) -> String {
    let file = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    let name = file.split(['@', '=', '>', '<']).next().unwrap_or(&file);
    [".exe", ".cmd", ".bat"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name).to_owned()
}

/// Whether the `command` of an entry works only because a shell reads it. As an argument of ours it would not.
pub fn needs_shell(words: &[String]) -> bool {
    let program = &words[0];
    if program.contains(['$', '%', '`', '"', '|', ';']) {
        return true;
    }
    // Zed quotes the command only if it has arguments.
    if words.len() == 1 {
        return program.contains(|c: char| c.is_whitespace() || "*?[{(<>&'".contains(c));
    }
    // A space is part of a path only if a folder comes before it.
    program.split_once(char::is_whitespace).is_some_and(|(start, _)| !start.contains(['/', '\\']))
}

pub const NEEDS_SHELL: &str = "its `command` needs a shell; give the program's path there, and the rest in `args`";

/// The words on one line, quoted as a POSIX shell and acpx both read them.
pub fn shell_line(words: &[String]) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_@%+=:,./-~".contains(c));
    let quote =
        |word: &String| if is_plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) };
    Vec::from_iter(words.iter().map(quote)).join(" ")
}
