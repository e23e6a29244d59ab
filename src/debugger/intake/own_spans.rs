//! acpscope's spans, read back into the steps that they were made from. `docs/telemetry.md` has the attributes.

use super::span::Span;
use super::steps::Step;
use crate::acp::{Answer, Basis, Cost, Tokens, Usage};
use crate::conversation::{Context, Ending, Failure, Moment, Outcome, Role, TimeSplit};
use crate::debugger::model::{PATH_KEYS, Time};
use crate::story::words::{last_words, one_line, unwrapped};
use crate::story::{About, Call, FileChange, Row, TurnFacts};
use crate::wire::Side;
use serde_json::{Value, json};

pub fn events(span: &Span) -> Vec<Value> {
    // A `chat` span only repeats its turn.
    if span.attributes["acp.aggregate"] == true {
        return Vec::new();
    }
    let (mut row, mut given, mut outcome) = (row(span), Value::Null, Value::Null);
    match (span.text("acp.method.name").unwrap_or_default(), span.text("gen_ai.operation.name")) {
        ("session", _) => {
            let exit_code = span.attributes["process.exit.code"].as_i64().map(|code| code as i32);
            // The span is no error if the agent was told to stop.
            let exit_code = exit_code.filter(|code| *code == 0 || span.error.is_some());
            (row.name, row.about) =
                ("connection".into(), About::Connection(Ending { exit_code, signal: None, input_ended: false }));
        }
        ("session/prompt", Some("invoke_agent")) => {
            row.title = one_line(span.text("input.value").unwrap_or_default());
            given =
                json!({"messages": span.text("input.value").map(|text| json!([{"role": "user", "content": text}]))});
            outcome = json!({"content": span.text("output.value")});
            (row.name, row.about) = ("turn".into(), About::Turn(Box::new(turn_facts(span))));
        }
        (_, Some("invoke_agent")) => (row.name, row.about) = ("subagent".into(), About::Subagent),
        (method, Some("execute_tool")) => {
            let (arguments, result) =
                (span.parsed("gen_ai.tool.call.arguments"), span.parsed("gen_ai.tool.call.result"));
            if let Some(output) = result.as_str().filter(|_| span.error.is_some()) {
                row.problem = one_line(&last_words(output));
            }
            let call = Box::new(call(span, &row, &arguments));
            row.name = span.text("gen_ai.tool.name").unwrap_or(method).into();
            row.about = if method == "session/update" { About::Tool(call) } else { About::ClientTool(call) };
            (given, outcome) = (json!({"arguments": arguments}), json!({"result": result}));
        }
        ("session/request_permission", _) => {
            let answer = span.text("acp.permission.outcome").and_then(Answer::named);
            let chosen = span.text("acp.permission.option_kind").or(answer.map(Answer::name));
            given = json!({"chosen_action": chosen, "alternatives": [], "evidence": []});
            (row.name, row.about) =
                ("permission".into(), About::Ask(answer, span.text("gen_ai.tool.call.id").map(String::from)));
        }
        _ => {
            row.about =
                About::Request(if span.text("acp.request.from") == Some("agent") { Side::Agent } else { Side::Client })
        }
    }
    // What stands directly in the connection has no parent, as on a tape.
    let in_connection = matches!(row.about, About::Turn(_) | About::Request(Side::Client))
        || span.attributes["acp.outside_turn"] == true;
    let parent = span.parent.clone().filter(|_| !in_connection);
    let mut events = Step { row: &row, id: span.id.clone(), parent, epoch: 0, given, outcome }.events();
    events.extend(inner_steps(span, row.is_turn()));
    events
}

fn row(span: &Span) -> Row {
    let outcome = span.text("acp.outcome").and_then(Outcome::named);
    let failure = Failure { code: None, json: span.error.clone().filter(|message| message.starts_with('{')) };
    Row {
        name: span.name.clone(),
        title: one_line(span.text("acp.tool.title").or(span.text("acp.subagent.title")).unwrap_or_default()),
        start: moment(span.start),
        end: Some((moment(span.end), outcome.unwrap_or_default())),
        error_code: span.text("rpc.status_code").and_then(|code| code.parse().ok()),
        problem: one_line(&unwrapped(&failure.text())),
        ..Row::default()
    }
}

fn moment(time: Time) -> Moment {
    Moment { t: time as u64, record: 0 }
}

