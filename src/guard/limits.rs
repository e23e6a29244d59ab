//! The limits of a turn, and what a turn has used of them.

use super::spend::SpendMeter;
use crate::acp::Cost;
use crate::session::Step;
use crate::session::repeats::Repeats;
use crate::session::text::{count, duration, estimated_money, money, number};
use crate::wire::Micros;

/// Some agents report a model call only after its tools, so the first rounds prove nothing.
const ROUNDS_WITHOUT_A_REPORT: u64 = 3;
const CALLS_WITHOUT_A_RESULT: u64 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TurnLimits {
    pub dollars: Option<f64>,
    pub tokens: Option<u64>,
    pub calls: Option<u64>,
    pub time: Option<Micros>,
    pub repeats: Option<u64>,
}

/// A sentence about one guard.
pub struct GuardReport {
    pub guard: &'static str,
    pub message: String,
}

#[derive(Default)]
pub struct TurnUse {
    pub spend: SpendMeter,
    calls: u64,
    /// Runs of tool calls that overlap. The model is called between two of them.
    rounds: u64,
    open_calls: u64,
    repeats: Repeats,
    calls_with_result: u64,
    calls_without_result: u64,
    most_repeated: Option<MostRepeated>,
}

struct MostRepeated {
    label: String,
    count: u64,
    is_failing: bool,
}

impl TurnUse {
    pub fn of_turn(number: u64) -> TurnUse {
        let spend = if number == 1 { SpendMeter::with_cold_cache() } else { SpendMeter::default() };
        TurnUse { spend, ..TurnUse::default() }
    }

    pub fn call_began(&mut self) {
        self.rounds += u64::from(self.open_calls == 0);
        self.open_calls += 1;
        self.calls += 1;
    }

    pub fn call_ended(&mut self) {
        self.open_calls = self.open_calls.saturating_sub(1);
        self.spend.tool_ended();
    }

    pub fn count_repeats(&mut self, ended: &Step) {
        let Some(streak) = self.repeats.count_step(ended) else { return };
        if streak.is_silent() {
            self.calls_without_result += 1;
            return;
        }
        self.calls_with_result += 1;
        let count = streak.count as u64;
        if self.most_repeated.as_ref().is_none_or(|most| count > most.count) {
            self.most_repeated = Some(MostRepeated { label: ended.label(), count, is_failing: streak.is_failing() });
        }
    }
}

impl TurnLimits {
    /// The first limit that the turn has gone past. `worked` leaves out the time spent waiting for the user.
    pub fn exceeded(&self, used: &TurnUse, worked: Micros) -> Option<GuardReport> {
        let report = |guard, limit: String, evidence: String| {
            Some(GuardReport { guard, message: format!("The turn went past --{guard} {limit}: {evidence}.") })
        };
        if let (Some(limit), Some(most)) = (self.repeats, &used.most_repeated)
            && most.count > limit
        {
            let did = if most.is_failing { "failed" } else { "gave the same result" };
            return report("max-repeats", limit.to_string(), format!("“{}” {did} {} times", most.label, most.count));
        }
        if let (Some(limit), Some(cost)) = (self.dollars, used.spend.dollars())
            && cost.amount > limit
        {
            let spent =
                if cost.is_estimate { estimated_money(cost.amount) } else { money(&Cost::dollars(cost.amount)) };
            return report("max-cost", limit.to_string(), format!("it has cost {spent}"));
        }
        if let (Some(limit), Some(tokens)) = (self.tokens, used.spend.tokens())
            && tokens.amount > limit
        {
            let about = if tokens.is_estimate { "an estimated " } else { "" };
            let evidence = format!("it has used {about}{} tokens", number(tokens.amount));
            return report("max-tokens", limit.to_string(), evidence);
        }
        if let Some(limit) = self.calls.filter(|limit| used.calls > *limit) {
            return report("max-calls", limit.to_string(), format!("it has begun {}", count(used.calls, "tool call")));
        }
        let limit = self.time.filter(|limit| worked > *limit)?;
        report("max-time", duration(limit), format!("it has run for {}, not counting waits for you", duration(worked)))
    }

    /// The guards that have had nothing to go on in this turn, once that can be told.
    pub fn blind(&self, used: &TurnUse, has_ended: bool) -> Vec<GuardReport> {
        let mut blind = Vec::new();
        let mut report = |guard, reason: &str| {
            blind.push(GuardReport { guard, message: format!("--{guard} cannot protect you: {reason}.") })
        };
        let report_is_overdue = has_ended || used.rounds >= ROUNDS_WITHOUT_A_REPORT;
        let has_tokens = used.spend.tokens().is_some();
        if self.tokens.is_some() && report_is_overdue && !has_tokens {
            report("max-tokens", "this agent has reported no tokens during the turn");
        }
        if self.dollars.is_some() && report_is_overdue && used.spend.dollars().is_none() {
            let rest = if has_tokens { "its model has no known price (see --prices)" } else { "no tokens" };
            report("max-cost", &format!("this agent has reported no cost in dollars during the turn, and {rest}"));
        }
        let has_no_results = used.calls_with_result == 0 && used.calls_without_result >= CALLS_WITHOUT_A_RESULT;
        if self.repeats.is_some() && has_no_results {
            report("max-repeats", "this agent has reported no results of its tool calls during the turn");
        }
        blind
    }
}
