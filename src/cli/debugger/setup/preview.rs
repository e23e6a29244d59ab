//! The words in which `acpscope setup` shows what it would do.

use super::file_plan::FilePlan;
use crate::editor_files::SettingsPlace;
use crate::setup::paste::EditorPlugin;
use crate::setup::{AgentDecision, AgentPlan, PROXY, WrapRequest, shell_line};
use crate::tape;

const INDENT: &str = "          ";

pub fn heading(place: &SettingsPlace) -> String {
    format!("{}: {}", place.editor.title(), place.path.display())
}

/// Nothing for a file that has no agents and no problem.
pub fn describe_file(plan: &FilePlan) -> Vec<String> {
    if plan.agents.is_empty() && plan.problem.is_none() {
        return Vec::new();
    }
    let mut lines = vec![heading(&plan.place)];
    lines.extend(plan.agents.iter().flat_map(describe_agent));
    let is_wrapping = |it: &AgentPlan| matches!(it.decision, AgentDecision::Wrap { .. } | AgentDecision::Update { .. });
    if plan.change.is_some() && plan.agents.iter().any(is_wrapping) {
        lines.extend(plan.place.editor.caution().map(|caution| format!("  note    {caution}")));
        if plan.place.is_projects {
            lines.push("  note    Do not commit this change: the path is this machine's.".into());
        }
    }
    lines.extend(plan.problem.iter().map(|problem| format!("  error   {problem}.")));
    lines.push(String::new());
    lines
}

fn describe_agent(agent: &AgentPlan) -> Vec<String> {
    let change = |verb: &str, before: Option<&str>, after: Option<&str>| {
        let mut lines = vec![format!("  {verb:7} {}", agent.name)];
        lines.extend(before.map(|command| format!("{INDENT}- {command}")));
        lines.extend(after.map(|command| format!("{INDENT}+ {command}")));
        lines.extend(agent.note.iter().map(|note| format!("{INDENT}{note}")));
        lines
    };
    let leave = |reason: &str| vec![format!("  leave   {}: {reason}", agent.name)];
    match &agent.decision {
        AgentDecision::Wrap { before, after } => change("wrap", Some(before), Some(after)),
        AgentDecision::Update { before, after } => change("update", Some(before), Some(after)),
        AgentDecision::Unwrap { before, after } => change("unwrap", Some(before), Some(after)),
        AgentDecision::Add { after } => change("add", None, Some(after)),
        AgentDecision::Remove { before } => change("remove", Some(before), None),
        AgentDecision::AlreadyWrapped => leave("it is wrapped already"),
        AgentDecision::WrappedByUser => leave("you wrapped it yourself"),
        AgentDecision::NotWrapped => leave("it is not wrapped"),
        AgentDecision::Leave { reason } => leave(reason),
    }
}

pub fn describe_plugin(plugin: EditorPlugin, request: &WrapRequest) -> Vec<String> {
    let mut lines =
        vec![format!("{}. For another agent, use its name, and its command after \"--\".", plugin.heading())];
    let tape_folder = tape::default_folder().display().to_string();
    lines.extend(plugin.lines(&request.proxy, &request.options, &tape_folder).iter().map(|line| format!("  {line}")));
    lines.push(String::new());
    lines
}

pub fn describe_search(plans: &[FilePlan]) -> Vec<String> {
    let mut lines = vec!["No agent was found. These are the places:".to_owned()];
    lines.extend(plans.iter().map(|plan| format!("  {}", heading(&plan.place))));
    lines.push(String::new());
    lines
}

/// `proxy` is absent if acpscope has no lasting path yet.
pub fn describe_wrapping_by_hand(proxy: Option<&str>, options: &[String]) -> Vec<String> {
    let prefix = shell_line(&[&[proxy.unwrap_or(PROXY).to_owned()], options].concat());
    let first = if proxy.is_none() { "install acpscope on your PATH, and " } else { "" };
    vec![
        "The built-in agents of acpx and VS Code are in no file. Add yours and run this again; for acpx, such as:"
            .into(),
        r#"  {"agents": {"qwen": {"argv": ["qwen", "--acp"]}}}"#.into(),
        "For Neovim or Emacs, run `acpscope setup --editor neovim` or `--editor emacs`.".into(),
        format!("For any other client, {first}put this before the agent's command:"),
        format!("  {prefix} --"),
        String::new(),
    ]
}
