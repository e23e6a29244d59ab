//! Sessions.

use super::sql::Cell::{self, Int, Real, Text};
use super::{SearchTerms, TurnFilter, Tx, UNKNOWN, damaged};
use crate::acp::{Costs, USD};
use crate::debugger::events::{EventMembers, SessionRecord, Source, Time};
use crate::debugger::problem::{Problem, Result, report};
use crate::session::Step;
use crate::wire::quote;
use std::collections::BTreeSet;

/// The columns that a list can be sorted by.
pub const ORDERS: [&str; 7] =
    ["started_at", "updated_at", "total_tokens", "total_cost_usd", "errors", "replay_value", "agent_name"];

#[derive(Clone)]
pub struct SessionFilter {
    pub status: Option<&'static str>,
    pub agent_name: Option<String>,
    pub framework: Option<String>,
    pub tag: Option<String>,
    pub project: Option<String>,
    pub user: Option<String>,
    pub host: Option<String>,
    pub with_turn: TurnFilter,
    pub has_errors: Option<bool>,
    pub started: (Time, Time),
    /// One of `ORDERS`.
    pub order: &'static str,
    pub ascending: bool,
}

/// The part of a statement that picks a filter's sessions, and its parameters.
struct SessionSelection<'a> {
    from: String,
    cells: Vec<Cell<'a>>,
    order_by: String,
}

impl SessionFilter {
    fn with_selection<T>(&self, job: impl FnOnce(SessionSelection) -> T) -> T {
        let (tag, (since, until)) = (self.tag.as_deref().map(tag_mark), self.started);
        let tests = [
            ("started_at >= ?", Some(since).filter(|since| *since > Time::MIN).map(Int)),
            ("started_at <= ?", Some(until).filter(|until| *until < Time::MAX).map(Int)),
            ("status = ?", self.status.map(Text)),
            ("agent_name = ?", label(&self.agent_name)),
            ("coalesce(project, '') = ?", label(&self.project)),
            ("coalesce(user_name, '') = ?", label(&self.user)),
            ("coalesce(host, '') = ?", label(&self.host)),
            ("framework = ?", self.framework.as_deref().map(Text)),
            ("replace(tags, ?, '') <> tags", tag.as_deref().map(Text)),
            (if self.has_errors == Some(true) { "errors > ?" } else { "errors = ?" }, self.has_errors.map(|_| Int(0))),
        ];
        let (mut from, mut cells) = (String::from("FROM sessions WHERE true"), Vec::new());
        for (test, cell) in tests.into_iter().filter_map(|(test, cell)| Some((test, cell?))) {
            cells.push(cell);
            from += &format!(" AND {}", test.replace('?', &format!("?{}", cells.len())));
        }
        if let Some(condition) = self.with_turn.condition(&mut cells) {
            from += &format!(" AND {condition}");
        }
        let way = if self.ascending { "ASC" } else { "DESC" };
        job(SessionSelection { from, cells, order_by: format!("ORDER BY {} {way}, key {way}", self.order) })
    }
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

