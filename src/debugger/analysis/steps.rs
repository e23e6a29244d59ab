//! Events folded into the rows that a person reads: a call with its result, a request with its response.

use super::state::events_before;
use super::tree::nest;
use super::{Seen, Timeline};
use crate::debugger::model::{ACP, Time};
use crate::debugger::problem::Result;
use crate::story::words::one_line;
use crate::wire::{Json, Members, list, quote};
use serde_json::json;
use std::collections::HashMap;

/// A decision's row lists this many of its alternatives, and of its evidence.
const LISTED: usize = 8;

struct Step {
    kind: &'static str,
    /// The places of its events. The first gives it its id.
    events: Vec<usize>,
    /// The place of the event that says how it ended.
    closing: Option<usize>,
    checkpoint: Option<String>,
}

/// In the order of a tree: each is followed by those under it.
pub fn steps(timeline: &Timeline) -> Result<String> {
    let (mut steps, homes) = fold(timeline);
    mark_checkpoints(timeline, &mut steps, &homes)?;
    let nested = nest(steps.len(), |nth| Some(homes[timeline.parent(steps[nth].events[0])?]).filter(|it| *it != nth));
    Ok(list(nested.into_iter().map(|(nth, depth)| steps[nth].json(timeline, depth)).collect::<Result<Vec<_>>>()?))
}

/// The steps, and for each event the step that it is part of.
fn fold(timeline: &Timeline) -> (Vec<Step>, Vec<usize>) {
    let (events, mut openings) = (&timeline.events, timeline.calls());
    for (opening, closing) in [("llm_request", "llm_response"), ("agent_start", "agent_end")] {
        let is_pair = |(closing, _): &(usize, usize)| matches!(&*events[*closing].acp_step(), "" | "subagent");
        openings.extend(timeline.pairs(opening, closing).into_iter().filter(is_pair));
    }
    openings.retain(|closing, _| !events[*closing].is_traced() || events[*closing].text("id").ends_with(".end"));
    let echoes = &timeline.joins.echoes;
    let (mut steps, mut homes) = (Vec::<Step>::new(), vec![0; events.len()]);
    let part_of = |place: usize| {
        let (event, step) = (&events[place], events[place].acp_step());
        let is_bare_bill = step == "reply" && event.summary("title").is("") && event.get("usage").given().is_some()
            || event.is_traced() && event.text("id").ends_with(".bill");
        let within = || timeline.parent(place).filter(|_| step == "edit" || is_bare_bill);
        echoes.get(&place).copied().or_else(within).or_else(|| openings.get(&place).copied())
    };
    // An event that is part of another's step is never the first of one.
    let firsts = Vec::from_iter((0..events.len()).map(|place| part_of(place).filter(|it| part_of(*it).is_none())));
    for place in (0..events.len()).filter(|place| firsts[*place].is_none()) {
        homes[place] = steps.len();
        steps.push(Step { kind: kind(&events[place]), events: vec![place], closing: None, checkpoint: None });
    }
    for (place, first) in firsts.into_iter().enumerate() {
        if let Some(first) = first {
            homes[place] = homes[first];
            if echoes.contains_key(&place) {
                continue;
            }
            steps[homes[first]].events.push(place);
            steps[homes[first]].closing = openings.get(&place).map(|_| place).or(steps[homes[first]].closing);
        } else if let Some(turn) = timeline.parent(place).filter(|_| steps[homes[place]].kind == "end") {
            steps[homes[turn]].closing = Some(place);
        }
    }
    (steps, homes)
}

fn kind(event: &Seen) -> &'static str {
    match (&*event.acp_step(), &*event.text("event_type")) {
        ("turn", "llm_request") => "turn",
        ("turn", _) => "end",
        ("prompt", _) => "prompt",
        ("reply", _) => "reply",
        ("thought", _) => "thought",
        ("ask", _) => "wait",
        ("request", _) => "request",
        ("note", "decision") => "plan",
        ("connection" | "note" | "stderr" | "fault" | "lost", _) => "note",
        (_, "agent_start" | "agent_end") => "agent",
        (_, "llm_request" | "llm_response") => "model",
        (_, "tool_call" | "tool_result") => "tool",
        (_, "decision") => "decision",
        (_, "checkpoint") => "checkpoint",
        (_, "error") => "error",
        _ => "span",
    }
}

/// One that was sent belongs to the event that announces it, or else to the one that it follows.
fn mark_checkpoints(timeline: &Timeline, steps: &mut [Step], homes: &[usize]) -> Result<()> {
    let mut announced = HashMap::new();
    for (place, event) in timeline.events.iter().enumerate().filter(|(_, event)| event.is("checkpoint")) {
        steps[homes[place]].checkpoint = Some(String::new());
        announced.insert(event.text("checkpoint_id"), place);
    }
    for (_, checkpoint) in timeline.tx.checkpoints(timeline.session, 0)? {
        let place = announced.get(&*checkpoint.id).copied();
        if let Some(home) = homes.get(place.unwrap_or_else(|| events_before(timeline, &checkpoint).saturating_sub(1))) {
            steps[*home].checkpoint = Some(checkpoint.id);
        }
    }
    Ok(())
}

