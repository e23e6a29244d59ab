//! Aligns two runs by turn and step, and finds where they part. Ids, timing, thoughts and the output of calls are noise.

use super::{Finding, Step, StepKind, StepSource, Turn};
use crate::conversation::Role;

/// How many steps of the two runs together may be passed over to find a step that both took.
const LOOK_AHEAD: usize = 16;
/// How many steps that ran at the same time may be in another order.
const MOST_IN_PARALLEL: usize = 1000;

/// What differs first, and what each run did there.
pub struct Difference {
    pub what: String,
    pub sides: [String; 2],
}

/// A difference in an earlier one of these is named first, since it explains those in the later ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TurnPart {
    Prompt,
    Call,
    End,
    Reply,
}

/// What each run did at one place. The prompt and the end are both told by the turn's own step.
pub struct StepPair<'a> {
    pub part: TurnPart,
    pub steps: [Option<&'a Step>; 2],
    pub is_same: bool,
}

/// One turn of two runs: the prompt, the calls, the replies and the end.
pub struct AlignedTurn<'a> {
    pub pairs: Vec<StepPair<'a>>,
}

impl<'a> AlignedTurn<'a> {
    /// One of the runs may have no such turn.
    pub fn new(runs: [Option<&'a Turn>; 2]) -> AlignedTurn<'a> {
        let roots = runs.map(|run| run.and_then(Turn::root));
        let of_roots = |part, same: fn(&Step, &Step) -> bool| {
            let is_same = roots[0].zip(roots[1]).is_some_and(|(a, b)| same(a, b));
            StepPair { part, steps: roots, is_same }
        };
        let steps_where = |wanted: fn(&Step) -> bool| {
            runs.map(|run| Vec::from_iter(run.into_iter().flat_map(|turn| &turn.steps).filter(|step| wanted(step))))
        };
        let is_reply = |step: &Step| step.kind == StepKind::Message(Role::Agent) && !step.retracted;
        let mut pairs = vec![of_roots(TurnPart::Prompt, say_the_same)];
        pairs.extend(align(TurnPart::Call, steps_where(|step| step.agent_tool_call().is_some())));
        pairs.extend(align(TurnPart::Reply, steps_where(is_reply)));
        pairs.push(of_roots(TurnPart::End, |a, b| ending(a) == ending(b)));
        AlignedTurn { pairs }
    }

    /// The place of the pair at which the runs part.
    pub fn parting(&self, with_replies: bool) -> Option<usize> {
        let counts = |pair: &StepPair| !pair.is_same && (with_replies || pair.part != TurnPart::Reply);
        (0..self.pairs.len()).filter(|&place| counts(&self.pairs[place])).min_by_key(|&place| self.pairs[place].part)
    }

    /// Puts into words what differs at the place that `parting` gave.
    pub fn difference_at(&self, place: usize, turn_number: u64) -> Difference {
        let part = self.pairs[place].part;
        let later_pairs = || self.pairs[place..].iter().take_while(|pair| pair.part == part);
        let steps = [0, 1].map(|side| later_pairs().find_map(|pair| pair.steps[side]));
        let differ = |what: &str, describe: &dyn Fn(&Step) -> String| {
            let side = |step: &Step| match step.source {
                StepSource::Span | StepSource::Event => describe(step),
                _ => format!("{} (#{})", describe(step), step.start.record),
            };
            let sides = steps.map(|step| step.map_or("nothing".into(), side));
            Difference { what: format!("turn {turn_number}, {what}"), sides }
        };
        match part {
            TurnPart::Prompt if steps.iter().any(Option::is_none) => Difference {
                what: format!("turn {turn_number}, the prompt"),
                sides: steps.map(|turn| turn.map_or("no such turn".into(), |turn| turn.title.clone())),
            },
            TurnPart::Prompt => differ("the prompt", &|turn| turn.title.clone()),
            TurnPart::End => differ("the end", &ending),
            TurnPart::Reply => differ("the reply", &|reply| reply.title.clone()),
            TurnPart::Call => {
                // The prompt is at place 0, so a call's place is its number.
                let tells = |describe: fn(&Step) -> String| steps[0].map(describe) != steps[1].map(describe);
                if tells(describe_call) {
                    differ(&format!("call {place}"), &describe_call)
                } else if tells(describe_call_with_input) {
                    differ(&format!("call {place}, in its arguments"), &describe_call_with_input)
                } else {
                    differ(&format!("call {place}, in the text that it wrote or was given"), &describe_call)
                }
            }
        }
    }
}

impl TurnPart {
    pub fn name(self) -> &'static str {
        match self {
            TurnPart::Prompt => "prompt",
            TurnPart::Call => "call",
            TurnPart::End => "end",
            TurnPart::Reply => "reply",
        }
    }

    pub fn describe(self, step: &Step) -> String {
        match self {
            TurnPart::Prompt if step.title.is_empty() => step.label(),
            TurnPart::Prompt | TurnPart::Reply => step.title.clone(),
            TurnPart::Call => describe_call(step),
            TurnPart::End => ending(step),
        }
    }
}

/// A crash or a failed set-up is a difference, though no turn shows it.
pub fn difference_outside_turns(findings: [&[Finding]; 2]) -> Option<Difference> {
    let is_trouble = |it: &&Finding| it.kind == "agent_crashed" || it.kind == "request_failed" && it.turn.is_none();
    let troubles = findings.map(|findings| findings.iter().find(is_trouble));
    let [before, after] = troubles.map(|trouble| trouble.map(|it| it.kind));
    let sides = troubles.map(|trouble| trouble.map_or("no trouble".into(), |it| it.message.clone()));
    (before != after).then(|| Difference { what: "the connection".into(), sides })
}

fn align<'a>(part: TurnPart, mut runs: [Vec<&'a Step>; 2]) -> Vec<StepPair<'a>> {
    let mut pairs = Vec::new();
    let [before, after] = &mut runs;
    let (mut before, mut after) = (&mut before[..], &mut after[..]);
    while !before.is_empty() || !after.is_empty() {
        let is_same = match_first_steps(before, after);
        let [in_before, in_after] = if is_same { [1, 1] } else { steps_until_alike(before, after) };
        for nth in 0..in_before.max(in_after) {
            let steps = [before[..in_before].get(nth).copied(), after[..in_after].get(nth).copied()];
            pairs.push(StepPair { part, steps, is_same });
        }
        (before, after) = (&mut before[in_before..], &mut after[in_after..]);
    }
    pairs
}

