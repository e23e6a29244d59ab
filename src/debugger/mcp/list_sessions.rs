//! The tool that lists sessions.

use super::arguments::ToolArguments;
use super::recordings::ToolContext;
use super::reply::ReplyObject;
use super::selection::{SessionChoice, known_name};
use super::tools::{McpTool, flag_schema, limit_schema, offset_schema, string_schema};
use super::turn_choice::{findings_by_need, turns_by_need};
use crate::debugger::events::{SessionRecord, Time, now};
use crate::debugger::problem::Result;
use crate::debugger::stats::Calendar;
use crate::debugger::store::{TallyKind, Tx};
use crate::session::text::duration;
use crate::session::{Session, Severity, summary};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

const DEFAULT_LIMIT: usize = 10;

pub const TOOL: McpTool = McpTool {
    name: "list_sessions",
    title: "List recorded sessions",
    description: "Start here. Lists the user's recorded sessions with coding agents, the last active first. Each has its \
        first prompt, cost, failures and findings, and the verdict on its turn that most needs explaining. `now` gives \
        today's date and zone. A session is in a period if one of its turns began then. One that is still running may be \
        this very conversation.",
    properties,
    required: &[],
    answer,
};

fn properties() -> Value {
    let mut properties = SessionChoice::properties();
    properties["has_errors"] = flag_schema(
        "Only sessions in which a turn or a step failed. Some agents give their failure as an ordinary reply, which only has_findings catches.",
    );
    properties["has_findings"] = flag_schema("Only sessions with a finding: a failure, a loop, a stall or other waste");
    properties["finding"] = string_schema("Only sessions with this kind of finding, such as repeated_call");
    properties["limit"] = limit_schema(DEFAULT_LIMIT);
    properties["offset"] = offset_schema();
    properties
}

fn answer(context: &ToolContext, arguments: &ToolArguments, reply: ReplyObject) -> Result<ReplyObject> {
    let (limit, offset) = (arguments.limit(DEFAULT_LIMIT)?, arguments.offset()?);
    context.store.read(|tx| {
        let choice = SessionChoice::read(tx, arguments)?;
        let mut filter = choice.session_filter();
        filter.has_errors = arguments.flag("has_errors")?.then_some(true);
        filter.with_turn.has_findings = arguments.flag("has_findings")?;
        filter.with_turn.finding = known_name(arguments, "finding", || kinds_of_findings(tx))?;
        let keys = tx.session_keys(&filter)?;
        let entries = keys.iter().skip(offset).take(limit).map(|&key| {
            // One damaged session is no reason to list none.
            entry(context, tx, key, &choice.period())
                .unwrap_or_else(|problem| ReplyObject::default().line("unreadable", &*problem.detail))
        });
        let hint = if keys.is_empty() { Some(why_none(context, tx)?) } else { None };
        let reply = reply.value("now", Calendar::Local.format(now())).sentences("hint", hint.as_deref());
        Ok(reply.page("sessions", entries, offset, keys.len()))
    })
}

fn kinds_of_findings(tx: &Tx) -> Result<Vec<String>> {
    let mut kinds = BTreeSet::new();
    tx.each_tally(TallyKind::Finding, &(Time::MIN..Time::MAX), &mut |tally| _ = kinds.insert(tally.name.to_owned()))?;
    Ok(kinds.into_iter().collect())
}

fn why_none(context: &ToolContext, tx: &Tx) -> Result<String> {
    let everything = SessionChoice { since: None, until: None, project: None, agent: None };
    Ok(match tx.sessions(&everything.session_filter(), 1, 0)?.sessions.first() {
        Some(last) if last.is_untimed() => "None matches.".into(),
        Some(last) => {
            format!("None matches. The last session was active at {}.", Calendar::Local.format(last.updated_at))
        }
        None => format!(
            "No session is stored. Tapes are read from {}, and `acpscope --tape -- AGENT` records them.",
            context.tape_folder.display()
        ),
    })
}

fn entry(context: &ToolContext, tx: &Tx, key: i64, period: &Range<Time>) -> Result<ReplyObject> {
    let Some(record) = tx.session_by_key(key)? else { return Ok(ReplyObject::default()) };
    let heading = heading(tx, &record)?;
    context.cache.consult(tx, &record, |session| Ok(with_trouble(with_totals(heading, session), session, period)))
}

fn heading(tx: &Tx, record: &SessionRecord) -> Result<ReplyObject> {
    let time = |time| (!record.is_untimed()).then(|| Calendar::Local.format(time));
    Ok(ReplyObject::default()
        .value("session_id", &record.id)
        .line("title", record.title.as_ref().map(|(_, title)| title.as_str()))
        .line("agent", &*record.agent_name)
        .line("project", tx.session_extras(record.key)?.project.as_deref())
        .line("status", &*record.status)
        .value("started", time(record.started_at))
        .value("last_active", time(record.updated_at)))
}

fn with_totals(entry: ReplyObject, session: &Session) -> ReplyObject {
    let totals = session.totals();
    entry
        .value("turns", totals.turns)
        .value("time", totals.time().map(|split| split.whole()).filter(|time| *time > 0).map(duration))
        .line("cost", summary::costs(&totals.costs).as_deref())
        .line("estimated_cost", summary::estimate(&totals.estimate).as_deref())
        .value("waste", totals.waste.describe())
        .value("failures", totals.failures)
}

/// The turn to explain is one of the period that was asked about.
fn with_trouble(entry: ReplyObject, session: &Session, period: &Range<Time>) -> ReplyObject {
    let mut counts: BTreeMap<&str, u64> = BTreeMap::new();
    for finding in session.findings() {
        *counts.entry(finding.kind).or_default() += 1;
    }
    let turn = turns_by_need(session).into_iter().find(|turn| period.contains(&(turn.root.start.t as Time)));
    let verdict = turn.and_then(|turn| turn.turn.verdict.as_ref());
    let sentences = verdict.map(|verdict| verdict.wrong.clone().unwrap_or_else(|| verdict.causes()));
    let outside = findings_by_need(session, None).into_iter().find(|finding| finding.severity > Severity::Note);
    entry
        .value("findings", Some(counts).filter(|counts| !counts.is_empty()))
        .value("findings_not_counted", Some(session.findings_omitted()).filter(|omitted| *omitted > 0))
        .value("turn", turn.map(|turn| turn.number))
        .value("severity", turn.and_then(|turn| turn.severity).map(Severity::name))
        .line("verdict", sentences.as_deref())
        .line("outside_turns", outside.map(|finding| finding.message.as_str()))
}
