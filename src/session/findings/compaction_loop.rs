//! `compaction_loop`: the agent compacts its context again and again, and gains no room to work in.

use super::{Concern, Finding, FindingKind, Severity, latest_first};
use crate::session::text::percent;
use crate::session::{NoteKind, Step, StepKind, Turn, Waste};
use crate::wire::Micros;

pub(super) const KIND: FindingKind = FindingKind {
    name: "compaction_loop",
    severity: Severity::Error,
    concern: Concern::Outcome,
    advice: "Start a new session with fewer instructions and tools, or use a model with a larger context.",
};

const COMPACTIONS_IN_A_LOOP: usize = 3;
/// A compaction is of use if it frees a fifth of the context and the agent then makes more than so many calls.
const FEW_CALLS: usize = 1;

struct Compaction<'a> {
    end: &'a Step,
    time: Micros,
    /// The context's size before and after, where the agent reports both.
    sizes: Option<[u64; 2]>,
    calls_after: usize,
}

pub fn check(turn: &Turn) -> Vec<Finding> {
    let all = compactions(turn);
    let is_followed_at_once = |place: usize| place + 1 < all.len() && all[place].calls_after <= FEW_CALLS;
    let mut futile = Vec::new();
    for (place, compaction) in all.iter().enumerate() {
        let frees_little = compaction.sizes.is_some_and(|[before, after]| after > before - before / 5);
        if frees_little || is_followed_at_once(place) || place > 0 && is_followed_at_once(place - 1) {
            futile.push(compaction);
        }
    }
    if futile.len() < COMPACTIONS_IN_A_LOOP {
        return Vec::new();
    }
    let sizes = Vec::from_iter(futile.iter().filter_map(|compaction| compaction.sizes));
    let before: u64 = sizes.iter().map(|[before, _]| before).sum();
    let freed: u64 = sizes.iter().map(|[before, after]| before.saturating_sub(*after)).sum();
    let gain = if before > 0 && freed < before / 5 {
        format!("which freed {} of it on average", percent(freed, before))
    } else {
        "with almost no work between".into()
    };
    let message = format!("The agent compacted its context {} times, {gain}.", futile.len());
    let steps = Vec::from_iter(futile.iter().map(|compaction| compaction.end));
    let time = Some(futile.iter().map(|compaction| compaction.time).sum()).filter(|time| *time > 0);
    let waste = Waste { time, tokens: (before > 0).then_some(before), dollars: None };
    vec![Finding { evidence: latest_first(&steps), waste, ..Finding::new(&KIND, steps[steps.len() - 1], message) }]
}

fn compactions(turn: &Turn) -> Vec<Compaction<'_>> {
    let used = |report: &Step| Some(report.usage_report()?.context?.used);
    let reports = &turn.usage_reports;
    let mut compactions: Vec<Compaction> = Vec::new();
    let mut begun = None;
    // A subagent has a context of its own.
    for step in turn.steps.iter().filter(|step| step.depth <= 1) {
        if let (Some(_), Some(last)) = (step.agent_tool_call(), compactions.last_mut()) {
            last.calls_after += 1;
        }
        if step.kind != StepKind::Note(NoteKind::Compaction) {
            continue;
        }
        if step.title == "in_progress" {
            begun.get_or_insert(step.start);
            continue;
        }
        let start = begun.take().unwrap_or(step.start);
        let before = reports[..reports.partition_point(|report| report.start < start)].last().and_then(used);
        // Some agents report the new size before they say that the compaction has ended.
        let first_after = reports.partition_point(|report| report.start < step.start);
        let near = reports[first_after.saturating_sub(1)..].iter().take(2).filter(|report| report.start > start);
        let sizes = before.zip(near.filter_map(used).min()).map(<[u64; 2]>::from);
        compactions.push(Compaction { end: step, time: step.start.t.saturating_sub(start.t), sizes, calls_after: 0 });
    }
    compactions
}
