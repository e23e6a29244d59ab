//! Works out a turn's model calls from the wire, where no log or span tells of them. A call is a stretch in which no
//! tool or question is open, with whatever the agent reported for it.

use super::{End, ModelCall, Spend, Step, StepKind, StepSource, UsageReport};
use crate::acp::{Basis, Tokens, Usage};
use crate::conversation::{Moment, Outcome, Role};
use crate::wire::Micros;

/// A shorter stretch with no output is the agent moving from one tool to the next.
const SHORTEST_CALL: Micros = 100_000;
/// The same, where the agent reports each call and did not report this one.
const SHORTEST_UNREPORTED_CALL: Micros = 2_000_000;
const NEVER: Moment = Moment { t: Micros::MAX, record: u64::MAX };

/// A stretch in which no tool or question is open.
#[derive(Default)]
struct IdleStretch {
    start: Moment,
    /// `NEVER` while it goes on.
    end: Moment,
    /// It ends with a tool or a question, and not with the turn.
    ends_with_work: bool,
    /// It ends with a tool whose input the model had begun before the stretch did.
    continues_last_call: bool,
    /// The end of its last message or report.
    last_output: Option<Moment>,
    first_context: Option<u64>,
    last_context: Option<u64>,
    tokens: Option<Tokens>,
}

/// The calls that `steps` lack. The turn's own step is the first of them, and `reports` are in order of time.
pub fn infer_model_calls(steps: &[Step], reports: &[Step]) -> Vec<Step> {
    let turn = &steps[0];
    let recorded = steps.iter().filter(|step| step.model_call().is_some());
    let recorded_until = recorded.map(|call| call.end.map_or(Micros::MAX, |end| end.at.t)).max();
    let mut calls = Vec::from_iter(reports.iter().filter_map(|report| timed_call(turn, report)));
    // A record can be behind the wire, but what it skipped was no call. Its clock may be a little apart from ours.
    calls.retain(|call| recorded_until.is_none_or(|until| call.start.t > until));
    let known_until = calls.iter().map(|call| call.last_moment().t).max().max(recorded_until);

    let mut stretches = idle_stretches(steps);
    add_messages(&mut stretches, steps);
    add_reports(&mut stretches, turn, reports);
    let reports_each_call =
        known_until.is_some() || stretches.iter().filter(|it| it.last_context.is_some()).count() > 1;
    let shortest = if reports_each_call { SHORTEST_UNREPORTED_CALL } else { SHORTEST_CALL };
    let mut kept: Vec<IdleStretch> = Vec::new();
    for (nth, stretch) in stretches.into_iter().enumerate() {
        let is_call = stretch.last_output.is_some()
            || stretch.end.t - stretch.start.t >= shortest
            || nth == 0 && stretch.ends_with_work;
        match kept.last_mut() {
            _ if known_until.is_some_and(|until| stretch.start.t <= until) => {}
            Some(last) if stretch.continues_last_call => last.extend(stretch),
            _ if is_call => kept.push(stretch),
            _ => {}
        }
    }
    if known_until.is_none() {
        add_turns_usage(&mut kept, steps);
    }
    calls.extend(kept.iter().map(|stretch| stretch.to_call(turn)));
    calls
}

/// A call that the agent reported together with its duration.
fn timed_call(turn: &Step, report: &Step) -> Option<Step> {
    let UsageReport { call_tokens: Some(tokens), call_duration: Some(duration), .. } = report.usage_report()? else {
        return None;
    };
    let start = Moment { t: report.start.t.saturating_sub(*duration).max(turn.start.t), ..report.start };
    let end = Some(End { at: report.start, outcome: Outcome::Ok });
    let mut call = call_step(turn, start, end, Some(*tokens), ModelCall::default());
    call.id = format!("{}.call", report.id);
    call.parent = report.parent.clone();
    Some(call)
}

fn idle_stretches(steps: &[Step]) -> Vec<IdleStretch> {
    let is_work = |step: &&Step| {
        // A plan is written by a tool that the wire does not show.
        let is_tool = matches!(step.kind, StepKind::ToolCall(_) | StepKind::Agent | StepKind::Plan(_));
        step.source == StepSource::Wire && (is_tool || step.permission().is_some())
    };
    let end_of = |step: &Step| step.end.map_or(NEVER, |end| end.at);
    let mut work = Vec::from_iter(steps.iter().filter(is_work));
    work.sort_by_key(|step| step.start);
    let turn_end = end_of(&steps[0]);
    let mut stretches = Vec::new();
    let mut idle_since = steps[0].start;
    for step in work.into_iter().take_while(|step| step.start < turn_end) {
        if step.start.t > idle_since.t {
            let input_began = step.tool_call().and_then(|call| call.input_began);
            stretches.push(IdleStretch {
                start: idle_since,
                end: step.start,
                ends_with_work: true,
                continues_last_call: input_began.is_some_and(|began| began < idle_since.t),
                ..IdleStretch::default()
            });
        }
        idle_since = idle_since.max(end_of(step));
    }
    if turn_end.t > idle_since.t {
        stretches.push(IdleStretch { start: idle_since, end: turn_end, ..IdleStretch::default() });
    }
    stretches
}

