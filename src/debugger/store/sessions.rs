//! Sessions.

use super::sql::Cell::{self, Int, Real, Text};
use super::{Tx, damaged};
use crate::debugger::events::{SessionRecord, Time};
use crate::debugger::problem::{Problem, Result, report};
use crate::wire::quote;

/// The columns that a list can be sorted by.
pub const ORDERS: [&str; 7] =
    ["started_at", "updated_at", "total_tokens", "total_cost_usd", "errors", "replay_value", "agent_name"];

pub struct SessionFilter<'a> {
    pub status: Option<&'a str>,
    pub agent_name: Option<&'a str>,
    pub framework: Option<&'a str>,
    pub tag: Option<&'a str>,
    pub has_errors: Option<bool>,
    pub started: (Time, Time),
    /// One of `ORDERS`.
    pub order: &'static str,
    pub ascending: bool,
    pub limit: i64,
    pub offset: i64,
}

pub struct SessionPage {
    pub sessions: Vec<SessionRecord>,
    /// The ids of those that belong on this page, and whose records are damaged.
    pub unreadable: Vec<String>,
    /// How many match in all.
    pub total: i64,
}

impl Tx<'_> {
    pub fn session_key(&self, id: &str) -> Result<Option<i64>> {
        self.0.int("SELECT key FROM sessions WHERE id = ?1", &[Text(id)])
    }

    pub fn find_session(&self, id: &str) -> Result<Option<SessionRecord>> {
        self.0.one("SELECT key, doc FROM sessions WHERE id = ?1", &[Text(id)], read)
    }

    pub fn session(&self, id: &str) -> Result<SessionRecord> {
        self.find_session(id)?.ok_or_else(|| Problem::missing("session", id))
    }

    pub fn session_by_key(&self, key: i64) -> Result<Option<SessionRecord>> {
        self.0.one("SELECT key, doc FROM sessions WHERE key = ?1", &[Int(key)], read)
    }

    pub fn save_session(&self, session: &mut SessionRecord) -> Result<()> {
        let (doc, counters) = (serde_json::to_string(session).map_err(damaged)?, session.counters());
        let tags = String::from_iter(session.tags.iter().map(|tag| tag_mark(tag)));
        let cells = [
            Text(&session.id),
            Text(&session.agent_name),
            Text(&session.framework),
            Text(&session.status),
            Text(&tags),
            Int(session.started_at),
            Int(session.updated_at),
            Int(counters.total_tokens),
            Real(counters.total_cost_usd),
            Int(counters.errors),
            Real(session.top_importance),
            Text(&doc),
        ];
        const COLUMNS: &str = "agent_name, framework, status, tags, started_at, updated_at, total_tokens, \
                               total_cost_usd, errors, replay_value, doc";
        const VALUES: &str = "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12";
        if session.key != 0 {
            return self.0.run(&format!("UPDATE sessions SET ({COLUMNS}) = ({VALUES}) WHERE id = ?1"), &cells);
        }
        let key = self.0.insert(&format!("INSERT INTO sessions (id, {COLUMNS}) VALUES (?1, {VALUES})"), &cells)?;
        session.key = key.expect("a conflict here is an error");
        Ok(())
    }

    pub fn sessions(&self, filter: &SessionFilter) -> Result<SessionPage> {
        let (tag, (since, until)) = (filter.tag.map(tag_mark), filter.started);
        let tests = [
            ("started_at >= ?", Some(since).filter(|since| *since > Time::MIN).map(Int)),
            ("started_at <= ?", Some(until).filter(|until| *until < Time::MAX).map(Int)),
            ("status = ?", filter.status.map(Text)),
            ("agent_name = ?", filter.agent_name.map(Text)),
            ("framework = ?", filter.framework.map(Text)),
            ("replace(tags, ?, '') <> tags", tag.as_deref().map(Text)),
            (
                if filter.has_errors == Some(true) { "errors > ?" } else { "errors = ?" },
                filter.has_errors.map(|_| Int(0)),
            ),
        ];
        let (mut from, mut cells) = (String::from("FROM sessions WHERE true"), Vec::new());
        for (test, cell) in tests.into_iter().filter_map(|(test, cell)| Some((test, cell?))) {
            cells.push(cell);
            from += &format!(" AND {}", test.replace('?', &format!("?{}", cells.len())));
        }
        let total = self.0.int(&format!("SELECT count(*) {from}"), &cells)?.unwrap_or(0);
        let (SessionFilter { order, limit, offset, .. }, way) = (filter, if filter.ascending { "ASC" } else { "DESC" });
        cells.extend([Int(*limit), Int(*offset)]);
        let range = format!("LIMIT ?{} OFFSET ?{}", cells.len() - 1, cells.len());
        let select = format!("SELECT key, doc, id {from} ORDER BY {order} {way}, key {way} {range}");
        let mut page = SessionPage { sessions: Vec::new(), unreadable: Vec::new(), total };
        self.0.query(&select, &cells, &mut |row| {
            match read(row) {
                Ok(session) => page.sessions.push(session),
                Err(problem) => {
                    report(&format!("session '{}' cannot be listed: {problem}", row[2].text()));
                    page.unreadable.push(row[2].text().into());
                }
            }
            Ok(())
        })?;
        Ok(page)
    }
}

/// No quoted string has a line break in it, so one tag's mark is never part of another's.
fn tag_mark(tag: &str) -> String {
    format!("\n{}", quote(tag))
}

fn read(row: &[Cell]) -> Result<SessionRecord> {
    let mut session: SessionRecord = serde_json::from_str(row[1].text()).map_err(damaged)?;
    session.key = row[0].int();
    Ok(session)
}
