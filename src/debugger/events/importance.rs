//! How much an event matters, from 0 to 1.

use super::{Fields, field};

/// An event of a type that we do not know keeps the importance that it came with.
pub fn of(kind: &str, event: &Fields, failed: bool) -> f64 {
    let number = |key| field(event, key).float();
    let base = match kind {
        "agent_start" | "agent_end" => 0.2,
        "llm_request" => 0.3,
        "tool_call" => 0.4,
        "llm_response" | "tool_result" => 0.5,
        "checkpoint" => 0.6,
        "decision" => 0.7,
        "error" => 0.9,
        _ => return event.get("importance").float().unwrap_or(0.5).clamp(0.0, 1.0),
    };
    let excess =
        |key, from: f64, full: f64| number(key).filter(|it| *it > from).map_or(0.0, |it| (it / full).min(1.0) * 0.15);
    let conviction = number("confidence").filter(|_| kind == "decision").map_or(0.0, |it| (it - 0.5).abs() * 0.6);
    let failure = if failed && kind != "error" { 0.4 } else { 0.0 };
    let sum = base + failure + conviction + excess("cost_usd", 0.01, 0.1) + excess("duration_ms", 1000.0, 10_000.0);
    (sum.min(1.0) * 1e4).round() / 1e4
}