fn call(span: &Span, row: &Row, arguments: &Value) -> Call {
    let kind = span.text("acp.tool.kind").unwrap_or("other");
    let path = PATH_KEYS.into_iter().find_map(|key| arguments[key].as_str());
    let writes = kind == "edit" || span.text("acp.method.name") == Some("fs/write_text_file");
    Call {
        id: span.text("gen_ai.tool.call.id").unwrap_or_default().into(),
        kind: kind.into(),
        command: (kind == "execute").then(|| one_line(arguments["command"].as_str().unwrap_or(&row.title))),
        exit_code: span.attributes["process.exit.code"].as_i64(),
        changes: Vec::from_iter(path.filter(|_| writes).map(|path| FileChange::named(path, None))),
        ..Call::default()
    }
}

fn turn_facts(span: &Span) -> TurnFacts {
    let (count, text) =
        (|key| span.attributes[key].as_u64().map(|it| it.min(1 << 40)), |key| span.text(key).map(String::from));
    let micros = |key| count(key).unwrap_or(0) * 1000;
    let tokens = Tokens {
        input: count("gen_ai.usage.input_tokens"),
        output: count("gen_ai.usage.output_tokens"),
        cache_read: count("gen_ai.usage.cache_read.input_tokens").unwrap_or(0),
        cache_write: count("gen_ai.usage.cache_write.input_tokens").unwrap_or(0),
        reasoning: count("gen_ai.usage.reasoning.output_tokens").unwrap_or(0),
    };
    let bases = [Basis::Turn, Basis::SessionDelta, Basis::SumOfCalls, Basis::LastCall];
    let basis = bases.into_iter().find(|basis| span.text("acp.usage.basis") == Some(basis.name()));
    let amount = span.attributes["acp.cost.amount"].as_f64().filter(|amount| (0.0..1e15).contains(amount));
    TurnFacts {
        stop_reason: span.attributes["gen_ai.response.finish_reasons"][0].as_str().map(String::from),
        has_output: span.attributes["acp.turn.empty"] != true,
        first_token: count("acp.time_to_first_token_ms").map(|millis| millis * 1000),
        split: TimeSplit {
            user: micros("acp.time.user_ms"),
            tools: micros("acp.time.tools_ms"),
            agent: micros("acp.time.agent_ms"),
        },
        model: text("gen_ai.request.model"),
        mode: text("acp.mode"),
        usage: basis.map(|basis| Usage { tokens, basis, by_model: Vec::new() }),
        cost: amount.map(|amount| Cost { amount, currency: text("acp.cost.currency") }),
        context: count("acp.context.used").map(|used| Context { used, size: count("acp.context.size") }),
        ..TurnFacts::default()
    }
}

/// Plans and other notes, which are span events, and thoughts, which are in the turn's messages and have no time.
fn inner_steps(span: &Span, is_turn: bool) -> Vec<Value> {
    let notes = span.events.iter().map(|(name, time, fields)| {
        let name = name.trim_start_matches("acp.").trim_end_matches("_change");
        let text = ["acp.mode", "gen_ai.request.model", "acp.notice.title", "acp.compaction.status"]
            .into_iter()
            .find_map(|key| fields[key].as_str());
        let lines = fields["acp.plan.text"].as_str().map(str::lines).into_iter().flatten();
        let entries = lines
            .filter_map(|line| line.strip_prefix('[')?.split_once("] "))
            .map(|(status, text)| json!({"content": text, "status": status}));
        let done = (name == "plan")
            .then(|| format!("{} of {} done", fields["acp.plan.completed"], fields["acp.plan.entries"]));
        let given =
            done.as_ref().map(|_| json!({"plan": Vec::from_iter(entries), "reasoning": fields["acp.plan.text"]}));
        (
            name.to_owned(),
            done.unwrap_or(text.unwrap_or_default().into()),
            *time,
            About::Note,
            given.unwrap_or_default(),
        )
    });
    let parts = span.parsed("gen_ai.output.messages")[0]["parts"].as_array().cloned().unwrap_or_default();
    let thoughts = parts.iter().filter(|part| part["type"] == "reasoning").map(|part| {
        let text = part["content"].as_str().unwrap_or_default();
        ("thought".into(), one_line(text), span.start, About::Message(Role::Thought), json!({"reasoning": text}))
    });
    let steps = notes.chain(thoughts).enumerate().flat_map(|(nth, (name, title, time, about, given))| {
        let row =
            Row { name, title, start: moment(time), end: Some((moment(time), Outcome::Ok)), about, ..Row::default() };
        let (id, parent) = (format!("{}.{nth}", span.id), is_turn.then(|| span.id.clone()));
        Step { row: &row, id, parent, epoch: 0, given, outcome: Value::Null }.events()
    });
    steps.collect()
}
