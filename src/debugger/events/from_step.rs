//! The events of an ACP step. One that is open has events too, which are replaced as it goes on.

use super::{Time, format_time};
use crate::acp::{Answer, USD};
use crate::conversation::{Fault, Outcome, Role};
use crate::session::{ConnectionEnd, Step, StepKind, ToolCall, TurnDetails};
use serde_json::{Value, json};

pub const FAULTS: [(&str, Fault); 4] = [
    ("noise", Fault::Noise),
    ("junk", Fault::JunkAroundMessage),
    ("torn", Fault::TornLine),
    ("unmatched", Fault::UnmatchedResponse),
];

/// What a step was given and what came of it, as fields for the event that opens it and for the one that ends it.
#[derive(Default)]
pub struct StepBody {
    pub given: Value,
    pub result: Value,
}

pub fn events_of(step: &Step, body: StepBody) -> Vec<Value> {
    let StepBody { given, result } = body;
    let whole = |event_type, what, fields| vec![whole(step, event_type, what, [given.clone(), fields])];
    match &step.kind {
        StepKind::Turn(details) => turn(step, details, given, result),
        StepKind::ToolCall(call) => tool_call(step, call, given, result),
        StepKind::Agent => {
            let end = closing(step, "end", "agent_end", "subagent", [json!({"error": error(step)})]);
            [opening(step, "agent_start", "subagent", [given])].into_iter().chain(end).collect()
        }
        StepKind::ConnectionStart => {
            let connection = step.id.strip_suffix(".start");
            let mut event = json!({
                "id": step.id, "event_type": "agent_start", "name": step.name,
                "timestamp": format_time(step.start.t as Time), "acp": {"step": "connection", "connection": connection},
            });
            merge(&mut event["acp"], json!({"untimed": step.is_untimed.then_some(true)}));
            vec![event]
        }
        StepKind::ConnectionEnd(end) => vec![connection_end(step, end)],
        StepKind::Permission(asked) => {
            let acp = json!({"answer": asked.answer.map(Answer::name), "call_id": asked.call_id});
            whole("decision", "ask", json!({"reasoning": step.title, "acp": acp}))
        }
        StepKind::Request(from) => whole("request", "request", json!({"acp": {"from": from.name()}})),
        StepKind::Message(Role::User) => whole("llm_request", "prompt", Value::Null),
        StepKind::Message(Role::Agent) => whole("llm_response", "reply", Value::Null),
        StepKind::Message(Role::Thought) => whole("decision", "thought", Value::Null),
        StepKind::Plan(_) => whole("decision", "note", Value::Null),
        StepKind::Note(_) => whole("note", "note", Value::Null),
        StepKind::Stderr => whole("note", "stderr", Value::Null),
        StepKind::Fault { from, fault } => {
            let fault = FAULTS.iter().find(|(_, known)| known == fault).map(|(name, _)| name);
            whole("note", "fault", json!({"acp": {"from": from.name(), "fault": fault}}))
        }
        StepKind::Lost { why, count } => whole("note", "lost", json!({"acp": {"why": why.name(), "count": count}})),
        // The events API has nothing for the rest.
        _ => Vec::new(),
    }
}

/// The prompt; then the reply with the tokens and cost, an error if there was one, and a checkpoint.
fn turn(step: &Step, details: &TurnDetails, given: Value, result: Value) -> Vec<Value> {
    let mut events =
        vec![opening(step, "llm_request", "turn", [given, json!({"name": "prompt", "model": step.model()})])];

    let title = json!({"name": "reply", "title": result["content"].as_str().unwrap_or_default()});
    if step.usage().is_some() || step.cost().is_some() || title["title"] != "" {
        events.extend(closing(step, "reply", "llm_response", "reply", [title, spend_fields(step), result]));
    }

    let unanswered = (step.outcome() == Some(Outcome::Unfinished)).then(|| "the turn was never answered".into());
    if let Some(message) = error(step).or(unanswered) {
        let error_type = step.error_code.map_or(step.status().into(), |code| code.to_string());
        let fields = json!({"title": message, "error_type": error_type, "error_message": message});
        events.extend(closing(step, "error", "error", "turn_error", [fields]));
    }

    let [user, tools, agent] = details.split.millis().map(|millis| step.has_duration().then_some(millis));
    let silences = [details.idle_silence, details.tool_silence].map(|it| [it.from.record, it.to.record, it.duration()]);
    let silences = step.has_duration().then_some(silences);
    let acp = json!({
        "stop_reason": details.stop_reason, "has_output": details.has_output, "mode": details.mode,
        "problem": step.error, "user_ms": user, "tools_ms": tools, "agent_ms": agent,
        "first_token_ms": details.first_token.map(|wait| wait / 1000), "silences": silences,
        "context_used": details.context.map(|it| it.used), "context_size": details.context.and_then(|it| it.size),
    });
    let fields = json!({"name": "end of turn", "model": step.model(), "acp": acp});
    events.extend(closing(step, "end", "checkpoint", "turn", [fields]));
    events
}

/// A turn's model, tokens and cost, as an `llm_response` has them.
pub fn spend_fields(step: &Step) -> Value {
    let usage = step.usage().map(|usage| {
        let (tokens, share) = (usage.tokens, |share| Some(share).filter(|share| *share > 0));
        json!({
            "input_tokens": tokens.input, "output_tokens": tokens.output, "basis": usage.basis.name(),
            "cache_read_tokens": share(tokens.cache_read), "cache_write_tokens": share(tokens.cache_write),
            "reasoning_tokens": share(tokens.reasoning),
        })
    });
    let dollars = step.cost().filter(|cost| cost.currency.as_deref() == Some(USD)).map(|cost| cost.amount);
    json!({"model": step.model(), "usage": usage, "cost_usd": dollars, "cost": step.cost()})
}

