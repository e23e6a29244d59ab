//! `/api/traces/search?group=step`

use super::Call;
use super::session_list::{listed, read_filter};
use crate::debugger::events::{SessionRecord, Time, format_time};
use crate::debugger::http::Response;
use crate::debugger::problem::{Problem, Result};
use crate::debugger::search::{StepQuery, find_steps};
use crate::debugger::store::{SearchTerms, Tx};
use crate::session::Step;
use serde::Serialize;
use serde_json::{Value, json};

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
        let (limit, offset) = (limit as usize, offset as usize);
        let query = StepQuery { terms, filter, only_session: None, only_failed, limit, offset };
        call.store.read(|tx| {
            let counts = find_steps(tx, call.cache, &query, &mut |record, step| found.results.push(hit(record, step)))?;
            (found.total, found.total_failed, found.is_partial) = (counts.total, counts.failed, counts.is_partial);
            find_sessions(tx, &query, &mut found)
        })?;
    }
    Ok(Response::json(200, json!(found)))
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

fn hit(record: &SessionRecord, step: &Step) -> Value {
    json!({
        "id": step.id,
        "kind": step.kind_name(),
        "name": step.name,
        "title": step.subtitle(),
        "timestamp": (!step.is_untimed).then(|| format_time(step.start.t as Time)),
        "failed": step.is_failure(),
        "error": Some(&step.error).filter(|error| !error.is_empty()),
        "session_id": record.id,
        "session_title": record.title.as_ref().map(|(_, title)| title),
        "agent_name": record.agent_name,
    })
}
