//! A tape for programs, written a turn at a time. `docs/tapes.md` describes it.

use super::View;
use crate::acp::{Cost, Peer, Tokens, Usage};
use crate::cli::commands::tape_turns::TapeTurns;
use crate::log::printable;
use crate::session::{
    Author, FileChange, Finding, MAX_STEPS_IN_A_TURN, ModelCall, SeenChange, Step, Totals, Turn, Verdict, Waste,
};
use crate::wire::{Members, Micros, list, millis, quote, to_hex};

#[derive(Default)]
pub struct JsonView {
    /// When the connection began, which `start_ms` counts from.
    started: Micros,
    turns: u64,
    outside: Vec<String>,
}

impl View for JsonView {
    fn begin(&mut self, tape: &mut TapeTurns) -> String {
        let peer = |peer: &Peer| {
            Members::default()
                .put("name", string(peer.name.as_deref()))
                .put("version", string(peer.version.as_deref()))
                .to_string()
        };
        self.started = tape.started();
        let (peers, header) = (tape.collector().peers.clone(), &tape.reader.header);
        let started = tape.reader.knows_start().then(|| humantime::format_rfc3339_micros(header.started()).to_string());
        let opening = Members::default()
            .put("id", string(Some(&to_hex(&header.identity.id.0))))
            .put("started", string(started.as_deref()))
            .put("log", string(header.log.as_ref().map(|log| log.format.as_str())))
            .put("live", Some(tape.live))
            .put("agent", Some(peer(&peers.agent)))
            .put("client", Some(peer(&peers.client)))
            .put("protocol", peers.protocol)
            .put("turns", Some("["));
        format!("{{{}", opening.inside())
    }

    fn turn(&mut self, turn: &Turn, now: Micros) -> String {
        let times = Times { started: self.started, now };
        let Some(turn) = turn_json(turn, times) else {
            let room = MAX_STEPS_IN_A_TURN.saturating_sub(self.outside.len());
            self.outside.extend(turn.listed_steps().take(room).map(|step| step_json(step, times)));
            return String::new();
        };
        self.turns += 1;
        format!("{}\n{turn}", if self.turns > 1 { "," } else { "" })
    }

    fn end(&mut self, _: &Totals, findings: &[Finding], omitted: u64) -> String {
        let rest = Members::default()
            .put("outside_turns", Some(list(self.outside.drain(..))))
            .put("findings", Some(list(findings.iter().map(finding))))
            .put("findings_omitted", Some(omitted).filter(|omitted| *omitted > 0));
        format!("\n],{}}}\n", rest.inside())
    }
}

#[derive(Clone, Copy)]
struct Times {
    started: Micros,
    now: Micros,
}

fn turn_json(turn: &Turn, times: Times) -> Option<String> {
    let (prompt, details) = (turn.root()?, turn.details()?);
    let [user, tools, agent] = details.split.millis().map(Some);
    let model = turn.model_time(times.now).map(millis).min(agent);
    let estimate = turn.estimate();
    let time =
        Members::default().put("agent_ms", agent).put("model_ms", model).put("tools_ms", tools).put("user_ms", user);
    let context =
        details.context.map(|context| Members::default().put("used", Some(context.used)).put("size", context.size));
    let others = turn.listed_steps().filter(|step| step.agent_tool_call().is_none() && step.model_call().is_none());
    let fields = Members::default()
        .put("turn", turn.number)
        .put("session_id", string(prompt.session.as_deref()))
        .put("session_title", string(details.session_title.as_deref()))
        .put("prompt", string(Some(&prompt.title)));
    let fields = outcome(fields, prompt, times)
        .put("stop_reason", string(details.stop_reason.as_deref()))
        .put("first_token_ms", details.first_token.map(|wait| wait / 1000))
        .put("model", string(turn.model()))
        .put("mode", string(details.mode.as_deref()))
        .put("time", prompt.end.filter(|_| prompt.has_duration()).map(|_| time))
        .put("usage", turn.usage().as_ref().map(usage))
        .put("cost", turn.costs().iter().next().map(cost))
        .put("estimated_cost", estimate.cost().as_ref().map(cost))
        .put("unpriced_tokens", Some(estimate.unpriced_tokens).filter(|tokens| *tokens > 0))
        .put("unlogged_usage", turn.unlogged_tokens().map(token_counts))
        .put("context", context)
        .put("verdict", turn.verdict.as_ref().map(verdict))
        .put("waste", turn.verdict.as_ref().and_then(|verdict| waste(verdict.waste)))
        .put("model_calls", Some(list(turn.model_calls().map(|(step, call)| model_call(turn, step, call, times)))))
        .put("files", Some(list(turn.files().iter().map(|change| file(change).to_string()))))
        .put("files_omitted", Some(turn.changes_omitted()).filter(|omitted| *omitted > 0))
        .put("snapshots", (!turn.snapshots.is_empty()).then(|| snapshots(turn)))
        .put("tools", Some(list(turn.tool_calls().map(|(step, _)| step_json(step, times)))))
        .put("steps", Some(list(others.map(|step| step_json(step, times)))))
        .put("steps_omitted", Some(turn.omitted).filter(|omitted| *omitted > 0));
    Some(fields.to_string())
}

fn model_call(turn: &Turn, step: &Step, call: &ModelCall, times: Times) -> String {
    outcome(Members::default(), step, times)
        .put("model", string(step.model()))
        .put("usage", step.usage().map(|usage| token_counts(usage.tokens)))
        .put("context", call.context)
        .put("cost", step.cost().map(cost))
        .put("estimated_cost", turn.estimated_cost_of(step).as_ref().map(cost))
        .put("retries", call.retries)
        .put("subagent", (step.depth > 1).then_some(true))
        .put("source", string(Some(step.source.name())))
        .to_string()
}

