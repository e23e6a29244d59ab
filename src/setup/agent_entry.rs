//! The agents in a settings file.

use super::jsonc::{self, JsoncDocument};
use super::words::shell_line;
use crate::privacy::Scrubber;
use jsonc_parser::ast::{Object, ObjectProp, Value};

pub struct AgentEntry<'a> {
    pub name: &'a str,
    pub object: &'a Object<'a>,
}

/// The object that maps agents' names to their entries, if the file has it.
pub fn section<'a>(document: &'a JsoncDocument<'a>, key: &str) -> Result<Option<&'a Object<'a>>, String> {
    let Some(root) = &document.root else { return Ok(None) };
    jsonc::refuse_duplicates(names(root).filter(|name| *name == key))?;
    match jsonc::member(root, key).map(|member| &member.value) {
        Some(Value::Object(section)) => Ok(Some(section)),
        Some(Value::NullKeyword(_)) | None => Ok(None),
        Some(_) => Err(format!("its \"{key}\" is not an object")),
    }
}

/// A member that is not an object is no agent.
pub fn entries<'a>(document: &'a JsoncDocument<'a>, key: &str) -> Result<Vec<AgentEntry<'a>>, String> {
    let Some(section) = section(document, key)? else { return Ok(Vec::new()) };
    jsonc::refuse_duplicates(names(section))?;
    let mut entries = Vec::new();
    for member in &section.properties {
        if let Value::Object(object) = &member.value {
            jsonc::refuse_duplicates(names(object))?;
            entries.push(AgentEntry { name: member.name.as_str(), object });
        }
    }
    Ok(entries)
}

fn names<'a>(object: &'a Object<'a>) -> impl Iterator<Item = &'a str> {
    object.properties.iter().map(|member| member.name.as_str())
}

impl<'a> AgentEntry<'a> {
    pub fn member(&self, name: &str) -> Option<&'a ObjectProp<'a>> {
        jsonc::member(self.object, name)
    }

    /// If it has none, the editor supplies one.
    pub fn has_command(&self) -> bool {
        self.member("command").is_some() || self.member("argv").is_some()
    }

    pub fn text(&self, name: &str) -> Option<&'a str> {
        Some(&self.member(name)?.value.as_string_lit()?.value)
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        Some(&jsonc::member(self.env()?, name)?.value.as_string_lit()?.value)
    }

    fn env(&self) -> Option<&'a Object<'a>> {
        self.member("env")?.value.as_object()
    }

    /// A command as it may be printed: without its secrets, or those of the entry's `env`.
    pub fn show(&self, words: &[String]) -> String {
        let mut scrubber = Scrubber::default();
        for variable in self.env().iter().flat_map(|env| &env.properties) {
            if let Some(value) = variable.value.as_string_lit() {
                scrubber.learn_variable(variable.name.as_str(), &value.value);
            }
        }
        shell_line(&scrubber.command(words))
    }
}
