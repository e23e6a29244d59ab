//! What one event adds to its session's totals.

use super::Counters;
use crate::wire::Json;

#[derive(Default)]
pub struct Share {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
    pub is_tool_call: bool,
    pub is_model_call: bool,
}

impl Share {
    pub fn of<'a>(kind: &str, field: impl Fn(&str) -> Json<'a>) -> Share {
        let is_repeat = || field("otel").get("repeats").raw() == "true";
        match kind {
            "llm_response" => {
                let usage = field("usage").object();
                let tokens = |ours, openai| usage.get(ours).or(usage.get(openai)).count().unwrap_or(0).min(1 << 40);
                let input_tokens = tokens("input_tokens", "prompt_tokens");
                let output_tokens = tokens("output_tokens", "completion_tokens");
                let cost_usd = field("cost_usd").float().unwrap_or(0.0).clamp(0.0, 1e15);
                Share { input_tokens, output_tokens, cost_usd, ..Share::default() }
            }
            "llm_request" => Share { is_model_call: !is_repeat(), ..Share::default() },
            // What an ACP agent has its client do is part of a call that it also reports.
            "tool_call" => {
                Share { is_tool_call: !is_repeat() && !field("acp").get("step").is("client_tool"), ..Share::default() }
            }
            _ => Share::default(),
        }
    }

    pub(super) fn counters(self, failed: bool) -> Counters {
        Counters {
            total_tokens: (self.input_tokens + self.output_tokens) as i64,
            total_cost_usd: self.cost_usd,
            tool_calls: self.is_tool_call.into(),
            llm_calls: self.is_model_call.into(),
            errors: failed.into(),
        }
    }
}
