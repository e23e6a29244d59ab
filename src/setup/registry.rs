//! Agents that an editor installs from the ACP registry.
//!
//! Their files, and the editor's Node.js, are in folders named by version, which the editor deletes as it updates. So
//! the settings name none of those. They run `acpscope-debugger registry-agent`, which finds the files at each start.

use super::words::{LAUNCHER, program_name};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

const LAUNCH: &str = "registry-agent";
const RUNTIME: &str = "--runtime=";

/// The folders in which an editor keeps the registry's agents.
#[derive(Clone, Debug, PartialEq)]
pub enum RegistryPlace {
    Zed { data: String },
    JetBrains { data: String, cache: String },
}

/// `acpscope-debugger registry-agent [--runtime=FOLDER] zed DATA ID [ARGS...]`, or `... jetbrains DATA CACHE ID ...`.
/// The folders are spelled out, since an agent's environment may name others.
#[derive(Clone, Debug)]
pub struct RegistryCommand {
    /// Where `setup` found the system's Node.js or uvx. An editor's `PATH` may lack them, or hold a project's old ones.
    pub runtime: Option<String>,
    pub place: RegistryPlace,
    pub id: String,
    pub arguments: Vec<String>,
}

impl RegistryCommand {
    pub(super) fn words(&self, launcher: &str) -> Vec<String> {
        let place = match &self.place {
            RegistryPlace::Zed { data } => vec!["zed", data],
            RegistryPlace::JetBrains { data, cache } => vec!["jetbrains", data, cache],
        };
        let mut words = vec![launcher.to_owned(), LAUNCH.to_owned()];
        words.extend(self.runtime.iter().map(|folder| format!("{RUNTIME}{folder}")));
        words.extend(place.into_iter().map(String::from));
        words.push(self.id.clone());
        words
    }

    /// Reads the words after `registry-agent`.
    pub fn from_arguments(words: &[String]) -> Option<RegistryCommand> {
        let runtime = words.first()?.strip_prefix(RUNTIME).map(String::from);
        let (place, rest) = match &words[usize::from(runtime.is_some())..] {
            [editor, data, rest @ ..] if editor == "zed" => (RegistryPlace::Zed { data: data.clone() }, rest),
            [editor, data, cache, rest @ ..] if editor == "jetbrains" => {
                (RegistryPlace::JetBrains { data: data.clone(), cache: cache.clone() }, rest)
            }
            _ => return None,
        };
        let (id, arguments) = rest.split_first()?;
        Some(RegistryCommand { runtime, place, id: id.clone(), arguments: arguments.to_vec() })
    }

    pub(super) fn read(words: &[String]) -> Option<RegistryCommand> {
        match words {
            [program, name, rest @ ..] if name == LAUNCH && program_name(program) == LAUNCHER => {
                RegistryCommand::from_arguments(rest)
            }
            _ => None,
        }
    }

    /// As `read`, for a command that may be wrapped.
    pub(super) fn within(words: &[String]) -> Option<RegistryCommand> {
        (0..words.len()).find_map(|start| RegistryCommand::read(&words[start..]))
    }
}

/// An agent of an editor's registry, as it was found on the disk.
pub struct InstalledAgent {
    pub name: String,
    pub command: RegistryCommand,
    /// The error is the reason why it cannot be started without the editor.
    pub version: Result<AgentVersion, String>,
}

/// Which version of an agent would run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AgentVersion {
    /// The one that the editor downloaded last.
    Downloaded,
    /// The one that the registry names, by way of `npx` or `uvx`.
    FetchedAtStart,
}

#[derive(Deserialize)]
pub struct RegistryListing {
    #[serde(default)]
    pub id: String,
    pub name: Option<String>,
    pub version: String,
    pub distribution: Distributions,
}

#[derive(Deserialize)]
pub struct Distributions {
    pub npx: Option<Distribution>,
    pub uvx: Option<Distribution>,
    /// By platform, such as `linux-x86_64`.
    pub binary: Option<BTreeMap<String, Distribution>>,
}

#[derive(Deserialize)]
pub struct Distribution {
    /// A package with its version, or a program's path in its archive.
    #[serde(rename = "package", alias = "cmd")]
    pub target: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

impl Distribution {
    /// An npm package's name, without its version.
    pub fn package_name(&self) -> &str {
        self.target.rsplit_once('@').map(|(name, _)| name).filter(|name| !name.is_empty()).unwrap_or(&self.target)
    }
}

/// Reads Zed's `registry.json` or JetBrains' `installed.json`. An agent in a form that we do not know is skipped.
pub fn read_listings(text: &str) -> Result<Vec<RegistryListing>, String> {
    let file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("it is not valid JSON: {error}"))?;
    let mut listings = Vec::new();
    match &file["agents"] {
        Value::Array(agents) => listings.extend(agents.iter().filter_map(|it| RegistryListing::deserialize(it).ok())),
        Value::Object(agents) => {
            for (key, installed) in agents {
                if let Some(id) = key.strip_prefix("acp.registry.")
                    && let Ok(listing) = RegistryListing::deserialize(&installed["agent"])
                {
                    listings.push(RegistryListing { id: id.into(), ..listing });
                }
            }
        }
        _ => {}
    }
    Ok(listings)
}

/// What an npm package's `package.json` says.
pub struct NodePackage {
    pub version: Option<String>,
    /// The script that `npx` would run, from the package's folder.
    pub script: String,
}

pub fn read_node_package(text: &str, name: &str) -> Option<NodePackage> {
    let package: Value = serde_json::from_str(text).ok()?;
    let script = match &package["bin"] {
        Value::Object(scripts) if scripts.len() == 1 => scripts.values().next()?,
        Value::Object(scripts) => scripts.get(name.rsplit('/').next()?)?,
        script => script,
    };
    Some(NodePackage { version: package["version"].as_str().map(String::from), script: script.as_str()?.into() })
}
