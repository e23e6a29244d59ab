//! A tape has a placeholder where each secret was. An agent might store it over a real credential, so it is never sent as one.

use crate::privacy::PLACEHOLDER;
use serde_json::Value;

pub fn has_placeholder(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(PLACEHOLDER),
        Value::Array(items) => items.iter().any(has_placeholder),
        Value::Object(members) => members.values().any(has_placeholder),
        _ => false,
    }
}

/// Removes each member that holds a placeholder. An item of a list, such as an MCP server, goes whole.
pub fn remove_placeholders(value: &mut Value) {
    match value {
        Value::Array(items) => items.retain(|item| !has_placeholder(item)),
        Value::Object(members) => members.retain(|_, member| {
            if !has_placeholder(member) {
                return true;
            }
            remove_placeholders(member);
            member.is_array() || member.as_object().is_some_and(|rest| !rest.is_empty())
        }),
        _ => {}
    }
}
