//! Where each editor keeps its settings, its registry's agents and its plugins.

use super::search::matching_paths;
use crate::platform::AppFolders;
use crate::setup::Editor;
use crate::setup::paste::EditorPlugin;
use crate::setup::registry::RegistryPlace;
use std::path::PathBuf;

/// VS Code's builds, by the name of their folder.
const VS_CODES: [&str; 3] = ["Code", "Code - Insiders", "VSCodium"];

pub struct SettingsPlace {
    pub editor: Editor,
    pub path: PathBuf,
    /// A file of the current folder's project, which others may share.
    pub is_projects: bool,
}

pub struct EditorPlaces {
    folders: AppFolders,
    pub home: String,
}

impl EditorPlaces {
    pub fn of_user() -> Result<EditorPlaces, String> {
        let folders =
            AppFolders::of_user().ok_or("the home folder is not set, so no editor's settings can be found")?;
        let home = folders.home.to_str().ok_or("the home folder's name is not UTF-8")?;
        Ok(EditorPlaces { home: home.trim_end_matches(['/', '\\']).into(), folders })
    }

    /// The files may not exist.
    pub fn settings(&self, editor: Editor) -> Vec<SettingsPlace> {
        let AppFolders { home, config, zed_config, .. } = &self.folders;
        let users = |path| SettingsPlace { editor, path, is_projects: false };
        match editor {
            Editor::Zed => vec![users(zed_config.join("settings.json"))],
            Editor::JetBrains => vec![users(home.join(".jetbrains").join("acp.json"))],
            Editor::VsCode => VS_CODES.map(|name| users(config.join(name).join("User").join("settings.json"))).into(),
            Editor::Acpx => {
                let project = std::env::current_dir().unwrap_or_default().join(".acpxrc.json");
                let project = SettingsPlace { editor, path: project, is_projects: true };
                vec![users(home.join(".acpx").join("config.json")), project]
            }
        }
    }

    pub fn registry(&self, editor: Editor) -> Option<RegistryPlace> {
        let AppFolders { data, cache, zed_data, .. } = &self.folders;
        let text = |path: PathBuf| path.into_os_string().into_string().ok();
        match editor {
            Editor::Zed => Some(RegistryPlace::Zed { data: text(zed_data.clone())? }),
            Editor::JetBrains => Some(RegistryPlace::JetBrains {
                data: text(data.join("JetBrains"))?,
                cache: text(cache.join("JetBrains"))?,
            }),
            Editor::VsCode | Editor::Acpx => None,
        }
    }

    /// Whether one of the usual package managers has installed it.
    pub fn has_plugin(&self, plugin: EditorPlugin) -> bool {
        const NEOVIM: &[&str] = &["lazy", "plugged", "site/pack/*/*"];
        const EMACS: &[&str] = &["elpa", "elpaca/*", "straight/repos", ".local/straight/repos"];
        let AppFolders { home, neovim_data, .. } = &self.folders;
        let (roots, managers, name) = match plugin {
            EditorPlugin::CodeCompanion => (vec![neovim_data.clone()], NEOVIM, "codecompanion.nvim"),
            EditorPlugin::Avante => (vec![neovim_data.clone()], NEOVIM, "avante.nvim"),
            EditorPlugin::AgentShell => {
                (vec![home.join(".emacs.d"), home.join(".config/emacs")], EMACS, "agent-shell*")
            }
        };
        let is_under =
            |root| managers.iter().any(|folder| !matching_paths(root, &format!("{folder}/{name}")).is_empty());
        roots.iter().map(PathBuf::as_path).any(is_under)
    }
}
