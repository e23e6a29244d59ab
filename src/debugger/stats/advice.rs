//! What to change, ranked by the money or time that it would have saved.

use super::groups::tallies_by_name;
use super::selection::SelectedTurns;
use super::sums::{TallySums, TurnSums, group_of, rounded_dollars};
use crate::debugger::problem::Result;
use crate::debugger::store::TallyKind;
use crate::session::Waste;
use crate::session::text::count;
use crate::wire::millis;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const LISTED: usize = 10;
/// Fewer answers do not show that a permission is always given.
const FEWEST_PERMISSIONS: u64 = 5;
const ALLOW_IT: &str =
    "If you trust it in every case, allow it in the agent's settings, so that the agent need not wait.";

struct Suggestion {
    kind: String,
    evidence: String,
    advice: String,
    saving: Waste,
    sessions: u64,
    filter: Value,
}

pub fn ranked_advice(selected: &SelectedTurns, total: &TurnSums) -> Result<Vec<Value>> {
    let mut suggestions = from_findings(selected)?;
    suggestions.extend(from_permissions(selected)?);
    // Dollars and seconds have no rate of exchange, so each counts as its share of all that was spent.
    let share = |suggestion: &Suggestion| {
        let of_money = suggestion.saving.dollars.unwrap_or(0.0) / total.spending.weight().max(f64::EPSILON);
        let of_time = suggestion.saving.time.unwrap_or(0) as f64 / total.time.whole().max(1) as f64;
        of_money.max(of_time)
    };
    suggestions.sort_by(|a, b| share(b).total_cmp(&share(a)));
    Ok(suggestions.into_iter().take(LISTED).map(Suggestion::json).collect())
}

fn from_findings(selected: &SelectedTurns) -> Result<Vec<Suggestion>> {
    let mut by_kind: BTreeMap<String, BTreeMap<String, TallySums>> = BTreeMap::new();
    selected.each_tally(TallyKind::Finding, |tally| {
        group_of(group_of(&mut by_kind, tally.name), tally.subject).add(tally);
    })?;
    let mut suggestions = Vec::new();
    for (kind, by_subject) in by_kind {
        for (subject, sums) in by_subject.into_iter().filter(|(_, sums)| sums.waste.is_known()) {
            let mut filter = selected.filter.for_session_list(&selected.filter.period);
            filter["finding"] = json!(kind);
            if !subject.is_empty() {
                filter["subject"] = json!(subject);
            }
            suggestions.push(Suggestion {
                kind: kind.clone(),
                evidence: format!("{} {}.", what_happened(&kind, &subject), how_often(&sums)),
                advice: sums.advice,
                saving: sums.waste,
                sessions: sums.sessions.count,
                filter,
            });
        }
    }
    Ok(suggestions)
}

fn from_permissions(selected: &SelectedTurns) -> Result<Vec<Suggestion>> {
    let mut suggestions = Vec::new();
    for (name, sums) in tallies_by_name(selected, TallyKind::Permission)? {
        if sums.count < FEWEST_PERMISSIONS || sums.failures > 0 {
            continue;
        }
        let mut filter = selected.filter.for_session_list(&selected.filter.period);
        filter["permission"] = json!(name);
        suggestions.push(Suggestion {
            kind: "always_allowed".into(),
            evidence: format!("Permission for “{name}” was asked {}, and always given.", how_often(&sums)),
            advice: ALLOW_IT.into(),
            saving: Waste { time: sums.time(), ..Waste::default() },
            sessions: sums.sessions.count,
            filter,
        });
    }
    Ok(suggestions)
}

fn what_happened(kind: &str, subject: &str) -> String {
    match kind {
        "context_bloat" => format!("“{subject}” put a large output into the context"),
        "repeated_call" => format!("“{subject}” was called in a loop"),
        "slow_tool" => format!("“{subject}” held up a turn"),
        "cache_miss" => "The prompt cache was missed".into(),
        "model_retries" => "The provider had the agent try again".into(),
        "long_silence" => "The agent went silent".into(),
        "long_wait_for_user" => "The agent waited long for an answer".into(),
        _ => format!("The finding “{}” came up", kind.replace('_', " ")),
    }
}

/// Such as "212 times in 14 sessions".
pub fn how_often(sums: &TallySums) -> String {
    let times = if sums.count == 1 { "once".into() } else { count(sums.count, "time") };
    format!("{times} in {}", count(sums.sessions.count, "session"))
}

impl Suggestion {
    fn json(self) -> Value {
        json!({
            "kind": self.kind,
            "evidence": self.evidence,
            "advice": self.advice,
            "saving_text": self.saving.describe(),
            "estimated_cost_usd": self.saving.dollars.map(rounded_dollars),
            "ms": self.saving.time.map(millis),
            "sessions": self.sessions,
            "filter": self.filter,
        })
    }
}
