//! `acpscope setup`

mod arguments;
mod file_plan;
mod preview;
mod status;

use crate::cli::Stop;
use crate::cli::commands::terminal::print;
use crate::editor_files::{EditorPlaces, OwnPrograms, SettingsPlace};
use crate::log::printable;
use crate::session::text::shell_word;
use crate::setup::paste::EditorPlugin;
use crate::setup::{AgentChoice, Editor, LAUNCHER, PROXY, WrapRequest};
use crate::{log, platform};
use arguments::{SetupArguments, SetupMode};
use file_plan::FilePlan;
use lexopt::Parser;
use std::io::IsTerminal;

pub fn run(arguments: Parser) -> Result<i32, Stop> {
    let arguments = SetupArguments::read(arguments)?;
    let places = EditorPlaces::of_user().map_err(Stop::Trouble)?;
    let editors = Editor::ALL.into_iter().filter(|editor| arguments.wants_editor(editor.name()));
    let settings = editors.flat_map(|editor| places.settings(editor)).collect();
    platform::survive_file_size_limit();
    match arguments.mode {
        SetupMode::Wrap => wrap(settings, &places, &arguments),
        SetupMode::Undo => undo(settings, &places, &arguments),
        SetupMode::Status => status::run(settings, &places, &arguments),
    }
}

fn wrap(settings: Vec<SettingsPlace>, places: &EditorPlaces, arguments: &SetupArguments) -> Result<i32, Stop> {
    let programs = OwnPrograms::find().map_err(Stop::Trouble)?;
    let request = WrapRequest {
        proxy: programs.path(PROXY).map_err(Stop::Trouble)?,
        launcher: programs.path(LAUNCHER).map_err(Stop::Trouble)?,
        options: arguments.wrapping_options(),
        earlier_options: arguments.earlier_options(),
        choice: arguments.choice.clone(),
        home: places.home.clone(),
        is_windows: platform::IS_WINDOWS,
    };
    arguments::check_proxy(&programs.running_proxy, &request.options)?;
    let plans = Vec::from_iter(settings.into_iter().map(|place| {
        let may_edit = !place.is_projects || arguments.includes_project;
        FilePlan::wrap(place, places, &request, may_edit)
    }));
    show(&plans, &arguments.choice)?;
    let plugins = wanted_plugins(places, arguments);
    for plugin in &plugins {
        say(&preview::describe_plugin(*plugin, &request))?;
    }

    let agents = Vec::from_iter(plans.iter().flat_map(|plan| &plan.agents));
    let is_copy = programs.folder == OwnPrograms::copy_folder();
    // A copy that exists may be in use by lines that the user pasted.
    let is_used =
        agents.iter().any(|agent| agent.decision.uses_proxy()) || !plugins.is_empty() || programs.folder.exists();
    let copies = is_copy && is_used && programs.need_copying();
    if agents.is_empty() && plugins.is_empty() && !has_problem(&plans) {
        say(&preview::describe_search(&plans))?;
        let proxy = (!is_copy || is_used).then_some(&*request.proxy);
        say(&preview::describe_wrapping_by_hand(proxy, &request.options))?;
    }
    let folder = programs.folder.display();
    if copies {
        say(&[
            format!("This acpscope is in a place that may not last, so it will be copied to {folder}."),
            String::new(),
        ])?;
    }
    if !is_approved(copies || has_change(&plans), arguments)? {
        return Ok(i32::from(has_problem(&plans)));
    }
    if copies {
        programs
            .copy()
            .map_err(|error| Stop::Trouble(format!("cannot copy to {folder}, so no file was changed: {error}")))?;
        say(&[format!("Copied acpscope to {folder}. After an upgrade, run `acpscope setup` again.")])?;
    }
    // One that `uvx` runs is on the PATH only for this run.
    let acpscope = match is_copy {
        false => PROXY.into(),
        true if platform::IS_WINDOWS => request.proxy.clone(),
        true => shell_word(&request.proxy),
    };
    let next = format!("Restart the agent and give it a prompt; then run `{acpscope} show`.");
    apply(plans, &format!("{next} To go back: `{acpscope} setup --undo`."))
}