/// Whether both begin with the same step. Steps that ran at the same time, in either run, are reordered to make it so.
fn match_first_steps(before: &mut [&Step], after: &mut [&Step]) -> bool {
    let (Some(&a), Some(&b)) = (before.first(), after.first()) else { return false };
    let beside_first = |run: &[&Step], wanted: &Step| {
        let parallel = run.iter().take(MOST_IN_PARALLEL).enumerate();
        let mut parallel = parallel.take_while(|(nth, step)| *nth == 0 || began_during(step, run[0]));
        parallel.position(|(_, step)| went_the_same(step, wanted))
    };
    match (beside_first(after, a), beside_first(before, b)) {
        (Some(later), _) => after[..=later].rotate_right(1),
        (_, Some(later)) => before[..=later].rotate_right(1),
        _ => return false,
    }
    true
}

fn began_during(step: &Step, earlier: &Step) -> bool {
    earlier.end.is_none_or(|end| match step.source {
        StepSource::Wire => step.start.record <= end.at.record,
        _ => step.start.t < end.at.t,
    })
}

/// How many steps of each run come before the nearest step that both took. With none near, one of each is passed.
fn steps_until_alike(before: &[&Step], after: &[&Step]) -> [usize; 2] {
    for passed in 1..=LOOK_AHEAD {
        for in_before in 0..=passed {
            let in_after = passed - in_before;
            if before.get(in_before).zip(after.get(in_after)).is_some_and(|(a, b)| went_the_same(a, b)) {
                return [in_before, in_after];
            }
        }
    }
    [before.len().min(1), after.len().min(1)]
}

fn went_the_same(a: &Step, b: &Step) -> bool {
    let exit_code = |step: &Step| step.tool_call().and_then(|call| call.exit_code);
    say_the_same(a, b) && a.outcome() == b.outcome() && exit_code(a) == exit_code(b)
}

/// Not every source gives a fingerprint, and an open step has none yet.
fn say_the_same(a: &Step, b: &Step) -> bool {
    a.fingerprint == b.fingerprint && (a.fingerprint != 0 || a.name == b.name && a.title == b.title)
}

fn describe_call(step: &Step) -> String {
    let call = step.tool_call();
    let exit = call.and_then(|call| call.exit_code).map(|code| format!(", exit {code}")).unwrap_or_default();
    format!("{}: {}{exit}", step.label(), step.status())
}

fn describe_call_with_input(step: &Step) -> String {
    format!("{} with {}", describe_call(step), step.tool_call().map_or("", |call| &call.input))
}

fn ending(turn: &Step) -> String {
    let reason = turn.turn_details().and_then(|details| details.stop_reason.clone());
    let detail = reason.or(turn.error_code.map(|code| code.to_string())).map(|detail| format!(", {detail}"));
    format!("{}{}", turn.status(), detail.unwrap_or_default())
}
