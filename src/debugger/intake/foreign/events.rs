//! The events of another program's span. Each has an `otel` object, by which the rest of the debugger knows it.

use super::dialects::{Field, SpanRole};
use super::messages::{ChatMessage, joined, known_messages, messages, tool_output};
use crate::debugger::events::{Time, digest, format_time, merge};
use crate::debugger::intake::span::{ReceivedSpan, parsed};
use crate::wire::to_hex;
use serde_json::{Value, json};

pub fn events(span: &ReceivedSpan, role: SpanRole) -> Vec<Value> {
    let subject = span.label(Field::Subject).map(|subject| to_hex(&digest(subject).to_be_bytes()));
    let id = subject.unwrap_or(span.id.clone());
    let name = span.label(Field::AgentName).filter(|_| role == SpanRole::Agent || id != span.id);
    let event = |suffix: &str, kind: &str, time: Time, fields: Value| {
        let mut event = json!({
            "id": format!("{id}{suffix}"), "parent_id": if suffix.is_empty() { span.parent.as_ref() } else { Some(&id) },
            "event_type": kind, "name": name.as_ref().unwrap_or(&span.name), "timestamp": format_time(time), "otel": {},
        });
        merge(
            &mut event["otel"],
            json!({"response_id": span.label(Field::ResponseId).filter(|_| role == SpanRole::Model)}),
        );
        merge(&mut event, fields);
        event
    };
    let (kinds, read, (mut given, mut outcome)): (_, &[Field], _) = match role {
        SpanRole::Model => {
            (["llm_request", "llm_response"], &[Field::Instructions, Field::Messages, Field::Reply], model(span))
        }
        SpanRole::Tool => (["tool_call", "tool_result"], &[Field::Input, Field::Output], tool(span)),
        SpanRole::Agent => (["agent_start", "agent_end"], &[], agent(span)),
        SpanRole::Other | SpanRole::Plumbing => (["span", ""], &[], (json!({}), json!({}))),
    };
    let notes = span
        .events
        .iter()
        .map(|(name, time, fields)| json!({"name": name, "timestamp": format_time(*time), "attributes": fields}));
    let metadata = json!({"trace_id": span.trace_id, "scope": span.scope, "span_events": Vec::from_iter(notes)});
    merge(&mut given, json!({"data": span.attributes_without(read), "metadata": metadata}));
    merge(&mut outcome, ending(span));
    let bill = bill(span);
    let mut events = if role == SpanRole::Other {
        merge(&mut given, outcome);
        vec![event("", kinds[0], span.start, given)]
    } else {
        vec![event("", kinds[0], span.start, given), event(".end", kinds[1], span.end, outcome)]
    };
    if span.parent.is_none() && matches!(role, SpanRole::Model | SpanRole::Tool) {
        events[1]["otel"]["root"] = json!(true);
    }
    match bill {
        Some(bill) if role == SpanRole::Model => merge(&mut events[1], bill),
        Some(bill) => events.push(event(".bill", "llm_response", span.end, bill)),
        None => {}
    }
    events
}

fn model(span: &ReceivedSpan) -> (Value, Value) {
    let read = |field, role| span.field(field).map(|given| messages(&given, role)).unwrap_or_default();
    let (model, mut prompt) = (span.label(Field::ModelName), read(Field::Instructions, "system"));
    prompt.extend(read(Field::Messages, "user"));
    let ChatMessage { content, reasoning, tool_calls, .. } = joined(read(Field::Reply, "assistant"));
    let [content, reasoning] = [content, reasoning].map(|text| Some(text).filter(|text| !text.is_empty()));
    let (prompt, tool_calls) = ((!prompt.is_empty()).then_some(prompt), (!tool_calls.is_empty()).then_some(tool_calls));
    (
        json!({"model": model, "messages": prompt, "title": span.label(Field::Purpose)}),
        json!({"model": model, "content": content, "reasoning": reasoning, "tool_calls": tool_calls}),
    )
}

fn tool(span: &ReceivedSpan) -> (Value, Value) {
    let name = span.label(Field::ToolName).unwrap_or(span.name.clone());
    let (arguments, result) = (span.field(Field::Input), span.field(Field::Output));
    (
        json!({"tool_name": name, "arguments": arguments.as_ref().map(parsed), "call_id": span.label(Field::CallId)}),
        json!({"tool_name": name, "result": result.as_ref().map(tool_output)}),
    )
}

/// Where it is given and returns a whole conversation, only the last word of each side is this run's.
fn agent(span: &ReceivedSpan) -> (Value, Value) {
    let last = |field, role: &str| {
        let given = span.field(field)?;
        let said = known_messages(&given, role).into_iter().rfind(|message| message.role == role);
        Some(said.map_or(parsed(&given), |message| message.content.into()))
    };
    let status = if span.error.is_some() { "error" } else { "completed" };
    (
        json!({"input": last(Field::Input, "user")}),
        json!({"result": last(Field::Output, "assistant"), "status": status}),
    )
}

fn bill(span: &ReceivedSpan) -> Option<Value> {
    let count = |field| span.number(field).map(|number| number as u64);
    let (read, written) = (count(Field::CacheRead), count(Field::CacheWrite));
    let with_cache = |uncached| uncached + read.unwrap_or(0) + written.unwrap_or(0);
    let (input, output) =
        (count(Field::InputTokens).or(count(Field::UncachedTokens).map(with_cache)), count(Field::OutputTokens));
    let (mut usage, dollars) = (Value::Null, span.number(Field::Dollars));
    let shares = json!({"cache_read_tokens": read, "cache_write_tokens": written, "reasoning_tokens": count(Field::ReasoningTokens)});
    merge(&mut usage, json!({"input_tokens": input, "output_tokens": output}));
    merge(&mut usage, shares);
    (input.or(output).is_some() || dollars.is_some())
        .then(|| json!({"usage": usage, "cost_usd": dollars, "model": span.label(Field::ModelName)}))
}

fn ending(span: &ReceivedSpan) -> Value {
    let mut ending = json!({"duration_ms": (span.end - span.start) as f64 / 1e3});
    let Some(status) = span.error.as_deref() else { return ending };
    let thrown = span.events.iter().rfind(|(name, ..)| name == "exception").map_or(&Value::Null, |(.., fields)| fields);
    let said = |text: &&str| !text.is_empty();
    let kind = thrown["exception.type"].as_str().or(span.text("error.type")).filter(said);
    let message = thrown["exception.message"].as_str().filter(said).or(Some(status).filter(said));
    let error = Vec::from_iter(kind.into_iter().chain(message)).join(": ");
    let error = if error.is_empty() { "failed" } else { &error };
    merge(&mut ending, json!({"error": error, "stack_trace": thrown["exception.stacktrace"]}));
    ending
}