    /// Those that are known only from spans. A damaged one is left out.
    pub fn running_span_sessions_quiet_since(&self, time: Time) -> Result<Vec<SessionRecord>> {
        let select = r#"SELECT key, doc FROM sessions
            WHERE status = 'running' AND updated_at < ?1 AND doc LIKE '%"source":"spans"%'"#;
        let sessions = self.0.all(select, &[Int(time)], |row| Ok(read(row).ok()))?;
        Ok(sessions.into_iter().flatten().filter(|session| session.source == Source::Spans).collect())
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
            Int(session.revision),
        ];
        const COLUMNS: &str = "agent_name, framework, status, tags, started_at, updated_at, total_tokens, \
                               total_cost_usd, errors, replay_value, doc, revision";
        const VALUES: &str = "?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13";
        if session.key != 0 {
            return self.0.run(&format!("UPDATE sessions SET ({COLUMNS}) = ({VALUES}) WHERE id = ?1"), &cells);
        }
        let key = self.0.insert(&format!("INSERT INTO sessions (id, {COLUMNS}) VALUES (?1, {VALUES})"), &cells)?;
        session.key = key.expect("a conflict here is an error");
        Ok(())
    }

    pub fn sessions(&self, filter: &SessionFilter, limit: i64, offset: i64) -> Result<SessionPage> {
        filter.with_selection(|selection| self.page_of_sessions(selection, limit, offset))
    }

    fn page_of_sessions(&self, selection: SessionSelection, limit: i64, offset: i64) -> Result<SessionPage> {
        let SessionSelection { from, mut cells, order_by } = selection;
        let total = self.0.int(&format!("SELECT count(*) {from}"), &cells)?.unwrap_or(0);
        cells.extend([Int(limit), Int(offset)]);
        let range = format!("LIMIT ?{} OFFSET ?{}", cells.len() - 1, cells.len());
        let select = format!("SELECT key, doc, id {from} {order_by} {range}");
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

    /// Of all that a filter takes, in its order.
    pub fn session_keys(&self, filter: &SessionFilter) -> Result<Vec<i64>> {
        filter.with_selection(|SessionSelection { from, cells, order_by }| {
            self.0.all(&format!("SELECT key {from} {order_by}"), &cells, |row| Ok(row[0].int()))
        })
    }

    /// The sessions whose tags and note have all the terms. Few sessions have either, so these need no index.
    pub fn search_tags_and_notes(&self, filter: &SessionFilter, terms: &SearchTerms) -> Result<Vec<SessionRecord>> {
        let mut found = Vec::new();
        filter.with_selection(|SessionSelection { from, cells, order_by }| {
            let select = format!(r#"SELECT key, doc {from} AND (tags <> '' OR doc LIKE '%"fix_note":"%') {order_by}"#);
            self.0.query(&select, &cells, &mut |row| {
                // The list reports a damaged record.
                found.extend(read(row).ok().filter(|it| terms.are_in(it.tags.iter().chain(&it.fix_note))));
                Ok(())
            })
        })?;
        Ok(found)
    }

    /// Of all sessions, in order.
    pub fn agent_names(&self) -> Result<Vec<String>> {
        let select = "SELECT DISTINCT agent_name FROM sessions WHERE agent_name <> '' ORDER BY agent_name";
        self.0.all(select, &[], |row| Ok(row[0].text().into()))
    }

    /// Of all sessions.
    pub fn tags(&self) -> Result<BTreeSet<String>> {
        let mut tags = BTreeSet::new();
        self.0.query("SELECT DISTINCT tags FROM sessions", &[], &mut |row| {
            tags.extend(row[0].text().split('\n').filter_map(|mark| serde_json::from_str(mark).ok()));
            Ok(())
        })?;
        Ok(tags)
    }

    /// What a session cost apart from dollars, which its counters hold.
    pub fn other_costs(&self, session: &SessionRecord) -> Result<Costs> {
        // The condition is that of the index `other_costs`, word for word, so that the index is used.
        let select = r#"SELECT head FROM events WHERE session = ?1
            AND type = 'llm_response' AND head LIKE '%"cost":%' AND head NOT LIKE '%"currency":"USD"%'"#;
        let mut costs = Costs::default();
        self.0.query(select, &[Int(session.key)], &mut |row| {
            let step = EventMembers::parse(row[0].text()).to_step(0, 0);
            if let Some(cost) = step.as_ref().and_then(Step::cost).filter(|it| it.currency.as_deref() != Some(USD)) {
                costs.add(cost);
            }
            Ok(())
        })?;
        Ok(costs)
    }
}

fn label(wanted: &Option<String>) -> Option<Cell<'_>> {
    wanted.as_deref().map(|wanted| Text(if wanted == UNKNOWN { "" } else { wanted }))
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