impl Step {
    fn json(&self, timeline: &Timeline, depth: usize) -> Result<Members> {
        let events = || self.events.iter().map(|place| &timeline.events[*place]);
        let (first, last) =
            (&timeline.events[self.events[0]], &timeline.events[self.closing.unwrap_or(self.events[0])]);
        let either = |key| last.get(key).given().unwrap_or_else(|| first.get(key));
        let failure = events().find(|event| event.failed());
        let bill = events().find(|event| event.is("llm_response"));
        let (start, end) = self.times(timeline);
        let outcome = match (last.acp("outcome").given(), end) {
            (Some(outcome), _) => outcome.raw(),
            _ if failure.is_some() => r#""error""#,
            _ if last.get("outcome").is("error") || last.get("outcome").is("cancelled") => last.get("outcome").raw(),
            _ if last.is("agent_end") && last.get("status").is("error") => r#""error""#,
            (None, Some(_)) => r#""ok""#,
            (None, None) if timeline.session.status == "running" => r#""running""#,
            (None, None) => r#""unfinished""#,
        };
        let said = |event: &Seen| !event.summary("title").is("");
        let titled =
            if said(last) && (self.kind == "model" || self.kind == "agent" && !said(first)) { last } else { first };
        let importance = events().filter_map(|event| event.get("importance").float()).fold(0.0, f64::max);
        let sources = ["upstream_event_ids", "evidence_event_ids"].map(|key| either(key).items()).concat();
        let millis = |time: Time| (time - timeline.session.started_at) as f64 / 1e3;
        // What holds other steps is looked at as it begins, and any other step once it is done.
        let at = if matches!(self.kind, "turn" | "agent") { self.events.first() } else { self.events.iter().max() };
        let split = ["agent_ms", "tools_ms", "user_ms"].map(|key| last.acp(key).count());
        let own_name = if self.kind == "agent" { "agent_name" } else { "tool_name" };
        let members = Members::default()
            .put("events", Some(list(events().map(|event| event.get("id").raw()))))
            .put("depth", Some(depth))
            .put("kind", Some(quote(self.kind)))
            .text("name", Some(either(own_name)).filter(|name| name.str().is_some()).unwrap_or(first.get("name")))
            .json("title", titled.summary("title"))
            .put("at", at)
            .put("start", Some(millis(start)))
            .put("end", end.map(millis))
            .put("outcome", Some(outcome))
            .put("importance", Some(importance))
            .put("failure", failure.map(|event| event.get("id").raw()))
            .json("problem", failure.map(|event| event.summary("problem")).unwrap_or_default())
            .json("paths", last.summary("paths").or(first.summary("paths")))
            .json("files", last.get("files"))
            .text("acp_kind", last.acp("kind").or(first.acp("answer")).or(last.acp("stop_reason")))
            .put("exit_code", last.acp("exit_code").int())
            .json("record", first.acp("record"))
            .json("end_record", last.acp("end_record"))
            .put("split", split[0].map(|_| json!(split)))
            .text("model", either("model"))
            .json("usage", bill.map(|bill| bill.get("usage")).unwrap_or_default())
            .json("cost_usd", bill.map(|bill| bill.get("cost_usd")).unwrap_or_default())
            .put("traced", Some(true).filter(|_| first.is_traced() && timeline.session.framework == ACP))
            .put("sources", (!sources.is_empty()).then(|| list(sources.iter().map(|id| id.raw()))))
            .put("checkpoint", self.checkpoint.as_deref().map(quote));
        let decision = matches!(self.kind, "decision" | "wait").then(|| decision(timeline, first)).transpose()?;
        Ok(members.put("decision", decision))
    }

    /// There is no end to one that is open, or that was left so.
    fn times(&self, timeline: &Timeline) -> (Time, Option<Time>) {
        let first = &timeline.events[self.events[0]];
        let lasted = |event: &Seen| event.get("duration_ms").float().map(|millis| (millis * 1e3).round() as Time);
        let start = first.time();
        if let Some(last) = self.closing.map(|place| &timeline.events[place]) {
            // Some senders record both events once the work is done, and say how long it took.
            let end = last.time().max(start);
            return (lasted(last).map_or(start, |lasted| start.min(end - lasted)), Some(end));
        }
        let is_open = match self.kind {
            "turn" => true,
            "wait" | "request" | "reply" | "thought" | "prompt" => first.acp("outcome").is_absent(),
            "tool" | "model" | "agent" => ["tool_call", "llm_request", "agent_start"].iter().any(|kind| first.is(kind)),
            _ => false,
        };
        (start, (!is_open).then(|| start + lasted(first).unwrap_or(0)))
    }
}

fn decision(timeline: &Timeline, event: &Seen) -> Result<Members> {
    let brief = |json: Json| {
        let named = ["action", "name", "content", "text", "source"].iter().find_map(|key| json.get(key).str());
        quote(&one_line(&json.str().or(named).unwrap_or(json.raw().into())))
    };
    let briefs = |key| timeline.in_full(event, key, |all| list(all.items().into_iter().take(LISTED).map(brief)));
    Ok(Members::default()
        .put("reasoning", timeline.in_full(event, "reasoning", |text| text.given().map(brief))?)
        .put("confidence", event.get("confidence").float())
        .put("chosen", event.get("chosen_action").given().map(brief))
        .put("alternatives", Some(briefs("alternatives")?))
        .put("evidence", Some(briefs("evidence")?)))
}
