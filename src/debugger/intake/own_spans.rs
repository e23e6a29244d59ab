//! The reader of acpscope's own spans, which gives the steps that they were made from. `docs/telemetry.md` has the
//! attributes.

use super::arrivals::Arrivals;
use super::span::ReceivedSpan;
use crate::acp::{Answer, Basis, Cost, PlanEntry, Tokens, Usage, clip};
use crate::conversation::{Context, Ending, Moment, Outcome, Role, RpcError, TimeSplit};
use crate::debugger::events::{StepBody, Time};
use crate::session::text::{error_in_json, last_words, one_line};
use crate::session::{
    Decision, End, FileChange, NoteKind, PATH_KEYS, Permission, Spend, Step, StepKind, ToolCall, TurnDetails,
    describe_connection_end, fingerprint,
};
use crate::wire::{Json, Side};
use serde_json::{Value, json};

pub fn read(span: &ReceivedSpan, arrivals: &mut Arrivals) {
    // A `chat` span only repeats its turn.
    if span.attributes["acp.aggregate"] == true || span.text("gen_ai.operation.name") == Some("chat") {
        return;
    }
    let mut step = common_fields(span);
    let body = match (span.text("acp.method.name").unwrap_or_default(), span.text("gen_ai.operation.name")) {
        ("session", _) => connection(span, &mut step),
        ("session/prompt", Some("invoke_agent")) => turn(span, &mut step),
        (_, Some("invoke_agent")) => {
            (step.kind, step.name) = (StepKind::Agent, "subagent".into());
            StepBody::default()
        }
        (method, Some("execute_tool")) => tool_call(span, method, &mut step),
        ("session/request_permission", _) => permission(span, &mut step),
        _ => {
            let from = if span.text("acp.request.from") == Some("agent") { Side::Agent } else { Side::Client };
            step.kind = StepKind::Request(from);
            StepBody::default()
        }
    };
    // What stands directly in the connection has no parent, as on a tape.
    let is_outermost =
        matches!(step.kind, StepKind::Turn(_) | StepKind::Request(Side::Client) | StepKind::ConnectionEnd(_));
    step.parent = span.parent.clone().filter(|_| !is_outermost && span.attributes["acp.outside_turn"] != true);
    let inner = notes_and_thoughts(span, &step);
    let reply = reply(span, &step);
    arrivals.add(step, body);
    // The turn's events have the reply already.
    reply.into_iter().for_each(|reply| arrivals.add_step(reply));
    inner.into_iter().for_each(|(step, body)| arrivals.add(step, body));
}

fn common_fields(span: &ReceivedSpan) -> Step {
    let outcome = span.text("acp.outcome").and_then(Outcome::named).unwrap_or_default();
    let failure = RpcError { code: None, json: span.error.clone().filter(|message| message.starts_with('{')) };
    Step {
        id: span.id.clone(),
        session: span.text("session.id").map(|id| clip(id).into()),
        // Of two that start together, the longer holds the other.
        order: u64::MAX - 1 - span.end as u64,
        name: span.name.clone(),
        title: one_line(span.text("acp.tool.title").or(span.text("acp.subagent.title")).unwrap_or_default()),
        start: moment(span.start),
        end: Some(End { at: moment(span.end), outcome }),
        is_untimed: span.attributes["acp.untimed"] == true,
        error_code: span.text("rpc.status_code").and_then(|code| code.parse().ok()),
        error: one_line(&error_in_json(&failure.text())),
        ..Step::default()
    }
}

fn moment(time: Time) -> Moment {
    Moment { t: time as u64, record: 0 }
}

fn connection(span: &ReceivedSpan, step: &mut Step) -> StepBody {
    let exit_code = span.attributes["process.exit.code"].as_i64().map(|code| code as i32);
    // The span is no error if the agent was told to stop.
    let exit_code = exit_code.filter(|code| *code == 0 || span.error.is_some());
    step.end = Some(End { at: moment(span.end), outcome: Outcome::Ok });
    describe_connection_end(step, &Ending { exit_code, signal: None, input_ended: false });
    StepBody::default()
}

