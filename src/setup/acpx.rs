//! acpx, which has three forms of entry, and knows some agents by their program's name.

use super::agent_entry::AgentEntry;
use super::command::{CommandForm, EntryCommand, StringArray};
use super::words::{WrappedCommand, program_name};

pub const SECTION: &str = "agents";

pub const CAUTION: &str = "acpx finds a session by its command. It hides earlier sessions until you undo, and later \
                           ones after that. Its built-in agents are wrapped once they are in this file.";

/// What acpx does for a program, and stops doing when the command starts with ours.
struct SpecialHandling {
    program: &'static str,
    /// An argument without which the program is some other one.
    argument: Option<&'static str>,
    does: &'static str,
    is_needed: bool,
}

const SPECIAL_HANDLING: &[SpecialHandling] = &[
    SpecialHandling {
        program: "gemini",
        argument: None,
        does: "limits its start-up time, and respells --acp for versions before 0.33",
        is_needed: false,
    },
    SpecialHandling { program: "copilot", argument: None, does: "checks that it supports --acp", is_needed: false },
    SpecialHandling { program: "qodercli", argument: None, does: "passes on its allowed tools", is_needed: true },
    SpecialHandling { program: "devin", argument: None, does: "answers its own requests", is_needed: true },
    SpecialHandling { program: "grok", argument: Some("stdio"), does: "signs it in", is_needed: true },
    SpecialHandling { program: "cursor-agent", argument: None, does: "translates models' names", is_needed: true },
    SpecialHandling { program: "agent", argument: Some("acp"), does: "translates models' names", is_needed: true },
];

pub fn read_command<'a>(entry: &AgentEntry<'a>) -> Result<EntryCommand<'a>, String> {
    if let Some(argv) = entry.member("argv") {
        let argv = StringArray::read(argv)?;
        return EntryCommand::new(argv.words(), CommandForm::Argv(argv));
    }
    match entry.member("command").and_then(|command| command.value.as_string_lit()) {
        Some(line) if entry.member("args").is_none() => {
            let words = split_line(&line.value).ok_or("its `command` has a quote that is not closed")?;
            EntryCommand::new(words, CommandForm::Line(line))
        }
        _ => EntryCommand::with_args(entry),
    }
}

pub fn judge(command: &EntryCommand, wrapped: &WrappedCommand) -> Result<Option<String>, String> {
    let is_refused = |c: char| c.is_whitespace() || c == '\'' || c == '"';
    if matches!(command.form, CommandForm::WithArgs { .. }) && wrapped.proxy.contains(is_refused) {
        return Err("acpx refuses a `command` with a space or quote, which acpscope's path has; use `argv`".into());
    }
    let program = program_name(&wrapped.agent[0]);
    let has = |argument: &str| wrapped.agent.iter().any(|word| word == argument);
    match SPECIAL_HANDLING.iter().find(|it| it.program == program && it.argument.is_none_or(has)) {
        Some(it) if it.is_needed => Err(format!("acpx {} only while the command starts with `{program}`", it.does)),
        Some(it) => Ok(Some(format!("acpx no longer {}.", it.does))),
        None => Ok(None),
    }
}

/// The words of a command that is one string. It has quotes and backslashes, and nothing else of a shell.
pub fn split_line(line: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut open_quote) = (Vec::new(), None::<String>, None);
    let mut chars = line.chars();
    while let Some(c) = chars.next() {
        if c == '\\' && open_quote != Some('\'') {
            word.get_or_insert_default().push(chars.next().unwrap_or(c));
        } else if open_quote == Some(c) {
            open_quote = None;
        } else if open_quote.is_none() && (c == '\'' || c == '"') {
            word.get_or_insert_default();
            open_quote = Some(c);
        } else if open_quote.is_none() && c.is_whitespace() {
            words.extend(word.take());
        } else {
            word.get_or_insert_default().push(c);
        }
    }
    words.extend(word);
    open_quote.is_none().then_some(words)
}
