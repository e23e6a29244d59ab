//! Keeps the store's row for each turn equal to what the model says. Only the turns that changed are written again.

use super::turn_tallies::{other_models, tallies};
use crate::acp::USD;
use crate::debugger::cache::SessionCache;
use crate::debugger::events::Time;
use crate::debugger::problem::{Result, report};
use crate::debugger::store::{Store, TurnRow, TurnsUpdate, Tx};
use crate::session::text::one_line;
use crate::session::{Finding, Session, Step, Totals, Turn};
use std::collections::BTreeMap;

/// Raise this when a turn's row would come out differently, as with a new column, finding or release of the bundled
/// prices. All are then made again.
const RULES_VERSION: i64 = 2;
/// Keeps another tool's log out of the totals across sessions. Most have no date, and a tape or the agent's own log
/// may tell of the same work.
const IN_NO_PERIOD: Time = Time::MAX;

pub fn outdate_those_of_older_rules(store: &Store) -> Result<()> {
    if store.read(|tx| tx.turns_version())? >= RULES_VERSION {
        return Ok(());
    }
    store.write(|tx| tx.outdate_all_turns(RULES_VERSION))
}

pub fn bring_up_to_date(store: &Store, cache: &SessionCache, progress: &mut dyn FnMut(usize, usize)) -> Result<()> {
    update_each(store, cache, &store.read(|tx| tx.sessions_with_outdated_turns())?, progress)
}

/// Makes the rows again that were made with another `--prices`.
pub fn price_again(store: &Store, cache: &SessionCache, progress: &mut dyn FnMut(usize, usize)) -> Result<()> {
    update_each(store, cache, &store.read(|tx| tx.sessions_priced_otherwise(prices_in_use()))?, progress)
}

fn prices_in_use() -> i64 {
    crate::prices::table_fingerprint() as i64
}

fn update_each(
    store: &Store,
    cache: &SessionCache,
    keys: &[i64],
    progress: &mut dyn FnMut(usize, usize),
) -> Result<()> {
    for (done, &key) in keys.iter().enumerate() {
        progress(done, keys.len());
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
    let prices = prices_in_use();
    let has_other_prices = tx.turns_prices(key)? != Some(prices);
    cache.with_changes_since(tx, &record, from_revision, |session, first_changed| {
        // A later turn can add a finding to an earlier one, or take one away.
        let findings = findings_by_place(session);
        let findings_at = |place: usize| findings.get(&place).map_or(&[][..], Vec::as_slice);
        let places = findings.keys().chain(stored_findings.keys()).copied();
        let differing = places
            .filter(|place| kinds_of(findings_at(*place)) != stored_findings.get(place).map_or("", String::as_str));
        let first_place = if has_other_prices { 0 } else { differing.fold(first_changed, usize::min) };

        let mut rows = Vec::new();
        for place in first_place..session.turn_count() {
            rows.extend(row_of(session, place, findings_at(place)));
        }
        if record.is_untimed() || record.log().is_some() {
            rows.iter_mut().for_each(|row| row.started_at = IN_NO_PERIOD);
        }
        let details = || session.turns().filter_map(|(_, turn)| turn.details());
        let folder = details().find_map(|details| details.folder.clone());
        let of_folder = folder.as_deref().and_then(crate::acp::project_name).map(String::from);
        Some(TurnsUpdate {
            session: key,
            from_revision,
            to_revision: record.revision,
            first_place,
            rows,
            prices,
            project: record
                .label("project")
                .map(one_line)
                .or(of_folder)
                .or_else(|| details().find_map(|it| it.project.clone())),
            folder,
            user: record.label("user").map(String::from),
            host: record.label("host").map(String::from),
        })
    })
}

fn findings_by_place(session: &Session) -> BTreeMap<usize, Vec<&Finding>> {
    let mut findings: BTreeMap<usize, Vec<&Finding>> = BTreeMap::new();
    for finding in session.findings() {
        if let Some(index) = session.index_of(finding.subject()) {
            findings.entry(session.place_of_turn(index)).or_default().push(finding);
        }
    }
    findings
}

fn kinds_of(findings: &[&Finding]) -> String {
    Vec::from_iter(findings.iter().map(|finding| finding.kind)).join(" ")
}

/// Nothing for steps between turns that add to no total.
fn row_of(session: &Session, place: usize, findings: &[&Finding]) -> Option<TurnRow> {
    let turn: &Turn = session.turn(place).1;
    let mut totals = Totals::default();
    totals.add(turn);
    let has_figures = totals.tokens.total() > 0 || !totals.costs.is_empty() || totals.failures > 0;
    let first = turn.steps.first().filter(|_| turn.number.is_some() || has_figures || !findings.is_empty())?;
    let other_costs = Vec::from_iter(totals.costs.iter().filter(|cost| cost.currency.as_deref() != Some(USD)));
    let other_models = other_models(turn, turn.number.is_some() && totals.costs.is_empty());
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
        findings: kinds_of(findings),
        title: first.title.clone(),
        model_time: turn.model_time(0).filter(|_| turn.has_ended()).map(|time| time.min(totals.split.agent)),
        estimated_cost_usd: totals.estimate.price.map(|price| price.total()),
        unpriced_tokens: totals.estimate.unpriced_tokens,
        waste: totals.waste,
        other_models: (!other_models.is_empty()).then(|| serde_json::json!(other_models).to_string()),
        tallies: tallies(session, turn, findings, &other_models),
    })
}
