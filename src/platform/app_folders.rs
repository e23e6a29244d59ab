//! Where other programs keep a user's files, and what their downloads call this system.

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

pub const IS_WINDOWS: bool = cfg!(windows);

pub struct AppFolders {
    pub home: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
    pub cache: PathBuf,
    pub zed_config: PathBuf,
    pub zed_data: PathBuf,
    pub neovim_data: PathBuf,
}

impl AppFolders {
    /// Nothing if the environment names no home folder.
    pub fn of_user() -> Option<AppFolders> {
        let named = |variable: &str| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = named(if cfg!(windows) { "USERPROFILE" } else { "HOME" })?;
        let folder = |variable: &str, under_home: &str| named(variable).unwrap_or_else(|| home.join(under_home));
        let xdg_data = folder("XDG_DATA_HOME", ".local/share");
        Some(if cfg!(windows) {
            let (roaming, local) = (folder("APPDATA", r"AppData\Roaming"), folder("LOCALAPPDATA", r"AppData\Local"));
            AppFolders {
                zed_config: roaming.join("Zed"),
                zed_data: local.join("Zed"),
                neovim_data: local.join("nvim-data"),
                config: roaming.clone(),
                data: roaming,
                cache: local,
                home,
            }
        } else if cfg!(target_os = "macos") {
            let support = home.join("Library/Application Support");
            AppFolders {
                zed_config: home.join(".config/zed"),
                zed_data: support.join("Zed"),
                neovim_data: xdg_data.join("nvim"),
                config: support.clone(),
                data: support,
                cache: home.join("Library/Caches"),
                home,
            }
        } else {
            let config = folder("XDG_CONFIG_HOME", ".config");
            AppFolders {
                zed_config: config.join("zed"),
                zed_data: xdg_data.join("zed"),
                neovim_data: xdg_data.join("nvim"),
                config,
                data: xdg_data,
                cache: folder("XDG_CACHE_HOME", ".cache"),
                home,
            }
        })
    }
}

/// This system as the ACP registry names it, such as `darwin-aarch64`.
pub fn registry_platform() -> String {
    format!("{}-{ARCH}", if cfg!(target_os = "macos") { "darwin" } else { OS })
}

/// The folder that holds `node` and `npx` in an unpacked Node.js.
pub fn node_programs(installation: &Path) -> PathBuf {
    if cfg!(windows) { installation.to_owned() } else { installation.join("bin") }
}
