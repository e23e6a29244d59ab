//! Draws spans as a tree: name, seconds, any outcome but `ok`, `ERROR(type)`, and the attributes that tell cases apart.

use crate::harness::{Fields, Span, Trace};
use serde_json::Value;

/// Attributes and their labels. One that is true is drawn as its label alone.
const SHOWN: [(&str, &str); 23] = [
    ("gen_ai.response.finish_reasons", "stop"),
    ("acp.turn.cancel_requested", "cancel-requested"),
    ("acp.turn.empty", "empty"),
    ("acp.turn.unprompted", "unprompted"),
    ("acp.outside_turn", "outside-turn"),
    ("acp.time_to_first_token_ms", "ttft"),
    ("acp.time.user_ms", "user"),
    ("acp.time.tools_ms", "tools"),
    ("gen_ai.usage.input_tokens", "in"),
    ("gen_ai.usage.output_tokens", "out"),
    ("acp.usage.basis", "basis"),
    ("acp.cost.amount", "cost"),
    ("acp.tool.title", "title"),
    ("acp.subagent.title", "title"),
    ("acp.permission.outcome", "answer"),
    ("process.exit.code", "exit"),
    ("acp.exit.signal", "signal"),
    ("acp.elicitation.outcome", "answer"),
    ("acp.failure.category", "category"),
    ("acp.compaction.status", "status"),
    ("acp.noise.lines", "noise"),
    ("acp.replay.updates", "updates"),
    ("acp.plan.entries", "entries"),
];

pub fn draw(trace: &Trace) -> String {
    let mut rows = Vec::new();
    add_children(trace, None, "", &mut rows);
    rows.extend(trace.lost.iter().map(|(why, count)| format!("lost {count} {}", why.name())));
    rows.join("\n") + "\n"
}

fn add_children(trace: &Trace, parent: Option<[u8; 8]>, indent: &str, rows: &mut Vec<String>) {
    let is_child = |span: &&Span| span.parent_id.filter(|_| !span.parent_is_remote) == parent;
    let mut children: Vec<_> = trace.spans.iter().filter(is_child).collect();
    children.sort_by_key(|span| (span.start, span.name != "acp_session"));
    for span in children {
        rows.push(format!("{indent}{}", row(span)));
        // Nearly every connection starts by stating its mode and model.
        for (name, time, attributes) in span.events.iter().filter(|event| event.0.strip_suffix("_change").is_none()) {
            rows.push(format!("{indent}  * {name} {}{}", seconds(*time), shown(attributes)));
        }
        add_children(trace, Some(span.span_id), &format!("{indent}  "), rows);
    }
}

fn row(span: &Span) -> String {
    let text = |key| span.attributes.get(key).and_then(Value::as_str);
    let outcome = text("acp.outcome").filter(|&outcome| outcome != "ok").map(|outcome| format!(" {outcome}"));
    let status = span.error.as_ref().map(|_| format!(" ERROR({})", text("error.type").unwrap()));
    let rest = [outcome, status, Some(shown(&span.attributes))].into_iter().flatten().collect::<String>();
    format!("{} {}-{}{rest}", span.name, seconds(span.start), seconds(span.end))
}

fn shown(attributes: &Fields) -> String {
    let draw = |(key, label): &(&str, &str)| match attributes.get(*key)? {
        share if key.starts_with("acp.time.") && share == 0 => None,
        Value::Bool(true) => Some(format!(" {label}")),
        Value::String(title) if *label == "title" => Some(format!(" {title:?}")),
        Value::String(word) => Some(format!(" {label}={word}")),
        Value::Array(words) => Some(format!(" {label}={}", words[0].as_str()?)),
        number => Some(format!(" {label}={number}")),
    };
    SHOWN.iter().filter_map(draw).collect()
}

fn seconds(nanos: u64) -> f64 {
    (nanos as f64 / 1e7).round() / 100.0
}
