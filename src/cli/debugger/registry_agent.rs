//! `acpscope-debugger registry-agent`, which `acpscope setup` writes into settings.

use crate::cli::Stop;
use crate::setup::registry::RegistryCommand;
use crate::{editor_files, log, platform, proxy};
use lexopt::{Parser, ValueExt};
use std::env;

const HELP: &str = "\
Becomes an agent that an editor installed from the ACP registry. `acpscope setup` writes this command.

Usage: acpscope-debugger registry-agent [--runtime=FOLDER] zed DATA_FOLDER ID [ARGS...]
       acpscope-debugger registry-agent [--runtime=FOLDER] jetbrains DATA_FOLDER CACHE_FOLDER ID [ARGS...]

The runtime folder is searched for node, npx and uvx before the PATH.
";

/// As for any command that is not found.
const NOT_FOUND: i32 = 127;

pub fn run(mut arguments: Parser) -> Result<i32, Stop> {
    let words: Vec<String> = arguments.raw_args()?.map(ValueExt::string).collect::<Result<_, _>>()?;
    if words.first().is_some_and(|word| word == "-h" || word == "--help") {
        return Err(Stop::Print(HELP));
    }
    let wanted = RegistryCommand::from_arguments(&words);
    let wanted = wanted.ok_or_else(|| Stop::Usage("give an editor, its folders and an agent's id".into()))?;
    let launch = match editor_files::find_launch(&wanted) {
        Ok(launch) => launch,
        Err(reason) => {
            log::say(&format!(
                "cannot start {}: {reason}. `acpscope setup --undo` gives it back to the editor",
                wanted.id
            ));
            return Ok(NOT_FOUND);
        }
    };
    let mut command = std::process::Command::new(&launch.program);
    command.args(launch.arguments).args(wanted.arguments);
    command.envs(launch.variables.iter().filter(|(name, _)| env::var_os(name).is_none()));
    if let Some(folder) = launch.node_folder {
        let inherited = Vec::from_iter(env::var_os("PATH").iter().flat_map(env::split_paths));
        command.envs(env::join_paths([folder].into_iter().chain(inherited)).map(|path| ("PATH", path)));
    }
    Ok(platform::hand_over(&mut command).map(platform::exit_code).unwrap_or_else(|error| {
        let (status, reason) = proxy::explain_failure(&command, &error);
        log::say(&reason);
        status
    }))
}
