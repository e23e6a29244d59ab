//! Where two runs of one turn part. Ids, timing, thoughts and the output of calls are noise.

use super::{About, Chapter, Row};
use crate::conversation::Role;

/// What differs first, and what each run did there.
pub struct Difference {
    pub what: String,
    pub sides: [String; 2],
}

pub fn first_difference(runs: [&Chapter; 2], with_replies: bool) -> Option<Difference> {
    let differ = |what: &str, rows: [Option<&Row>; 2], describe: &dyn Fn(&Row) -> String| {
        let side = |row: Option<&Row>| {
            row.map_or("nothing".into(), |row| format!("{} (#{})", describe(row), row.start.record))
        };
        Some(Difference { what: what.into(), sides: rows.map(side) })
    };
    let turns = runs.map(|run| run.turn.as_ref());
    if turns[0]?.fingerprint != turns[1]?.fingerprint {
        return differ("the prompt", turns, &|turn| turn.title.clone());
    }
    let calls = runs.map(|run| Vec::from_iter(run.tools().map(|(row, _)| row)));
    if let Some((nth, rows)) = first_unmatched(calls) {
        let with_input =
            |row: &Row| format!("{} with {}", describe_call(row), row.call().map_or("", |call| &call.input));
        let tells = |describe: &dyn Fn(&Row) -> String| rows[0].map(describe) != rows[1].map(describe);
        return match (tells(&describe_call), tells(&with_input)) {
            (true, _) => differ(&format!("call {}", nth + 1), rows, &describe_call),
            (_, true) => differ(&format!("call {}, in its arguments", nth + 1), rows, &with_input),
            _ => differ(&format!("call {}, in the text that it wrote or was given", nth + 1), rows, &describe_call),
        };
    }
    if ending(turns[0]?) != ending(turns[1]?) {
        return differ("the end", turns, &ending);
    }
    let is_reply = |row: &&Row| matches!(row.about, About::Message(Role::Agent)) && !row.retracted;
    let replies = runs.map(|run| Vec::from_iter(run.steps().filter(is_reply)));
    let (_, rows) = first_unmatched(replies).filter(|_| with_replies)?;
    differ("the reply", rows, &|reply| reply.title.clone())
}

/// Steps that ran at the same time, in either run, may be in either order.
fn first_unmatched(mut runs: [Vec<&Row>; 2]) -> Option<(usize, [Option<&Row>; 2])> {
    let result = |row: &Row| (row.fingerprint, row.outcome(), row.call().and_then(|call| call.exit_code));
    for nth in 0..runs[0].len().max(runs[1].len()) {
        let here = [runs[0].get(nth).copied(), runs[1].get(nth).copied()];
        let [Some(a), Some(b)] = here else { return Some((nth, here)) };
        let beside = |run: &[&Row], wanted: &Row| {
            let end = run[nth].end.map_or(u64::MAX, |(end, _)| end.record);
            run[nth..].iter().take_while(|row| row.start.record <= end).position(|row| result(row) == result(wanted))
        };
        match (beside(&runs[1], a), beside(&runs[0], b)) {
            (Some(later), _) => runs[1][nth..=nth + later].rotate_right(1),
            (_, Some(later)) => runs[0][nth..=nth + later].rotate_right(1),
            _ => return Some((nth, here)),
        }
    }
    None
}

fn describe_call(row: &Row) -> String {
    let call = row.call();
    let exit = call.and_then(|call| call.exit_code).map(|code| format!(", exit {code}")).unwrap_or_default();
    format!("{}: {}{exit}", row.label(), row.status())
}

fn ending(turn: &Row) -> String {
    let reason = turn.turn_facts().and_then(|facts| facts.stop_reason.clone());
    let detail = reason.or(turn.error_code.map(|code| code.to_string())).map(|detail| format!(", {detail}"));
    format!("{}{}", turn.status(), detail.unwrap_or_default())
}