/// Those of the editors that the user named, or else those that are installed.
fn wanted_plugins(places: &EditorPlaces, arguments: &SetupArguments) -> Vec<EditorPlugin> {
    Vec::from_iter(EditorPlugin::ALL.into_iter().filter(|plugin| match arguments.editors[..] {
        [] => arguments.choice.is_all() && places.has_plugin(*plugin),
        _ => arguments.wants_editor(plugin.editor()),
    }))
}

fn undo(settings: Vec<SettingsPlace>, places: &EditorPlaces, arguments: &SetupArguments) -> Result<i32, Stop> {
    let plans =
        Vec::from_iter(settings.into_iter().map(|place| FilePlan::undo(place, &arguments.choice, &places.home)));
    show(&plans, &arguments.choice)?;
    if !is_approved(has_change(&plans), arguments)? {
        return Ok(i32::from(has_problem(&plans)));
    }
    let copy = OwnPrograms::copy_folder();
    let kept =
        if copy.exists() { format!(", and so is the copy of acpscope in {}", copy.display()) } else { String::new() };
    apply(plans, &format!("Restart the agent. Your tapes are kept{kept}."))
}

/// It fails if an agent that the user named is in none of the files.
fn show(plans: &[FilePlan], choice: &AgentChoice) -> Result<(), Stop> {
    say(&Vec::from_iter(plans.iter().flat_map(preview::describe_file)))?;
    for name in &choice.0 {
        let only = AgentChoice(vec![name.clone()]);
        if !plans.iter().flat_map(|plan| &plan.agents).any(|agent| only.has(agent)) {
            return Err(Stop::Trouble(format!("no agent is named '{name}'; `acpscope setup --status` lists them")));
        }
    }
    Ok(())
}

fn has_change(plans: &[FilePlan]) -> bool {
    plans.iter().any(|plan| plan.change.is_some())
}

fn has_problem(plans: &[FilePlan]) -> bool {
    plans.iter().any(|plan| plan.problem.is_some())
}

/// Whether to go on. If not, it has said why. The end of input is a no.
fn is_approved(has_change: bool, arguments: &SetupArguments) -> Result<bool, Stop> {
    let refusal = if !has_change {
        "There is nothing to change."
    } else if arguments.is_confirmed {
        return Ok(true);
    } else if !std::io::stdin().is_terminal() {
        "Nothing was changed, since there is no terminal to ask. Add --yes to make these changes."
    } else {
        log::flush();
        print("Make these changes? [y/N] ")?;
        let mut answer = String::new();
        if std::io::stdin().read_line(&mut answer).is_ok() && matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
            return Ok(true);
        }
        "Nothing was changed."
    };
    say(&[refusal.into()])?;
    Ok(false)
}

/// A file that fails does not stop the others. `advice` is said if any was changed.
fn apply(plans: Vec<FilePlan>, advice: &str) -> Result<i32, Stop> {
    let (mut has_failed, mut has_changed, mut lines) = (has_problem(&plans), false, Vec::new());
    for FilePlan { place, change, .. } in plans {
        let path = place.path.display();
        match change.map(|change| change.apply(&place)) {
            Some(Ok(())) => {
                has_changed = true;
                lines.push(format!("Changed {path}."));
            }
            Some(Err(problem)) => {
                has_failed = true;
                lines.push(format!("Could not change {path}, because {problem}."));
            }
            None => {}
        }
    }
    lines.extend(has_changed.then(|| advice.to_owned()));
    say(&lines)?;
    Ok(i32::from(has_failed))
}

/// The lines quote the user's files, so they are made safe for a terminal.
fn say(lines: &[String]) -> Result<(), Stop> {
    print(&String::from_iter(lines.iter().map(|line| printable(line) + "\n")))
}
