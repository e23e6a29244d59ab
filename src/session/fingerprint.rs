//! A hash of what a step said or was given, the same in any run that did the same: ids, times, the session's folder,
//! the order of keys and white space are left out, though white space counts in a file's text. It is compared only
//! within a session or a command.

use super::text::relative;
use crate::acp::Blocks;
use crate::conversation::{Detail, Tool};
use crate::wire::Json;
use siphasher::sip::SipHasher13;
use std::hash::Hasher;

pub fn of(detail: Detail, folder: Option<&str>) -> u64 {
    let of_blocks = |blocks: &Blocks| of_text(blocks.cut_fingerprint, &blocks.text(), folder);
    match detail {
        Detail::Turn(turn) => turn.prompt.as_ref().map_or(0, of_blocks),
        Detail::Message(message) => of_blocks(&message.blocks),
        Detail::Tool(tool) => of_tool(tool, folder),
        _ => 0,
    }
}

fn of_tool(tool: &Tool, folder: Option<&str>) -> u64 {
    let (input, title) = (tool.input.as_deref().and_then(Json::parse), tool.title.as_deref());
    let mut hash = match tool.cut_input_fingerprint {
        Some(whole_input) => of_text(whole_input, tool.name(), folder),
        None => of_call(tool.name(), input, title.unwrap_or_default(), folder),
    };
    for diff in &tool.content.diffs {
        hash = of_text(hash, &diff.path, folder);
        hash = of_text(hash ^ diff.fingerprint, diff.operation.as_deref().unwrap_or_default(), folder);
    }
    hash
}

/// An agent that sends no arguments tells its calls apart by their titles.
pub fn of_call(name: &str, input: Option<Json>, title: &str, folder: Option<&str>) -> u64 {
    let name = of_text(0, name, folder);
    let input = input.filter(|input| input.raw() != "{}");
    input.map_or_else(|| of_text(name, title, folder), |input| of_json(name, input, folder))
}

/// Of the arguments that `of_call` leaves out though they say what is acted on, such as `issue_id`. 0 if there are none.
pub fn of_ids(input: Json) -> u64 {
    let mut hash = 0u64;
    input.for_each(&mut |key, value| match &*key {
        // Codex gives each call new ones.
        "call_id" | "process_id" | "turn_id" => {}
        key if key == "id" || key.ends_with("_id") || key.ends_with("Id") => {
            hash = hash.wrapping_add(of_text(of_text(0, key, None), value.raw(), None))
        }
        // An MCP call has its own arguments one level down.
        "arguments" if value.is_object() => value.for_each(&mut |_, inner| hash ^= of_text(hash, inner.raw(), None)),
        _ => {}
    });
    hash
}

/// Nothing for an empty result, which many calls that do different work give.
pub fn of_result(text: &str) -> Option<u64> {
    let mut hasher = SipHasher13::new();
    hasher.write(text.as_bytes());
    (!text.trim().is_empty()).then(|| hasher.finish())
}

fn of_json(seed: u64, json: Json, folder: Option<&str>) -> u64 {
    if !json.is_object() && !json.is_array() {
        return of_text(seed, &json.str().unwrap_or(json.raw().into()), folder);
    }
    let mut hash = seed;
    json.for_each(&mut |key, value| match &*key {
        "" => hash = of_json(hash, value, folder),
        // A description is the model's own comment on the call.
        "id" | "description" => {}
        key if ["_id", "Id", "_at", "_at_ms", "At", "timestamp"].iter().any(|end| key.ends_with(end)) => {}
        key => hash = hash.wrapping_add(of_json(of_text(seed, key, folder), value, folder)),
    });
    hash
}

fn of_text(seed: u64, text: &str, folder: Option<&str>) -> u64 {
    let mut hasher = SipHasher13::new();
    hasher.write_u64(seed);
    for word in relative(text, folder).split_whitespace().filter(|word| Some(*word) != folder) {
        hasher.write(word.as_bytes());
        hasher.write_u8(b' ');
    }
    hasher.finish()
}
