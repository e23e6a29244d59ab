//! `acpscope setup --status`, which is also the editors' part of `acpscope doctor`.

use super::arguments::SetupArguments;
use super::{preview, say};
use crate::cli::Stop;
use crate::editor_files::{self, EditorPlaces, SettingsPlace};
use crate::setup::{self, ListedAgent, WrappedBy};
use std::ffi::OsStr;
use std::path::Path;

pub fn run(settings: Vec<SettingsPlace>, places: &EditorPlaces, arguments: &SetupArguments) -> Result<i32, Stop> {
    let (mut lines, mut is_sound) = (Vec::new(), true);
    for place in settings {
        let text = editor_files::read_settings(&place.path);
        let mut agents = match text.and_then(|text| setup::list_agents(place.editor, &text.unwrap_or_default())) {
            Ok(agents) => agents,
            Err(problem) => {
                lines.extend([preview::heading(&place), format!("  Its agents are unknown, because {problem}.")]);
                is_sound = false;
                continue;
            }
        };
        agents.retain(|agent| arguments.choice.includes(&agent.name, agent.registry.as_ref().map(|it| &*it.id)));
        lines.extend((!agents.is_empty()).then(|| preview::heading(&place)));
        let width = agents.iter().map(|agent| agent.name.chars().count()).max().unwrap_or(0).min(32);
        for agent in agents {
            let state = match agent.wrapped_by {
                _ if agent.problem.is_some() => "unknown",
                WrappedBy::Setup => "wrapped",
                WrappedBy::User => "wrapped by hand",
                WrappedBy::Nobody => "not wrapped",
            };
            let finding = examine(&agent, &places.home).unwrap_or_else(|fault| {
                is_sound = false;
                format!("missing: {fault}")
            });
            lines.push(format!("  {:width$}  {state:15}  {finding}", agent.name));
        }
    }
    if lines.is_empty() {
        lines.push("No agent was found in an editor's settings. `acpscope setup` says where it looks.".into());
    }
    say(&lines)?;
    Ok(i32::from(!is_sound))
}

/// The error says what is missing.
fn examine(agent: &ListedAgent, home: &str) -> Result<String, String> {
    if let Some(problem) = &agent.problem {
        return Ok(format!("it was not checked, because {problem}"));
    }
    if agent.programs.is_empty() {
        return Ok("the editor finds its command".into());
    }
    for (index, program) in agent.programs.iter().enumerate() {
        let program = program.strip_prefix("~/").map_or_else(|| program.clone(), |rest| format!("{home}/{rest}"));
        let is_full_path = Path::new(&program).is_absolute();
        let exists =
            |program: &str| editor_files::find_program(program, agent.path.as_deref().map(OsStr::new)).is_some();
        if exists(&program) {
            continue;
        }
        // A command that is a whole line may have a secret in it, so it is not printed.
        let is_line = program.contains(['$', '%', '=', '*', '"'])
            || program.starts_with('\'')
            || program.split_once(' ').is_some_and(|(first_word, _)| !is_full_path || exists(first_word));
        let is_relative_path = !is_full_path && program.contains(['/', '\\']);
        if is_line || is_relative_path {
            return Ok("its command depends on the project or the shell, and was not checked".into());
        }
        let is_ours = agent.wrapped_by == WrappedBy::Setup && (index == 0 || agent.registry.is_some());
        return Err(match (is_full_path, is_ours) {
            (_, true) => format!("{program} is gone; `acpscope setup` repairs the entry"),
            (true, false) => format!("there is no program at {}", program.split(" -").next().unwrap_or_default()),
            (false, false) => format!("{program} is not on this PATH"),
        });
    }
    let Some(command) = &agent.registry else { return Ok("its command exists".into()) };
    Ok(match editor_files::find_launch(command)?.other_listed_version {
        Some(version) => format!("its command exists; the registry now has version {version}"),
        None => "its command exists".into(),
    })
}
