//! Counts a turn's tools, findings, failures and permissions by name, and shares its tokens out among its models.

use crate::acp::Answer;
use crate::debugger::store::{ModelShare, TallyKey, TallyKind, TurnTally};
use crate::session::text::one_line;
use crate::session::{Finding, Session, Step, Turn};
use crate::wire::Micros;
use std::collections::{BTreeMap, HashMap};

/// What to do about one of these depends on the call that it is about.
const FINDINGS_WITH_A_SUBJECT: [&str; 3] = ["context_bloat", "repeated_call", "slow_tool"];

#[derive(Default)]
struct TurnTallies(BTreeMap<TallyKey, TurnTally>);

impl TurnTallies {
    fn count(&mut self, kind: TallyKind, name: &str, subject: &str) -> &mut TurnTally {
        let tally = self.0.entry(TallyKey { kind, name: one_line(name), subject: one_line(subject) }).or_default();
        tally.count += 1;
        tally
    }
}

pub fn tallies(
    session: &Session,
    turn: &Turn,
    findings: &[&Finding],
    others: &[ModelShare],
) -> BTreeMap<TallyKey, TurnTally> {
    let mut tallies = TurnTallies::default();
    let calls: HashMap<&str, &Step> = turn.tool_calls().map(|(step, call)| (call.id.as_str(), step)).collect();
    let mut waits: HashMap<&str, Micros> = HashMap::new();
    for step in turn.steps.iter().filter(|step| step.end.is_some()) {
        let Some(permission) = step.permission() else { continue };
        let call = permission.call_id.as_deref().and_then(|id| calls.get(id));
        if let Some(call) = call {
            *waits.entry(&call.id).or_default() += step.duration(0);
        }
        if !permission.is_question {
            let name = call.map_or(step.title.as_str(), |call| command_of(call).unwrap_or(&call.name));
            let tally = tallies.count(TallyKind::Permission, name, "");
            tally.failures += u64::from(permission.answer != Some(Answer::Allowed));
            tally.durations.push(step.duration(0));
        }
    }
    for (step, _) in turn.tool_calls() {
        let tally = tallies.count(TallyKind::Tool, &step.name, "");
        tally.failures += u64::from(step.is_failed_call());
        // The wait for a permission is the user's time, and not the tool's.
        let wait = waits.get(step.id.as_str()).copied().unwrap_or(0);
        tally.durations.extend(step.end.map(|_| step.duration(0).saturating_sub(wait)));
    }
    for step in &turn.steps {
        if if step.tool_call().is_some() { step.is_failed_call() } else { step.is_failure() } {
            tallies.count(TallyKind::Failure, &failure_title(step), "");
        }
    }
    for finding in findings {
        let step = session.index_of(finding.subject()).map(|index| session.step(index));
        let subject = step.filter(|_| FINDINGS_WITH_A_SUBJECT.contains(&finding.kind)).map(Step::label);
        let tally = tallies.count(TallyKind::Finding, finding.kind, &subject.unwrap_or_default());
        tally.waste = tally.waste.plus(finding.waste);
        tally.advice = finding.advice;
    }
    for share in others {
        tallies.count(TallyKind::OtherModel, &share.model, "");
    }
    tallies.0
}

fn command_of(step: &Step) -> Option<&str> {
    step.tool_call()?.command.as_deref()
}

/// The same for failures that are alike: a command whatever it printed, and anything else by its words, numbers aside.
fn failure_title(step: &Step) -> String {
    if let Some(command) = command_of(step) {
        return command.into();
    }
    if step.error.is_empty() {
        return if step.is_turn() { format!("turn: {}", step.status()) } else { step.label() };
    }
    let mut title = format!("{}: ", step.name);
    for character in step.error.chars() {
        if !character.is_ascii_digit() {
            title.push(character);
        } else if !title.ends_with('#') {
            title.push('#');
        }
    }
    title
}

/// The shares of the models other than the turn's own, such as a subagent's. `is_estimated` says that the turn is.
pub fn other_models(turn: &Turn, is_estimated: bool) -> Vec<ModelShare> {
    let mut shares: BTreeMap<&str, ModelShare> = BTreeMap::new();
    for charge in turn.charges() {
        let Some(model) = charge.model.filter(|model| Some(*model) != turn.model()) else { continue };
        let share = shares.entry(model).or_insert_with(|| ModelShare { model: model.into(), ..ModelShare::default() });
        share.tokens = share.tokens.plus(charge.tokens);
        if is_estimated {
            let estimate = charge.estimate();
            share.unpriced_tokens = share.unpriced_tokens.saturating_add(estimate.unpriced_tokens);
            if let Some(price) = estimate.price {
                *share.estimated_cost_usd.get_or_insert(0.0) += price.total();
            }
        }
    }
    shares.into_values().collect()
}
