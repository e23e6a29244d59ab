//! Finds the files of an agent that an editor installed from the registry, and the Node.js to run it with.

use super::search::{matching_paths, path_folders, version_numbers};
use super::settings_file::read_settings;
use crate::platform;
use crate::setup::registry::{
    self, AgentVersion, Distribution, InstalledAgent, RegistryCommand, RegistryListing, RegistryPlace,
};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// An editor's Node.js that is older than this is left over from an earlier release, so the system's comes first.
const CURRENT_NODE: u64 = 22;

pub struct AgentLaunch {
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
    /// The registry's variables, which give way to any that are set already.
    pub variables: BTreeMap<String, String>,
    /// The folder of its Node.js, if the agent or its children need that on their `PATH`.
    pub node_folder: Option<PathBuf>,
    /// The folder of the system's Node.js or uvx, if it runs on one of those.
    runtime: Option<PathBuf>,
    pub version: AgentVersion,
    /// The registry's version, if another one would run.
    pub other_listed_version: Option<String>,
}

/// Empty if the editor has no list of them.
pub fn installed_agents(place: &RegistryPlace) -> Result<Vec<InstalledAgent>, String> {
    let mut agents = Vec::new();
    for listing in listings(place)? {
        let mut command =
            RegistryCommand { runtime: None, place: place.clone(), id: listing.id.clone(), arguments: Vec::new() };
        let launch = check_lasting(place, &listing).and_then(|()| launch(&command, &listing));
        if let Ok(AgentLaunch { runtime: Some(folder), .. }) = &launch {
            command.runtime = folder.to_str().map(String::from);
        }
        let version = launch.map(|launch| launch.version);
        agents.push(InstalledAgent { name: listing.name.unwrap_or(listing.id), command, version });
    }
    Ok(agents)
}

pub fn find_launch(command: &RegistryCommand) -> Result<AgentLaunch, String> {
    let listing = listings(&command.place)?.into_iter().find(|listing| listing.id == command.id);
    let listing = listing.ok_or_else(|| format!("{} does not list it", list_file(&command.place).display()))?;
    launch(command, &listing)
}

fn list_file(place: &RegistryPlace) -> PathBuf {
    match place {
        RegistryPlace::Zed { data } => zed_registry(data).join("registry.json"),
        RegistryPlace::JetBrains { data, .. } => Path::new(data).join("acp-agents").join("installed.json"),
    }
}

fn zed_registry(data: &str) -> PathBuf {
    Path::new(data).join("external_agents").join("registry")
}

fn listings(place: &RegistryPlace) -> Result<Vec<RegistryListing>, String> {
    let file = list_file(place);
    let listings = read_settings(&file).and_then(|text| text.as_deref().map(registry::read_listings).transpose());
    listings.map(Option::unwrap_or_default).map_err(|problem| format!("{}: {problem}", file.display()))
}

fn binary(listing: &RegistryListing) -> Option<&Distribution> {
    listing.distribution.binary.as_ref()?.get(&platform::registry_platform())
}

/// Zed goes on refreshing its list, and downloads nothing more for a wrapped agent.
fn check_lasting(place: &RegistryPlace, listing: &RegistryListing) -> Result<(), String> {
    if matches!(place, RegistryPlace::Zed { .. })
        && binary(listing).is_some_and(|it| it.target.contains(&listing.version))
    {
        return Err("its program's path changes with each version, so it would be lost at the next one".into());
    }
    Ok(())
}

/// What the editor downloaded comes first: it is what ran before, and it needs no network.
fn launch(command: &RegistryCommand, listing: &RegistryListing) -> Result<AgentLaunch, String> {
    let place = &command.place;
    if let Some(launch) = binary(listing).and_then(|binary| launch_binary(place, listing, binary)) {
        return Ok(launch);
    }
    if let Some(npx) = &listing.distribution.npx {
        return launch_node_package(command, listing, npx);
    }
    // Zed does not run these.
    if let (Some(uvx), RegistryPlace::JetBrains { .. }) = (&listing.distribution.uvx, place) {
        let runtime = runtime_folder(command, "uvx");
        let program = runtime.as_ref().and_then(|folder| platform::program_in(folder, "uvx"));
        let program = program.ok_or("it needs uvx, which is not on the PATH")?;
        let launch = new_launch(program, vec![uvx.target.clone().into()], uvx, AgentVersion::FetchedAtStart);
        return Ok(AgentLaunch { runtime, ..launch });
    }
    Err(NOT_DOWNLOADED.into())
}

const NOT_DOWNLOADED: &str = "its program is not among the editor's downloads; start it once, unwrapped, in the editor";

