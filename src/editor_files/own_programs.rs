//! A path to acpscope's two programs that will last, since an editor's agent stops working when it goes.

use super::search::{find_program, path_folders};
use super::settings_file::DraftFile;
use crate::platform::{self, files};
use crate::setup::{LAUNCHER, PROXY};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Folders whose contents a tool deletes or replaces without asking.
const PASSING_FOLDERS: &[&str] = &[".cache", "Caches", "_npx", "node_modules", "Cellar", "installs", "versions"];
/// Files that mark a cache, cargo's `target` or a Python environment.
const PASSING_MARKS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];

pub struct OwnPrograms {
    /// The folder that the settings name.
    pub folder: PathBuf,
    pub running_proxy: PathBuf,
    running_launcher: PathBuf,
}

impl OwnPrograms {
    /// A folder of the `PATH` that leads to the running programs is kept up to date by whatever installed them.
    /// Programs that are anywhere else get a copy.
    pub fn find() -> Result<OwnPrograms, String> {
        let launcher = std::env::current_exe().map_err(|error| format!("cannot find this program: {error}"))?;
        let beside = launcher.parent().and_then(|folder| platform::program_in(folder, PROXY));
        let proxy = beside.or_else(|| find_program(PROXY, None));
        let proxy = proxy.ok_or_else(|| format!("{PROXY} is neither beside {LAUNCHER} nor on the PATH"))?;
        let holds = |folder: &Path, name: &str, program: &Path| is_same_file(&program_path(folder, name), program);
        let is_installed = |it: &PathBuf| holds(it, PROXY, &proxy) && holds(it, LAUNCHER, &launcher) && will_last(it);
        let folder = path_folders(None).into_iter().find(is_installed).unwrap_or_else(OwnPrograms::copy_folder);
        Ok(OwnPrograms { folder, running_proxy: proxy, running_launcher: launcher })
    }

    pub fn copy_folder() -> PathBuf {
        platform::user_folder("XDG_DATA_HOME", ".local/share").join("bin")
    }

    /// The path to write for one of the programs.
    pub fn path(&self, name: &str) -> Result<String, String> {
        let path = program_path(&self.folder, name).into_os_string();
        path.into_string().map_err(|path| format!("{} is not UTF-8, so settings cannot hold it", path.display()))
    }

    /// Whether the copy is missing, or is of another build.
    pub fn need_copying(&self) -> bool {
        self.running().iter().any(|(name, running)| !is_same_program(&program_path(&self.folder, name), running))
    }

    /// An agent that is running from an older copy goes on undisturbed.
    pub fn copy(&self) -> io::Result<()> {
        platform::create_private_folder(&self.folder)?;
        for (name, running) in self.running() {
            let destination = program_path(&self.folder, name);
            let draft = DraftFile::write(&destination, &fs::read(running)?)?;
            files::set_permission_bits(&draft.path, 0o755)?;
            files::replace_program(&draft.path, &destination)?;
        }
        Ok(())
    }

    fn running(&self) -> [(&'static str, &Path); 2] {
        [(PROXY, &self.running_proxy), (LAUNCHER, &self.running_launcher)]
    }
}

fn program_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(name).with_extension(std::env::consts::EXE_EXTENSION)
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((one.canonicalize(), other.canonicalize()), (Ok(one), Ok(other)) if one == other)
}

fn is_same_program(one: &Path, other: &Path) -> bool {
    is_same_file(one, other) || matches!((fs::read(one), fs::read(other)), (Ok(one), Ok(other)) if one == other)
}

fn will_last(folder: &Path) -> bool {
    let is_passing = |ancestor: &Path| {
        PASSING_FOLDERS.iter().any(|name| ancestor.ends_with(name))
            || PASSING_MARKS.iter().any(|mark| ancestor.join(mark).exists())
    };
    !folder.ancestors().any(is_passing)
        && !folder.starts_with(std::env::temp_dir())
        && !folder.starts_with("/nix/store")
}
