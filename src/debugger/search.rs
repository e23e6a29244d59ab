//! `/api/traces/search?group=step`: one hit for each step, however many of its events match.
//!
//! Only the model knows which events are one step and whether that failed, so sessions are loaded, in the order of the
//! list, until the page is full.

use super::Call;
use super::session_list::{listed, read_filter};
use crate::conversation::Role;
use crate::debugger::cache::load_session;
use crate::debugger::event_views::step_of_event;
use crate::debugger::events::{SessionRecord, Time, format_time};
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::store::{SearchTerms, SessionFilter, Tx};
use crate::session::{Session, Step, StepKind};
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// Once the page is full, counting goes on until sessions with this many events have been loaded.
const EVENTS_TO_COUNT: i64 = 20_000;
/// A smaller session loads quickly, and must not push one that is being watched out of the cache.
const EVENTS_WORTH_CACHING: i64 = 5000;

struct StepQuery {
    terms: SearchTerms,
    filter: SessionFilter,
    only_failed: bool,
    limit: usize,
    offset: usize,
}

#[derive(Default, Serialize)]
struct StepResults {
    results: Vec<Value>,
    total: usize,
    total_failed: usize,
    /// Counting stopped early, so there may be more than the two totals say.
    is_partial: bool,
    /// Those whose tags or note match.
    sessions: Vec<Value>,
    total_sessions: usize,
}

pub fn search<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    if let Some(name) = ["session_id", "event_type"].into_iter().find(|name| call.text(name).is_some()) {
        return Err(Problem::invalid(name, "it cannot be used with group=step"));
    }
    let (limit, offset) = call.page(50, 1000)?;
    let only_failed = call.flag("only_failed")? == Some(true);
    let filter = read_filter(call)?;
    let mut found = StepResults::default();
    if let Some(terms) = SearchTerms::of_query(&call.text("query").unwrap_or_default()) {
        let query = StepQuery { terms, filter, only_failed, limit: limit as usize, offset: offset as usize };
        call.store.read(|tx| {
            find_steps(call, tx, &query, &mut found)?;
            find_sessions(tx, &query, &mut found)
        })?;
    }
    Ok(Response::json(200, json!(found)))
}

impl StepQuery {
    /// A session with no failure is not worth loading when only failures are wanted.
    fn sessions_to_search(&self) -> SessionFilter {
        let has_errors = self.filter.has_errors.or(self.only_failed.then_some(true));
        SessionFilter { has_errors, ..self.filter.clone() }
    }
}

fn find_sessions(tx: &Tx, query: &StepQuery, found: &mut StepResults) -> Result<()> {
    if query.terms.is_empty() {
        return Ok(());
    }
    let sessions = tx.search_tags_and_notes(&query.sessions_to_search(), &query.terms)?;
    found.total_sessions = sessions.len();
    for session in sessions.iter().skip(query.offset).take(query.limit) {
        found.sessions.push(listed(tx, session)?);
    }
    Ok(())
}

fn find_steps(call: &Call, tx: &Tx, query: &StepQuery, found: &mut StepResults) -> Result<()> {
    let mut matches = Matches::find(tx, &query.terms)?;
    let mut events_loaded = 0;
    for key in tx.session_keys(&query.sessions_to_search())? {
        if !matches.may_be_in(key) {
            continue;
        }
        if found.total > query.offset + query.limit && events_loaded >= EVENTS_TO_COUNT {
            found.is_partial = true;
            break;
        }
        let events = matches.take(tx, &query.terms, key, &mut found.is_partial)?;
        if events.as_ref().is_some_and(Vec::is_empty) {
            continue;
        }
        // The list reports a damaged record, which must not stop a search of the others.
        let Ok(Some(record)) = tx.session_by_key(key) else { continue };
        let session = load(call, tx, &record)?;
        events_loaded += record.events;
        let steps = match events {
            Some(events) => steps_of_events(&session, &events),
            None => session.steps().collect(),
        };
        for step in steps.into_iter().filter(|step| step.is_failure() || !query.only_failed) {
            if found.total >= query.offset && found.results.len() < query.limit {
                found.results.push(hit(&record, step));
            }
            found.total += 1;
            found.total_failed += usize::from(step.is_failure());
        }
    }
    Ok(())
}

