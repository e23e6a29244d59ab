//! Findings, with the ids of events for their evidence. A step's id is that of the event that opens it.

use crate::session::{Finding, Session, StepSource};
use serde_json::{Value, json};

pub fn findings(session: &Session) -> Value {
    session.findings().iter().map(|finding| finding_json(session, finding)).collect()
}

fn finding_json(session: &Session, finding: &Finding) -> Value {
    let mut ids: Vec<&str> = Vec::new();
    for evidence in &finding.evidence {
        let id = event_of(session, &evidence.step);
        if !ids.contains(&id) {
            ids.push(id);
        }
    }
    let causes = session
        .causes_of(finding)
        .map(|cause| json!({"message": cause.message, "event_id": event_of(session, &cause.evidence.step)}));
    let mut json = json!({
        "severity": finding.severity.name(), "advice": finding.advice,
        "kind": finding.kind, "message": finding.message, "turn": finding.turn, "event_ids": ids,
        "causes": Vec::from_iter(causes),
    });
    if finding.waste.is_known() {
        json["waste"] = json!(finding.waste);
    }
    json
}

/// A model call that was inferred or logged has no event, so the step that holds it stands for it.
fn event_of<'a>(session: &'a Session, id: &'a str) -> &'a str {
    let step = session.index_of(id).map(|index| session.step(index));
    let eventless = step
        .filter(|step| step.model_call().is_some() && matches!(step.source, StepSource::Inferred | StepSource::Log));
    eventless.and_then(|step| step.parent.as_deref()).unwrap_or(id)
}
