//! Findings, with the ids of events for their evidence. A step's id is that of the event that opens it.

use crate::session::{Finding, Session};
use serde_json::{Value, json};

pub fn findings(session: &Session) -> Value {
    session.findings().iter().map(|finding| finding_json(session, finding)).collect()
}

fn finding_json(session: &Session, finding: &Finding) -> Value {
    let mut ids: Vec<&str> = Vec::new();
    for evidence in &finding.evidence {
        if !ids.contains(&&*evidence.step) {
            ids.push(&evidence.step);
        }
    }
    let causes =
        session.causes_of(finding).map(|cause| json!({"message": cause.message, "event_id": cause.evidence.step}));
    json!({
        "kind": finding.kind, "message": finding.message, "turn": finding.turn, "event_ids": ids,
        "causes": Vec::from_iter(causes),
    })
}
