//! What a command line does, as far as its words show. Nothing is expanded, so a file named by a variable is missed.

use super::shell_words::{SimpleCommand, parse};

/// Stands among the written files for a command that changes files without naming them.
pub const ANY_FILE: &str = ".";
const MAX_FILES: usize = 16;

const LOOKERS: &str = "cat cd cmp cut date df diff du echo egrep fgrep file find grep head jq less ls nl pgrep printf \
    ps pwd rg sed sleep sort stat tail test [ tr tree true type uniq wc which";
const GIT_LOOKERS: &str = "blame diff grep log ls-files rev-parse show status";
/// These exit with 1 to say "no".
const ASKERS: &str = "cmp diff egrep fgrep grep pgrep rg test [ type which";
const INSTALLERS: &str = "apt apt-get bun bundle cargo npm pip pip3 pnpm poetry uv yarn";
/// What these do is named by their arguments.
const RUNNERS: &str = "bash bazel bun bundle cargo cmake deno dotnet go gradle gradlew just make mix mvn node npm npx \
    php pnpm poetry python python3 rake ruby sh swift uv yarn";

/// A command that says whether the work is right.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub kind: CheckKind,
    /// The files that it is limited to.
    pub targets: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CheckKind {
    Test,
    Lint,
    Build,
    Other,
}

