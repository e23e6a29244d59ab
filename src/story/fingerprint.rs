//! A hash of what a step said or was given, the same in any run that did the same: ids, times, the session's folder,
//! the order of keys and white space are left out. It is compared only within a session or a command.

use super::words::relative;
use crate::conversation::Detail;
use crate::wire::Json;
use siphasher::sip::SipHasher13;
use std::hash::Hasher;

pub fn of(detail: Detail, folder: Option<&str>) -> u64 {
    let text = |seed, text: &str| of_text(seed, text, folder);
    match detail {
        Detail::Turn(turn) => turn.prompt.as_ref().map_or(0, |prompt| text(0, &prompt.text())),
        Detail::Message(message) => text(0, &message.blocks.text()),
        Detail::Tool(tool) => {
            let written =
                tool.content.diffs.iter().flat_map(|diff| [Some(&diff.path), diff.new.as_ref(), diff.patch.as_ref()]);
            let (input, title) = (tool.input.as_deref().and_then(Json::parse), tool.title.as_deref());
            let call = of_call(tool.name(), input, title.unwrap_or_default(), folder);
            written.flatten().fold(call, |hash, part| text(hash, part))
        }
        _ => 0,
    }
}

/// An agent that sends no arguments tells its calls apart by their titles.
pub fn of_call(name: &str, input: Option<Json>, title: &str, folder: Option<&str>) -> u64 {
    let name = of_text(0, name, folder);
    let input = input.filter(|input| input.raw() != "{}");
    input.map_or_else(|| of_text(name, title, folder), |input| of_json(name, input, folder))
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
