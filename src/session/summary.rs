//! A turn's and a session's figures in words. The terminal, Markdown and the page all show these same lines.

use super::text::{count, duration, estimated_money, listed, money, number, percent};
use super::{
    Estimate, Greatest, MAX_STEPS_IN_A_TURN, Session, SizedCall, State, Step, StepKind, StepSource, Totals, Turn,
    Verdict, costs_of, usage_of,
};
use crate::acp::{Basis, Costs, Tokens, Usage};
use crate::conversation::{Context, TimeSplit};
use serde::Serialize;

/// Below this, a turn's input is little more than one model call's.
const RESENT: f64 = 1.5;
const LAST_CALL_ONLY: &str = "of the last model call only";
const NOT_REPORTED: &str = "not reported";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Line {
    pub name: &'static str,
    pub text: String,
}

/// Lines that leave out whatever has nothing to say.
#[derive(Default)]
struct SummaryLines(Vec<Line>);

impl SummaryLines {
    fn add(&mut self, name: &'static str, text: Option<String>) {
        self.0.extend(text.filter(|text| !text.is_empty()).map(|text| Line { name, text }));
    }
}

pub fn of_turn(turn: &Turn) -> Vec<Line> {
    let mut lines = SummaryLines::default();
    if turn.omitted > 0 {
        let (omitted, listed) = (count(turn.omitted, "step"), number(MAX_STEPS_IN_A_TURN as u64));
        lines.add("more", Some(format!("{omitted}, past the {listed} that are listed")));
    }
    let cost = costs(&turn.costs());
    if let Some(root) = turn.root().filter(|_| turn.has_ended()) {
        let first_token = turn.details().and_then(|details| details.first_token);
        let first_words = first_token.map(|wait| format!("first words after {}", duration(wait)));
        let used = turn.usage().map(|reported| usage(&reported, turn.context()));
        lines.add("error", Some(root.error.clone()));
        lines.add("time", Some(dotted([Some(shares(turn.time_split(0))), first_words])));
        lines.add("calls", model_calls(turn));
        lines.add("tokens", used.or(Some(NOT_REPORTED.into())));
        lines.add("cost", Some(dotted([cost, estimate_beside_cost(turn)])));
        lines.add("agents", Some(subagents(turn)));
        let context = turn.context().and_then(context);
        match turn.model() {
            Some(model) => {
                lines.add("model", Some(dotted([Some(model.into()), context.map(|it| format!("context {it}"))])))
            }
            None => lines.add("context", context),
        }
    } else {
        lines.add("cost", cost.map(|cost| format!("{cost} so far")));
        lines.add("agents", Some(subagents(turn)));
    }
    let mut files = Vec::from_iter(turn.files().iter().map(ToString::to_string));
    files.extend((turn.changes_omitted() > 0).then(|| format!("and {}", count(turn.changes_omitted(), "more change"))));
    lines.add("files", Some(files.join(", ")));
    let unclear = Vec::from_iter(turn.unclear_files().iter().map(ToString::to_string)).join(", ");
    lines.add("maybe", (!unclear.is_empty()).then(|| format!("{unclear}: changed by this turn, another or you")));
    lines.0
}

/// What leads a turn, once it has ended.
pub fn of_verdict(turn: &Turn) -> Vec<Line> {
    let mut lines = SummaryLines::default();
    lines.add("verdict", turn.verdict.as_ref().map(Verdict::causes));
    lines.add("advice", turn.verdict.as_ref().and_then(|verdict| verdict.advice).map(String::from));
    lines.0
}

fn model_calls(turn: &Turn) -> Option<String> {
    let calls = Some(turn.model_calls().count()).filter(|calls| *calls > 0)?;
    let counted = count(calls as u64, "model call");
    // Only its time tells of a call that said nothing between two tools.
    let counted =
        turn.model_time(0).map_or(format!("at least {counted}"), |time| format!("{counted} in {}", duration(time)));
    let inferred = turn.model_calls().filter(|(step, _)| step.source == StepSource::Inferred).count();
    let origin = match inferred {
        0 => turn.has_logged_calls().then(|| "from the agent's log".into()),
        _ if inferred == calls => Some("inferred from the wire".into()),
        _ => Some(format!("{inferred} inferred from the wire")),
    };
    let unlogged =
        turn.unlogged_tokens().map(|beyond| format!("{} more tokens are in no logged call", number(beyond.total())));
    Some(dotted([Some(counted), origin, unlogged]))
}

/// An estimate that only repeats the reported cost is left out.
fn estimate_beside_cost(turn: &Turn) -> Option<String> {
    let mut estimated = turn.estimate();
    let reported = turn.costs().dollars();
    estimated
        .price
        .take_if(|price| reported.is_some_and(|reported| (price.total() - reported).abs() <= reported / 100.0));
    estimate(&estimated)
}