/// The call; then its result, and a checkpoint if it changed files.
fn tool_call(step: &Step, call: &ToolCall, given: Value, result: Value) -> Vec<Value> {
    let what = if call.by_client { "client_tool" } else { "tool" };
    let acp = json!({
        "call_id": call.id, "kind": call.kind, "command": call.command, "exit_code": call.exit_code, "signal": call.signal,
    });
    let named = json!({"tool_name": step.name, "acp": acp});
    let mut events = vec![opening(step, "tool_call", what, [given, named.clone()])];
    if step.end.is_none() {
        return events;
    }
    let mut files = Vec::new();
    for file in step.changes() {
        let (added, removed) = file.lines.map(|lines| (lines.added, lines.removed)).unzip();
        files.push(json!({"path": file.path, "added": added, "removed": removed}));
    }
    let has_changed_files = !files.is_empty();
    let ending = json!({
        "error": error(step), "files": has_changed_files.then_some(files),
        "acp": {"problem_known": !step.error.is_empty(), "duplicate": step.is_probe().then_some(true)},
    });
    events.extend(closing(step, "result", "tool_result", what, [ending, named, result]));
    if has_changed_files && !call.by_client {
        events.extend(closing(step, "edit", "checkpoint", "edit", [json!({"name": "edit"})]));
    }
    events
}

fn connection_end(step: &Step, end: &ConnectionEnd) -> Value {
    let mut event = event(step, &step.id, None, "agent_end", "connection", step.start.t);
    let acp = json!({
        "exit_code": end.ending.exit_code, "signal": end.ending.signal, "input_ended": end.ending.input_ended,
        "outcome": "ok", "end_record": record(step.start.record),
        "duration_ms": step.has_duration().then(|| end.duration as f64 / 1e3),
    });
    let status = if step.is_failure() { "error" } else { "completed" };
    event["acp"].as_object_mut().map(|acp| acp.remove("record"));
    merge(&mut event, json!({"status": status, "error": error(step), "acp": acp}));
    event
}

fn error(step: &Step) -> Option<String> {
    let said = || if step.error.is_empty() { "failed".into() } else { step.error.clone() };
    (step.outcome() == Some(Outcome::Error)).then(said)
}

fn opening(step: &Step, event_type: &str, what: &str, fields: impl IntoIterator<Item = Value>) -> Value {
    let mut event = event(step, &step.id, step.parent.as_deref(), event_type, what, step.start.t);
    fields.into_iter().for_each(|fields| merge(&mut event, fields));
    event
}

/// Nothing while the step is open.
fn closing(
    step: &Step,
    suffix: &str,
    event_type: &str,
    what: &str,
    fields: impl IntoIterator<Item = Value>,
) -> Option<Value> {
    let mut event = event(step, &format!("{}.{suffix}", step.id), Some(&step.id), event_type, what, step.end?.at.t);
    merge(&mut event, ending(step));
    if matches!(event_type, "checkpoint" | "error" | "agent_end") {
        // Time adds to importance, and belongs to the step's result alone.
        let duration = event.as_object_mut()?.remove("duration_ms");
        merge(&mut event["acp"], json!({"duration_ms": duration}));
    }
    fields.into_iter().for_each(|fields| merge(&mut event, fields));
    Some(event)
}

/// The event of a step that has only one.
fn whole(step: &Step, event_type: &str, what: &str, fields: impl IntoIterator<Item = Value>) -> Value {
    let mut event = opening(step, event_type, what, fields);
    merge(&mut event, ending(step));
    let error = error(step);
    let importance = matches!(event_type, "request" | "note").then_some(if error.is_some() { 0.8 } else { 0.2 });
    let problem_known = error.as_ref().map(|_| !step.error.is_empty());
    merge(&mut event, json!({"error": error, "importance": importance, "acp": {"problem_known": problem_known}}));
    event
}

/// `what` becomes `acp.step`.
fn event(step: &Step, id: &str, parent: Option<&str>, event_type: &str, what: &str, t: u64) -> Value {
    let mut event = json!({
        "id": id, "parent_id": parent, "event_type": event_type, "name": step.name, "title": step.title,
        "timestamp": format_time(t.min(Time::MAX as u64) as Time), "acp": {"step": what},
    });
    merge(&mut event["acp"], json!({"record": record(step.start.record), "untimed": step.is_untimed.then_some(true)}));
    event
}

fn ending(step: &Step) -> Value {
    let Some(end) = step.end else { return Value::Null };
    let acp =
        json!({"outcome": end.outcome.name(), "end_record": record(end.at.record), "error_code": step.error_code});
    json!({"duration_ms": step.known_duration(0).map(|duration| duration as f64 / 1e3), "acp": acp})
}

/// A step that came as a span has no record.
fn record(number: u64) -> Option<u64> {
    (number > 0).then_some(number)
}

/// Adds the fields that have a value, and those inside `acp` one by one.
pub fn merge(event: &mut Value, fields: Value) {
    let Value::Object(fields) = fields else { return };
    for (key, value) in fields.into_iter().filter(|(_, value)| !value.is_null()) {
        if key == "acp" { merge(&mut event["acp"], value) } else { event[key] = value }
    }
}