fn new_launch(
    program: PathBuf,
    mut arguments: Vec<OsString>,
    from: &Distribution,
    version: AgentVersion,
) -> AgentLaunch {
    arguments.extend(from.args.iter().map(OsString::from));
    let variables = from.env.clone();
    AgentLaunch { program, arguments, variables, node_folder: None, runtime: None, version, other_listed_version: None }
}

fn launch_binary(place: &RegistryPlace, listing: &RegistryListing, binary: &Distribution) -> Option<AgentLaunch> {
    let path = binary.target.strip_prefix("./").or(binary.target.strip_prefix(".\\")).unwrap_or(&binary.target);
    let folders = match place {
        RegistryPlace::Zed { data } => matching_paths(&zed_registry(data).join(&listing.id), "v_*"),
        RegistryPlace::JetBrains { cache, .. } => jetbrains_versions(cache, &listing.id),
    };
    let folder = folders.into_iter().filter(|it| it.join(path).is_file()).max_by_key(|it| version_numbers(it))?;
    let is_listed = folder.file_name()?.to_string_lossy().split('_').any(|part| part == listing.version);
    Some(AgentLaunch {
        other_listed_version: (!is_listed).then(|| listing.version.clone()),
        ..new_launch(folder.join(path), Vec::new(), binary, AgentVersion::Downloaded)
    })
}

/// Each IDE has a cache of its own.
fn jetbrains_versions(cache: &str, id: &str) -> Vec<PathBuf> {
    matching_paths(Path::new(cache), &format!("*/acp-agents/{id}/*"))
}

fn launch_node_package(
    command: &RegistryCommand,
    listing: &RegistryListing,
    npx: &Distribution,
) -> Result<AgentLaunch, String> {
    let systems = runtime_folder(command, "node");
    let editors = editors_node(&command.place, systems.is_some());
    let runtime = systems.filter(|_| editors.is_none());
    let node_folder = editors.as_ref().or(runtime.as_ref());
    let find = |name: &str| platform::program_in(node_folder?, name);
    let node = find("node").ok_or("it needs Node.js, which is neither on the PATH nor among the editor's downloads")?;
    let mut folders = match &command.place {
        RegistryPlace::Zed { data } => vec![zed_registry(data).join("npx").join(&listing.id)],
        RegistryPlace::JetBrains { cache, .. } => jetbrains_versions(cache, &listing.id),
    };
    folders.sort_by_key(|folder| std::cmp::Reverse(version_numbers(folder)));
    for folder in folders {
        let folder = folder.join("node_modules").join(npx.package_name());
        let manifest = std::fs::read_to_string(folder.join("package.json")).unwrap_or_default();
        if let Some(package) = registry::read_node_package(&manifest, npx.package_name())
            && folder.join(&package.script).is_file()
        {
            let launch = new_launch(node, vec![folder.join(&package.script).into()], npx, AgentVersion::Downloaded);
            let other_listed_version =
                package.version.filter(|it| *it != listing.version).map(|_| listing.version.clone());
            return Ok(AgentLaunch { node_folder: editors, runtime, other_listed_version, ..launch });
        }
    }
    let (program, arguments) = (find("npx").ok_or(NOT_DOWNLOADED)?, vec!["-y".into(), npx.target.clone().into()]);
    let launch = new_launch(program, arguments, npx, AgentVersion::FetchedAtStart);
    Ok(AgentLaunch { node_folder: node_folder.cloned(), runtime, ..launch })
}

/// The folder that `setup` found the program in, or else one on the `PATH`.
fn runtime_folder(command: &RegistryCommand, program: &str) -> Option<PathBuf> {
    let mut folders = command.runtime.iter().map(PathBuf::from).chain(path_folders(None));
    folders.find(|folder| platform::program_in(folder, program).is_some())
}

/// An editor downloads Node.js when the system has none that is new enough.
fn editors_node(place: &RegistryPlace, system_has_node: bool) -> Option<PathBuf> {
    let mut installations = match place {
        RegistryPlace::Zed { data } => matching_paths(Path::new(data), "node/node-v*"),
        RegistryPlace::JetBrains { cache, .. } => matching_paths(Path::new(cache), "*/acp-agents/.runtimes/node/*"),
    };
    installations.retain(|folder| platform::program_in(&platform::node_programs(folder), "node").is_some());
    let newest = installations.into_iter().max_by_key(|folder| version_numbers(folder))?;
    let is_current = version_numbers(&newest).first().is_some_and(|&major| major >= CURRENT_NODE);
    (is_current || !system_has_node).then(|| platform::node_programs(&newest))
}