/// The place of the last stretch that had begun by then.
fn last_begun(stretches: &[IdleStretch], t: Micros) -> Option<usize> {
    stretches.partition_point(|stretch| stretch.start.t <= t).checked_sub(1)
}

fn add_messages(stretches: &mut [IdleStretch], steps: &[Step]) {
    let is_from_model = |step: &&Step| matches!(step.kind, StepKind::Message(Role::Agent | Role::Thought));
    for message in steps.iter().filter(is_from_model) {
        let Some(place) = last_begun(stretches, message.start.t) else { continue };
        let stretch = &mut stretches[place];
        if message.start.t <= stretch.end.t {
            stretch.last_output = stretch.last_output.max(Some(message.last_moment()));
        }
    }
}

fn add_reports(stretches: &mut [IdleStretch], turn: &Step, reports: &[Step]) {
    let mut last_used = 0;
    let mut last_report_time = turn.start.t;
    for step in reports {
        let Some(report) = step.usage_report() else { continue };
        // Agents repeat their last figure, and send zero before they have one.
        let Some(used) = report.context.map(|context| context.used).filter(|used| ![0, last_used].contains(used))
        else {
            continue;
        };
        let mut place = last_begun(stretches, step.start.t);
        if report.follows_tools {
            place = place.min(Some(stretches.partition_point(|stretch| stretch.end.t <= last_report_time)));
        }
        (last_used, last_report_time) = (used, step.start.t);
        let Some(stretch) = place.map(|place| &mut stretches[place]) else { continue };
        stretch.first_context.get_or_insert(used);
        stretch.last_context = Some(used);
        stretch.last_output = stretch.last_output.max(Some(step.start));
        stretch.tokens = [stretch.tokens, report.call_tokens].into_iter().flatten().reduce(Tokens::plus);
    }
}

/// A turn's usage is one call's if the agent reports only its last call, or if the turn was only that call.
fn add_turns_usage(stretches: &mut [IdleStretch], steps: &[Step]) {
    let is_only_call = stretches.len() == 1 && steps.iter().all(|step| step.agent_tool_call().is_none());
    let (Some(usage), Some(last)) = (steps[0].usage(), stretches.last_mut()) else { return };
    // More tokens than the context holds include a hidden call, such as one for a title.
    let fits_one_call = last.last_context.is_none_or(|context| usage.tokens.input.unwrap_or(0) <= context);
    let is_last_call = usage.basis == Basis::LastCall && steps[0].succeeded();
    if is_last_call || is_only_call && fits_one_call && usage.by_model.len() <= 1 {
        last.tokens.get_or_insert(usage.tokens);
    }
}

impl IdleStretch {
    fn extend(&mut self, later: IdleStretch) {
        self.end = later.end;
        self.last_context = later.last_context.or(self.last_context);
        self.tokens = self.tokens.or(later.tokens);
    }

    fn to_call(&self, turn: &Step) -> Step {
        let end = match (self.ends_with_work, self.last_output, turn.outcome()) {
            (true, ..) => Some(End { at: self.end, outcome: Outcome::Ok }),
            (false, _, None) => None,
            // What follows the last output is the agent finishing, or hanging.
            (false, Some(output), Some(_)) => Some(End { at: output.min(self.end), outcome: Outcome::Ok }),
            (false, None, Some(outcome)) => Some(End { at: self.end, outcome }),
        };
        let call = ModelCall { first_context: self.first_context, context: self.last_context, ..ModelCall::default() };
        call_step(turn, self.start, end, self.tokens, call)
    }
}

fn call_step(turn: &Step, start: Moment, end: Option<End>, tokens: Option<Tokens>, call: ModelCall) -> Step {
    let model = turn.model().map(String::from);
    let usage = tokens.map(|tokens| Usage { tokens, basis: Basis::SumOfCalls, by_model: Vec::new() });
    let mut step = Step {
        id: format!("{}.call{}", turn.id, start.t - turn.start.t),
        parent: Some(turn.id.clone()),
        source: StepSource::Inferred,
        name: "model call".into(),
        start,
        end,
        is_untimed: turn.is_untimed,
        spend: Spend { model, usage, cost: None }.if_any(),
        importance: turn.importance,
        kind: StepKind::ModelCall(Box::new(call)),
        session: turn.session.clone(),
        ..Step::default()
    };
    // If it failed, that is the turn's failure.
    step.duplicate.failure = true;
    step
}
