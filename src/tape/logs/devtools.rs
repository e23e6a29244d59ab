//! An export of acp-devtools: one object, whose `messages` have directions and times.

use super::{ItemKind, LoggedLine, TimedItem, compact};
use crate::wire::{Json, Micros, Object, Side};
use std::collections::VecDeque;

const VERSION: i64 = 1;
/// Unix milliseconds from 2001 to 5138. A time in another unit falls outside.
const PLAUSIBLE_MILLIS: std::ops::Range<f64> = 1e12..1e14;

pub struct DevtoolsExport {
    pub command: Vec<String>,
    pub items: VecDeque<TimedItem>,
}

pub fn recognizes(start: &str) -> bool {
    let has_direction = start.contains(r#""editor-to-agent""#) || start.contains(r#""agent-to-editor""#);
    has_direction && start.contains(r#""messages""#)
}

pub fn read(export: Json) -> Result<DevtoolsExport, String> {
    let export = export.object();
    if let Some(version) = export.get("version").int().filter(|version| *version > VERSION) {
        return Err(format!("it is of version {version}, and this acpscope reads version {VERSION}"));
    }
    let (mut items, mut last_time) = (VecDeque::new(), 0);
    export.get("messages").for_each(&mut |_, message| {
        let item = read_message(&message.object());
        last_time = item.as_ref().map_or(last_time, |item| item.time);
        items.push_back(item.unwrap_or(TimedItem { time: last_time, kind: ItemKind::Damaged(None) }));
    });
    if last_time == 0 {
        return Err("no message has a `direction`, a `raw` line and a `timestamp` in Unix milliseconds".into());
    }
    let command = export.at(&["session", "agentCommand"]).str().unwrap_or_default();
    Ok(DevtoolsExport { command: command.split_whitespace().map(String::from).collect(), items })
}

fn read_message(message: &Object) -> Option<TimedItem> {
    let from = match &*message.get("direction").str()? {
        "editor-to-agent" => Side::Client,
        "agent-to-editor" => Side::Agent,
        _ => return None,
    };
    let millis = message.get("timestamp").float().filter(|millis| PLAUSIBLE_MILLIS.contains(millis))?;
    let raw = message.get("raw").str().map(|raw| raw.trim_end().to_owned());
    let text = raw.or_else(|| message.get("payload").given().map(compact))?;
    Some(TimedItem { time: (millis * 1e3).round() as Micros, kind: ItemKind::Line(LoggedLine::new(Some(from), text)) })
}
