//! Tapes: taking one in, and the wire lines of a step, which stay on the tape.

use super::Call;
use crate::acp::first_chars;
use crate::debugger::http::Response;
use crate::debugger::intake::{Existing, store_upload};
use crate::debugger::problem::{Problem, Result};
use crate::tape::Reader;
use crate::wire::{Entry, Record};
use serde_json::{Value, json};
use std::path::Path;

const MAX_LINE_CHARS: usize = 64 << 10;

pub fn upload<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let existing = if call.may_read { Existing::Replace } else { Existing::Extend };
    let sessions = store_upload(call.store, call.tape_folder, call.request.body(), existing)?;
    Ok(Response::json(201, json!({"sessions": Vec::from_iter(sessions.iter().map(|session| call.receipt(session)))})))
}

/// The records from `first` to `last` of the tape that the event came from; by default, those of its step.
pub fn wire<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let [first, last] = ["first", "last"].map(|name| call.number(name, 1..=i32::MAX.into()));
    let (first, last, (limit, _)) = (first?, last?, call.page(100, 1000)?);
    let (event, connection) = call.store.read(|tx| {
        let session = tx.session(&call.ids[0])?;
        Ok((tx.event(&session, &call.ids[1])?, tx.connection_of(&session, &call.ids[1])?))
    })?;
    let tape = connection.map(|connection| connection.tape).filter(|tape| !tape.is_empty());
    let tape = tape.ok_or_else(|| Problem::new(404, "this step came from no tape; record one with acpscope --tape"))?;
    let gone = |error: &dyn std::fmt::Display| Problem::new(404, format!("its tape, {tape}, cannot be read: {error}"));
    let mut reader = Reader::open(Path::new(&tape)).map_err(|error| gone(&error))?;

    let is_untimed = reader.header.identity.is_untimed;
    let own = |key| event.fields().at(&["acp", key]).int();
    let first = first.or(own("record")).unwrap_or(1);
    let last = last.or(own("end_record")).unwrap_or(i64::MAX);
    let (mut lines, mut number) = (Vec::new(), 0);
    while number < last && lines.len() as i64 <= limit {
        let read = reader.next(|record, line| {
            number += record.entry.weight() as i64;
            if number >= first {
                lines.extend(wire_line(number, record, line, is_untimed));
            }
        });
        if read.map_err(|error| gone(&error))?.is_none() {
            break;
        }
    }
    let has_more = lines.len() as i64 > limit;
    lines.truncate(limit as usize);
    Ok(Response::json(200, json!({"tape": tape, "lines": lines, "has_more": has_more})))
}

/// Nothing for a snapshot or a restart, which take no number.
pub fn wire_line(number: i64, Record { t, entry }: Record, line: &str, is_untimed: bool) -> Option<Value> {
    if matches!(entry, Entry::Snapshot(_) | Entry::Restart) {
        return None;
    }
    let (from, text) = entry.describe(first_chars(line, MAX_LINE_CHARS));
    let is_cut = text.len() < line.len();
    Some(
        json!({"record": number, "t": (!is_untimed).then(|| t as f64 / 1e6), "from": from, "text": text, "is_cut": is_cut}),
    )
}
