//! The findings of `show`. Events are read back into the rows that those are made from.

use super::{Seen, Timeline};
use crate::acp::Answer;
use crate::conversation::{Context, Ending, Moment, Outcome, Role, Silence, StepId};
use crate::debugger::intake::FAULTS;
use crate::story::{About, Call, Evidence, FileChange, Findings, Row, TurnFacts};
use crate::wire::{Json, Loss, Side};
use serde_json::{Value, json};
use std::collections::HashSet;

pub fn findings(timeline: &Timeline) -> Value {
    let (calls, events) = (timeline.calls(), &timeline.events);
    let (mut rows, mut turns, mut begun) = (Vec::new(), vec![None; events.len()], 0);
    for (place, event) in events.iter().enumerate() {
        let opens_turn = event.is("llm_request") && event.acp("step").is("turn");
        begun += u64::from(opens_turn);
        let parent = timeline.parent(place);
        turns[place] = if opens_turn { Some(begun) } else { parent.and_then(|parent| turns[parent]) };
        let ends_parent = event.is("checkpoint") || event.is("agent_end");
        let opening = calls.get(&place).copied().or(parent.filter(|_| ends_parent)).unwrap_or(place);
        // A sender that has no turns is taken to have one.
        let turn = turns[place].or(event.get("acp").is_absent().then_some(0));
        let row = row(event, &events[opening]).filter(|_| !timeline.joins.echoes.contains_key(&place));
        rows.extend(row.map(|row| Row { id: StepId(opening as u64), turn, ..row }));
    }
    // As a conversation ends them: a turn after its steps, but before the calls that it left open.
    rows.sort_by_key(|row| {
        let left_open =
            matches!(row.about, About::Tool(_) | About::Subagent) && row.outcome() == Some(Outcome::Unfinished);
        let rank = if matches!(row.about, About::Connection(_)) {
            3
        } else {
            u8::from(row.is_turn()) + 2 * u8::from(left_open)
        };
        (row.end.map(|(end, _)| end.t), rank)
    });
    let mut findings = Findings::default();
    rows.iter().for_each(|row| findings.see(row));
    let id = |evidence: &Evidence| events[evidence.step.0 as usize].text("id");
    let found = findings.finish().into_iter().map(|finding| {
        let mut seen = HashSet::new();
        let ids = Vec::from_iter(finding.evidence.iter().filter(|evidence| seen.insert(evidence.step)).map(id));
        let causes = finding.causes.iter().map(|cause| json!({"message": cause.message, "event_id": id(&cause.evidence)}));
        let turn = finding.turn.filter(|turn| *turn > 0);
        let is_acp = events[finding.evidence[0].step.0 as usize].get("acp").is_object();
        let kind = if finding.kind == "subagent_failed" && !is_acp { "step_failed" } else { finding.kind };
        json!({"kind": kind, "message": finding.message, "turn": turn, "event_ids": ids, "causes": Vec::from_iter(causes)})
    });
    found.collect()
}

/// The row of the step that this event ends, if it ends one.
fn row<'a>(event: &Seen<'a>, opening: &Seen<'a>) -> Option<Row> {
    let text = |json: Json| json.str().unwrap_or_default().into_owned();
    let outcome = match event.acp("step").given() {
        Some(_) => Outcome::named(&event.acp("outcome").str()?)?,
        None if event.failed() => Outcome::Error,
        None => Outcome::Ok,
    };
    let about = about(event)?;
    let moment = |t: i64, key| Moment { t: t.max(0) as u64, record: event.acp(key).count().unwrap_or(0) };
    let is_whole = std::ptr::eq(event, opening) && !event.is("agent_end") && !event.is("tool_result");
    let lasted =
        event.get("duration_ms").float().filter(|_| is_whole).map_or(0, |millis| (millis * 1e3).round() as i64);
    let problem = event.acp("problem").or(event.summary("problem"));
    Some(Row {
        name: text(
            event.get("tool_name").or(event
                .get("error_type")
                .given()
                .filter(|_| event.is("error"))
                .unwrap_or(opening.get("name"))),
        ),
        title: Some(text(opening.summary("title")))
            .filter(|title| !is_whole || *title != text(problem))
            .unwrap_or_default(),
        start: moment(opening.time(), "record"),
        end: Some((moment(event.time().max(opening.time()).saturating_add(lasted), "end_record"), outcome)),
        error_code: event.acp("error_code").int(),
        problem: if event.acp("problem_known").raw() == "false" { String::new() } else { text(problem) },
        fingerprint: opening.summary("call").str().and_then(|call| u64::from_str_radix(&call, 16).ok()).unwrap_or(0),
        about,
        ..Row::default()
    })
}

fn about(event: &Seen) -> Option<About> {
    let text = |key| event.acp(key).str().map(String::from);
    let from = if event.acp("from").is("agent") { Side::Agent } else { Side::Client };
    let call = || {
        let files = event.get("files").items().into_iter().filter_map(|file| file.get("path").or(file).str());
        let changes = files.map(|path| FileChange::named(&path, None)).collect();
        Box::new(Call {
            kind: text("kind").unwrap_or_default(),
            command: text("command"),
            exit_code: event.acp("exit_code").int(),
            signal: text("signal"),
            changes,
            ..Call::default()
        })
    };
    Some(match &*event.acp("step").str().unwrap_or_default() {
        "" | "tool" if event.is("tool_result") => About::Tool(call()),
        "" if event.failed() => About::Subagent,
        "client_tool" => About::ClientTool(call()),
        "turn" => About::Turn(Box::new(turn_facts(event))),
        "ask" => About::Ask(text("answer").as_deref().and_then(Answer::named), None),
        "request" => About::Request(from),
        "subagent" => About::Subagent,
        "reply" if !event.summary("title").is("") => About::Message(Role::Agent),
        "note" => About::Note,
        "stderr" => About::Stderr,
        "fault" => About::Fault(from, FAULTS.into_iter().find(|(name, _)| event.acp("fault").is(name))?.1),
        "lost" => About::Lost(
            Loss::ALL.into_iter().find(|why| event.acp("why").is(why.name()))?,
            event.acp("count").count()?.min(1 << 32),
        ),
        "connection" => {
            let [exit_code, signal] =
                ["exit_code", "signal"].map(|key| event.acp(key).int().map(|number| number as i32));
            About::Connection(Ending { exit_code, signal, input_ended: event.acp("input_ended").raw() == "true" })
        }
        _ => return None,
    })
}

fn turn_facts(event: &Seen) -> TurnFacts {
    let silences = event.acp("silences").items();
    let silence = |nth: usize| {
        let figures = silences.get(nth).map(|silence| silence.items()).unwrap_or_default();
        let [from, to, length] =
            [0, 1, 2].map(|nth| figures.get(nth).and_then(|figure| figure.count()).unwrap_or(0).min(1 << 50));
        Silence { from: Moment { t: 0, record: from }, to: Moment { t: length, record: to } }
    };
    TurnFacts {
        stop_reason: event.acp("stop_reason").str().map(String::from),
        has_output: event.acp("has_output").raw() != "false",
        silences: [0, 1].map(silence),
        context: event
            .acp("context_used")
            .count()
            .map(|used| Context { used, size: event.acp("context_size").count() }),
        ..TurnFacts::default()
    }
}
