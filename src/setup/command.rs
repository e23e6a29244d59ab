//! The ways in which an entry spells its command, and the edits that wrap each and take that back.

use super::acpx;
use super::agent_entry::AgentEntry;
use super::jsonc::{self, JsoncDocument, Splice};
use super::words::{WrappedCommand, shell_line};
use crate::wire::quote;
use jsonc_parser::ast::{Array, ObjectProp, StringLit, Value};
use jsonc_parser::common::Ranged;

pub struct EntryCommand<'a> {
    /// Never empty.
    pub words: Vec<String>,
    pub form: CommandForm<'a>,
}

pub enum CommandForm<'a> {
    /// `"command": "agent", "args": ["--acp"]`
    WithArgs { command: &'a ObjectProp<'a>, args: Option<StringArray<'a>> },
    /// `"argv": ["agent", "--acp"]`
    Argv(StringArray<'a>),
    /// `"command": "agent --acp"`
    Line(&'a StringLit<'a>),
}

pub struct StringArray<'a> {
    array: &'a Array<'a>,
    strings: Vec<&'a StringLit<'a>>,
}

impl<'a> StringArray<'a> {
    pub fn read(member: &'a ObjectProp<'a>) -> Result<StringArray<'a>, String> {
        let read = |array: &'a Array<'a>| {
            Some(StringArray {
                array,
                strings: array.elements.iter().map(Value::as_string_lit).collect::<Option<_>>()?,
            })
        };
        let name = member.name.as_str();
        member.value.as_array().and_then(read).ok_or_else(|| format!("its `{name}` is not a list of strings"))
    }

    pub fn words(&self) -> Vec<String> {
        self.strings.iter().map(|string| string.value.to_string()).collect()
    }
}

impl<'a> EntryCommand<'a> {
    /// The error is the reason why the entry cannot be wrapped.
    pub fn new(words: Vec<String>, form: CommandForm<'a>) -> Result<EntryCommand<'a>, String> {
        if words.first().is_none_or(|program| program.trim().is_empty()) {
            return Err("its command is empty".into());
        }
        Ok(EntryCommand { words, form })
    }

    pub fn with_args(entry: &AgentEntry<'a>) -> Result<EntryCommand<'a>, String> {
        let command = entry.member("command").ok_or("it has no `command`")?;
        let program = entry.text("command").ok_or("its `command` is not a string")?;
        let args = entry.member("args").map(StringArray::read).transpose()?;
        let words = [vec![program.to_owned()], args.as_ref().map(StringArray::words).unwrap_or_default()].concat();
        EntryCommand::new(words, CommandForm::WithArgs { command, args })
    }

    pub fn lacks_args(&self) -> bool {
        matches!(self.form, CommandForm::WithArgs { args: None, .. })
    }

    pub fn wrap(&self, document: &JsoncDocument, wrapped: &WrappedCommand) -> Vec<Splice> {
        let prefix = wrapped.prefix();
        match &self.form {
            CommandForm::WithArgs { command, args } => {
                let mut added = jsonc::quote_each(&prefix[1..]);
                added.push(respell(document, &command.value, &self.words[0], &wrapped.agent[0]));
                let arguments = match args {
                    None => document.insert_members_after(command, &[jsonc::args_member(&added)]),
                    Some(args) => match args.strings.first() {
                        Some(first) => document.insert_strings_before(first, &added),
                        None => Splice::insert(args.array.start() + 1, added.join(", ")),
                    },
                };
                vec![Splice::replace(&command.value, quote(&wrapped.proxy)), arguments]
            }
            CommandForm::Argv(argv) => {
                vec![document.insert_strings_before(argv.strings[0], &jsonc::quote_each(&prefix))]
            }
            CommandForm::Line(line) => vec![Splice::insert(line.start() + 1, line_prefix(wrapped))],
        }
    }

    /// Changes the proxy, the options and the agent's program of a command that we wrapped.
    pub fn rewrap(&self, document: &JsoncDocument, old: &WrappedCommand, new: &WrappedCommand) -> Vec<Splice> {
        let (mut splices, list, first_option) = match &self.form {
            CommandForm::Line(line) => return vec![replace_line_prefix(document, line, line_prefix(new))],
            CommandForm::Argv(argv) => (vec![Splice::replace(argv.strings[0], quote(&new.proxy))], argv, 1),
            CommandForm::WithArgs { args: None, .. } => return Vec::new(),
            CommandForm::WithArgs { command, args: Some(args) } => {
                (vec![Splice::replace(&command.value, quote(&new.proxy))], args, 0)
            }
        };
        let dashes = first_option + old.marked_options().len();
        if old.options != new.options {
            splices.extend(document.remove_elements(list.array, first_option..dashes));
            splices
                .push(document.insert_strings_before(list.strings[dashes], &jsonc::quote_each(&new.marked_options())));
        }
        if old.agent[0] != new.agent[0] {
            splices.push(Splice::replace(list.strings[dashes + 1], quote(&new.agent[0])));
        }
        splices
    }

    /// Takes our words out. `program` is what the agent's first word was before it was wrapped.
    pub fn unwrap(
        &self,
        document: &JsoncDocument,
        entry: &AgentEntry,
        wrapped: &WrappedCommand,
        program: &str,
    ) -> Vec<Splice> {
        let prefix_length = wrapped.prefix().len();
        match &self.form {
            CommandForm::Line(line) => vec![replace_line_prefix(document, line, String::new())],
            CommandForm::Argv(argv) => document.remove_elements(argv.array, 0..prefix_length),
            CommandForm::WithArgs { args: None, .. } => Vec::new(),
            CommandForm::WithArgs { command, args: Some(args) } => {
                let mut splices = if wrapped.mark.added_args && wrapped.agent.len() == 1 {
                    document.remove_members(entry.object, |name| name == "args")
                } else {
                    document.remove_elements(args.array, 0..prefix_length)
                };
                let program = respell(document, args.strings[prefix_length - 1], &wrapped.agent[0], program);
                splices.push(Splice::replace(&command.value, program));
                splices
            }
        }
    }
}

/// A string that moves unchanged keeps its spelling, escapes and all.
fn respell(document: &JsoncDocument, string: &impl Ranged, old: &str, new: &str) -> String {
    if old == new { document.source(string).to_owned() } else { quote(new) }
}

/// Our words, as they are spelled inside a JSON string.
fn line_prefix(wrapped: &WrappedCommand) -> String {
    let quoted = quote(&(shell_line(&wrapped.prefix()) + " "));
    quoted[1..quoted.len() - 1].to_owned()
}

/// Replaces the start of a wrapped line, up to the `--` and one space.
fn replace_line_prefix(document: &JsoncDocument, line: &StringLit, prefix: String) -> Splice {
    let source = document.source(line);
    let ends_our_words = |end: &usize| {
        let start = serde_json::from_str::<String>(&format!("{}\"", &source[..*end])).ok();
        start.and_then(|start| acpx::split_line(&start)).is_some_and(|words| words.last().is_some_and(|it| it == "--"))
    };
    match source.match_indices("-- ").map(|(at, dashes)| at + dashes.len()).find(ends_our_words) {
        Some(end) => Splice { range: line.start() + 1..line.start() + end, text: prefix },
        // The user has respelled the `--`, so the line is written afresh.
        None => {
            let words = acpx::split_line(&line.value).unwrap_or_default();
            let agent = WrappedCommand::read(&words).map_or(words, |wrapped| wrapped.agent);
            Splice::replace(line, format!("\"{prefix}{}", &quote(&shell_line(&agent))[1..]))
        }
    }
}
