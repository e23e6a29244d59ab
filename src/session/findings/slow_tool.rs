//! `slow_tool`: one call held up the turn for a long time.

use super::{Concern, Finding, FindingKind, Severity, slow_request};
use crate::conversation::Outcome;
use crate::session::text::duration;
use crate::session::{Step, StepKind, Turn, Waste};
use crate::wire::Micros;
use std::ops::Range;

pub(super) const FINISHED: FindingKind = FindingKind {
    name: "slow_tool",
    severity: Severity::Warning,
    concern: Concern::Time,
    advice: "Have the agent run a smaller part of that work, or run it in the background.",
};
const STOPPED: FindingKind = FindingKind {
    advice: "Give that call a timeout. A server or a watcher never ends, so have it run in the background.",
    ..FINISHED
};

/// A build may rightly take a while.
pub const SLOW: Micros = 120_000_000;

pub struct SlowCall<'a> {
    step: &'a Step,
    /// For how long the turn waited for it and for nothing else.
    pub time: Micros,
}

pub fn check(turn: &Turn) -> Vec<Finding> {
    slow_calls(turn).iter().map(finding).collect()
}

pub fn slow_calls(turn: &Turn) -> Vec<SlowCall<'_>> {
    let turn_end = turn.root().and_then(|root| root.end).map_or(Micros::MAX, |end| end.at.t);
    let is_work = |step: &Step| step.agent_tool_call().is_some() || matches!(step.kind, StepKind::Message(_));
    let mut long = Vec::new();
    for (place, step) in turn.steps.iter().enumerate() {
        if step.agent_tool_call().is_some() && step.duration(0) >= SLOW {
            // The time of a call that runs a subagent is that of the subagent's steps.
            let mut inner = turn.steps[turn.subtree(place)].iter().skip(1);
            long.extend((!inner.any(|inner| is_work(inner) || inner.model_call().is_some())).then_some(step));
        }
    }
    if long.is_empty() {
        return Vec::new();
    }
    long.sort_by_key(|step| step.last_moment());
    let mut work = Vec::from_iter(turn.steps.iter().filter(|step| is_work(step)).map(|step| step.start.t));
    work.sort();
    let is_wait = |step: &&Step| step.permission().is_some() || slow_request::is_slow(step);
    let mut waits = Vec::from_iter(turn.steps.iter().filter(is_wait).map(|step| step.start.t..step.last_moment().t));
    waits.sort_by_key(|wait| wait.start);
    let (mut slow, mut counted_until) = (Vec::new(), 0);
    for step in long {
        let end = step.last_moment().t.min(turn_end);
        let start = step.start.t.max(counted_until);
        // While the agent keeps at other work, the call runs in the background and holds nothing up.
        let during = &work[work.partition_point(|t| *t <= start)..];
        let mut edges = vec![start];
        edges.extend(during.iter().take_while(|t| **t < end));
        edges.push(end);
        let gaps = edges.windows(2).filter(|gap| gap[1].saturating_sub(gap[0]) >= SLOW);
        let time: Micros = gaps.map(|gap| time_outside(&waits, gap[0]..gap[1])).sum();
        if time >= SLOW {
            slow.push(SlowCall { step, time });
            counted_until = end;
        }
    }
    slow
}

/// `waits` are in the order of their starts.
fn time_outside(waits: &[Range<Micros>], period: Range<Micros>) -> Micros {
    let (mut time, mut from) = (0, period.start);
    for wait in waits.iter().take_while(|wait| wait.start < period.end) {
        time += wait.start.saturating_sub(from);
        from = from.max(wait.end);
    }
    time + period.end.saturating_sub(from)
}

fn finding(call: &SlowCall) -> Finding {
    let (kind, ending, wasted) = match call.step.outcome() {
        Some(Outcome::Ok) => (&FINISHED, "", call.time - SLOW),
        Some(Outcome::Error) => (&FINISHED, ", and then failed", call.time - SLOW),
        _ => (&STOPPED, ", and never finished", call.time),
    };
    let message = format!("{} held up the turn for {}{ending}.", call.step.quoted(), duration(call.time));
    Finding { waste: Waste::of_time(wasted), ..Finding::new(kind, call.step, message) }
}
