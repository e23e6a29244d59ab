//! The repository that holds one project's snapshots. Every run of `git` starts here, with our own repository, index
//! and configuration, and nothing of the user's.

use crate::platform;
use crate::wire::to_hex;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// `sharedRepository` gives git's files the permissions of a tape.
const CONFIGURATION: &str = "\
[core]
repositoryformatversion = 0
sharedRepository = 0600
logAllRefUpdates = false
hooksPath = /dev/null
excludesFile = /dev/null
attributesFile = /dev/null
[gc]
auto = 0
";
/// These beat the project's own `.gitattributes`, so bytes are stored exactly.
const ATTRIBUTES: &str = "* -text -crlf -filter -ident !eol !working-tree-encoding !diff\n";
/// Under this, each tape has a folder of refs, named by its id.
pub(super) const TAPE_REFS: &str = "refs/tapes/";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TreeId(String);

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct BlobId(pub(super) String);

impl TreeId {
    /// Only an id passes, so that a tape cannot give git an option or a revision.
    pub fn parse(hex: &str) -> Option<TreeId> {
        (hex.len() == 40 && hex.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| TreeId(hex.to_ascii_lowercase()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl BlobId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug)]
pub enum SnapshotError {
    NoGit,
    /// The folder is one that we do not take snapshots of, and why.
    Refused(String),
    /// What git said.
    Git(String),
    Io(io::Error),
}

impl std::fmt::Display for SnapshotError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            SnapshotError::NoGit => f.write_str("snapshots need git, which is not on the PATH"),
            SnapshotError::Refused(why) => f.write_str(why),
            SnapshotError::Git(message) => write!(f, "git failed: {message}"),
            SnapshotError::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for SnapshotError {}

impl From<io::Error> for SnapshotError {
    fn from(error: io::Error) -> Self {
        SnapshotError::Io(error)
    }
}

#[derive(Clone, Debug)]
pub struct SnapshotRepository {
    pub(super) git_dir: PathBuf,
    pub(super) tape_folder: PathBuf,
    pub(super) project: PathBuf,
}

impl SnapshotRepository {
    /// Only names it: the first snapshot creates it, and reading it does not need the project to exist.
    pub fn for_folder(tape_folder: &Path, project: &Path) -> SnapshotRepository {
        let tape_folder = Path::new(".").join(tape_folder);
        let tape_folder = std::path::absolute(&tape_folder).unwrap_or(tape_folder);
        let project: PathBuf = project.components().collect();
        let hash = siphasher::sip::SipHasher13::new().hash(project.as_os_str().as_encoded_bytes());
        let git_dir = folder_of_repositories(&tape_folder).join(format!("{}.git", to_hex(&hash.to_be_bytes())));
        SnapshotRepository { git_dir, tape_folder, project }
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn project(&self) -> &Path {
        &self.project
    }

    pub fn exists(&self) -> bool {
        self.git_dir.join("HEAD").is_file()
    }

    /// Keeps a tree until its tape is pruned. `name` is `TAPE_ID/ANYTHING`, with the tape's id in hex.
    pub fn keep(&self, name: &str, tree: &TreeId) -> Result<(), SnapshotError> {
        self.git(&["update-ref", &format!("{TAPE_REFS}{name}"), tree.as_str()], &[]).map(drop)
    }

    /// The tree that `keep` was last given under this name.
    pub fn kept(&self, name: &str) -> Result<Option<TreeId>, SnapshotError> {
        let output = self.git(&["for-each-ref", "--format=%(objectname)", &format!("{TAPE_REFS}{name}")], &[])?;
        Ok(TreeId::parse(String::from_utf8_lossy(&output).trim()))
    }

    /// Waits until no other process is changing the repository. The lock ends with the file, or with the process.
    pub(super) fn lock(&self) -> io::Result<File> {
        platform::create_private_folder(&folder_of_repositories(&self.tape_folder))?;
        let file = platform::private_file().append(true).create(true).open(self.git_dir.with_extension("lock"))?;
        file.lock()?;
        Ok(file)
    }

    /// Needs the lock. `git init` would copy the user's templates, and leave others able to read.
    pub(super) fn create(&self) -> io::Result<()> {
        if self.exists() {
            return Ok(());
        }
        for folder in ["objects", "refs", "info", "left-out"] {
            platform::create_private_folder(&self.git_dir.join(folder))?;
        }
        // For tapes that are kept inside a project: neither its git nor ours should take in the snapshots.
        write_private(&folder_of_repositories(&self.tape_folder).join(".gitignore"), b"*\n")?;
        write_private(&self.git_dir.join("config"), CONFIGURATION.as_bytes())?;
        write_private(&self.git_dir.join("info/attributes"), ATTRIBUTES.as_bytes())?;
        write_private(&self.git_dir.join("HEAD"), b"ref: refs/heads/unused\n")
    }

    /// Runs git on the repository alone, and returns its output.
    pub(super) fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, SnapshotError> {
        if !self.exists() {
            return Err(SnapshotError::Refused(format!("there are no snapshots at {}", self.git_dir.display())));
        }
        run(self.command(arguments).current_dir(&self.git_dir), input)
    }

    /// Runs git with the project as its work tree. No caller gives it a command that writes there.
    pub(super) fn git_in_project(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, SnapshotError> {
        run(self.command(arguments).env("GIT_WORK_TREE", &self.project).current_dir(&self.project), input)
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // With no HOME and none of the user's GIT_* variables, git finds none of their settings.
        command.env_clear();
        for name in ["PATH", "SystemRoot"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command.env("GIT_DIR", &self.git_dir).env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ATTR_NOSYSTEM", "1");
        command.env("GIT_LITERAL_PATHSPECS", "1").args(arguments);
        command
    }
}

pub(super) fn folder_of_repositories(tape_folder: &Path) -> PathBuf {
    tape_folder.join("snapshots")
}

/// A reader sees the old file or the new one, never a part.
pub(super) fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension(format!("{:x}", platform::random()));
    platform::private_file().write(true).create_new(true).open(&draft)?.write_all(bytes)?;
    fs::rename(draft, path)
}

fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, SnapshotError> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = platform::spawn(command).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => SnapshotError::NoGit,
        _ => SnapshotError::Io(error),
    })?;
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    let output = std::thread::scope(|scope| {
        if let Some(mut stdin) = stdin {
            // If git stops reading, its status says why.
            std::thread::Builder::new().spawn_scoped(scope, move || stdin.write_all(input))?;
        }
        child.wait_with_output()
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = String::from_utf8_lossy(&output.stderr);
    Err(SnapshotError::Git(said.lines().next_back().map_or_else(|| output.status.to_string(), String::from)))
}

/// The fields of git's `-z` output.
pub(super) fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

/// A path that git gave, as the system spells it.
pub fn native_path(path: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path).into();
    #[cfg(not(unix))]
    return String::from_utf8_lossy(path).into_owned().into();
}