fn turn(span: &ReceivedSpan, step: &mut Step) -> StepBody {
    let micros = |key| count(span, key).map(|millis| millis * 1000);
    let details = TurnDetails {
        stop_reason: span.attributes["gen_ai.response.finish_reasons"][0].as_str().map(String::from),
        has_output: span.attributes["acp.turn.empty"] != true,
        first_token: micros("acp.time_to_first_token_ms"),
        split: TimeSplit {
            user: micros("acp.time.user_ms").unwrap_or(0),
            tools: micros("acp.time.tools_ms").unwrap_or(0),
            agent: micros("acp.time.agent_ms").unwrap_or(0),
        },
        project: span.text("acp.project").map(one_line),
        mode: span.text("acp.mode").map(String::from),
        context: count(span, "acp.context.used").map(|used| Context { used, size: count(span, "acp.context.size") }),
        ..TurnDetails::default()
    };
    let prompt = span.text("input.value");
    step.set(StepKind::Turn(Box::new(details)), "turn", one_line(prompt.unwrap_or_default()));
    step.spend = spend(span).if_any();
    StepBody {
        given: json!({"messages": prompt.map(|text| json!([{"role": "user", "content": text}]))}),
        result: json!({"content": span.text("output.value")}),
    }
}

fn count(span: &ReceivedSpan, key: &str) -> Option<u64> {
    span.attributes[key].as_u64().map(|count| count.min(1 << 40))
}

fn spend(span: &ReceivedSpan) -> Spend {
    let tokens = Tokens {
        input: count(span, "gen_ai.usage.input_tokens"),
        output: count(span, "gen_ai.usage.output_tokens"),
        cache_read: count(span, "gen_ai.usage.cache_read.input_tokens").unwrap_or(0),
        cache_write: count(span, "gen_ai.usage.cache_write.input_tokens").unwrap_or(0),
        reasoning: count(span, "gen_ai.usage.reasoning.output_tokens").unwrap_or(0),
    };
    let basis = span.text("acp.usage.basis").and_then(Basis::of_name);
    let amount = span.attributes["acp.cost.amount"].as_f64().filter(|amount| (0.0..1e15).contains(amount));
    Spend {
        model: span.text("gen_ai.request.model").map(String::from),
        usage: basis.map(|basis| Usage { tokens, basis, by_model: Vec::new() }),
        cost: amount.map(|amount| Cost { amount, currency: span.text("acp.cost.currency").map(String::from) }),
    }
}

fn tool_call(span: &ReceivedSpan, method: &str, step: &mut Step) -> StepBody {
    let (arguments, result) = (span.parsed("gen_ai.tool.call.arguments"), span.parsed("gen_ai.tool.call.result"));
    let kind = span.text("acp.tool.kind").unwrap_or(if method == "fs/read_text_file" { "read" } else { "other" });
    let file = PATH_KEYS.into_iter().find_map(|key| arguments[key].as_str()).map(|path| FileChange::named(path, None));
    step.paths.extend(file.iter().map(|file| file.path.clone()));
    let call = ToolCall {
        id: span.text("gen_ai.tool.call.id").unwrap_or_default().into(),
        kind: kind.into(),
        by_client: method != "session/update",
        command: (kind == "execute").then(|| one_line(arguments["command"].as_str().unwrap_or(&step.title))),
        exit_code: span.attributes["process.exit.code"].as_i64(),
        signal: span.text("acp.exit.signal").map(String::from),
        changes: Vec::from_iter(file.filter(|_| kind == "edit" || method == "fs/write_text_file")),
        result_fingerprint: span.text("gen_ai.tool.call.result").and_then(fingerprint::of_result),
        ..ToolCall::default()
    };
    (step.kind, step.name) =
        (StepKind::ToolCall(Box::new(call)), span.text("gen_ai.tool.name").unwrap_or(method).into());
    let input = span.text("gen_ai.tool.call.arguments").and_then(Json::parse);
    step.fingerprint = fingerprint::of_call(&step.name, input, &step.title, None);
    if let Some(output) = result.as_str().filter(|_| span.error.is_some()) {
        step.error = one_line(&last_words(output));
    }
    StepBody { given: json!({"arguments": arguments}), result: json!({"result": result}) }
}

