//! Searches steps: one hit for each, however many of its events match.
//!
//! Only the model knows which events are one step and whether that failed, so sessions are loaded, in the order of the
//! list, until the page is full.

use super::cache::{SessionCache, load_session};
use super::event_views::step_of_event;
use super::events::SessionRecord;
use super::problem::Result;
use super::store::{SearchTerms, SessionFilter, Tx};
use crate::conversation::Role;
use crate::session::{Session, Step, StepKind};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// Once the page is full, counting goes on until sessions with this many events have been loaded.
const EVENTS_TO_COUNT: i64 = 20_000;
/// A smaller session loads quickly, and must not push one that is being watched out of the cache.
const EVENTS_WORTH_CACHING: i64 = 5000;

pub struct StepQuery {
    pub terms: SearchTerms,
    pub filter: SessionFilter,
    /// The key of the one session to look in.
    pub only_session: Option<i64>,
    pub only_failed: bool,
    pub limit: usize,
    pub offset: usize,
}

#[derive(Default)]
pub struct StepCounts {
    pub total: usize,
    pub failed: usize,
    /// Counting stopped early, so there may be more.
    pub is_partial: bool,
}

impl StepQuery {
    /// A session with no failure is not worth loading when only failures are wanted.
    pub fn sessions_to_search(&self) -> SessionFilter {
        let has_errors = self.filter.has_errors.or(self.only_failed.then_some(true));
        SessionFilter { has_errors, ..self.filter.clone() }
    }
}

/// Gives `on_hit` the steps of the query's page.
pub fn find_steps(
    tx: &Tx,
    cache: &SessionCache,
    query: &StepQuery,
    on_hit: &mut dyn FnMut(&SessionRecord, &Step),
) -> Result<StepCounts> {
    let mut found = StepCounts::default();
    let mut matches = Matches::find(tx, &query.terms)?;
    let mut events_loaded = 0;
    for key in tx.session_keys(&query.sessions_to_search())? {
        if !matches.may_be_in(key) || query.only_session.is_some_and(|only| only != key) {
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
        let session = load(tx, cache, &record)?;
        events_loaded += record.events;
        let steps = match events {
            Some(events) => steps_of_events(&session, &events),
            None => session.steps().collect(),
        };
        for step in steps.into_iter().filter(|step| step.is_failure() || !query.only_failed) {
            if (query.offset..query.offset + query.limit).contains(&found.total) {
                on_hit(&record, step);
            }
            found.total += 1;
            found.failed += usize::from(step.is_failure());
        }
    }
    Ok(found)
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

fn load(tx: &Tx, cache: &SessionCache, record: &SessionRecord) -> Result<Arc<Session>> {
    if record.events >= EVENTS_WORTH_CACHING { cache.get(tx, record) } else { load_session(tx, record).map(Arc::new) }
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
