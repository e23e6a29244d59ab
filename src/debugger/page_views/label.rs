//! What a step is called, wherever the page shows it.

use super::SessionNow;
use crate::acp::Answer;
use crate::conversation::Outcome;
use crate::session::summary::{self, dotted};
use crate::session::text::{count, duration};
use crate::session::{Activity, Decision, Step, StepKind, StepSource, Turn, costs_of, usage_of};
use serde::Serialize;

#[derive(Serialize)]
pub struct StepLabel<'a> {
    pub id: &'a str,
    pub index: usize,
    kind: &'static str,
    /// ACP's kind of tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_kind: Option<&'a str>,
    pub name: String,
    pub title: String,
    /// Whose time it takes.
    pub activity: Option<Activity>,
    pub outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    badge: Option<Badge>,
    /// Empty for what would read as 0 ms.
    pub lasted: String,
    /// Its tokens and cost. Those of a turn or an agent include all under it.
    pub spend: String,
}

/// A word or two on how a step went.
#[derive(Serialize)]
struct Badge {
    text: String,
    tone: Tone,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Good,
    Quiet,
    Live,
    Warn,
    Bad,
}

impl<'a> SessionNow<'a> {
    pub fn label(&self, index: usize) -> StepLabel<'a> {
        let (turn, place) = self.session.locate(index);
        let step = &turn.steps[place];
        StepLabel {
            id: &step.id,
            index,
            kind: step.kind_name(),
            tool_kind: step.tool_call().map(|call| &*call.kind).filter(|kind| !kind.is_empty()),
            name: name(step),
            title: title(turn, step),
            activity: match step.kind {
                StepKind::Message(_) | StepKind::Decision(_) | StepKind::Plan(_) => Some(Activity::Agent),
                _ => step.activity(),
            },
            outcome: self.status_of(step),
            badge: self.badge(step),
            lasted: Some(step.duration(self.now)).filter(|micros| *micros >= 500).map(duration).unwrap_or_default(),
            spend: spend(turn, place),
        }
    }

    /// What is still open when its session has ended is unfinished.
    pub(super) fn status_of(&self, step: &Step) -> &'static str {
        if step.end.is_none() && !self.is_running { Outcome::Unfinished.name() } else { step.status() }
    }

    /// Nothing for a step that simply went well.
    fn badge(&self, step: &Step) -> Option<Badge> {
        let answer = step.permission().and_then(|asked| asked.answer);
        let exit_code = step.tool_call().and_then(|call| call.exit_code).filter(|code| *code != 0);
        let (text, tone) = match (step.outcome(), answer) {
            (None, _) if self.is_running && step.permission().is_some() => ("waiting for you".into(), Tone::Live),
            (None, _) if self.is_running => ("running".into(), Tone::Live),
            (Some(Outcome::Error), _) if step.is_probe() => ("not found".into(), Tone::Warn),
            (Some(Outcome::Error), _) => {
                (exit_code.map_or("✗ failed".into(), |code| format!("✗ exit {code}")), Tone::Bad)
            }
            (_, Some(Answer::Allowed)) => (Answer::Allowed.name().into(), Tone::Good),
            (_, Some(answer)) => (answer.name().into(), Tone::Warn),
            (Some(Outcome::Ok), None) => return None,
            _ => (self.status_of(step).into(), Tone::Warn),
        };
        Some(Badge { text, tone })
    }
}

fn name(step: &Step) -> String {
    match (&step.kind, step.turn, step.model()) {
        (StepKind::Turn(_), Some(number), _) => format!("Turn {number}"),
        (StepKind::ModelCall(_), ..) if events_of_step(step).is_empty() => "model call".into(),
        (StepKind::ModelCall(_), _, Some(model)) => model.into(),
        _ if step.name.is_empty() => step.kind_name().into(),
        _ => step.name.clone(),
    }
}

fn title(turn: &Turn, step: &Step) -> String {
    match &step.kind {
        StepKind::Turn(_) => step.title.clone(),
        StepKind::TurnEnd if step.succeeded() => {
            let reason = turn.details().and_then(|details| details.stop_reason.clone());
            reason.filter(|reason| reason != "end_turn").unwrap_or_default()
        }
        StepKind::TurnEnd => problem_of(step).unwrap_or_default().into(),
        StepKind::ModelCall(_) if events_of_step(step).is_empty() => step.model().unwrap_or_default().into(),
        StepKind::ConnectionStart => "opened".into(),
        StepKind::ConnectionEnd(end) => {
            dotted([Some("closed".into()), end.ending.exit_code.map(|code| format!("exit {code}"))])
        }
        _ if step.title == "{}" => String::new(),
        _ => step.subtitle().into(),
    }
}

fn spend(turn: &Turn, place: usize) -> String {
    let step = &turn.steps[place];
    let steps = match step.kind {
        StepKind::ModelCall(_) if step.cost().is_none() => return summary::of_model_call(turn, step),
        StepKind::Turn(_) | StepKind::Agent => &turn.steps[turn.subtree(place)],
        _ => &turn.steps[place..=place],
    };
    let is_whole_turn = place == 0 && turn.number.is_some();
    let cost = if is_whole_turn { summary::cost_or_estimate(turn) } else { summary::costs(&costs_of(steps)) };
    dotted([usage_of(steps).map(|usage| count(usage.tokens.total(), "token")), cost])
}

/// What it said on failing.
pub fn problem_of(step: &Step) -> Option<&str> {
    match (step.outcome()?, &*step.error) {
        (Outcome::Unfinished, "") if step.kind == StepKind::TurnEnd => Some("the turn was never answered"),
        (Outcome::Error, "") => Some("failed"),
        (Outcome::Error | Outcome::Unfinished, error) => Some(error).filter(|error| !error.is_empty()),
        _ => None,
    }
}

/// A permission is the user's decision.
pub fn decision_of(step: &Step) -> Option<&Decision> {
    match &step.kind {
        StepKind::Decision(decision) => Some(decision),
        StepKind::Permission(asked) => Some(&asked.options),
        _ => None,
    }
}

/// The ids of the events that hold its body. The one that opens it comes first.
pub fn events_of_step(step: &Step) -> Vec<String> {
    let mut ids = vec![step.id.clone()];
    match (step.source, &step.kind) {
        (StepSource::Inferred, StepKind::TurnEnd) => {}
        (StepSource::Inferred | StepSource::Log, _) => ids.clear(),
        (StepSource::Wire, StepKind::ToolCall(_)) => ids.extend(step.end.map(|_| format!("{}.result", step.id))),
        (StepSource::Wire, StepKind::Agent) => ids.extend(step.end.map(|_| format!("{}.end", step.id))),
        (StepSource::Wire, _) => {}
        // An event that has only a span's tokens holds no body.
        (StepSource::Span, _) => ids.extend(step.aliases.iter().filter(|id| !id.ends_with(".bill")).cloned()),
        (StepSource::Event, _) => ids.extend(step.aliases.iter().cloned()),
    }
    ids
}

/// The id of the event that tells of a step's failure, by which the same failure is found in other sessions.
pub fn failure_event(step: &Step) -> Option<String> {
    match &step.kind {
        StepKind::Turn(_) => Some(format!("{}.error", step.id)),
        StepKind::TurnEnd => Some(format!("{}.error", step.parent.as_ref()?)),
        _ => events_of_step(step).pop(),
    }
}
