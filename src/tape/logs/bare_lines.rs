//! JSON-RPC lines with no direction and no time: a `tee`, and both of acpx's streams, which add a few lines of their own.

use super::{ItemKind, LoggedLine, TimedItem};
use crate::tape::text_lines::TextLine;
use crate::wire::{self, Members, Object, Reading};

const JOURNAL_SCHEMA: &str = "acpx.session.journal.";
/// acpx writes this for a turn whose end it did not see.
const OUTCOME_UNKNOWN: &str = "WATCH_OUTCOME_UNKNOWN";

/// The name of the format that has this line.
pub fn recognize(line: &str) -> Option<&'static str> {
    let fields = Object::parse(line)?;
    if is_journal(&fields) || fields.at(&["params", "clientInfo", "name"]).is("acpx") {
        return Some("acpx");
    }
    (fields.get("jsonrpc").given().is_some() && holds_message(line)).then_some("JSON-RPC")
}

pub fn read(line: &TextLine) -> Option<TimedItem> {
    let text = wire::decode(&line.bytes).into_owned();
    let kind = match Object::parse(&text) {
        Some(fields) if is_journal(&fields) => read_journal(&fields)?,
        Some(fields) if fields.get("id").is_null() && fields.at(&["error", "data", "acpxCode"]).given().is_some() => {
            ItemKind::GaveUp(fields.get("error").raw().into())
        }
        _ if holds_message(&text) => ItemKind::Line(LoggedLine::new(None, text.clone())),
        None if text.starts_with('{') && text.contains(r#""jsonrpc""#) => ItemKind::Damaged(Some(line.number)),
        // Nothing says that it was on the wire, so it is not held against either side.
        _ => ItemKind::Stderr(text.clone()),
    };
    Some(TimedItem { time: 0, kind })
}

fn holds_message(line: &str) -> bool {
    !wire::too_deep(line) && wire::read_line(line, &mut |_| {}) != Reading::Noise
}

fn is_journal(fields: &Object) -> bool {
    fields.get("schema").str().is_some_and(|schema| schema.starts_with(JOURNAL_SCHEMA))
}

/// Only a turn's failure says more than the messages do.
fn read_journal(fields: &Object) -> Option<ItemKind> {
    let error = fields.at(&["result", "error"]).given()?;
    if error.get("detailCode").is(OUTCOME_UNKNOWN) {
        return Some(ItemKind::Restart);
    }
    Some(ItemKind::GaveUp(Members::default().text("message", error.get("message")).to_string()))
}