fn verdict(verdict: &Verdict) -> Members {
    Members::default()
        .put("wrong", string(verdict.wrong.as_deref()))
        .put("time", string(verdict.time.as_deref()))
        .put("cost", string(verdict.cost.as_deref()))
        .put("advice", string(verdict.advice))
}

fn waste(waste: Waste) -> Option<String> {
    waste.is_known().then(|| serde_json::to_string(&waste).expect("its keys are strings"))
}

fn usage(usage: &Usage) -> Members {
    token_counts(usage.tokens).put("basis", string(Some(usage.basis.name())))
}

fn token_counts(tokens: Tokens) -> Members {
    let share = |share| Some(share).filter(|share| *share > 0);
    Members::default()
        .put("input_tokens", tokens.input)
        .put("output_tokens", tokens.output)
        .put("cache_read_tokens", share(tokens.cache_read))
        .put("cache_write_tokens", share(tokens.cache_write))
        .put("reasoning_tokens", share(tokens.reasoning))
}

fn cost(cost: &Cost) -> Members {
    Members::default().put("amount", Some(cost.amount)).put("currency", string(cost.currency.as_deref()))
}

fn step_json(step: &Step, times: Times) -> String {
    let (call, permission) = (step.tool_call(), step.permission());
    let call_id = call.map(|call| call.id.as_str()).or(permission.and_then(|asked| asked.call_id.as_deref()));
    let fields = Members::default().put("name", string(Some(&step.name))).put("title", string(Some(&step.title)));
    outcome(fields, step, times)
        .put("call_id", string(call_id))
        .put("kind", string(call.map(|call| call.kind.as_str())))
        .put("exit_code", call.and_then(|call| call.exit_code))
        .put("signal", string(call.and_then(|call| call.signal.as_deref())))
        .put("answer", string(permission.and_then(|asked| asked.answer).map(|answer| answer.name())))
        .put("retracted", step.retracted.then_some(true))
        .put("usage", step.spend.as_ref().and_then(|spend| spend.usage.as_ref()).map(usage))
        .put("cost", step.spend.as_ref().and_then(|spend| spend.cost.as_ref()).map(cost))
        .to_string()
}

fn outcome(fields: Members, step: &Step, times: Times) -> Members {
    fields
        .put("record", Some(step.start.record))
        .put("outcome", string(Some(step.status())))
        .put("start_ms", (!step.is_untimed).then(|| millis(step.start.t.saturating_sub(times.started))))
        .put("duration_ms", step.known_duration(times.now).map(millis))
        .put("error_code", step.error_code)
        .put("error", string(Some(&step.error)))
}

fn file(change: &FileChange) -> Members {
    let (added, removed) = change.lines.map(|lines| (lines.added, lines.removed)).unzip();
    Members::default()
        .put("path", string(Some(&change.path)))
        .put("added", added)
        .put("removed", removed)
        .put("status", string(change.status_name()))
}

fn snapshots(turn: &Turn) -> String {
    let mut seen_changes = turn.seen_changes.iter().peekable();
    let mut snapshots = Vec::new();
    for (nth, snapshot) in turn.snapshot_details().enumerate() {
        let own = std::iter::from_fn(|| seen_changes.next_if(|seen| seen.snapshot == nth));
        let changes = list(own.map(seen_change));
        let fields = Members::default()
            .put("record", Some(snapshot.record))
            .put("until", Some(snapshot.until))
            .put("changes", snapshot.previous.as_ref().map(|_| changes));
        snapshots.push(fields.to_string());
    }
    list(snapshots)
}

fn seen_change(seen: &SeenChange) -> String {
    let by = match seen.author {
        Author::Call(_) => "call",
        Author::Turn => "turn",
        Author::User => "user",
        Author::Unknown => "unknown",
    };
    let records = list(seen.blame.calls.iter().map(|call| call.record.to_string()));
    file(&seen.change).put("by", string(Some(by))).put("records", Some(records)).to_string()
}

fn finding(finding: &Finding) -> String {
    let causes = finding.causes.iter().map(|cause| {
        Members::default()
            .put("message", string(Some(&cause.message)))
            .put("record", Some(cause.evidence.at.record))
            .to_string()
    });
    Members::default()
        .put("kind", string(Some(finding.kind)))
        .put("severity", string(Some(finding.severity.name())))
        .put("message", string(Some(&finding.message)))
        .put("advice", string(Some(finding.advice)))
        .put("waste", waste(finding.waste))
        .put("session_id", string(finding.session.as_deref()))
        .put("turn", Some(&finding.turn.map_or("null".into(), |turn| turn.to_string())))
        .put("records", Some(list(finding.evidence.iter().map(|evidence| evidence.at.record.to_string()))))
        .put("causes", Some(list(causes)))
        .to_string()
}

/// JSON allows some characters raw that drive a terminal, so those are escaped too.
fn string(text: Option<&str>) -> Option<String> {
    let quoted = quote(text.filter(|text| !text.is_empty())?);
    let neutral = printable(&quoted);
    let spell = |(c, safe): (char, char)| if c == safe { c.to_string() } else { format!("\\u{:04x}", c as u32) };
    Some(if neutral == quoted { neutral } else { quoted.chars().zip(neutral.chars()).map(spell).collect() })
}