fn permission(span: &ReceivedSpan, step: &mut Step) -> StepBody {
    let answer = span.text("acp.permission.outcome").and_then(Answer::named);
    let chosen = span.text("acp.permission.option_kind").or(answer.map(Answer::name));
    let asked = Permission {
        is_question: false,
        answer,
        call_id: span.text("gen_ai.tool.call.id").map(String::from),
        options: Decision { chosen: chosen.map(String::from), ..Decision::default() },
    };
    (step.kind, step.name) = (StepKind::Permission(Box::new(asked)), "permission".into());
    StepBody { given: json!({"chosen_action": chosen, "alternatives": [], "evidence": []}), result: Value::Null }
}

/// Plans and other notes are span events. Thoughts are in the turn's messages, and have no time of their own.
fn notes_and_thoughts(span: &ReceivedSpan, owner: &Step) -> Vec<(Step, StepBody)> {
    let mut inner = Vec::new();
    let mut add = |time: Time, kind: StepKind, name: &str, title: String, given: Value| {
        let mut step = Step {
            id: format!("{}.{}", span.id, inner.len()),
            parent: owner.is_turn().then(|| span.id.clone()),
            session: owner.session.clone(),
            order: inner.len() as u64,
            start: moment(time),
            end: Some(End { at: moment(time), outcome: Outcome::Ok }),
            ..Step::default()
        };
        step.set(kind, name, one_line(&title));
        inner.push((step, StepBody { given, result: Value::Null }));
    };
    for (name, time, fields) in &span.events {
        let name = name.trim_start_matches("acp.").trim_end_matches("_change");
        if name == "plan" {
            let entries = plan_entries(fields["acp.plan.text"].as_str().unwrap_or_default());
            let plan =
                Value::from_iter(entries.iter().map(|entry| json!({"content": entry.text, "status": entry.status})));
            let title = format!("{} of {} done", fields["acp.plan.completed"], fields["acp.plan.entries"]);
            add(
                *time,
                StepKind::Plan(entries),
                name,
                title,
                json!({"plan": plan, "reasoning": fields["acp.plan.text"]}),
            );
        } else {
            let keys = [
                "acp.mode",
                "gen_ai.request.model",
                "acp.notice.title",
                "acp.compaction.status",
                "acp.guard.message",
                "acp.guard.name",
            ];
            let text = keys.into_iter().find_map(|key| fields[key].as_str()).unwrap_or_default();
            add(*time, StepKind::Note(NoteKind::named(name)), name, text.into(), Value::Null);
        }
    }
    let messages = span.parsed("gen_ai.output.messages");
    for part in messages[0]["parts"].as_array().into_iter().flatten().filter(|part| part["type"] == "reasoning") {
        let text = part["content"].as_str().unwrap_or_default();
        add(span.start, StepKind::Message(Role::Thought), "thought", text.into(), json!({"reasoning": text}));
    }
    inner
}

fn reply(span: &ReceivedSpan, turn: &Step) -> Option<Step> {
    let text = span.text("output.value").filter(|text| turn.is_turn() && !text.is_empty())?;
    let at = moment(span.end);
    let mut step = Step {
        id: format!("{}.reply", turn.id),
        parent: Some(turn.id.clone()),
        session: turn.session.clone(),
        start: at,
        end: Some(End { at, outcome: Outcome::Ok }),
        ..Step::default()
    };
    step.set(StepKind::Message(Role::Agent), "reply", one_line(text));
    Some(step)
}

/// Each line is `[status] text`.
fn plan_entries(text: &str) -> Vec<PlanEntry> {
    let entries = text.lines().filter_map(|line| line.strip_prefix('[')?.split_once("] "));
    entries.map(|(status, text)| PlanEntry { text: text.into(), status: status.into(), plan_id: None }).collect()
}