/// Says too which models have no price.
pub fn estimate(estimate: &Estimate) -> Option<String> {
    let models = listed(estimate.unpriced_models.iter().cloned());
    let unpriced = (!models.is_empty()).then(|| format!("no price is known for {models}"));
    let text = dotted([estimate.price.map(|price| estimated_money(price.total())), unpriced]);
    (!text.is_empty()).then_some(text)
}

/// A model call's size in a few words, to stand beside its name.
pub fn of_model_call(turn: &Turn, step: &Step) -> String {
    let Some(call) = step.model_call() else { return String::new() };
    let size = step.usage().map(|usage| tokens(usage.tokens));
    dotted([
        size.or_else(|| call.context.map(|context| format!("context {}", number(context)))),
        call.retries.filter(|retries| *retries > 0).map(|retries| count(retries.into(), "failed attempt")),
        turn.estimated_cost_of(step).map(|cost| estimated_money(cost.amount)),
    ])
}

/// All that is known of the model call at `place`. `size` is its `sized_call`.
pub fn of_model_call_in_full(turn: &Turn, place: usize, size: Option<&SizedCall>) -> Vec<Line> {
    let step = &turn.steps[place];
    let Some(call) = step.model_call() else { return Vec::new() };
    let retries = call.retries.filter(|retries| *retries > 0).map(|retries| {
        let time = call.retry_time.map(|time| format!("{} lost", duration(time)));
        dotted([Some(count(retries.into(), "failed attempt")), time, Some(step.error.clone())])
    });
    let source = match step.source {
        StepSource::Wire | StepSource::Inferred if step.is_untimed => "inferred from the wire",
        StepSource::Wire | StepSource::Inferred => {
            "inferred from the wire, so its time may include the agent's own work"
        }
        StepSource::Log => "logged by the agent",
        StepSource::Span => "a span",
        StepSource::Event => "the events API",
    };
    let mut lines = SummaryLines(of_steps(&turn.steps[turn.subtree(place)]));
    lines.add("estimate", turn.estimated_cost_of(step).map(|cost| estimated_money(cost.amount)));
    lines.add("context", call.context.map(|context| count(context, "token")));
    lines.add("growth", size.and_then(growth));
    lines.add("retries", retries);
    lines.add("source", Some(source.into()));
    lines.0
}

/// What a call was sent beyond its agent's last one, and after which step.
pub fn growth(call: &SizedCall) -> Option<String> {
    let growth = call.growth.filter(|growth| growth.tokens > 0)?;
    let source = growth.from.map(|step| format!(" after “{}”", step.label())).unwrap_or_default();
    Some(format!("+{}{source}", count(growth.tokens, "token")))
}

/// For where there is room for one figure.
pub fn cost_or_estimate(turn: &Turn) -> Option<String> {
    costs(&turn.costs()).or_else(|| turn.estimate().price.map(|price| estimated_money(price.total())))
}

/// What subagents reported of their own sessions. The turn's figures may or may not include it.
fn subagents(turn: &Turn) -> String {
    let mut reports = Vec::new();
    for step in turn.inner_steps().iter().filter(|step| step.kind == StepKind::Agent && turn.details().is_some()) {
        let Some(spend) = &step.spend else { continue };
        let figures = dotted([spend.usage.as_ref().map(|usage| tokens(usage.tokens)), spend.cost.as_ref().map(money)]);
        reports.push(format!("{}: {figures}", step.label()));
    }
    reports.join("; ")
}

pub fn of_totals(totals: &Totals) -> Vec<Line> {
    let partly = |turns: u64| (turns < totals.turns).then(|| format!("reported for {}", count(turns, "turn")));
    let mut lines = SummaryLines::default();
    if let Some(slowest) = &totals.slowest {
        let timed = totals.turns - totals.without_duration;
        let partly_timed = (timed < totals.turns).then(|| format!("known for {}", count(timed, "turn")));
        lines.add(
            "time",
            Some(dotted([Some(shares(totals.split)), partly_timed, most(totals, slowest, duration(slowest.amount))])),
        );
    }
    if let Some(largest) = &totals.most_tokens {
        let largest = most(totals, largest, number(largest.amount));
        let sum = Some(tokens(totals.tokens));
        lines.add("tokens", Some(dotted([sum, last_call_only(totals), partly(totals.with_tokens), largest])));
    }
    let has_one_currency = totals.costs.iter().count() == 1;
    for sum in totals.costs.iter() {
        let dearest = totals.dearest.iter().find(|dearest| dearest.amount.currency == sum.currency);
        let dearest = dearest.and_then(|dearest| most(totals, dearest, money(&dearest.amount)));
        lines.add(
            "cost",
            Some(dotted([Some(money(sum)), partly(totals.with_cost).filter(|_| has_one_currency), dearest])),
        );
    }
    if !has_one_currency && !totals.costs.is_empty() {
        lines.add("cost", partly(totals.with_cost));
    }
    let unreported = format!("for {} with no reported cost", count(totals.turns - totals.with_cost, "turn"));
    lines.add("cost", estimate(&totals.estimate).map(|estimate| dotted([Some(estimate), Some(unreported)])));
    lines.add("waste", totals.waste.describe());
    lines.0
}