pub fn is_one_of(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The files that it writes, moves or removes.
pub fn files_written(line: &str) -> Vec<String> {
    let mut files: Vec<String> = Vec::new();
    let mut scripted = Some(line);
    for command in parse(line) {
        let mut written = written_by_program(&command);
        written.extend(command.outputs.iter().map(String::as_str));
        if command.program().starts_with("python") || command.program() == "node" {
            written.extend(scripted.take().into_iter().flat_map(written_by_script));
        }
        for file in written {
            let file = file.trim_start_matches("./").trim_end_matches("/*").trim_end_matches('/');
            let is_file = !file.is_empty() && !file.starts_with("/dev/") && !file.contains(['$', '{']);
            if is_file && files.len() < MAX_FILES && files.iter().all(|known| known != file) {
                files.push(file.into());
            }
        }
    }
    files
}

fn written_by_program(command: &SimpleCommand) -> Vec<&str> {
    let operands = command.operands();
    let first = operands.first().copied().unwrap_or_default();
    let rest = operands.get(1..).unwrap_or_default().to_vec();
    match command.program() {
        "sed" | "perl" if edits_in_place(command) => rest.into_iter().filter(|it| !is_sed_script(it)).collect(),
        "rm" | "rmdir" | "unlink" | "mv" | "tee" | "touch" => operands,
        "cp" | "ln" | "truncate" => Vec::from_iter(operands.last().copied()),
        "chmod" => rest,
        "dd" => operands.iter().filter_map(|operand| operand.strip_prefix("of=")).collect(),
        "find" if command.has("-delete") => vec![first],
        // These make a branch or list the stash.
        "git" if ["-b", "-c", "list"].iter().any(|word| command.has(word)) => Vec::new(),
        "git" if is_one_of(first, "rm mv restore") => rest,
        "git" if first == "checkout" && command.has("--") => rest,
        "git" if is_one_of(first, "apply checkout cherry-pick clean merge pull rebase reset revert stash switch") => {
            vec![ANY_FILE]
        }
        "patch" | "apply_patch" => vec![ANY_FILE],
        program
            if is_one_of(program, INSTALLERS) && is_one_of(first, "add install remove uninstall update upgrade") =>
        {
            vec![ANY_FILE]
        }
        _ => Vec::new(),
    }
}

fn edits_in_place(command: &SimpleCommand) -> bool {
    let is_short = |word: &str| {
        word.strip_prefix('-').is_some_and(|it| it.trim_start_matches(['p', 'n', 'E', 'r', '0']).starts_with('i'))
    };
    command.words.iter().any(|word| is_short(word) || word.starts_with("--in-place"))
}

fn is_sed_script(word: &str) -> bool {
    ["s/", "s|", "s#"].iter().any(|start| word.starts_with(start))
}

/// The files that an inline Python or JavaScript program opens for writing by a literal name.
fn written_by_script(script: &str) -> Vec<&str> {
    let is_quote = |c: char| "'\"\\".contains(c);
    let mut files = Vec::new();
    for function in ["open(", "Path(", "writeFileSync("] {
        for arguments in script.split(function).skip(1).filter(|arguments| arguments.starts_with(is_quote)) {
            let Some((file, rest)) = arguments.trim_start_matches(is_quote).split_once(is_quote) else { continue };
            let rest = rest.trim_start_matches(|c| is_quote(c) || ", )".contains(c));
            if function == "writeFileSync("
                || rest.starts_with(['w', 'a']) && !rest.starts_with("as ")
                || rest.starts_with(".write")
            {
                files.push(file);
            }
        }
    }
    files
}

/// Whether it surely changes nothing.
pub fn only_looks(line: &str) -> bool {
    parse(line).iter().all(looks) && files_written(line).is_empty()
}

fn looks(command: &SimpleCommand) -> bool {
    is_one_of(command.program(), LOOKERS)
        || command.program() == "git" && command.operands().first().is_some_and(|it| is_one_of(it, GIT_LOOKERS))
}

/// Whether its exit status 1 is an answer, as that of a `grep` with no match is.
pub fn asks_yes_or_no(line: &str) -> bool {
    let commands = parse(line);
    let asks = |last: &SimpleCommand| match last.program() {
        "git" => last.has("grep") || last.has("diff"),
        program => is_one_of(program, ASKERS),
    };
    commands.iter().all(looks) && commands.last().is_some_and(asks)
}

impl Check {
    /// The last check in a command line.
    pub fn of(line: &str) -> Option<Check> {
        parse(line).iter().rev().find_map(Check::of_command)
    }

    fn of_command(command: &SimpleCommand) -> Option<Check> {
        let (program, operands) = (command.program(), command.operands());
        if looks(command) || operands.iter().any(|operand| is_one_of(operand, "install add")) {
            return None;
        }
        let named = operands.iter().take(if is_one_of(program, RUNNERS) { 3 } else { 0 });
        let kind = [&program].into_iter().chain(named).find_map(|word| CheckKind::named_by(word));
        let kind = kind.or((program == "make" && operands.is_empty()).then_some(CheckKind::Build))?;
        let targets = operands.iter().filter(|operand| operand.trim_matches(['.', '/']).contains(['.', '/']));
        Some(Check { kind, targets: targets.map(|target| target.trim_start_matches("./").into()).collect() })
    }

    /// Whether its passing shows that `other` would pass too.
    pub fn covers(&self, other: &Check) -> bool {
        let has = |target: &String| self.targets.iter().any(|own| target.starts_with(own));
        let has_all = self.targets.is_empty() || !other.targets.is_empty() && other.targets.iter().all(has);
        has_all && (self.kind == other.kind || (self.kind, other.kind) == (CheckKind::Test, CheckKind::Build))
    }
}

impl CheckKind {
    /// By a word in the name of a program, a script or a tool.
    pub fn named_by(name: &str) -> Option<CheckKind> {
        const WORDS: [(CheckKind, &str); 4] = [
            (CheckKind::Test, "test tests pytest unittest nextest jest vitest mocha rspec phpunit ctest tox spec"),
            (CheckKind::Lint, "lint eslint clippy ruff flake8 pylint mypy pyright typecheck vet shellcheck"),
            (CheckKind::Build, "build compile tsc gcc clang javac rustc"),
            (CheckKind::Other, "check checks verify validate"),
        ];
        let has_word = |list| name.split(|c: char| !c.is_alphanumeric()).any(|word| is_one_of(word, list));
        WORDS.into_iter().find(|(_, list)| has_word(list)).map(|(kind, _)| kind)
    }
}
