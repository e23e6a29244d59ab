//! `repeated_call`, for a loop in which nothing fails: one call keeps giving the same result.

use super::repeated_call::KIND;
use super::{Finding, MAX_EVIDENCE};
use crate::session::{Step, Turn};
use std::collections::BTreeMap;

/// An agent may well look at one thing a few times.
const CALLS_IN_A_LOOP: usize = 5;

/// The successes of one call since its result last differed.
struct SameResults<'a> {
    result: u64,
    calls: Vec<&'a Step>,
}

pub fn check(turn: &Turn) -> Vec<Finding> {
    // By a call's fingerprint and its arguments, since the fingerprint leaves out those that are ids.
    let mut open: BTreeMap<(u64, &str), SameResults> = BTreeMap::new();
    let mut ended = Vec::new();
    for step in turn.ended_steps() {
        // Once a file has changed, it is worth asking again.
        if !step.changes().is_empty() {
            ended.extend(std::mem::take(&mut open).into_values());
            continue;
        }
        let Some(call) = step.agent_tool_call() else { continue };
        let result = call.result_fingerprint.filter(|_| step.succeeded());
        let key = (step.fingerprint, &*call.input);
        match open.get_mut(&key) {
            Some(same) if Some(same.result) == result => same.calls.push(step),
            _ => {
                ended.extend(open.remove(&key));
                open.extend(result.map(|result| (key, SameResults { result, calls: vec![step] })));
            }
        }
    }
    ended.extend(open.into_values());
    ended.iter().filter(|same| same.calls.len() >= CALLS_IN_A_LOOP).map(|same| finding(&same.calls)).collect()
}

fn finding(calls: &[&Step]) -> Finding {
    let last = calls[calls.len() - 1];
    let message = format!("{} was called {} times, and gave the same result each time.", last.quoted(), calls.len());
    let evidence = calls.iter().rev().take(MAX_EVIDENCE).map(|call| call.evidence()).collect();
    Finding { evidence, ..Finding::new(&KIND, last, message) }
}