/// The events that have a query's words.
enum Matches {
    /// The query has no words, so every step matches.
    Everything,
    /// Their ids, by their sessions' keys.
    Known(HashMap<i64, Vec<String>>),
    /// There are more than the index gives at once, so each session is searched by itself.
    TooMany,
}

impl Matches {
    fn find(tx: &Tx, terms: &SearchTerms) -> Result<Matches> {
        if terms.is_empty() {
            return Ok(Matches::Everything);
        }
        let matching = tx.matching_events(terms, None)?;
        if !matching.is_complete {
            return Ok(Matches::TooMany);
        }
        let mut by_session: HashMap<i64, Vec<String>> = HashMap::new();
        for event in matching.events {
            by_session.entry(event.session).or_default().push(event.id);
        }
        Ok(Matches::Known(by_session))
    }

    fn may_be_in(&self, session: i64) -> bool {
        match self {
            Matches::Known(by_session) => by_session.contains_key(&session),
            Matches::Everything | Matches::TooMany => true,
        }
    }

    /// The ids of one session's matching events, or nothing if every step matches.
    fn take(
        &mut self,
        tx: &Tx,
        terms: &SearchTerms,
        session: i64,
        is_partial: &mut bool,
    ) -> Result<Option<Vec<String>>> {
        Ok(match self {
            Matches::Everything => None,
            Matches::Known(by_session) => Some(by_session.remove(&session).unwrap_or_default()),
            Matches::TooMany => {
                let matching = tx.matching_events(terms, Some(session))?;
                *is_partial |= !matching.is_complete;
                Some(matching.events.into_iter().map(|event| event.id).collect())
            }
        })
    }
}

fn load(call: &Call, tx: &Tx, record: &SessionRecord) -> Result<Arc<Session>> {
    if record.events >= EVENTS_WORTH_CACHING {
        call.cache.get(tx, record)
    } else {
        load_session(tx, record).map(Arc::new)
    }
}

/// Each once, in the session's order.
fn steps_of_events<'s>(session: &'s Session, events: &[String]) -> Vec<&'s Step> {
    let mut indexes = BTreeSet::new();
    let mut turns_that_replied = BTreeSet::new();
    for id in events {
        let Some(index) = step_of_event(session, id) else { continue };
        match session.step(index).kind {
            // The end of a turn repeats its prompt, and is one hit with it.
            StepKind::TurnEnd => indexes.insert(index - session.locate(index).1),
            StepKind::Turn(_) if id.ends_with(".reply") => turns_that_replied.insert(index),
            _ => indexes.insert(index),
        };
    }
    // A turn's reply repeats its messages, so the turn is a hit only if none of those is.
    for turn in turns_that_replied {
        let steps_of_turn = turn..turn + session.locate(turn).0.steps.len();
        let is_message = |index: &usize| session.step(*index).kind == StepKind::Message(Role::Agent);
        if !indexes.range(steps_of_turn).any(is_message) {
            indexes.insert(turn);
        }
    }
    indexes.into_iter().map(|index| session.step(index)).collect()
}

fn hit(record: &SessionRecord, step: &Step) -> Value {
    json!({
        "id": step.id,
        "kind": step.kind_name(),
        "name": step.name,
        "title": step.subtitle(),
        "timestamp": format_time(step.start.t as Time),
        "failed": step.is_failure(),
        "error": Some(&step.error).filter(|error| !error.is_empty()),
        "session_id": record.id,
        "session_title": record.title.as_ref().map(|(_, title)| title),
        "agent_name": record.agent_name,
    })
}
