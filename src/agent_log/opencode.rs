//! OpenCode's log: the SQLite file `opencode.db`. A subagent is a session that names its parent.

use super::records::{LogRecords, LoggedCall, call_key, text, token_count};
use super::session_log::LogTrouble;
use crate::acp::{Cost, Tokens, USD};
use crate::wire::{Json, Micros, Object};
use rusqlite::{Connection, OpenFlags};
use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

const FAMILY: &str = "WITH RECURSIVE family (id) AS
    (SELECT ?1 UNION SELECT session.id FROM session JOIN family ON session.parent_id = family.id)";
const TOOLS: &str =
    "SELECT message_id, session_id, json_object('id', data ->> 'callID', 'time', data -> '$.state.time',
    'subagent', data ->> '$.state.metadata.sessionId')
    FROM part WHERE session_id IN family AND json_valid(data) AND data ->> 'type' = 'tool'";
const MESSAGES: &str = "SELECT id, session_id, data FROM message WHERE session_id IN family ORDER BY time_created, id";

pub fn read(folder: &Path, session: &str) -> Result<LogRecords, LogTrouble> {
    let path = folder.join("opencode.db");
    if !path.is_file() {
        return Err(LogTrouble::Missing);
    }
    read_database(&path, session).map_err(|error| LogTrouble::Unreadable(error.to_string()))
}

fn read_database(path: &Path, session: &str) -> rusqlite::Result<LogRecords> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    database.busy_timeout(Duration::from_millis(200))?;
    let mut records = LogRecords::default();
    // A message is complete only once its tools have run, but the model's part ends when the last of them starts.
    let mut last_tool_starts: HashMap<String, Micros> = HashMap::new();
    for_each_row(&database, TOOLS, session, |message, subagent, tool| {
        let Some(start) = micros(tool.at(&["time", "start"])) else { return };
        last_tool_starts.entry(message).and_modify(|last| *last = start.max(*last)).or_insert(start);
        records.tool_called(tool.get("id"), start, &subagent);
        if let Some(end) = micros(tool.at(&["time", "end"])) {
            records.tool_ended(tool.get("id"), end);
        }
        records.launchers.extend(text(tool.get("subagent")).zip(text(tool.get("id"))));
    })?;
    for_each_row(&database, MESSAGES, session, |id, subagent, message| {
        let end = last_tool_starts.get(&id).copied().or(micros(message.at(&["time", "completed"])));
        let (Some(start), Some(end)) = (micros(message.at(&["time", "created"])), end) else { return };
        // A message that failed or is still being written has only zeros.
        let Some(tokens) = tokens(message.get("tokens")).filter(|tokens| tokens.total() > 0) else { return };
        let amount = message.get("cost").float().filter(|amount| *amount > 0.0);
        let cost = amount.map(|amount| Box::new(Cost { amount, currency: Some(USD.into()) }));
        let (key, model, tokens) = (call_key(&id), text(message.get("modelID")), Some(tokens));
        records.put_call(LoggedCall { key, start, end, model, tokens, cost, subagent, ..LoggedCall::default() });
    })?;
    Ok(records)
}

/// Gives `each` a row's message id, its subagent and its JSON.
fn for_each_row(
    database: &Connection,
    select: &str,
    session: &str,
    mut each: impl FnMut(String, Option<String>, &Object),
) -> rusqlite::Result<()> {
    let mut statement = database.prepare(&format!("{FAMILY} {select}"))?;
    let mut rows = statement.query([session])?;
    while let Some(row) = rows.next()? {
        let (owner, json): (String, String) = (row.get(1)?, row.get(2)?);
        if let Some(json) = Object::parse(&json) {
            each(row.get(0)?, Some(owner).filter(|owner| owner != session), &json);
        }
    }
    Ok(())
}

fn micros(millis: Json) -> Option<Micros> {
    millis.count()?.checked_mul(1000)
}

/// OpenCode's `input` leaves the cache out, and its `output` the reasoning.
fn tokens(usage: Json) -> Option<Tokens> {
    let share = |path: &[&str]| token_count(usage.at(path)).unwrap_or(0);
    let (cache_read, cache_write) = (share(&["cache", "read"]), share(&["cache", "write"]));
    let reasoning = share(&["reasoning"]);
    Some(Tokens {
        input: Some(token_count(usage.get("input"))? + cache_read + cache_write),
        output: token_count(usage.get("output")).map(|output| output + reasoning),
        cache_read,
        cache_write,
        reasoning,
    })
}