fn last_call_only(totals: &Totals) -> Option<String> {
    (totals.with_last_call_only > 0)
        .then(|| format!("{LAST_CALL_ONLY} in {}", count(totals.with_last_call_only, "turn")))
}

/// Why the totals are less than the whole, where they are.
pub fn warnings(totals: &Totals) -> Vec<Line> {
    let mut lines = SummaryLines::default();
    lines.add("tokens", last_call_only(totals));
    lines.0
}

/// What a model call or a subagent took. `steps` are that step and all under it.
pub fn of_steps(steps: &[Step]) -> Vec<Line> {
    let absent = || Some(if steps[0].end.is_none() { "not yet" } else { NOT_REPORTED }.to_owned());
    let model = steps[0].model().or_else(|| steps.iter().rev().find_map(Step::model));
    let mut lines = SummaryLines::default();
    lines.add("model", model.map(String::from).or_else(absent));
    lines.add("tokens", usage_of(steps).map(|reported| usage(&reported, None)).or_else(absent));
    lines.add("cost", costs(&costs_of(steps)).or_else(absent));
    lines.0
}

/// The figures at a moment. One that is absent says whether it comes later.
pub fn of_state(state: &State, session: &Session) -> Vec<Line> {
    let totals = session.totals();
    let absent = |comes_later: bool| Some(if comes_later { "none yet" } else { NOT_REPORTED }.to_owned());
    let used = (state.tokens.total() > 0).then(|| dotted([Some(tokens(state.tokens)), last_call_only(totals)]));
    let has_context = session.context_reports().last().is_some_and(|last| last.peak > 0);
    let mut lines = SummaryLines::default();
    lines.add("model", state.model.clone().or(absent(totals.has_model)));
    lines.add("tokens", used.or(absent(totals.tokens.total() > 0)));
    lines.add("cost", costs(&state.costs).or(absent(totals.costs.iter().any(|sum| sum.amount > 0.0))));
    lines.add("estimate", state.estimated_dollars.map(estimated_money));
    lines.add("context", state.context.and_then(context).or(absent(has_context)));
    lines.0
}

fn most<T>(totals: &Totals, greatest: &Greatest<T>, amount: String) -> Option<String> {
    let session = greatest.session.as_ref().filter(|_| totals.has_several_sessions);
    let session = session.map(|session| format!(" of session {session}")).unwrap_or_default();
    Some(format!("most in turn {}{session}: {amount}", greatest.turn))
}

pub fn dotted(parts: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(parts.into_iter().flatten().filter(|part| !part.is_empty())).join(" · ")
}

pub fn shares(split: TimeSplit) -> String {
    dotted([("agent", split.agent), ("tools", split.tools), ("you", split.user)].map(|(name, part)| {
        (part > 0).then(|| format!("{name} {} ({})", duration(part), percent(part, split.whole())))
    }))
}

pub fn usage(usage: &Usage, context: Option<Context>) -> String {
    let context = context.map(|context| context.used).filter(|used| *used > 0);
    let times = usage.tokens.input.zip(context).map(|(input, context)| input as f64 / context as f64);
    dotted([
        Some(tokens(usage.tokens)),
        (usage.basis == Basis::LastCall).then(|| LAST_CALL_ONLY.into()),
        times.filter(|times| *times >= RESENT).map(|times| format!("input is {times:.1}× the context")),
    ])
}

pub fn tokens(tokens: Tokens) -> String {
    let side = |total: Option<u64>, name, share: u64, share_name| {
        let share = if share > 0 { format!(" ({} {share_name})", number(share)) } else { String::new() };
        total.map(|total| format!("{} {name}{share}", number(total)))
    };
    dotted([
        side(tokens.input, "in", tokens.cache_read, "cached"),
        side(tokens.output, "out", tokens.reasoning, "reasoning"),
    ])
}

pub fn costs(costs: &Costs) -> Option<String> {
    (!costs.is_empty()).then(|| Vec::from_iter(costs.iter().map(money)).join(" and "))
}

pub fn context(context: Context) -> Option<String> {
    match context {
        Context { used: 0, .. } => None,
        Context { used, size: Some(size @ 1..) } => {
            Some(format!("{} full ({} of {})", percent(used, size), number(used), number(size)))
        }
        Context { used, .. } => Some(number(used)),
    }
}
