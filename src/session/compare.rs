//! Where two runs of one turn part. Ids, timing, thoughts and the output of calls are noise.

use super::{Step, StepKind, Turn};
use crate::conversation::Role;

/// What differs first, and what each run did there.
pub struct Difference {
    pub what: String,
    pub sides: [String; 2],
}

pub fn first_difference(runs: [&Turn; 2], with_replies: bool) -> Option<Difference> {
    let differ = |what: &str, steps: [Option<&Step>; 2], describe: &dyn Fn(&Step) -> String| {
        let side = |step: Option<&Step>| {
            step.map_or("nothing".into(), |step| format!("{} (#{})", describe(step), step.start.record))
        };
        Some(Difference { what: what.into(), sides: steps.map(side) })
    };
    let turns = runs.map(|run| run.root());
    if turns[0]?.fingerprint != turns[1]?.fingerprint {
        return differ("the prompt", turns, &|turn| turn.title.clone());
    }
    let calls = runs.map(|run| Vec::from_iter(run.tool_calls().map(|(step, _)| step)));
    if let Some((nth, steps)) = first_unmatched(calls) {
        let with_input =
            |step: &Step| format!("{} with {}", describe_call(step), step.tool_call().map_or("", |call| &call.input));
        let tells = |describe: &dyn Fn(&Step) -> String| steps[0].map(describe) != steps[1].map(describe);
        return match (tells(&describe_call), tells(&with_input)) {
            (true, _) => differ(&format!("call {}", nth + 1), steps, &describe_call),
            (_, true) => differ(&format!("call {}, in its arguments", nth + 1), steps, &with_input),
            _ => differ(&format!("call {}, in the text that it wrote or was given", nth + 1), steps, &describe_call),
        };
    }
    if ending(turns[0]?) != ending(turns[1]?) {
        return differ("the end", turns, &ending);
    }
    let is_reply = |step: &&Step| step.kind == StepKind::Message(Role::Agent) && !step.retracted;
    let replies = runs.map(|run| Vec::from_iter(run.steps.iter().filter(is_reply)));
    let (_, steps) = first_unmatched(replies).filter(|_| with_replies)?;
    differ("the reply", steps, &|reply| reply.title.clone())
}

/// Steps that ran at the same time, in either run, may be in either order.
fn first_unmatched(mut runs: [Vec<&Step>; 2]) -> Option<(usize, [Option<&Step>; 2])> {
    let result = |step: &Step| (step.fingerprint, step.outcome(), step.tool_call().and_then(|call| call.exit_code));
    for nth in 0..runs[0].len().max(runs[1].len()) {
        let here = [runs[0].get(nth).copied(), runs[1].get(nth).copied()];
        let [Some(a), Some(b)] = here else { return Some((nth, here)) };
        let beside = |run: &[&Step], wanted: &Step| {
            let end = run[nth].end.map_or(u64::MAX, |end| end.at.record);
            run[nth..]
                .iter()
                .take_while(|step| step.start.record <= end)
                .position(|step| result(step) == result(wanted))
        };
        match (beside(&runs[1], a), beside(&runs[0], b)) {
            (Some(later), _) => runs[1][nth..=nth + later].rotate_right(1),
            (_, Some(later)) => runs[0][nth..=nth + later].rotate_right(1),
            _ => return Some((nth, here)),
        }
    }
    None
}

fn describe_call(step: &Step) -> String {
    let call = step.tool_call();
    let exit = call.and_then(|call| call.exit_code).map(|code| format!(", exit {code}")).unwrap_or_default();
    format!("{}: {}{exit}", step.label(), step.status())
}

fn ending(turn: &Step) -> String {
    let reason = turn.turn_details().and_then(|details| details.stop_reason.clone());
    let detail = reason.or(turn.error_code.map(|code| code.to_string())).map(|detail| format!(", {detail}"));
    format!("{}{}", turn.status(), detail.unwrap_or_default())
}
