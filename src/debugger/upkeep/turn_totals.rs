//! Keeps the store's row for each turn equal to what the model says. Only the turns that changed are written again.

use crate::acp::USD;
use crate::debugger::cache::SessionCache;
use crate::debugger::events::Time;
use crate::debugger::problem::{Result, report};
use crate::debugger::store::{Store, TurnRow, TurnsUpdate, Tx};
use crate::session::{Session, Step, Totals, Turn};
use std::collections::BTreeMap;

/// Raise this when a turn's row would come out differently, as with a new column or finding. All are then made again.
const RULES_VERSION: i64 = 1;

pub fn outdate_those_of_older_rules(store: &Store) -> Result<()> {
    if store.read(|tx| tx.turns_version())? >= RULES_VERSION {
        return Ok(());
    }
    store.write(|tx| tx.outdate_all_turns(RULES_VERSION))
}

pub fn bring_up_to_date(store: &Store, cache: &SessionCache) -> Result<()> {
    for key in store.read(|tx| tx.sessions_with_outdated_turns())? {
        let update = store.read(|tx| update_of(tx, cache, key));
        match update.and_then(|update| update.map_or(Ok(()), |update| store.write(|tx| tx.update_turns(&update)))) {
            Ok(()) => {}
            Err(problem) if problem.may_pass() => return Err(problem),
            // One session's trouble is no reason to leave the others out.
            Err(problem) => report(&format!("a session's turns cannot be totalled: {problem}")),
        }
    }
    Ok(())
}

/// Nothing for a session that has been deleted.
fn update_of(tx: &Tx, cache: &SessionCache, key: i64) -> Result<Option<TurnsUpdate>> {
    let (Some(record), Some(from_revision)) = (tx.session_by_key(key)?, tx.turns_revision(key)?) else {
        return Ok(None);
    };
    let stored_findings = tx.findings_of_turns(key)?;
    cache.with_changes_since(tx, &record, from_revision, |session, first_changed| {
        // A later turn can add a finding to an earlier one, or take one away.
        let findings = findings_by_place(session);
        let places = findings.keys().chain(stored_findings.keys()).copied();
        let differing = places.filter(|place| findings.get(place) != stored_findings.get(place));
        let first_place = differing.fold(first_changed, usize::min);

        let mut rows = Vec::new();
        for place in first_place..session.turn_count() {
            rows.extend(row_of(place, session.turn(place).1, findings.get(&place).cloned().unwrap_or_default()));
        }
        Some(TurnsUpdate { session: key, from_revision, to_revision: record.revision, first_place, rows })
    })
}

fn findings_by_place(session: &Session) -> BTreeMap<usize, String> {
    let mut kinds: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    for finding in session.findings() {
        if let Some(index) = session.index_of(finding.subject()) {
            kinds.entry(session.place_of_turn(index)).or_default().push(finding.kind);
        }
    }
    kinds.into_iter().map(|(place, kinds)| (place, kinds.join(" "))).collect()
}

/// Nothing for steps between turns that add to no total.
fn row_of(place: usize, turn: &Turn, findings: String) -> Option<TurnRow> {
    let mut totals = Totals::default();
    totals.add(turn);
    let has_figures = totals.tokens.total() > 0 || !totals.costs.is_empty() || totals.failures > 0;
    let first = turn.steps.first().filter(|_| turn.number.is_some() || has_figures || !findings.is_empty())?;
    let other_costs = Vec::from_iter(totals.costs.iter().filter(|cost| cost.currency.as_deref() != Some(USD)));
    Some(TurnRow {
        place,
        number: turn.number,
        step_id: first.id.clone(),
        started_at: first.start.t.min(Time::MAX as u64) as Time,
        outcome: turn.root().map(Step::status),
        folder: turn.details().and_then(|details| details.folder.clone()),
        model: turn.model().map(String::from),
        time: totals.split,
        tokens: totals.tokens,
        cost_usd: totals.costs.dollars(),
        other_costs: (!other_costs.is_empty()).then(|| serde_json::json!(other_costs).to_string()),
        tool_calls: totals.calls,
        failures: totals.failures,
        findings,
    })
}
