//! Other programs' spans, read by the GenAI conventions. Any other span is an event of the type `span`.

use super::otlp::Span;
use super::steps::merge;
use crate::debugger::model::format_time;
use serde_json::{Value, json};

pub fn events(span: &Span) -> Vec<Value> {
    let (model, tool) =
        (span.text("gen_ai.response.model").or(span.text("gen_ai.request.model")), span.text("gen_ai.tool.name"));
    let (kinds, given, outcome) = match span.text("gen_ai.operation.name") {
        Some("execute_tool") => (
            ["tool_call", "tool_result"],
            json!({"tool_name": tool, "arguments": span.parsed("gen_ai.tool.call.arguments")}),
            json!({"tool_name": tool, "result": span.parsed("gen_ai.tool.call.result")}),
        ),
        Some("chat" | "text_completion" | "generate_content") => {
            let [input, output] =
                ["gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"].map(|key| &span.attributes[key]);
            let usage = (!input.is_null() || !output.is_null())
                .then(|| json!({"input_tokens": input, "output_tokens": output}));
            let content = span.parsed("gen_ai.output.messages");
            let given = json!({"model": model, "messages": span.parsed("gen_ai.input.messages")});
            (["llm_request", "llm_response"], given, json!({"model": model, "usage": usage, "content": content}))
        }
        Some("invoke_agent") => (["agent_start", "agent_end"], Value::Null, Value::Null),
        _ if span.parent.is_none() => (["agent_start", "agent_end"], Value::Null, Value::Null),
        _ => (["span", ""], Value::Null, Value::Null),
    };
    let event = |id: &str, parent: Option<&str>, kind: &str, time| json!({"id": id, "parent_id": parent, "event_type": kind, "name": span.name, "timestamp": format_time(time)});
    let mut opening = event(&span.id, span.parent.as_deref(), kinds[0], span.start);
    let notes = Vec::from_iter(
        span.events
            .iter()
            .map(|(name, time, fields)| json!({"name": name, "timestamp": format_time(*time), "attributes": fields})),
    );
    merge(
        &mut opening,
        json!({"data": span.attributes, "metadata": {"trace_id": span.trace_id, "span_events": notes}}),
    );
    merge(&mut opening, given);
    let error = span.error.as_deref().map(|message| if message.is_empty() { "failed" } else { message });
    let ending = json!({"duration_ms": (span.end - span.start) as f64 / 1e3, "error": error});
    if kinds[1].is_empty() {
        merge(&mut opening, ending);
        return vec![opening];
    }
    let mut closing = event(&format!("{}.end", span.id), Some(&span.id), kinds[1], span.end);
    let status = (kinds[1] == "agent_end" && span.parent.is_none()).then_some(if error.is_some() {
        "error"
    } else {
        "completed"
    });
    [ending, outcome, json!({"status": status})].into_iter().for_each(|fields| merge(&mut closing, fields));
    vec![opening, closing]
}
