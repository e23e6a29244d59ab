//! The list of sessions, and the filters that it shares with search.

use super::Call;
use crate::acp::Cost;
use crate::debugger::events::{STATUSES, SessionRecord, Time, parse_time};
use crate::debugger::http::Response;
use crate::debugger::problem::Result;
use crate::debugger::store::{Facet, ORDERS, SessionFilter, SessionPage, TurnFilter, Tx};
use crate::session::summary;
use crate::session::text::estimated_money;
use serde_json::{Value, json};

pub fn list<'a>(call: &Call<'a, '_>) -> Result<Response<'a>> {
    let (limit, offset) = call.page(50, 1000)?;
    let wants_facets = call.flag("facets")? == Some(true);
    let filter = read_filter(call)?;
    call.store.read(|tx| {
        let SessionPage { sessions, unreadable, total } = tx.sessions(&filter, limit, offset)?;
        let sessions = sessions.iter().map(|session| listed(tx, session)).collect::<Result<Vec<_>>>()?;
        let has_more = offset + limit < total;
        let mut reply =
            json!({"sessions": sessions, "total": total, "limit": limit, "offset": offset, "has_more": has_more});
        if !unreadable.is_empty() {
            reply["unreadable"] = json!(unreadable);
        }
        if wants_facets {
            reply["facets"] = json!({
                "agent_names": tx.agent_names()?,
                "tags": tx.tags()?,
                "projects": tx.facet(Facet::Project)?,
                "users": tx.facet(Facet::User)?,
                "hosts": tx.facet(Facet::Host)?,
            });
        }
        Ok(Response::json(200, reply))
    })
}

pub fn read_filter(call: &Call) -> Result<SessionFilter> {
    let time = |name| call.parsed(name, "it must be a time such as 2026-01-05T10:00:00Z", parse_time);
    Ok(SessionFilter {
        status: call.one_of("status", &STATUSES)?,
        agent_name: call.text("agent_name"),
        framework: call.text("framework"),
        tag: call.text("tag"),
        project: call.text("project"),
        user: call.text("user"),
        host: call.text("host"),
        with_turn: TurnFilter {
            since: time("turns_since")?,
            until: time("turns_until")?,
            model: call.text("model"),
            tool: call.text("tool"),
            has_findings: false,
            finding: call.text("finding"),
            subject: call.text("subject"),
            failure: call.text("failure"),
            permission: call.text("permission"),
        },
        has_errors: call.flag("has_errors")?,
        started: (time("since")?.unwrap_or(Time::MIN), time("until")?.unwrap_or(Time::MAX)),
        order: call.one_of("sort_by", &ORDERS)?.unwrap_or(ORDERS[0]),
        ascending: call.one_of("order", &["asc", "desc"])? == Some("asc"),
    })
}

/// A session as lists show it.
pub fn listed(tx: &Tx, session: &SessionRecord) -> Result<Value> {
    let mut json = session.json();
    let mut costs = tx.other_costs(session)?;
    let dollars = session.counters().total_cost_usd;
    if dollars > 0.0 {
        costs.add(&Cost::dollars(dollars));
    }
    if let Some(text) = summary::costs(&costs) {
        json["costs"] = json!(costs);
        json["cost_text"] = json!(text);
    }
    let extras = tx.session_extras(session.key)?;
    for (name, label) in [
        ("project", extras.project.as_deref()),
        ("folder", extras.folder.as_deref()),
        ("user", session.label("user")),
        ("host", session.label("host")),
    ] {
        if let Some(label) = label {
            json[name] = json!(label);
        }
    }
    if let Some(dollars) = extras.estimated_cost_usd {
        json["estimated_cost_usd"] = json!(Cost::dollars(dollars).amount);
        json["estimated_cost_text"] = json!(estimated_money(dollars));
    }
    Ok(json)
}
