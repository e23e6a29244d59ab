//! Sources often say one thing twice: an agent's span sums its calls' tokens, two instrumentations wrap one call, an
//! exception fails every span that it passes through, and a command fails both as a call and as a terminal request.

use super::{Step, StepKind, StepSource};
use crate::conversation::Outcome;
use std::collections::{BTreeSet, HashMap};

/// Ends the walk up a cycle of parents.
const MAX_DEPTH: usize = 64;

/// Sets `Step::duplicate` on the copies. The result does not depend on the order of `steps`.
pub fn mark_duplicates(steps: &mut [Step]) {
    mark_failed_client_requests(steps);
    if steps.iter().any(|step| step.source == StepSource::Span) {
        let places: HashMap<&str, usize> = steps.iter().enumerate().map(|(place, step)| (&*step.id, place)).collect();
        let parents = Vec::from_iter(steps.iter().map(|step| places.get(step.parent.as_deref()?).copied()));
        mark_nested_spans(steps, &parents);
        mark_twin_model_calls(steps);
        mark_spans_of_logged_calls(steps);
    }
}

/// A file or terminal request that fails during a call that then fails is part of that failure.
fn mark_failed_client_requests(steps: &mut [Step]) {
    let has_failed = |step: &Step| step.outcome() == Some(Outcome::Error);
    let failed_calls = steps.iter().filter(|step| has_failed(step) && step.agent_tool_call().is_some());
    let mut periods = Vec::from_iter(failed_calls.map(|call| call.start..=call.last_moment()));
    periods.sort_by_key(|period| *period.start());
    for request in steps.iter_mut().filter(|step| has_failed(step)) {
        if request.tool_call().is_some_and(|call| call.by_client) {
            let begun = periods.partition_point(|period| *period.start() <= request.start);
            let is_during = periods[..begun].iter().rev().take(MAX_DEPTH).any(|it| it.contains(&request.start));
            request.duplicate.failure |= is_during;
        }
    }
}

/// Tokens and errors count at the innermost span that has them. Of two calls of one tool, one directly in the other,
/// the outer counts, since it has the arguments.
fn mark_nested_spans(steps: &mut [Step], parents: &[Option<usize>]) {
    for place in 0..steps.len() {
        if steps[place].source != StepSource::Span {
            continue;
        }
        let inner = &steps[place];
        let has_spend = inner.spend.as_ref().is_some_and(|spend| spend.usage.is_some() || spend.cost.is_some());
        let error = inner.error.clone();
        let is_same_tool = |outer: &Step| outer.tool_call().is_some() && outer.name == inner.name;
        if inner.tool_call().is_some() && parents[place].is_some_and(|parent| is_same_tool(&steps[parent])) {
            steps[place].duplicate.call = true;
        }
        let ancestors = std::iter::successors(parents[place], |&ancestor| parents[ancestor]);
        for ancestor in ancestors.take(MAX_DEPTH).take_while(|&ancestor| ancestor != place) {
            let outer = &mut steps[ancestor];
            if outer.source == StepSource::Span {
                outer.duplicate.spend |= has_spend;
                outer.duplicate.call |= has_spend && matches!(outer.kind, StepKind::ModelCall(_));
                outer.duplicate.failure |= !error.is_empty() && outer.error == error;
            }
        }
    }
}

/// Two instrumentations may each report one call, side by side. The one that starts first counts.
fn mark_twin_model_calls(steps: &mut [Step]) {
    let mut calls = Vec::from_iter(steps.iter_mut().filter(|step| step.usage().is_some()));
    calls.sort_by(|a, b| (a.start.t, &a.id).cmp(&(b.start.t, &b.id)));
    let mut seen = BTreeSet::new();
    for step in calls {
        let StepKind::ModelCall(call) = &step.kind else { continue };
        let Some(response_id) = &call.response_id else { continue };
        // Stand-in servers and some gateways give every response one id, so the times must overlap too.
        let later_ends = (response_id.clone(), step.start.t + 1)..=(response_id.clone(), u64::MAX);
        if seen.range(later_ends).next().is_some() {
            (step.duplicate.call, step.duplicate.spend) = (true, true);
        } else {
            seen.insert((response_id.clone(), step.last_moment().t));
        }
    }
}

/// Where the agent's log and its spans tell of one call, the log counts. They overlap in time, and agree on the
/// response's id or on a count of tokens, unless the span has neither.
fn mark_spans_of_logged_calls(steps: &mut [Step]) {
    let (mut logged, others): (Vec<_>, Vec<_>) =
        steps.iter_mut().filter(|step| step.model_call().is_some()).partition(|step| step.source == StepSource::Log);
    logged.sort_by_key(|call| call.start.t);
    for span in others.into_iter().filter(|step| step.source == StepSource::Span) {
        let response_id = |step: &Step| step.model_call().and_then(|call| call.response_id.clone());
        let is_same = |call: &Step| match (span.usage(), call.usage()) {
            _ if response_id(span).is_some() && response_id(span) == response_id(call) => true,
            (Some(ours), Some(theirs)) => {
                ours.tokens.input == theirs.tokens.input || ours.tokens.output == theirs.tokens.output
            }
            (ours, _) => ours.is_none(),
        };
        let begun = logged.partition_point(|call| call.start.t <= span.last_moment().t);
        let mut recent = logged[..begun].iter().rev().take(MAX_DEPTH);
        if recent.any(|call| call.last_moment().t >= span.start.t && is_same(call)) {
            (span.duplicate.call, span.duplicate.spend) = (true, true);
        }
    }
}
