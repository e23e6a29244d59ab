//! Says what a shared file holds, so that its sender knows before sending it.

use super::ShareOptions;
use super::scrubbed_tape::ScrubbedTape;
use crate::conversation::Role;
use crate::session::summary::Line;
use crate::session::text::{count, listed, number};
use crate::session::{Session, Step, StepKind};

const NEVER_HELD: &str = "the tape's path, the agent's command line, the host's name and the snapshots of files";

pub fn describe<'a>(
    sessions: impl Iterator<Item = &'a Session>,
    tape: &ScrubbedTape,
    options: &ShareOptions,
) -> Vec<Line> {
    let sessions = Vec::from_iter(sessions);
    let steps = |is_counted: fn(&Step) -> bool| {
        sessions.iter().flat_map(|session| session.steps()).filter(|step| is_counted(step)).count() as u64
    };
    let scope = format!(
        "{} with {} and {}",
        count(sessions.len() as u64, "session"),
        count(steps(Step::is_turn), "turn"),
        count(steps(|step| step.agent_tool_call().is_some()), "tool call")
    );
    let mut lines = vec![Line { name: "covers", text: scope }];
    if options.is_live {
        lines.push(Line { name: "live", text: "the tape was still being recorded, and the file stops there".into() });
    }
    if !options.has_content {
        let names = "the names of the agent and of its models, modes, tools and methods";
        let content = "prompts, replies, thoughts, plans, tool input and output, file contents, diffs, errors' text, \
                       stderr and wire lines; files and commands have numbers for names";
        lines.push(Line { name: "holds", text: format!("times, tokens, cost, outcomes and findings, and {names}") });
        lines.push(Line { name: "omits", text: content.into() });
        return lines;
    }
    let replies = steps(|step| step.kind == StepKind::Message(Role::Agent));
    let held = [
        count(steps(|step| step.is_turn() || step.kind == StepKind::Message(Role::User)), "prompt"),
        format!("{} {}", number(replies), if replies == 1 { "reply" } else { "replies" }),
        count(steps(|step| step.kind == StepKind::Message(Role::Thought)), "thought"),
        "all tool input and output".into(),
        "the file contents and diffs in it".into(),
        "paths".into(),
        format!("{} of stderr", count(tape.stderr_lines, "line")),
        count(tape.wire_lines, "wire line"),
    ];
    let secrets =
        format!("{} replaced; any with no telling name or form would be missed", number(tape.replaced_secrets));
    lines.push(Line { name: "holds", text: listed(held) });
    lines.push(Line { name: "omits", text: NEVER_HELD.into() });
    lines.push(Line { name: "secrets", text: secrets });
    lines
}
