//! What one event adds to the counters that a session is listed with.

use super::to_step::read_usage;
use super::{Counters, Fields, field};

impl Counters {
    pub(super) fn of_event(event_type: &str, event: &Fields, has_failed: bool) -> Counters {
        let is_repeat = || event.get("otel").get("repeats").raw() == "true";
        let is_own_failure = has_failed && event.get("acp").get("duplicate").raw() != "true";
        let mut counters = Counters { errors: is_own_failure.into(), ..Counters::default() };
        match event_type {
            "llm_response" => {
                counters.total_tokens = read_usage(field(event, "usage")).map_or(0, |it| it.tokens.total() as i64);
                counters.total_cost_usd = field(event, "cost_usd").float().unwrap_or(0.0).clamp(0.0, 1e15);
            }
            "llm_request" => counters.llm_calls = (!is_repeat()).into(),
            // What an ACP agent has its client do is part of a call that it also reports.
            "tool_call" => {
                counters.tool_calls = (!is_repeat() && !event.get("acp").get("step").is("client_tool")).into()
            }
            _ => {}
        }
        counters
    }
}
