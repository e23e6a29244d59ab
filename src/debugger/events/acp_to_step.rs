//! Reads the events of an ACP session that came without its steps: an export, or a database, from before steps were kept.

use super::from_step::FAULTS;
use super::to_step::EventMembers;
use crate::acp::Answer;
use crate::conversation::{Context, Ending, Moment, Outcome, Role, Silence, TimeSplit};
use crate::session::{
    ConnectionEnd, End, NoteKind, Part, Permission, Step, StepKind, StepSource, ToolCall, TurnDetails, UsageReport,
};
use crate::wire::{Json, Loss, Object, Side};

/// Completes a step that has the fields which every event has.
pub fn read(event: &EventMembers, mut step: Step) -> Option<Step> {
    let (acp, event_type) = (event.get("acp").object(), event.text("event_type")?);
    let what = acp.get("step").str()?;
    step.source = StepSource::Wire;
    step.start.record = acp.get("record").count().unwrap_or(0);
    step.is_untimed = acp.get("untimed").raw() == "true";
    step.error_code = acp.get("error_code").int();
    if acp.get("problem_known").raw() == "false" {
        step.error.clear();
    }
    step.part = match (&*what, &*event_type) {
        ("turn", "llm_request") | ("subagent", "agent_start") | (_, "tool_call") => Part::Start,
        ("turn", _) | ("subagent", _) | (_, "tool_result") => Part::End,
        ("reply", _) if step.title.is_empty() && step.id.ends_with(".reply") => Part::Spend,
        _ => Part::Whole,
    };
    step.kind = kind(event, &acp, &what, &mut step)?;
    if let Some(outcome) = acp.get("outcome").str().and_then(|name| Outcome::named(&name)) {
        let is_crash = what == "connection" && !step.error.is_empty();
        let lasted = step.part == Part::Whole && !step.id.ends_with(".reply");
        event.set_times(&mut step, if is_crash { Outcome::Error } else { outcome });
        let end = step.end.as_mut()?;
        end.at.record = acp.get("end_record").count().unwrap_or(0);
        if !lasted && step.part == Part::Whole {
            end.at.t = step.start.t;
        }
    }
    step.duplicate.failure = acp.get("duplicate").raw() == "true";
    match step.kind {
        StepKind::ConnectionStart => event.set_times(&mut step, Outcome::Ok),
        StepKind::ConnectionEnd(_) => step.start = step.last_moment(),
        _ => {}
    }
    Some(step)
}

fn kind(event: &EventMembers, acp: &Object, what: &str, step: &mut Step) -> Option<StepKind> {
    let text = |key| acp.get(key).str().map(String::from);
    let from = if acp.get("from").is("agent") { Side::Agent } else { Side::Client };
    Some(match what {
        "turn" => {
            step.name = "turn".into();
            step.error = text("problem").unwrap_or_default();
            step.spend = event.spend(false);
            StepKind::Turn(Box::new(turn_details(acp, step.start)))
        }
        "tool" | "client_tool" => StepKind::ToolCall(Box::new(ToolCall {
            id: text("call_id").unwrap_or_default(),
            kind: text("kind").unwrap_or_default(),
            by_client: what == "client_tool",
            command: text("command"),
            exit_code: acp.get("exit_code").int(),
            signal: text("signal"),
            changes: event.files(),
            ..ToolCall::default()
        })),
        "ask" => StepKind::Permission(Box::new(Permission {
            is_question: step.name == "question",
            answer: text("answer").as_deref().and_then(Answer::named),
            call_id: text("call_id"),
            options: event.decision(),
        })),
        "request" => StepKind::Request(from),
        "subagent" => StepKind::Agent,
        "prompt" => StepKind::Message(Role::User),
        "thought" => StepKind::Message(Role::Thought),
        "reply" => {
            step.spend = event.spend(true);
            StepKind::Message(Role::Agent)
        }
        "note" if step.name == "plan" => StepKind::Plan(event.plan()),
        "note" => StepKind::Note(NoteKind::named(&step.name)),
        "stderr" => StepKind::Stderr,
        "fault" => StepKind::Fault { from, fault: FAULTS.into_iter().find(|(name, _)| acp.get("fault").is(name))?.1 },
        "lost" => StepKind::Lost {
            why: Loss::ALL.into_iter().find(|why| acp.get("why").is(why.name()))?,
            count: acp.get("count").count()?.min(u32::MAX.into()),
        },
        "connection" if event.get("event_type").is("agent_start") => StepKind::ConnectionStart,
        "connection" => {
            let number = |key| acp.get(key).int().map(|number| number as i32);
            let input_ended = acp.get("input_ended").raw() == "true";
            let ending = Ending { exit_code: number("exit_code"), signal: number("signal"), input_ended };
            let session_was_idle =
                event.get("status").is("completed") && ending.exit_code.is_some_and(|code| code != 0);
            StepKind::ConnectionEnd(Box::new(ConnectionEnd { ending, duration: 0, session_was_idle }))
        }
        // A turn's `error` event and an edit's checkpoint only repeat what their step says.
        _ => return None,
    })
}

fn turn_details(acp: &Object, end: Moment) -> TurnDetails {
    let micros = |key| acp.get(key).count().map(|millis| millis.min(1 << 40) * 1000);
    let silences = acp.get("silences").items();
    TurnDetails {
        stop_reason: acp.get("stop_reason").str().map(String::from),
        has_output: acp.get("has_output").raw() != "false",
        first_token: micros("first_token_ms"),
        split: TimeSplit {
            user: micros("user_ms").unwrap_or(0),
            tools: micros("tools_ms").unwrap_or(0),
            agent: micros("agent_ms").unwrap_or(0),
        },
        idle_silence: silence(silences.first(), end),
        tool_silence: silence(silences.get(1), end),
        mode: acp.get("mode").str().map(String::from),
        context: acp.get("context_used").count().map(|used| Context { used, size: acp.get("context_size").count() }),
        ..TurnDetails::default()
    }
}

/// A silence is its first and last record, and its length. When it was is not said, so it is put at the turn's end.
fn silence(figures: Option<&Json>, end: Moment) -> Silence {
    let figures = figures.map(|list| list.items()).unwrap_or_default();
    let [from, to, length] = [0, 1, 2].map(|nth| figures.get(nth).and_then(|figure| figure.count()).unwrap_or(0));
    Silence { from: Moment { t: end.t.saturating_sub(length), record: from }, to: Moment { t: end.t, record: to } }
}

impl EventMembers<'_> {
    /// The end of a call also tells how full the context was by then. `call` is this event's step.
    pub fn usage_report(&self, call: &Step) -> Option<Step> {
        let acp = call.tool_call().map(|_| self.get("acp"))?;
        let context = Context { used: acp.get("context_used").count()?, size: acp.get("context_size").count() };
        let at = call.last_moment();
        Some(Step {
            id: format!("{}.usage", call.id),
            parent: call.parent.clone(),
            start: at,
            end: Some(End { at, outcome: Outcome::Ok }),
            kind: StepKind::UsageReport(Box::new(UsageReport { context: Some(context), ..UsageReport::default() })),
            ..Step::default()
        })
    }
}
