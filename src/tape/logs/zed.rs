//! Zed's "Copy All Messages": an array of messages that were taken apart, with directions and no times.

use super::{ItemKind, LoggedLine, TimedItem, compact};
use crate::wire::{Json, Members, Object, Side};
use std::collections::VecDeque;

const UNKNOWN_METHOD: &str = "[unrecognized response]";

pub fn recognizes(start: &str) -> bool {
    start.split_once(r#""_direction""#).is_some_and(|(before, _)| before.contains('['))
}

pub fn read(entries: Json) -> Result<VecDeque<TimedItem>, String> {
    let mut items = VecDeque::new();
    entries.for_each(&mut |_, entry| {
        items.push_back(TimedItem { time: 0, kind: read_entry(&entry.object()).unwrap_or(ItemKind::Damaged(None)) })
    });
    if items.iter().all(|item| matches!(item.kind, ItemKind::Damaged(_))) {
        return Err("no entry has the `_direction`, `_type` and `method` that Zed writes".into());
    }
    Ok(items)
}

fn read_entry(entry: &Object) -> Option<ItemKind> {
    let (id, method, params) = (entry.get("id"), entry.get("method"), entry.get("params"));
    let from = match &*entry.get("_direction").str()? {
        "outgoing" => Side::Client,
        "incoming" => Side::Agent,
        "stderr" => return Some(ItemKind::Stderr(params.str()?.into_owned())),
        _ => return None,
    };
    let envelope = Members::default().put("jsonrpc", Some(r#""2.0""#));
    let body = params.given().map(compact);
    let (message, answers) = match &*entry.get("_type").str()? {
        "request" => (envelope.json("id", id.given()?).text("method", method.given()?).put("params", body), None),
        "notification" => (envelope.text("method", method.given()?).put("params", body), None),
        "response" => {
            let key = if is_error(params) { "error" } else { "result" };
            let envelope = envelope.put("id", Some(id.given().map_or("null", Json::raw)));
            let answers = method.str().filter(|method| method != UNKNOWN_METHOD).map(String::from);
            (envelope.put(key, Some(body.as_deref().unwrap_or("null"))), answers)
        }
        _ => return None,
    };
    Some(ItemKind::Line(LoggedLine { text: message.to_string(), from: Some(from), answers }))
}

/// Zed puts a result and an error in the same place, and marks neither.
fn is_error(body: Json) -> bool {
    let fields = body.object();
    fields.get("code").int().is_some()
        && fields.get("message").str().is_some()
        && fields.keys().all(|key| matches!(key, "code" | "message" | "data"))
}
