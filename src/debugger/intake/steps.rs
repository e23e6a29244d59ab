//! The events of one ACP step. One that is open is stored too, and replaced as it goes on.

use crate::acp::Answer;
use crate::conversation::{Fault, Outcome, Role};
use crate::debugger::model::{Time, format_time};
use crate::story::{About, Call, Row, TurnFacts};
use crate::wire::Micros;
use serde_json::{Value, json};

pub const FAULTS: [(&str, Fault); 4] = [
    ("noise", Fault::Noise),
    ("junk", Fault::JunkAroundMessage),
    ("torn", Fault::TornLine),
    ("unmatched", Fault::UnmatchedResponse),
];

pub struct Step<'a> {
    pub row: &'a Row,
    /// The id of its span.
    pub id: String,
    pub parent: Option<String>,
    /// What the row's times count from.
    pub epoch: Time,
    /// Fields for the event that opens it, and for the one that ends it.
    pub given: Value,
    pub outcome: Value,
}

impl Step<'_> {
    pub fn events(&self) -> Vec<Value> {
        let row = self.row;
        match &row.about {
            About::Turn(facts) => self.turn(facts),
            About::Tool(call) => self.call("tool", call),
            About::ClientTool(call) => self.call("client_tool", call),
            About::Subagent => {
                let end = self.closing("end", "agent_end", "subagent", json!({"error": self.error()}));
                [self.opening("agent_start", "subagent", json!({}))].into_iter().chain(end).collect()
            }
            About::Connection(ending) => {
                let crashed = ending.signal.is_none() && ending.exit_code.is_some_and(|code| code != 0);
                let acp =
                    json!({"exit_code": ending.exit_code, "signal": ending.signal, "input_ended": ending.input_ended});
                let error =
                    ending.exit_code.filter(|_| crashed).map(|code| format!("the agent exited with status {code}"));
                let fields = json!({"status": if crashed { "error" } else { "completed" }, "error": error, "acp": acp, "parent_id": null});
                Vec::from_iter(self.closing("end", "agent_end", "connection", fields))
            }
            About::Ask(answer, call) => {
                let acp = json!({"answer": answer.map(Answer::name), "call_id": call});
                vec![self.whole("decision", "ask", json!({"reasoning": row.title, "acp": acp}))]
            }
            About::Request(from) => vec![self.whole("request", "request", json!({"acp": {"from": from.name()}}))],
            About::Message(Role::User) => vec![self.whole("llm_request", "prompt", json!({}))],
            About::Message(Role::Agent) => vec![self.whole("llm_response", "reply", json!({}))],
            About::Message(Role::Thought) => vec![self.whole("decision", "thought", json!({}))],
            About::Note => vec![self.whole(if row.name == "plan" { "decision" } else { "note" }, "note", json!({}))],
            About::Stderr => vec![self.whole("note", "stderr", json!({}))],
            About::Fault(from, fault) => {
                let fault = FAULTS.iter().find(|(_, known)| known == fault).map(|(name, _)| name);
                vec![self.whole("note", "fault", json!({"acp": {"from": from.name(), "fault": fault}}))]
            }
            About::Lost(why, count) => {
                vec![self.whole("note", "lost", json!({"acp": {"why": why.name(), "count": count}}))]
            }
        }
    }

    /// The prompt; then the reply with the bill, an error if there was one, and a checkpoint.
    fn turn(&self, facts: &TurnFacts) -> Vec<Value> {
        let prompt = self.opening("llm_request", "turn", json!({"name": "prompt", "model": facts.model}));
        let usage = facts.usage.as_ref().map(|usage| {
            let (tokens, share) = (usage.tokens, |share| Some(share).filter(|share| *share > 0));
            json!({
                "input_tokens": tokens.input, "output_tokens": tokens.output, "basis": usage.basis.name(),
                "cache_read_tokens": share(tokens.cache_read), "cache_write_tokens": share(tokens.cache_write),
                "reasoning_tokens": share(tokens.reasoning),
            })
        });
        let dollars =
            facts.cost.as_ref().filter(|cost| cost.currency.as_deref() == Some("USD")).map(|cost| cost.amount);
        let cost = facts.cost.as_ref().map(|cost| json!({"amount": cost.amount, "currency": cost.currency}));
        let title = self.outcome["content"].as_str().unwrap_or_default();
        let mut bill = json!({"name": "reply", "title": title, "model": facts.model, "usage": usage, "cost_usd": dollars, "cost": cost});
        merge(&mut bill, self.outcome.clone());
        let says_something = usage.is_some() || cost.is_some() || !title.is_empty();
        let reply = self.closing("reply", "llm_response", "reply", bill).filter(|_| says_something);

        let unanswered =
            (self.row.outcome() == Some(Outcome::Unfinished)).then(|| "the turn was never answered".into());
        let error = self.error().or(unanswered).and_then(|message: String| {
            let kind = self.row.error_code.map_or(self.row.status().into(), |code| code.to_string());
            self.closing(
                "error",
                "error",
                "turn_error",
                json!({"title": message, "error_type": kind, "error_message": message}),
            )
        });
        let [user, tools, agent] = facts.split.millis();
        let acp = json!({
            "stop_reason": facts.stop_reason, "has_output": facts.has_output, "mode": facts.mode, "problem": self.row.problem,
            "user_ms": user, "tools_ms": tools, "agent_ms": agent, "first_token_ms": facts.first_token.map(|wait| wait / 1000),
            "context_used": facts.context.map(|it| it.used), "context_size": facts.context.and_then(|it| it.size),
            "silences": facts.silences.map(|it| [it.from.record, it.to.record, it.duration()]),
        });
        let end =
            self.closing("end", "checkpoint", "turn", json!({"name": "end of turn", "model": facts.model, "acp": acp}));
        [prompt].into_iter().chain(reply).chain(error).chain(end).collect()
    }

    /// The call; then its result, and a checkpoint if it changed files.
    fn call(&self, step: &str, call: &Call) -> Vec<Value> {
        let acp = json!({"call_id": call.id, "kind": call.kind, "command": call.command, "exit_code": call.exit_code, "signal": call.signal});
        let named = json!({"tool_name": self.row.name, "acp": acp});
        let done = self.row.outcome() == Some(Outcome::Ok);
        let files =
            call.changes.iter().filter(|_| done).map(
                |it| json!({"path": it.path, "added": it.lines.map(|it| it.added), "removed": it.lines.map(|it| it.removed)}),
            );
        let files = Some(Vec::from_iter(files)).filter(|files| !files.is_empty());
        let mut result = json!({"error": self.error(), "files": files});
        merge(&mut result, named.clone());
        merge(&mut result, self.outcome.clone());
        result["acp"]["problem_known"] = json!(!self.row.problem.is_empty());
        let edit = files
            .filter(|_| step == "tool")
            .and_then(|_| self.closing("edit", "checkpoint", "edit", json!({"name": "edit"})));
        [self.opening("tool_call", step, named)]
            .into_iter()
            .chain(self.closing("result", "tool_result", step, result))
            .chain(edit)
            .collect()
    }

    fn error(&self) -> Option<String> {
        let said = || if self.row.problem.is_empty() { "failed".into() } else { self.row.problem.clone() };
        (self.row.outcome() == Some(Outcome::Error)).then(said)
    }

    fn opening(&self, kind: &str, step: &str, fields: Value) -> Value {
        let mut event = self.event(&self.id, self.parent.as_deref(), kind, step, self.row.start.t);
        merge(&mut event, self.given.clone());
        merge(&mut event, fields);
        event
    }

    fn closing(&self, suffix: &str, kind: &str, step: &str, fields: Value) -> Option<Value> {
        let mut event = self.event(&format!("{}.{suffix}", self.id), Some(&self.id), kind, step, self.row.end?.0.t);
        merge(&mut event, self.ending());
        if matches!(kind, "checkpoint" | "error" | "agent_end") {
            // Time adds to importance, and belongs to the step's result alone.
            event["acp"]["duration_ms"] = event.as_object_mut()?.remove("duration_ms")?;
        }
        merge(&mut event, fields);
        Some(event)
    }

    /// A step that is one event.
    fn whole(&self, kind: &str, step: &str, fields: Value) -> Value {
        let mut event = self.opening(kind, step, fields);
        merge(&mut event, self.ending());
        let error = self.error();
        let importance = matches!(kind, "request" | "note").then_some(if error.is_some() { 0.8 } else { 0.2 });
        merge(
            &mut event,
            json!({"error": error, "importance": importance, "acp": {"problem_known": error.map(|_| !self.row.problem.is_empty())}}),
        );
        event
    }

    fn event(&self, id: &str, parent: Option<&str>, kind: &str, step: &str, t: Micros) -> Value {
        let Row { name, title, start, .. } = self.row;
        let mut event = json!({"id": id, "parent_id": parent, "event_type": kind, "name": name, "title": title, "acp": {"step": step}});
        let timestamp = format_time(self.epoch.saturating_add_unsigned(t));
        merge(
            &mut event,
            json!({"timestamp": timestamp, "acp": {"record": Some(start.record).filter(|record| *record > 0)}}),
        );
        event
    }

    fn ending(&self) -> Value {
        let Some((end, outcome)) = self.row.end else { return json!({}) };
        let acp = json!({"outcome": outcome.name(), "end_record": Some(end.record).filter(|record| *record > 0), "error_code": self.row.error_code});
        json!({"duration_ms": self.row.duration(0) as f64 / 1e3, "acp": acp})
    }
}

/// Adds the fields that have a value, and those inside `acp` one by one. A null `parent_id` is a value.
pub fn merge(event: &mut Value, fields: Value) {
    let Value::Object(fields) = fields else { return };
    for (key, value) in fields.into_iter().filter(|(key, value)| !value.is_null() || key == "parent_id") {
        if key == "acp" { merge(&mut event["acp"], value) } else { event[key] = value }
    }
}
